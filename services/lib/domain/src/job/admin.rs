//! Ending one job by hand. Its worker loses its lease, and the task no fix round.

use subcrew_proto::{self as pb, RefusalCode, SetbackKind};

use crate::{
    board::Job,
    draft::{Decided, Draft, refusal, wrong_state},
    ids::JobId,
};

fn find(draft: &Draft, number: u32) -> Decided<Job> {
    let hint = "`subcrew admin jobs` lists those that are open";
    match draft.board.jobs.get(&JobId(number)) {
        Some(job) => Ok(job.clone()),
        None if (1..=draft.board.last_job.0).contains(&number) => {
            wrong_state(format!("job {number} is over; {hint}"))
        }
        None => Err(refusal(
            RefusalCode::NotFound,
            format!("this project has no job {number}; {hint}"),
        )),
    }
}

pub fn retry(draft: &mut Draft, retry: &pb::RetryJob) -> Decided {
    let job = find(draft, retry.job)?;
    if job.is_branch_action() {
        return wrong_state(format!(
            "job {} finishes or hands over a run, which is tried once; cancel it, and ask again",
            retry.job
        ));
    }
    let setback = pb::Setback::new(SetbackKind::Interrupted, "an admin had it retried");
    draft.abort_job(&job, setback)
}

pub fn cancel(draft: &mut Draft, cancel: &pb::CancelJob) -> Decided {
    let job = find(draft, cancel.job)?;
    let setback = pb::Setback::new(SetbackKind::NeedsPerson, "an admin cancelled it");
    draft.abort_job(&job, setback)
}
