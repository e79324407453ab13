//! What can be said of a plan's tasks before any of them runs.

use std::collections::BTreeMap;

use subcrew_proto::plan_report::Task;

use crate::ownership;

/// Past this many tasks, [`waves`] stops filling a wave: nobody runs as many agents at once.
const WIDEST_WAVE: usize = 64;

/// The tasks' order, by index.
pub(crate) struct Graph {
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
        let mut dependents = vec![Vec::new(); tasks.len()];
        for (i, task) in tasks.iter().enumerate() {
            for key in &task.blocked_by {
                let unknown = || format!("task {} depends on an unknown task {key}", task.key);
                let blocker = *index.get(key).ok_or_else(unknown)?;
                blockers[i].push(blocker);
                dependents[blocker].push(i);
            }
        }
        let mut waits: Vec<_> = blockers.iter().map(Vec::len).collect();
        let mut sorted: Vec<_> = (0..tasks.len()).filter(|&i| waits[i] == 0).collect();
        let mut next = 0;
        while let Some(&done) = sorted.get(next) {
            next += 1;
            for &dependent in &dependents[done] {
                waits[dependent] -= 1;
                if waits[dependent] == 0 {
                    sorted.push(dependent);
                }
            }
        }
        match waits.iter().position(|&count| count > 0) {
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

pub(crate) fn runnable(tasks: &[Task]) -> Result<Graph, String> {
    if tasks.is_empty() {
        return Err("the plan has no tasks".into());
    }
    if let Some(task) = tasks.iter().find(|task| task.research && !task.finished) {
        return Err(format!(
            "task {} is a research task, and this version runs only tasks that change code",
            task.key
        ));
    }
    Graph::of(tasks)
}

/// The unfinished tasks, by index, in groups that can each run side by side once the groups before
/// them are done. Empty for tasks that have no order.
pub fn waves(tasks: &[Task]) -> Vec<Vec<usize>> {
    let Ok(graph) = Graph::of(tasks) else {
        return Vec::new();
    };
    let mut waves: Vec<Vec<usize>> = Vec::new();
    let mut first_wave_after = vec![0; tasks.len()];
    for &i in graph.sorted.iter().filter(|&&i| !tasks[i].finished) {
        let earliest = graph.blockers[i].iter().map(|&b| first_wave_after[b]).max();
        // Looking back only so far keeps a plan whose tasks all collide linear.
        let from = earliest.unwrap_or(0).max(waves.len().saturating_sub(8));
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
