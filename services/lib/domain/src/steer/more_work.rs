//! Giving a run more to do: it opens again if it has ended, and a final review follows the new work.

use std::{collections::BTreeSet, sync::Arc};

use subcrew_proto::{self as pb, Disposal, RunState, Word, event::Kind};

use crate::{
    Board,
    board::{Activity, Flow, Node, Run, Step},
    draft::{Decided, Draft, invalid, wrong_state},
    graph::protocol::Kind::Synth,
    ids::NodeId,
    run::finish,
    wording,
};

/// Refuses a run whose work cannot be changed.
pub fn check_steerable(run: &Run) -> Decided {
    let id = run.id;
    match run.step {
        _ if run.only_reviews() => wrong_state(format!(
            "run {id} only reviews a branch; `subcrew review` starts another"
        )),
        Step::Ending(_) => wrong_state(format!(
            "run {id} is ending; `subcrew wait {id}` returns when it has"
        )),
        _ => Ok(()),
    }
}

/// The same, and a run that has no approved plan to add to.
pub fn check_can_grow(run: &Run) -> Decided {
    check_steerable(run)?;
    let id = run.id;
    match run.step {
        Step::Ended if !run.accepted => wrong_state(format!(
            "run {id} ended before any work began; start a new one with `subcrew run`"
        )),
        _ if !run.accepted => wrong_state(format!(
            "the plan of run {id} is not approved yet; `subcrew wait {id}` shows it"
        )),
        _ if run.disposal == Disposal::Discard => wrong_state(format!(
            "the branch of run {id} is discarded; start a new run with `subcrew run`"
        )),
        _ => Ok(()),
    }
}

/// Whether `id` waits for `other`, through nodes that are not done.
pub fn waits_for(board: &Board, id: NodeId, other: NodeId) -> bool {
    let (mut seen, mut waiting) = (BTreeSet::new(), vec![id]);
    while let Some(next) = waiting.pop() {
        let edges = &board.node(next).edges;
        let before = edges.waits_for.iter().chain(&edges.undone_children);
        waiting.extend(before.filter(|&&id| seen.insert(id)));
    }
    seen.contains(&other)
}

impl Draft {
    /// The node that a command names, if a run has it.
    pub fn find_in_run(&self, id: &str) -> Decided<Arc<Node>> {
        let node = self.find(id)?;
        match node.run {
            Some(_) => Ok(node),
            None => invalid(format!(
                "{id} belongs to no run; `subcrew issues` changes it"
            )),
        }
    }

    /// Lets a run go on that has ended in one of these states. One that is under way stays as it is.
    pub fn reopen(&mut self, id: NodeId, states: &[RunState]) -> Decided {
        let run = self.run_of(id);
        check_steerable(&run)?;
        match run.step {
            Step::Ended if self.board.branch_action(id).is_some() => {
                wrong_state(finish::busy(&run))
            }
            Step::Ended if run.accepted && states.contains(&run.state) => {
                self.emit(id, Kind::RunReopened(pb::RunReopened {}))?;
                // What they waited for may have been taken away meanwhile.
                self.touched.extend(run.lists.open.iter());
                self.emit(id, Kind::NodeReopened(pb::NodeReopened {}))
            }
            Step::Ended => wrong_state(format!(
                "run {id} has ended ({}); start a new one with `subcrew run`",
                run.state.word()
            )),
            _ => Ok(()),
        }
    }

    /// The first of `prefix` with 1, 2 and so on that no task of the run has had.
    pub fn free_key(&self, run: NodeId, prefix: &str) -> String {
        let (taken, mut number) = (&self.board.run_of(run).keys, 1);
        while taken.contains(&format!("{prefix}{number}")) {
            number += 1;
        }
        format!("{prefix}{number}")
    }

    /// Has the run's final review wait for a node that was added to it, and makes one if need be.
    pub fn review_later(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id).id;
        self.restart_final_review(run)?;
        let run = self.run_of(run);
        match run.final_review.filter(|&it| !self.node(it).is_closed()) {
            Some(review) => self.block(review, id),
            None if self.node(id).is_code() => self.create_final_review(run.id),
            None => Ok(()),
        }
    }

    /// Makes a final review if the head needs one, and none is to come.
    pub fn see_to_final_review(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        let is_to_come = run.final_review.is_some_and(|it| !self.node(it).is_done());
        match is_to_come || run.is_approved() || run.head == run.base {
            true => Ok(()),
            false => self.create_final_review(id),
        }
    }

    /// What a final review is reading, or has put to a person, is out of date. A new one takes its place.
    pub fn restart_final_review(&mut self, run: NodeId) -> Decided {
        let Some(review) = self.run_of(run).final_review.map(|id| self.node(id)) else {
            return Ok(());
        };
        let mut lenses: Vec<_> = review
            .edges
            .blockers
            .iter()
            .map(|&id| self.node(id))
            .collect();
        lenses.retain(|blocker| blocker.is_lens());
        let has_replied = matches!(&review.flow, Flow::Review(it) if it.last.is_some());
        let is_idle = review.activity == Activity::Idle && !review.is_closed();
        if review.is_done() || is_idle && (lenses.is_empty() || has_replied) {
            return Ok(());
        }
        let waits = |node: &Node| node.has_failed() || matches!(node.activity, Activity::Asking(_));
        if self.by_agent && (waits(&review) || lenses.iter().any(|lens| waits(lens))) {
            return wrong_state(format!("the final review of run {run} waits for a person"));
        }
        let unfinished = lenses.iter().filter(|lens| !lens.is_done());
        for node in unfinished.chain([&review]) {
            self.withdraw(node.id, "the run has changed")?;
        }
        self.create_final_review(run)
    }

    /// It waits for all the run's work that is not done.
    fn create_final_review(&mut self, id: NodeId) -> Decided {
        let (run, root) = (self.run_of(id), self.node(id));
        let mut review = match run.final_review {
            Some(earlier) => pb::NodeCreated {
                body: self.node(earlier).spec.body.clone(),
                ..wording::final_review("")
            },
            None => wording::final_review(&wording::overview(&root, &self.board.subtree(id)[1..])),
        };
        if run.approved.is_some() {
            review.title += " of what is new";
        }
        let review = self.create(id, Synth(pb::Flow::FinalReview), review)?;
        let open = run.lists.open.iter().map(|(_, id)| id);
        let mut work: Vec<_> = open.chain(&run.lists.failed).copied().collect();
        work.retain(|&id| self.node(id).is_executable());
        self.block_on_all(review, work)
    }
}
