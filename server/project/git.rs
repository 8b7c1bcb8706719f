//! The project as it was at a commit. Git only reads here: the index and the working tree stay as they are.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::flags::split_path;
use super::target::{Includer, Neighbour, Snapshot, Target};
use super::{LoadError, absolute};
use crate::tools::process::{self, Limits};
use crate::tools::scratch::Scratch;

const LONGEST_COMMAND: Duration = Duration::from_secs(120);
/// Where a branch is taken to have started, when the user does not say.
const TRUNKS: [&str; 6] = ["origin/HEAD", "origin/main", "origin/master", "main", "master", "HEAD"];

/// A commit of the repository that holds some path.
#[derive(Clone, Debug)]
pub struct Revision {
    /// The top of the working tree, spelled as that path is.
    root: PathBuf,
    commit: String,
    /// What the user calls it.
    pub name: String,
}

impl Revision {
    pub async fn named(path: &Path, name: &str) -> Result<Self, LoadError> {
        let path = absolute(path);
        let folder = if path.is_dir() { &path } else { path.parent().unwrap_or(&path) };
        let root = absolute(&folder.join(line_of(git(folder, ["rev-parse", "--show-cdup"]).await?)));
        let wanted = format!("{name}^{{commit}}");
        let commit = git(&root, ["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted]).await;
        let unknown =
            |_| LoadError::new(&root, format!("git knows no commit `{name}` here. In CI, fetch it first"));
        Ok(Self { commit: line_of(commit.map_err(unknown)?), root, name: name.to_owned() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The last commit that `HEAD` shares with `name`, or else with the repository's main branch.
    pub async fn fork_point(path: &Path, name: Option<&str>) -> Result<Self, LoadError> {
        let mut trunk = Self::named(path, name.unwrap_or(TRUNKS[0])).await;
        for other in TRUNKS[1..].iter().filter(|_| name.is_none()) {
            if trunk.is_err() {
                trunk = Self::named(path, other).await;
            }
        }
        let trunk = trunk?;
        // A shallow clone may have both commits and nothing that joins them.
        let shared = git(&trunk.root, ["merge-base", &trunk.commit, "HEAD"]).await;
        Ok(Self { commit: shared.map_or(trunk.commit, line_of), ..trunk })
    }

    /// The files that differ now, saved but not committed ones too. Some may be new, or gone.
    pub async fn changed_files(&self) -> Result<BTreeSet<PathBuf>, LoadError> {
        let tracked = self
            .listed(&["diff", "-z", "--name-only", "--no-renames", "--no-ext-diff", &self.commit, "--"])
            .await?;
        let new = self.listed(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        Ok(tracked.into_iter().chain(new).map(|file| self.root.join(file)).collect())
    }

    pub async fn tree(&self) -> Result<OldTree, LoadError> {
        let unwritable =
            |error| LoadError::new(&self.root, format!("{} could not be copied: {error}", self.name));
        let tree = OldTree { root: self.root.clone(), scratch: Scratch::new().map_err(unwritable)? };
        let changed = self.changed_files().await?;
        let mut files = self.listed(&["ls-files", "-z", "--cached", "--recurse-submodules"]).await?;
        // Generated headers are in no commit, so today's have to serve.
        files.extend(
            self.listed(&["ls-files", "-z", "--others", "--", "*.h", "*.inc", "*.def", "*.c"]).await?,
        );
        let files: BTreeSet<PathBuf> =
            files.iter().map(|file| self.root.join(file)).chain(changed.clone()).collect();
        for file in files {
            let copy = tree.then(&file);
            std::fs::create_dir_all(copy.parent().unwrap_or(&copy)).map_err(unwritable)?;
            if !changed.contains(&file) {
                std::os::unix::fs::symlink(&file, copy).map_err(unwritable)?;
                continue;
            }
            if let Some(text) = self.text_of(&file).await {
                std::fs::write(copy, text).map_err(unwritable)?;
            }
        }
        Ok(tree)
    }

    /// `None` if the file was not there.
    pub async fn text_of(&self, file: &Path) -> Option<Vec<u8>> {
        let inside = file.strip_prefix(&self.root).unwrap_or(file).as_os_str().as_bytes();
        let object = [self.commit.as_bytes(), b":", inside].concat();
        git(&self.root, ["cat-file".as_ref(), "blob".as_ref(), OsStr::from_bytes(&object)]).await.ok()
    }

    async fn listed(&self, arguments: &[&str]) -> Result<Vec<PathBuf>, LoadError> {
        let output = git(&self.root, arguments).await?;
        let names = output.split(|&byte| byte == 0).filter(|name| !name.is_empty());
        Ok(names.map(|name| OsStr::from_bytes(name).into()).collect())
    }
}

/// A scratch folder with the old text of each changed file, and a link to each of the rest. Nothing may write there.
#[derive(Debug)]
pub struct OldTree {
    root: PathBuf,
    scratch: Scratch,
}

impl OldTree {
    /// Where a path of the working tree is in this one. Any other stays as it is.
    pub fn then(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or(path.to_owned(), |inside| self.scratch.path().join(inside))
    }

    /// The same for any text that names files of this tree, the other way.
    pub fn as_now(&self, text: &str) -> String {
        text.replace(&*self.scratch.path().to_string_lossy(), &self.root.to_string_lossy())
    }

    /// The old file, built as today's is. `None` if it was not there.
    pub fn target(&self, now: &Target) -> Option<Target> {
        let snapshot = |now: &Path| {
            let path = self.then(now);
            Some(Snapshot { text: std::fs::read(&path).ok()?.into(), path })
        };
        let Snapshot { path, text } = snapshot(&now.path)?;
        let neighbour =
            |now: &Neighbour| Neighbour { path: self.then(&now.path), flags: self.flags(&now.flags) };
        let includer =
            |now: &Includer| Some(Includer { file: snapshot(&now.file.path)?, name: now.name.clone() });
        Some(Target {
            path,
            text,
            flags: self.flags(&now.flags),
            neighbours: now.neighbours.iter().map(neighbour).filter(|it| it.path.exists()).collect(),
            includers: now.includers.iter().map(includer).collect::<Option<_>>()?,
            driver: now.driver.as_ref().and_then(|driver| snapshot(&driver.path)),
            other_builds: now.other_builds.iter().filter_map(|other| self.target(other)).collect(),
            ..now.clone()
        })
    }

    fn flags(&self, now: &[String]) -> Vec<String> {
        let moved = |flag: &String| match split_path(flag) {
            Some((option, path)) => format!("{option}{}", self.then(Path::new(path)).display()),
            None => flag.clone(),
        };
        now.iter().map(moved).collect()
    }
}

async fn git(folder: &Path, arguments: impl IntoIterator<Item: AsRef<OsStr>>) -> Result<Vec<u8>, LoadError> {
    let mut command = process::command("git", folder);
    command.env_remove("TMPDIR").args(["--no-optional-locks", "-c", "core.fsmonitor=false"]).args(arguments);
    // Git maps its packs into memory, and they can be larger than any cap.
    let limits = Limits { memory_mb: None, ..Limits::until(Instant::now() + LONGEST_COMMAND) };
    let output =
        process::run(command, limits).await.map_err(|error| LoadError::new(folder, error.to_string()))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(LoadError::new(
            folder,
            format!("git says: {}", line_of(output.stderr).trim_start_matches("fatal: ")),
        )),
    }
}

fn line_of(output: Vec<u8>) -> String {
    String::from_utf8_lossy(&output).lines().next().unwrap_or_default().to_owned()
}
