//! Compiles the sources of a native build. An edit leaves the linked ones as they were, so their objects are kept.

use std::path::Path;

use super::ReplayError;
use crate::source::preprocess::code_flags;
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::process::Limits;
use crate::tools::store::Store;

pub struct Source<'a> {
    /// Preprocessed texts. The first that the compiler accepts is taken.
    pub forms: Vec<String>,
    pub flags: &'a [String],
    /// The file under whose name the object is kept, if it is.
    pub kept_as: Option<&'a Path>,
}

#[derive(Clone, Copy)]
pub struct Objects<'a> {
    pub compiler: &'a Compiler,
    pub flags: &'a [&'a str],
    pub folder: &'a Path,
    pub limits: Limits,
    pub store: Option<&'a Store>,
}

impl Objects<'_> {
    /// Returns the object's name in the folder.
    pub async fn make(self, index: usize, source: &Source<'_>) -> Result<String, ReplayError> {
        let flags: Vec<&str> = code_flags(source.flags).chain(self.flags.iter().copied()).collect();
        let object = format!("{index}.o");
        let kept = self.store.zip(source.kept_as).map(|(store, file)| {
            let mut key = blake3::Hasher::new();
            key.update(format!("{} {flags:?}", self.compiler.identity()).as_bytes());
            source.forms.iter().for_each(|text| _ = key.update(text.as_bytes()).update(b"\0"));
            (store, file, key.finalize().to_hex())
        });
        if let Some(bytes) = kept.as_ref().and_then(|(store, file, key)| store.read(file, key)) {
            std::fs::write(self.folder.join(&object), bytes)?;
            return Ok(object);
        }
        self.compile(&format!("{index}.i"), &source.forms, &flags).await?;
        if let Some((store, file, key)) = kept {
            store.write(file, &key, &std::fs::read(self.folder.join(&object))?);
        }
        Ok(object)
    }

    async fn compile(self, name: &str, forms: &[String], flags: &[&str]) -> Result<(), ReplayError> {
        // To gcc, a shift that it checks is no constant, even `1 << 31` in an enum or a case label.
        let fewer_checks = [None, Some("-fno-sanitize=shift-base"), Some("-fno-sanitize=shift")];
        let mut compiled = Ok(());
        for text in forms {
            std::fs::write(self.folder.join(name), text)?;
            for more in fewer_checks {
                let arguments = [flags, more.as_slice(), &[name]].concat();
                compiled = self.compiler.run(arguments, self.folder, self.limits).await.map(drop);
                let Err(CompileError::Rejected(error)) = &compiled else { return Ok(compiled?) };
                tracing::debug!("the compiler rejected a form of {name}: {error}");
            }
        }
        Ok(compiled?)
    }
}
