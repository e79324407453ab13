//! `finish --pr`: push the branch, and have `gh` open a pull request with the run's report.

use std::process::{Command, Stdio};

use subcrew_git::{Sha, Update};
use subcrew_proto::RunState;

use super::Finishing;
use crate::{
    error::{Error, Result, failed},
    terminal, view,
};

/// GitHub takes 65,536 characters of a body, and 256 of a title.
const BODY_BYTES: usize = 60_000;
const TITLE_CHARS: usize = 200;

impl Finishing {
    pub(super) async fn propose(&mut self) -> Result<String> {
        let git = self.repository.git.clone();
        let gh = which::which("gh").map_err(|_| {
            Error::usage("opening a pull request needs GitHub's `gh`, which is not on PATH")
                .hint("install it, or push the branch and paste `subcrew report` yourself")
        })?;
        if git.origin().is_none() {
            return Err(Error::usage("there is no remote named origin to push to")
                .hint("add one: `git remote add origin URL`"));
        }
        self.take_head()?;
        let (run, events) = self.session.history(&self.run.id).await?;
        let (branch, head) = (&run.branch, &self.run.head);
        git.push(
            git.branch_ref(branch)?,
            Update::FastForward(&Sha::parse(head)?),
        )?;
        terminal::say(format!("Pushed {branch} to origin."));

        let title = Some(run.title.trim())
            .filter(|title| !title.is_empty())
            .unwrap_or(branch);
        let title = title.replace(char::is_control, " ");
        let mut command = Command::new(gh);
        command
            .args(["pr", "create", "--head", branch])
            .args(["--title", &console::truncate_str(&title, TITLE_CHARS, "…")])
            .args(["--body", &fitted(view::report(&run, &events), &run.id)])
            .args((run.state() != RunState::Succeeded).then_some("--draft"));
        let is_on_origin =
            |base: &String| git.commit(&format!("refs/remotes/origin/{base}")).is_some();
        if let Some(base) = git
            .branch()
            .filter(|base| base != branch && is_on_origin(base))
        {
            if !git.contains(&format!("refs/remotes/origin/{base}"), &run.base) {
                terminal::warn(format!(
                    "origin/{base} lacks commits that the run started from, so the pull request has them too"
                ));
            }
            command.args(["--base", &base]);
        }
        let output = command.stdin(Stdio::null()).output();
        let output = output.map_err(|error| failed!("cannot run gh: {error}"))?;
        if !output.status.success() {
            let words = String::from_utf8_lossy(&output.stderr);
            return Err(failed!("gh opened no pull request: {}", words.trim())
                .hint("the branch is pushed; put that right, and run the command again"));
        }
        let printed = String::from_utf8_lossy(&output.stdout);
        let address = printed.trim().lines().next_back().unwrap_or_default();
        self.record(address).await?;
        Ok(address.into())
    }
}

/// As many whole lines as a pull request takes.
fn fitted(mut report: String, run: &str) -> String {
    if report.len() > BODY_BYTES {
        let most = report.floor_char_boundary(BODY_BYTES);
        report.truncate(report[..most].rfind('\n').unwrap_or(most));
        report += &format!("\n\nThis is cut short. `subcrew report {run}` has it all.\n");
    }
    report
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_report_is_cut_after_a_line_and_says_so() {
        let body = fitted("é é\n".repeat(50_000), "sc-1");
        assert!(body.len() < BODY_BYTES + 100);
        assert!(body.ends_with("\né é\n\nThis is cut short. `subcrew report sc-1` has it all.\n"));
    }
}
