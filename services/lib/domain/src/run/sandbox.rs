//! The hosts that a run may reach, and what its sandbox has blocked.

use std::collections::BTreeSet;

use subcrew_analysis::text::{one_line, shorten};
use subcrew_proto::{self as pb, NoticeKind, event::Kind};

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
    wording,
};

/// Of each kind that is kept for a node, and of the hosts that a run's warnings name.
const MOST_BLOCKED: usize = 20;
const MOST_PROJECT_HOSTS: usize = 500;
const LONGEST_NAME: usize = 300;

fn tidy(names: &[String]) -> impl Iterator<Item = String> {
    names
        .iter()
        .map(|name| shorten(&one_line(name), LONGEST_NAME))
}

impl Draft {
    pub fn record_project_hosts(&mut self, id: NodeId, hosts: &[String]) -> Decided {
        let run = self.run_of(id);
        let room = MOST_PROJECT_HOSTS.saturating_sub(run.project_hosts.len());
        let new = tidy(hosts).filter(|host| !run.project_hosts.contains(host));
        self.allow_hosts(id, new.take(room).collect(), false)
    }

    pub fn allow_hosts(&mut self, id: NodeId, hosts: Vec<String>, by_person: bool) -> Decided {
        if hosts.is_empty() {
            return Ok(());
        }
        let allowed = pb::HostsAllowed { hosts, by_person };
        self.emit(self.run_of(id).id, Kind::HostsAllowed(allowed))
    }

    /// Paths and variables count from the latest job alone, whose failure an ask would be about. A turn
    /// that lacked a host may fail only later, in the check.
    pub fn record_blocked(&mut self, id: NodeId, notices: &[pb::Notice]) -> Decided {
        let run = self.run_of(id);
        let before = run.blocked.get(&id).cloned().unwrap_or_default();
        let names = |kind: NoticeKind, earlier: &[String]| {
            let new = notices.iter().filter(|notice| notice.kind() == kind);
            let new = new.flat_map(|notice| tidy(&notice.names));
            let all = BTreeSet::from_iter(new.chain(earlier.iter().cloned()));
            all.into_iter().take(MOST_BLOCKED).collect()
        };
        let blocked = pb::SandboxBlocked {
            hosts: names(NoticeKind::RefusedHosts, &before.hosts),
            unreadable: names(NoticeKind::UnreadablePaths, &[]),
            unwritable: names(NoticeKind::UnwritablePaths, &[]),
            variables: names(NoticeKind::WithheldVariables, &[]),
        };
        if blocked == before {
            return Ok(());
        }
        let hosts = blocked.hosts.clone();
        self.emit(id, Kind::SandboxBlocked(blocked))?;
        for host in hosts {
            if self.run_of(id).warnings.len() < 2 * MOST_BLOCKED {
                self.warn(id, wording::refused_host(&host))?;
            }
        }
        Ok(())
    }
}
