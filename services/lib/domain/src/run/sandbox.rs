//! The hosts that a run may reach, and what its sandbox has blocked.

use std::collections::BTreeSet;

use subcrew_analysis::text::{one_line, shorten};
use subcrew_proto::{self as pb, event::Kind};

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
    pub fn take_project_hosts(&mut self, id: NodeId, hosts: &[String]) -> Decided {
        let run = self.run_of(id);
        let room = MOST_PROJECT_HOSTS.saturating_sub(run.project_hosts.len());
        let new = tidy(hosts).filter(|host| !run.project_hosts.contains(host));
        self.allow_hosts(id, new.take(room).collect(), false)
    }

    pub fn allow_hosts(&mut self, id: NodeId, hosts: Vec<String>, by_person: bool) -> Decided {
        let run = self.run_of(id).id;
        match hosts.is_empty() {
            true => Ok(()),
            false => self.emit(
                run,
                Kind::HostsAllowed(pb::HostsAllowed { hosts, by_person }),
            ),
        }
    }

    /// Adds `names` to one list of what the node has lacked.
    pub fn take_blocked(
        &mut self,
        id: NodeId,
        names: &[String],
        list: fn(&mut pb::SandboxBlocked) -> &mut Vec<String>,
    ) -> Decided {
        let before = self
            .run_of(id)
            .blocked
            .get(&id)
            .cloned()
            .unwrap_or_default();
        let mut blocked = before.clone();
        let all = BTreeSet::from_iter(list(&mut blocked).drain(..).chain(tidy(names)));
        list(&mut blocked).extend(all.into_iter().take(MOST_BLOCKED));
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
