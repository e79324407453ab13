//! What the forge service reports. It may say a thing twice, or too late: that changes nothing.

use subcrew_proto::{
    self as pb, Disposal, PullRequestState, event::Kind, forge_report::Kind as Reported,
};

use crate::{
    board::Step,
    draft::{Decided, Draft, invalid},
    forge::state::OnForge,
    ids::NodeId,
    run::finish,
};

pub fn report(draft: &mut Draft, report: &pb::ForgeReport) -> Decided {
    let Some(reported) = &report.kind else {
        return invalid("this scheduler does not know the forge's report; upgrade it");
    };
    if let Reported::Listing(listing) = reported {
        return draft.take_listing(&report.schedule, listing);
    }
    let id = draft.find_run(&report.run)?.id;
    let Some(on) = draft.board.forges.runs.get(&id).cloned() else {
        return invalid(format!("run {id} has neither an issue nor a pull request"));
    };
    let is_current = report.request == on.requests;
    let commit = on.published.as_ref().map(|it| &it.commit);
    let mut unanswered = on.revision.iter().flat_map(|it| &it.unanswered);
    match reported {
        Reported::Published(published) if is_current && on.is_live() => {
            publish(draft, id, &on, published)
        }
        Reported::Judged(judged) if !on.is_judged && commit == Some(&judged.commit) => {
            draft.emit(id, Kind::CommitJudged(judged.clone()))
        }
        Reported::Feedback(feedback) => draft.take_feedback(id, &feedback.items),
        Reported::Answered(answered)
            if unanswered.any(|(_, it)| Some(it) == answered.feedback.as_ref()) =>
        {
            draft.emit(id, Kind::FeedbackAnswered(answered.clone()))
        }
        Reported::Conflict(conflict) => draft.take_conflict(id, conflict),
        Reported::Unchecked(foreign) if on.is_live() && draft.board.branch_action(id).is_none() => {
            let check = pb::RunErrand {
                run: id.to_string(),
                errand: pb::Errand::Merge.into(),
                onto: foreign.commit.clone(),
                arrived: foreign.arrived.clone(),
                ..Default::default()
            };
            finish::request_action(draft, &check)
        }
        Reported::Ended(ended) if is_current && on.is_live() => match ended.state() {
            PullRequestState::Unspecified | PullRequestState::Wanted | PullRequestState::Open => {
                invalid("that is no end of a pull request")
            }
            state => draft.end_pull_request(id, state),
        },
        Reported::Faulted(faulted) if is_current && faulted.fault != on.fault => {
            fault(draft, id, &on, faulted)
        }
        Reported::Progress(posted) if on.progress.as_ref().is_some_and(|it| it != posted) => {
            draft.emit(id, Kind::ProgressPosted(posted.clone()))
        }
        _ => Ok(()),
    }
}

fn publish(
    draft: &mut Draft,
    id: NodeId,
    on: &OnForge,
    published: &pb::PullRequestPublished,
) -> Decided {
    if on.state == PullRequestState::Open && on.published.as_ref() == Some(published) {
        return Ok(());
    }
    draft.emit(id, Kind::PullRequestPublished(published.clone()))?;
    let run = draft.run_of(id);
    if run.step != Step::Ended || run.disposal == Disposal::Discard {
        return Ok(());
    }
    let finished = pb::RunFinished {
        disposal: Disposal::PullRequest.into(),
        target: published.url.clone(),
        commit: published.commit.clone(),
    };
    draft.emit(id, Kind::RunFinished(finished))
}

/// A watch outlasts any fault. Without one a person is waiting, and can ask again once it is mended.
fn fault(draft: &mut Draft, id: NodeId, on: &OnForge, faulted: &pb::ForgeFaulted) -> Decided {
    draft.emit(id, Kind::ForgeFaulted(faulted.clone()))?;
    if on.spec.watch || faulted.fault.as_ref().is_none_or(pb::ForgeFault::passes) {
        return Ok(());
    }
    match (on.state, &on.published) {
        (PullRequestState::Wanted, _) => draft.end_pull_request(id, PullRequestState::Left),
        (PullRequestState::Open, Some(published)) if !on.is_judged => {
            let judged = pb::CommitJudged {
                commit: published.commit.clone(),
                verified: false,
            };
            draft.emit(id, Kind::CommitJudged(judged))
        }
        _ => Ok(()),
    }
}
