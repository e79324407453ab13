//! Reporting on a job: its one outcome, and then whatever follows from its result.

use subcrew_proto::{self as pb, JobKind, SetbackKind, report::Result as Done};

use crate::{
    draft::{Decided, Draft, refusal},
    ids::{JobId, Lease},
    job::claim::leased,
};

pub fn report(draft: &mut Draft, command: &pb::ReportJob) -> Decided {
    let job = leased(&draft.board, JobId(command.job), Lease(command.lease))?.clone();
    let report = command.report.clone().unwrap_or_default();
    draft.record_notices(job.node, &report.notices)?;
    if job.is_branch_action() {
        return draft.on_action_report(&job, report.result);
    }
    let ended = pb::JobEnded {
        usage: report.usage,
        usage_recorded: report.usage_recorded,
        agent: subcrew_analysis::text::one_line(&report.agent),
        transcript_blob: report.transcript_blob,
        ..Default::default()
    };
    if let Some(Done::Setback(setback)) = report.result {
        return draft.end_with_setback(job.node, setback, ended);
    }
    let (before, emitted) = (draft.board.clone(), draft.events.len());
    draft.end_job(job.node, ended.clone())?;
    let taken = match (job.kind, report.result) {
        (JobKind::ReadPlan, Some(Done::Plan(plan))) => match draft.node(job.node).task() {
            Some(_) => draft.on_expansion_read(job.node, plan),
            None => draft.on_plan_read(job.node, plan),
        },
        (
            JobKind::Plan
            | JobKind::Answer
            | JobKind::Research
            | JobKind::Synthesize
            | JobKind::Summarize,
            Some(Done::Consult(reply)),
        ) => draft.on_consult_report(job.node, job.kind, reply),
        (JobKind::Implement, Some(Done::Implement(turn))) => {
            draft.on_implement_report(job.node, turn)
        }
        (JobKind::Check, Some(Done::Check(check))) => draft.on_check_report(job.node, check),
        (JobKind::Review, Some(Done::Review(review))) => draft.on_review_report(job.node, review),
        (JobKind::Merge, Some(Done::Merge(merge))) => draft.on_merge_report(job.node, merge),
        (JobKind::Publish, Some(Done::Publish(_))) => draft.on_publish_report(job.node),
        (JobKind::Locate, Some(Done::Locate(found))) => draft.on_locate_report(job.node, found),
        (JobKind::HandOut, Some(Done::HandOut(out))) => draft.on_hand_out_report(job.node, out),
        (JobKind::HandIn, Some(Done::HandIn(work))) => draft.on_hand_in_report(job.node, work),
        (JobKind::Sync, Some(Done::Sync(sync))) => draft.on_sync_report(job.node, sync),
        _ => Err(unusable("it is not of the job's kind")),
    };
    // Refusing an unusable report would leave its job open for ever, so it counts as a crash.
    taken.or_else(|refusal| {
        draft.board = before;
        draft.events.truncate(emitted);
        draft.touched.clear();
        let words = format!("the worker's report cannot be used: {}", refusal.message);
        let crash = pb::Setback::new(SetbackKind::Crash, words);
        draft.end_with_setback(job.node, crash, ended)
    })
}

pub fn report_wait(draft: &mut Draft, wait: &pb::ReportWait) -> Decided {
    let node = leased(&draft.board, JobId(wait.job), Lease(wait.lease))?.node;
    let (job, waits) = (wait.job, wait.waits);
    draft.emit(
        node,
        pb::event::Kind::JobWaited(pb::JobWaited { job, waits }),
    )
}

/// Refuses a report that no working worker would send.
pub fn unusable(why: &str) -> pb::Refusal {
    refusal(pb::RefusalCode::Invalid, why)
}
