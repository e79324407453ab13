//! Taking nodes that were made by hand into a run, as they are.

use subcrew_proto::{self as pb, Status, event::Kind};

use crate::{
    board::Step,
    draft::{Decided, Draft},
    gates,
    ids::NodeId,
    protocol, wording,
};

impl Draft {
    /// A node that is closed already only becomes a member.
    pub fn adopt(&mut self, run: NodeId, id: NodeId) -> Decided {
        let node = self.node(id);
        let tagged = |prefix| {
            node.tag_values(prefix)
                .map(Into::into)
                .collect::<Vec<String>>()
        };
        let flow = match node.is_closed() {
            true => pb::Flow::Unspecified,
            false => protocol::flow_of(&self.board, &node),
        };
        let (files, stated) = (tagged("file:"), tagged("risk:"));
        let written = if flow == pb::Flow::Code {
            &files[..]
        } else {
            &[]
        };
        let adopted = pb::NodeAdopted {
            flow: flow.into(),
            risks: gates::patterns(&self.run_of(run)).shown(&stated, written),
            files,
        };
        self.record(Some(run), Some(id), Kind::NodeAdopted(adopted))
    }

    /// Nodes that were added under a run wait until nothing else can move: their maker needs several
    /// commands to tag and link one. An ask is put to a person as soon as it is one.
    pub(super) fn adopt_latecomers(&mut self, id: NodeId) -> Decided {
        let run = self.run_of(id);
        if run.step != Step::Work || run.lists.held.is_empty() {
            return Ok(());
        }
        let idle = run.lists.asks.is_empty() && !self.can_move(id);
        for &late in &run.lists.held {
            let node = self.node(late);
            let is_ask = node.has_tag("kind:ask");
            let sound =
                || node.status == Status::Open && protocol::faults_of(&node, false).is_empty();
            if (idle || is_ask) && sound() {
                self.adopt(id, late)?;
                match self.run_of(id).final_review {
                    Some(review) if !is_ask => self.block(review, late)?,
                    // A run of research alone has had no need of one.
                    None if self.board.writes_code(id) => {
                        let overview =
                            wording::overview(&self.node(id), &self.board.subtree(id)[1..]);
                        self.create_last_step(id, wording::final_review(&overview), String::new())?;
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }
}
