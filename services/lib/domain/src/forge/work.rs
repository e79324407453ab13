//! What the forge service is to do now, worked out from the board alone.

use subcrew_proto::{
    self as pb, IssueStep, Outcome, PullRequestState, ReplyKind, RunState, run_work::Reply,
};

use crate::{
    Board,
    board::{Run, Schedule, Step},
    forge::state::{OnForge, repository_key},
    ids::NodeId,
};

pub fn read(board: &Board, asked: &pb::ReadForgeWork) -> pb::ForgeWork {
    let all = asked.run.is_empty() && asked.schedule.is_empty();
    let run = NodeId::parse(&asked.run);
    let runs = board.forges.attended.iter();
    let runs = runs.filter(|&&id| all || Some(id) == run);
    let due = board.schedules.values().filter(|it| it.looks_for_issues);
    let due = due.filter(|it| all || it.spec.name == asked.schedule);
    pb::ForgeWork {
        runs: runs.map(|&id| of_run(board, id)).collect(),
        schedules: due.map(|it| of_schedule(board, it)).collect(),
    }
}

fn of_schedule(board: &Board, schedule: &Schedule) -> pb::ScheduleWork {
    let spec = &schedule.spec;
    let pull_request = spec.search.as_ref().and_then(|it| it.pull_request.as_ref());
    let key = repository_key(pull_request.and_then(|it| it.forge.as_ref()));
    let taken = board.forges.issues.get(&key).into_iter();
    pb::ScheduleWork {
        name: spec.name.clone(),
        remote: spec.run.iter().map(|run| run.remote.as_str()).collect(),
        search: spec.search.clone(),
        taken: taken.flat_map(|it| it.keys().copied()).collect(),
    }
}

fn of_run(board: &Board, id: NodeId) -> pb::RunWork {
    let (run, on) = (&board.runs[&id], &board.forges.runs[&id]);
    pb::RunWork {
        run: id.to_string(),
        remote: run.started.remote.clone(),
        schedule: run.started.schedule.clone(),
        issue: on.issue.clone(),
        progress: new_progress(run, on),
        spec: Some(on.spec.clone()),
        request: on.requests,
        is_wanted: on.state == PullRequestState::Wanted,
        published: on.published.clone(),
        publish: match is_to_publish(run, on) {
            true => run.head.to_string(),
            false => String::new(),
        },
        judge: is_to_judge(on),
        replies: replies(board, run, on),
        watch: on.is_watched() && on.published.is_some(),
        takes_feedback: takes_feedback(board, id),
        taken: on.taken.iter().cloned().collect(),
        has_fault: on.fault.is_some(),
    }
}

pub fn is_needed(board: &Board, id: NodeId) -> bool {
    let (run, on) = (&board.runs[&id], &board.forges.runs[&id]);
    on.is_watched() && on.published.is_some()
        || on.is_live() && run.step != Step::Ended && (on.spec.watch || on.published.is_none())
        || is_to_publish(run, on)
        || is_to_judge(on)
        || on.revision.is_some()
        || new_progress(run, on).is_some()
}

fn has_succeeded(run: &Run) -> bool {
    run.step == Step::Ended && run.state == RunState::Succeeded
}

fn is_up_to_date(run: &Run, on: &OnForge) -> bool {
    (on.published.as_ref()).is_some_and(|it| run.head == it.head)
}

/// Only what has passed the final review is pushed, unless a person asks for the run as it is.
fn is_to_publish(run: &Run, on: &OnForge) -> bool {
    let has_branch = run.step == Step::Ended && run.published.is_some();
    match on.state {
        PullRequestState::Wanted => has_branch && (has_succeeded(run) || on.as_it_is),
        PullRequestState::Open => {
            has_branch && on.spec.watch && has_succeeded(run) && !is_up_to_date(run, on)
        }
        _ => false,
    }
}

fn is_to_judge(on: &OnForge) -> bool {
    on.state == PullRequestState::Open && !on.is_judged
}

/// One revision at a time, and each on what the pull request shows.
pub fn takes_feedback(board: &Board, id: NodeId) -> bool {
    let (run, on) = (&board.runs[&id], &board.forges.runs[&id]);
    on.spec.watch
        && on.state == PullRequestState::Open
        && on.revision.is_none()
        && has_succeeded(run)
        && is_up_to_date(run, on)
        && board.branch_action(id).is_none()
}

/// None until the revision is pushed, or it is clear that it will not be.
fn replies(board: &Board, run: &Run, on: &OnForge) -> Vec<Reply> {
    let Some(revision) = &on.revision else {
        return Vec::new();
    };
    let task = board.node(revision.task);
    let is_pushed = has_succeeded(run) && is_up_to_date(run, on);
    let is_cancelled = run.state == RunState::Cancelled;
    let kind = match task.outcome {
        _ if task.withdrawn => ReplyKind::TooLate,
        Some(Outcome::Skipped) if is_pushed => ReplyKind::Skipped,
        Some(Outcome::Success) if is_pushed && task.merge.is_none() => ReplyKind::NoChange,
        _ if is_pushed => ReplyKind::Fixed,
        _ if run.step == Step::Ended && run.state == RunState::Failed => ReplyKind::Failed,
        _ if is_cancelled || !on.is_live() && run.step == Step::Ended => ReplyKind::TooLate,
        _ => return Vec::new(),
    };
    let reply = |(item, feedback): &(u32, pb::Feedback)| Reply {
        feedback: Some(feedback.clone()),
        kind: kind.into(),
        task: revision.task.to_string(),
        item: *item,
    };
    revision.unanswered.iter().map(reply).collect()
}

/// What the issue's comment should show, if it shows something else.
fn new_progress(run: &Run, on: &OnForge) -> Option<pb::ProgressPosted> {
    let posted = on.progress.as_ref()?;
    let step = match (on.state, run.state) {
        (PullRequestState::Merged, _) => IssueStep::Merged,
        (PullRequestState::Closed | PullRequestState::BranchDeleted, _) => IssueStep::Closed,
        (_, RunState::Succeeded) if run.published.is_none() => IssueStep::NoChange,
        (PullRequestState::Left, _) | (_, RunState::Cancelled) => IssueStep::Stopped,
        (_, RunState::Failed) => IssueStep::Failed,
        (_, RunState::Waiting | RunState::Paused) => IssueStep::Waiting,
        (_, RunState::Succeeded) if on.published.is_some() => IssueStep::Proposed,
        _ if run.accepted => IssueStep::Working,
        _ => IssueStep::Planning,
    };
    let total = if run.accepted { run.tasks } else { 0 };
    let progress = Some(pb::IssueProgress {
        step: step.into(),
        closed: total.saturating_sub(run.lists.open.len()) as u32,
        total: total as u32,
        pull_request_url: on.published.iter().map(|it| it.url.as_str()).collect(),
    });
    (progress != posted.progress).then_some(pb::ProgressPosted {
        comment: posted.comment,
        progress,
    })
}
