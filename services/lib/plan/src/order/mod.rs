//! From what a plan states and what its layout implies, to what each task waits for.

mod cycles;
mod links;
mod reduce;

use std::collections::{BTreeSet, HashMap};

pub use links::{Basis, Link};

use crate::{PlanError, Task, draft::Draft, limits, status, tests_first};

/// A run of parallel tasks after another needs an edge for each pair. Past this width its first
/// task takes the edges and the others wait for that one, which keeps the graph linear.
pub const WIDEST_JOIN: usize = 32;

/// Sets each task's `depends_on` and `blocked_by`, and counts the stated dependencies.
pub fn settle(draft: &mut Draft) -> Result<usize, PlanError> {
    let mut edges = links::resolve(draft)?;
    let stated = edges
        .iter()
        .flatten()
        .filter(|edge| edge.basis != Basis::Derived)
        .count();
    cycles::break_cycles(draft, &mut edges)?;
    let mut graph: Vec<Vec<usize>> = edges
        .iter()
        .map(|edges| edges.iter().map(|edge| edge.on).collect())
        .collect();
    drop(edges);
    status::hold(draft, &graph);
    let depends_on = keys(&draft.tasks, &graph);
    for (task, stated) in draft.tasks.iter_mut().zip(depends_on) {
        task.depends_on = stated;
    }

    // Of the ready tasks, the one that the written order holds back least goes first.
    let mut order = subcrew_analysis::order::sorted(&graph, |task| draft.after[task]);
    add_written_order(draft, &order, &mut graph);
    tests_first::move_tests(draft, &mut graph, &mut order)?;
    let open: Vec<bool> = draft.tasks.iter().map(Task::is_open).collect();
    let within_limit = |count| limits::dependencies(count, draft.file);
    let blocked_by = keys(
        &draft.tasks,
        &reduce::reduce(&graph, &order, &open, within_limit)?,
    );
    for (task, all) in draft.tasks.iter_mut().zip(blocked_by) {
        task.blocked_by = all;
    }
    Ok(stated)
}

fn keys(tasks: &[Task], graph: &[Vec<usize>]) -> Vec<Vec<String>> {
    graph
        .iter()
        .map(|on| on.iter().map(|&at| tasks[at].key.clone()).collect())
        .collect()
}

/// Makes each task wait for the tasks written before its place, as far as `order` has them first:
/// a stated dependency beats the written order.
fn add_written_order(draft: &Draft, order: &[usize], graph: &mut [Vec<usize>]) {
    // Tasks that no later one waits for yet, by written order.
    let mut loose = BTreeSet::new();
    // The current run of tasks with one place: that place, its first task, and what it waits for.
    let (mut place, mut first, mut join) = (None, None, Vec::new());
    let mut owners: HashMap<&str, usize> = HashMap::new();
    for &task in order {
        if let Some(after) = draft.after[task] {
            if place != Some(after) || loose.first().is_some_and(|&earliest| earliest < after) {
                join = first.into_iter().collect();
                while loose.first().is_some_and(|&earliest| earliest < after) {
                    join.extend(loose.pop_first());
                }
                (place, first, owners) = (Some(after), Some(task), HashMap::new());
            }
            graph[task].extend(&join);
            if join.len() > WIDEST_JOIN {
                join = vec![task];
            }
            // A mark for parallel work promises different files. Where it is wrong, it is void.
            let files = draft.tasks[task].files.iter();
            graph[task].extend(files.filter_map(|file| owners.insert(file, task)));
        }
        loose.insert(task);
    }
}
