//! Codex's own sandbox, which it uses where subcrew has none. If that cannot start, Codex can run no command
//! and reports nothing, so a reviewer would judge without having read a file.

use regex::regex;
use tokio_util::sync::CancellationToken;

use crate::adapter::examination::{ask, quoted};
use crate::{Ending, TurnRequest};

pub(super) async fn try_out(turn: &TurnRequest, cancel: &CancellationToken) -> Result<(), Ending> {
    let answer = regex!("(?m)^it started$");
    let command = ["--", "/bin/echo", "it", "started"];
    let mut failure = None;
    // Older versions want the system named.
    for start in [&["sandbox"][..], &["sandbox", std::env::consts::OS]] {
        let (_, printed) = ask(turn, &[start, &command].concat(), answer, cancel).await?;
        if answer.is_match(&printed) {
            return Ok(());
        }
        failure = failure
            .filter(|it: &String| !it.contains("Usage:"))
            .or(Some(printed));
    }
    Err(Ending::Unusable(format!(
        "Codex could run no command here: its own sandbox does not start, and {}; set `sandbox.mode` to \
         \"required\" in subcrew.toml, so that subcrew's takes its place, or allow bubblewrap its user namespaces",
        quoted(&failure.unwrap_or_default())
    )))
}
