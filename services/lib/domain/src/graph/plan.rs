//! What can be said of a plan's tasks before any of them runs.

use std::collections::{BTreeMap, BTreeSet};

use subcrew_analysis::{order, ownership, risks::RiskClass};
use subcrew_proto::{PlanReport, plan_report::Task, priority_or_usual};

use crate::ids::Sha;

/// Past this many tasks, [`waves`] stops filling a wave: nobody runs as many agents at once.
const WIDEST_WAVE: usize = 64;

/// The tasks' order, by index.
pub struct Graph {
    pub blockers: Vec<Vec<usize>>,
    /// Every task, after all its blockers.
    sorted: Vec<usize>,
}

impl Graph {
    pub fn of(tasks: &[Task]) -> Result<Self, String> {
        let mut index = BTreeMap::new();
        for (i, task) in tasks.iter().enumerate() {
            if task.key.is_empty() || index.insert(&task.key, i).is_some() {
                return Err(format!("the task key {:?} is empty or repeated", task.key));
            }
        }
        let mut blockers = vec![Vec::new(); tasks.len()];
        for (i, task) in tasks.iter().enumerate() {
            for key in &task.blocked_by {
                let unknown = || format!("task {} depends on an unknown task {key}", task.key);
                blockers[i].push(*index.get(key).ok_or_else(unknown)?);
            }
        }
        // Tasks go in the order in which they become ready, unless one has a higher priority.
        let mut arrivals = 0..;
        let rank = |i: usize| (priority_or_usual(tasks[i].priority), arrivals.next());
        let sorted = order::sorted(&blockers, rank);
        let placed = BTreeSet::from_iter(sorted.iter().copied());
        match (0..tasks.len()).find(|i| !placed.contains(i)) {
            Some(i) => Err(format!("task {} waits on a cycle", tasks[i].key)),
            None => Ok(Self { blockers, sorted }),
        }
    }

    /// For each task, the number of tasks on the longest path from it to the plan's end.
    pub fn path_lengths(&self) -> Vec<u32> {
        let mut lengths = vec![1; self.sorted.len()];
        for &task in self.sorted.iter().rev() {
            for &blocker in &self.blockers[task] {
                lengths[blocker] = lengths[blocker].max(lengths[task] + 1);
            }
        }
        lengths
    }
}

/// Says why these tasks cannot be run, if they cannot.
pub fn check_runnable(tasks: &[Task]) -> Result<(), String> {
    runnable(tasks).map(drop)
}

fn runnable(tasks: &[Task]) -> Result<Graph, String> {
    for task in tasks {
        let fault = |fault| format!("task {}: {fault}", task.key);
        for class in &task.risks {
            RiskClass::parse(class).map_err(fault)?;
        }
        let mut commits = task
            .progress
            .iter()
            .flat_map(|progress| [&progress.merge, &progress.saved]);
        if commits.any(|commit| !commit.is_empty() && Sha::parse(commit).is_err()) {
            return Err(fault("a commit is not given by its whole SHA".into()));
        }
    }
    match tasks.is_empty() {
        true => Err("the plan has no tasks".into()),
        false => Graph::of(tasks),
    }
}

pub(crate) fn of_report(report: &PlanReport) -> Result<Graph, String> {
    match report.fault.as_str() {
        "" => runnable(&report.tasks),
        fault => Err(fault.into()),
    }
}

/// The unfinished tasks, by index, phase after phase. Phases that are interleaved, or that wait for
/// later ones, are mere labels: all tasks are then one phase.
pub(crate) fn phases(tasks: &[Task], graph: &Graph) -> Vec<Vec<usize>> {
    let unfinished: Vec<_> = (0..tasks.len()).filter(|&i| !tasks[i].finished).collect();
    let phases = unfinished.chunk_by(|&a, &b| tasks[a].phase == tasks[b].phase);
    let phases: Vec<_> = phases.map(<[_]>::to_vec).collect();
    let places: BTreeMap<_, _> = phases
        .iter()
        .enumerate()
        .map(|(place, phase)| (&tasks[phase[0]].phase, place))
        .collect();
    let place = |i: usize| places[&tasks[i].phase];
    let in_order = |&i: &usize| {
        graph.blockers[i]
            .iter()
            .all(|&b| tasks[b].finished || place(b) <= place(i))
    };
    match places.len() == phases.len() && unfinished.iter().all(in_order) {
        true => phases,
        false => vec![unfinished],
    }
}

/// The unfinished tasks, by index, in groups that can each run side by side once the groups before
/// them are done. Empty for tasks that have no order.
pub fn waves(tasks: &[Task]) -> Vec<Vec<usize>> {
    let Ok(graph) = Graph::of(tasks) else {
        return Vec::new();
    };
    let mut waves: Vec<Vec<usize>> = Vec::new();
    let mut first_wave_after = vec![0; tasks.len()];
    let mut phase_of = vec![None; tasks.len()];
    for (place, phase) in phases(tasks, &graph).iter().enumerate() {
        phase.iter().for_each(|&i| phase_of[i] = Some(place));
    }
    let mut order = graph.sorted.clone();
    order.retain(|&i| phase_of[i].is_some());
    order.sort_by_key(|&i| phase_of[i]);
    let (mut phase, mut its_first_wave) = (Some(0), 0);
    for i in order {
        if phase_of[i] != phase {
            (phase, its_first_wave) = (phase_of[i], waves.len());
        }
        let earliest = graph.blockers[i].iter().map(|&b| first_wave_after[b]).max();
        // Looking back only so far keeps a plan whose tasks all collide linear.
        let from = earliest
            .unwrap_or(0)
            .max(its_first_wave)
            .max(waves.len().saturating_sub(8));
        let fits = |wave: &Vec<usize>| {
            let beside = |&other: &usize| ownership::disjoint(&tasks[i].files, &tasks[other].files);
            wave.len() < WIDEST_WAVE && wave.iter().all(beside)
        };
        let wave = (from..waves.len()).find(|&w| fits(&waves[w]));
        let wave = wave.unwrap_or_else(|| {
            waves.push(Vec::new());
            waves.len() - 1
        });
        waves[wave].push(i);
        first_wave_after[i] = wave + 1;
    }
    waves
}
