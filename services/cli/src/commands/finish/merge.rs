//! `finish --merge`: the services build and check the merge, and the user's branch moves up to it.

use subcrew_proto::{self as pb, Errand};

use super::{Finishing, checkout::Checkout};
use crate::{
    branch_action,
    error::{Error, Result, failed, usage},
    terminal::{self, Page},
    view::short,
};

/// The end of a red check's output.
const OUTPUT_BYTES: usize = 4 << 10;

impl Finishing {
    pub(super) async fn merge(&mut self) -> Result<String> {
        let pb::Run {
            id, branch, head, ..
        } = self.run.clone();
        let before = Checkout::lock(&self.repository)?.clean_position()?;
        let (target, onto) = (&before.branch, &before.commit);
        if *target == branch {
            return Err(usage!("{branch} is the run's own branch")
                .hint("switch to the branch to merge into"));
        }
        self.take_head()?;
        let git = self.repository.git.clone();
        if git.contains(onto, &head) {
            return self.merged_already(target).await;
        }

        if self.remote.is_elsewhere() {
            subcrew_client::start::check_base(&git, self.session.remote(), onto)?;
        }
        terminal::say(format!(
            "Merging {branch} into {target}, and checking the result."
        ));
        let ended = branch_action::run(&mut self.session, &id, Errand::Merge, onto).await?;
        if !ended.fault.is_empty() {
            return Err(self.explain(target, &ended).await?);
        }
        self.remote.bring(&ended.commit)?;
        let checkout = Checkout::lock(&self.repository)?;
        // Another command may have merged the same run meanwhile.
        if git.contains(&format!("refs/heads/{target}"), &head) {
            drop(checkout);
            return self.merged_already(target).await;
        }
        if checkout.clean_position()? != before {
            return Err(
                failed!("the checkout moved while the merge into {target} was checked")
                    .hint("this command changed nothing; run it again"),
            );
        }
        checkout.advance(&before, &ended.commit)?;
        drop(checkout);
        self.record(target).await?;
        Ok(format!(
            "Merged {branch} into {target} as {}.",
            short(&ended.commit)
        ))
    }

    async fn merged_already(&mut self, target: &str) -> Result<String> {
        self.record(target).await?;
        Ok(format!("{target} has {} already.", self.run.branch))
    }

    async fn explain(&mut self, target: &str, ended: &pb::ErrandEnded) -> Result<Error> {
        if let Some(check) = ended.check.as_ref().filter(|check| !check.passed) {
            let output = self.session.blob(&check.output_blob, OUTPUT_BYTES).await?;
            terminal::note(Page::new().block(4, String::from_utf8_lossy(&output).trim_end()));
        }
        let (branch, fault) = (&self.run.branch, &ended.fault);

        Ok(
            failed!("{branch} was not merged into {target}: {fault}").hint(format!(
                "{target} is as it was; `git merge {}` lets you put it right by hand",
                short(&self.run.head)
            )),
        )
    }
}
