//! Which jobs are requested: by the limit on agents, file ownership, and one merge a run at a time.

use std::{borrow::Cow, cmp::Reverse};

use subcrew_analysis::ownership;
use subcrew_proto::{self as pb, JobKind, WaitCause, event::Kind};

use crate::{
    Board,
    board::{ByHand, Flow, Job, Node, Rank, Run, Stage, Step, given},
    draft::{Decided, Draft},
    ids::NodeId,
};

/// Tasks under way for each agent slot. More would only queue for checks and merges, each with a
/// worktree of its own and a base that grows stale.
const TASKS_PER_AGENT: usize = 2;
/// Only this many ready tasks are told why they wait. The others queue behind them.
const EXPLAINED: usize = 24;

/// The checks that a run can have use for at once: one for each task under way, and one of a merge or the base.
pub fn most_checks(limits: &pb::Limits) -> usize {
    limits.agents as usize * TASKS_PER_AGENT + 1
}

impl Draft {
    pub fn admit(&mut self) -> Decided {
        loop {
            // Runs share the slots: the one with the fewest agents goes first, and equals take turns.
            let mut runs: Vec<_> = self.board.active_runs().collect();
            runs.sort_by_key(|run| (agents(&self.board, Some(run.id)), run.last_turn));
            let Some((id, kind)) = runs
                .iter()
                .find_map(|run| Room::of(&self.board, run).next())
            else {
                return Ok(());
            };
            self.request(id, kind)?;
        }
    }

    pub fn announce_holds(&mut self, run: NodeId) -> Decided {
        let (board, run) = (self.board.clone(), self.run_of(run));
        let room = Room::of(&board, &run);
        for rank in run
            .lists
            .free
            .iter()
            .chain(run.lists.ready.iter().take(EXPLAINED))
        {
            let node = board.node(rank.id);
            let hold = wanted(node, &run).and_then(|kind| room.hold(node, kind));
            let Some((cause, other)) = hold else { continue };
            let wait = pb::Wait {
                cause: cause.into(),
                node: other.map(Node::label),
                agents: run.limits.agents,
                ..Default::default()
            };
            self.announce_hold(node.id, wait)?;
        }
        Ok(())
    }

    pub fn announce_hold(&mut self, id: NodeId, wait: pb::Wait) -> Decided {
        let (reason, wait) = (subcrew_view::wait::reason(&wait), Some(wait));
        match given(&reason) == self.node(id).held_up {
            true => Ok(()),
            false => self.emit(id, Kind::NodeHeldUp(pb::NodeHeldUp { reason, wait })),
        }
    }

    pub fn start(&mut self, id: NodeId) -> Decided {
        let node = self.node(id);
        let base = match (&node.flow, node.pending_merge()) {
            (Flow::Review(_), _) => self.board.review_base(&node).to_string(),
            (_, Some(sync)) => sync.merge.clone(),
            _ => self.run_of(id).head.to_string(),
        };
        self.emit(id, Kind::NodeStarted(pb::NodeStarted { base }))
    }

    fn request(&mut self, id: NodeId, kind: JobKind) -> Decided {
        let node = self.node(id);
        if node.is_unstarted() {
            self.start(id)?;
        }
        let mut request = pb::JobRequested::default();
        if matches!(kind, JobKind::Implement | JobKind::HandOut)
            && node.setbacks.interruptions == 0
            && let Some(conversation) = node.task().and_then(|task| task.conversation.as_ref())
        {
            request.host.clone_from(&conversation.host);
            request.deadline_ms = self.now.plus(self.host_wait_ms.into()).0;
        }
        self.request_job(id, kind, request)
    }

    /// The job's number and kind are filled in.
    pub fn request_job(&mut self, id: NodeId, kind: JobKind, mut job: pb::JobRequested) -> Decided {
        (job.job, job.kind) = (self.board.last_job.0 + 1, kind.into());
        self.emit(id, Kind::JobRequested(job))
    }
}

/// What a run has room for.
struct Room<'a> {
    board: &'a Board,
    run: &'a Run,
    agent_free: bool,
    merging: bool,
    running: Vec<&'a Node>,
}

fn is_parked(node: &Node) -> bool {
    node.task().is_some_and(|task| task.parked)
}

/// The tasks under way, less those that have waited for a person.
pub fn running<'a>(board: &'a Board, run: &'a Run) -> impl Iterator<Item = &'a Node> {
    let started = board.each(&run.lists.started);
    started.filter(|node| !is_parked(node))
}

fn moves_head(kind: JobKind) -> bool {
    matches!(kind, JobKind::Merge | JobKind::Sync)
}

impl<'a> Room<'a> {
    fn of(board: &'a Board, run: &'a Run) -> Self {
        let merges = |job: &Job| moves_head(job.kind) && board.node(job.node).run == Some(run.id);
        Self {
            board,
            run,
            agent_free: agents(board, None) < run.limits.agents as usize,
            merging: board.jobs.values().any(merges),
            running: running(board, run).collect(),
        }
    }

    /// The run's next job. Until its last wave, tasks under way come before new ones.
    fn next(&self) -> Option<(NodeId, JobKind)> {
        let alone = self.running.iter().any(|node| node.spec.files.is_empty());
        let open = self.takes_a_task()
            && !alone
            && self.run.paused.is_none()
            && !self.run.is_over_budget();
        let ready = self.run.lists.ready.iter().take_while(|_| open);
        let mut wanting = self.run.lists.free.iter().chain(ready).filter_map(|rank| {
            let node = &**self.board.node(rank.id);
            Some((rank, node, wanted(node, self.run)?))
        });
        let may_start =
            |&(_, node, kind): &(&Rank, &Node, JobKind)| self.hold(node, kind).is_none();
        let (_, node, kind) = match self.is_last_wave() {
            false => wanting.find(may_start),
            true => wanting.filter(may_start).min_by_key(|&(rank, node, kind)| {
                (
                    kind.needs_agent(),
                    rank.priority,
                    rank.path_length,
                    Reverse(turns_left(node)),
                )
            }),
        }?;
        Some((node.id, kind))
    }

