//! A plan that has been read becomes the run's graph.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, Outcome, event::Kind};

use crate::{
    draft::{Decided, Draft, NodeKind},
    ids::NodeId,
    plan, wording,
};

impl Draft {
    pub fn take_plan(&mut self, run: NodeId, report: pb::PlanReport) -> Decided {
        let graph = match report.fault.as_str() {
            "" => plan::runnable(&report.tasks),
            fault => Err(fault.to_owned()),
        };
        let graph = match graph {
            Ok(graph) => graph,
            Err(fault) => return self.fail(run, &format!("its plan cannot be run: {fault}")),
        };
        let mut ids = Vec::new();
        let mut unfinished = Vec::new();
        for (task, path_length) in report.tasks.into_iter().zip(graph.path_lengths()) {
            let kind = match task.blocked_by.is_empty() {
                true => NodeKind::Spawn,
                false => NodeKind::Fork,
            };
            let node = pb::NodeCreated {
                title: task.title,
                body: task.text,
                key: task.key,
                phase: task.phase,
                files: task.files,
                risks: task.risks,
                brief_blob: task.brief_blob,
                path_length,
                ..Default::default()
            };
            let id = self.create(run, kind, node)?;
            ids.push(id);
            match task.finished {
                true => self.close(
                    id,
                    Outcome::Skipped,
                    "it is finished or left out in the plan",
                )?,
                false => unfinished.push(id),
            }
        }
        for (&id, blockers) in ids.iter().zip(&graph.blockers) {
            for &blocker in BTreeSet::from_iter(blockers) {
                self.block(id, ids[blocker])?;
            }
        }
        let review = pb::NodeCreated {
            brief_blob: report.overview_blob.clone(),
            ..wording::final_review()
        };
        let review = self.create(run, NodeKind::FinalReview, review)?;
        for task in unfinished {
            self.block(review, task)?;
        }
        let read = pb::PlanRead {
            title: report.title,
            warnings: report.warnings,
            overview_blob: report.overview_blob,
        };
        self.emit(run, Kind::PlanRead(read))?;

        let state = self.run_of(run);
        match (state.started.accept_plan, state.check) {
            (true, _) => self.accept_plan(run, false),
            (false, false) => self.ask_about_plan(run, None),
            // The ask follows the check of the base.
            (false, true) => Ok(()),
        }
    }

    pub fn accept_plan(&mut self, run: NodeId, seen: bool) -> Decided {
        self.emit(run, Kind::PlanAccepted(pb::PlanAccepted { seen }))?;
        for &(_, id) in &self.run_of(run).lists.open {
            self.ready_if_released(id)?;
        }
        Ok(())
    }
}
