//! Checks `probe.c` as `disprove check` would, by one branch at a time, for `doctor`.

use std::sync::Arc;
use std::time::Duration;

use crate::project::load_target;
use crate::project::settings::{BranchName, Route, Settings};
use crate::race::{self, Selection, Verdict};
use crate::tools::scratch::Scratch;

pub const CBMC: &str = "CBMC";
pub const FRAMA_C: &str = "Frama-C";

pub struct Probe {
    pub name: &'static str,
    /// Tools that a machine may lack.
    pub needs: &'static [&'static str],
    branch: BranchName,
    route: Option<Route>,
    function: &'static str,
    verdict: Verdict,
    /// What it does when all is well.
    feat: &'static str,
}

pub const PROBES: [Probe; 5] = [
    Probe {
        name: "search",
        needs: &[],
        branch: BranchName::Search,
        route: None,
        function: "overrun",
        verdict: Verdict::Violated,
        feat: "finds a failure in a sample file",
    },
    Probe {
        name: "bmc",
        needs: &[CBMC],
        branch: BranchName::Bmc,
        route: None,
        function: "halve",
        verdict: Verdict::Proved,
        feat: "proves a function",
    },
    Probe {
        name: "induction",
        needs: &[CBMC],
        branch: BranchName::Scale,
        route: Some(Route::Induction),
        function: "count",
        verdict: Verdict::Proved,
        feat: "proves a loop",
    },
    Probe {
        name: "values",
        needs: &[CBMC, FRAMA_C],
        branch: BranchName::Scale,
        route: Some(Route::Values),
        function: "halve",
        verdict: Verdict::Proved,
        feat: "proves a function by value analysis",
    },
    Probe {
        name: "scale",
        needs: &[CBMC, FRAMA_C],
        branch: BranchName::Scale,
        route: None,
        function: "fold",
        verdict: Verdict::Scaled,
        feat: "proves a smaller copy",
    },
];

impl Probe {
    /// Of the user's settings it takes only those about this machine.
    pub async fn run(&self, own: &Settings) -> Result<String, String> {
        let settings = Settings {
            timeout: Duration::from_secs(60),
            branches: vec![self.branch],
            route: self.route,
            accept_scaled: true,
            use_cache: false,
            allow_unsandboxed: own.allow_unsandboxed,
            tools: own.tools.clone(),
            ..Settings::default()
        };
        let checked = async || -> Result<_, Box<dyn std::error::Error>> {
            let scratch = Scratch::new()?;
            let path = scratch.path().join("probe.c");
            std::fs::write(&path, include_str!("probe.c"))?;
            // A project of its own, so that none around the temporary folder has a say.
            std::fs::write(scratch.path().join("disprove.toml"), "")?;
            let target = load_target(&path, None, &[])?;
            let selection = Selection { only: vec![self.function.into()], ..Selection::default() };
            let mut checked = race::check(target, &selection, Arc::new(settings), &|_| {}).await?;
            Ok(checked.results.pop().ok_or("no function was found in it")?.conclusion)
        };
        let problem = match checked().await {
            Ok(conclusion) if conclusion.verdict == self.verdict => return Ok(self.feat.into()),
            Ok(conclusion) => {
                let verdicts =
                    format!("is {:?} and should be {:?}", conclusion.verdict, self.verdict).to_lowercase();
                [verdicts].into_iter().chain(conclusion.reason()).collect::<Vec<_>>().join(": ")
            }
            Err(error) => format!("cannot be checked: {error}"),
        };
        Err(format!(
            "a sample file {problem}\nTry other versions of the tools, under [tools] in your settings, and please report it."
        ))
    }
}
