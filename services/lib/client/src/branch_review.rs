//! What a review of a branch is about: its commit, its base, and what it is meant to do.

use std::{fs, path::Path};

use subcrew_proto as pb;

use crate::{
    error::{Error, Result, usage},
    project::{CONFIG_FILE, Repository},
    run_input::RunInput,
};

const USUAL_BASES: [&str; 3] = ["main", "master", "origin/HEAD"];

/// `branch` is by default what is checked out. `config` is the file that the user has named, if any.
pub fn input(
    repository: &Repository,
    branch: Option<&str>,
    base: Option<&str>,
    spec: Option<&Path>,
    config: Option<&Path>,
) -> Result<RunInput> {
    let git = &repository.git;
    let find = |name: &str| {
        git.commit(name)
            .ok_or(usage!("there is no branch or commit {name:?}"))
    };
    let name = (branch.map(String::from).or(git.branch())).unwrap_or("HEAD".into());
    let commit = find(&name)?;
    let usual = USUAL_BASES.into_iter().find(|it| git.commit(it).is_some());
    let target = base.or(usual).ok_or_else(|| {
        Error::usage("this repository has no main branch").hint("name the base with --base")
    })?;
    let base = (git.find(&["merge-base", &find(target)?, &commit]))
        .ok_or(usage!("{name} and {target} have no commit in common"))?;
    if git
        .find(&["diff", "--name-only", &base, &commit, "--"])
        .is_none()
    {
        return Err(usage!("{name} changes nothing that {target} lacks")
            .hint("name the branch to review, or another base with --base"));
    }
    if config.is_none() {
        refuse_own_judge(repository, &base, &commit)?;
    }
    let spec = match spec {
        Some(file) => fs::read_to_string(file)
            .map_err(|error| usage!("cannot read {} as UTF-8 text: {error}", file.display()))?,
        None => {
            let messages = [
                "log",
                "--reverse",
                "--no-merges",
                "--format=%B",
                &commit,
                "--not",
                &base,
            ];
            format!(
                "What its commits' messages say:\n\n{}",
                git.text(&messages)?
            )
        }
    };
    let spec = spec.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if spec.trim().is_empty() {
        return Err(Error::usage("the spec is empty"));
    }
    Ok(RunInput::Review {
        title: format!("Review of {name}"),
        base,
        review: pb::BranchReview {
            commit,
            spec,
            briefing: None,
        },
    })
}

/// The configuration is read from the checkout. Where that holds the branch, the branch could set
/// its own check and reviewers, and turn the sandbox off.
fn refuse_own_judge(repository: &Repository, base: &str, commit: &str) -> Result<()> {
    let (git, root) = (&repository.git, repository.root()?);
    let shared = git.find(&["merge-base", "HEAD", commit]);
    let range = format!("{base}...{}", shared.as_deref().unwrap_or(base));
    let changed = git.text(&[
        "diff",
        "--name-only",
        "--no-relative",
        "--no-renames",
        "-z",
        &range,
        "--",
    ])?;
    let config = repository
        .settings(None)
        .map(|it| it.config)
        .unwrap_or_default();
    let judges = |path: &&str| {
        let mut arguments = config.agents.iter().flat_map(|agent| &agent.command);
        let text = fs::read_to_string(root.join(path)).unwrap_or_default();
        Path::new(path).ends_with(CONFIG_FILE)
            || arguments.any(|it| root.join(path).ends_with(it.trim_start_matches("./")))
            || config.prompts.values().any(|it| it.trim() == text.trim())
    };
    match changed.split_terminator('\0').find(judges) {
        Some(path) => Err(usage!(
            "the branch is checked out, and changes {path}, by which it would be judged"
        )
        .hint("switch to its base and name the branch, or choose the configuration with --config")),
        None => Ok(()),
    }
}
