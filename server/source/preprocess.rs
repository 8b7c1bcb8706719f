//! Asks the compiler about a file: for its preprocessed text, and for the types of its names.

use std::collections::{HashMap, VecDeque};
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Mutex;

use super::c_text::string_literal;
use super::debug_info::{DebugInfo, DebugInfoError};
use super::syntax::apply_edits;
use super::translation::{Function, TooDeep, Translation};
use super::types::{Records, Type};
use crate::project::{MOST_SOURCE_BYTES, is_preprocessed, without_byte_order_mark};
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::cc_messages::broke_down;
use crate::tools::process::{Limits, RunError};

const MOST_RECENT_TYPES: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    DebugInfo(#[from] DebugInfoError),
    #[error(transparent)]
    TooDeep(#[from] TooDeep),
    #[error(
        "with its headers and macros expanded, the file is over the limit of {} MB. Split it",
        MOST_SOURCE_BYTES >> 20
    )]
    TooLarge,
    #[error("cannot use the temporary folder: {0}")]
    Scratch(#[from] std::io::Error),
}

/// The compiler, with a folder to work in.
#[derive(Clone, Copy, Debug)]
pub struct Front<'a> {
    pub compiler: &'a Compiler,
    pub scratch: &'a Path,
    pub limits: Limits,
}

#[derive(Clone, Debug, Default)]
pub struct Types {
    pub of_name: HashMap<String, Type>,
    pub records: Records,
}

/// Makes what follows come from this line of this file.
pub fn line_marker(file: &Path, line: u32) -> String {
    format!("\n# {line} {}\n", string_literal(file.as_os_str().as_bytes()))
}

/// The flags that still matter once a file is preprocessed.
pub fn code_flags(flags: &[String]) -> impl Iterator<Item = &str> {
    flags
        .iter()
        .map(String::as_str)
        .filter(|flag| ["-f", "-m", "-std=", "-ansi"].iter().any(|start| flag.starts_with(start)))
}

impl Front<'_> {
    /// Preprocesses `text` as if it were the file at `path`, with `ending` after it.
    pub async fn preprocess(
        &self,
        path: &Path,
        text: &[u8],
        flags: &[String],
        ending: &str,
    ) -> Result<String, SourceError> {
        let text = without_byte_order_mark(text);
        let start = line_marker(path, 1);
        if is_preprocessed(path) {
            return Ok(as_text(&[start.as_bytes(), text, b"\n", ending.as_bytes()].concat()));
        }
        // A folder of its own, so that `#include "x"` can find nothing of ours.
        let folder = tempfile::tempdir_in(self.scratch)?;
        let copy = folder.path().join("<source>.c");
        let keywords = include_bytes!("c23.h");
        std::fs::write(&copy, [keywords, start.as_bytes(), text, b"\n\n", ending.as_bytes()].concat())?;
        let mut arguments =
            vec!["-E".as_ref(), "-iquote".as_ref(), path.parent().unwrap_or(path).as_os_str()];
        arguments.extend(flags.iter().map(std::ffi::OsStr::new));
        // CBMC has no model of glibc's ctype tables, and fortified calls would fail before the sanitizer sees them.
        arguments.extend(["-UNDEBUG", "-D__NO_CTYPE", "-U_FORTIFY_SOURCE"].map(std::ffi::OsStr::new));
        if !self.compiler.is_clang {
            // Keeps each expansion on its line.
            arguments
                .extend(["-ftrack-macro-expansion=0", "-fno-working-directory"].map(std::ffi::OsStr::new));
        }
        arguments.push(copy.as_os_str());
        let limits = Limits { output_bytes: MOST_SOURCE_BYTES, ..self.limits };
        match self.compiler.run(arguments, self.scratch, limits).await {
            Err(CompileError::Run(RunError::TooMuchOutput { .. })) => Err(SourceError::TooLarge),
            // It would read as a file with no functions, and so with no errors.
            Ok(printed) if !printed.starts_with(b"# ") => {
                Err(broke_down("what it printed is not preprocessed C with line markers").into())
            }
            printed => Ok(as_text(&printed?)),
        }
    }

    /// The types of these functions, variables and type names, through every typedef.
    pub async fn types(
        &self,
        source: &Translation,
        names: &[&str],
        flags: &[String],
    ) -> Result<Types, SourceError> {
        const PREFIX: &str = "__disprove_type_of_";
        if names.is_empty() {
            return Ok(Types::default());
        }
        let without_body = |function: &Function| source.replaced(&function.body, "{", "}");
        let mut text = apply_edits(&source.text, source.functions.iter().map(without_body).collect());
        for (index, name) in names.iter().enumerate() {
            _ = write!(text, "\n__typeof__({name}) *{PREFIX}{index} = 0;");
        }
        // Most saves change only bodies, and then the answer is the last one.
        static RECENT: Mutex<VecDeque<(blake3::Hash, Types)>> = Mutex::new(VecDeque::new());
        let recent = || RECENT.lock().expect("nothing panics under this lock");
        let declarations: String = text
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("# ") && !line.trim().is_empty())
            .collect();
        let key = blake3::hash(format!("{:?} {flags:?} {declarations}", self.compiler).as_bytes());
        if let Some((_, types)) = recent().iter().find(|(known, _)| *known == key) {
            return Ok(types.clone());
        }
        let folder = tempfile::tempdir_in(self.scratch)?;
        std::fs::write(folder.path().join("types.i"), text)?;
        let arguments = code_flags(flags).chain(["-g", "-gz=none", "-c", "types.i"]);
        self.compiler.run(arguments, folder.path(), self.limits).await?;
        let info = DebugInfo::read(&std::fs::read(folder.path().join("types.o"))?)?;
        let asked = info.variables.iter().filter_map(|variable| {
            let index: usize = variable.name.strip_prefix(PREFIX)?.parse().ok()?;
            Some((names.get(index)?.to_string(), variable.of_type.pointee()?.clone()))
        });
        let types = Types { of_name: asked.collect(), records: info.records };
        let mut recent = recent();
        recent.truncate(MOST_RECENT_TYPES - 1);
        recent.push_front((key, types.clone()));
        Ok(types)
    }
}

/// Bytes that are not UTF-8 can only be in literals by now, where an escape means the same.
fn as_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:03o}"));
    }
    text
}
