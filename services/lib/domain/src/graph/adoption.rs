//! Taking nodes that were made by hand into a run, as they are.

use std::collections::BTreeSet;

use subcrew_analysis::{ownership, risks::RiskClass};
use subcrew_proto::{self as pb, Status, event::Kind};

use crate::{
    board::Step,
    draft::{Decided, Draft},
    gate,
    graph::protocol,
    ids::NodeId,
};

impl Draft {
    /// A node that is closed already only becomes a member.
    pub fn adopt(&mut self, run: NodeId, id: NodeId) -> Decided {
        let node = self.node(id);

        let flow = match node.is_closed() {
            true => pb::Flow::Unspecified,
            false => protocol::flow_of(&self.board, &node),
        };
        let files: Vec<_> = node.tag_values("file:").map(String::from).collect();
        // Otherwise anyone who may divide a node could get round its gate.
        let stated = self.board.lineage(id).flat_map(|above| {
            let tagged = above.tag_values("risk:").map(RiskClass::or_unclear);
            let planned = above.gates.planned.iter().filter(|_| !above.is_hand_made());
            tagged.chain(planned.copied()).map(String::from)
        });
        let stated = Vec::from_iter(BTreeSet::from_iter(
            stated.filter(|_| flow != pb::Flow::Ask),
        ));
        let written = if flow == pb::Flow::Code {
            &files[..]
        } else {
            &[]
        };
        let written = ownership::from_root(self.run_of(run).directory(), written);
        let adopted = pb::NodeAdopted {
            flow: flow.into(),
            risks: gate::patterns(&self.run_of(run)).shown(&stated, &written),
            files,
        };
        self.record(Some(run), Some(id), Kind::NodeAdopted(adopted))?;
        self.inherit_blockers(id)
    }

    /// By hand, a node's blockers do not hold back its children. In a run the children would start
    /// without the code that they need, so they get those edges too, unless the graph orders them already.
    fn inherit_blockers(&mut self, id: NodeId) -> Decided {
        let board = self.board.clone();
        if !board.node(id).is_executable() {
            return Ok(());
        }
        for whole in board.lineage(id).skip(1) {
            for &blocker in &whole.edges.waits_for {
                let inside = board.lineage(blocker).any(|above| above.id == whole.id);
                let precedes = |first, then| self.board.comes_before(first, then);
                if !inside && !precedes(id, blocker) && !precedes(blocker, id) {
                    self.block(id, blocker)?;
                }
            }
        }
        Ok(())
    }

    /// Nodes that were added under a run wait until nothing else can move: their maker needs several
    /// commands to tag and link one. An ask is put to a person as soon as it is one.
    pub fn adopt_added_nodes(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if run.step != Step::Work || run.lists.unadopted.is_empty() {
            return Ok(());
        }
        // The ask for more money holds no node, and is withdrawn once none wants an agent.
        let mut asks = run.lists.asks.iter();
        let idle = asks.all(|&ask| run.budget_ask == Some(ask)) && !self.can_move(id);
        for &late in &run.lists.unadopted {
            let node = self.node(late);
            let is_ask = node.is_ask();
            let faults = protocol::faults_of(&node, false);
            if !(idle || is_ask) || node.status != Status::Open || !faults.is_empty() {
                let cause = match faults.is_empty() {
                    true => pb::WaitCause::Added,
                    false => pb::WaitCause::InvalidNode,
                };
                let wait = pb::Wait {
                    cause: cause.into(),
                    node: Some(node.label()),
                    faults,
                    ..Default::default()
                };
                self.announce_hold(late, wait)?;
            } else {
                self.adopt(id, late)?;
                if !is_ask {
                    self.review_later(late)?;
                }
            }
        }
        Ok(())
    }
}
