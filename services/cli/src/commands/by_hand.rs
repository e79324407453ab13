//! `take` and `submit`: a person does a task, in a worktree of their own repository.

mod worktree;

use subcrew_proto::{self as pb, event::Kind};
use subcrew_view::node::handle;

use super::steer::{Decision, NodeArgs};
use crate::{
    error::{Error, Result, failed, usage},
    follow::Watch,
    project_of,
    remote::Remote,
    session::{Client, Session},
    signals, terminal,
    view::short,
};
use worktree::Worktree;
pub use worktree::{is_in_a_worktree, remove_submitted};

async fn story(session: &mut Session, node: &str) -> Result<(pb::Node, Vec<Kind>)> {
    let request = pb::GetNodeRequest {
        project: session.project(),
        node: node.into(),
    };
    let found = session.call(request, Client::get_node).await?;
    let kinds = found.events.into_iter().filter_map(|it| it.event?.kind);
    Ok((found.node.unwrap_or_default(), kinds.collect()))
}

/// The work that a person was last given, unless the task has moved on since.
fn handed_out(events: &[Kind]) -> Option<&pb::WorkHandedOut> {
    events.iter().rev().find_map(|kind| match kind {
        Kind::WorkHandedOut(out) => Some(Some(out)),
        Kind::TaskTaken(_) | Kind::WorkHandedIn(_) | Kind::NodeClosed(_) => Some(None),
        _ => None,
    })?
}

/// Returns the run once `is_over` holds for the node, or a person has been asked about it.
async fn wait_for(
    session: &mut Session,
    (run, node): (&str, &str),
    is_over: impl Fn(&pb::Node) -> bool,
) -> Result<pb::Run> {
    let mut watch = Watch::new(run);
    let waiting = async {
        loop {
            let (run, _) = watch.next(session).await?;
            let task = run.tasks.iter().find(|task| task.id == node);
            let is_asked = run.asks.iter().any(|ask| ask.node == node);
            if is_asked || task.is_none_or(|it| it.stage() != pb::Stage::Implement || is_over(it)) {
                return Ok(run);
            }
        }
    };
    let interrupted =
        Error::interrupted("Interrupted.").hint("`subcrew status` shows what became of it");
    signals::interruptible(waiting, interrupted).await
}

pub async fn take(Decision { args, seen }: Decision<NodeArgs>) -> Result<()> {
    let (mut session, repository) = project_of::checkout(&args.node).await?;
    session.seen_seq = seen.unwrap_or(0);
    let request = pb::TakeNodeRequest {
        write: session.write(),
        node: args.node,
        environment: session.environment()?,
    };
    let pb::TakeNodeResponse { run, node } = session.call(request, Client::take_node).await?;
    wait_for(&mut session, (&run, &node), |_| false).await?;
    let (task, events) = story(&mut session, &node).await?;
    let name = handle(&task);
    let out = handed_out(&events).ok_or_else(|| {
        failed!("the work of task {name} could not be handed to you")
            .hint(format!("`subcrew status {run}` says why"))
    })?;
    let remote = Remote::of(&repository, &session)?;
    [&out.commit, &out.base]
        .into_iter()
        .try_for_each(|it| remote.bring(it))?;
    let worktree = Worktree::of(&repository, &run, &node)?;
    worktree.fill(out)?;
    terminal::say(format!(
        "Task {name} is yours, and no agent works on it. `subcrew show {node}` has its brief. When \
         you are done, `subcrew submit {node}` sends this worktree to the check and both reviews:"
    ));
    terminal::print_document(&format!("{}\n", worktree.path.display()))
}

pub async fn submit(args: NodeArgs) -> Result<()> {
    let (mut session, repository) = project_of::checkout(&args.node).await?;
    let (task, events) = story(&mut session, &args.node).await?;
    let (run, node, name) = (&task.run, &task.id, handle(&task));
    let worktree = Worktree::of(&repository, run, node)?;
    if handed_out(&events).is_none() || !worktree.exists() {
        return Err(
            usage!("task {name} is not taken here").hint(format!("`subcrew take {node}` takes it"))
        );
    }
    let (_, history) = session.history(run).await?;
    let commit = worktree.commit(&task.title, &copied(&history))?;
    worktree.publish(&commit, &Remote::of(&repository, &session)?)?;
    let request = pb::SubmitWorkRequest {
        write: session.write(),
        node: node.clone(),
        commit: commit.clone(),
    };
    session.call(request, Client::submit_work).await?;
    let is_held = |it: &pb::Node| it.activity() == pb::Activity::HeldUp || it.rounds > task.rounds;
    let after = wait_for(&mut session, (run, node), is_held).await?;
    let (_, events) = story(&mut session, node).await?;
    match after.asks.iter().find(|ask| ask.node == *node) {
        Some(ask) if handed_out(&events).is_some() => Err(Error::usage(ask.question.trim())),
        _ => terminal::print_line(format!(
            "Submitted {} as task {name}. It goes to the check and both reviews; `subcrew wait {run}` follows the run.",
            short(&commit)
        )),
    }
}

/// The files that the run copies into worktrees, and never commits.
fn copied(events: &[pb::LoggedEvent]) -> Vec<String> {
    let configs = events
        .iter()
        .filter_map(|it| match it.event.as_ref()?.kind.as_ref()? {
            Kind::RunStarted(started) => started.config.as_ref(),
            Kind::ConfigChanged(changed) => changed.config.as_ref(),
            _ => None,
        });
    configs
        .flat_map(|it| &it.workspace)
        .flat_map(|it| it.copy.clone())
        .collect()
}
