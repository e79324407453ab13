//! Which jobs are requested: by the limit on agents, file ownership, and one merge a run at a time.

use subcrew_proto::{self as pb, JobKind, event::Kind};

use crate::{
    Board,
    board::{Flow, Node, Run, Step, needs_agent},
    draft::{Decided, Draft},
    ids::NodeId,
    ownership,
};

/// Tasks under way for each agent slot. More would only queue for checks and merges, each with a
/// worktree of its own and a base that grows stale.
const TASKS_PER_AGENT: usize = 2;
/// How long a fix waits for the host that holds its conversation, even if that host seems dead.
const HOST_DEADLINE_MS: i64 = 10_000;

impl Draft {
    pub(super) fn admit(&mut self) -> Decided {
        loop {
            // The run with the fewest agents goes first, so that runs share the slots.
            let runs = self.board.active.iter().map(|id| &self.board.runs[id]);
            let mut runs: Vec<_> = runs.collect();
            runs.sort_by_key(|run| agents(&self.board, Some(run.id)));
            let Some((id, kind)) = runs.iter().find_map(|run| next(&self.board, run)) else {
                return Ok(());
            };
            self.request(id, kind)?;
        }
    }

    fn request(&mut self, id: NodeId, kind: JobKind) -> Decided {
        let (node, run) = (self.node(id), self.run_of(id));
        if node.is_unstarted() {
            let base = match node.flow {
                Flow::Review(_) => self.board.review_base(&node).to_string(),
                _ => run.head.to_string(),
            };
            self.emit(id, Kind::NodeStarted(pb::NodeStarted { base }))?;
        }
        let mut request = pb::JobRequested {
            job: self.board.last_job.0 + 1,
            kind: kind.into(),
            ..Default::default()
        };
        if kind == JobKind::Implement
            && node.setbacks.interruptions == 0
            && let Some(conversation) = node.task().and_then(|task| task.conversation.as_ref())
        {
            request.host.clone_from(&conversation.host);
            request.deadline_ms = self.now.plus(HOST_DEADLINE_MS).0;
        }
        self.emit(id, Kind::JobRequested(request))
    }
}

/// The run's next job. Tasks under way come before new ones.
fn next(board: &Board, run: &Run) -> Option<(NodeId, JobKind)> {
    let slots = run.limits.agents as usize;
    let slot_free = agents(board, None) < slots;
    let merging = board
        .jobs
        .values()
        .any(|job| job.kind == JobKind::Merge && board.node(job.node).run == Some(run.id));
    let started = run.lists.started.iter().map(|&id| &**board.node(id));
    let parked = |node: &Node| node.task().is_some_and(|task| task.parked);
    let running: Vec<_> = started.filter(|node| !parked(node)).collect();
    let fits_in = |node: &Node| {
        let files = &node.spec.files;
        let beside = |other: &&Node| ownership::disjoint(files, &other.spec.files);
        running.iter().all(beside)
    };

    for rank in &run.lists.free {
        let node = board.node(rank.3);
        let Some(kind) = wanted(node, run) else {
            continue;
        };
        let admitted = match kind {
            _ if parked(node) && !fits_in(node) => false,
            _ if needs_agent(kind) => slot_free,
            JobKind::Merge => !merging,
            _ => true,
        };
        if admitted {
            return Some((node.id, kind));
        }
    }

    let alone = running.iter().any(|node| node.spec.files.is_empty());
    if !slot_free || alone || running.len() >= slots * TASKS_PER_AGENT {
        return None;
    }
    let mut ready = run.lists.ready.iter().map(|rank| board.node(rank.3));
    let node = ready.find(|node| fits_in(node) && !files_are_held(board, run, node))?;
    Some((node.id, wanted(node, run)?))
}

/// A task under way has declared one of the node's files. That is all that a task holds back while it
/// waits for a person.
pub(super) fn files_are_held(board: &Board, run: &Run, node: &Node) -> bool {
    let mut started = run.lists.started.iter().map(|&id| board.node(id));
    started.any(|other| ownership::overlap(&node.spec.files, &other.spec.files))
}

/// The job that a node's progress calls for.
pub(super) fn wanted(node: &Node, run: &Run) -> Option<JobKind> {
    match (&node.flow, run.step) {
        (Flow::Root, Step::ReadPlan) => Some(JobKind::ReadPlan),
        (Flow::Root, Step::Planning) => Some(JobKind::Plan),
        (Flow::Consult(kind), Step::Planning | Step::Work) => Some(*kind),
        (Flow::Code(Some(task)), Step::Work) if task.question.is_some() => Some(JobKind::Answer),
        (Flow::Code(Some(task)), Step::Work) if task.expanding => Some(JobKind::ReadPlan),
        (Flow::Root, Step::ShowPlan) => Some(JobKind::Check),
        (Flow::Root, Step::Ending(_)) if run.is_unpublished() => Some(JobKind::Publish),
        (Flow::Review(_), Step::Work) => Some(JobKind::Review),
        (Flow::Code(_), Step::Work) => Some(match node.stage() {
            pb::Stage::Check => JobKind::Check,
            pb::Stage::SpecReview | pb::Stage::QualityReview => JobKind::Review,
            pb::Stage::Merge => JobKind::Merge,
            _ => JobKind::Implement,
        }),
        _ => None,
    }
}

/// The agents' turns that are requested or under way, in one run or on the whole board.
fn agents(board: &Board, run: Option<NodeId>) -> usize {
    let turns = board
        .jobs
        .values()
        .filter(|job| needs_agent(job.kind) && (run.is_none() || board.node(job.node).run == run));
    turns.count()
}
