//! A node of the graph: a run's root, a task, a final review or an ask.

use std::sync::Arc;

use imbl::OrdSet;
use subcrew_proto::{self as pb, review_job::Earlier};

use super::Task;
use crate::ids::{JobId, NodeId, Time};

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub id: NodeId,
    pub run: NodeId,
    /// Its place in the order of creation.
    pub number: usize,
    pub created: Arc<pb::NodeCreated>,
    pub outcome: Option<pb::Outcome>,
    pub blockers: OrdSet<NodeId>,
    /// The blockers that have not released it.
    pub waits_for: OrdSet<NodeId>,
    pub dependents: OrdSet<NodeId>,
    pub flow: Flow,
    pub activity: Activity,
    pub round: u32,
    pub setbacks: Setbacks,
    pub rulings: Vec<pb::Ruling>,
    /// A person has lifted the gate on its declared risks.
    pub lifted: bool,
    /// The reviews in a row that did not count.
    pub void: Void,
    /// Once merged: a digest of what its implementer reported.
    pub result: String,
}

/// What kind of way the node takes, and how far it has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Flow {
    /// Its progress is its run's.
    Root,
    /// Before it starts and after it closes, it has no task.
    Code(Option<Box<Task>>),
    Review(Option<FinalReview>),
    /// Empty between its creation and its opening.
    Ask(Option<Ask>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activity {
    /// It is not ready, or closed.
    Idle,
    /// Its next job may be requested.
    Free,
    Job(JobId),
    BackingOff(Time),
    Asking(NodeId),
}

/// Jobs in a row that came to no result.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Setbacks {
    pub crashes: u32,
    pub rate_limits: u32,
    pub interruptions: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Void {
    pub count: u32,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FinalReview {
    pub rejections: u32,
    pub earlier: Option<Earlier>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ask {
    pub kind: pb::AskKind,
    pub cause: pb::StuckCause,
    pub about: NodeId,
}

impl Node {
    pub fn task(&self) -> Option<&Task> {
        match &self.flow {
            Flow::Code(task) => task.as_deref(),
            _ => None,
        }
    }

    pub fn task_mut(&mut self) -> Option<&mut Task> {
        match &mut self.flow {
            Flow::Code(task) => task.as_deref_mut(),
            _ => None,
        }
    }

    pub fn ask(&self) -> Option<&Ask> {
        match &self.flow {
            Flow::Ask(ask) => ask.as_ref(),
            _ => None,
        }
    }

    pub fn is_executable(&self) -> bool {
        matches!(self.flow, Flow::Code(_) | Flow::Review(_))
    }

    pub fn is_unstarted(&self) -> bool {
        matches!(self.flow, Flow::Code(None) | Flow::Review(None))
    }

    /// What depends on it may go on. A failure never releases.
    pub fn releases(&self) -> bool {
        matches!(
            self.outcome,
            Some(pb::Outcome::Success | pb::Outcome::Skipped)
        )
    }

    pub fn stage(&self) -> pb::Stage {
        match (&self.flow, self.activity) {
            _ if self.outcome.is_some() => pb::Stage::Closed,
            (Flow::Code(Some(task)), _) => task.stage.name(),
            (Flow::Code(None), Activity::Asking(_)) => pb::Stage::Gate,
            (Flow::Review(Some(_)), activity) if activity != Activity::Idle => {
                pb::Stage::FinalReview
            }
            _ => pb::Stage::Pending,
        }
    }

    /// The review that its stage calls for.
    pub fn review_kind(&self) -> Option<pb::ReviewKind> {
        match self.stage() {
            pb::Stage::SpecReview => Some(pb::ReviewKind::Spec),
            pb::Stage::QualityReview => Some(pb::ReviewKind::Quality),
            pb::Stage::FinalReview => Some(pb::ReviewKind::Final),
            _ => None,
        }
    }
}
