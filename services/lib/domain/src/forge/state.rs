//! What has been done on a forge for each run. The forge service remembers nothing itself.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet, Vector};
use serde::{Deserialize, Serialize};
use subcrew_proto::{self as pb, PullRequestState};

use crate::ids::NodeId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Forges {
    pub runs: OrdMap<NodeId, Arc<OnForge>>,
    /// The runs for which the forge service has something to do or watch.
    pub attended: OrdSet<NodeId>,
    /// By [`repository_key`], and then by number: each issue's latest run.
    pub issues: OrdMap<String, OrdMap<u64, NodeId>>,
}

/// Forges take a name in any case.
pub fn repository_key(forge: Option<&pb::Forge>) -> String {
    let key = forge.map(|forge| format!("{}/{}", forge.url, forge.repository));
    key.unwrap_or_default().to_lowercase()
}

impl Forges {
    pub fn run_of(&self, issue: &pb::ForgeIssue) -> Option<NodeId> {
        let numbers = self.issues.get(&repository_key(issue.forge.as_ref()))?;
        numbers.get(&issue.number).copied()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OnForge {
    pub issue: Option<pb::ForgeIssue>,
    /// What the issue's comment shows, if it is to have one.
    pub progress: Option<pb::ProgressPosted>,
    pub spec: pb::PullRequestSpec,
    pub state: PullRequestState,
    /// How many times the pull request was asked for.
    pub requests: u32,
    /// The run had ended by the last of those, so it is proposed even if it has not succeeded.
    pub as_it_is: bool,
    pub published: Option<pb::PullRequestPublished>,
    pub is_judged: bool,
    pub taken: Vector<pb::Feedback>,
    /// The revision whose feedback has not all been answered.
    pub revision: Option<Revision>,
    /// Revisions since a person last said to go on.
    pub rounds: u32,
    /// The base's commit that was last brought in for a conflict.
    pub conflict: String,
    pub fault: Option<pb::ForgeFault>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub task: NodeId,
    pub ask: Option<NodeId>,
    /// Each with its number in the task's text.
    pub unanswered: Vec<(u32, pb::Feedback)>,
}

impl OnForge {
    /// A pull request is wanted or open.
    pub fn is_live(&self) -> bool {
        matches!(
            self.state,
            PullRequestState::Wanted | PullRequestState::Open
        )
    }

    pub fn is_watched(&self) -> bool {
        self.spec.watch && self.is_live()
    }
}
