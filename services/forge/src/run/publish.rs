//! Bringing a pull request up to the run's head, and marking a tip that `verify` proves.

use std::path::PathBuf;

use subcrew_domain::proof;
use subcrew_git::Sha;
use subcrew_history::{Committer, Finding, Hooks, Line, Story, Unfit, Work};
use subcrew_proto::{
    self as pb, ForgeFaultCause as Cause, RunState, event,
    forge_report::{Kind, Unchecked},
};
use subcrew_view::{pull_request, text::short};

use super::{Pass, Result, owners};
use crate::{Mode, api::PullRequest, fault::Fault};

fn kinds(events: &[pb::LoggedEvent]) -> impl DoubleEndedIterator<Item = &event::Kind> {
    events
        .iter()
        .filter_map(|logged| logged.event.as_ref()?.kind.as_ref())
}

impl Pass<'_> {
    /// Each part finds out whether it has been done already: by a crashed try, or by `finish --pr`.
    pub(super) async fn publish(&mut self) -> Result<bool> {
        let (run, events) = self.read_run().await;
        if run.head != self.work.publish || !run.state().has_ended() {
            return Ok(false);
        }
        let mut open = None;
        if self.work.published.is_some() {
            let earlier = self.api.pull_request(self.published.number).await?;
            let is_all_merged = earlier.merged && self.published.head == run.head;
            if earlier.is_open() {
                open = Some(earlier);
            } else if !self.work.is_wanted || is_all_merged {
                return self.report_end(&earlier).await;
            }
        }
        let before = match self.work.is_wanted {
            true => self.repository.branch_tip(&self.spec.branch).await?,
            false => Some(self.existing_tip().await?),
        };
        let work = self.read_work(&run, &events).await?;
        let Some(tip) = self.push(&work, before, &run, &events).await? else {
            return Ok(false);
        };
        if open.is_none() {
            open = self.api.find_pull_request(&self.spec.branch).await?;
        }
        let base = open.as_ref().filter(|_| !self.moves_base());
        let base = base.map_or(&self.spec.base, |open| &open.base.name);
        let base = self.repository.fetch_base(base).await?;
        let conflicts = self.repository.conflicts(&base, &tip).await?;
        let pull_request = self.describe(open, &work, &run, &events).await?;
        let published = pb::PullRequestPublished {
            number: pull_request.number,
            url: pull_request.html_url,
            head: run.head,
            commit: tip.to_string(),
            conflicts,
        };
        self.report(Kind::Published(published)).await
    }

    fn moves_base(&self) -> bool {
        self.work.is_wanted && self.spec.moves_base
    }

    pub(super) async fn read_work(
        &self,
        run: &pb::Run,
        events: &[pb::LoggedEvent],
    ) -> Result<Work> {
        self.repository.fetch_work(&Sha::parse(&run.head)?).await?;
        Ok(Work::read(&self.repository.git_dir, Story::of(events)).await?)
    }

    /// Returns the branch's new tip. None: the work is first being checked on someone else's commit.
    async fn push(
        &self,
        work: &Work,
        before: Option<Sha>,
        run: &pb::Run,
        events: &[pb::LoggedEvent],
    ) -> Result<Option<Sha>> {
        if let Some(tip) = &before {
            self.repository.fetch_branch(tip).await?;
            if !self.work.is_wanted {
                self.check_kept(work, tip).await?;
            }
        }
        let onto = before.as_ref().unwrap_or(work.first_base());
        let line = match work.line(onto, self.spec.history()).await {
            Ok(line) => line,
            Err(error) => {
                let unfit = error.downcast::<Unfit>()?;
                return self
                    .check_on(onto, &unfit, work, events)
                    .await
                    .and(Ok(None));
            }
        };
        let tip = match line.commits.is_empty() {
            true => line.tip(&[]),
            false => self.write(line, events).await?,
        };
        if before.as_ref() != Some(&tip) {
            tracing::info!(run = run.id, "pushing {tip} to {}", self.spec.branch);
            self.repository
                .push(&self.spec.branch, before.as_ref(), &tip)
                .await?;
        }
        Ok(Some(tip))
    }

    /// What someone has taken off the branch is pushed again only if a person asks.
    pub(super) async fn check_kept(&self, work: &Work, tip: &Sha) -> Result<()> {
        let left = Sha::parse(&self.published.commit)?;
        let is_on_top = self.repository.contains(tip, &left).await.unwrap_or(false);
        if is_on_top || work.trace(tip).await?.proves(&self.published.head) {
            return Ok(());
        }
        let (branch, run) = (&self.spec.branch, &self.work.run);
        let words = format!(
            "someone has removed or rewritten commits of the run on {branch}, so nothing is pushed there. \
             `subcrew finish {run} --pr` pushes them again, and `subcrew cancel {run}` ends the watch"
        );
        Err(Fault::new(Cause::ForeignCommit, words))
    }

    /// In local mode they are the user's commits, as those of `finish` are.
    async fn write(&self, mut line: Line, events: &[pb::LoggedEvent]) -> Result<Sha> {
        let config = kinds(events).rev().find_map(|kind| match kind {
            event::Kind::RunStarted(started) => started.config.clone(),
            event::Kind::ConfigChanged(changed) => changed.config.clone(),
            _ => None,
        });
        let mut config = config.unwrap_or_default();
        if let Mode::Local(host) = &*self.service.mode {
            (host.places(&self.subject.project)).follow_config(&mut config);
        }
        let workspace = config.workspace.clone().unwrap_or_default();
        let (committer, hooks) = match &*self.service.mode {
            Mode::Cluster(_) => {
                let (name, email) = (workspace.author_name, workspace.author_email);
                (Committer::Named { name, email }, None)
            }
            Mode::Local(host) => {
                let environment = host.environment(&owners(self.subject, self.work));
                let environment = environment.map_err(anyhow::Error::from)?;
                let checkout = PathBuf::from(workspace.checkout);
                let place = (checkout.as_path(), self.repository.git_dir.as_path());
                let hooks = Hooks::find(host.clone(), environment.clone(), place, config).await?;
                (
                    Committer::User {
                        checkout,
                        environment,
                    },
                    Some(hooks),
                )
            }
        };
        line.sign_off(&committer).await?;
        if let Some(hooks) = hooks.filter(|hooks| !self.spec.no_verify && hooks.has("commit-msg")) {
            for planned in &mut line.commits {
                let vetted = hooks.vet(&planned.messages).await?;
                let words = format!(
                    "the commit-msg hook refuses a commit's message; `subcrew finish {} --pr` with --edit \
                     or --no-verify goes on: {}",
                    self.work.run,
                    vetted.refusal.unwrap_or_default()
                );
                planned.messages = vec![vetted.message.ok_or(Fault::new(Cause::Git, words))?];
            }
        }
        Ok(line.tip(&line.write(&committer).await?))
    }

    /// Someone else has pushed `tip`. The run's work goes on top of it, once the two have passed the check together.
    async fn check_on(
        &self,
        tip: &Sha,
        unfit: &Unfit,
        work: &Work,
        events: &[pb::LoggedEvent],
    ) -> Result<()> {
        // How the check of this head on that commit has ended, since a person last asked.
        let (mut is_asked, mut fault) = (false, None);
        for kind in kinds(events) {
            match kind {
                event::Kind::BranchPublished(_) | event::Kind::PullRequestWanted(_) => {
                    (is_asked, fault) = (false, None)
                }
                event::Kind::JobRequested(job) if job.errand() == pb::Errand::Merge => {
                    is_asked = *tip == job.onto
                }
                event::Kind::ErrandEnded(ended) if is_asked => fault = Some(ended.fault.clone()),
                _ => {}
            }
        }
        let why = match (unfit, fault) {
            (Unfit::Unchecked, None) => {
                self.repository.share(tip, "branch").await?;
                let (commit, arrived) = (tip.to_string(), work.arrived(tip).await?);
                return self
                    .report(Kind::Unchecked(Unchecked { commit, arrived }))
                    .await
                    .map(drop);
            }
            (Unfit::Unchecked, Some(fault)) if !fault.is_empty() => fault,
            _ => unfit.to_string(),
        };
        let (branch, run, tip) = (&self.spec.branch, &self.work.run, short(tip.as_str()));
        let words = format!(
            "someone else has pushed {tip} to {branch}, and the run's work does not go on top of it: {why}. \
             Nothing was overwritten. Mend or revert that commit, or propose the run on another branch \
             with `subcrew finish {run} --pr --branch NAME`"
        );
        Err(Fault::new(Cause::ForeignCommit, words))
    }

    async fn describe(
        &mut self,
        open: Option<PullRequest>,
        work: &Work,
        run: &pb::Run,
        events: &[pb::LoggedEvent],
    ) -> Result<PullRequest> {
        let closes = self.work.issue.iter().map(|issue| {
            let other = issue.forge.as_ref().map(|forge| &forge.repository);
            let other = other.filter(|name| **name != self.api.forge.repository);
            format!("{}#{}", other.map_or("", |name| name), issue.number)
        });
        let body = pull_request::body(run, events, &Vec::from_iter(closes));
        if let Some(open) = open {
            let title = if self.work.is_wanted {
                &*self.spec.title
            } else {
                ""
            };
            let base = if self.moves_base() {
                &*self.spec.base
            } else {
                ""
            };
            return self.api.update_pull_request(open, title, base, &body).await;
        }
        let mut spec = self.spec.clone();
        spec.draft |= run.state() != RunState::Succeeded;
        if spec.title.is_empty() {
            spec.title = work.title().await?;
        }
        self.api.open_pull_request(&spec, &body).await
    }

    pub(super) async fn judge(&mut self) -> Result<bool> {
        let (run, events) = self.read_run().await;
        let commit = self.published.commit.clone();
        let verified = run.state() == RunState::Succeeded
            && self.is_proven(&Sha::parse(&commit)?, &run, &events).await?;
        if verified {
            self.api.mark_verified(&commit, &run.id).await?;
        }
        self.report(Kind::Judged(pb::CommitJudged { commit, verified }))
            .await
    }

    /// A pull request is marked only if each of its commits is the run's. No reviewer has seen any other.
    async fn is_proven(
        &mut self,
        tip: &Sha,
        run: &pb::Run,
        events: &[pb::LoggedEvent],
    ) -> Result<bool> {
        self.repository.fetch_branch(tip).await?;
        let work = self.read_work(run, events).await?;
        let trace = work.trace(tip).await?;
        let base = self
            .api
            .pull_request(self.published.number)
            .await?
            .base
            .name;
        let base = self.repository.fetch_base(&base).await?;
        let (beyond, own) = (
            self.repository.commits_beyond(tip, &base).await?,
            work.own_commits().await?,
        );
        let is_the_runs = |commit: &Sha| {
            let mut proven = trace
                .commits
                .iter()
                .filter(|it| it.finding == Finding::Proven);
            own.contains(commit.as_str()) || proven.any(|it| it.commit == *commit)
        };
        let events = events.iter().filter_map(|logged| logged.event.as_ref());
        Ok(trace.proves_tip()
            && beyond.iter().all(is_the_runs)
            && proof::prove(events, &work.merges()).holds())
    }
}
