//! Scratch folders. Those of one process share a locked parent, so a later start can tell which were abandoned.

use std::fs::{File, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Once, PoisonError, Weak};

use tempfile::{Builder, NamedTempFile, TempDir};

const PREFIX: &str = "disprove-";

static CURRENT: Mutex<Weak<Parent>> = Mutex::new(Weak::new());

/// For the end of the process, when a thread that is still computing may hold a folder.
pub fn remove_all() {
    if let Some(parent) = CURRENT.lock().unwrap_or_else(PoisonError::into_inner).upgrade() {
        _ = std::fs::remove_dir_all(parent.folder.path());
    }
}

/// A private folder that is removed on drop.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    _parent: Arc<Parent>,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        static SWEEP: Once = Once::new();
        let temporary = std::env::temp_dir();
        SWEEP.call_once(|| sweep(&temporary));
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        // A cleaner of the temporary folder may have removed it under a server that runs for days.
        let parent = match current.upgrade().filter(|parent| parent.folder.path().is_dir()) {
            Some(parent) => parent,
            None => Arc::new(Parent::new_in(&temporary)?),
        };
        *current = Arc::downgrade(&parent);
        Ok(Self { folder: Builder::new().prefix("").tempdir_in(parent.folder.path())?, _parent: parent })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

#[derive(Debug)]
struct Parent {
    folder: TempDir,
    /// The kernel unlocks it however we end.
    _lock: File,
}

impl Parent {
    fn new_in(temporary: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = Builder::new().prefix(PREFIX).permissions(private).tempdir_in(temporary)?;
        // It gets its name only once it is locked. Where locks do not work it gets none, and is never swept.
        let lock = NamedTempFile::new_in(folder.path())?;
        let lock = match lock.as_file().try_lock() {
            Ok(()) => lock.persist(lock_of(folder.path()))?,
            Err(_) => lock.into_file(),
        };
        Ok(Self { folder, _lock: lock })
    }
}

/// Named after its folder, so that neither a user's own `disprove-*` folder nor a copy of ours has one.
fn lock_of(folder: &Path) -> PathBuf {
    let mut name = folder.file_name().unwrap_or_default().to_owned();
    name.push(".lock");
    folder.join(name)
}

/// Removes the folders of this user's processes that were killed outright.
fn sweep(temporary: &Path) {
    // SAFETY: a plain system call.
    let user = unsafe { libc::geteuid() };
    for entry in temporary.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(|folder| folder.is_dir() && folder.uid() == user);
        if is_ours
            && let Ok(lock) = File::options().write(true).open(lock_of(&entry.path()))
            && lock.try_lock().is_ok()
            && let Err(error) = std::fs::remove_dir_all(entry.path())
        {
            tracing::debug!("{} is not swept: {error}", entry.path().display());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_abandoned_folder_is_swept() {
        let temporary = tempfile::tempdir().unwrap();
        let abandon = || {
            let Parent { folder, _lock: lock } = Parent::new_in(temporary.path()).unwrap();
            lock.unlock().unwrap();
            folder.keep()
        };
        let (live, abandoned) = (Parent::new_in(temporary.path()).unwrap(), abandon());
        let [renamed, checkout] =
            ["disprove-kept", "disprove-master"].map(|name| temporary.path().join(name));
        std::fs::rename(abandon(), &renamed).unwrap();
        std::fs::create_dir(&checkout).unwrap();
        sweep(temporary.path());
        let kept = [live.folder.path(), &abandoned, &renamed, &checkout].map(Path::exists);
        assert_eq!(kept, [true, false, true, true]);
    }
}
