//! `finish`: what becomes of a run's branch.

mod checkout;
mod history;
mod merge;
mod pull_request;

use subcrew_proto::{self as pb, Disposal, Errand};

use crate::{
    branch_action,
    error::{Error, Exit, Result, failed, usage},
    project::Repository,
    remote::Remote,
    session::{Client, Session},
    terminal::{self, Page},
    view::short,
};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
    /// Leave the branch as it is [default]
    #[arg(long, group = "way")]
    keep: bool,
    /// Merge it into the current branch, if the check passes on the merged result
    #[arg(long, group = "way")]
    merge: bool,
    /// Push it to origin, and open a pull request or update the open one
    #[arg(long, group = "way")]
    pr: bool,
    /// Delete it
    #[arg(long, group = "way")]
    discard: bool,
    #[command(flatten)]
    commits: history::Options,
    #[command(flatten)]
    pull_request: pull_request::Options,
}

/// A run that may be finished in this way.
struct Finishing {
    session: Session,
    repository: Repository,
    remote: Remote,
    run: pb::Run,
    disposal: Disposal,
    commits: history::Options,
    /// The last commit of the history that it has written.
    tip: String,
}

pub async fn finish(args: Args) -> Result<Exit> {
    let disposal = match () {
        () if args.merge => Disposal::Merge,
        () if args.pr => Disposal::PullRequest,
        () if args.discard => Disposal::Discard,
        () => Disposal::Keep,
    };
    args.commits.check(disposal)?;
    let (mut session, repository) =
        crate::project_of::checkout(args.run.as_deref().unwrap_or_default()).await?;
    let mut finishing = Finishing {
        run: session.run(&args.run.unwrap_or_default()).await?,
        remote: Remote::of(&repository, &session)?,
        session,
        repository,
        disposal,
        commits: args.commits,
        tip: String::new(),
    };
    // A watched pull request can be followed while its run is being revised.
    let is_attended = finishing.run.forge.as_ref().is_some_and(|it| it.attended);
    if !(args.pr && is_attended && !finishing.run.state().has_ended()) {
        finishing.send("", true).await?;
    }
    let said = match disposal {
        Disposal::Merge => finishing.merge().await,
        Disposal::PullRequest => return finishing.propose(&args.pull_request).await,
        Disposal::Discard => finishing.discard().await,
        Disposal::Keep | Disposal::Unspecified => finishing.keep().await,
    }?;
    terminal::print(Page::new().block(0, &said)).and(Ok(Exit::Done))
}

impl Finishing {
    async fn record(&mut self, target: &str) -> Result<()> {
        self.send(target, false).await
    }

    async fn send(&mut self, target: &str, dry: bool) -> Result<()> {
        let request = pb::FinishRunRequest {
            write: self.session.write(),
            run: self.run.id.clone(),
            disposal: self.disposal.into(),
            target: target.into(),
            dry,
            commit: self.tip.clone(),
        };
        self.session.call(request, Client::finish_run).await?;
        Ok(())
    }

    /// Brings the run's head here. Commits that were put on its branch by hand would be left out of a
    /// merge, pass for reviewed in a pull request, and be lost with the branch.
    fn take_head(&self) -> Result<()> {
        let pb::Run {
            id, branch, head, ..
        } = &self.run;
        match self.remote.tip(branch)? {
            Some(tip) if tip != *head => {
                let cause = format!(
                    "{branch} is at {}, but the run left it at {}",
                    short(&tip),
                    short(head)
                );
                Err(Error::usage(cause).hint(format!(
                    "`subcrew verify {id}` names what differs; finish such a branch with git"
                )))
            }
            _ => self.remote.bring(head),
        }
    }

    async fn keep(&mut self) -> Result<String> {
        let pb::Run { branch, head, .. } = self.run.clone();
        if self.remote.tip(&branch)?.is_none() {
            return Err(usage!("the branch {branch} has been deleted")
                .hint(format!("`git branch {branch} {head}` makes it again")));
        }
        self.record("").await?;
        Ok(format!("Kept the branch {branch}."))
    }

    async fn discard(&mut self) -> Result<String> {
        self.take_head()?;
        let pb::Run {
            id, branch, head, ..
        } = self.run.clone();
        let git = &self.repository.git;
        let checkouts = git.text(&["worktree", "list", "--porcelain"])?;
        if checkouts
            .lines()
            .any(|line| line.strip_prefix("branch refs/heads/") == Some(&branch))
        {
            return Err(usage!("{branch} is checked out").hint("switch to another branch first"));
        }
        // `gc` may have removed the transit refs, and git prunes what no ref holds.
        let keeper = format!("refs/subcrew/{id}/discarded");
        git.change(&["update-ref", &keeper, &head])?;
        let ended = branch_action::run(&mut self.session, &id, Errand::Discard, "").await?;
        if !ended.fault.is_empty() {
            return Err(failed!("{branch} was not discarded: {}", ended.fault));
        }
        Ok(format!(
            "Discarded {branch}. The work stays under {keeper}. To get it back:\n  git branch {branch} {head}"
        ))
    }
}
