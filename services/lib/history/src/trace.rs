//! Proof by trees: which commits of a branch hold a run's work, and whether they hold exactly that.
//!
//! A message proves nothing. It only says which commits to hold against the run, and so does a change to
//! none but the run's paths. A commit is the run's if its tree is what the run's steps come to on top of
//! the commit that its line stands on.

use std::collections::HashMap;

use anyhow::Result;
use subcrew_git::Sha;

use crate::{
    Work,
    replay::{Arrival, Replay, next_step},
    work::Listed,
};

/// How many of a branch's commits since the run's base are looked at.
const NEWEST: &str = "--max-count=10000";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Finding {
    /// It has the tree that the run's reviewed tasks come to.
    Proven,
    /// It lies below a commit whose tree the log has. The run's own commits, which would prove its tree, are gone.
    Covered,
    /// Someone else's, with the tree that the run has had since a sync.
    Synced,
    /// It names the run, and has another tree.
    Differs,
    /// It stands between two commits of one line, and is not the run's.
    Inserted,
}

impl Finding {
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Differs | Self::Inserted)
    }
}

pub struct Traced {
    pub commit: Sha,
    pub subject: String,
    pub finding: Finding,
    /// The tasks in it.
    pub nodes: Vec<String>,
    /// Its very tree has passed the check.
    pub is_checked: bool,
}

pub struct Trace {
    tip: Sha,
    /// The run's commits, oldest first. Its own merges are not among them.
    pub commits: Vec<Traced>,
    pub(crate) arrival: Option<Arrival>,
    /// The run's own commits whose work these are proven to hold, or that the branch has as they are.
    proven: Vec<Sha>,
    head: Sha,
    last_step: usize,
}

impl Trace {
    /// The branch has all the run's changes, in whatever form.
    pub fn has_all(&self) -> bool {
        next_step(&self.arrival) > self.last_step
    }

    /// How many of the run's commits the branch has the changes of.
    pub fn reach(&self) -> usize {
        self.arrival.as_ref().map_or(0, |arrival| arrival.step)
    }

    /// Commits of the branch hold exactly the run's work up to `head`, which is or was its head.
    pub fn proves(&self, head: &str) -> bool {
        self.proven.iter().any(|it| it.as_str() == head) && !self.has_faults()
    }

    pub fn has_faults(&self) -> bool {
        self.commits.iter().any(|it| it.finding.is_fault())
    }

    /// The tip is the run's head, or ends a line of all its work with a tree that has passed the check.
    pub fn proves_tip(&self) -> bool {
        let last = self.commits.last();
        let ends_the_line = last.is_some_and(|it| it.commit == self.tip && it.is_checked);
        self.tip == self.head || ends_the_line && self.proves(self.head.as_str())
    }
}

impl Work {
    pub async fn trace(&self, tip: &Sha) -> Result<Trace> {
        let range = format!("{}..{tip}", self.first_base());
        let listed = self
            .list(&["--topo-order", "--reverse", NEWEST, &range])
            .await?;
        let last_step = self.last_step();
        let mut trace = Trace {
            tip: tip.clone(),
            commits: Vec::new(),
            arrival: None,
            proven: Vec::new(),
            head: self.steps[last_step].commit.clone(),
            last_step,
        };
        if listed.is_empty() {
            return Ok(trace);
        }
        trace.arrival = self.walk(&listed, &mut trace.commits).await?;
        let proven = &self.steps[..next_step(&trace.arrival)];
        trace.proven = proven.iter().map(|step| step.commit.clone()).collect();
        if !trace.has_all() && self.is_present {
            // The changes may have come by hand, or with others in one commit.
            let mut replay = Replay::new(self, tip.clone(), trace.arrival.clone());
            let tree = self.tree_of(tip).await?;
            for step in self.endings(&trace.arrival) {
                let merge = replay.merge(step).await?;
                // A sync that changes nothing still has history to bring.
                let base = self.steps[..=step]
                    .iter()
                    .rev()
                    .find_map(|it| it.brings.as_ref());
                if merge.conflicts.is_empty()
                    && merge.tree == tree
                    && self.contains(tip, base.unwrap_or(tip)).await?
                {
                    let commit = tip.clone();
                    trace.arrival = Some(Arrival { step, commit });
                    break;
                }
            }
        }
        Ok(trace)
    }

