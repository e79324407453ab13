//! Topological order.
//!
//! `petgraph` and `pathfinding` cannot be told which of the ready tasks goes first. Here that decides
//! what each task waits for, so their order would give other plans.

use std::collections::BTreeSet;

/// The tasks by index, each after its `blockers`, without those that wait on a cycle. A task gets its
/// `rank` when it becomes ready, and the lowest goes first.
pub fn sorted<R: Ord>(blockers: &[Vec<usize>], mut rank: impl FnMut(usize) -> R) -> Vec<usize> {
    let mut dependents = vec![Vec::new(); blockers.len()];
    for (task, on) in blockers.iter().enumerate() {
        on.iter().for_each(|&on| dependents[on].push(task));
    }
    let mut waits: Vec<usize> = blockers.iter().map(Vec::len).collect();
    let ready = (0..blockers.len()).filter(|&task| waits[task] == 0);
    let mut ready: BTreeSet<_> = ready.map(|task| (rank(task), task)).collect();
    let mut order = Vec::with_capacity(blockers.len());
    while let Some((_, done)) = ready.pop_first() {
        order.push(done);
        for &task in &dependents[done] {
            waits[task] -= 1;
            if waits[task] == 0 {
                ready.insert((rank(task), task));
            }
        }
    }
    order
}
