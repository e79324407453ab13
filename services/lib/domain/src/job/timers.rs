//! Timers, and hosts that are gone.

use subcrew_proto::{self as pb, SetbackKind, event::Kind};

use crate::{
    board::Job,
    draft::{Decided, Draft},
};

pub fn tick(draft: &mut Draft, tick: &pb::Tick) -> Decided {
    let now = draft.now.0;
    let retries: Vec<_> = draft.board.retries().collect();
    for (id, _) in retries.into_iter().filter(|&(_, due)| due <= now) {
        draft.emit(id, Kind::RetryDue(pb::RetryDue {}))?;
    }
    crate::schedule::rules::fire_due(draft)?;
    interrupt(draft, "its host is gone or takes no jobs", 0, |job| {
        let claim = job.claim.as_ref();
        let is_held = claim.is_some_and(|claim| tick.held_leases.contains(&claim.lease.0));
        let host = job.overdue_on(now).filter(|_| !is_held);
        host.is_some_and(|host| tick.dead_hosts.iter().any(|dead| dead == host))
    })
}

/// A job that nobody has claimed is requested anew too: the host may have died holding its message.
pub fn release_host(draft: &mut Draft, release: &pb::ReleaseHost) -> Decided {
    interrupt(
        draft,
        "its host was restarted",
        release.last_alive_ms,
        |job| {
            let claim = job.claim.as_ref();
            claim.is_none_or(|claim| claim.host == release.host)
        },
    )
}

pub fn interrupt(
    draft: &mut Draft,
    words: &str,
    last_alive_ms: i64,
    lost: impl Fn(&Job) -> bool,
) -> Decided {
    for job in draft.board.jobs.clone().values().filter(|job| lost(job)) {
        let claimed_ms = job.claim.as_ref().map_or(0, |claim| claim.time.0);
        let setback = pb::Setback {
            silent_since_ms: last_alive_ms.max(claimed_ms),
            ..pb::Setback::new(SetbackKind::Interrupted, words)
        };
        draft.abort_job(job, setback)?;
    }
    Ok(())
}
