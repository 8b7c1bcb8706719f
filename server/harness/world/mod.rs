//! The outside world: files, descriptors, the environment and the clock.
//!
//! One model, in the C files here, stands in for the C library in a check and in a generated test. It asks for each
//! fact when the code first needs it. A check draws the answer and notes it in a journal, and a test lists it.

mod journal;

use std::collections::BTreeSet;

pub use journal::{Fact, Topic, facts};

use crate::source::graph::Graph;

/// What every part of the model needs.
pub const FACTS: &str = include_str!("facts.c");

pub struct Part {
    pub file: &'static str,
    pub text: &'static str,
    /// The functions of the C library that it stands in for.
    functions: &'static str,
    /// These would show the real thing beside the model, so a program that uses one keeps the real thing.
    rivals: &'static str,
}

/// Files need descriptors, and the other parts need nothing.
pub const PARTS: [Part; 4] = [
    Part {
        file: "descriptors.c",
        text: include_str!("descriptors.c"),
        functions: "read write recv recvfrom send sendto close fdopen fclose",
        rivals: "",
    },
    Part {
        file: "files.c",
        text: include_str!("files.c"),
        functions: "open open64 creat creat64 fopen fopen64 freopen freopen64 stat stat64 lstat lstat64 access \
                    unlink remove rename",
        rivals: "",
    },
    Part {
        file: "variables.c",
        text: include_str!("variables.c"),
        functions: "getenv secure_getenv setenv unsetenv",
        rivals: "putenv clearenv environ __environ",
    },
    Part {
        file: "clock.c",
        text: include_str!("clock.c"),
        functions: "time clock gettimeofday clock_gettime sleep usleep nanosleep",
        rivals: "clock_nanosleep pthread_cond_timedwait pthread_mutex_timedlock sem_timedwait cnd_timedwait \
                 thrd_sleep timespec_get ftime alarm setitimer poll ppoll",
    },
];

/// These alone bring nothing in from outside.
const QUIET: [&str; 7] = ["close", "fclose", "setenv", "unsetenv", "sleep", "usleep", "nanosleep"];

impl Part {
    pub fn has(&self, function: &str) -> bool {
        self.functions.split_whitespace().any(|name| name == function)
    }
}

/// The functions of the C library that the model stands in for, in one program.
#[derive(Clone, Debug, Default)]
pub struct StandIns(BTreeSet<&'static str>);

impl StandIns {
    /// A function that the program defines, or declares in its own way, is not the C library's.
    pub fn of(graph: &Graph) -> Self {
        let uses = |name: &str| {
            graph.sources().any(|source| {
                let Some(named) = source.named(name) else { return false };
                let is_the_systems =
                    source.declaration(named).is_none_or(|at| source.lines.in_system_header(at.end - 1));
                is_the_systems && graph.definition(graph.symbol(source, named)).is_none()
            })
        };
        let parts = PARTS.iter().filter(|part| !part.rivals.split_whitespace().any(uses));
        // With large files on, the headers turn `open` into `open64`.
        let is_used = |name: &&str| uses(name) || name.strip_suffix("64").is_some_and(uses);
        Self(parts.flat_map(|part| part.functions.split_whitespace()).filter(is_used).collect())
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().copied()
    }

    pub fn has(&self, function: &str) -> bool {
        self.0.contains(function)
    }

    /// Whether a call of it may depend on the world.
    pub fn asks(&self, function: &str) -> bool {
        self.has(function) && !QUIET.contains(&function)
    }
}
