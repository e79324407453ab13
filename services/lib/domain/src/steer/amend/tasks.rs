//! Bringing a run's tasks in line with its edited plan. Work that is done stays as it is.

mod changed;

use std::{collections::BTreeSet, sync::Arc};

use subcrew_proto::{
    self as pb, Origin, Outcome, RunState, TaskChangeKind as Change, event::Kind, plan_report::Task,
};

use super::matching::{is_done, pair, wording};
use crate::{
    board::{Node, Step},
    draft::{Decided, Draft, invalid, wrong_state},
    graph::plan::{self, Graph},
    ids::NodeId,
    steer::more_work::waits_for,
};

const AMENDED: &str = "its plan was amended";

/// What differs, and the tasks that stay although the plan no longer has them as they are. A plan
/// that is not new only has its revisions to offer.
pub fn take_in(
    draft: &mut Draft,
    run: NodeId,
    plan: &pb::PlanReport,
    is_new: bool,
    revises: bool,
) -> Decided<(Vec<pb::TaskChange>, Vec<NodeId>)> {
    let graph =
        plan::of_report(plan).or_else(|it| invalid(format!("the plan cannot be run: {it}")))?;
    if matches!(
        draft.run_of(run).step,
        Step::Locate | Step::ReadPlan | Step::Planning
    ) {
        return match is_new {
            true => wrong_state(format!(
                "run {run} has no tasks yet; `subcrew wait {run}` shows them"
            )),
            false => Ok(Default::default()),
        };
    }
    let children = draft.node(run).edges.children.clone();
    let mut old = Vec::from_iter(children.iter().map(|&id| draft.node(id)));
    old.retain(|node| is_planned(node));
    old.sort_by_key(|node| node.number);
    let paired = pair(&plan.tasks, &old);
    let still_planned = BTreeSet::from_iter(paired.iter().flatten().map(|node| node.id));
    old.retain(|node| !still_planned.contains(&node.id));
    let mut edit = Edit {
        draft,
        run,
        tasks: &plan.tasks,
        graph,
        changes: Vec::new(),
        kept: Vec::new(),
    };
    edit.kept
        .extend(old.iter().filter(|it| is_done(it)).map(|it| it.id));
    if is_new {
        edit.reshape(&paired, &old)?;
    }
    for (task, node) in plan.tasks.iter().zip(paired) {
        if let Some(node) = node.filter(|node| is_done(node)) {
            edit.offer_revision(&node, task, revises)?;
        }
    }
    Ok((edit.changes, edit.kept))
}

fn is_planned(node: &Node) -> bool {
    let spec = &node.spec;
    (node.is_task() || node.is_manual_task())
        && !node.withdrawn
        && !spec.key.is_empty()
        && spec.origin() == Origin::Unspecified
}

fn is_skipped(node: &Node) -> bool {
    node.outcome == Some(Outcome::Skipped)
}

fn is_reworded(node: &Node, task: &Task) -> bool {
    wording(&node.spec.title, &node.spec.body) != wording(&task.title, &task.text)
}

fn as_it_is(node: &Node) -> pb::TaskAmended {
    let spec = (*node.spec).clone();
    pb::TaskAmended {
        key: spec.key,
        title: spec.title,
        body: spec.body,
        phase: spec.phase,
        files: spec.files,
        risks: spec.risks,
        brief_blob: spec.brief_blob,
        path_length: spec.path_length,
        new_brief: false,
    }
}

struct Edit<'a> {
    draft: &'a mut Draft,
    run: NodeId,
    tasks: &'a [Task],
    graph: Graph,
    changes: Vec<pb::TaskChange>,
    kept: Vec<NodeId>,
}

