//! Which waiting merges are built and checked together.

use crate::board::{Activity, Board, Node, Stage, Task};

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
