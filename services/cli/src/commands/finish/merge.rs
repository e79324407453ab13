//! `finish --merge`: the services build and check the merge, and the user's branch moves up to it.

use subcrew_proto::{self as pb, Errand};

use super::Finishing;
use crate::{
    errand,
    error::{Error, Result},
    project::Repository,
    remote,
    terminal::{self, Page},
    view::{counted, short},
};

/// The end of a red check's output.
const OUTPUT_BYTES: usize = 4 << 10;

/// A branch that is checked out with no uncommitted change, and its commit.
fn clean_checkout(repository: &Repository) -> Result<(String, String)> {
    let git = &repository.git;
    let branch = git.branch().ok_or_else(|| {
        Error::usage("no branch is checked out").hint("switch to the branch to merge into")
    })?;
    let changes = git.text(&["status", "--porcelain", "--untracked-files=no"])?;
    if let Some(first) = changes.lines().next().and_then(|line| line.get(3..)) {
        let paths = counted(changes.lines().count(), "path");
        return Err(Error::usage(format!(
            "{branch} has uncommitted changes ({paths}, such as {first})"
        ))
        .hint("commit or stash them first; nothing was changed"));
    }
    Ok((branch, repository.head()?))
}

impl Finishing {
    pub(super) async fn merge(&mut self) -> Result<String> {
        let pb::Run {
            id, branch, head, ..
        } = self.run.clone();
        let before = clean_checkout(&self.repository)?;
        let (target, onto) = &before;
        if *target == branch {
            return Err(Error::usage(format!("{branch} is the run's own branch"))
                .hint("switch to the branch to merge into"));
        }
        self.take_head()?;
        let git = self.repository.git.clone();
        if git.contains(onto, &head) {
            self.record(target).await?;
            return Ok(format!("{target} has {branch} already."));
        }

        if self.remote.is_elsewhere() {
            remote::check_base(&git, self.session.remote(), onto)?;
        }
        terminal::say(format!(
            "Merging {branch} into {target}, and checking the result."
        ));
        let ended = errand::run(&mut self.session, &id, Errand::Merge, onto).await?;
        if !ended.fault.is_empty() {
            return Err(self.explain(target, &ended).await?);
        }
        self.remote.bring(&ended.commit)?;
        if clean_checkout(&self.repository)? != before {
            return Err(Error::failed(format!(
                "the checkout moved while the merge into {target} was checked"
            ))
            .hint("run the command again"));
        }
        // Git refuses this too if a file that is not committed stands in the way.
        let advance = [
            "merge",
            "--quiet",
            "--ff-only",
            "--no-autostash",
            "--no-overwrite-ignore",
            &ended.commit,
        ];
        git.change(&advance).map_err(|error| {
            error.hint(format!(
                "{target} is as it was; put that right, and run the command again"
            ))
        })?;
        self.record(target).await?;
        Ok(format!(
            "Merged {branch} into {target} as {}.",
            short(&ended.commit)
        ))
    }

    async fn explain(&mut self, target: &str, ended: &pb::ErrandEnded) -> Result<Error> {
        if let Some(check) = ended.check.as_ref().filter(|check| !check.passed) {
            let output = self.session.blob(&check.output_blob, OUTPUT_BYTES).await?;
            terminal::note(Page::new().block(4, String::from_utf8_lossy(&output).trim_end()));
        }
        let (branch, fault) = (&self.run.branch, &ended.fault);

        Ok(
            Error::failed(format!("{branch} was not merged into {target}: {fault}")).hint(format!(
                "{target} is as it was; `git merge {}` lets you put it right by hand",
                short(&self.run.head)
            )),
        )
    }
}
