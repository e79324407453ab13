//! Events of jobs and their leases.

pub mod consult;

use subcrew_proto::{self as pb, JobKind, SetbackKind};

use crate::{
    Board,
    board::{Activity, Claim, Conversation, Flow, Job, Run, given},
    ids::{JobId, Lease, NodeId, Time},
};

pub fn request(board: &mut Board, node: NodeId, request: &pb::JobRequested) -> Option<()> {
    let id = JobId(request.job);
    let job = Job {
        id,
        node,
        kind: request.kind(),
        bound: given(&request.host).zip(Some(Time(request.deadline_ms))),
        requested: (request.time_ms != 0).then_some(Time(request.time_ms)),
        claim: None,
        action: Some(request.errand()).filter(|&action| action != pb::Errand::Unspecified),
        onto: given(&request.onto),
        arrived: request.arrived.clone(),
        environment: given(&request.environment),
        repeats: (request.failed_check.clone()).map(|check| (JobId(request.first_job), check)),
    };
    let is_branch_action = job.is_branch_action();
    board.jobs.insert(id, job);
    board.last_job = id;
    if is_branch_action {
        return Some(());
    }
    board.change(node, |node, run| {
        if request.kind().needs_agent() {
            run.last_turn = id;
        }
        node.held_up = None;
        (node.activity == Activity::Free).then_some(())?;
        node.activity = Activity::Job(id);
        if let Some(task) = node.task_mut() {
            task.parked &= request.kind() == JobKind::HandOut;
        }
        Some(())
    })
}

pub fn claim(board: &mut Board, node: NodeId, claimed: &pb::JobClaimed) -> Option<()> {
    let lease = Lease(claimed.lease);
    let job = board.jobs.get_mut(&JobId(claimed.job))?;
    let superseded = job.claim.replace(Claim {
        lease,
        time: Time(claimed.time_ms),
        host: claimed.host.clone(),
        message: claimed.message,
        delivery: claimed.delivery,
        conversation: claimed.conversation.clone(),
    });
    let implements = job.kind == JobKind::Implement;
    board.last_lease = lease;
    if job.is_branch_action() {
        return Some(());
    }
    board.change(node, |node, run| {
        node.setbacks.interruptions += u32::from(superseded.is_some());
        if let Flow::Review(review) = &mut node.flow {
            review.commit = Some(run.head.clone());
        }
        if implements {
            let task = node.task_mut()?;
            // Until the turn has its reply, it counts as one that may have saved work without one.
            task.interrupted.push(lease);
            (task.heard, task.new_brief) = (task.told.len(), false);
            let same = task.conversation.take();
            let same = same.filter(|known| known.id == claimed.conversation);
            task.conversation = Some(Conversation {
                id: claimed.conversation.clone(),
                host: claimed.host.clone(),
                turns: same.map_or(0, |known| known.turns) + 1,
            });
        }
        Some(())
    })
}

pub fn end(board: &mut Board, node: NodeId, ended: &pb::JobEnded) -> Option<()> {
    let job = board.jobs.remove(&JobId(ended.job))?;
    if job.is_branch_action() {
        return Some(());
    }
    board.change(node, |node, run| {
        spend(run, ended.unrecorded_usage());
        if run.accepted && node.id != run.id {
            run.work_ms = run.work_ms.saturating_add(ended.ran_ms);
        }
        node.activity = Activity::Free;
        let setbacks = &mut node.setbacks;
        match ended.setback.as_ref().map(pb::Setback::kind) {
            None => *setbacks = Default::default(),
            Some(SetbackKind::RateLimit) => setbacks.rate_limits += 1,
            Some(SetbackKind::Outage) => setbacks.outages += 1,
            Some(SetbackKind::Interrupted) => setbacks.interruptions += 1,
            // No agent started, so the claim was no turn.
            Some(SetbackKind::Throttled) if job.kind == JobKind::Implement => {
                let task = node.task_mut()?;
                task.interrupted.retain(|lease| lease.0 != ended.lease);
                task.conversation = task.conversation.take().and_then(|held| {
                    let turns = held.turns.checked_sub(1).filter(|&turns| turns > 0)?;
                    Some(Conversation { turns, ..held })
                });
            }
            Some(SetbackKind::Throttled | SetbackKind::SpendCap) => {}
            Some(SetbackKind::Crash | SetbackKind::NeedsPerson | SetbackKind::Unspecified) => {
                setbacks.crashes += 1
            }
        }
        Some(())
    })
}

pub fn record_usage(board: &mut Board, node: NodeId, used: &pb::UsageRecorded) -> Option<()> {
    board.change(node, |_, run| used.usage.map(|usage| spend(run, usage)))
}

fn spend(run: &mut Run, usage: pb::Usage) {
    let usd = usage.cost_usd.filter(|&usd| usd > 0.0).unwrap_or(0.0);
    run.spent_usd += usd;
    if run.accepted {
        run.work_usd += usd;
    }
}

pub fn back_off(board: &mut Board, node: NodeId, retry: &pb::RetryScheduled) -> Option<()> {
    let due = Time(retry.due_ms);
    board.edit(node, |node| node.activity = Activity::BackingOff(due))
}
