//! Finds the outside programs: from the user's settings, else the release's or the set-up's, else `PATH`.

use std::path::PathBuf;

use super::cc::Compiler;
use super::homes::places_of;

/// Programs that the user named. A project can never set these.
#[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ToolPaths {
    pub cc: Option<PathBuf>,
    pub cbmc: Option<PathBuf>,
    pub frama_c: Option<PathBuf>,
    pub cadical: Option<PathBuf>,
    pub libclang: Option<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct Toolbox {
    pub cc: Option<Compiler>,
    pub cbmc: Option<PathBuf>,
    pub frama_c: Option<PathBuf>,
    pub cadical: Option<PathBuf>,
    pub libclang: Option<PathBuf>,
}

impl Toolbox {
    /// Starts no process, so it is cheap enough to call for each check.
    pub fn find(named: &ToolPaths) -> Self {
        Self {
            cc: locate(&named.cc, &["cc", "gcc", "clang"]).map(Compiler::at),
            cbmc: locate(&named.cbmc, &["cbmc"]),
            frama_c: locate(&named.frama_c, &["frama-c"]),
            cadical: locate(&named.cadical, &["cadical"]),
            libclang: named
                .libclang
                .as_ref()
                .and_then(|path| std::path::absolute(path).ok())
                .or_else(super::libclang::find),
        }
    }
}

fn locate(named: &Option<PathBuf>, usual_names: &[&str]) -> Option<PathBuf> {
    if let Some(path) = named {
        return which::which(path).ok();
    }
    let installed = |name| places_of("bin").find_map(|bin| which::which(bin.join(name)).ok());
    // The set-up installs only what the system lacks, or has in too old a version.
    usual_names.iter().find_map(|name| installed(name).or_else(|| which::which(name).ok()))
}
