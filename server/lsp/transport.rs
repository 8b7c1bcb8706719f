//! Carries the protocol over standard input and output, and notices each way in which a session ends.

use std::io::Read;
use std::panic::AssertUnwindSafe;
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio_util::sync::CancellationToken;
use tower_lsp::jsonrpc::{Error, Request, Response};
use tower_lsp::{ClientSocket, ExitedError, LanguageServer, LspService};
use tower_service::Service;

/// Returns on `exit`, at the end of the input, or when someone cancels `ended`.
pub async fn run(
    service: LspService<impl LanguageServer>,
    socket: ClientSocket,
    ended: CancellationToken,
) -> ExitCode {
    // Commands wait for the client, and with the default of four they could hold up a hover.
    let server =
        tower_lsp::Server::new(input(ended.clone()), tokio::io::stdout(), socket).concurrency_level(64);
    let is_abrupt = Arc::new(AtomicBool::new(false));
    let service = Mended { service, ended: ended.clone(), is_shut_down: false, is_abrupt: is_abrupt.clone() };
    tokio::select! {
        () = server.serve(service) => {}
        () = ended.cancelled() => {}
    }
    ExitCode::from(u8::from(is_abrupt.load(Ordering::SeqCst)))
}

/// Standard input, read by a thread of our own: tokio's reader would keep the runtime from stopping.
fn input(ended: CancellationToken) -> DuplexStream {
    let (mut writer, reader) = tokio::io::duplex(1 << 16);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let mut chunk = vec![0; 1 << 16];
        loop {
            match std::io::stdin().read(&mut chunk) {
                Ok(length @ 1..) if runtime.block_on(writer.write_all(&chunk[..length])).is_ok() => {}
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        drop(writer);
        // Answers that are ready get out. A handler that waits for the client would never finish.
        std::thread::sleep(Duration::from_millis(500));
        ended.cancel();
    });
    reader
}

/// Ends the session when the editor's process goes, even if another one holds its pipes open.
pub async fn watch_editor(process: u32, ended: CancellationToken) {
    let is_alive = || std::path::Path::new(&format!("/proc/{process}")).exists();
    // An editor outside our container has an id that means nothing here.
    if is_alive() {
        while is_alive() {
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
        ended.cancel();
    }
}

/// tower-lsp runs on after `exit`, refuses `"params": null`, and dies of a panic in any handler.
struct Mended<S> {
    service: LspService<S>,
    ended: CancellationToken,
    is_shut_down: bool,
    /// `exit` came with no `shutdown` before it, for which the protocol asks for status 1.
    is_abrupt: Arc<AtomicBool>,
}

impl<S: LanguageServer> Service<Request> for Mended<S> {
    type Response = Option<Response>;
    type Error = ExitedError;
    type Future = BoxFuture<'static, Result<Option<Response>, ExitedError>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), ExitedError>> {
        self.service.poll_ready(context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        let (method, id, params) = request.into_parts();
        self.is_shut_down |= method == "shutdown";
        if method == "exit" {
            self.is_abrupt.store(!self.is_shut_down, Ordering::SeqCst);
            self.ended.cancel();
        }
        let params = params.filter(|params| !params.is_null() && method != "shutdown");
        let mut request = Request::build(method);
        if let Some(params) = params {
            request = request.params(params);
        }
        if let Some(id) = id.clone() {
            request = request.id(id);
        }
        let failed = |_| Ok(id.map(|id| Response::from_error(id, Error::internal_error())));
        let response = AssertUnwindSafe(self.service.call(request.finish())).catch_unwind();
        response.map(|response| response.unwrap_or_else(failed)).boxed()
    }
}
