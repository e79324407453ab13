//! A run: its head, its progress, and lists of its nodes by what they are doing.

use std::{
    cmp::Reverse,
    hash::{DefaultHasher, Hash, Hasher},
    sync::Arc,
};

use imbl::{OrdMap, OrdSet, Vector};
use serde::{Deserialize, Serialize};
use subcrew_proto as pb;

use crate::{
    board::{Activity, Flow, Node, set_member},
    ids::{JobId, NodeId, Sha},
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub id: NodeId,
    pub started: Arc<pb::RunStarted>,
    pub has_check: bool,
    pub limits: pb::Limits,
    pub base: Sha,
    pub head: Sha,
    /// The tree of `head`, known once something is merged.
    pub head_tree: Option<Sha>,
    pub published: Option<Sha>,
    pub step: Step,
    /// The state in its last `RunStateChanged`, and that event's reason.
    pub state: pb::RunState,
    pub waits_on: Option<String>,
    pub plan: Arc<pb::PlanRead>,
    pub accepted: bool,
    /// The planner may order a research split without a person's word.
    pub may_research: bool,
    /// How many executable nodes it has, and the keys that they have taken.
    pub tasks: usize,
    pub keys: OrdSet<String>,
    /// The latest final review, and those before it.
    pub final_review: Option<NodeId>,
    pub earlier_reviews: Vector<NodeId>,
    /// The last head that a final review approved, and how many tasks were merged by then.
    pub approved: Option<(Sha, usize)>,
    /// The final review's brief. Empty: it is briefed by its body.
    pub overview_blob: String,
    /// The tasks that were added to it, and those that stay although its plan has changed.
    pub added: Vector<NodeId>,
    pub kept: Vec<NodeId>,
    /// The latest sync, or the task that it has become.
    pub sync: Option<NodeId>,
    /// The rulings that were given on all its tasks at once.
    pub told: Vector<pb::Ruling>,
    /// The state of the work at the end of the last phase.
    pub summary: String,
    /// The latest research report, which the last synthesis replaces.
    pub report: Arc<str>,
    /// The trees that have passed the check.
    pub passed: OrdMap<Sha, pb::CheckResult>,
    pub base_check: BaseCheck,
    /// How the check failed on the base, or on a head that was handed over, while it is run again.
    pub first_failure: Option<pb::CheckResult>,
    /// For the final review: the LOW findings on merged tasks, and what people ruled.
    pub notes: Vector<String>,
    pub rulings: Vector<RunRuling>,
    /// The warnings so far, and the files that implementers were told are not in their commits.
    pub warnings: OrdSet<String>,
    pub told_unsaved: OrdSet<String>,
    /// The hosts that the project's own build uses, and those that a person has allowed.
    pub project_hosts: OrdSet<String>,
    pub allowed_hosts: OrdSet<String>,
    /// What the sandbox has lately kept from each node.
    pub blocked: OrdMap<NodeId, pb::SandboxBlocked>,
    /// Why the run is paused, if it is.
    pub paused: Option<String>,
    /// With a spend cap: once `spent_usd` reaches `budget_usd`, no agent starts, and `budget_ask` opens.
    pub spent_usd: f64,
    pub budget_usd: f64,
    /// What people have approved since the cap was last set.
    pub granted_usd: f64,
    pub budget_ask: Option<NodeId>,
    /// What its jobs have taken since its plan was accepted. Later plans are estimated from that.
    pub work_usd: f64,
    pub work_ms: u64,
    /// The run's latest job for an agent. Among equals, the run that has waited longest goes next.
    pub last_turn: JobId,
    /// How many tasks are merged.
    pub merges: usize,
    pub disposal: pb::Disposal,
    /// The last commit of the last history that was made of it, and its head at that time.
    pub delivered: Option<(String, String)>,
    pub lists: Lists,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RunRuling {
    Given(NodeId, pb::Ruling),
    /// A person skipped this task, so its absence is no fault.
    Skipped(NodeId),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Step {
    /// Its base is looked up, or the head that it was handed is checked.
    #[default]
    Locate,
    ReadPlan,
    /// The planner, and its researchers, are at work.
    Planning,
    /// The base is checked, and a person is asked.
    ShowPlan,
    Work,
    /// The head is published, and then the run takes this state.
    Ending(pb::RunState),
    Ended,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum BaseCheck {
    #[default]
    Due,
    Green,
    Red(Arc<pb::CheckResult>),
    /// Its job kept meeting setbacks.
    Abandoned,
}

/// The order in which nodes get their turn: by priority, then the longest path ahead, then age.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    pub priority: u32,
    pub path_length: Reverse<u32>,
    number: usize,
    pub id: NodeId,
}

/// Each list is a function of the nodes alone, so that no rule has to walk a whole run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lists {
    /// Code tasks that could start.
    pub ready: OrdSet<Rank>,
    /// Other nodes that want a job.
    pub free: OrdSet<Rank>,
    /// With a job, or backing off.
    pub busy: OrdSet<NodeId>,
    /// Tasks that have started and are open: they own their files.
    pub started: OrdSet<NodeId>,
    /// Open and executable, or asks whose time has not come, in the order of creation.
    pub open: OrdSet<(usize, NodeId)>,
    pub failed: OrdSet<NodeId>,
    pub asks: OrdSet<NodeId>,
    /// Open nodes that were added by hand, and that the run has not adopted yet.
    pub unadopted: OrdSet<NodeId>,
    pub with_raised_risks: OrdSet<NodeId>,
}

impl Lists {
    /// Adds the node to the lists that its state puts it in, or takes it out of them.
    pub fn update(&mut self, node: &Node, present: bool) {
        let id = node.id;
        let rank = Rank {
            priority: node.spec.priority,
            path_length: Reverse(node.spec.path_length),
            number: node.number,
            id,
        };
        match node.activity {
            Activity::Free if node.flow == Flow::Code(None) => {
                set_member(&mut self.ready, rank, present)
            }
            Activity::Free => set_member(&mut self.free, rank, present),
            Activity::Job(_) | Activity::BackingOff(_) => set_member(&mut self.busy, id, present),
            Activity::Idle | Activity::Asking(_) => {}
        }
        if !node.gates.raised.is_empty() {
            set_member(&mut self.with_raised_risks, id, present);
        }
        if node.task().is_some() {
            set_member(&mut self.started, id, present);
        }
        match &node.flow {
            Flow::Root => {}
            _ if node.has_failed() => set_member(&mut self.failed, id, present),
            _ if node.is_closed() => {}
            Flow::Ask(Some(_)) => set_member(&mut self.asks, id, present),
            Flow::Manual => set_member(&mut self.unadopted, id, present),
            _ => set_member(&mut self.open, (node.number, id), present),
        }
    }
}

impl Run {
    pub fn branch(&self) -> String {
        format!("subcrew/{}", self.id)
    }

    pub fn hand_over_branch(&self) -> String {
        format!("subcrew/handoff/{}", self.id)
    }

    pub fn check_command(&self) -> &str {
        let config = self.started.config.as_ref();
        config.map_or("", |config| &config.check)
    }

    /// The project's folder, from the repository's root. Empty: the root.
    pub fn directory(&self) -> &str {
        let config = self.started.config.as_ref();
        let workspace = config.and_then(|config| config.workspace.as_ref());
        workspace.map_or("", |workspace| &workspace.directory)
    }

    pub fn is_over_budget(&self) -> bool {
        self.limits.spend_usd > 0.0 && self.spent_usd >= self.budget_usd
    }

    /// What it may still spend, if it has a cap.
    pub fn allowance_usd(&self) -> Option<f64> {
        (self.limits.spend_usd > 0.0).then(|| (self.budget_usd - self.spent_usd).max(0.0))
    }

    /// The head holds something that the user's repository has no branch for.
    pub fn is_unpublished(&self) -> bool {
        self.head != *self.published.as_ref().unwrap_or(&self.base)
    }

    /// A final review has approved the head as it is.
    pub fn is_approved(&self) -> bool {
        (self.approved.as_ref()).is_some_and(|(head, _)| *head == self.head)
    }

    /// The head holds work that the check, as it is now, has not passed.
    pub fn has_unchecked_head(&self) -> bool {
        let has_passed = |tree| self.passed.contains_key(tree);
        self.has_check && self.head != self.base && !self.head_tree.iter().any(has_passed)
    }

    /// Differs once the node's change has another base, or is to meet another brief.
    pub fn terms(&self, node: &Node) -> u64 {
        let mut hasher = DefaultHasher::new();
        match node.task() {
            Some(task) => (
                task.base.to_string(),
                &node.spec.brief_blob,
                &node.spec.body,
            )
                .hash(&mut hasher),
            None => {
                (self.base.to_string(), &self.overview_blob, self.added.len()).hash(&mut hasher)
            }
        }
        hasher.finish()
    }

    /// It only checks and reviews a commit.
    pub fn only_reviews(&self) -> bool {
        self.started.review.is_some()
    }

    /// What its reviewers are told, if it reviews a commit as a task's work.
    pub fn briefing(&self) -> Option<&pb::Briefing> {
        self.started.review.as_ref()?.briefing.as_ref()
    }

    /// Its tasks are at work on a base whose check has no result yet. Once something is merged, a
    /// head has passed the check, and the base no longer matters.
    pub fn awaits_base_check(&self) -> bool {
        let writes_code = self.final_review.is_some();
        let is_due = self.has_check && writes_code && self.base_check == BaseCheck::Due;
        is_due && self.step == Step::Work && self.head == self.base
    }

    /// The hosts that were refused to a node, and are still not allowed by a person.
    pub fn refused_hosts(&self, node: NodeId) -> Vec<String> {
        let hosts = self.blocked.get(&node).into_iter().flat_map(|it| &it.hosts);
        let refused = hosts.filter(|host| !self.allowed_hosts.contains(*host));
        refused.cloned().collect()
    }

    /// How the check fails on the base, if it does.
    pub fn red_base(&self) -> Option<&pb::CheckResult> {
        match &self.base_check {
            BaseCheck::Red(result) => Some(result),
            _ => None,
        }
    }

    pub fn result_of(&self, tree: &str) -> Option<&pb::CheckResult> {
        self.passed.get(&Sha::parse(tree).ok()?)
    }
}
