//! Rulings that are given unasked. Each reaches the task's implementer before a merge, and uses no round.

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, AskKind, FixCause, JobKind, Outcome, event::Kind};

use super::more_work::check_steerable;
use crate::{
    board::{Activity, ByHand, Flow, Stage, Step},
    draft::{Decided, Draft, invalid, wrong_state},
    ids::NodeId,
    limits::RULING_BYTES,
    task::fix,
    wording::name,
};

pub fn tell(draft: &mut Draft, tell: &pb::TellNode) -> Decided {
    let (node, text) = (draft.find_in_run(&tell.node)?, tell.text.trim());
    let (id, name, run) = (node.id, name(&node), draft.run_of(node.id));
    if text.is_empty() {
        return invalid("the text is empty; say what to do");
    }
    check_steerable(&run)?;
    let open = draft.board.subtree(id).into_iter();
    let open = open.filter(|it| it.is_task() && !it.is_closed());
    let open = Vec::from_iter(open.map(|it| it.id));
    let revise = format!("`subcrew revise {} TEXT` adds a task for it", run.id);
    let is_planning = id == run.id && !run.accepted && run.step != Step::Ended;
    match &node.flow {
        _ if is_planning || !open.is_empty() && run.step != Step::Ended => Ok(()),
        Flow::Root => wrong_state(format!("run {id} has no open task; {revise}")),
        Flow::Ask(_) => invalid(format!(
            "{id} is an ask; `subcrew answer {id} TEXT` settles it"
        )),
        _ if node.has_failed() => wrong_state(format!(
            "{name} has failed; `subcrew retry {id}` opens it again, and {revise}"
        )),
        _ if node.is_closed() => wrong_state(format!("{name} is closed; {revise}")),
        _ if run.step == Step::Ended => wrong_state(format!(
            "run {} has ended; retry or skip what failed first, or else {revise}",
            run.id
        )),
        // A node that was added by hand keeps its rulings when the run takes it on.
        Flow::Manual => Ok(()),
        _ => invalid(format!("{name} has no implementer to tell; {revise}")),
    }?;
    draft.give_ruling(id, text, false)?;
    if run.step == Step::Planning && matches!(draft.node(run.id).activity, Activity::Job(_)) {
        draft.cancel_activity(run.id, "")?;
    }
    open.into_iter()
        .try_for_each(|id| draft.let_hear(id, tell.now))
}

impl Draft {
    pub fn give_ruling(&mut self, id: NodeId, text: &str, posted: bool) -> Decided {
        let given = pb::RulingGiven {
            text: text.into(),
            by_agent: self.by_agent,
            posted,
        };
        self.emit(id, Kind::RulingGiven(given))
    }

    /// A post to the topic of an open task goes to its agents from now on.
    pub fn pass_on_post(&mut self, id: NodeId, body: &str) -> Decided {
        let node = self.node(id);
        let is_divided = node.outcome == Some(Outcome::Expanded) && !node.is_done();
        match node.is_task() && (!node.is_closed() || is_divided) {
            true => self.give_ruling(id, &shorten(body, RULING_BYTES), true),
            false => Ok(()),
        }
    }

    /// Sees to it that the task's agent has another turn before its work goes on. `now` ends one that is under way.
    pub fn let_hear(&mut self, id: NodeId, now: bool) -> Decided {
        let node = self.node(id);
        let job = match node.activity {
            Activity::Job(job) => Some(self.board.jobs[&job].clone()),
            _ => None,
        };
        let is_at_work = job.as_ref().is_some_and(|job| job.claim.is_some());
        let Some(task) = node.task() else {
            // A researcher has one turn only.
            return match is_at_work {
                true => self.cancel_activity(id, ""),
                false => Ok(()),
            };
        };
        let is_checked_again = matches!(task.by_hand, Some(ByHand::HandedIn { by: None, .. }));
        if task.stage == Stage::Implement && !is_checked_again {
            let implements = job.as_ref().is_some_and(|it| it.kind == JobKind::Implement);
            return match now && implements && is_at_work {
                true => self.cancel_activity(id, ""),
                false => Ok(()),
            };
        }
        // Any other ask is still a person's to settle.
        if job.is_some() || self.asks_at_gate(id) {
            self.cancel_activity(id, "its task goes back to its implementer")?;
        }
        self.send_back(id, fix::new(FixCause::Told), None)
    }

    pub fn asks_at_gate(&self, id: NodeId) -> bool {
        self.ask_about(id)
            .is_some_and(|ask| ask.kind == AskKind::Gate)
    }
}