    /// All ready tasks fit beside those under way. Were they to start last, they would take their
    /// turns one after the other while the other agents had nothing to do.
    fn is_last_wave(&self) -> bool {
        let agents = self.run.limits.agents as usize;
        let tasks = self.running.len() + self.run.lists.ready.len();
        self.agent_free && agents > 1 && tasks <= agents * TASKS_PER_AGENT
    }

    fn takes_a_task(&self) -> bool {
        self.agent_free && self.running.len() < self.run.limits.agents as usize * TASKS_PER_AGENT
    }

    /// Why a node that wants a job gets none, and the task that is in its way, if one is.
    fn hold(&self, node: &Node, kind: JobKind) -> Option<(WaitCause, Option<&'a Node>)> {
        let is_new = node.flow == Flow::Code(None);
        let has_failed = node
            .task()
            .is_some_and(|task| !task.check_results.is_empty());
        let in_the_way = || {
            let own = files(self.run, node);
            let beside = |other: &&Node| !ownership::disjoint(&own, &files(self.run, other));
            let running = self.running.iter().copied().find(beside);
            running.or_else(|| file_owner(self.board, self.run, node).filter(|_| is_new))
        };
        Some(match () {
            // It only saves work, and a person is waiting for that.
            () if kind == JobKind::HandOut => return None,
            () if self.run.paused.is_some() => (WaitCause::Paused, None),
            () if kind.needs_agent() && self.run.is_over_budget() => (WaitCause::SpendCap, None),
            () if (is_new || is_parked(node))
                && let Some(other) = in_the_way() =>
            {
                match (node.spec.files.is_empty(), other.spec.files.is_empty()) {
                    (true, _) => (WaitCause::NoFiles, Some(other)),
                    (false, true) => (WaitCause::OtherRunsAlone, Some(other)),
                    (false, false) => (WaitCause::SharedFiles, Some(other)),
                }
            }
            () if kind.needs_agent() && !self.agent_free || is_new && !self.takes_a_task() => {
                (WaitCause::Agents, None)
            }
            () if kind == JobKind::Check && has_failed && self.run.awaits_base_check() => {
                (WaitCause::BaseCheck, None)
            }
            () if matches!(node.flow, Flow::Sync(Some(_))) && !self.running.is_empty() => {
                (WaitCause::TasksUnderWay, None)
            }
            () if moves_head(kind) && self.merging => (WaitCause::MergeQueue, None),
            () => return None,
        })
    }
}

/// The agents' turns that a task needs at least. Other nodes count as new tasks.
fn turns_left(node: &Node) -> u8 {
    let stage = node.task().map(|task| &task.stage);
    stage.unwrap_or(&Stage::Implement).turns_left()
}

/// A task under way that has declared one of the node's files. That is all that a task holds back
/// while it waits for a person.
pub fn file_owner<'a>(board: &'a Board, run: &Run, node: &Node) -> Option<&'a Node> {
    let mut started = board.each(&run.lists.started);
    let own = files(run, node);
    started.find(|other| ownership::overlap(&own, &files(run, other)))
}

fn files<'a>(run: &Run, node: &'a Node) -> Cow<'a, [String]> {
    ownership::from_root(run.directory(), &node.spec.files)
}

/// The job that a node's progress calls for.
pub fn wanted(node: &Node, run: &Run) -> Option<JobKind> {
    match (&node.flow, run.step) {
        (Flow::Root, Step::Locate) => Some(JobKind::Locate),
        (Flow::Root, Step::ReadPlan) => Some(JobKind::ReadPlan),
        (Flow::Root, Step::Planning) => Some(JobKind::Plan),
        (Flow::Consult(kind), Step::Planning | Step::Work) => Some(*kind),
        (Flow::Sync(_), Step::Work) => Some(JobKind::Sync),
        (Flow::Code(Some(task)), Step::Work) if let Some(by_hand) = &task.by_hand => {
            match by_hand {
                ByHand::HandingOut(_) => Some(JobKind::HandOut),
                ByHand::Taken { .. } => None,
                ByHand::HandedIn { .. } => Some(JobKind::HandIn),
            }
        }
        (Flow::Code(Some(task)), Step::Work) if task.question.is_some() => Some(JobKind::Answer),
        (Flow::Code(Some(task)), Step::Work) if task.expanding => Some(JobKind::ReadPlan),
        (Flow::Root, Step::ShowPlan) => Some(JobKind::Check),
        (Flow::Root, Step::Work) if run.awaits_base_check() => Some(JobKind::Check),
        (Flow::Root, Step::Ending(_)) if run.is_unpublished() => Some(JobKind::Publish),
        (Flow::Review(_), Step::Work) => Some(JobKind::Review),
        (Flow::Code(None), Step::Work) => Some(JobKind::Implement),
        (Flow::Code(Some(task)), Step::Work) => task.stage.job(),
        _ => None,
    }
}

/// The agents' turns that are requested or under way, in one run or on the whole board.
fn agents(board: &Board, run: Option<NodeId>) -> usize {
    let turns = board
        .jobs
        .values()
        .filter(|job| job.kind.needs_agent() && (run.is_none() || board.node(job.node).run == run));
    turns.count()
}
