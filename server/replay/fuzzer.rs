//! What an exported libFuzzer target needs from here: its runtime, and the ways between its inputs and tapes.

use std::time::{Duration, Instant};

use super::compiled_runtime::RUNTIME;
use super::{Batch, Ending, Mode, ReplayError, Replayer, Request};
use crate::harness::sites::Role;
use crate::harness::tape::{Draw, Tape, Value};
use crate::harness::tape_bytes::{self, Reader};
use crate::harness::unit::Unit;

/// The functions that `runtime/fuzzer.c` stands in for, apart from those of the outside world.
pub const FUZZER_WRAPS: [&str; 11] = [
    "malloc",
    "calloc",
    "realloc",
    "free",
    "strdup",
    "strndup",
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
];

const REQUEST: Request = Request { mode: Mode::Search, step_limit: 300_000_000, watch: (0, 0) };
const PATIENCE: Duration = Duration::from_secs(10);

/// A file of the runtime, with the others that it includes in their places.
pub fn runtime_source(name: &str) -> String {
    let text = RUNTIME.iter().find(|file| file.0 == name).expect("the runtime has the files that it names").1;
    let expand = |line: &str| match line.strip_prefix("#include \"").and_then(|rest| rest.split('"').next()) {
        Some(included) => runtime_source(included),
        None => line.to_owned(),
    };
    text.split_inclusive('\n').map(expand).collect()
}

impl Replayer {
    /// The target is built from the code as written, which draws nothing for its unassigned locals.
    fn is_drawn_by_fuzzer(&self, draw: &Draw) -> bool {
        self.program.sites.role(draw.site) != Role::Unassigned
    }

    /// The fuzzer's inputs for those of the tapes whose runs pass.
    pub async fn fuzzer_inputs(
        &self,
        unit: &Unit,
        tapes: &[Tape],
        deadline: Instant,
    ) -> Result<Vec<Vec<u8>>, ReplayError> {
        let (mut session, mut inputs) = (self.search_session(unit, deadline).await?, Vec::new());
        for tape in tapes.iter().take_while(|_| Instant::now() < deadline) {
            let reply = session.run(REQUEST, &Batch::of(tape.0.iter().copied(), 0), PATIENCE).await?;
            if let Some(reply) = reply.filter(|reply| matches!(reply.ending, Ending::Returned | Ending::Quit))
            {
                let mut draws = session.exchange.draws(reply.drawn)?;
                draws.retain(|draw| self.is_drawn_by_fuzzer(draw));
                inputs.push(tape_bytes::encode(&Tape::of(&draws).0));
            }
        }
        inputs.sort();
        inputs.dedup();
        Ok(inputs)
    }

    /// Only a run tells what kind of value comes next, so each run gets at least one more of them right.
    /// Also gives the ending of the last run.
    pub async fn tape_of(
        &self,
        unit: &Unit,
        input: &[u8],
        deadline: Instant,
    ) -> Result<(Tape, Option<Ending>), ReplayError> {
        let (mut session, mut tape) = (self.search_session(unit, deadline).await?, Vec::new());
        while let Some(reply) = session.run(REQUEST, &Batch::of(tape.iter().copied(), 0), PATIENCE).await? {
            let mut reader = Reader::new(input);
            let value = |draw: &Draw| match self.is_drawn_by_fuzzer(draw) {
                true => reader.read(draw.value.kind),
                false => Value::from_bits(draw.value.kind, 0),
            };
            let mut better: Vec<Value> = session.exchange.draws(reply.drawn)?.iter().map(value).collect();
            while better.pop_if(|last| last.bits == 0).is_some() {}
            if better == tape {
                return Ok((Tape(tape), Some(reply.ending)));
            } else if Instant::now() >= deadline {
                break;
            }
            tape = better;
        }
        Ok((Tape(tape), None))
    }
}
