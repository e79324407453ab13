//! Someone uses the protocol's commands on a run's nodes, at random. Most are refused.

use subcrew_proto::{self as pb, command::Kind as Command};

use super::Simulation;

impl Simulation {
    pub(super) fn meddle(&mut self) {
        let nodes = self.oracle.nodes();
        let [node, other] = [(); 2].map(|()| self.rng.choice(&nodes).unwrap().clone());
        let outcome = self.rng.i32(1..=5);
        let command = match self.rng.u8(..8) {
            0 => Command::CreateNode(pb::CreateNode {
                title: "Late".into(),
                body: "Acceptance: any.".into(),
                parent: node,
                tags: ["proto:hierarchical-work-v1", "kind:spawn", "ctx:clean"]
                    .map(Into::into)
                    .into(),
                priority: 0,
            }),
            1 => Command::ClaimNode(pb::ClaimNode { node }),
            2 => Command::OpenNode(pb::OpenNode { node }),
            3 => Command::CloseNode(pb::CloseNode { node, outcome }),
            4 => Command::EditNode(pb::EditNode {
                node,
                status: self.rng.bool().then(|| self.rng.i32(1..=3)),
                outcome: self.rng.bool().then_some(outcome),
                ..Default::default()
            }),
            _ => Command::LinkNodes(pb::LinkNodes {
                source: node,
                link: self.rng.choice([1, 1, 1, 2]).unwrap(),
                target: other,
                remove: self.rng.bool(),
            }),
        };
        let _ = self.send(command);
    }
}
