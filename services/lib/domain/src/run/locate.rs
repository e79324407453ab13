//! Where a scheduled or handed-over run starts. A hand-over is not trusted: its head is
//! checked, and the risks in it are read from git.

use subcrew_analysis::risks;
use subcrew_proto::{self as pb, StuckCause, event::Kind};

use crate::{
    draft::{Decided, Draft},
    gate,
    ids::NodeId,
    job::report::unusable,
    wording,
};

impl Draft {
    pub fn on_locate_report(&mut self, id: NodeId, report: pb::LocateReport) -> Decided {
        let run = self.run_of(id);
        let mut located = pb::RunLocated {
            base: report.commit.clone(),
            head: report.commit,
            ..Default::default()
        };
        if !run.started.inherited_head.is_empty() {
            if located.head != run.started.inherited_head || run.has_check && report.check.is_none()
            {
                return Err(unusable("it has not checked the head that was handed over"));
            }
            // A base may be red: mending that can be a run's very job.
            let red = report.check.as_ref().is_some_and(|check| !check.passed);
            if let Some(check) = report.check.as_ref().filter(|_| run.base != located.head) {
                if self.check_again(id, &located.head, run.first_failure.as_slice(), check)? {
                    return Ok(());
                }
                if red {
                    self.finish_check(id, &located.head, check)?;
                    let why = "the check fails on the head that was handed over";
                    let words = wording::red_check(&self.node(id), &run, check);
                    return self.ask_stuck(id, StuckCause::Setbacks, why, &words);
                }
            }
            located.base = run.base.to_string();
            located.risks = risks::risks_of(&report.edits, &[], &gate::patterns(&run));
            (located.tree, located.check) = (report.tree, report.check.filter(|_| !red));
        }
        self.emit(id, Kind::RunLocated(located))
    }
}
