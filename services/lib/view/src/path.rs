//! What comes after what in a run, and the chain of tasks that decides when it can end.
//!
//! Tasks are named by their places in `Run.tasks`.

use std::collections::{BTreeSet, HashMap, HashSet};

use subcrew_proto::{self as pb, Flow, Lens, Origin, Outcome, event::Kind};

use crate::{
    event,
    node::{has_failed, is_open},
    times::Times,
};

pub struct Graph {
    /// For each task, those that come before it.
    before: Vec<BTreeSet<usize>>,
}

impl Graph {
    /// The edges, and the order that holds without one.
    pub fn of(run: &pb::Run, events: &[pb::LoggedEvent]) -> Self {
        let tasks = &run.tasks;
        let places: HashMap<_, _> = tasks.iter().map(|task| &task.id).zip(0..).collect();
        let blockers = |task: &pb::Node| {
            BTreeSet::from_iter(
                task.blocked_by
                    .iter()
                    .filter_map(|id| places.get(id).copied()),
            )
        };
        let mut before = Vec::from_iter(tasks.iter().map(blockers));

        // The parts of a divided task start from where it did, and it is over when they are.
        for (part, task) in tasks.iter().enumerate() {
            let Some(&whole) = places.get(&task.parent) else {
                continue;
            };
            if tasks[whole].outcome() == Outcome::Expanded {
                let is_outside = |it: &usize| tasks[*it].parent != task.parent;
                let inherited = Vec::from_iter(before[whole].iter().copied().filter(is_outside));
                before[part].extend(inherited);
            }
            if !before[part].contains(&whole) {
                before[whole].insert(part);
            }
        }

        // A review's lenses, and the fixes of its findings, come after what it had waited for until then.
        let fixes = fixes(events);
        let is_lens = |place: usize| tasks[place].lens() != Lens::Unspecified;
        for review in
            (tasks.iter()).filter(|it| matches!(it.flow(), Flow::Join | Flow::FinalReview))
        {
            let all = blockers(review);
            for &late in &all {
                let earlier = all.range(..late).copied();
                if is_lens(late) {
                    before[late].extend(earlier.filter(|&it| !is_lens(it)));
                } else if fixes.contains(tasks[late].id.as_str()) {
                    before[late].extend(earlier);
                }
            }
        }
        Self { before }
    }

    /// Each task after those that come before it.
    fn sorted(&self) -> Vec<usize> {
        let mut waits = Vec::from_iter(self.before.iter().map(BTreeSet::len));
        let mut after = vec![Vec::new(); waits.len()];
        for (task, before) in self.before.iter().enumerate() {
            before.iter().for_each(|&it| after[it].push(task));
        }
        let mut order = Vec::from_iter((0..waits.len()).filter(|&task| waits[task] == 0));
        let mut next = 0;
        while let Some(&task) = order.get(next) {
            for &later in &after[task] {
                waits[later] -= 1;
                order.extend((waits[later] == 0).then_some(later));
            }
            next += 1;
        }
        order
    }

    /// For each task, those before it that no other edge implies.
    pub fn direct_edges(&self) -> Vec<Vec<usize>> {
        let count = self.before.len();
        let (mut ancestors, mut direct) = (vec![Vec::<u64>::new(); count], vec![Vec::new(); count]);
        for task in self.sorted() {
            let mut bits = vec![0; count.div_ceil(64)];
            for &earlier in &self.before[task] {
                (bits.iter_mut().zip(&ancestors[earlier])).for_each(|(own, its)| *own |= its);
            }
            for &earlier in &self.before[task] {
                let (word, bit) = (&mut bits[earlier / 64], 1 << (earlier % 64));
                direct[task].extend((*word & bit == 0).then_some(earlier));
                *word |= bit;
            }
            ancestors[task] = bits;
        }
        direct
    }

    /// The chain with the most failed tasks, among equals with the most open ones, and among those
    /// the one that has taken longest.
    pub fn critical_path(&self, run: &pb::Run, times: &Times) -> Vec<usize> {
        let mut totals = vec![[0; 4]; self.before.len()];
        let mut previous = vec![None; self.before.len()];
        let order = self.sorted();
        for &place in &order {
            let task = &run.tasks[place];
            let ms = times
                .spans(&task.id)
                .map(|it| it.end_ms - it.start_ms)
                .sum();
            let own = [has_failed(task).into(), is_open(task).into(), ms, 1];
            let earlier = self.before[place].iter().rev().copied();
            previous[place] = earlier.max_by_key(|&it| totals[it]);
            let so_far = previous[place].map_or([0; 4], |it| totals[it]);
            totals[place] = std::array::from_fn(|i| so_far[i] + own[i]);
        }
        let last = order.into_iter().rev().max_by_key(|&it| totals[it]);
        let mut path = Vec::from_iter(std::iter::successors(last, |&it| previous[it]));
        path.reverse();
        path
    }
}

/// The tasks that the run made of a review's findings: the only code tasks that it creates with no key.
fn fixes(events: &[pb::LoggedEvent]) -> HashSet<&str> {
    let is_fix = |it: &pb::NodeCreated| {
        it.flow() == Flow::Code && it.key.is_empty() && it.origin() == Origin::Unspecified
    };
    let fixes =
        event::each(events).filter(|it| matches!(it.2, Kind::NodeCreated(it) if is_fix(it)));
    fixes.map(|(_, node, _)| node).collect()
}
