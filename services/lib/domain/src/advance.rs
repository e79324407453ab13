//! What follows every command: nodes become ready, work is admitted, and runs end or come to wait.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, Outcome, event::Kind};

use crate::{
    board::{Activity, Flow, Step},
    draft::{Decided, Draft},
    gate,
    graph::protocol,
    ids::NodeId,
};

impl Draft {
    pub fn advance(&mut self) -> Decided {
        self.drop_denied_revisions()?;
        let (runs, mut moved) = (self.board.active.clone(), BTreeSet::new());
        self.ready_touched(&mut moved)?;
        for &run in &runs {
            self.adopt_added_nodes(run)?;
            if let Some(review) = self.run_of(run).final_review {
                self.touch(review);
            }
            self.ready_touched(&mut moved)?;
            // However the last work came in, the run does not end on a head that no final review has read.
            if self.run_of(run).step == Step::Work
                && self.node(run).edges.undone_children.is_empty()
            {
                self.see_to_final_review(run)?;
                self.ready_touched(&mut moved)?;
            }
            self.check_head_before_reviews(run)?;
            self.ready_touched(&mut moved)?;
            self.enforce_budget(run)?;
            self.end_if_no_work_is_left(run)?;
        }
        self.admit()?;
        for &run in &runs {
            self.announce_holds(run)?;
            self.announce_state(run)?;
        }
        self.advance_on_forges(runs)?;
        moved.append(&mut self.touched);
        moved
            .into_iter()
            .try_for_each(|(_, id)| self.announce_status(id))
    }

    fn ready_touched(&mut self, moved: &mut BTreeSet<(usize, NodeId)>) -> Decided {
        while let Some(touched) = self.touched.pop_first() {
            moved.insert(touched);
            self.ready_if_released(touched.1)?;
        }
        Ok(())
    }

    fn ready_if_released(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        if node.run.is_none() || node.is_closed() || node.activity != Activity::Idle {
            return Ok(());
        }
        let run = self.run_of(id);
        let children_are_done = node.flow == Flow::Root || node.edges.undone_children.is_empty();
        let working = matches!(run.step, Step::Planning | Step::Work);
        if !working || !children_are_done || !node.edges.waits_for.is_empty() {
            return Ok(());
        }
        // What was added by hand has no edge to the final review until the run takes it on, which may
        // be only after a failure and a retry. The final review has to see it too.
        let more_may_come = !run.lists.unadopted.is_empty() || !run.lists.failed.is_empty();
        match &node.flow {
            Flow::Manual | Flow::Ask(Some(_)) => return Ok(()),
            Flow::Ask(None) if node.is_manual_task() => return self.open_manual_task(id),
            Flow::Ask(None) => return self.open_hand_made_ask(id),
            Flow::Review(_) if node.is_final_review() && more_may_come => return Ok(()),
            Flow::Review(_) if [&run.base, self.board.review_base(&node)].contains(&&run.head) => {
                return self.close(id, Outcome::Skipped, "nothing was merged");
            }
            Flow::Review(_) if node.is_final_review() && run.is_approved() => {
                return self.close(id, Outcome::Skipped, "nothing is new");
            }
            _ => {}
        }
        self.emit(id, Kind::NodeReady(pb::NodeReady {}))?;
        match gate::open_classes(&self.board, &node).is_empty() {
            true if node.is_final_review() => self.start_or_merge_lenses(id),
            true => Ok(()),
            false => self.ask_at_gate(id),
        }
    }

    fn announce_status(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        let now = pb::StatusChanged {
            status: node.status.into(),
            outcome: node.outcome.unwrap_or_default().into(),
            ready: protocol::is_ready(&self.board, &node),
        };
        match now == node.announced {
            true => Ok(()),
            false => self.emit(id, Kind::StatusChanged(now)),
        }
    }
}
