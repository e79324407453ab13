//! `finish --pr`: write and push the commits as the user, and have the forge service do the rest.

use subcrew_client::forge::{self, Forge};
use subcrew_git::Sha;
use subcrew_history::Unfit;
use subcrew_proto::{self as pb, Errand, PullRequestState, event::Kind};

use super::{Finishing, history::IN_THE_SANDBOX};
use crate::{
    branch_action,
    error::{Error, Exit, Result, failed},
    follow::{self, Watch},
    signals,
    terminal::{self, Page},
    view::{self, short},
};

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    /// With --pr: turn review comments, red checks and conflicts into revisions, until it is merged or closed
    #[arg(long, requires = "pr")]
    watch: bool,
    /// With --watch: return once the pull request is open
    #[arg(long, requires = "watch")]
    detach: bool,
    /// The pull request's title [default: the run's]
    #[arg(long, value_name = "TEXT", requires = "pr", allow_hyphen_values = true)]
    title: Option<String>,
    /// The branch to merge it into [default: the run's base branch if the forge has it, or the default branch]
    #[arg(long, value_name = "BRANCH", requires = "pr")]
    base: Option<String>,
    /// The branch to push to [default: the last one, or subcrew/RUN]
    #[arg(long, value_name = "NAME", requires = "pr")]
    branch: Option<String>,
    /// Open it as a draft
    #[arg(long, requires = "pr")]
    draft: bool,
}

impl Finishing {
    pub(super) async fn propose(&mut self, options: &Options) -> Result<Exit> {
        let settings = self.repository.settings_for_reading(None)?;
        let forge = Forge::find(&mut self.session, &self.repository, settings).await?;
        if options.watch {
            forge.check_may_push()?;
        }
        let (run, events) = self.session.history(&self.run.id).await?;
        let mut spec = self.spec(options, &forge, &events)?;
        // Otherwise it is being revised, and the forge service pushes the result.
        let has_ended = run.state().has_ended();
        if has_ended {
            forge.warn_of_extra_commits(&self.repository, &spec.base, &run.base);
            let was_proposed = run.forge.iter().any(|it| !it.pull_request_url.is_empty());
            let base = was_proposed.then(|| forge.fetch_base(&self.repository, &spec.base));
            self.push(&mut spec.branch, base.flatten(), &events).await?;
        }
        let (base, seq) = (spec.base.clone(), self.session.run(&run.id).await?.seq);
        forge
            .propose(&mut self.session, &self.repository, &run.id, spec)
            .await?;
        let mut watch = Watch::after(&run.id, seq);
        if has_ended {
            let interrupted =
                Error::interrupted("Interrupted. The forge service goes on with its part.");
            let opened = self.until_open(&mut watch, &base);
            terminal::print_line(signals::interruptible(opened, interrupted).await?)?;
        }
        if !options.watch || options.detach {
            return Ok(Exit::Done);
        }
        terminal::say("Watching the pull request. Ctrl-C detaches, and the watch goes on.");
        watch.on_forge = true;
        watch.refresh();
        let run = follow::watch_until_still(&mut self.session, watch, false).await?;
        terminal::note(&view::ending(&run, &self.session.attention(&run).await?));
        Ok(follow::exit_on_forge(&run))
    }

    /// What no option says stays as it was last asked for.
    fn spec(
        &self,
        options: &Options,
        forge: &Forge,
        events: &[pb::LoggedEvent],
    ) -> Result<pb::PullRequestSpec> {
        let (git, run) = (&self.repository.git, &self.run);
        let mut kinds = events
            .iter()
            .rev()
            .filter_map(|it| it.event.as_ref()?.kind.as_ref());
        let earlier = kinds.find_map(|kind| match kind {
            Kind::PullRequestWanted(wanted) => wanted.spec.clone(),
            _ => None,
        });
        let started_on = run.source.as_ref().map(|it| it.branch.clone());
        let started_on = started_on
            .filter(|it| !it.is_empty())
            .or_else(|| git.branch());
        let usual = forge.pull_request(&self.repository, started_on.filter(|it| *it != run.branch));
        let (base, branch) = earlier.map(|it| (it.base, it.branch)).unzip();
        let spec = pb::PullRequestSpec {
            base: options.base.clone().or(base).unwrap_or(usual.base),
            moves_base: options.base.is_some(),
            branch: options
                .branch
                .clone()
                .or(branch)
                .unwrap_or(run.branch.clone()),
            title: subcrew_analysis::text::one_line(options.title.as_deref().unwrap_or_default()),
            draft: options.draft,
            no_verify: self.commits.no_verify,
            watch: options.watch,
            history: self.history(events)?.into(),
            ..usual
        };
        git.branch_ref(&spec.base)
            .and(git.branch_ref(&spec.branch))?;
        // Before anything is pushed.
        subcrew_domain::check_pull_request(Some(&spec)).map_err(|it| Error::usage(it.message))
    }

    /// Where the branch is on `origin`. This repository then has that commit.
    fn pushed_tip(&self, branch: &str) -> Result<Option<Sha>> {
        let git = &self.repository.git;
        let (name, url) = (
            git.branch_ref(branch)?,
            git.text(&["remote", "get-url", "--push", "origin"])?,
        );
        let listed = git
            .text(&["ls-remote", "--", &url, &name])
            .map_err(Error::failed)?;
        let mut refs = listed.lines().filter_map(|line| line.split_once('\t'));
        let Some((tip, _)) = refs.find(|(_, found)| *found == name) else {
            return Ok(None);
        };
        if git.commit(tip).is_none() {
            git.change(&["fetch", "--quiet", "--no-tags", "--", &url, tip])?;
        }
        Ok(Some(Sha::parse(tip)?))
    }

