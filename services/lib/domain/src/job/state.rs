//! A job between its request and its outcome.

use serde::{Deserialize, Serialize};
use subcrew_proto::{CheckResult, Errand, JobKind};

use crate::ids::{JobId, Lease, NodeId, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    pub node: NodeId,
    pub kind: JobKind,
    /// The host that it waits for, and from when on only while that host is alive.
    pub bound: Option<(String, Time)>,
    pub claim: Option<Claim>,
    /// An errand leaves its root as it is. A merge errand has the commit to merge into.
    pub errand: Errand,
    pub onto: String,
    /// For an errand: the name of its caller's stored environment.
    pub environment: String,
    /// For a merge errand whose check is run a second time: its first job, and how the check failed.
    pub repeats: Option<(JobId, CheckResult)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub lease: Lease,
    pub host: String,
    pub message: u64,
    pub delivery: u64,
    pub conversation: String,
}

impl Job {
    pub fn is_errand(&self) -> bool {
        self.errand != Errand::Unspecified
    }

    pub fn overdue_on(&self, now_ms: i64) -> Option<&str> {
        let (host, deadline) = self.bound.as_ref()?;
        (deadline.0 <= now_ms).then_some(host)
    }
}