    /// Notes the run's commits among `listed`, and says how far the last of all has come.
    async fn walk(&self, listed: &[Listed], traced: &mut Vec<Traced>) -> Result<Option<Arrival>> {
        let (own, changed) = (self.own_commits().await?, self.changed_paths(listed).await?);
        let (paths, trailer) = (self.paths(), self.run_trailer());
        let steps = self.steps.iter().map(|step| step.commit.as_str());
        let steps = HashMap::<_, _>::from_iter(steps.zip(0..));
        let mut arrivals = HashMap::<&str, Option<Arrival>>::new();
        // The line that is being followed, and its last commit so far.
        let mut line: Option<(Replay, &Sha)> = None;
        let mut arrival = None;
        for commit in listed {
            let at = |parent: &Sha| arrivals.get(parent.as_str()).cloned().flatten();
            let here = |step| {
                Some(Arrival {
                    step,
                    commit: commit.commit.clone(),
                })
            };
            let name = commit.commit.as_str();
            arrival = commit
                .parents
                .iter()
                .map(at)
                .max_by_key(next_step)
                .flatten();
            let is_claimed = commit.message.lines().any(|line| line.trim() == trailer);
            let changed = changed.get(name).filter(|_| commit.parents.len() == 1);
            let may_be_a_squash = self.story.checked_trees.contains(commit.tree.as_str())
                || changed.is_some_and(|it| it.iter().all(|path| paths.contains(&**path)));
            if let Some(step) = steps.get(name) {
                arrival = here(*step);
            } else if let Some(parent) = commit.parents.first()
                && !own.contains(name)
                && (is_claimed || may_be_a_squash && next_step(&arrival) < self.steps.len())
            {
                let before = at(parent);
                let first = next_step(&before);
                let candidates = match is_claimed {
                    true => Vec::from_iter(first..self.steps.len()),
                    false => self.endings(&before),
                };
                let mut step = None;
                if let Some((replay, _)) = line.as_mut().filter(|(_, last)| *last == parent) {
                    step = self.step_of(commit, replay, &candidates).await?;
                }
                if step.is_none() {
                    let mut replay = Replay::new(self, parent.clone(), before);
                    step = self.step_of(commit, &mut replay, &candidates).await?;
                    line = step.map(|_| (replay, parent)).or(line);
                }
                if let (Some(step), Some((_, last))) = (step, &mut line) {
                    *last = &commit.commit;
                    arrival = [here(step), arrival]
                        .into_iter()
                        .max_by_key(next_step)
                        .flatten();
                }
                let is_under_way = first > 0 && !self.is_an_ending(first - 1);
                if is_claimed
                    && is_under_way
                    && traced.last().is_some_and(|last| last.commit != *parent)
                    && let Some(other) = listed.iter().find(|it| it.commit == *parent)
                {
                    traced.push(self.traced(other, Finding::Inserted));
                }
                if step.is_some() || is_claimed {
                    self.note(commit, step.map(|step| first..=step), traced);
                }
            }
            arrivals.insert(name, arrival.clone());
        }
        Ok(arrival)
    }

    /// The steps after `arrival` that the run has ended with, the latest first.
    fn endings(&self, arrival: &Option<Arrival>) -> Vec<usize> {
        let later = next_step(arrival).max(1)..self.steps.len();
        later
            .rev()
            .filter(|step| self.is_an_ending(*step))
            .collect()
    }

    fn is_an_ending(&self, step: usize) -> bool {
        step == self.last_step()
            || self
                .story
                .published
                .contains(self.steps[step].commit.as_str())
    }

    /// The step whose tree the commit has, or the last of several in a row that change nothing more.
    async fn step_of(
        &self,
        commit: &Listed,
        replay: &mut Replay<'_>,
        candidates: &[usize],
    ) -> Result<Option<usize>> {
        let mut found: Option<usize> = None;
        for &step in candidates {
            let own = &self.steps[step];
            let is_it = match (self.is_present, &own.brings) {
                (false, _) => {
                    let mut checked = self.story.checked_merges.iter();
                    own.tree == commit.tree
                        || checked.any(|it| own.commit == it.head && commit.tree == it.tree)
                }
                // A base that the commit lacks has a commit of its own to come.
                (true, Some(base))
                    if found.is_some() && !self.contains(&commit.commit, base).await? =>
                {
                    false
                }
                (true, _) => replay.tree(step).await?.as_ref() == Some(&commit.tree),
            };
            match found {
                Some(earlier) if !is_it || step < earlier => break,
                _ => found = is_it.then_some(step),
            }
        }
        Ok(found)
    }

    fn note(
        &self,
        commit: &Listed,
        steps: Option<std::ops::RangeInclusive<usize>>,
        traced: &mut Vec<Traced>,
    ) {
        if steps.is_some() && !self.is_present {
            let unproven = traced
                .iter_mut()
                .rev()
                .take_while(|it| it.finding == Finding::Differs);
            unproven.for_each(|it| it.finding = Finding::Covered);
        }
        let tasks = steps
            .iter()
            .cloned()
            .flatten()
            .filter_map(|step| self.task(step));
        let nodes = Vec::from_iter(tasks.map(|(node, _)| node.clone()));
        let finding = match steps {
            Some(_) if nodes.is_empty() && !commit.message.contains(&self.run_trailer()) => {
                Finding::Synced
            }
            Some(_) => Finding::Proven,
            None => Finding::Differs,
        };
        traced.push(Traced {
            nodes,
            ..self.traced(commit, finding)
        });
    }

    fn traced(&self, commit: &Listed, finding: Finding) -> Traced {
        Traced {
            commit: commit.commit.clone(),
            subject: commit.subject().into(),
            finding,
            nodes: Vec::new(),
            is_checked: self.story.checked_trees.contains(commit.tree.as_str()),
        }
    }
}
