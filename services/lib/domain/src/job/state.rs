//! A job between its request and its outcome.

use serde::{Deserialize, Serialize};
use subcrew_proto::{CheckResult, Errand, JobKind};

use crate::ids::{JobId, Lease, NodeId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub node: NodeId,
    pub kind: JobKind,
    /// The only host that may take it, and the time after which it moves if that host is dead.
    pub bound: Option<(String, Time)>,
    /// None in a log from before events had it.
    pub requested: Option<Time>,
    pub claim: Option<Claim>,
    /// What a person has asked to be done with the run's branch: to merge it, discard it or hand it
    /// over. Such a job does not change the state of its node, which is the run's root.
    pub action: Option<Errand>,
    /// For a merge action: the commit to merge into.
    pub onto: Option<String>,
    /// With that: a commit of the run whose changes `onto` has, in other commits.
    pub arrived: String,
    /// For an action: the name of its caller's stored environment.
    pub environment: Option<String>,
    /// For a merge action whose check is run a second time: its first job, and how the check failed.
    pub repeats: Option<(JobId, CheckResult)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub lease: Lease,
    pub time: Time,
    pub host: String,
    pub message: u64,
    pub delivery: u64,
    pub conversation: String,
}

impl Job {
    pub fn is_branch_action(&self) -> bool {
        self.action.is_some()
    }

    /// The milliseconds for which it has been queued, and for which it has run.
    pub fn durations(&self, now: Time) -> Option<(u64, u64)> {
        let claimed = self.claim.as_ref().map_or(now, |claim| claim.time);
        // Two schedulers' clocks may differ.
        let between = |from: Time, to: Time| to.0.saturating_sub(from.0).max(0) as u64;
        Some((between(self.requested?, claimed), between(claimed, now)))
    }

    pub fn overdue_on(&self, now_ms: i64) -> Option<&str> {
        let (host, deadline) = self.bound.as_ref()?;
        (deadline.0 <= now_ms).then_some(host)
    }
}
