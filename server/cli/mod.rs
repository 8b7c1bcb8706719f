//! The command line.

mod arguments;
mod check;
mod doctor;
mod files;
mod model_flags;
mod progress;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, Parser};
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use arguments::{Arguments, Command};

/// Reading a large file keeps a thread busy, and timers and hovers must not wait for that.
const WORKER_THREADS: usize = 6;

/// Runs the program with the process's arguments.
pub fn run() -> ExitCode {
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
            eprintln!("error: disprove could not start its threads: {error}");
            return ExitCode::from(2);
        }
    };
    // A signal drops the command's future, and with it the children and the scratch folders.
    let status = runtime.block_on(async {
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
    status
}

async fn execute(command: Command) -> ExitCode {
    match command {
        Command::Doctor => doctor::run().await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "disprove", &mut script);
            check::print(&String::from_utf8_lossy(&script)).map_or(ExitCode::from(2), |()| ExitCode::SUCCESS)
        }
        Command::Check(arguments) => {
            let status = check::run(*arguments).await;
            model_flags::print_warnings();
            status
        }
        Command::Lsp { .. } => {
            crate::lsp::serve().await;
            ExitCode::SUCCESS
        }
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
