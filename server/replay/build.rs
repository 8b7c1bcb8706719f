//! Builds a program with the native runtime.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::{StreamExt, TryStreamExt};

use super::ReplayError;
use super::compiled_runtime::{CompiledRuntime, RUNTIME};
use super::objects::{Objects, Source};
use crate::harness::in_use::Unused;
use crate::harness::program::Program;
use crate::harness::unit::Unit;
use crate::project::settings::{OptionalKind, Settings};
use crate::reason::{Code, Reason};
use crate::source::debug_info::DebugInfo;
use crate::tools::cc::{CompileError, Compiler};
use crate::tools::process::Limits;
use crate::tools::store::Store;

/// The functions that the runtime stands in for.
const WRAPPED: [&str; 13] = [
    "free",
    "main",
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "__assert_fail",
    "malloc",
    "calloc",
    "realloc",
    "strdup",
    "strndup",
];
/// The search learns from these where a number is wanted.
const WRAPPED_CONVERSIONS: [&str; 7] = ["strtol", "strtoul", "strtoll", "strtoull", "strtod", "atoi", "atol"];
const WRAPPED_THREADS: [&str; 4] =
    ["pthread_create", "thrd_create", "pthread_mutex_lock", "pthread_cond_wait"];
const WRAPPED_CHECKS: [&str; 9] = [
    "add_overflow",
    "sub_overflow",
    "mul_overflow",
    "divrem_overflow",
    "negate_overflow",
    "shift_out_of_bounds",
    "out_of_bounds",
    "type_mismatch_v1",
    "vla_bound_not_positive",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    /// With the sanitizers. For ordinary C it has coverage too, and serves the search.
    Sanitized,
    /// With coverage alone, to search a task: only `reach_error` matters there.
    Fast,
}

#[derive(Debug)]
pub struct Executable {
    pub path: PathBuf,
    pub flavour: Flavour,
    /// The compiler's own, which the sandbox must let it read.
    pub libraries: Option<PathBuf>,
    /// The optional kinds that its runs look for. `None` when they are not examined at all.
    pub kinds: Option<Vec<OptionalKind>>,
    debug_info: OnceLock<Result<DebugInfo, ReplayError>>,
    has_run: AtomicBool,
    first_error: OnceLock<String>,
}

impl Executable {
    pub fn note_run(&self) {
        self.has_run.store(true, Ordering::Relaxed);
    }

    pub fn note_error(&self, error: &ReplayError) {
        self.first_error.get_or_init(|| error.to_string());
    }

    pub fn why_it_never_ran(&self) -> Option<String> {
        self.first_error.get().filter(|_| !self.has_run.load(Ordering::Relaxed)).cloned()
    }

    pub fn debug_info(&self) -> Result<&DebugInfo, ReplayError> {
        let read = || {
            DebugInfo::read(&std::fs::read(&self.path)?)
                .map_err(|error| ReplayError::Other(Reason::new(Code::ToolFailed, error)))
        };
        self.debug_info.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

fn compile_flags(program: &Program, compiler: &Compiler, flavour: Flavour) -> Vec<&'static str> {
    let mut flags = vec![
        "-c",
        "-O0",
        "-fno-omit-frame-pointer",
        "-fno-pie",
        "-fno-common",
        "-fno-stack-protector",
        "-fasynchronous-unwind-tables",
    ];
    let profile = program.target.profile;
    if program.target.is_32_bit() {
        // The x87 unit would keep more precision than the types have.
        flags.extend(["-m32", "-msse2", "-mfpmath=sse"]);
    }
    if flavour == Flavour::Fast || !profile.searches_unsanitized {
        flags.push(if compiler.is_clang {
            "-fsanitize-coverage=trace-pc,trace-cmp,no-prune"
        } else {
            "-fsanitize-coverage=trace-pc,trace-cmp"
        });
    }
    if flavour == Flavour::Sanitized {
        // Without probes, a huge local array would reach past the stack into other memory.
        flags.extend(["-fsanitize=address", "-fstack-clash-protection"]);
    }
    flags.push(if program.text.len() > profile.largest_fully_described { "-g1" } else { "-g" });
    if profile.checks_safety {
        let bounds = if compiler.is_clang { "-fsanitize=array-bounds" } else { "-fsanitize=bounds" };
        flags.extend([
            bounds,
            "-fsanitize=signed-integer-overflow,shift,integer-divide-by-zero,null,vla-bound",
            "-fno-sanitize-recover=all",
        ]);
    } else {
        flags.push("-fwrapv");
    }
    flags
}

/// A harness's own loops would take half of a run's time, and tell the search nothing.
fn without_coverage(program: &Program, compiler: &Compiler) -> String {
    let attribute = if compiler.is_clang { "no_sanitize(\"coverage\")" } else { "no_sanitize_coverage" };
    let units = program.units.iter().filter(|unit| unit.skipped.is_none());
    let declare = |unit: &Unit| format!("void {}(void) __attribute__(({attribute}));\n", unit.harness_name());
    program.text.split_inclusive('\n').take(1).map(str::to_owned).chain(units.map(declare)).collect()
}

/// The table through which the runtime finds each harness.
fn unit_table(program: &Program) -> String {
    let mut table = String::from("void (*const __disprove_units[])(void) = {");
    for unit in &program.units {
        _ = write!(table, "{}, ", if unit.skipped.is_some() { "0".into() } else { unit.harness_name() });
    }
    table + "0};\n"
}

fn sources<'a>(program: &'a Program, compiler: &Compiler, unused: &Unused) -> Vec<Source<'a>> {
    // Should the compiler reject what watches the code, the text that provers read still serves.
    let forms = |index: usize, plain: &'a String| program.native.texts.get(index).into_iter().chain([plain]);
    let whole = |text: &String| without_coverage(program, compiler) + text + &unit_table(program);
    let own = |forms| Source { forms, flags: &program.target.flags, kept_as: None };
    let mut sources = vec![own(forms(0, &program.text).map(whole).collect())];
    let linked = program.linked.iter().enumerate().filter(|(position, _)| !unused.sources.contains(position));
    sources.extend(linked.map(|(position, linked)| Source {
        forms: forms(position + 1, &linked.text).cloned().collect(),
        flags: &linked.flags,
        kept_as: Some(&linked.path),
    }));
    if !program.untyped.is_empty() {
        sources.push(own(vec![format!("{}{}", RUNTIME[0].1, program.untyped)]));
    }
    sources
}

