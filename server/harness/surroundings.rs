//! Puts a file between what is compiled with it: the sources that include it, and its driver.
//!
//! The compiler reads copies of the snapshots, so that it sees the very text that the results are about.

use std::path::{Path, PathBuf};

use crate::project::target::{Snapshot, Target};
use crate::project::{DRIVER_MACRO, with_includes, without_byte_order_mark};
use crate::source::preprocess::line_marker;

/// What the compiler is given.
pub struct Compiled {
    pub path: PathBuf,
    pub text: Vec<u8>,
    pub flags: Vec<String>,
}

/// `text` stands for the target's own.
pub fn surround(target: &Target, text: &[u8], scratch: &Path) -> std::io::Result<Compiled> {
    let mut whole = Compiled { path: target.path.clone(), text: text.to_vec(), flags: target.flags.clone() };
    if target.includers.is_empty() && target.driver.is_none() {
        return Ok(whole);
    }
    let folder = tempfile::tempdir_in(scratch)?.keep();
    let (mut count, mut folders) = (0, vec![folder.clone()]);
    let mut copy = |path: &Path, text: &[u8]| {
        // The copy is in another folder, and must still find the headers beside the original first.
        let beside = |name: &Path, is_quoted: bool| {
            Some(path.with_file_name("").join(name)).filter(|file| is_quoted && file.is_file())
        };
        count += 1;
        folders.extend(path.parent().map(Path::to_owned));
        let name = format!("<part {count}>.c");
        let text = with_includes(without_byte_order_mark(text), beside);
        std::fs::write(folder.join(&name), [line_marker(path, 1).as_bytes(), &text, b"\n"].concat())?;
        Ok::<_, std::io::Error>(name)
    };
    for includer in target.includers.iter().rev() {
        let part = copy(&whole.path, &whole.text)?;
        let text = without_byte_order_mark(&includer.file.text);
        whole.text = with_includes(text, |name, _| (name == includer.name).then(|| part.clone().into()));
        whole.path = includer.file.path.clone();
    }
    if let Some(Snapshot { path, text }) = &target.driver {
        let ending = format!("\n\n#define {DRIVER_MACRO} 1\n#include \"{}\"\n", copy(path, text)?);
        whole.text.extend(ending.bytes());
    }
    let flag = |folder: &PathBuf| format!("-iquote{}", folder.display());
    whole.flags.extend(folders.iter().map(flag));
    Ok(whole)
}
