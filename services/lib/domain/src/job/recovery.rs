//! Going on from a log that has lost its end, or that comes from a backup.

use subcrew_proto::{self as pb, event::Kind};

use crate::{
    board::Step,
    draft::{Decided, Draft},
    job::timers::interrupt,
    run::pause::pause_because,
};

/// Leases go on from the seconds since this time. A project uses far fewer than one a second, so that is
/// past every lost one, even if the same backup was restored before.
const EPOCH_SECONDS: i64 = 1_700_000_000;
/// For a clock that is wrong.
const FEWEST_SKIPPED: u32 = 100_000;

/// A lease that was used again would overwrite the transit ref that holds the lost one's work.
pub fn recover(draft: &mut Draft, recover: &pb::RecoverLog) -> Decided {
    let by_time = u32::try_from(draft.now.0 / 1000 - EPOCH_SECONDS).unwrap_or(0);
    let last_lease = by_time.max(draft.board.last_lease.0.saturating_add(FEWEST_SKIPPED));
    let recovered = Kind::LogRecovered(pb::LogRecovered { last_lease });
    draft.record(None, None, recovered)?;
    let runs = draft.board.active_runs();
    let runs = runs.filter(|run| recover.pause && !matches!(run.step, Step::Ending(_)));
    for run in Vec::from_iter(runs.map(|run| run.id)) {
        pause_because(draft, run, "the end of its log was lost")?;
    }
    interrupt(draft, "the log was recovered", 0, |_| true)
}
