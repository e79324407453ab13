//! What a person does with a run's work: keeps, merges, proposes or discards it, or hands it over.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, Disposal, Errand, JobKind, RunState, Word, event::Kind};

use crate::{
    board::{Node, Run, Step, given},
    draft::{Decided, Draft, invalid, wrong_state},
    ids::Sha,
};

pub fn finish(draft: &mut Draft, finish: &pb::FinishRun) -> Decided {
    let (run, disposal) = (draft.find_run(&finish.run)?, finish.disposal());
    check(&run, disposal)?;
    match disposal {
        _ if finish.dry => Ok(()),
        Disposal::Unspecified | Disposal::Discard => {
            invalid("a branch is kept, merged or proposed")
        }
        _ if !is_commit_or_empty(&finish.commit) => invalid("`commit` is no commit's whole SHA"),
        _ => {
            let finished = pb::RunFinished {
                commit: finish.commit.clone(),
                disposal: finish.disposal,
                target: shorten(&finish.target, 2000),
            };
            draft.emit(run.id, Kind::RunFinished(finished))
        }
    }
}

fn is_commit_or_empty(text: &str) -> bool {
    text.is_empty() || Sha::parse(text).is_ok()
}

pub fn check(run: &Run, disposal: Disposal) -> Decided {
    let id = run.id;
    let why = match () {
        () if run.step != Step::Ended => {
            format!("it has not ended; `subcrew wait {id}` follows it")
        }
        () if run.disposal == Disposal::Discard => format!(
            "its branch is discarded; `git branch {} {}` brings the work back",
            run.branch(),
            run.head
        ),
        () if run.published.is_none() => "it has no branch".into(),
        () if disposal == Disposal::Merge && run.state != RunState::Succeeded => format!(
            "it has not passed its final review ({}); merge {} yourself if you want it all the same",
            run.state.word(),
            run.branch()
        ),
        () => return Ok(()),
    };
    wrong_state(format!("run {id} cannot be finished so: {why}"))
}

pub fn request_action(draft: &mut Draft, asked: &pb::RunErrand) -> Decided {
    let run = draft.find_run(&asked.run)?;
    match draft.board.branch_action(run.id) {
        Some(job) if job.action == Some(asked.errand()) && job.onto == given(&asked.onto) => {
            return Ok(());
        }
        Some(_) => return wrong_state(busy(&run)),
        None => {}
    }
    let kind = match asked.errand() {
        Errand::Merge
            if Sha::parse(&asked.onto).is_err() || !is_commit_or_empty(&asked.arrived) =>
        {
            invalid("a merge needs a commit's whole SHA")
        }
        Errand::Merge => check(&run, Disposal::Merge).and(Ok(JobKind::Merge)),
        Errand::Discard => check(&run, Disposal::Discard).and(Ok(JobKind::Publish)),
        Errand::HandOver => stop_for_hand_over(draft, &run).and(Ok(JobKind::HandOver)),
        Errand::Unspecified => invalid("this scheduler does not know the action"),
    }?;
    let request = pb::JobRequested {
        errand: asked.errand,
        onto: asked.onto.clone(),
        arrived: asked.arrived.clone(),
        environment: asked.environment.clone(),
        ..Default::default()
    };
    draft.request_job(run.id, kind, request)
}

pub fn busy(run: &Run) -> String {
    format!(
        "run {} is being finished or handed over; try again in a moment",
        run.id
    )
}

/// Its agents are ended at once, and it stays paused, so that two installations never both go on.
fn stop_for_hand_over(draft: &mut Draft, run: &Run) -> Decided {
    // Reviews of whole changes are made anew elsewhere, and might not raise the gate again.
    let holds_a_review = |ask: &Node| {
        let about = ask.asks_about().map(|id| draft.board.node(id));
        about.is_some_and(|node| node.is_review() && !node.gates.open.is_empty())
    };
    let why = match (run.step, run.state) {
        _ if !run.accepted => "its plan is not approved",
        _ if run.only_reviews() => "it only reviews a branch",
        _ if draft.board.open_sync(run).is_some() => "its sync is not finished",
        _ if draft.board.each(&run.lists.asks).any(holds_a_review) => {
            "a review of its merged work waits at a gate; approve or deny that first"
        }
        (Step::Work, _) => {
            let reason = format!("it is handed over as {}", run.hand_over_branch());
            draft.emit(run.id, Kind::RunPaused(pb::RunPaused { reason }))?;
            return draft.cancel_jobs(run.id, |_| true);
        }
        (Step::Ended, RunState::Failed) => return Ok(()),
        _ => "it has no work left",
    };
    wrong_state(format!("run {} cannot be handed over: {why}", run.id))
}
