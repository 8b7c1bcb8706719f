//! The C compiler: gcc or clang.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::cc_messages::why_it_failed;
use super::process::{self, Limits, RunError};

#[derive(Clone, Debug)]
pub struct Compiler {
    pub path: PathBuf,
    pub is_clang: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    /// The compiler's first error, such as `a.c:3:5: error: expected ';'`.
    #[error("{0}")]
    Rejected(String),
    #[error(transparent)]
    Run(#[from] RunError),
}

impl Compiler {
    pub fn at(path: PathBuf) -> Self {
        let names_clang =
            |path: &Path| path.file_name().is_some_and(|n| n.to_string_lossy().contains("clang"));
        let is_clang = names_clang(&path) || path.canonicalize().is_ok_and(|real| names_clang(&real));
        Self { path, is_clang }
    }

    /// It changes when the compiler is upgraded.
    pub fn identity(&self) -> String {
        format!("{self:?} {:?}", std::fs::metadata(&self.path).and_then(|file| file.modified()).ok())
    }

    /// Where its sanitizer's shared library is. A compiler from conda or under `/opt` brings its own.
    pub async fn library_folder(&self, scratch: &Path, limits: Limits) -> Option<PathBuf> {
        let printed = self.run(["-print-file-name=libasan.so"], scratch, limits).await.ok()?;
        // For a file that it lacks, it prints the bare name.
        let library =
            Some(Path::new(OsStr::from_bytes(printed.trim_ascii()))).filter(|path| path.is_absolute())?;
        Some(library.canonicalize().ok()?.parent()?.to_owned())
    }

    /// Runs the compiler in `scratch`, and returns its standard output.
    pub async fn run<S: AsRef<OsStr>>(
        &self,
        arguments: impl IntoIterator<Item = S>,
        scratch: &Path,
        limits: Limits,
    ) -> Result<Vec<u8>, CompileError> {
        let mut command = process::command(&self.path, scratch);
        // Newer compilers refuse what older ones warned of, and much good C is older.
        let old_c =
            ["implicit-function-declaration", "implicit-int", "int-conversion", "incompatible-pointer-types"];
        command
            .args(["-w", "-pipe"])
            .args(old_c.map(|warning| format!("-Wno-error={warning}")))
            .args(arguments);
        let output = process::run(command, limits).await?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        tracing::debug!("the compiler said: {messages}");
        Err(why_it_failed(&messages, output.status))
    }
}
