//! A folder of the cache. Its entries are checksummed, and pruned to a size limit.

use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

const MOST_BYTES: u64 = 256 << 20;
const PRUNING_PERIOD: Duration = Duration::from_secs(300);

#[derive(Clone, Debug)]
pub struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn open(folder: &str) -> Option<Self> {
        Some(Self { folder: dirs::cache_dir()?.join("disprove").join(folder) })
    }

    fn path(&self, file: &Path, key: &str) -> PathBuf {
        let name = blake3::hash(&[file.as_os_str().as_bytes(), b"\0", key.as_bytes()].concat()).to_hex();
        self.folder.join(&name[..32])
    }

    /// `None` for an entry that is missing or damaged.
    pub fn read(&self, file: &Path, key: &str) -> Option<Vec<u8>> {
        let bytes = std::fs::read(self.path(file, key)).ok()?;
        let (checksum, entry) = bytes.split_first_chunk::<32>()?;
        (blake3::hash(entry) == *checksum).then(|| entry.to_vec())
    }

    /// A cache that cannot be written only costs time, so failure is no error.
    pub fn write(&self, file: &Path, key: &str, entry: &[u8]) {
        let write = || -> std::io::Result<()> {
            std::fs::create_dir_all(&self.folder)?;
            let mut whole = tempfile::NamedTempFile::new_in(&self.folder)?;
            whole.write_all(&[blake3::hash(entry).as_bytes(), entry].concat())?;
            whole.persist(self.path(file, key))?;
            let stamp = self.folder.join("pruned");
            let since_pruning =
                stamp.metadata().and_then(|stamp| stamp.modified()).ok().and_then(|time| time.elapsed().ok());
            if since_pruning.is_none_or(|time| time > PRUNING_PERIOD) {
                std::fs::write(stamp, "")?;
                self.prune(MOST_BYTES)?;
            }
            Ok(())
        };
        if let Err(error) = write() {
            tracing::debug!("the cache is not written: {error}");
        }
    }

    /// Removes the oldest entries until the rest fit.
    fn prune(&self, most_bytes: u64) -> std::io::Result<()> {
        let described = |entry: std::io::Result<std::fs::DirEntry>| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(4096), entry.path()))
        };
        let mut entries: Vec<(SystemTime, u64, PathBuf)> =
            std::fs::read_dir(&self.folder)?.filter_map(described).collect();
        entries.sort();
        let mut kept = 0;
        for (_, size, path) in entries.into_iter().rev() {
            kept += size;
            if kept > most_bytes {
                std::fs::remove_file(path)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_entry_is_not_read() {
        let folder = tempfile::tempdir().unwrap();
        let (store, file) = (Store { folder: folder.path().to_owned() }, Path::new("a.c"));
        store.write(file, "f", b"1234");
        assert_eq!(store.read(file, "f"), Some(b"1234".to_vec()));
        let whole = std::fs::read(store.path(file, "f")).unwrap();
        crate::fuzz::bytes(&[&whole], &["5"], |bytes| {
            std::fs::write(store.path(file, "f"), bytes).unwrap();
            assert_eq!(store.read(file, "f"), (bytes == whole).then(|| b"1234".to_vec()));
        });
    }

    #[test]
    fn pruning_keeps_the_newest() {
        let folder = tempfile::tempdir().unwrap();
        let (store, file) = (Store { folder: folder.path().to_owned() }, Path::new("a.c"));
        for (age, name) in [(30, "old"), (20, "newer"), (10, "newest")] {
            store.write(file, name, b"0");
            let entry = std::fs::File::open(store.path(file, name)).unwrap();
            entry.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        store.prune(2 * 4096).unwrap();
        assert_eq!(
            ["old", "newer", "newest"].map(|name| store.read(file, name).is_some()),
            [false, true, true]
        );
    }
}
