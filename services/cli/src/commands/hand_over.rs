//! `handoff` and `pickup`: a run moves to another installation through git alone.

use std::path::PathBuf;

use subcrew_client::run_input::{HandedOver, RunInput};
use subcrew_git::{Sha, Update, UserGit};
use subcrew_proto::{Errand, HAND_OVER_FILE, MAX_HAND_OVER_BYTES};

use super::run::{self, Allow};
use crate::{
    branch_action,
    error::{Error, Exit, Result, failed, usage},
    project::Repository,
    remote::Remote,
    terminal, view,
};

#[derive(clap::Args)]
pub struct Handoff {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
    /// In local mode: do not push the branch to origin
    #[arg(long)]
    no_push: bool,
}

#[derive(clap::Args)]
pub struct Pickup {
    /// The branch that `subcrew handoff` printed; it is fetched from origin unless it is here
    branch: String,
    /// Taken for scripts that give it to `run` too; it changes nothing
    #[arg(long = "yes", short = 'y', hide = true)]
    _yes: bool,
    #[command(flatten)]
    allow: Allow,
    /// Start the run and return
    #[arg(long)]
    detach: bool,
    /// The configuration [default: the nearest subcrew.toml, from this folder up]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

pub async fn handoff(args: Handoff) -> Result<()> {
    let (mut session, repository) =
        crate::project_of::checkout(args.run.as_deref().unwrap_or_default()).await?;
    let id = session.run(&args.run.unwrap_or_default()).await?.id;
    let over = branch_action::run(&mut session, &id, Errand::HandOver, "").await?;
    if !over.fault.is_empty() {
        return Err(
            failed!("run {id} was not handed over: {}", over.fault).hint(format!(
                "try again, or go on here with `subcrew resume {id}`"
            )),
        );
    }
    let (git, branch) = (&repository.git, &over.branch);
    terminal::print_line(branch)?;
    let first = match Remote::of(&repository, &session)?.is_elsewhere() {
        true => "",
        false if args.no_push || git.origin().is_none() => "push or fetch the branch, and ",
        false => {
            // A second hand-over of the same run replaces the first.
            let name = git.branch_ref(branch)?;
            let seen = git.commit(&format!("refs/remotes/origin/{branch}"));
            let from = seen.as_deref().map(Sha::parse).transpose()?;
            let to = &Sha::parse(&locate(git, branch)?)?;
            let from = from.as_ref();
            git.push(name, Update::Move { from, to }).map_err(|error| {
                Error::from(error).hint(format!(
                    "the hand-over is made; only `git push origin {branch}` is left"
                ))
            })?;
            terminal::say("Pushed the branch to origin.");
            ""
        }
    };
    terminal::say(format!(
        "Run {id} is stopped here. To go on elsewhere, {first}run `subcrew pickup {branch}` there."
    ));
    Ok(())
}

pub async fn pickup(args: Pickup) -> Result<Exit> {
    let repository = Repository::here()?;
    let branch = args.branch.trim();
    let over = read(&repository, &locate(&repository.git, branch)?);
    let over = over.map_err(|error| {
        usage!("{branch} cannot be picked up: {}", error.cause).hints(error.hints)
    })?;
    let done = over
        .parsed
        .tasks
        .iter()
        .filter(|task| task.finished)
        .count();
    let all = view::counted(over.parsed.tasks.len(), "task");
    terminal::say(format!(
        "Picking up run {}, with {done} of {all} finished.",
        over.parsed.run
    ));
    let options = run::Args {
        // The plan was approved where the run began. To approve it here would lift all its open gates.
        yes: true,
        allow: args.allow,
        detach: args.detach,
        config: args.config,
        json: args.json,
        ..run::Args::default()
    };
    run::carry_out(&options, &RunInput::HandOver(Box::new(over)), &repository).await
}

/// The branch's tip.
fn locate(git: &UserGit, typed: &str) -> Result<String> {
    if let Some(tip) = git.commit(&git.branch_ref(typed)?) {
        return Ok(tip);
    }
    let branch = typed.strip_prefix("origin/").unwrap_or(typed);
    let tracking = format!("refs/remotes/origin/{branch}");
    let refspec = format!("+{}:{tracking}", git.branch_ref(branch)?);
    let fetched = match git.origin() {
        Some(_) => git
            .change(&["fetch", "--quiet", "--no-tags", "origin", &refspec])
            .map_err(Error::from),
        None => Err(Error::usage("there is no origin to fetch it from")),
    };
    let tip = git
        .commit(&tracking)
        .or_else(|| git.commit(&format!("refs/remotes/{typed}")));
    match (tip, fetched) {
        (Some(tip), Ok(())) => Ok(tip),
        (Some(tip), Err(error)) => {
            terminal::warn(format!(
                "taking {typed} as it was last fetched: {}",
                error.cause
            ));
            Ok(tip)
        }
        (None, fetched) => {
            let why = fetched.err().map(|error| error.cause).unwrap_or_default();
            Err(usage!("there is no branch {typed} here: {why}")
                .hint("`subcrew handoff` prints the branch, which must then be pushed"))
        }
    }
}

fn read(repository: &Repository, tip: &str) -> Result<HandedOver> {
    let (git, file) = (&repository.git, format!("{tip}:{HAND_OVER_FILE}"));
    let size = git
        .find(&["cat-file", "-s", &file])
        .and_then(|size| size.parse::<usize>().ok());
    let text = match size {
        None => Err(usage!("it has no {HAND_OVER_FILE}")
            .hint("give the branch that `subcrew handoff` printed")),
        Some(size) if size > MAX_HAND_OVER_BYTES => {
            let most = MAX_HAND_OVER_BYTES >> 20;
            Err(usage!("its {HAND_OVER_FILE} is over {most} MiB"))
        }
        Some(_) => Ok(git.text(&["cat-file", "blob", &file])?),
    }?;
    let again = |cause: String| Error::usage(cause).hint("have the run handed over again");
    let parsed = subcrew_planner::hand_over::read(&text).map_err(again)?;
    let message = git.text(&[
        "rev-list",
        "--max-count=1",
        "--first-parent",
        "--grep=^Subcrew-Finished: ",
        "--format=%B",
        tip,
        "--",
    ])?;
    // The board does the same, but could only fail a run that has started.
    let mut tasks = subcrew_planner::hand_over::tasks(&parsed);
    subcrew_domain::keep_gates(&mut tasks, &message).map_err(again)?;
    for (what, commit, later) in [
        ("head", &parsed.head, tip),
        ("base", &parsed.base, &parsed.head),
    ] {
        if !git.contains(later, commit) {
            return Err(again(format!(
                "{HAND_OVER_FILE} names the {what} {commit}, which is not in the history of {later}"
            )));
        }
    }
    // A file that named a later base would hide the commits before it from the gates and the review.
    let base = git
        .find(&["merge-base", &repository.head()?, &parsed.base])
        .ok_or_else(|| {
            Error::usage("it shares no history with HEAD")
                .hint("use a whole clone of the same project")
        })?;
    if base != parsed.base {
        terminal::warn(format!(
            "HEAD lacks the run's base, {}. The commits since {} count as part of the change, and \
             `subcrew verify` will name them. To avoid that, cancel, and pick up from a branch that has them",
            view::short(&parsed.base),
            view::short(&base)
        ));
    }
    Ok(HandedOver {
        text,
        parsed,
        message,
        base,
    })
}