impl Edit<'_> {
    fn note(&mut self, kind: Change, key: &str, title: &str) -> &mut pb::TaskChange {
        self.changes.push_mut(pb::TaskChange {
            kind: kind.into(),
            key: key.into(),
            title: title.into(),
            ..Default::default()
        })
    }

    /// The run has more to do.
    fn reopen(&mut self) -> Decided {
        (self.draft).reopen(self.run, &[RunState::Succeeded, RunState::Failed])
    }

    /// `paired` has each task's node, and `gone` the nodes that the plan has lost.
    fn reshape(&mut self, paired: &[Option<Arc<Node>>], gone: &[Arc<Node>]) -> Decided {
        let keys = BTreeSet::from_iter(self.tasks.iter().map(|task| &task.key));
        let board = self.draft.board.clone();
        let mut others = board.subtree(self.run).into_iter();
        let is_other = |node: &Node| {
            !node.withdrawn && (!is_planned(node) || node.edges.parent != Some(self.run))
        };
        if let Some(node) = others.find(|it| is_other(it) && keys.contains(&it.spec.key)) {
            let key = &node.spec.key;
            return invalid(format!(
                "the run has added a task {key} of its own; use another key"
            ));
        }
        for node in gone {
            if !is_done(node) {
                self.remove(node)?;
            } else if keys.contains(&node.spec.key) {
                let key = self
                    .draft
                    .free_key(self.run, &format!("{}-old", node.spec.key));
                self.amend(
                    node,
                    pb::TaskAmended {
                        key,
                        ..as_it_is(node)
                    },
                )?;
            }
        }
        let (mut ids, mut added) = (Vec::new(), BTreeSet::new());
        let lengths = self.graph.path_lengths();
        for (i, (task, node)) in self.tasks.iter().zip(paired).enumerate() {
            let is_pending = |&it: &usize| {
                !self.tasks[it].finished && !paired[it].as_ref().is_some_and(|it| it.is_done())
            };
            let stays = |node: &&Arc<Node>| match () {
                () if is_done(node) => true,
                // One that the plan had left out has no brief.
                () if is_skipped(node) => {
                    task.finished || !node.spec.brief_blob.is_empty() && !is_reworded(node, task)
                }
                () if task.finished || node.is_manual_task() != task.manual => false,
                // An ask that is open is never edited, so the person is asked anew.
                () if node.ask().is_some() => {
                    !is_reworded(node, task) && !self.graph.blockers[i].iter().any(is_pending)
                }
                () => task.manual || node.is_code() != task.research,
            };
            if let Some(node) = node.as_ref().filter(stays) {
                ids.push(node.id);
                continue;
            }
            node.iter().try_for_each(|node| self.remove(node))?;
            if !task.finished {
                self.reopen()?;
            }
            let id = self.draft.create_task(self.run, task, lengths[i])?;
            if task.finished {
                self.draft.withdraw(id, AMENDED)?;
            } else {
                let change = self.note(Change::Added, &task.key, &task.title);
                if node.as_deref().is_some_and(is_skipped) {
                    change.added = vec!["(it was skipped, and will now be done)".into()];
                }
            }
            added.insert(id);
            ids.push(id);
        }
        let order: Vec<_> = (0..ids.len()).map(|i| self.blockers(i, &ids)).collect();
        let is_other_order = |(&id, wanted): (&NodeId, &BTreeSet<NodeId>)| {
            let node = self.draft.node(id);
            !node.is_done() && self.planned_blockers(&node) != *wanted
        };
        let mut moves = ids.iter().zip(self.tasks);
        let is_reshaped = !self.changes.is_empty()
            || ids.iter().zip(&order).any(is_other_order)
            || moves.any(|(&id, task)| self.draft.node(id).spec.phase != task.phase);
        let has_phases = is_reshaped && self.withdraw_phase_ends()?;
        // Every edge that goes is gone before any comes, or a swap would pass for a cycle.
        let before = Vec::from_iter(ids.iter().map(|&id| self.draft.node(id)));
        for (node, wanted) in before.iter().zip(&order).filter(|(it, _)| !it.is_done()) {
            for blocker in self.planned_blockers(node).difference(wanted) {
                self.unblock(node.id, *blocker)?;
            }
        }
        for (i, node) in before.iter().enumerate() {
            let task = &self.tasks[i];
            if is_done(node) || is_skipped(node) {
                let key = task.key.clone();
                self.amend(
                    node,
                    pb::TaskAmended {
                        key,
                        ..as_it_is(node)
                    },
                )?;
            } else if added.contains(&node.id) {
                self.block(node.id, &order[i])?;
                self.draft.wait_for_sync(node.id)?;
                self.draft.review_later(node.id)?;
            } else {
                self.update(node, i, &ids, &order[i], lengths[i])?;
            }
        }
        if is_reshaped && (has_phases || self.draft.run_of(self.run).step != Step::Ended) {
            self.create_phase_ends(&ids)?;
        }
        Ok(())
    }

    fn amend(&mut self, node: &Node, amended: pb::TaskAmended) -> Decided {
        match amended == as_it_is(node) {
            true => Ok(()),
            false => self.draft.emit(node.id, Kind::TaskAmended(amended)),
        }
    }

    fn remove(&mut self, node: &Node) -> Decided {
        if !is_skipped(node) {
            self.note(Change::Removed, &node.spec.key, &node.spec.title);
            self.reopen()?;
        }
        if !node.edges.undone_children.is_empty() {
            let name = crate::wording::name(node);
            return wrong_state(format!("{name} has open nodes under it; skip those first"));
        }
        self.draft.withdraw(node.id, "it was taken out of the plan")
    }

    /// The tasks that the one at `index` has yet to wait for. One that a person has skipped stands
    /// for those before it.
    fn blockers(&self, index: usize, ids: &[NodeId]) -> BTreeSet<NodeId> {
        let (mut seen, mut waiting) = (BTreeSet::new(), vec![index]);
        while let Some(next) = waiting.pop() {
            for &blocker in self.graph.blockers[next]
                .iter()
                .filter(|&&it| seen.insert(it))
            {
                if is_skipped(&self.draft.node(ids[blocker])) && !self.tasks[blocker].finished {
                    waiting.push(blocker);
                }
            }
        }
        let blockers = seen.into_iter().map(|blocker| ids[blocker]);
        blockers
            .filter(|&id| !self.draft.node(id).is_done())
            .collect()
    }

    fn planned_blockers(&self, node: &Node) -> BTreeSet<NodeId> {
        let blockers = self.draft.board.each(&node.edges.waits_for);
        let planned = blockers.filter(|it| is_planned(it) && it.edges.parent == Some(self.run));
        planned.map(|it| it.id).collect()
    }

    fn unblock(&mut self, id: NodeId, blocker: NodeId) -> Decided {
        let blocker = blocker.to_string();
        self.draft
            .emit(id, Kind::EdgeRemoved(pb::EdgeRemoved { blocker }))
    }

    fn block(&mut self, id: NodeId, blockers: &BTreeSet<NodeId>) -> Decided {
        for &blocker in blockers {
            let node = self.draft.node(id);
            // The plan has no cycle, but an edge that was added by hand may close one.
            if !node.edges.waits_for.contains(&blocker) && waits_for(&self.draft.board, blocker, id)
            {
                let [one, other] =
                    [id, blocker].map(|it| crate::wording::name(&self.draft.node(it)));
                return invalid(format!(
                    "that would make a cycle: {other} already waits for {one}"
                ));
            }
            self.draft.block(id, blocker)?;
        }
        Ok(())
    }

    /// Says whether there were any.
    fn withdraw_phase_ends(&mut self) -> Decided<bool> {
        let board = self.draft.board.clone();
        let mut ends = Vec::from_iter(board.each(&board.node(self.run).edges.undone_children));
        ends.retain(|node| node.spec.flow() == pb::Flow::Summary);
        ends.iter()
            .try_for_each(|end| self.draft.withdraw(end.id, AMENDED))?;
        Ok(!ends.is_empty())
    }

    fn create_phase_ends(&mut self, ids: &[NodeId]) -> Decided {
        let mut tasks = self.tasks.to_vec();
        for (task, &id) in tasks.iter_mut().zip(ids) {
            task.finished = self.draft.node(id).is_done();
        }
        let before = self.draft.clone();
        (self.draft).create_phase_ends(self.run, &tasks, &self.graph, ids)?;
        let board = self.draft.board.clone();
        let mut ends = Vec::from_iter(board.open_nodes(self.run));
        ends.retain(|node| node.spec.flow() == pb::Flow::Summary);
        // Against an edge that was added by hand, the phases are mere labels.
        if ends.iter().any(|end| waits_for(&board, end.id, end.id)) {
            *self.draft = before;
            return Ok(());
        }
        ends.iter()
            .try_for_each(|end| self.draft.review_later(end.id))
    }
}
