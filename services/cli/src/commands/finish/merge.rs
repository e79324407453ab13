//! `finish --merge`: the services build and check the merge, and the user's branch moves up to it.

use subcrew_git::Sha;
use subcrew_proto::{self as pb, Errand, History};

use super::{Finishing, checkout::Checkout};
use crate::{
    branch_action,
    commands::{amend, revise},
    error::{Error, Result, usage},
    own_branches,
    terminal::{self, Page},
    view::short,
};

/// The end of a red check's output.
const OUTPUT_BYTES: usize = 4 << 10;

impl Finishing {
    pub(super) async fn merge(&mut self) -> Result<String> {
        let pb::Run { id, branch, .. } = self.run.clone();
        let before = Checkout::lock(&self.repository)?.clean_position()?;
        let (target, onto) = (&before.branch, &before.commit);
        if *target == branch {
            return Err(usage!("{branch} is the run's own branch")
                .hint("switch to the branch to merge into"));
        }
        self.take_head()?;
        let git = self.repository.git.clone();
        let (_, events) = self.session.history(&id).await?;
        let (work, history) = (self.work(&events).await?, self.history(&events)?);
        if work.trace(&Sha::parse(onto)?).await?.has_all() {
            return self.merged_already(target).await;
        }

        for base in [work.first_base().as_str(), &self.run.base] {
            own_branches::check_base_stands(&self.repository, &self.run, base, target)?;
        }
        if self.remote.is_elsewhere() {
            subcrew_client::start::check_base(&git, self.session.remote(), onto)?;
        }
        terminal::say(format!(
            "Merging {branch} into {target}, and checking the result."
        ));
        let arrived = work.arrived(&Sha::parse(onto)?).await?;
        let ended =
            branch_action::request(&mut self.session, &id, Errand::Merge, onto, &arrived).await?;
        if !ended.fault.is_empty() {
            self.offer_sync(target, onto, &ended).await?;
            return Box::pin(self.merge()).await;
        }
        self.remote.bring(&ended.commit)?;
        let checkout = Checkout::lock(&self.repository)?;
        // Another command may have merged the same run meanwhile.
        if let Some(now) = git.commit(&format!("refs/heads/{target}"))
            && now != *onto
            && work.trace(&Sha::parse(&now)?).await?.has_all()
        {
            drop(checkout);
            return self.merged_already(target).await;
        }
        checkout.expect(&before)?;
        self.tip = match history {
            History::Merges => ended.commit,
            _ => self.write_history(onto).await?,
        };
        // A hook, an editor or a passphrase may have taken a while.
        checkout.expect(&before)?;
        checkout.advance(&before, &self.tip)?;
        self.post_merge(&events).await;
        drop(checkout);
        self.record(target).await?;
        let new = format!("{onto}..{}", self.tip);
        let count = git.text(&["rev-list", "--first-parent", &new, "--"])?;
        Ok(match (count.lines().count(), short(&self.tip)) {
            (..=1, tip) => format!("Merged {branch} into {target} as {tip}."),
            (count, tip) => {
                format!("Merged {branch} into {target} as {count} commits, up to {tip}.")
            }
        })
    }

    /// The merge is done whatever becomes of this.
    async fn post_merge(&self, events: &[pb::LoggedEvent]) {
        let ran = async { Ok::<_, Error>(self.hooks(events).await?.post_merge().await?) };
        let (passed, output) = match ran.await {
            Ok(None) => return,
            Ok(Some(ran)) => (ran.passed, ran.output),
            Err(error) => (false, error.cause),
        };
        if !output.is_empty() {
            terminal::note(Page::new().block(0, &output));
        }
        if !passed {
            terminal::warn(
                "the post-merge hook failed in the sandbox, where it cannot write to the checkout; \
                 once you have read the change, `git hook run post-merge -- 0` runs it as usual",
            );
        }
    }

    async fn merged_already(&mut self, target: &str) -> Result<String> {
        self.record(target).await?;
        Ok(format!("{target} has {} already.", self.run.branch))
    }

    /// Says why the merge failed. It returns once a sync has put that right.
    async fn offer_sync(
        &mut self,
        target: &str,
        onto: &str,
        ended: &pb::ErrandEnded,
    ) -> Result<()> {
        if let Some(check) = ended.check.as_ref().filter(|check| !check.passed) {
            let output = self.session.blob(&check.output_blob, OUTPUT_BYTES).await?;
            terminal::note(Page::new().block(4, String::from_utf8_lossy(&output).trim_end()));
        }
        let pb::Run {
            id,
            branch,
            head,
            source,
            ..
        } = self.run.clone();
        let cause = format!("{branch} was not merged into {target}: {}", ended.fault);
        if self.repository.git.contains(&head, onto) {
            return Err(Error::failed(cause).hint(format!(
                "{target} is as it was; `subcrew revise {id} TEXT` has the run put it right"
            )));
        }
        let question = format!("{cause}. Bring {target} into the run, and have this put right?");
        if !terminal::is_attended() || !amend::agrees(&question).await {
            let option = match source.is_some_and(|source| source.branch == target) {
                true => String::new(),
                false => format!(" --branch {target}"),
            };
            return Err(Error::failed(cause).hint(format!(
                "{target} is as it was; `subcrew sync {id}{option}` brings it into the run and has this put right"
            )));
        }
        let (session, from) = (&mut self.session, Some(target.into()));
        revise::sync_with(
            session,
            &self.repository,
            &self.run,
            from,
            Default::default(),
        )
        .await?;
        self.run = self.session.run(&id).await?;
        self.send("", true).await
    }
}
