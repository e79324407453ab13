//! Events of a run on its forge.

use std::sync::Arc;

use subcrew_proto::{PullRequestState, event::Kind};

use crate::{
    Board,
    board::{Step, set_member},
    forge::state::{Revision, repository_key},
    ids::NodeId,
};

pub fn change(board: &mut Board, id: NodeId, event: &Kind) -> Option<()> {
    let has_ended = board.runs.get(&id)?.step == Step::Ended;
    let forges = &mut board.forges;
    let on = Arc::make_mut(forges.runs.entry(id).or_default());
    match event {
        Kind::IssueTaken(taken) => {
            let issue = taken.issue.clone()?;
            let key = repository_key(issue.forge.as_ref());
            let numbers = forges.issues.entry(key).or_default();
            numbers.insert(issue.number, id);
            on.issue = Some(issue);
            on.progress = taken.reports_progress.then(Default::default);
        }
        Kind::ProgressPosted(posted) => on.progress = Some(posted.clone()),
        Kind::PullRequestWanted(wanted) => {
            let spec = wanted.spec.clone()?;
            if (&spec.forge, &spec.branch) != (&on.spec.forge, &on.spec.branch)
                || !on.is_live() && on.state != PullRequestState::Left
            {
                (on.published, on.revision) = (None, None);
            }
            (on.spec, on.state) = (spec, PullRequestState::Wanted);
            (on.as_it_is, on.rounds, on.fault) = (has_ended, 0, None);
            on.requests += 1;
        }
        Kind::PullRequestPublished(published) => {
            (on.published, on.state) = (Some(published.clone()), PullRequestState::Open);
            (on.as_it_is, on.is_judged) = (false, false);
        }
        Kind::CommitJudged(_) => on.is_judged = true,
        Kind::FeedbackTaken(taken) => {
            let ask = NodeId::parse(&taken.ask);
            on.rounds = if ask.is_some() { 1 } else { on.rounds + 1 };
            on.taken.extend(taken.feedback.iter().cloned());
            on.revision = Some(Revision {
                task: NodeId::parse(&taken.task)?,
                ask,
                unanswered: (1..).zip(taken.feedback.iter().cloned()).collect(),
            });
        }
        Kind::FeedbackAnswered(answered) => {
            let unanswered = &mut on.revision.as_mut()?.unanswered;
            unanswered.retain(|(_, it)| Some(it) != answered.feedback.as_ref());
            on.revision.take_if(|it| it.unanswered.is_empty());
        }
        Kind::ConflictTaken(taken) => on.conflict.clone_from(&taken.commit),
        Kind::PullRequestEnded(ended) => on.state = ended.state(),
        Kind::ForgeFaulted(faulted) => on.fault.clone_from(&faulted.fault),
        Kind::ForgeAttention(it) => set_member(&mut forges.attended, id, it.needed),
        _ => return None,
    }
    Some(())
}
