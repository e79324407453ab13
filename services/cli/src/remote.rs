//! What a cluster's hosts will find in the project's remote.

use crate::{
    error::{Error, Result},
    git::Git,
    view,
};

/// Refuses a base that the remote is known to lack. If this machine cannot ask the remote, the first
/// host that needs the commit finds out, and a person is asked.
pub fn check_base(git: &Git, remote: &str, base: &str) -> Result<()> {
    let tip = format!("--negotiation-tip={base}");
    // It lists the commits that both sides have, and changes nothing. No password is asked for.
    let ask = [
        "-c",
        "core.askPass=false",
        "-c",
        "credential.interactive=false",
    ];
    let fetch = ["fetch", "--negotiate-only", &tip, "--", remote];
    match git.text(&[&ask[..], &fetch].concat()) {
        Ok(common) if !common.lines().any(|commit| commit == base) => Err(Error::usage(format!(
            "{remote} lacks the base commit {}, so the cluster's hosts cannot fetch it",
            view::short(base)
        ))
        .hint("push it, as with `git push origin HEAD`, and run this again")),
        _ => Ok(()),
    }
}
