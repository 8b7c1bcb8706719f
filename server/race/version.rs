//! One of two versions of a file that are built to run on the same inputs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::cache::Cache;
use super::{CheckError, request};
use crate::branches::{Job, Outcome, Seeds, Stage, contenders};
use crate::harness::prepare_paired;
use crate::harness::program::Program;
use crate::harness::tape::Tape;
use crate::harness::unit::Unit;
use crate::project::settings::Settings;
use crate::replay::{ReplayError, Replayer};
use crate::tools::toolbox::Toolbox;

#[derive(Debug)]
pub struct Version {
    pub program: Arc<Program>,
    pub replayer: Arc<Replayer>,
    pub settings: Arc<Settings>,
    tools: Arc<Toolbox>,
}

impl Version {
    /// Builds `read` for these functions. With a `leader`, they get that one's plans.
    pub async fn build(
        read: &Program,
        functions: &[String],
        leader: Option<&Version>,
        settings: &Settings,
    ) -> Result<Self, CheckError> {
        let default = Settings::default();
        let settings = Settings { model: None, route: None, branches: default.branches, ..settings.clone() };
        let (tools, settings) = (Arc::new(Toolbox::find(&settings.tools)), Arc::new(settings));
        let request = request(functions, &settings, &tools)?;
        let program = prepare_paired(read, leader.map(|leader| &*leader.program), request);
        let program = Arc::new(program.map_err(|error| CheckError::of(error, &read.target.path))?);
        let replayer = Arc::new(Replayer::new(program.clone(), request.compiler, settings.clone()));
        replayer.build().await.map_err(|error| match error {
            ReplayError::DoesNotCompile(message) => CheckError::DoesNotCompile(message),
            other => CheckError::Other(other.to_string()),
        })?;
        Ok(Self { program, replayer, settings, tools })
    }

    pub fn unit(&self, function: &str) -> Option<&Unit> {
        self.program.units.iter().find(|unit| unit.function == function)
    }

    /// The inputs that earlier checks of the function have kept.
    pub fn stored_inputs(&self, unit: &Unit) -> Vec<Tape> {
        let cache = Cache::open(&self.program, &self.settings, &self.tools);
        cache.map(|cache| cache.inputs(unit)).unwrap_or_default()
    }

    /// Lets the search run from these seeds. Returns the inputs that it kept, and those that failed.
    pub async fn explore(&self, unit: &Unit, from: &[Tape], time: Duration) -> Vec<Tape> {
        let (seeds, (answers, mut inbox)) = (Arc::new(Seeds::default()), mpsc::unbounded_channel());
        from.iter().for_each(|tape| seeds.offer(tape.clone()));
        let job = Job {
            program: self.program.clone(),
            reading: Arc::default(),
            unit_index: unit.index,
            settings: self.settings.clone(),
            tools: self.tools.clone(),
            replayer: self.replayer.clone(),
            seeds: seeds.clone(),
            lessons: Arc::default(),
            deadline: Instant::now() + time,
            pause_after: None,
            contender: 0,
            answers,
        };
        for search in contenders(&self.settings).iter().filter(|it| it.stage() == Stage::Search) {
            search.run(&job).await;
        }
        let mut tapes = seeds.take();
        while let Ok(answer) = inbox.try_recv() {
            if let Outcome::Violated(finding) = answer.outcome {
                tapes.push(finding.tape.clone());
            }
        }
        tapes
    }
}
