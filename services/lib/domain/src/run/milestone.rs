//! Which events are milestones. Each leaves a progress note on its run's root.

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, AskKind, MilestoneKind, Outcome, RunState, event::Kind};

use crate::{
    Board,
    board::{Flow, Node},
};

/// For an event that `node` has just taken in.
pub fn of(board: &Board, node: &Node, event: &Kind) -> Option<pb::Milestone> {
    let run = board.runs.get(&node.run?)?;
    let mut phase = String::new();
    let kind = match event {
        Kind::PlanAccepted(_) => MilestoneKind::WorkBegun,
        Kind::PhaseEnded(ended) => {
            phase = one_line(&ended.phase);
            MilestoneKind::PhaseEnded
        }
        Kind::NodeClosed(closed) if node.is_executable() => match closed.outcome() {
            // It came finished with a hand-over.
            Outcome::Success if !run.accepted && node.spec.progress.is_some() => return None,
            Outcome::Success => match node.flow {
                _ if node.is_lens() || node.has_tag("flow:summary") => return None,
                _ if run.only_reviews() => return None,
                Flow::Code(_) if node.merge.is_none() => MilestoneKind::TaskUnchanged,
                Flow::Code(_) => MilestoneKind::TaskMerged,
                Flow::Review(_) => MilestoneKind::ReviewApproved,
                Flow::Consult(_) => MilestoneKind::TaskReported,
                Flow::Manual | Flow::Root | Flow::Ask(_) | Flow::Sync(_) => return None,
            },
            Outcome::Expanded => MilestoneKind::TaskDivided,
            Outcome::Failure | Outcome::NeedsWork => MilestoneKind::TaskFailed,
            Outcome::Skipped | Outcome::Unspecified => return None,
        },
        Kind::AskOpened(ask) if ask.kind() != AskKind::Plan => MilestoneKind::AskOpened,
        Kind::RunStateChanged(changed) => match changed.state() {
            RunState::Succeeded => MilestoneKind::RunSucceeded,
            RunState::Failed => MilestoneKind::RunFailed,
            RunState::Cancelled => MilestoneKind::RunCancelled,
            RunState::Unspecified | RunState::Running | RunState::Waiting | RunState::Paused => {
                return None;
            }
        },
        _ => return None,
    };
    let planned = Some(one_line(&run.plan.title)).filter(|title| !title.is_empty());
    let next = run.lists.open.get_min();
    Some(pb::Milestone {
        kind: kind.into(),
        node: Some(node.label()),
        phase,
        run_title: planned.unwrap_or_else(|| one_line(&board.node(run.id).spec.title)),
        closed: run.tasks.saturating_sub(run.lists.open.len()) as u32,
        total: run.tasks as u32,
        next: next.map(|&(_, id)| board.node(id).label()),
        plan_accepted: run.accepted,
        branch: run.published.is_some().then(|| run.branch()),
    })
}
