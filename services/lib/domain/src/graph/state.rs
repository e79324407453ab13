//! A node of the graph, made by a run or by hand.

use std::sync::Arc;

use imbl::OrdSet;
use serde::{Deserialize, Serialize};
use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, JobKind, Outcome, ReviewKind, Status};

use crate::{
    board::{Ask, Gates, Objection, Task},
    ids::{JobId, NodeId, Sha, Time},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub id: NodeId,
    pub run: Option<NodeId>,
    /// Its place in the order of creation.
    pub number: usize,
    /// As it was created, with the edits since. For its risks, see `gates`.
    pub spec: Arc<pb::NodeCreated>,
    pub status: Status,
    /// Under a run it has one exactly when it is closed. By hand, the two can be set apart.
    pub outcome: Option<Outcome>,
    /// Its last `StatusChanged`, so that only a change is announced.
    pub announced: pb::StatusChanged,
    pub edges: Edges,
    /// A digest of what it reported, for the nodes that build on it. For an ask, its answer.
    pub result: String,
    /// What was posted to it before a run took it on: more of its brief or, for an ask, of its question.
    pub posted: String,

    pub flow: Flow,
    pub activity: Activity,
    /// The commit that it started from.
    pub base: Option<Sha>,
    /// The merge that closed it.
    pub merge: Option<Sha>,
    /// For a task that has failed: its last work.
    pub last_work: Option<String>,
    /// It is no longer part of its run, as after its plan was returned or amended.
    pub withdrawn: bool,
    pub round: u32,
    pub setbacks: Setbacks,
    /// The answers that people or the planner have given on it.
    pub rulings: Vec<pb::Ruling>,
    pub gates: Gates,
    /// Why it gets no job, as last announced.
    pub held_up: Option<String>,
    pub unusable_replies: UnusableReplies,
}

/// A node's edges, each with the subset that still holds it back.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edges {
    pub parent: Option<NodeId>,
    pub children: OrdSet<NodeId>,
    pub unclosed_children: OrdSet<NodeId>,
    pub undone_children: OrdSet<NodeId>,
    pub blockers: OrdSet<NodeId>,
    /// The blockers that are not done.
    pub waits_for: OrdSet<NodeId>,
    pub dependents: OrdSet<NodeId>,
    /// [`Node::is_done`], as its parent and dependents were last told.
    pub done: bool,
}

/// What kind of work a run does for the node, and how far that has come.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Flow {
    /// No run has taken it on: people and outside agents work on it.
    #[default]
    Manual,
    /// The root of a run. How far it has come is in [`Run::step`](crate::board::Run).
    Root,
    /// Before it starts and after it closes, it has no task.
    Code(Option<Box<Task>>),
    Review(Review),
    /// One turn of a read-only agent.
    Consult(JobKind),
    /// With its last merge, if that had conflicts or was red.
    Sync(Option<Box<pb::MergeFailed>>),
    /// Empty until it is put to a person.
    Ask(Option<Ask>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Activity {
    /// It is not ready, or closed.
    #[default]
    Idle,
    /// Its next job may be requested.
    Free,
    Job(JobId),
    BackingOff(Time),
    Asking(NodeId),
}

/// Jobs in a row that came to no result.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setbacks {
    pub crashes: u32,
    pub rate_limits: u32,
    pub outages: u32,
    pub interruptions: u32,
}

/// How many replies in a row, of reviewers or consulted agents, could not be used; and the last
/// one, with the reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct UnusableReplies {
    pub count: u32,
    pub reason: String,
    pub reply: String,
}

/// A review of what several tasks have merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub kind: ReviewKind,
    /// The head when its reviewer began. Other tasks may be merged meanwhile.
    pub commit: Option<Sha>,
    pub rejections: u32,
    pub earlier: Option<Objection>,
    /// The last review that counted.
    pub last: Option<Arc<pb::ReviewFinished>>,
}

impl Flow {
    /// Before any work.
    pub fn new(flow: pb::Flow) -> Self {
        let review = |kind| {
            Self::Review(Review {
                kind,
                commit: None,
                rejections: 0,
                earlier: None,
                last: None,
            })
        };
        match flow {
            pb::Flow::Unspecified => Self::Manual,
            pb::Flow::Root => Self::Root,
            pb::Flow::Ask => Self::Ask(None),
            pb::Flow::Code => Self::Code(None),
            pb::Flow::Research => Self::Consult(JobKind::Research),
            pb::Flow::Synthesis => Self::Consult(JobKind::Synthesize),
            pb::Flow::Summary => Self::Consult(JobKind::Summarize),
            pb::Flow::Sync => Self::Sync(None),
            pb::Flow::Join => review(ReviewKind::Join),
            pb::Flow::FinalReview => review(ReviewKind::Final),
        }
    }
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

    /// The node that waits for this one, if it is a run's own ask.
    pub fn asks_about(&self) -> Option<NodeId> {
        self.ask()?.about
    }

    pub fn is_code(&self) -> bool {
        matches!(self.flow, Flow::Code(_))
    }

    pub fn is_review(&self) -> bool {
        matches!(self.flow, Flow::Review(_))
    }

    pub fn is_synth(&self) -> bool {
        self.has_tag("kind:synth")
    }

    pub fn has_tag(&self, tag: &str) -> bool {
        self.spec.tags.iter().any(|has| has == tag)
    }

