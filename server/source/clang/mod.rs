//! Makes the typed program with libclang, in a process of its own, so that a crash there ends nothing else.

mod cursor;
mod read;
#[cfg(test)]
mod tests;

use std::io::{Read, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::libc;
use super::line_map::LineMap;
use super::typed::{DEEPEST, Typed};
use crate::tools::process::{self, Child, Limits, RunError};

/// The first argument that makes disprove the reader's process.
pub const READER_COMMAND: &str = "__read-c";
/// clang's parser takes more for each level than our own walks do.
const STACK_BYTES: usize = 512 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("libclang 17 or later is not installed; `disprove doctor` shows how to get it")]
    Missing,
    #[error("libclang cannot be used: {0}")]
    Unusable(String),
    #[error(transparent)]
    Run(#[from] RunError),
}

#[derive(Debug, Serialize, Deserialize)]
struct Request {
    text: String,
    arguments: Vec<String>,
    /// The parts of the text that come from system headers, in order.
    system: Vec<Range<usize>>,
}

type Reply = Result<Typed, String>;

impl Request {
    fn new(text: &str, lines: &LineMap, flags: &[String]) -> Self {
        // The text is preprocessed, so no macro may apply again, and only errors and lost attributes matter.
        let fixed = "-xc -undef -nostdinc -fno-spell-checking -ferror-limit=0 -Wno-everything -Wunknown-attributes \
                     -Wignored-attributes -D__malloc__(...)=__malloc__ -Dnullptr=((void*)0)";
        let mut arguments: Vec<String> = fixed.split_whitespace().map(str::to_owned).collect();
        arguments.push(format!("-fbracket-depth={DEEPEST}"));
        // These are keywords to gcc. For any other compiler, glibc defines them.
        if !text.contains("typedef float _Float32;") {
            let types = ["32=float", "64=double", "32x=double", "64x=long double", "128=__float128"];
            arguments.extend(types.map(|definition| format!("-D_Float{definition}")));
        }
        // gcc's `stdatomic.h` hands these an `_Atomic` object, which clang's refuse. They become plain calls.
        if text.contains("_Atomic") {
            let stand_ins = libc::entries().filter_map(|entry| entry.name.strip_prefix(libc::ATOMIC_PREFIX));
            arguments
                .extend(stand_ins.map(|name| format!("-D__atomic_{name}={}{name}", libc::ATOMIC_PREFIX)));
        }
        // clang refuses it on a parameter and before its counter, so it is read from the text.
        if super::attributes::is_only_an_attribute(text, "counted_by") {
            arguments.extend(["-Dcounted_by(...)=", "-D__counted_by__(...)="].map(str::to_owned));
        }
        let shapes_types = |flag: &&String| {
            ["-m32", "-m64", "-malign-double", "-ansi", "-fms-extensions", "-fgnu89-inline"]
                .contains(&flag.as_str())
                || flag.starts_with("-std=")
                || flag.starts_with("-fpack-struct")
                || (flag.starts_with("-f")
                    && ["signed-char", "short-enums", "short-wchar"].iter().any(|end| flag.ends_with(end)))
        };
        arguments.extend(flags.iter().filter(shapes_types).cloned());
        Self { text: text.to_owned(), arguments, system: lines.system_ranges() }
    }
}

/// A reader's process. It loads the library while its caller does other work, and ends when this is dropped.
#[derive(Debug)]
pub struct Reader {
    child: Option<tokio::sync::Mutex<Child>>,
    limits: Limits,
}

impl Reader {
    pub fn start(library: Option<&Path>, scratch: &Path, limits: Limits) -> Result<Self, ReadError> {
        let library = library.ok_or(ReadError::Missing)?;
        if !library.is_file() {
            return Err(ReadError::Unusable(format!(
                "your settings name {}, which is not a file",
                library.display()
            )));
        }
        // A test's program is not disprove, so it reads in its own process.
        if cfg!(test) {
            return Ok(Self { child: None, limits });
        }
        let mut command = process::command("/proc/self/exe", scratch);
        command.arg(READER_COMMAND).stdin(Stdio::piped()).stderr(Stdio::null());
        // A private copy has the libraries that it needs beside it.
        let folders = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = std::env::split_paths(&folders).filter(|folder| folder.is_absolute());
        let folders = std::env::join_paths(folders.chain(library.parent().map(Path::to_owned)));
        command.env("LD_LIBRARY_PATH", folders.unwrap_or_default());
        command.env("LIBCLANG_PATH", library).env("LIBCLANG_NOTHREADS", "1");
        Ok(Self { child: Some(Child::spawn(command, limits)?.into()), limits })
    }

    /// `text` is preprocessed C, `lines` its map, and `flags` those of the user's compiler.
    pub async fn read(&self, text: &str, lines: &LineMap, flags: &[String]) -> Result<Typed, ReadError> {
        let request = Request::new(text, lines, flags);
        let Some(child) = &self.child else {
            return on_large_stack(move || answer(&request)).map_err(ReadError::Unusable);
        };
        let child = &mut child.lock().await.inner;
        let exchange = async {
            let (input, output) = child.stdin.as_mut().zip(child.stdout.as_mut()).expect("both are pipes");
            input.write_all(&framed(&request)).await.ok()?;
            let mut reply = vec![0; output.read_u32_le().await.ok()? as usize];
            output.read_exact(&mut reply).await.ok()?;
            postcard::from_bytes::<Reply>(&reply).ok()
        };
        let program = "libclang".to_owned();
        match tokio::time::timeout_at(self.limits.deadline.into(), exchange).await {
            Ok(Some(reply)) => reply.map_err(ReadError::Unusable),
            Ok(None) => {
                child.stdin.take();
                let how = child
                    .wait()
                    .await
                    .map_or_else(|error| error.to_string(), |status| format!("it ended with {status}"));
                Err(RunError::BrokeDown { program, how }.into())
            }
            Err(_) => Err(RunError::Timeout { program }.into()),
        }
    }
}

/// For a test's own preprocessed text.
#[cfg(test)]
pub fn read_now(text: &str, lines: &LineMap, flags: &[String]) -> Typed {
    let request = Request::new(text, lines, flags);
    on_large_stack(move || answer(&request)).expect("libclang 17 or later is installed")
}

fn framed(message: &impl Serialize) -> Vec<u8> {
    let bytes = postcard::to_stdvec(message).expect("every message can be written");
    [&(bytes.len() as u32).to_le_bytes()[..], &bytes].concat()
}

fn answer(request: &Request) -> Reply {
    #[cfg(test)]
    crate::tools::libclang::point_tests_to_it();
    cursor::load()?;
    read::read(request)
}

fn on_large_stack<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work);
    thread
        .map_err(|error| error.to_string())?
        .join()
        .unwrap_or_else(|_| Err("its reader stopped on a fault".into()))
}

/// The reader's process: answers each request until its input ends.
pub fn serve() -> ExitCode {
    let served = on_large_stack(|| {
        // Before the first request comes, which also reports any failure.
        _ = cursor::load();
        let (mut input, mut output, mut length) = (std::io::stdin(), std::io::stdout(), [0; 4]);
        while input.read_exact(&mut length).is_ok() {
            let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
            input.read_exact(&mut bytes).map_err(|error| error.to_string())?;
            let reply = answer(&postcard::from_bytes(&bytes).map_err(|error| error.to_string())?);
            output
                .write_all(&framed(&reply))
                .and_then(|()| output.flush())
                .map_err(|error| error.to_string())?;
        }
        Ok(())
    });
    if served.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
