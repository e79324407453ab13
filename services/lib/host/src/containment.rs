//! What a job's agent, `setup` or check is given of this host.

use std::path::{Path, PathBuf};

use subcrew_agent::Agent;
use subcrew_proto::{self as pb, NoticeKind};
use subcrew_sandbox::environment::{credential_files, is_among, withhold};
use subcrew_sandbox::{
    Blocked, Endpoint, Environment, KnownHosts, Learning, Network, Sandbox, SandboxMode,
};

use crate::Host;

/// A job's share of the configuration and of the run.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub project: &'a str,
    pub workspace: &'a pb::Workspace,
    pub reach: &'a pb::Reach,
    pub worktree: &'a Path,
}

impl Host {
    /// The sandbox for work in a worktree, without the worktree itself. `env` is whole, with its secrets.
    pub fn sandbox(&self, work: Work, env: &Environment) -> Sandbox {
        let (workspace, reach) = (work.workspace, work.reach);
        let checkout = Some(Path::new(&workspace.checkout)).filter(|path| path.is_absolute());
        // A relative path is reached by a link beside or in the worktree.
        let readable = workspace.readable.iter().flat_map(|path| {
            let link = link_to(work.worktree, path).filter(|link| !link.starts_with(work.worktree));
            [Some(checkout.unwrap_or(Path::new("")).join(path)), link]
        });
        let shared = workspace.shared.iter().map(Path::new);
        let hosts =
            |names: &[String]| Vec::from_iter(names.iter().flat_map(|it| it.parse::<Endpoint>()));
        Sandbox {
            mode: match workspace.sandbox() {
                pb::SandboxMode::Off => SandboxMode::Off,
                pb::SandboxMode::Auto => SandboxMode::Auto,
                pb::SandboxMode::Required | pb::SandboxMode::Unspecified => SandboxMode::Required,
            },
            readable: readable.flatten().collect(),
            writable: workspace.writable.iter().map(Into::into).collect(),
            credentials: [env, &std::env::vars_os().collect()]
                .map(credential_files)
                .concat(),
            state: vec![self.home.clone()],
            checkouts: checkout.into_iter().chain(shared).map(Into::into).collect(),
            origin: checkout.map(Into::into),
            network: Network {
                open: workspace.open_network,
                named: [hosts(&workspace.network), hosts(&reach.allowed_hosts)].concat(),
                project: hosts(&reach.project_hosts),
                known: Some(self.known_hosts(work.project)),
                learning: match reach.awaits_base_check {
                    true => Learning::Awaited(base_has_run(reach)),
                    false => Learning::No,
                },
                ..Network::default()
            },
            ..Sandbox::default()
        }
    }

    pub fn known_hosts(&self, project: &str) -> KnownHosts {
        KnownHosts(self.project_dir(project).join("known-hosts"))
    }

    /// The home folder, and so the package caches, that a project's implementers share.
    pub fn implementers_home(&self, project: &str) -> PathBuf {
        self.project_dir(project).join("implementers-home")
    }
}

/// The note among the known hosts that says that this base has shown the ones that it uses.
pub fn base_has_run(reach: &pb::Reach) -> String {
    format!("the build of {} by {:?}", reach.base, reach.commands)
}

/// Where the relative `path` leads from a worktree.
pub fn link_to(worktree: &Path, path: &str) -> Option<PathBuf> {
    let mut link = worktree.to_owned();
    for part in Some(Path::new(path)).filter(|path| path.is_relative())? {
        match part == ".." {
            true => drop(link.pop()),
            false => link.push(part),
        }
    }
    Some(link)
}

/// The agents whose keys are at stake. Any of the usual ones may stand behind a `command` agent.
fn agents(config: &pb::Config) -> Vec<Agent> {
    let configured = config.agents.iter();
    let mut all = Vec::from_iter(configured.map(|it| Agent::configured(it, pb::Tier::Standard)));
    all.dedup();
    if all.iter().any(|it| it.program == pb::Program::Command) {
        all.extend(Agent::usual());
    }
    all
}

/// Takes out of `env` what `setup` and the check may not have: the secrets that `env` in the
/// configuration does not name, and the providers' keys even if it does. Returns the names of the
/// former, and those of the latter.
pub fn withhold_from_checks(
    env: &mut Environment,
    config: &pb::Config,
) -> (Vec<String>, Vec<String>) {
    let named = config.workspace.as_ref().map_or(&[][..], |it| &it.env);
    let keys = agents(config)
        .into_iter()
        .flat_map(|it| it.key_patterns(env));
    let keys = Vec::from_iter(keys);
    let withheld = withhold(env, |name| is_among(named, name) && !is_among(&keys, name));
    withheld
        .into_iter()
        .partition(|name| !is_among(&keys, name))
}

/// What the run is told of it.
pub fn notices(blocked: Blocked) -> impl Iterator<Item = pb::Notice> {
    let all = [
        (NoticeKind::RefusedHosts, blocked.hosts),
        (NoticeKind::UnreadablePaths, blocked.unreadable),
        (NoticeKind::UnwritablePaths, blocked.unwritable),
        (NoticeKind::WithheldVariables, blocked.variables),
    ];
    let some = all.into_iter().filter(|(_, names)| !names.is_empty());
    some.map(|(kind, names)| pb::Notice {
        kind: kind.into(),
        names,
    })
}
