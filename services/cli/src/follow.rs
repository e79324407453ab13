//! Follows a run until it ends or needs a person.

mod in_place;

use std::{collections::BTreeSet, time::Duration};

pub use subcrew_client::watch::Watch;
use subcrew_proto::{self as pb, PullRequestState, RunState, Settlement};

use crate::{
    error::{Error, Exit, Result},
    session::Session,
    signals, terminal,
    view::{self, Progress},
};

/// Shows the run's progress, then its result.
pub async fn follow(session: &mut Session, watch: Watch, yes: bool, json: bool) -> Result<Exit> {
    let on_forge = watch.on_forge;
    let run = watch_until_still(session, watch, yes).await?;
    if !run.reviews.is_empty() && run.state().has_ended() {
        crate::commands::review::print(session, &run.id, json).await?;
        return Ok(exit(&run));
    }
    let attention = session.attention(&run).await?;
    let mut ending = view::ending(&run, &attention);
    ending.append(view::base_moved(&run, session.base_gain(&run)));
    if json {
        terminal::note(&ending);
        terminal::print_json(&view::json::ending(&run, &attention))?;
    } else {
        terminal::print(&ending)?;
    }
    Ok(if on_forge {
        exit_on_forge(&run)
    } else {
        exit(&run)
    })
}

/// The run has ended, but its pull request is still to come, or is watched.
fn goes_on(run: &pb::Run) -> bool {
    let has_ended_for_good = matches!(run.state(), RunState::Succeeded | RunState::Cancelled);
    has_ended_for_good && run.forge.as_ref().is_some_and(|forge| forge.attended)
}

/// A merge is a success even if it cut a revision short.
pub fn exit_on_forge(run: &pb::Run) -> Exit {
    match run.forge.as_ref().map(pb::ForgeStatus::state) {
        Some(PullRequestState::Merged) => Exit::Done,
        Some(PullRequestState::Closed | PullRequestState::BranchDeleted) => Exit::Failed,
        _ => exit(run),
    }
}

pub fn exit(run: &pb::Run) -> Exit {
    match run.state() {
        RunState::Succeeded => Exit::Done,
        RunState::Waiting | RunState::Paused => Exit::Waiting,
        RunState::Failed | RunState::Cancelled | RunState::Running | RunState::Unspecified => {
            Exit::Failed
        }
    }
}

/// [`until_still`], from which Ctrl-C detaches.
pub async fn watch_until_still(session: &mut Session, watch: Watch, yes: bool) -> Result<pb::Run> {
    let come_back = format!("subcrew wait {}", watch.run);
    let detached = Error::interrupted("Detached. The run goes on.").hint(format!(
        "`{}` follows it again, and `subcrew cancel` stops it",
        come_back.trim_end()
    ));
    signals::interruptible(until_still(session, watch, yes), detached).await
}

/// Shows the run's progress, and returns it once nothing moves. `yes` approves its plan.
pub async fn until_still(session: &mut Session, watch: Watch, yes: bool) -> Result<pb::Run> {
    let mut progress = Progress::new();
    let run = show(session, watch, yes, &mut progress).await;
    terminal::live::clear();
    run
}

async fn show(
    session: &mut Session,
    mut watch: Watch,
    yes: bool,
    progress: &mut Progress,
) -> Result<pb::Run> {
    let mut asked = BTreeSet::new();
    let mut disk = session.disk_watch();
    loop {
        let (run, events) = {
            let mut next = std::pin::pin!(watch.next(session));
            loop {
                match tokio::time::timeout(Duration::from_secs(1), &mut next).await {
                    Ok(next) => break next?,
                    Err(_) => {
                        disk.check();
                        progress.redraw();
                    }
                }
            }
        };
        progress.update(&run, &events);
        if let Some(ask) = plan_ask(&run).filter(|ask| yes && asked.insert(ask.id.clone())) {
            settle(session, ask, Settlement::Approve, String::new(), true).await?;
            watch.refresh();
            continue;
        }
        let mut asks = run.asks.iter().filter(|_| terminal::is_attended());
        if let Some(ask) = asks.find(|ask| asked.insert(ask.id.clone())) {
            terminal::live::clear();
            in_place::ask(session, &run, ask).await?;
            watch.refresh();
            continue;
        }
        if run.state() != RunState::Running && !(watch.on_forge && goes_on(&run)) {
            return Ok(run);
        }
    }
}

/// Approves a run's plan unseen, unless the run is past that. The ask opens only once the base has
/// been checked.
pub async fn accept_plan(session: &mut Session, run: &str) -> Result<()> {
    let mut watch = Watch::new(run);
    loop {
        let (run, _) = watch.next(session).await?;
        if let Some(ask) = plan_ask(&run) {
            return settle(session, ask, Settlement::Approve, String::new(), true).await;
        }
        // A goal's research comes before its plan.
        let planned = run.goal.is_empty() || !run.plan_blob.is_empty();
        let begun = |task: &pb::Node| {
            planned
                && !matches!(
                    task.activity(),
                    pb::Activity::Unspecified | pb::Activity::HeldUp
                )
        };
        let merged = run.head != run.base;
        if run.state() != RunState::Running || merged || run.tasks.iter().any(begun) {
            return Ok(());
        }
    }
}

fn plan_ask(run: &pb::Run) -> Option<&pb::Ask> {
    run.asks.iter().find(|ask| ask.kind() == pb::AskKind::Plan)
}

async fn settle(
    session: &mut Session,
    ask: &pb::Ask,
    how: Settlement,
    text: String,
    unseen: bool,
) -> Result<()> {
    match session.settle(&ask.id, how, text, unseen).await {
        // Someone else settled it first.
        Err(refusal) if refusal.exit() == Exit::Usage => terminal::warn(refusal.cause),
        settled => drop(settled?),
    }
    Ok(())
}
