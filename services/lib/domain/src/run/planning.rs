//! A plan that has been read or written becomes the run's graph.

use subcrew_analysis::ownership;
use subcrew_proto::{self as pb, Outcome, RunState, event::Kind};

use crate::{
    board::{Flow, Run},
    draft::{Decided, Draft, wrong_state},
    gate,
    graph::{
        plan::{self, Graph},
        protocol::Kind::{Ask, Fork, Spawn, Synth},
    },
    ids::NodeId,
    wording,
};

/// The risk classes that a task states, and those that its files show.
pub fn shown_risks(run: &Run, task: &pb::plan_report::Task) -> Vec<String> {
    if task.manual {
        return Vec::new();
    }
    let written = if task.research { &[][..] } else { &task.files };
    gate::patterns(run).shown(&task.risks, &ownership::from_root(run.directory(), written))
}

impl Draft {
    pub fn on_plan_read(&mut self, run: NodeId, mut report: pb::PlanReport) -> Decided {
        let started = self.run_of(run).started.clone();
        let graph = plan::of_report(&report).and_then(|graph| {
            gate::keep_gates(&mut report.tasks, &started.hand_over_message)?;
            Ok((graph, gate::carried(&started.hand_over_message)?))
        });
        let (graph, carried) = match graph {
            Ok(read) => read,
            Err(fault) => return self.fail(run, &format!("its plan cannot be run: {fault}")),
        };
        if started.inherited_head.is_empty()
            && report.tasks.iter().any(|task| task.progress.is_some())
        {
            return self.fail(
                run,
                "its plan is a hand-over, which only `subcrew pickup` takes",
            );
        }
        let read = pb::PlanRead {
            title: report.title,
            warnings: report.warnings,
            source_blob: match report.source_blob.as_str() {
                "" => started.plan_blob.clone(),
                written => written.into(),
            },
            goal: report.goal,
            closes: report.closes,
            doubt: report.doubt,
            written_depth: report.written_depth,
            depth: plan::waves(&report.tasks).len() as u32,
        };
        if started.plan_only {
            self.emit(run, Kind::PlanRead(read))?;
            return self.begin_ending(run, RunState::Succeeded, "its plan is written");
        }
        let ids = self.create_tasks(run, &report.tasks, &graph)?;
        for gate::Carried { task, class, why } in carried {
            let mut tasks = report.tasks.iter().zip(&ids);
            let owner = tasks.find(|(open, _)| open.key == task && !open.finished);
            let risk = pb::Risk {
                class: class.into(),
                why,
                explained: true,
                ..Default::default()
            };
            self.raise(owner.map_or(run, |(_, &id)| id), vec![risk])?;
        }
        self.create_phase_ends(run, &report.tasks, &graph, &ids)?;
        self.create_last_step(run, wording::final_review(""), report.overview_blob)?;
        self.propose(run, read)
    }

    /// Puts a summary between each phase and the next. It holds back no task that has started.
    pub fn create_phase_ends(
        &mut self,
        run: NodeId,
        tasks: &[pb::plan_report::Task],
        graph: &Graph,
        ids: &[NodeId],
    ) -> Decided {
        for pair in plan::phases(tasks, graph).windows(2) {
            let phase = &tasks[pair[0][0]].phase;
            let end = self.create(run, Synth(pb::Flow::Summary), wording::phase_end(phase))?;
            self.block_on_all(end, pair[0].iter().map(|&task| ids[task]))?;
            for id in pair[1].iter().map(|&task| ids[task]) {
                let node = self.node(id);
                if node.is_unstarted() || node.flow == Flow::Ask(None) && !node.is_closed() {
                    self.block(id, end)?;
                }
            }
        }
        Ok(())
    }

    /// Creates a node for each task, with its edges, and returns their ids in the tasks' order.
    pub fn create_tasks(
        &mut self,
        parent: NodeId,
        tasks: &[pb::plan_report::Task],
        graph: &Graph,
    ) -> Decided<Vec<NodeId>> {
        let mut ids = Vec::new();
        for (task, path_length) in tasks.iter().zip(graph.path_lengths()) {
            ids.push(self.create_task(parent, task, path_length)?);
        }
        for (&id, blockers) in ids.iter().zip(&graph.blockers) {
            self.block_on_all(id, blockers.iter().map(|&blocker| ids[blocker]))?;
        }
        Ok(ids)
    }

