//! The language server. Only this module knows the protocol.
//!
//! Handlers and runs change the one `State`; `publish` and the requests read it.

mod actions;
mod anchor;
mod annotations;
mod commands;
mod comparisons;
mod compiled;
mod conditions;
mod diagnostics;
mod drivers;
mod fixes;
mod handlers;
mod hover;
mod offer;
mod own_files;
mod problem;
mod publish;
mod requirements;
mod run;
mod schedule;
mod session;
mod state;
mod status;
mod suggestions;
mod test_commands;
mod text;
mod transport;
mod trial;
mod workspace;

use std::process::ExitCode;

use tokio_util::sync::CancellationToken;
use tower_lsp::LspService;

use handlers::Handlers;
use session::Session;

/// Serves one client on standard input and output, until it exits or vanishes.
pub async fn serve() -> ExitCode {
    let ended = CancellationToken::new();
    let (service, socket) =
        LspService::new(|client| Handlers { session: Session::new(client), ended: ended.clone() });
    let session = service.inner().session.clone();
    let status = transport::run(service, socket, ended).await;
    session.stop().await;
    status
}
