//! The hosts that a project's own build uses, from the run's base.

use anyhow::Result;
use subcrew_analysis::lock_files;
use subcrew_proto::NoticeKind;
use subcrew_sandbox::{Endpoint, KnownHosts};

use crate::{assignment::Assignment, git::Repository, names::Sha};

impl Assignment {
    pub fn known_hosts(&self) -> KnownHosts {
        self.host.known_hosts(self.holder.project.as_str())
    }

    /// Whether the base's own `setup` and check have run on this host.
    pub fn has_run_the_base(&self) -> bool {
        (self.known_hosts()).has_note(&subcrew_host::base_has_run(&self.reach))
    }

    /// Says so to the proxies that wait for it, and tells the run what was learned.
    pub fn note_that_the_base_has_run(&self) -> Result<()> {
        let known = self.known_hosts();
        known.note(&subcrew_host::base_has_run(&self.reach))?;
        let hosts = known.read().into_iter().map(|host| host.to_string());
        self.notice(NoticeKind::ProjectHosts, hosts.collect());
        Ok(())
    }

    /// Adds the hosts in the base's lock files to the known ones, once for each base.
    pub async fn read_lock_files(&self, repository: &Repository) -> Result<()> {
        let (known, note) = (
            self.known_hosts(),
            format!("the lock files of {}", self.reach.base),
        );
        let Some(base) = Sha::parse(&self.reach.base)
            .ok()
            .filter(|_| !known.has_note(&note))
        else {
            return Ok(());
        };
        let files = lock_files::NAMES.map(|name| format!(":(glob)**/{name}"));
        let search = repository
            .git("grep")
            .args(["-z", "-I", "-F", "://", base.as_str(), "--"]);
        let search = search.args(files).env("GIT_LITERAL_PATHSPECS", "0");
        let found = search.matches().await?;
        let found = String::from_utf8_lossy(&found);
        let lines = found.lines().filter_map(|line| line.split_once('\0'));
        let mut addresses =
            Vec::from_iter(lines.filter_map(|(file, line)| lock_files::source(file, line)));
        addresses.dedup();
        // Java's properties escape the colon.
        known.add(
            addresses
                .iter()
                .flat_map(|it| it.replace('\\', "").parse::<Endpoint>()),
        )?;
        Ok(known.note(&note)?)
    }
}
