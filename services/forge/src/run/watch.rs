//! One look at a watched pull request: has it ended, and is there anything new to act on?

use subcrew_analysis::text::shorten;
use subcrew_domain::MOST_FEEDBACK;
use subcrew_git::Sha;
use subcrew_proto::{
    self as pb, FeedbackKind, ForgeFaultCause as Cause, PullRequestState,
    forge_report::{Item, Items, Kind},
};
use subcrew_view::forge::comments::MARK;

use super::{Pass, Result};
use crate::{api::PullRequest, fault::Fault};

/// Of an item's text, and of its excerpt.
const TEXT_BYTES: usize = 16 << 10;

impl Pass<'_> {
    pub(super) async fn watch(&mut self) -> Result<bool> {
        let pull_request = self.api.pull_request(self.published.number).await?;
        if !pull_request.is_open() {
            // One that a person asks for again is opened anew.
            return match self.work.is_wanted && !self.work.publish.is_empty() {
                true => Ok(false),
                false => self.report_end(&pull_request).await,
            };
        }
        if !self.work.takes_feedback {
            return Ok(false);
        }
        let (mut items, unknown) = self.new_comments().await?;
        let checks = self
            .new_red_checks(&pull_request.head.sha, &mut items)
            .await;
        if !items.is_empty() {
            // No agent is paid for work that could not be pushed.
            let tip = self.existing_tip().await?;
            if tip != self.published.commit && self.take_in(&tip).await? {
                return Ok(true);
            }
            return self.report(Kind::Feedback(Items { items })).await;
        }
        if pull_request.mergeable != Some(true) && self.take_conflict(&pull_request).await? {
            return Ok(true);
        }
        match checks.err().or(unknown) {
            Some(fault) if fault.told.passes() => Err(fault),
            Some(fault) => Err(Fault {
                holds_up: false,
                ..fault
            }),
            None => Ok(false),
        }
    }

    pub(super) async fn report_end(&self, closed: &PullRequest) -> Result<bool> {
        let state = match closed.merged {
            true => PullRequestState::Merged,
            false
                if self
                    .repository
                    .branch_tip(&self.spec.branch)
                    .await?
                    .is_none() =>
            {
                PullRequestState::BranchDeleted
            }
            false => PullRequestState::Closed,
        };
        let state = state.into();
        self.report(Kind::Ended(pb::PullRequestEnded { state }))
            .await
    }

    /// A branch that someone has deleted is pushed again only if a person asks.
    pub(super) async fn existing_tip(&self) -> Result<Sha> {
        let (branch, run) = (&self.spec.branch, &self.work.run);
        self.repository.branch_tip(branch).await?.ok_or_else(|| {
            let words = format!(
                "the branch {branch} has been deleted on the forge; the run still has the work, and \
                 `subcrew finish {run} --pr` pushes it again"
            );
            Fault::new(Cause::BranchDeleted, words)
        })
    }

    fn is_taken(&self, feedback: &pb::Feedback) -> bool {
        self.work.taken.iter().any(|taken| taken.is(feedback))
    }

    /// Those of people with write access; and why it is not known of someone whether they have that.
    async fn new_comments(&mut self) -> Result<(Vec<Item>, Option<Fault>)> {
        let (mut items, mut unknown) = (Vec::new(), None);
        for comment in self.api.all_comments(self.published.number).await? {
            let feedback = pb::Feedback {
                kind: comment.kind.into(),
                id: comment.id.to_string(),
                author: comment.user.login.clone(),
                url: comment.html_url.clone(),
                thread: comment.thread,
            };
            let is_new = !comment.body.starts_with(MARK) && !self.is_taken(&feedback);
            if !is_new || !comment.asks_for_something() || items.len() == MOST_FEEDBACK {
                continue;
            }
            // The branch is then the token's user's own.
            let owns_fork = self.api.forge.is_fork()
                && !comment.user.is_bot()
                && self.api.is_me(&comment.user).await?;
            let counts = match owns_fork {
                true => Ok(true),
                false => self.api.may_write(&comment.user).await,
            };
            match counts {
                Ok(false) => {}
                Ok(true) => items.push(Item {
                    feedback: Some(feedback),
                    place: comment.place(),
                    text: shorten(&comment.body, TEXT_BYTES),
                    excerpt: shorten(&comment.diff_hunk, TEXT_BYTES),
                }),
                Err(fault) if fault.told.passes() => return Err(fault),
                Err(fault) => unknown = Some(fault),
            }
        }
        Ok((items, unknown))
    }

    /// A check counts once for a commit, however often it is run again.
    async fn new_red_checks(&mut self, tip: &str, items: &mut Vec<Item>) -> Result<()> {
        let (commit, checks) = (Sha::parse(tip)?, self.api.red_checks(tip).await?);
        // For a while after a push, a forge may still show the commit before.
        if checks.is_empty() || self.existing_tip().await? != commit {
            return Ok(());
        }
        for check in checks {
            let feedback = pb::Feedback {
                kind: FeedbackKind::RedCheck.into(),
                id: format!("{commit} {}", check.name),
                author: check.name.clone(),
                url: check.url.clone(),
                thread: 0,
            };
            if !self.is_taken(&feedback) && items.len() < MOST_FEEDBACK {
                items.push(Item {
                    feedback: Some(feedback),
                    place: String::new(),
                    text: shorten(&check.summary, TEXT_BYTES),
                    excerpt: self.api.log_of(&check).await?,
                });
            }
        }
        Ok(())
    }

    async fn take_conflict(&mut self, pull_request: &PullRequest) -> Result<bool> {
        let tip = self.existing_tip().await?;
        let base = self.repository.fetch_base(&pull_request.base.name).await?;
        self.repository.fetch_branch(&tip).await?;
        if self.repository.conflicts(&base, &tip).await?.is_empty() {
            return Ok(false);
        }
        self.repository.share(&base, "base").await?;
        let (commit, is_pushed) = (base.to_string(), false);
        self.report(Kind::Conflict(pb::ConflictTaken { commit, is_pushed }))
            .await
    }

    /// Has the run take in what someone else has pushed, so that its implementer works on what people see.
    async fn take_in(&self, tip: &Sha) -> Result<bool> {
        let (run, events) = self.read_run().await;
        self.repository.fetch_branch(tip).await?;
        self.check_kept(&self.read_work(&run, &events).await?, tip)
            .await?;
        self.repository.share(tip, "branch").await?;
        let (commit, is_pushed) = (tip.to_string(), true);
        self.report(Kind::Conflict(pb::ConflictTaken { commit, is_pushed }))
            .await
    }
}
