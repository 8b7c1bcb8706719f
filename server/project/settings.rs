//! The settings of one check, after flags, `disprove.toml` and the user's own file are merged.

use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use super::LoadError;
use super::model_settings::ModelSettings;
use crate::tools::process::Limits;
use crate::tools::toolbox::ToolPaths;

static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BranchName {
    Bmc,
    Scale,
    Search,
}

/// A way to a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Route {
    Unrolling,
    Induction,
    Deduction,
    Exhaustive,
    Values,
}

/// A kind of failure that can be turned off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum OptionalKind {
    Leak,
    Uninitialized,
    Hang,
}

/// A file of an exported libFuzzer target: a crash, or a part of its corpus.
#[derive(Clone, Debug, PartialEq)]
pub struct FuzzerInput {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl FuzzerInput {
    const MOST_MB: u64 = 16;

    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let (most, mut bytes) = (Self::MOST_MB << 20, Vec::new());
        let size = std::fs::File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
        if size.map_err(|error| LoadError::unreadable(path, &error))? as u64 > most {
            let problem = format!("the file is over the limit of {} MB for an input", Self::MOST_MB);
            return Err(LoadError::new(path, problem));
        }
        Ok(Self { name: path.display().to_string(), bytes })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Wall clock for each unit.
    pub timeout: Duration,
    pub branches: Vec<BranchName>,
    /// Run this route alone, so that no quicker answer can hide its own.
    pub route: Option<Route>,
    pub accept_scaled: bool,
    pub malloc_may_fail: bool,
    pub ignore_kinds: Vec<OptionalKind>,
    /// Check a function's opening asserts, instead of assuming them.
    pub check_opening_asserts: bool,
    pub use_cache: bool,
    /// How long an editor may go on with a file once every function has its verdict.
    pub idle_budget: Duration,
    /// How many units race at once.
    pub jobs: usize,
    /// Run children at low priority, and on at most `jobs` cores.
    pub background: bool,
    /// Run checked code where there is no sandbox. Only the user can allow this.
    pub allow_unsandboxed: bool,
    /// A folder for the C program that each proof by induction rests on.
    pub write_proofs: Option<std::path::PathBuf>,
    /// With any, these are run and nothing else is.
    pub replayed: Vec<FuzzerInput>,
    pub tools: ToolPaths,
    pub model: Option<ModelSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(10),
            branches: vec![BranchName::Bmc, BranchName::Scale, BranchName::Search],
            route: None,
            accept_scaled: false,
            malloc_may_fail: false,
            ignore_kinds: Vec::new(),
            check_opening_asserts: false,
            use_cache: true,
            idle_budget: Duration::ZERO,
            jobs: *CORES,
            background: false,
            allow_unsandboxed: false,
            write_proofs: None,
            replayed: Vec::new(),
            tools: ToolPaths::default(),
            model: None,
        }
    }
}

impl Settings {
    /// Those that are turned on.
    pub fn optional_kinds(&self) -> impl Iterator<Item = OptionalKind> {
        <OptionalKind as clap::ValueEnum>::value_variants()
            .iter()
            .copied()
            .filter(|it| !self.ignore_kinds.contains(it))
    }

    /// How long a model may work on a unit, from the unit's start.
    pub fn model_timeout(&self) -> Option<Duration> {
        self.model.as_ref().map(|model| model.timeout)
    }

    /// The limits for a child. In the background it has low priority, and leaves a core free where there are over two.
    pub fn limits(&self, deadline: Instant) -> Limits {
        if !self.background {
            return Limits::until(deadline);
        }
        let cores = self.jobs.min(CORES.saturating_sub(1).max(2));
        Limits { niceness: 10, cores: Some(cores), ..Limits::until(deadline) }
    }
}
