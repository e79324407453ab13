//! Runs whose goal is an issue. A schedule starts one for each issue with its label, once.

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, event::Kind, forge_report::Listing};

use crate::{
    draft::{Decided, Draft, invalid},
    forge::pull_request,
    ids::{NodeId, Sha},
    limits,
    run::start,
};

const LONGEST_LABEL: usize = 200;

pub fn check_search(search: &pb::LabelSearch) -> Decided {
    let label = &search.label;
    pull_request::checked(search.pull_request.as_ref())?;
    // Both forges read a comma as the start of a second label.
    match label.trim().is_empty() || label.len() > LONGEST_LABEL || label.contains(',') {
        true => invalid(format!(
            "a label has 1 to {LONGEST_LABEL} bytes, and no comma"
        )),
        false => Ok(()),
    }
}

impl Draft {
    pub fn take_issue(&mut self, run: NodeId, issue: &pb::ForgeIssue, reports: bool) -> Decided {
        pull_request::check_forge(issue.forge.as_ref())?;
        let taken = pb::IssueTaken {
            issue: Some(issue.clone()),
            reports_progress: reports,
        };
        self.emit(run, Kind::IssueTaken(taken))
    }

    /// After a fault the schedule stays due, so the forge service tries again.
    pub fn take_listing(&mut self, name: &str, listing: &Listing) -> Decided {
        let schedule = self.board.schedules.get(name).cloned();
        let Some(schedule) = schedule.filter(|it| it.looks_for_issues) else {
            return Ok(());
        };
        if listing.fault.is_some() && listing.fault == schedule.fault {
            return Ok(());
        }
        let spec = &schedule.spec;
        let pull_request = spec.search.clone().and_then(|it| it.pull_request);
        let pull_request = pull_request.unwrap_or_default();
        for found in &listing.found {
            let issue = pb::ForgeIssue {
                forge: pull_request.forge.clone(),
                ..found.issue.clone().unwrap_or_default()
            };
            if self.board.forges.run_of(&issue).is_some() {
                continue;
            }
            if Sha::parse(&listing.base).is_err() || found.goal.trim().is_empty() {
                return invalid("an issue's run needs a goal, and its base's whole SHA");
            }
            limits::check_room(&self.board)?;
            let usual = spec.run.clone().unwrap_or_default();
            let started = pb::RunStarted {
                accept_plan: usual.accept_plan && !found.is_unseen,
                goal: found.goal.clone(),
                base: listing.base.clone(),
                // The branch on the forge counts, and not a local one of that name.
                base_branch: String::new(),
                ..usual
            };
            let id = self.new_node_id();
            start::create(self, id, &one_line(&found.title), started)?;
            self.allow_classes(id, &spec.allow)?;
            self.take_issue(id, &issue, true)?;
            self.want_pull_request(id, pull_request.clone())?;
        }
        let listed = pb::IssuesListed {
            schedule: name.into(),
            fault: listing.fault.clone(),
        };
        self.record(None, None, Kind::IssuesListed(listed))
    }
}
