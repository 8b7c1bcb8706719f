//! The command line.

mod arguments;
mod budget;
mod changed;
mod check;
mod compare;
mod doctor;
mod driver;
mod export;
mod files;
mod fix;
mod model_flags;
mod output;
mod plan;
mod probe;
mod progress;
mod stream;
mod suggest;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::source::clang;
use crate::tools::{chat, scratch};
use arguments::{Arguments, Command};

/// Reading a large file keeps a thread busy, and timers and hovers must not wait for that.
const WORKER_THREADS: usize = 6;

/// Runs the program with the process's arguments.
pub fn run() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|word| word == clang::READER_COMMAND) {
        return clang::serve();
    }
    let arguments = Arguments::parse();
    let filter = EnvFilter::try_from_env("DISPROVE_LOG").unwrap_or_else(|_| EnvFilter::new("warn"));
    tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr).init();
    let runtime = match tokio::runtime::Builder::new_multi_thread()
        .worker_threads(WORKER_THREADS)
        .thread_stack_size(crate::source::syntax::STACK_BYTES)
        .enable_all()
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => {
            output::complain("error", format!("disprove could not start its threads: {error}"));
            return ExitCode::from(2);
        }
    };
    // A signal drops the command's future, and with it the children and the scratch folders.
    let status = runtime.block_on(async {
        // With a handler, a write past `ulimit -f` is an error like a full disk, and does not kill us.
        _ = signal(SignalKind::from_raw(libc::SIGXFSZ));
        tokio::select! {
            biased;
            status = signalled(SignalKind::interrupt()) => status,
            status = signalled(SignalKind::terminate()) => status,
            status = signalled(SignalKind::hangup()) => status,
            status = execute(arguments.command) => status,
        }
    });
    // This drops the tasks that are left. It must not wait for ever on a read of standard input.
    runtime.shutdown_timeout(Duration::from_secs(1));
    scratch::remove_all();
    status
}

async fn execute(command: Command) -> ExitCode {
    match command {
        Command::Doctor => doctor::run().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "disprove", &mut script);
            output::print(&String::from_utf8_lossy(&script)).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
        }
        Command::Check(arguments) => {
            let is_fixing = arguments.fix || arguments.diff;
            let status = if is_fixing { fix::run(*arguments).await } else { check::run(*arguments).await };
            chat::take_warnings().iter().for_each(|warning| output::complain("warning", warning));
            status
        }
        Command::Compare(arguments) => compare::run(arguments).await,
        Command::Plan(arguments) => plan::run(arguments).await,
        Command::Driver(arguments) => driver::run(arguments).await,
        Command::Suggest(arguments) => suggest::run(arguments).await,
        Command::Export(arguments) => export::run(arguments).await,
        Command::Lsp { .. } => crate::lsp::serve().await,
        Command::Mcp => crate::mcp::serve().await.unwrap_or_else(|message| {
            output::complain("error", message);
            ExitCode::from(2)
        }),
    }
}

/// Waits for a signal, and gives the status that a shell would.
async fn signalled(kind: SignalKind) -> ExitCode {
    match signal(kind) {
        Ok(mut signals) => _ = signals.recv().await,
        Err(_) => std::future::pending().await,
    }
    ExitCode::from(128 + kind.as_raw_value() as u8)
}
