//! From events to the board. The same code serves live commands and replay.
//!
//! An event is a fact that was decided earlier, perhaps by other rules, so nothing here decides.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, Status, event::Kind};

use crate::{
    Board,
    ask::apply as ask,
    board::{Receipt, Stage, given},
    forge::apply as forge,
    gate::apply as gate,
    graph::apply as graph,
    ids::{Lease, NodeId},
    job::apply as job,
    moves::apply as moves,
    run::apply as run,
    schedule::apply as schedule,
    steer::apply as steer,
    task::apply as task,
};

/// An event that the board cannot take in. The board is then of no more use.
#[derive(Debug, thiserror::Error)]
pub enum ApplyError {
    #[error("the log has an event that this version of subcrew does not know; upgrade it")]
    Unknown,
    #[error("the event {event} cannot happen while {state}")]
    WrongTransition { state: String, event: String },
}

pub fn apply(board: &mut Board, event: &pb::Event) -> Result<(), ApplyError> {
    let kind = event.kind.as_ref().ok_or(ApplyError::Unknown)?;
    if let Kind::RunStarted(started) = kind
        && !started
            .stages
            .iter()
            .all(|&stage| Stage::ALL.map(i32::from).contains(&stage))
    {
        return Err(ApplyError::Unknown);
    }
    let applied = match (NodeId::parse(&event.node), kind) {
        (Some(id), _) => to_node(board, NodeId::parse(&event.run), id, kind)
            .and_then(|()| gate::apply(board, id, kind)),
        (None, Kind::MessagePosted(_) | Kind::TokenIssued(_) | Kind::TokenRevoked(_)) => Some(()),
        (None, Kind::LogRecovered(recovered)) => {
            board.last_lease = Lease(recovered.last_lease);
            Some(())
        }
        (None, _) => schedule::change(board, kind),
    };
    moves::note(board, &event.node, kind);
    applied.ok_or_else(|| ApplyError::WrongTransition {
        state: state_of(board, &event.node),
        event: shorten(&format!("{kind:?}"), 400),
    })
}

fn state_of(board: &Board, node: &str) -> String {
    match NodeId::parse(node).and_then(|id| board.nodes.get(&id)) {
        Some(it) if let Some(run) = board.runs.get(&it.id) => {
            format!("run {node} is at {:?}", run.step)
        }
        Some(it) => format!("{node} is at {:?} ({:?})", it.stage(), it.activity),
        None if node.is_empty() => "it names no node, or no known schedule".into(),
        None => format!("there is no node {node}"),
    }
}

