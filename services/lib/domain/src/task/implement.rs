//! An implementer's reply. What it says is a claim; what git shows of its work is a fact.

use subcrew_analysis::reply::{self, Author};
use subcrew_proto::{
    self as pb, FixCause, ImplementerStatus as Status, Occasion, StuckCause, event::Kind,
};

use crate::{
    board::Task,
    draft::{Decided, Draft},
    gate,
    ids::{NodeId, Sha},
    job::report::unusable,
    task::{evidence, no_change::invites_questions},
    wording,
};

/// Questions of one task that the planner may answer.
const PLANNER_ANSWERS: u32 = 3;

pub fn work_of(report: &pb::ImplementReport) -> Decided<pb::Work> {
    let work = report.work.clone().ok_or(unusable("it names no work"))?;
    match Sha::parse(&work.commit).and(Sha::parse(&work.tree)) {
        Ok(_) => Ok(work),
        Err(_) => Err(unusable("it names no commit")),
    }
}

impl Draft {
    pub fn on_implement_report(&mut self, id: NodeId, report: pb::ImplementReport) -> Decided {
        let node = self.node(id);
        let task = node.task().ok_or(unusable("the task has not started"))?;
        let work = work_of(&report)?;
        let status = reply::status(&report.reply);
        let words = reply::words(&report.reply);
        let replied = pb::ImplementerReplied {
            status: status.into(),
            reply: report.reply.clone(),
            work: Some(work.clone()),
            by_person: String::new(),
        };
        self.emit(id, Kind::ImplementerReplied(replied))?;
        // A plan that divides the task may state a risk for one of its parts, and is read first.
        let raised = match status {
            Status::Expand => Vec::new(),
            _ => self.raise(id, reply::raised_risks(words, Author::Implementer))?,
        };
        let is_gated = gate::needs_a_person(&self.board, &node, &raised);

        // A question is answered first, and the parts of a divided task get its rulings.
        let has_news = self.node(id).task().is_some_and(Task::has_news);
        if has_news && !matches!(status, Status::NeedsContext | Status::Expand) {
            return Ok(());
        }

        let is_finished = matches!(
            status,
            Status::Done | Status::DoneWithConcerns | Status::NoChange
        );
        if is_finished && self.hold_for_unsaved(id, task, &work)? {
            return Ok(());
        }

        // What this round was to fix still stands when the turn falls short.
        let still = |cause: FixCause| pb::Fix {
            cause: cause.into(),
            ..task.fix.clone().unwrap_or_default()
        };
        let is_empty = node.changes_nothing(&work);
        let is_refused = task.refused_tree.as_ref() == Some(&work.tree);
        // An implementer that finds nothing to fix may have met a flake, so the check has another go.
        let disputes_the_check = is_refused && task.refused_by_check && work.descends_from_base;
        // An implementer that has changed nothing is told of NO_CHANGE once, before a person is asked.
        let is_reminded = task.fix.as_ref().map(pb::Fix::cause) == Some(FixCause::NoChange);
        let may_be_reminded = is_empty && !is_refused && !is_reminded;
        let claims_no_change = status == Status::NoChange || task.no_change_granted;
        // A node that joins others' work may rightly find nothing to change. A reviewer then confirms it.
        let joins = self.board.joins(&node);
        let run = self.run_of(id);
        let (fix, cause, why) = match status {
            Status::NeedsContext
                if may_be_reminded && task.fix.is_none() && invites_questions(&node) =>
            {
                return self.send_back(id, still(FixCause::NoChange), None);
            }
            // The planner is asked next, unless its answers only breed new questions, or a gate covers the matter.
            Status::NeedsContext if !is_gated && task.planner_answers < PLANNER_ANSWERS => {
                return Ok(());
            }
            Status::NeedsContext => return self.escalate_question(id),
            Status::Expand => return self.on_expand_reply(id),
            Status::Unspecified if task.occasion != Occasion::Reminder => return Ok(()),
            Status::Unspecified => (
                FixCause::NoStatus,
                StuckCause::NoStatus,
                "its implementer gave no status, also after a reminder",
            ),
            _ if disputes_the_check => return self.submit(id, work, &report.edits),
            Status::Blocked => (
                FixCause::Blocked,
                StuckCause::Blocked,
                "its implementer is blocked",
            ),
            _ if !work.descends_from_base => return self.fix(id, still(FixCause::OffBase), None),
            _ if is_empty && joins && run.head != run.base => {
                let base = run.base.to_string();
                return self.emit(id, Kind::JoinStarted(pb::JoinStarted { base }));
            }
            _ if is_empty && !is_refused && claims_no_change => {
                return self.submit(id, work, &report.edits);
            }
            _ if may_be_reminded => return self.send_back(id, still(FixCause::NoChange), None),
            _ if is_empty || is_refused => (
                FixCause::NoChange,
                StuckCause::NoChange,
                "its implementer says that it is done, but changed nothing",
            ),
            _ if !work.markers.is_empty() => {
                let files = work.markers;
                let fix = pb::Fix {
                    files,
                    ..still(FixCause::Markers)
                };
                return self.fix(id, fix, None);
            }
            // Whatever it says, a change is checked and reviewed.
            Status::Done | Status::DoneWithConcerns | Status::NoChange => {
                return self.submit(id, work, &report.edits);
            }
        };
        self.send_back(id, still(fix), None)?;
        let is_blocked_at_base = cause == StuckCause::Blocked && run.head == run.base;
        let words = match run.red_base().filter(|_| is_blocked_at_base) {
            Some(base) => wording::blocked_on_a_red_base(&node, &run, base, words),
            None => wording::unfixed(&node, words),
        };
        self.ask_stuck(id, cause, why, &words)
    }

    pub fn submit(&mut self, id: NodeId, work: pb::Work, edits: &[pb::FileEdit]) -> Decided {
        let no_change = self.node(id).changes_nothing(&work);
        // Where its tree differs from its base's, a report with no edits would hide them from the gates.
        if edits.is_empty() && work.tree != work.base_tree {
            return Err(unusable("it lists no changed file"));
        }
        let submitted = pb::WorkSubmitted {
            commit: work.commit.clone(),
            risks: gate::of_work(&self.board, &self.node(id), edits),
            no_change,
        };
        self.emit(id, Kind::WorkSubmitted(submitted))?;
        let run = self.run_of(id);
        let result = evidence::reusable(&self.node(id), &run, &work.tree, edits);
        if run.has_check && result.is_none() {
            return Ok(());
        }
        let finished = pb::CheckFinished {
            commit: work.commit,
            reused: result.is_some(),
            result,
        };
        self.emit(id, Kind::CheckFinished(finished))
    }
}
