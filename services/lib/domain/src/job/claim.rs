//! Claiming a job. A lease fences every worker but the newest.

use subcrew_proto::{self as pb, RefusalCode, Role, SetbackKind, event::Kind};

use crate::{
    Board,
    board::Job,
    draft::{Decided, Draft, refusal},
    ids::{JobId, Lease},
    job::setback::MOST_INTERRUPTIONS,
};

fn open(board: &Board, id: JobId) -> Decided<&Job> {
    let over = || refusal(RefusalCode::JobOver, format!("job {} is over", id.0));
    board.jobs.get(&id).ok_or_else(over)
}

fn superseded(id: JobId) -> pb::Refusal {
    let message = format!("job {} has gone to another worker", id.0);
    refusal(RefusalCode::Superseded, message)
}

/// The job, if `lease` is its current one.
pub fn leased(board: &Board, id: JobId, lease: Lease) -> Decided<&Job> {
    let job = open(board, id)?;
    match &job.claim {
        Some(claim) if claim.lease == lease => Ok(job),
        _ => Err(superseded(id)),
    }
}

pub fn claim(draft: &mut Draft, claim: &pb::ClaimJob) -> Decided {
    let job = open(&draft.board, JobId(claim.job))?.clone();
    let node = draft.node(job.node);
    match &job.claim {
        Some(held) if held.message != claim.message => {
            let message = format!("job {} came by another message", claim.job);
            return Err(refusal(RefusalCode::JobOver, message));
        }
        // The same delivery can come again: a server that crashes may forget that it made it.
        Some(held) if claim.delivery < held.delivery => return Err(superseded(job.id)),
        Some(held)
            if !job.is_branch_action() && node.setbacks.interruptions >= MOST_INTERRUPTIONS =>
        {
            let lost = pb::Setback {
                silent_since_ms: held.time.0,
                ..pb::Setback::new(SetbackKind::Interrupted, "its worker fell silent")
            };
            return draft.end_with_setback(node.id, lost, Default::default());
        }
        _ => {}
    }
    let role = job.kind.role(node.review_kind());
    let ongoing = node.task().and_then(|task| task.conversation.as_ref());
    let conversation = match (role, ongoing) {
        (None, _) => String::new(),
        (Some(Role::Implementer), Some(ongoing)) if ongoing.host == claim.host => {
            ongoing.id.clone()
        }
        // Every reviewer is fresh, and so is an implementer on a host that lacks the conversation.
        _ => draft.ids.conversation(),
    };
    let claimed = pb::JobClaimed {
        job: claim.job,
        lease: draft.board.last_lease.0 + 1,
        host: claim.host.clone(),
        message: claim.message,
        delivery: claim.delivery,
        role: role.unwrap_or_default().into(),
        conversation,
        supersedes: job.claim.map_or(0, |held| held.lease.0),
        ..Default::default()
    };
    draft.emit(node.id, Kind::JobClaimed(claimed))
}