    /// What follows `prefix` in the tags that begin with it.
    pub fn tag_values(&self, prefix: &str) -> impl Iterator<Item = &str> {
        let tags = self.spec.tags.iter();
        tags.filter_map(move |tag| tag.strip_prefix(prefix))
    }

    /// Unlike [`Node::ask`], this is also true of an ask that has not been put to a person yet.
    pub fn is_ask(&self) -> bool {
        self.has_tag("kind:ask")
    }

    /// A person or an outside agent made it, whether or not a run has taken it on since.
    pub fn is_hand_made(&self) -> bool {
        self.spec.flow() == pb::Flow::Unspecified
    }

    /// A run executes it.
    pub fn is_executable(&self) -> bool {
        self.is_code() || self.is_review() || matches!(self.flow, Flow::Consult(_) | Flow::Sync(_))
    }

    pub fn is_unstarted(&self) -> bool {
        self.is_executable() && self.status == Status::Open
    }

    pub fn is_closed(&self) -> bool {
        self.status == Status::Closed
    }

    pub fn label(&self) -> pb::NodeLabel {
        let flow = match &self.flow {
            Flow::Root => pb::Flow::Root,
            Flow::Ask(_) => pb::Flow::Ask,
            Flow::Review(review) if review.kind == ReviewKind::Final => pb::Flow::FinalReview,
            Flow::Review(_) => pb::Flow::Join,
            Flow::Code(_) => pb::Flow::Code,
            Flow::Manual | Flow::Consult(_) | Flow::Sync(_) => self.spec.flow(),
        };
        pb::NodeLabel {
            id: self.id.to_string(),
            key: one_line(&self.spec.key),
            title: one_line(&self.spec.title),
            flow: flow.into(),
            lens: self.spec.lens,
        }
    }

    pub fn is_final_review(&self) -> bool {
        self.review_kind() == Some(ReviewKind::Final) && !self.is_lens()
    }

    /// One of the reviewers that share the final review, each looking for one kind of fault.
    pub fn is_lens(&self) -> bool {
        self.spec.lens() != pb::Lens::Unspecified
    }

    /// It is a task whose submitted commit changes nothing.
    pub fn claims_no_change(&self) -> bool {
        self.task().is_some_and(|task| task.stage.is_no_change())
    }

    /// An implementer or a researcher does it.
    pub fn is_task(&self) -> bool {
        matches!(self.flow, Flow::Code(_) | Flow::Consult(JobKind::Research))
    }

    /// A task of the plan that a person does. It is an ask, which opens once the task is released.
    pub fn is_manual_task(&self) -> bool {
        self.spec.flow() == pb::Flow::Ask && !self.spec.key.is_empty()
    }

    /// For the task of a sync that has a merge to finish: that merge.
    pub fn pending_merge(&self) -> Option<&pb::Sync> {
        self.spec.sync.as_ref().filter(|it| !it.merge.is_empty())
    }

    /// Whether the work leaves the run's files as they are. A sync's task brings its merge in any case.
    pub fn changes_nothing(&self, work: &pb::Work) -> bool {
        work.tree == work.base_tree && self.pending_merge().is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.is_closed() && matches!(self.outcome, Some(Outcome::Failure | Outcome::NeedsWork))
    }

    /// It and everything under it has succeeded or been skipped. Under a run, nothing less releases
    /// what depends on it.
    pub fn is_done(&self) -> bool {
        let well = match self.outcome {
            Some(Outcome::Success | Outcome::Skipped) => true,
            Some(Outcome::Expanded) => !self.edges.children.is_empty(),
            _ => false,
        };
        well && self.is_closed() && self.edges.undone_children.is_empty()
    }

    pub fn stage(&self) -> pb::Stage {
        match (&self.flow, self.activity) {
            _ if self.is_closed() => pb::Stage::Closed,
            (Flow::Code(Some(task)), _) => task.stage.name(),
            (_, Activity::Asking(_)) if self.is_unstarted() || !self.gates.open.is_empty() => {
                pb::Stage::Gate
            }
            (_, Activity::Idle) => pb::Stage::Pending,
            _ if self.is_unstarted() => pb::Stage::Pending,
            (Flow::Review(review), _) if review.kind == ReviewKind::Final => pb::Stage::FinalReview,
            (Flow::Review(_), _) => pb::Stage::JoinReview,
            (Flow::Consult(JobKind::Research), _) => pb::Stage::Research,
            (Flow::Consult(JobKind::Synthesize), _) => pb::Stage::Synthesis,
            (Flow::Consult(_), _) => pb::Stage::Summary,
            (Flow::Sync(_), _) => pb::Stage::Merge,
            _ => pb::Stage::Pending,
        }
    }

    /// The earlier review that its next one is pointed at.
    pub fn objection(&self) -> Option<&Objection> {
        match (&self.flow, self.review_kind()?) {
            (Flow::Review(review), _) => review.earlier.as_ref(),
            // With the spec review's findings, a quality reviewer would narrow its first look.
            (_, ReviewKind::Quality) => self.task()?.last_quality_rejection.as_ref(),
            _ => self.task()?.last_rejection.as_ref(),
        }
    }

    /// The review that its stage calls for.
    pub fn review_kind(&self) -> Option<ReviewKind> {
        match &self.flow {
            Flow::Review(review) => Some(review.kind),
            _ => self.task()?.stage.review(),
        }
    }
}
