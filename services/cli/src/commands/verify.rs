//! `verify`: a run's events beside git's own account of its branch.

mod delivery;
mod other_runs;

use subcrew_domain::proof::{self, Commit};
use subcrew_git::UserGit;
use subcrew_history::{Story, Work};
use subcrew_proto::{self as pb, Disposal, event::Kind};

use crate::{
    error::{Exit, Result},
    remote::Remote,
    terminal::{self, Shown},
    view::Verified,
};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
    /// Also prove that this branch or commit has exactly the run's work [default: where it was merged or proposed]
    #[arg(long = "in", value_name = "REF")]
    within: Option<String>,
    /// Print one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn verify(args: Args) -> Result<Exit> {
    let (mut session, repository) =
        crate::project_of::checkout(args.run.as_deref().unwrap_or_default()).await?;
    let remote = Remote::of(&repository, &session)?;
    let (run, events) = session.history(&args.run.unwrap_or_default()).await?;
    let story = Story::of(&events);
    let events: Vec<_> = events
        .into_iter()
        .filter_map(|logged| logged.event)
        .collect();

    let tip = branch_tip(&remote, &run, &events)?;
    let last = tip.as_ref().unwrap_or(&run.head);
    let brought = remote.bring(last);
    remote.bring(&run.base)?;
    let work = Work::read(repository.common_dir(), story).await?;
    let delivery = delivery::find(&repository.git, &work, &run, &events, args.within).await?;
    let (commits, subjects) = match brought {
        // Git prunes a branch that was discarded, or deleted once its work was merged in other commits.
        Err(_)
            if delivery.is_some()
                || tip.is_none() && run.state().has_ended() && !remote.is_elsewhere() =>
        {
            terminal::warn(
                "git no longer has the run's own commits, so they are taken from the log",
            );
            (work.merges().into_iter().map(|it| (it, String::new()))).unzip()
        }
        brought => brought.and_then(|()| history(&repository.git, &proof::bases(&events), last))?,
    };
    let others = other_runs::find(&mut session, &repository, &run, last).await?;
    let verified = Verified {
        proof: proof::prove_shared(&events, &commits, &others),
        run,
        on_branch: tip.is_some(),
        commits,
        subjects,
        delivery,
    };
    Shown::new(verified.json(), verified.page()).print(args.json)?;
    Ok(if verified.holds() {
        Exit::Done
    } else {
        Exit::Failed
    })
}

/// None if the head in the log is all there is to verify: the run has no branch, or has been reopened
/// and has left its branch behind.
fn branch_tip(remote: &Remote, run: &pb::Run, events: &[pb::Event]) -> Result<Option<String>> {
    let published = events.iter().rev().find_map(|event| match &event.kind {
        Some(Kind::BranchPublished(published)) => Some(published),
        _ => None,
    });
    let Some(published) = published else {
        return Ok(None);
    };
    let tip = remote.tip(&published.branch)?;
    if tip.is_none() && run.disposal() != Disposal::Discard {
        terminal::warn(format!("the branch {} has been deleted", published.branch));
    }
    Ok(tip.filter(|tip| *tip == run.head || *tip != published.head))
}

/// The first-parent commits that none of `bases` holds, oldest first, and their subjects.
fn history(git: &UserGit, bases: &[&str], tip: &str) -> Result<(Vec<Commit>, Vec<String>)> {
    let bases = Vec::from_iter(bases.iter().map(|base| format!("^{base}")));
    let mut arguments = vec![
        "--no-replace-objects",
        "rev-list",
        "--first-parent",
        "--reverse",
        "--no-commit-header",
        "--format=%H %T %P%x09%s",
        "--end-of-options",
        tip,
    ];
    arguments.extend(bases.iter().map(String::as_str).chain(["--"]));
    let listed = git.text(&arguments)?;
    let lines = listed.lines().filter_map(|line| line.split_once('\t'));
    let commits = lines.map(|(shas, subject)| {
        let mut shas = shas.split_whitespace().map(String::from);
        let commit = Commit {
            sha: shas.next().unwrap_or_default(),
            tree: shas.next().unwrap_or_default(),
            parents: shas.collect(),
        };
        (commit, subject.to_owned())
    });
    Ok(commits.unzip())
}
