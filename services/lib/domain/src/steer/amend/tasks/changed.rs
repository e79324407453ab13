//! What becomes of one task that the edited plan still has.

use std::collections::BTreeSet;

use subcrew_analysis::ownership;
use subcrew_proto::{
    self as pb, FixCause, TaskChangeKind as Change, event::Kind, plan_report::Task,
};

use super::{AMENDED, Edit, as_it_is, is_reworded};
use crate::{
    board::{Activity, Node},
    draft::Decided,
    gate,
    ids::NodeId,
    run::planning::shown_risks,
    steer::amend::matching::{difference, wording},
    task::fix,
};

impl Edit<'_> {
    /// What a person is shown of a task.
    fn facts(
        &self,
        task: &pb::TaskAmended,
        blockers: &BTreeSet<NodeId>,
        ids: &[NodeId],
    ) -> Vec<String> {
        let key = |(id, task): (&NodeId, &Task)| blockers.contains(id).then(|| task.key.clone());
        let after = Vec::from_iter(ids.iter().zip(self.tasks).filter_map(key));
        let facts = [
            ("key", task.key.clone()),
            ("phase", task.phase.clone()),
            ("after", after.join(", ")),
            ("files", task.files.join(", ")),
            ("risks", task.risks.join(", ")),
        ];
        let facts = facts.into_iter().filter(|(_, value)| !value.is_empty());
        let facts = facts.map(|(name, value)| format!("({name}: {value})"));
        wording(&task.title, &task.body)
            .into_iter()
            .chain(facts)
            .collect()
    }

    /// For a task that is open or has failed. `node` is as it was before the amendment.
    pub(super) fn update(
        &mut self,
        node: &Node,
        index: usize,
        ids: &[NodeId],
        blockers: &BTreeSet<NodeId>,
        path_length: u32,
    ) -> Decided {
        let (id, task, run) = (node.id, &self.tasks[index], self.draft.run_of(self.run));
        let (old, had) = (as_it_is(node), self.planned_blockers(node));
        let mut new = pb::TaskAmended {
            key: task.key.clone(),
            title: task.title.clone(),
            body: task.text.clone(),
            phase: task.phase.clone(),
            files: task.files.clone(),
            risks: shown_risks(&run, task),
            brief_blob: task.brief_blob.clone(),
            path_length,
            new_brief: false,
        };
        let priority = task.priority.min(5);
        let is_reranked = priority != 0 && priority != node.spec.priority;
        if is_reranked {
            let edited = pb::NodeEdited {
                title: node.spec.title.clone(),
                body: node.spec.body.clone(),
                tags: node.spec.tags.clone(),
                priority,
                status: node.status.into(),
                outcome: node.outcome.unwrap_or_default().into(),
            };
            self.draft.emit(id, Kind::NodeEdited(edited))?;
        }
        // A dependency that is merged already may be newer than the task's base.
        let merged = self.graph.blockers[index].iter().map(|&it| ids[it]);
        let merged = merged.filter(|it| self.draft.node(*it).merge.is_some());
        let merged = Vec::from_iter(merged.filter(|it| !node.edges.blockers.contains(it)));
        let kind = match () {
            () if is_reworded(node, task)
                || (&old.files, &old.risks) != (&new.files, &new.risks) =>
            {
                Change::Reworded
            }
            () if (&old.key, &old.phase, &had) != (&new.key, &new.phase, blockers) => {
                Change::Reordered
            }
            () if !merged.is_empty() || is_reranked => Change::Reordered,
            () if old.brief_blob != new.brief_blob => Change::NewContext,
            () => return self.amend(node, new),
        };
        let wanted = blockers.iter().chain(&merged).copied().collect();
        let facts = (self.facts(&old, &had, ids), self.facts(&new, &wanted, ids));
        let has_news = kind == Change::Reworded || old.brief_blob != new.brief_blob;
        new.new_brief = has_news && node.task().is_some();
        self.amend(node, new)?;

        let now = self.draft.node(id);
        let is_started = !now.is_closed() && !now.is_unstarted() && !task.manual;
        let own = ownership::from_root(run.directory(), &now.spec.files);
        let shares_files = |other: &Node| {
            let theirs = ownership::from_root(run.directory(), &other.spec.files);
            other.id != id && ownership::overlap(&own, &theirs)
        };
        let mut classes = gate::open_classes(&self.draft.board, &now).into_iter();
        let restarts = now.has_failed() && kind == Change::Reworded
            || is_started
                && (!blockers.is_subset(&had)
                    || classes.any(|it| now.gates.planned.contains(&it))
                    || self.draft.board.each(&run.lists.started).any(shares_files));
        if restarts {
            self.reopen()?;
            self.draft.cancel_activity(id, AMENDED)?;
            self.draft
                .emit(id, Kind::NodeReopened(pb::NodeReopened {}))?;
            self.draft.wait_for_sync(id)?;
        } else if is_started {
            self.go_on(id, has_news, !merged.is_empty())?;
        } else if self.draft.asks_at_gate(id) {
            self.draft.cancel_activity(id, AMENDED)?;
        }
        self.block(id, &wanted)?;
        // It was ready, and so past its gate, before the plan showed these risks.
        let now = self.draft.node(id);
        let is_ready = now.is_unstarted() && now.activity == Activity::Free;
        if is_ready && !gate::open_classes(&self.draft.board, &now).is_empty() {
            self.draft.ask_at_gate(id)?;
        }
        let change = self.note(kind, &task.key, &task.title);
        (change.removed, change.added) = difference(&facts.0, &facts.1);
        change.restarts = restarts;
        Ok(())
    }

    /// A task under way keeps its work. Its implementer goes on from that at once.
    fn go_on(&mut self, id: NodeId, has_news: bool, needs_head: bool) -> Decided {
        let node = self.draft.node(id);
        if node.task().is_some_and(|task| task.by_hand.is_some()) {
            return self.draft.let_hear(id, true);
        }
        if !has_news && !needs_head {
            return Ok(());
        }
        // The new text may well be the answer to what the task was stuck on.
        self.draft.cancel_activity(id, AMENDED)?;
        let head = self.draft.run_of(id).head.to_string();
        match node.task() {
            Some(_) if needs_head => {
                self.draft
                    .send_back(id, fix::new(FixCause::Synced), Some(head))
            }
            _ => self.draft.let_hear(id, true),
        }
    }

    pub(super) fn offer_revision(&mut self, node: &Node, task: &Task, revises: bool) -> Decided {
        if !is_reworded(node, task) {
            // The final review's brief leaves out what the plan shows as finished.
            self.kept.extend(task.finished.then_some(node.id));
            return Ok(());
        }
        let old = wording(&node.spec.title, &node.spec.body);
        let change = self.note(Change::Done, &task.key, &task.title);
        (change.removed, change.added) = difference(&old, &wording(&task.title, &task.text));
        if !revises {
            self.kept.push(node.id);
            return Ok(());
        }
        let title = format!("Revise task {}: {}", task.key, task.title);
        (self.draft).revise(self.run, &title, &crate::wording::reworded(node, task))?;
        let now = self.draft.node(node.id);
        let amended = pb::TaskAmended {
            title: task.title.clone(),
            body: task.text.clone(),
            ..as_it_is(&now)
        };
        self.amend(&now, amended)
    }
}
