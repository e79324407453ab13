//! The protocol's commands on a run's nodes, at random. Most are refused.

use subcrew_proto::{self as pb, command::Kind};

use crate::world::World;

impl World {
    pub fn meddling(&mut self, run: &str, node: String) -> Kind {
        let outcome = self.rng.i32(1..=5);
        match self.rng.u8(..8) {
            0 => {
                let extra = self.rng.choice(["late", "file:a", "risk:auth"]).unwrap();
                let tags = [
                    "proto:hierarchical-work-v1",
                    "kind:spawn",
                    "ctx:clean",
                    extra,
                ];
                Kind::CreateNode(pb::CreateNode {
                    title: "Late".into(),
                    body: "Acceptance: any.".into(),
                    parent: node,
                    tags: tags.map(Into::into).into(),
                    priority: 0,
                })
            }
            1 => Kind::ClaimNode(pb::ClaimNode { node }),
            2 => Kind::OpenNode(pb::OpenNode { node }),
            3 => Kind::CloseNode(pb::CloseNode { node, outcome }),
            4 => Kind::EditNode(pb::EditNode {
                node,
                status: self.rng.bool().then(|| self.rng.i32(1..=3)),
                outcome: self.rng.bool().then_some(outcome),
                ..Default::default()
            }),
            _ => Kind::LinkNodes(pb::LinkNodes {
                source: node,
                link: self.rng.choice([1, 1, 1, 2]).unwrap(),
                target: self.some_node(run),
                remove: self.rng.bool(),
            }),
        }
    }
}