pub async fn build(
    program: &Program,
    compiler: &Compiler,
    flavour: Flavour,
    settings: &Settings,
    limits: Limits,
) -> Result<Executable, ReplayError> {
    let unused = Unused::of(program);
    match build_without(&unused, program, compiler, flavour, settings, limits).await {
        // A thread's own variable, or a name that the assembler knows by another, needs its real definition.
        Err(ReplayError::Other(reason)) if reason.code == Code::ToolFailed && !unused.sources.is_empty() => {
            build_without(&Unused::default(), program, compiler, flavour, settings, limits).await
        }
        built => built,
    }
}

async fn build_without(
    unused: &Unused,
    program: &Program,
    compiler: &Compiler,
    flavour: Flavour,
    settings: &Settings,
    limits: Limits,
) -> Result<Executable, ReplayError> {
    let folder = program.scratch().join(format!("{flavour:?}"));
    std::fs::create_dir_all(&folder)?;
    let flags = compile_flags(program, compiler, flavour);
    let (sources, store) =
        (sources(program, compiler, unused), Store::open("objects").filter(|_| settings.use_cache));
    let objects = Objects { compiler, flags: &flags, folder: &folder, limits, store: store.as_ref() };
    let made: Vec<_> =
        sources.iter().enumerate().map(|(index, source)| objects.make(index, source)).collect();
    let compile_all = futures_util::stream::iter(made).buffered(settings.jobs.max(1)).try_collect::<Vec<_>>();
    let (objects, CompiledRuntime { folder: runtime, libraries }) = tokio::try_join!(
        compile_all,
        CompiledRuntime::get(compiler, program.target.is_32_bit(), &folder, limits)
    )?;

    let wraps = WRAPPED
        .map(str::to_owned)
        .into_iter()
        .chain(WRAPPED_CONVERSIONS.map(str::to_owned))
        .chain(WRAPPED_THREADS.map(str::to_owned))
        .chain(WRAPPED_CHECKS.map(|check| format!("__ubsan_handle_{check}_abort")));
    let accesses = ["1", "2", "4", "8", "16", "_n"]
        .map(|size| [format!("__asan_report_load{size}"), format!("__asan_report_store{size}")]);
    let wraps =
        wraps.chain(accesses.into_iter().flatten()).chain(program.stand_ins.names().map(str::to_owned));
    let mut arguments: Vec<OsString> = vec![runtime.join("runtime.o").into(), runtime.join("first.o").into()];
    arguments.extend(objects.into_iter().map(OsString::from));
    arguments.push(runtime.join("last.o").into());
    arguments.extend(unused.names.iter().map(|name| format!("-Wl,--defsym={name}=0").into()));
    arguments.push(
        format!(
            "-Wl,--allow-multiple-definition,-z,now{}",
            wraps.map(|name| format!(",--wrap={name}")).collect::<String>()
        )
        .into(),
    );
    arguments.extend(["-gz=none", "-no-pie", "-o", "program", "-lm", "-ldl", "-pthread"].map(OsString::from));
    arguments.extend(
        flags.iter().filter(|flag| matches!(**flag, "-m32" | "-fsanitize=address")).map(OsString::from),
    );
    // gold links in half the time, but not every system has it. Nothing here needs gcc's plug-in.
    let with_gold = arguments.iter().cloned().chain(["-fuse-ld=gold", "-fno-lto"].map(OsString::from));
    let linked = match compiler.run(with_gold, &folder, limits).await {
        Err(_) => compiler.run(arguments, &folder, limits).await,
        linked => linked,
    };
    tracing::debug!("the {flavour:?} build is done");
    linked.map_err(|error| match error {
        CompileError::Rejected(error) => ReplayError::Other(Reason::new(
            Code::ToolFailed,
            format!("the checked code does not link: {error}. `disprove doctor` tests the compiler"),
        )),
        other => other.into(),
    })?;
    Ok(Executable {
        path: folder.join("program"),
        flavour,
        libraries,
        kinds: program.target.profile.checks_safety.then(|| program.native.kinds.clone()),
        debug_info: OnceLock::new(),
        has_run: false.into(),
        first_error: OnceLock::new(),
    })
}
