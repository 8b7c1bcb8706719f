//! Settings as one source gives them: the user's file, `disprove.toml`, an editor or the command line.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::model_settings::ModelOptions;
use super::settings::{BranchName, OptionalKind, Route, Settings};
use super::{LoadError, read_text};
use crate::tools::toolbox::ToolPaths;

pub const PROJECT_FILE: &str = "disprove.toml";

/// All that a project may set. Nothing here names a program or an address, or lifts the sandbox.
const PROJECT_SETTINGS: [&str; 7] = [
    "timeout",
    "branches",
    "accept-scaled",
    "malloc-may-fail",
    "ignore-kinds",
    "check-opening-asserts",
    "flags",
];

/// What is left unset keeps the value that an earlier source gave.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Overrides {
    pub timeout: Option<Seconds>,
    pub branches: Option<Vec<BranchName>>,
    pub accept_scaled: Option<bool>,
    pub malloc_may_fail: Option<bool>,
    pub ignore_kinds: Option<Vec<OptionalKind>>,
    pub check_opening_asserts: Option<bool>,
    pub cache: Option<bool>,
    pub idle_seconds: Option<u32>,
    pub jobs: Option<NonZeroUsize>,
    pub allow_unsandboxed: Option<bool>,
    #[serde(skip)]
    pub write_proofs: Option<PathBuf>,
    #[serde(skip)]
    pub route: Option<Route>,
    pub tools: ToolPaths,
    pub model: ModelOptions,
}

impl Overrides {
    /// An editor's settings. The error names the setting and the type that it wants.
    pub fn from_json(settings: serde_json::Value) -> Result<Self, String> {
        naming_the_setting(settings)
    }

    fn apply_to(&self, settings: &mut Settings) {
        fn set<T>(setting: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *setting = value;
            }
        }
        set(&mut settings.timeout, self.timeout.map(|seconds| seconds.0));
        set(&mut settings.branches, self.branches.clone());
        set(&mut settings.accept_scaled, self.accept_scaled);
        set(&mut settings.malloc_may_fail, self.malloc_may_fail);
        set(&mut settings.ignore_kinds, self.ignore_kinds.clone());
        set(&mut settings.check_opening_asserts, self.check_opening_asserts);
        set(&mut settings.use_cache, self.cache);
        set(&mut settings.idle_budget, self.idle_seconds.map(|seconds| Duration::from_secs(seconds.into())));
        set(&mut settings.jobs, self.jobs.map(usize::from));
        set(&mut settings.allow_unsandboxed, self.allow_unsandboxed);
        set(&mut settings.write_proofs, self.write_proofs.clone().map(Some));
        set(&mut settings.route, self.route.map(Some));
        set(&mut settings.tools.cc, self.tools.cc.clone().map(Some));
        set(&mut settings.tools.cbmc, self.tools.cbmc.clone().map(Some));
        set(&mut settings.tools.frama_c, self.tools.frama_c.clone().map(Some));
        set(&mut settings.tools.cadical, self.tools.cadical.clone().map(Some));
        set(&mut settings.tools.libclang, self.tools.libclang.clone().map(Some));
    }
}

/// A time budget: more than nothing, and at most a week.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Seconds(pub Duration);

impl Seconds {
    const WANTED: &str = "expected a number of seconds, above 0 and at most 604800";

    fn new(seconds: f64) -> Option<Self> {
        (seconds > 0.0 && seconds <= 604_800.0).then(|| Self(Duration::from_secs_f64(seconds)))
    }
}

impl std::str::FromStr for Seconds {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().ok().and_then(Self::new).ok_or(Self::WANTED)
    }
}

impl<'de> Deserialize<'de> for Seconds {
    fn deserialize<D: serde::Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        f64::deserialize(value).ok().and_then(Self::new).ok_or_else(|| serde::de::Error::custom(Self::WANTED))
    }
}

/// The `disprove.toml` nearest above a file.
#[derive(Debug)]
pub(super) struct ProjectFile {
    pub folder: PathBuf,
    pub flags: Vec<String>,
    overrides: Overrides,
}

impl ProjectFile {
    pub fn above(path: &Path) -> Result<Option<Self>, LoadError> {
        let Some(folder) = path.ancestors().find(|folder| folder.join(PROJECT_FILE).is_file()) else {
            return Ok(None);
        };
        let file = folder.join(PROJECT_FILE);
        let invalid = |problem| LoadError::new(&file, problem);
        let mut table = read_table(&file)?;
        if let Some(name) = table.keys().find(|name| !PROJECT_SETTINGS.contains(&name.as_str())) {
            return Err(invalid(format!(
                "a project cannot set `{name}`, only {}. Other settings go in your own {}",
                PROJECT_SETTINGS.join(", "),
                user_file().unwrap_or_else(|| "config.toml".into()).display()
            )));
        }
        let flags = table.remove("flags").map(Vec::deserialize).transpose().map_err(|_| {
            invalid("setting `flags`: expected a list of strings, such as [\"-Iinclude\"]".into())
        })?;
        let overrides = naming_the_setting(table).map_err(invalid)?;
        Ok(Some(Self { folder: folder.to_owned(), flags: flags.unwrap_or_default(), overrides }))
    }
}

/// Where the user's own settings are, whether or not the file exists.
pub fn user_file() -> Option<PathBuf> {
    Some(dirs::config_dir()?.join("disprove/config.toml"))
}

/// The settings for checking `path`. Later sources win: the defaults, the user's file, the project's
/// `disprove.toml`, then `last`, which is from the editor or the command line.
pub fn load_settings(path: Option<&Path>, last: &Overrides) -> Result<Settings, LoadError> {
    let mut settings = Settings::default();
    let mut model = ModelOptions::from_environment();
    if let Some(file) = user_file().filter(|file| file.exists()) {
        let own: Overrides =
            naming_the_setting(read_table(&file)?).map_err(|problem| LoadError::new(&file, problem))?;
        own.apply_to(&mut settings);
        model = model.over(own.model);
    }
    if let Some(path) = path
        && let Some(project) = ProjectFile::above(&super::absolute(path))?
    {
        project.overrides.apply_to(&mut settings);
    }
    last.apply_to(&mut settings);
    let invalid = |problem| LoadError::new(Path::new("settings"), problem);
    settings.model = last.model.clone().over(model).resolve().map_err(invalid)?;
    Ok(settings)
}

fn read_table(file: &Path) -> Result<toml::Table, LoadError> {
    let text = read_text(file)?;
    text.parse().map_err(|error: toml::de::Error| {
        // The error's own text quotes the line, which may hold the model's key.
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count() + 1;
        LoadError::new(file, format!("line {line} is not valid TOML: {}", error.message()))
    })
}

fn naming_the_setting<'de>(values: impl serde::Deserializer<'de>) -> Result<Overrides, String> {
    let overrides: Overrides = serde_path_to_error::deserialize(values).map_err(|error| {
        let problem = error.inner().to_string();
        format!("setting `{}`: {}", error.path(), problem.lines().next().unwrap_or_default())
    })?;
    if overrides.branches.as_ref().is_some_and(Vec::is_empty) {
        return Err("setting `branches`: an empty list would check nothing. Name bmc, scale or search".into());
    }
    Ok(overrides)
}