    /// Adds the commits that the branch lacks. What it has stays, whoever pushed it. If `base` has merged
    /// all of that, the new commits go on `base`, after a squash or a rebase on a branch of another name.
    async fn push(
        &mut self,
        branch: &mut String,
        base: Option<String>,
        events: &[pb::LoggedEvent],
    ) -> Result<()> {
        self.take_head()?;
        let (git, work) = (self.repository.git.clone(), self.work(events).await?);
        let mut before = self.pushed_tip(branch)?;
        let mut onto = before.clone().unwrap_or(work.first_base().clone());
        if let Some(base) = base.as_deref().map(Sha::parse).transpose()? {
            let merged = work.trace(&base).await?;
            let pushed = work.trace(&onto).await?.reach().max(1);
            if merged.reach() >= pushed && !merged.has_all() {
                let (old, mut number) = (branch.clone(), 1);
                while before
                    .iter()
                    .any(|tip| !git.contains(base.as_str(), tip.as_str()))
                {
                    number += 1;
                    *branch = format!("{old}-{number}");
                    before = self.pushed_tip(branch)?;
                }
                onto = base;
            }
        }
        let (name, onto) = (git.branch_ref(branch)?, &onto);
        if let Err(error) = work.line(onto, self.history(events)?).await {
            let fault = match error.downcast::<Unfit>()? {
                Unfit::Unchecked => {
                    terminal::say(format!(
                        "There are other commits up to {}. Checking the run's work with them.",
                        short(onto.as_str())
                    ));
                    let (id, arrived) = (&self.run.id, work.arrived(onto).await?);
                    let check = branch_action::request(
                        &mut self.session,
                        id,
                        Errand::Merge,
                        onto.as_str(),
                        &arrived,
                    );
                    check.await?.fault
                }
                conflict => conflict.to_string(),
            };
            if !fault.is_empty() {
                let onto = short(onto.as_str());
                return Err(failed!(
                    "the run's work does not go on top of {branch}, which is at {onto}: {fault}"
                )
                .hint("nothing was pushed; name another branch with --branch"));
            }
        }
        let tip = Sha::parse(&self.write_history(onto.as_str()).await?)?;
        if before.as_ref() == Some(&tip) {
            return Ok(());
        }
        if !self.commits.no_verify
            && let Some(ran) = self
                .hooks(events)
                .await?
                .pre_push(&name, before.as_ref(), &tip)
                .await?
            && !ran.passed
        {
            terminal::note(Page::new().block(4, &ran.output));
            return Err(failed!("the pre-push hook refuses the push")
                .hint(IN_THE_SANDBOX)
                .hint("nothing was pushed; --no-verify skips the hook"));
        }
        git.push_without_hooks(name, &tip).map_err(|error| {
            Error::from(error).hint("the run keeps its work; put that right, and run this again")
        })?;
        terminal::say(format!("Pushed {branch} to origin."));
        Ok(())
    }

    /// Returns its address, once it is open and has its status.
    async fn until_open(&mut self, watch: &mut Watch, base: &str) -> Result<String> {
        let (mut is_asked, mut url) = (false, None);
        loop {
            let (run, events) = watch.next(&mut self.session).await?;
            let is_tried_again = run.forge.as_ref().is_some_and(|forge| forge.attended);
            for kind in events.into_iter().filter_map(|logged| logged.event?.kind) {
                match (kind, url.clone()) {
                    (Kind::PullRequestWanted(_), _) => is_asked = true,
                    _ if !is_asked => {}
                    (Kind::PullRequestPublished(published), _) => {
                        if !published.conflicts.is_empty() {
                            terminal::warn(format!(
                                "the pull request conflicts with {base} in these files:"
                            ));
                            terminal::note(Page::new().block(4, &published.conflicts.join("\n")));
                        }
                        url = Some(published.url);
                    }
                    (Kind::CommitJudged(_), Some(url)) => return Ok(url),
                    (Kind::ForgeFaulted(pb::ForgeFaulted { fault: Some(fault) }), Some(url)) => {
                        terminal::warn(format!("the commit has no status: {}", fault.words));
                        return Ok(url);
                    }
                    (Kind::ForgeFaulted(pb::ForgeFaulted { fault: Some(fault) }), None) => {
                        return Err(forge::error(&fault).hint(match is_tried_again {
                            true => "the branch is pushed, and subcrew keeps trying; `subcrew status` shows how that goes",
                            false => "the branch is pushed; put that right, and run this again",
                        }));
                    }
                    (Kind::PullRequestEnded(ended), _) => {
                        let (url, state) = (
                            run.forge.unwrap_or_default().pull_request_url,
                            ended.state(),
                        );
                        let said =
                            format!("the pull request {}", subcrew_view::forge::state(state));
                        if state != PullRequestState::Merged {
                            return Err(Error::failed(said));
                        }
                        terminal::warn(said);
                        return Ok(url);
                    }
                    _ => {}
                }
            }
        }
    }
}