/// None if the event cannot happen in the node's state.
fn to_node(board: &mut Board, run: Option<NodeId>, id: NodeId, kind: &Kind) -> Option<()> {
    match kind {
        Kind::RunStarted(started) => run::start(board, id, started),
        Kind::CheckFinished(_) | Kind::CheckRepeated(_) if run == Some(id) => {
            run::progress(board, id, kind)
        }
        Kind::PlanRead(_)
        | Kind::BaseCheckAbandoned(_)
        | Kind::PlanAccepted(_)
        | Kind::RunEnding(_)
        | Kind::BranchPublished(_)
        | Kind::RunStateChanged(_)
        | Kind::PlanReturned(_)
        | Kind::ReportDelivered(_)
        | Kind::RunLocated(_)
        | Kind::RunPaused(_)
        | Kind::RunResumed(_)
        | Kind::HostsAllowed(_)
        | Kind::ErrandEnded(_)
        | Kind::RunFinished(_)
        | Kind::PhaseEnded(_)
        | Kind::RunWarned(_)
        | Kind::SandboxBlocked(_)
        | Kind::BaseSynced(_)
        | Kind::RunReopened(_) => run::progress(board, id, kind),

        Kind::NodeCreated(created) => graph::edges::create(board, id, run, created),
        Kind::NodeAdopted(adopted) => graph::edges::adopt(board, id, run?, adopted),
        Kind::EdgeAdded(edge) => graph::edges::block(board, id, NodeId::parse(&edge.blocker)?),
        Kind::EdgeRemoved(edge) => graph::edges::unblock(board, id, NodeId::parse(&edge.blocker)?),
        Kind::ParentChanged(changed) => {
            graph::edges::set_parent(board, id, NodeId::parse(&changed.parent))
        }

        Kind::NodeEdited(edited) => graph::edit(board, id, edited),
        Kind::NodeClaimed(_) => board.edit(id, |node| node.status = Status::InProgress),
        Kind::StatusChanged(changed) => board.edit(id, |node| node.announced = *changed),
        Kind::MessagePosted(message) => graph::post(board, id, message),
        Kind::RisksRaised(_) | Kind::RisksAllowed(_) => board.nodes.get(&id)?.run.map(drop),
        Kind::StageEntered(_)
        | Kind::CheckFlaked(_)
        | Kind::JobWaited(_)
        | Kind::TokenIssued(_)
        | Kind::TokenRevoked(_) => Some(()),
        Kind::NodeReady(_) | Kind::RetryDue(_) => graph::free(board, id),
        Kind::NodeHeldUp(held) => board.edit(id, |node| node.held_up = given(&held.reason)),
        Kind::NodeStarted(started) => graph::start(board, id, started),
        Kind::JoinStarted(started) => graph::start_join(board, id, started),
        Kind::NodeClosed(closed) => graph::close(board, id, closed),
        Kind::NodeReopened(_) => graph::reopen(board, id),

        Kind::JobRequested(request) => job::request(board, id, request),
        Kind::JobClaimed(claim) => job::claim(board, id, claim),
        Kind::JobEnded(ended) => job::end(board, id, ended),
        Kind::UsageRecorded(used) => job::record_usage(board, id, used),
        Kind::RetryScheduled(retry) => job::back_off(board, id, retry),

        Kind::ImplementerReplied(_)
        | Kind::WorkSubmitted(_)
        | Kind::CheckFinished(_)
        | Kind::CheckRepeated(_)
        | Kind::NoChangeConfirmed(_)
        | Kind::ReviewFinished(_)
        | Kind::FixNeeded(_)
        | Kind::RoundStarted(_)
        | Kind::GateLifted(_)
        | Kind::MergeFailed(_)
        | Kind::TaskTaken(_)
        | Kind::WorkHandedOut(_)
        | Kind::WorkHandedIn(_)
        | Kind::MergeAccepted(_) => board.change(id, |node, run| task::progress(node, run, kind)),

        Kind::Consulted(reply) => {
            board.change(id, |node, run| job::consult::consulted(node, run, reply))
        }

        Kind::RulingGiven(given) => steer::give_ruling(board, id, given),
        Kind::ConfigChanged(changed) => steer::change_config(board, id, changed),
        Kind::TaskAmended(amended) => steer::amend_task(board, id, amended),
        Kind::RunAmended(amended) => steer::amend_run(board, id, amended),

        Kind::AskOpened(opened) => ask::open(board, id, opened),
        Kind::AskSettled(settled) => ask::settle(board, id, settled),

        Kind::IssueTaken(_)
        | Kind::ProgressPosted(_)
        | Kind::PullRequestWanted(_)
        | Kind::PullRequestPublished(_)
        | Kind::CommitJudged(_)
        | Kind::FeedbackTaken(_)
        | Kind::FeedbackAnswered(_)
        | Kind::ConflictTaken(_)
        | Kind::PullRequestEnded(_)
        | Kind::ForgeFaulted(_)
        | Kind::ForgeAttention(_) => forge::change(board, id, kind),

        Kind::ScheduleAdded(_)
        | Kind::ScheduleRemoved(_)
        | Kind::ScheduleFired(_)
        | Kind::LogRecovered(_)
        | Kind::IssuesListed(_) => None,
    }
}

impl Board {
    /// Takes in the project's next entry. One that the board holds already changes nothing.
    pub fn absorb(&mut self, position: u64, entry: &pb::Entry) -> Result<(), ApplyError> {
        if position <= self.position() {
            return Ok(());
        }
        for act in entry.acts() {
            for event in act.events {
                apply(self, event)?;
            }
            let mut events = act.events.iter();
            let first = events.find(|event| matches!(event.kind, Some(Kind::NodeCreated(_))));
            let receipt = Receipt {
                position,
                lease: self.last_lease,
                node: first.and_then(|event| NodeId::parse(&event.node)),
            };
            self.recent.remember(act.command_id, receipt);
        }
        for refused in &entry.refused {
            (self.recent).remember_refusal(&refused.command_id, &refused.refusal);
        }
        self.recent.position = position;
        Ok(())
    }
}
