//! The scripted server behind TLS, with an authority of its own.

use super::server::Server;
use super::{Bench, LOCK, MODEL_ALONE, Run, assert_holds, check_with, propose};
use crate::support::Project;

/// Gives the run, and how many requests reached the server.
fn exchange(certified_host: &str, is_trusted: bool) -> (Run, usize) {
    let (server, authority) = Server::over_https(&[propose("4242, 7")], certified_host);
    let bench = Bench::with(Project::with(&[("code.c", LOCK), ("authority.pem", &authority)]), server);
    let mut command = bench.command();
    if is_trusted {
        command.env("SSL_CERT_FILE", "authority.pem");
    }
    (check_with(&mut command, MODEL_ALONE), bench.server.requests().len())
}

#[test]
fn a_trusted_server_is_asked() {
    let (run, requests) = exchange("127.0.0.1", true);
    assert_eq!((run.verdicts(), run.stderr.as_str(), requests), (vec!["violated"], "", 1));
}

#[test]
fn a_server_that_is_not_trusted_gets_no_code_and_the_user_hears_why() {
    for (host, is_trusted, said) in
        [("127.0.0.1", false, "SSL_CERT_FILE"), ("other.test", true, "not valid for name")]
    {
        let (run, requests) = exchange(host, is_trusted);
        assert_holds(&run.stderr, &[said]);
        assert_eq!((requests, run.stderr.contains("Start the server")), (0, false));
    }
}
