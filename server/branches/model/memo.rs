//! Replies that were paid for already, kept so that an unchanged unit is not asked about twice.
//! They are only proposals, and are checked again each time.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use crate::project::model_settings::ModelSettings;
use crate::tools::chat::Reply;

const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The replies of one conversation, in order.
#[derive(Debug, Default)]
pub struct Memo {
    file: Option<PathBuf>,
    replies: Vec<Reply>,
}

impl Memo {
    /// A file that is missing or damaged is an empty memo.
    pub fn open(model: &ModelSettings, subject: &str) -> Self {
        let ModelSettings { endpoint, temperature, reply_tokens, .. } = model;
        let identity =
            format!("{}\0{endpoint}\0{temperature}\0{reply_tokens}\0{subject}", env!("CARGO_PKG_VERSION"));
        let name = format!("disprove/replies/{}.json", blake3::hash(identity.as_bytes()));
        let file = dirs::cache_dir().map(|cache| cache.join(name));
        let replies = file.as_ref().and_then(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        Self { file, replies: replies.unwrap_or_default() }
    }

    pub fn reply(&self, round: u32) -> Option<&Reply> {
        self.replies.get(round as usize)
    }

    pub fn add(&mut self, reply: &Reply) {
        self.replies.push(reply.clone());
        if let Some(file) = &self.file
            && let Err(error) = self.save(file)
        {
            tracing::debug!("cannot keep the model's replies in {}: {error}", file.display());
        }
    }

    fn save(&self, file: &Path) -> io::Result<()> {
        static SWEEP: Once = Once::new();
        let folder = file.parent().ok_or(io::ErrorKind::NotFound)?;
        std::fs::create_dir_all(folder)?;
        SWEEP.call_once(|| _ = remove_old_files(folder));
        let draft = tempfile::NamedTempFile::new_in(folder)?;
        std::fs::write(&draft, serde_json::to_vec(&self.replies)?)?;
        draft.persist(file)?;
        Ok(())
    }
}

fn remove_old_files(folder: &Path) -> io::Result<()> {
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > LIFETIME) {
            std::fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
