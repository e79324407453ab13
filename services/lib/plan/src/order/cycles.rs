//! The cycles that stand in the way of an order.

use std::collections::BTreeSet;

use super::links::Edge;
use crate::{PlanError, draft::Draft};

/// Drops, with a warning, the edges that give way in a cycle. A cycle of firm ones is an error.
pub fn break_cycles(draft: &mut Draft, edges: &mut [Vec<Edge>]) -> Result<(), PlanError> {
    let mut dependents = vec![Vec::new(); edges.len()];
    for (task, edges) in edges.iter().enumerate() {
        edges
            .iter()
            .for_each(|edge| dependents[edge.on].push((task, edge.firm)));
    }
    let mut waits: Vec<usize> = edges.iter().map(Vec::len).collect();
    let mut firm_waits: Vec<usize> = edges
        .iter()
        .map(|edges| edges.iter().filter(|edge| edge.firm).count())
        .collect();
    // Tasks that no firm edge holds, those that nothing holds first.
    let mut free: BTreeSet<(bool, usize)> = (0..edges.len())
        .filter(|&at| firm_waits[at] == 0)
        .map(|at| (waits[at] > 0, at))
        .collect();
    let mut placed = vec![false; edges.len()];
    let mut dropped = Vec::new();
    while let Some((_, done)) = free.pop_first() {
        if std::mem::replace(&mut placed[done], true) {
            continue;
        }
        let unmet = edges[done].extract_if(.., |edge| !placed[edge.on]);
        dropped.extend(unmet.last().map(|edge| (done, edge)));
        for &(task, firm) in &dependents[done] {
            waits[task] -= 1;
            firm_waits[task] -= usize::from(firm);
            if firm_waits[task] == 0 {
                free.insert((waits[task] > 0, task));
            }
        }
    }
    if let Some(stuck) = placed.iter().position(|placed| !placed) {
        return Err(cycle(draft, edges, &placed, stuck));
    }
    for (task, edge) in dropped {
        let (task, on) = (&draft.tasks[task].key, &draft.tasks[edge.on].key);
        let text = format!("task {task} does not wait for task {on}, to break a cycle");
        draft.warn(draft.links[edge.link].place, text);
    }
    Ok(())
}

fn cycle(draft: &Draft, edges: &[Vec<Edge>], placed: &[bool], mut task: usize) -> PlanError {
    let mut path: Vec<(usize, Edge)> = Vec::new();
    let mut seen = vec![None; edges.len()];
    // Every task that is not placed has a firm edge to another, so the walk comes round.
    while let (None, Some(edge)) = (
        seen[task],
        edges[task].iter().find(|e| e.firm && !placed[e.on]),
    ) {
        seen[task] = Some(path.len());
        path.push((task, *edge));
        task = edge.on;
    }
    let ring = &path[seen[task].unwrap_or(0)..];
    let mut keys: Vec<&str> = ring
        .iter()
        .take(12)
        .map(|&(at, _)| &*draft.tasks[at].key)
        .collect();
    if ring.len() > keys.len() {
        keys.push("…");
    }
    keys.push(&draft.tasks[task].key);
    let place = ring
        .first()
        .map_or(draft.places[task], |(_, edge)| draft.links[edge.link].place);
    place.error(
        format!(
            "the dependencies form a cycle: task {}",
            keys.join(" -> task ")
        ),
        "remove one of these dependencies",
    )
}
