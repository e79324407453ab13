//! Pausing and resuming a run.

use subcrew_proto::{self as pb, Word, event::Kind};

use crate::{
    board::{Run, Step},
    draft::{Decided, Draft, wrong_state},
    ids::NodeId,
};

/// Jobs under way are finished. Those that are only queued are taken back.
pub fn pause(draft: &mut Draft, pause: &pb::PauseRun) -> Decided {
    let run = draft.find_run(&pause.run)?;
    check_not_ended(&run)?;
    pause_because(draft, run.id, "a person paused it")
}

pub fn pause_because(draft: &mut Draft, run: NodeId, reason: &str) -> Decided {
    if draft.run_of(run).paused.is_some() {
        return Ok(());
    }
    let reason = reason.into();
    draft.emit(run, Kind::RunPaused(pb::RunPaused { reason }))?;
    draft.cancel_jobs(run, |job| {
        job.claim.is_none() && job.kind != pb::JobKind::HandOut
    })
}

pub fn resume(draft: &mut Draft, resume: &pb::ResumeRun) -> Decided {
    let run = draft.find_run(&resume.run)?;
    check_not_ended(&run)?;
    match run.paused {
        Some(_) => draft.emit(run.id, Kind::RunResumed(pb::RunResumed {})),
        None => Ok(()),
    }
}

pub fn check_not_ended(run: &Run) -> Decided {
    match run.step {
        Step::Ending(_) => wrong_state(format!("run {} is ending", run.id)),
        Step::Ended => wrong_state(format!("run {} has ended ({})", run.id, run.state.word())),
        _ => Ok(()),
    }
}
