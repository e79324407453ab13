//! What must hold before a run starts. `run` stops at the first fault; `doctor` reports them all.

mod agents;
mod programs;
mod python;
mod sandbox;
mod worktrees;

use std::path::Path;

use subcrew_agent::Agent;
use subcrew_proto::{self as pb};
use subcrew_sandbox::Environment;

use crate::{
    error::{Error, Result, usage},
    project::Repository,
};

pub use agents::{Examined, agents};
pub use programs::first_program;
pub use python::import_path;
pub use sandbox::{Contained, SANDBOX_REMEDY, readable_paths, sandbox, withheld};
pub use worktrees::{agent_scripts, left_behind, named_folders, uncommitted, untracked};

/// The roles that every run which changes code calls.
pub const ROLES: [pb::Role; 4] = [
    pb::Role::Implementer,
    pb::Role::SpecReviewer,
    pb::Role::QualityReviewer,
    pb::Role::FinalReviewer,
];

/// Returns the commit that a run would start from.
pub fn repository(repository: &Repository) -> Result<String> {
    let head = repository.head()?;
    let branch = ["rev-parse", "--verify", "refs/heads/subcrew"];
    if repository.git.find(&branch).is_some() {
        let cause = "the branch `subcrew` keeps git from creating a run's branch, `subcrew/<run>`";
        return Err(Error::usage(cause).hint("rename it: `git branch -m subcrew subcrew-old`"));
    }
    let promised = r"^(extensions\.partialclone|remote\..*\.promisor)$";
    let promised = repository.git.find(&["config", "--get-regexp", promised]);
    if promised.is_some_and(|keys| keys.lines().any(|key| !key.ends_with(" false"))) {
        let cause = "this is a partial clone, which lacks files that worktrees need";
        return Err(Error::usage(cause).hint("clone the project again, without --filter"));
    }
    Ok(head)
}

/// Refuses the git filters that worktrees would be without: in a cluster all, since its hosts lack
/// this checkout's settings and keys, and here Git LFS if it is not set up.
pub fn filters(repository: &Repository, local: bool) -> Result<()> {
    let drivers = r"^filter\..*\.(clean|smudge|process)$";
    let drivers = repository
        .git
        .find(&["config", "--name-only", "--get-regexp", drivers]);
    let drivers = drivers.unwrap_or_default();
    let mut drivers: Vec<_> = (drivers.lines())
        .filter_map(|key| Some(key.strip_prefix("filter.")?.rsplit_once('.')?.0))
        .collect();
    drivers.dedup();
    let is_used = |filter: &str| {
        let (word, files) = (format!("filter={filter}"), ":(top,glob)**/.gitattributes");
        let lines = repository
            .git
            .find(&["grep", "-hwF", &word, "HEAD", "--", files]);
        lines.is_some_and(|lines| {
            lines
                .lines()
                .any(|line| !line.trim_start().starts_with('#'))
        })
    };
    if local {
        if !drivers.contains(&"lfs") && is_used("lfs") {
            let cause = "this project uses Git LFS, which is not set up here";
            return Err(Error::usage(cause).hint("install git-lfs, and run `git lfs install`"));
        }
        return Ok(());
    }
    match drivers.into_iter().chain(["lfs"]).find(|it| is_used(it)) {
        None => Ok(()),
        Some(filter) => Err(usage!(
            "this project's files pass through the git filter `{filter}`, which a cluster's hosts \
             cannot run"
        )
        .hint("run the plan in local mode, without SUBCREW_SERVER")),
    }
}

/// Returns a warning if a submodule would be empty in worktrees, which get it from the checkout.
pub fn submodules(repository: &Repository, root: &Path) -> Option<String> {
    // `git submodule` is a script that starts some twenty programs.
    root.join(".gitmodules").metadata().ok()?;
    let listed = repository.git.find(&["submodule", "status", "--", ":/"])?;
    let empty = listed.lines().filter(|line| line.starts_with('-'));
    let empty: Vec<_> = empty
        .filter_map(|line| Some(line.split_once(' ')?.1))
        .collect();
    (!empty.is_empty()).then(|| {
        let (names, remedy) = (
            empty.join(", "),
            "`git submodule update --init` fetches them",
        );
        format!("submodules that are not initialised stay empty in worktrees: {names}; {remedy}")
    })
}

pub fn prompts(config: &pb::Config) -> Result<()> {
    subcrew_turn::check_templates(&config.prompts).map_err(|error| {
        Error::usage(error).hint("correct the prompt template, or drop it to use the built-in one")
    })
}

pub fn copied_files(workspace: &pb::Workspace, root: &Path) -> Result<()> {
    match workspace.copy.iter().find(|path| !root.join(path).exists()) {
        None => Ok(()),
        Some(path) => Err(
            usage!("`copy` names {path}, which is not in {}", root.display())
                .hint("create the file, or take it out of `copy` in subcrew.toml"),
        ),
    }
}

/// Refuses a spend cap that could not see what some agent costs.
pub fn spend_cap(config: &pb::Config) -> Result<()> {
    if config.limits.is_none_or(|limits| limits.spend_usd <= 0.0) {
        return Ok(());
    }
    let environment: Environment = std::env::vars_os().collect();
    for configured in &config.agents {
        for &tier in subcrew_domain::tiers(configured.role()) {
            let agent = Agent::configured(configured, tier);
            let pricing = subcrew_turn::Pricing::of(config, &agent, &environment);
            if let Some((gap, remedy)) = pricing.gap(&agent, configured.role()) {
                return Err(Error::usage(gap).hint(format!("in subcrew.toml, {remedy}")));
            }
        }
    }
    Ok(())
}
