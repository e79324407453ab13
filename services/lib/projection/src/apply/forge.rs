//! What events do to a run's standing on its forge.

use subcrew_proto::{PullRequestState, event::Kind};

use super::{Batch, Place};

/// A statement that sets columns of the event's run to $3, $4 and so on.
macro_rules! set {
    ($place:expr, $columns:literal, $($value:expr),+) => {{
        let sql = concat!("UPDATE forge_runs SET ", $columns, " WHERE project = $1 AND run = $2");
        $place.about(&$place.event.run, sql)$(.bind($value))+
    }};
}

impl Place<'_> {
    pub(super) fn change_forge(&self, kind: &Kind, batch: &mut Batch) {
        let run = &self.event.run;
        let add = "INSERT INTO forge_runs (project, run) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        let sql = match kind {
            Kind::IssueTaken(taken) => {
                batch.execute(self.about(run, add));
                let last = "UPDATE schedules SET last_run = $2 WHERE project = $1
                            AND name IN (SELECT schedule FROM runs WHERE project = $1 AND id = $2)";
                batch.execute(self.about(run, last));
                let url = taken.issue.as_ref().map_or("", |issue| &issue.url);
                set!(self, "issue_url = $3", url)
            }
            Kind::PullRequestWanted(wanted) => {
                batch.execute(self.about(run, add));
                let branch = wanted.spec.as_ref().map_or("", |spec| &spec.branch);
                let state = i32::from(PullRequestState::Wanted);
                set!(self, "state = $3, branch = $4, fault = ''", state, branch)
            }
            Kind::PullRequestPublished(it) => {
                let state = i32::from(PullRequestState::Open);
                set!(
                    self,
                    "state = $3, pull_request_url = $4, tip = $5",
                    state,
                    &it.url,
                    &it.commit
                )
            }
            Kind::PullRequestEnded(ended) => set!(self, "state = $3", ended.state),
            Kind::ForgeAttention(it) => set!(self, "attended = $3", i32::from(it.needed)),
            Kind::ForgeFaulted(faulted) => {
                let fault = faulted.fault.clone().unwrap_or_default();
                set!(
                    self,
                    "fault_cause = $3, fault = $4",
                    fault.cause,
                    &fault.words
                )
            }
            Kind::IssuesListed(listed) => {
                let sql = "UPDATE schedules SET fault = $3 WHERE project = $1 AND name = $2";
                let words = listed.fault.as_ref().map_or("", |fault| &fault.words);
                self.about(&listed.schedule, sql).bind(words)
            }
            _ => return,
        };
        batch.execute(sql);
    }
}
