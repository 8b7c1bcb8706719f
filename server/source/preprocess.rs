//! Reads a file: the compiler preprocesses it, and libclang types it.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::c_text::string_literal;
use super::clang::{ReadError, Reader};
use super::comments::{self, Clause};
use super::foreign::without_foreign_parts;
use super::line_map::LineMap;
use super::translation::{TooDeep, Translation};
use crate::project::machine::FOREIGN;
use crate::project::target::Target;
use crate::project::{MOST_SOURCE_BYTES, is_preprocessed, undefinitions_around, without_byte_order_mark};
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::cc_messages::broke_down;
use crate::tools::process::{Limits, RunError};

#[derive(Debug, thiserror::Error)]
pub enum SourceError {
    #[error(transparent)]
    Compile(#[from] CompileError),
    #[error(transparent)]
    Read(#[from] ReadError),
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

/// The compiler and libclang, with a folder to work in.
#[derive(Clone, Copy, Debug)]
pub struct Front<'a> {
    pub compiler: &'a Compiler,
    pub reader: &'a Reader,
    pub scratch: &'a Path,
    /// Its snapshots are read in place of the files.
    pub target: &'a Target,
    pub limits: Limits,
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
    async fn preprocess(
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
        // It goes by its bare name, so that the same code always gives the same text.
        let copy = "<source>.c";
        let keywords = concat!(include_str!("c23.h"), include_str!("machine.h")).as_bytes();
        std::fs::write(
            folder.path().join(copy),
            [keywords, start.as_bytes(), text, b"\n\n", ending.as_bytes()].concat(),
        )?;
        let mut arguments =
            vec!["-E".as_ref(), "-iquote".as_ref(), path.parent().unwrap_or(path).as_os_str()];
        arguments.extend(flags.iter().map(std::ffi::OsStr::new));
        // A proof cannot follow glibc's ctype tables, and fortified calls would fail before the sanitizer sees them.
        arguments.extend(["-UNDEBUG", "-D__NO_CTYPE", "-U_FORTIFY_SOURCE"].map(std::ffi::OsStr::new));
        if !self.compiler.is_clang {
            // Keeps each expansion on its line.
            arguments
                .extend(["-ftrack-macro-expansion=0", "-fno-working-directory"].map(std::ffi::OsStr::new));
        }
        arguments.push(copy.as_ref());
        let limits = Limits { output_bytes: MOST_SOURCE_BYTES, ..self.limits };
        match self.compiler.run(arguments, folder.path(), limits).await {
            Err(CompileError::Run(RunError::TooMuchOutput { .. })) => Err(SourceError::TooLarge),
            // It would read as a file with no functions, and so with no errors.
            Ok(printed) if !printed.starts_with(b"# ") => {
                Err(broke_down("what it printed is not preprocessed C with line markers").into())
            }
            printed if flags.iter().any(|flag| flag == FOREIGN) => {
                Ok(without_foreign_parts(&as_text(&printed?), path))
            }
            printed => Ok(as_text(&printed?)),
        }
    }

    /// A source with the clauses in its comments and in those of its headers, if `with_contracts`.
    pub async fn read(
        &self,
        path: &Path,
        text: &[u8],
        flags: &[String],
        with_contracts: bool,
    ) -> Result<(Translation, Vec<Clause>), SourceError> {
        let expand = async |mut clauses: Vec<Clause>| {
            let mut expanded =
                self.preprocess(path, text, flags, &comments::clauses_to_expand(&clauses)).await?;
            comments::take_expanded(&mut expanded, &mut clauses)?;
            Ok::<_, SourceError>((LineMap::read(&expanded, path), expanded, clauses))
        };
        // A clause is expanded at the very end, when another part or the driver may have changed its macros.
        let is_target = path == self.target.compiled_path();
        let later = if is_target { undefinitions_around(self.target) } else { Vec::new() };
        let clauses_in = |file: &Path, text: &[u8]| comments::clauses(file, &[text, &later].concat());
        let own = match with_contracts {
            true => [clauses_in(path, text), comments::assert_macro_uses(path, text)].concat(),
            false => Vec::new(),
        };
        let (mut mapped, mut expanded, mut clauses) = expand(own.clone()).await?;
        let headers = mapped.0.user_files().filter(|file| with_contracts && *file != path);
        let in_headers: Vec<Clause> = headers
            .flat_map(|header| match self.target.text_of(header) {
                Some(text) => clauses_in(header, text),
                None => clauses_in(header, &std::fs::read(header).unwrap_or_default()),
            })
            .collect();
        if !in_headers.is_empty() {
            (mapped, expanded, clauses) = expand([own, in_headers].concat()).await?;
        }
        let typed = self.reader.read(&expanded, &mapped.0, flags).await?;
        let source = Translation::new(expanded, mapped, typed)?;
        // Only the compiler can say whether the fault is in the code or in libclang.
        if source.errors().next().is_some() {
            self.check_syntax(&source.text, flags).await?;
        }
        Ok((source, clauses))
    }

    /// Asks the compiler whether it accepts some preprocessed text.
    pub async fn check_syntax(&self, text: &str, flags: &[String]) -> Result<(), SourceError> {
        let folder = tempfile::tempdir_in(self.scratch)?;
        std::fs::write(folder.path().join("code.i"), text)?;
        let arguments = code_flags(flags).chain(["-fsyntax-only", "-w", "code.i"]);
        self.compiler.run(arguments, folder.path(), self.limits).await?;
        Ok(())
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
