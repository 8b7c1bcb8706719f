//! The race, with a branch of the test's own among the real ones.

use super::*;
use crate::branches::{Branch, Job, Stage, contenders};
use crate::project::load_target;
use crate::tools::process::Limits;

/// A real branch, except that it panics on one function.
struct Faulty(Box<dyn Branch>);

#[async_trait::async_trait]
impl Branch for Faulty {
    fn name(&self) -> BranchName {
        self.0.name()
    }

    fn stage(&self) -> Stage {
        self.0.stage()
    }

    async fn run(&self, job: &Job) {
        assert_ne!(job.unit().function, "unlucky");
        self.0.run(job).await;
    }
}

#[tokio::test]
async fn a_panic_in_one_unit_ends_only_that_unit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("code.c");
    let code = "unsigned before(unsigned n) { return 60 / n; }\n\
                int unlucky(int n) { return n; }\n\
                int after(int n) { return n / 2; }\n";
    std::fs::write(&path, code).unwrap();
    let timeout = Duration::from_secs(120);
    let settings = Arc::new(Settings { timeout, branches: vec![BranchName::Bmc], ..Settings::default() });
    let tools = Arc::new(Toolbox::find(&settings.tools));
    let (compiler, limits) = (tools.cc.as_ref().unwrap(), Limits::until(Instant::now() + timeout));
    let request = Request {
        only: &[],
        left_out: &[],
        settings: &settings,
        compiler,
        libclang: tools.libclang.as_deref(),
        limits,
    };
    let program = Arc::new(prepare(load_target(&path, None, &[]).unwrap(), request).await.unwrap());
    let file = FileRace {
        contenders: contenders(&settings).into_iter().map(|real| Arc::new(Faulty(real)) as _).collect(),
        // The panic must give the one slot back.
        slots: tokio::sync::Semaphore::new(1),
        cache: None,
        ..FileRace::new(&program, &settings, &tools, compiler, &|_| {})
    };
    let results = race_all(&file, &Selection::default(), Instant::now()).await.unwrap();
    let verdicts: Vec<_> = results.iter().map(|result| result.conclusion.verdict).collect();
    assert_eq!(verdicts, [Verdict::Violated, Verdict::Unknown, Verdict::Proved]);
    assert_eq!(results[1].conclusion.codes(), [crate::reason::Code::Internal]);
}