    /// `path_length` counts to the end of the tasks under `parent`.
    pub fn create_task(
        &mut self,
        parent: NodeId,
        task: &pb::plan_report::Task,
        path_length: u32,
    ) -> Decided<NodeId> {
        let flow = match task.research {
            true => pb::Flow::Research,
            false => pb::Flow::Code,
        };
        let kind = match task.blocked_by.is_empty() {
            _ if task.manual => Ask,
            true => Spawn(flow),
            false => Fork(flow),
        };
        let node = pb::NodeCreated {
            title: task.title.clone(),
            body: task.text.clone(),
            key: task.key.clone(),
            phase: task.phase.clone(),
            files: task.files.clone(),
            risks: shown_risks(&self.run_of(parent), task),
            progress: task.progress.clone(),
            priority: task.priority.min(5),
            brief_blob: task.brief_blob.clone(),
            path_length: path_length + self.node(parent).spec.path_length,
            ..Default::default()
        };
        let id = self.create(parent, kind, node)?;
        if task.finished {
            let (outcome, reason) = match task.progress.iter().any(|it| !it.merge.is_empty()) {
                true => (Outcome::Success, "it was merged before the hand-over"),
                false => (Outcome::Skipped, "it is finished or left out in the plan"),
            };
            self.close(id, outcome, reason)?;
        }
        Ok(id)
    }

    /// Joins all that is open: code in the final review, and several pieces of research in a synthesis.
    pub fn create_last_step(
        &mut self,
        run: NodeId,
        review: pb::NodeCreated,
        brief_blob: String,
    ) -> Decided {
        let open = self.run_of(run).lists.open.clone();
        let mut open: Vec<_> = open.iter().map(|&(_, id)| self.node(id)).collect();
        open.retain(|node| node.is_executable());
        let loose_ends: Vec<_> = open
            .iter()
            .filter(|node| node.edges.dependents.is_empty())
            .collect();
        let joined = open.len() < 2 || matches!(loose_ends[..], [last] if last.is_synth());
        let inherited = self.run_of(run).is_unpublished();
        let (flow, node) = match self.board.writes_code(run) || inherited {
            true => (pb::Flow::FinalReview, review),
            false if !joined => (
                pb::Flow::Synthesis,
                wording::synthesis(&self.node(run).spec.title),
            ),
            false => return Ok(()),
        };
        let last = self.create(run, Synth(flow), pb::NodeCreated { brief_blob, ..node })?;
        open.iter().try_for_each(|node| self.block(last, node.id))
    }

    /// The graph stands. It is accepted unseen, or shown to a person.
    pub fn propose(&mut self, id: NodeId, read: pb::PlanRead) -> Decided {
        self.emit(id, Kind::PlanRead(read))?;
        let run = self.run_of(id);
        let checks_the_base = run.has_check && self.board.writes_code(id);
        match (
            run.started.accept_plan && run.plan.doubt.is_empty(),
            checks_the_base,
        ) {
            (true, _) => self.accept_plan(id, false),
            (false, false) => self.ask_about_plan(id, None),
            // The ask follows the check of the base.
            (false, true) => Ok(()),
        }
    }

    pub fn accept_plan(&mut self, run: NodeId, seen: bool) -> Decided {
        let doubt = self.run_of(run).plan.doubt.clone();
        if !seen && !doubt.is_empty() {
            return wrong_state(doubt);
        }
        self.emit(run, Kind::PlanAccepted(pb::PlanAccepted { seen }))?;
        self.touched.extend(self.run_of(run).lists.open.iter());
        Ok(())
    }

    /// Withdraws the proposed tasks, so that the planner plans again with a person's feedback.
    pub fn return_plan(&mut self, run: NodeId) -> Decided {
        for &(_, id) in &self.run_of(run).lists.open {
            let withdrawn = pb::NodeClosed {
                outcome: Outcome::Skipped.into(),
                reason: "its plan was returned".into(),
                withdrawn: !matches!(self.node(id).flow, Flow::Ask(_))
                    || self.node(id).is_manual_task(),
            };
            self.emit(id, Kind::NodeClosed(withdrawn))?;
        }
        self.emit(run, Kind::PlanReturned(pb::PlanReturned {}))
    }
}
