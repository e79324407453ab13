//! Which waiting merges are built and checked together.

use subcrew_proto::JobKind;

use crate::{
    board::{Activity, Board, Job, Node, Stage, Task},
    ids::{NodeId, Time},
    task::state::LARGEST_BATCH,
};

/// To wait for a quicker check costs less than to begin it again.
const SLOW_CHECK_MS: u32 = 1000;

/// The task whose merge should begin again, with `arrived` in its batch. That is so while less than half of its
/// check is done, for then the newcomer gains more than the others lose.
pub fn should_restart(board: &Board, arrived: &Node, now: Time) -> Option<NodeId> {
    let run = board.run_of(arrived.id);
    let check_ms = run.result_of(&arrived.task()?.work()?.tree)?.duration_ms;
    let merges =
        |job: &&Job| job.kind == JobKind::Merge && board.node(job.node).run == Some(run.id);
    let job = board
        .jobs
        .values()
        .filter(merges)
        .find(|job| !job.is_branch_action())?;
    let (leader, began) = (board.node(job.node), job.claim.as_ref()?.time);
    let task = leader
        .task()
        .filter(|it| it.largest_batch == LARGEST_BATCH && !it.parked)?;
    let batch = Vec::from_iter(followers(board, leader).map(|node| node.id));
    // Alone on its own base, a task needs no second check.
    let is_checked = task.base != run.head || batch.len() > 1;
    let is_young = check_ms >= SLOW_CHECK_MS && now < began.plus((check_ms / 2).into());
    let may_start = run.paused.is_none() && leader.pending_merge().is_none();
    (is_checked && is_young && may_start && batch.contains(&arrived.id)).then_some(leader.id)
}

/// The tasks that go with `leader`'s merge, in their order.
pub fn followers<'a>(board: &'a Board, leader: &Node) -> impl Iterator<Item = &'a Node> {
    let size = leader.task().map_or(1, |task| task.largest_batch);
    let free = board.run_of(leader.id).lists.free.iter();
    let fits = move |node: &&Node| {
        can_follow(node) && node.task().is_some_and(|task| task.largest_batch >= size)
    };
    let free = free.map(|rank| &**board.node(rank.id));
    free.filter(fits).take(size as usize - 1)
}

/// One that has waited for a person goes alone, because a task that shares its files may have started.
/// The merge of a sync's task has other parents, so it can only lead.
pub fn can_follow(node: &Node) -> bool {
    let waits = |task: &Task| matches!(task.stage, Stage::Merge(_)) && !task.parked;
    node.activity == Activity::Free
        && node.task().is_some_and(waits)
        && node.pending_merge().is_none()
}
