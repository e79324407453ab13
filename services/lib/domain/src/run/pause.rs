//! Pausing and resuming a run.

use subcrew_proto::{self as pb, Word, event::Kind};

use crate::{
    board::{Run, Step},
    draft::{Decided, Draft, wrong_state},
};

/// Jobs under way are finished. Those that are only queued are taken back.
pub fn pause(draft: &mut Draft, pause: &pb::PauseRun) -> Decided {
    let run = draft.find_run(&pause.run)?;
    check_not_ended(&run)?;
    if run.paused.is_some() {
        return Ok(());
    }
    let reason = "a person paused it".into();
    draft.emit(run.id, Kind::RunPaused(pb::RunPaused { reason }))?;
    draft.cancel_jobs(run.id, |job| {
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
