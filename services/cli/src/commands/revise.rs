//! `revise` and `sync`: more work for a run, which is then followed.

use subcrew_proto as pb;
use subcrew_view::node::handle;

use super::steer::Decision;
use crate::{
    error::{Exit, Result, usage},
    follow::{self, Watch},
    own_branches,
    project::Repository,
    project_of,
    remote::Remote,
    session::Session,
    terminal, view,
};

#[derive(clap::Args, Clone, Copy, Default)]
pub struct Following {
    /// Return at once
    #[arg(long)]
    detach: bool,
    /// Print the result as one JSON document
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[command(override_usage = "subcrew revise [OPTIONS] [RUN] <TEXT>")]
pub struct Revise {
    /// The run's id, or a unique prefix of it [default: the latest]
    #[arg(value_name = "RUN", allow_hyphen_values = true)]
    first: Option<String>,
    /// What should change
    #[arg(allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    following: Following,
}

#[derive(clap::Args)]
pub struct Sync {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
    /// The branch to bring in [default: the one that the run started from]
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    #[command(flatten)]
    following: Following,
}

pub async fn revise(Decision { args, seen }: Decision<Revise>) -> Result<Exit> {
    let (reference, text) = match (args.first.unwrap_or_default(), args.text) {
        (run, Some(text)) => (run, text),
        (text, None) => (String::new(), text),
    };
    if text.starts_with('-') && !text.contains(char::is_whitespace) {
        return Err(usage!("there is no option {text}").hint("`subcrew revise --help` lists them"));
    }
    if reference.is_empty() && text.starts_with("sc-") && !text.contains(char::is_whitespace) {
        return Err(
            usage!("{text} looks like a run's id, and no text follows it").hint(format!(
                "say what should change, as in `subcrew revise {text} \"Also log the error\"`"
            )),
        );
    }
    let mut session = project_of::session(&reference).await?;
    session.seen_seq = seen.unwrap_or(0);
    let before = session.run(&reference).await?;
    own_branches::check_can_move(&session, &before)?;
    let added = session.revise(before.id.clone(), text).await?;
    let run = session.run(&added.run).await?;
    let task = run.tasks.iter().find(|task| task.id == added.node);
    let key = task.map_or(&*added.node, handle);
    terminal::say(format!("Added task {key} to run {}: {}", run.id, run.title));
    follow_from(&mut session, &before, args.following).await
}

pub async fn sync(Decision { args, seen }: Decision<Sync>) -> Result<Exit> {
    let reference = args.run.unwrap_or_default();
    let (mut session, repository) = project_of::checkout(&reference).await?;
    session.seen_seq = seen.unwrap_or(0);
    let run = session.run(&reference).await?;
    sync_with(&mut session, &repository, &run, args.branch, args.following).await
}

pub async fn sync_with(
    session: &mut Session,
    repository: &Repository,
    run: &pb::Run,
    branch: Option<String>,
    following: Following,
) -> Result<Exit> {
    let own = run.source.as_ref().map(|source| source.branch.clone());
    let branch = branch.or(own).unwrap_or_default();
    if !branch.is_empty() {
        let remote = Remote::of(repository, session)?;
        let tip = remote.tip(&branch)?.ok_or_else(|| {
            usage!("{} has no branch {branch}", session.remote()).hint("name another with --branch")
        })?;
        if repository.git.contains(&run.base, &tip) {
            let line = format!("Run {} has all of {branch} already.", run.id);
            let json = view::json::run(run);
            terminal::Shown::line(json, line).print(following.json)?;
            return Ok(Exit::Done);
        }
    }
    own_branches::check_base_stands(repository, run, &run.base, &branch)?;
    own_branches::check_can_move(session, run)?;
    session.sync(run.id.clone(), branch.clone()).await?;
    terminal::say(format!("Bringing {branch} into run {}.", run.id));
    follow_from(session, run, following).await
}

/// Follows what has happened since the run was as `before`.
async fn follow_from(session: &mut Session, before: &pb::Run, how: Following) -> Result<Exit> {
    session.seen_seq = 0;
    if !how.detach {
        let watch = Watch::after(&before.id, before.seq);
        return follow::follow(session, watch, false, how.json).await;
    }
    terminal::say(format!("`subcrew wait {}` follows it.", before.id));
    let json = view::json::run(&session.run(&before.id).await?);
    terminal::Shown::line(json, &before.id).print(how.json)?;
    Ok(Exit::Done)
}
