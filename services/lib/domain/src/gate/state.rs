//! All that the board knows of a node's gates. Only `gate/apply.rs` changes it.

use imbl::{OrdSet, Vector};
use serde::{Deserialize, Serialize};
use subcrew_analysis::risks::RiskClass;
use subcrew_proto as pb;

use crate::ids::NodeId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Gates {
    /// The classes that the plan shows for the node. They keep it from starting.
    pub planned: Vec<RiskClass>,
    /// What agents have raised on the node. No fix, retry or later review removes one.
    pub raised: Vector<Risk>,
    /// The risks of its current commit: those in the diff, and those that approving reviewers raised.
    pub of_commit: Vec<Risk>,
    /// On a run's root: the risks in the work that was merged before the run was handed over.
    pub inherited: Vec<Risk>,
    /// The risks that a person is being asked about, after the node's last review.
    pub open: Vec<Risk>,
    pub lifted: OrdSet<Lift>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Risk {
    pub class: RiskClass,
    pub why: String,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Origin {
    /// These lines of a diff show it.
    Diff { path: String, lines: String },
    /// An agent raised it while it worked on `node`. `explained`: it wrote more than the class.
    Agent { node: NodeId, explained: bool },
}

/// What a person has let through.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Lift {
    /// Every risk of the class, in this node and in all nodes under it. `--allow` puts one on the root.
    Class(RiskClass),
    /// Risks of the class in this file.
    Path(RiskClass, String),
    /// The risk that an agent raised in these words.
    Words(RiskClass, String),
    /// An agent's naming of the class with no reason, which tells the person nothing new.
    BareMention(RiskClass),
    /// On a run's root: a task was merged with a risk of the class.
    InMergedTask(RiskClass),
}

impl Risk {
    /// A risk in an event of the node `of`.
    pub fn read(risk: &pb::Risk, of: NodeId) -> Self {
        let origin = match risk.path.is_empty() {
            true => Origin::Agent {
                node: NodeId::parse(&risk.node).unwrap_or(of),
                explained: risk.explained,
            },
            false => Origin::Diff {
                path: risk.path.clone(),
                lines: risk.lines.clone(),
            },
        };
        let (class, why) = (RiskClass::or_unclear(&risk.class), risk.why.clone());
        Self { class, why, origin }
    }

    pub fn words(&self) -> (RiskClass, &str) {
        (self.class, &self.why)
    }
}

impl From<&Risk> for pb::Risk {
    fn from(risk: &Risk) -> Self {
        let mut message = Self {
            class: risk.class.into(),
            why: risk.why.clone(),
            ..Default::default()
        };
        match risk.origin.clone() {
            Origin::Diff { path, lines } => (message.path, message.lines) = (path, lines),
            Origin::Agent { node, explained } => {
                (message.node, message.explained) = (node.to_string(), explained)
            }
        }
        message
    }
}
