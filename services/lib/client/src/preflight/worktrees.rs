//! What works in the user's checkout, and would not in a worktree.

use std::{
    collections::BTreeSet,
    env,
    path::{Path, PathBuf},
};

use subcrew_host::Redirect;
use subcrew_proto::{self as pb, Word};
use subcrew_sandbox::{is_script, scripts_in};
use subcrew_view::text::counted;

use crate::{
    error::{Error, Result, usage},
    project::{CONFIG_FILE, Repository, utf8},
};

/// Of the uncommitted paths: how many a warning names, and how many are looked for in the plan.
const NAMED_PATHS: usize = 10;
const SEARCHED_PATHS: usize = 2000;

/// Points each agent's script at the checkout. A worktree may lack it, and there a task could
/// rewrite its own reviewer.
pub fn agent_scripts(config: &mut pb::Config, root: &Path) -> Result<()> {
    let root = root.join(config.workspace.as_ref().map_or("", |it| &it.directory));
    for agent in &mut config.agents {
        let role = agent.role().word();
        let mut arguments = agent.command.iter_mut().skip(1);
        let Some(script) = arguments.find(|argument| {
            let path = root.join(argument);
            // Anything else that ends like a script is an option or a line of code.
            let is_path = !argument.starts_with('-') && !argument.contains([' ', '\n', '$', ':']);
            (is_path || path.is_file()) && is_script(&path)
        }) else {
            continue;
        };
        let path = match (script.strip_prefix("~/"), env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => root.join(&script),
        };
        if !path.is_file() {
            let cause = format!("the {role}'s script {} does not exist", path.display());
            return Err(Error::usage(cause).hint(
                "correct the agent's `command`; a relative script starts in the project's folder",
            ));
        }
        *script = utf8(&path)?;
    }
    Ok(())
}

/// Warnings of what the check would miss in a worktree.
pub fn left_behind(config: &pb::Config, repository: &Repository, root: &Path) -> Vec<String> {
    let workspace = config.workspace.clone().unwrap_or_default();
    let mut warnings = Vec::new();
    for (key, line) in [("setup", &workspace.setup), ("check", &config.check)] {
        for script in scripts_in(line, &root.join(&workspace.directory)) {
            let script = Path::new(&workspace.directory).join(script.trim_start_matches("./"));
            let script = &script.to_string_lossy();
            let path = format!(":(top,literal){script}");
            let new = [
                "status",
                "--porcelain",
                "--untracked-files=all",
                "--",
                &path,
            ];
            let new = repository.git.find(&new);
            if new.is_some_and(|status| status.starts_with(['?', 'A']))
                && !is_copied(&workspace, script)
            {
                warnings.push(format!(
                    "`{key}` names {script}, which is not committed, so worktrees lack it; \
                     commit it, or list it in `copy`"
                ));
            }
        }
    }
    warnings
}

/// The paths of the checkout that this shell, `setup` or the check names, and that git does not track.
pub fn untracked(workspace: &pb::Workspace, check: &str, repository: &Repository) -> Vec<String> {
    let (env, commands) = (
        env::vars_os().collect(),
        format!("{} {check}", workspace.setup),
    );
    let redirect = Redirect::new(workspace, Path::new(&workspace.checkout), &env);
    let named = BTreeSet::from_iter(redirect.named(&env, &commands));
    let is_untracked = |path: &String| {
        let tracked = ["ls-files", "--", &format!(":(top,literal){path}")];
        !path.is_empty() && repository.git.find(&tracked).is_none()
    };
    (named.iter().flat_map(|path| utf8(path)))
        .filter(is_untracked)
        .collect()
}

/// Without bubblewrap, nothing leads a command from a folder of the checkout to the worktree.
pub fn named_folders(workspace: &pb::Workspace, check: &str) -> Result<()> {
    let checkout = Path::new(&workspace.checkout);
    let redirect = Redirect::new(workspace, checkout, &Vec::new());
    for (key, line) in [("setup", workspace.setup.as_str()), ("check", check)] {
        let is_source = |path: &PathBuf| {
            checkout.join(path).is_dir()
                && !workspace.untracked.iter().any(|it| path == Path::new(it))
        };
        if let Some(path) = redirect
            .named(&Vec::new(), line)
            .into_iter()
            .find(is_source)
        {
            let path: PathBuf = checkout.join(path).components().collect();
            return Err(usage!(
                "`{key}` names {}, which is your checkout, and not a task's work",
                path.display()
            )
            .hint("write the path relative to the project's folder"));
        }
    }
    Ok(())
}

/// A warning of changes that the run does not see. It does read its plan and its configuration.
pub fn uncommitted(request: &pb::StartRunRequest, repository: &Repository) -> Option<String> {
    let is_read = |path: &str| {
        let mut documents = request.plan.iter().flat_map(|plan| &plan.documents);
        Path::new(path).ends_with(CONFIG_FILE)
            || documents.any(|document| Path::new(path).ends_with(&document.path))
    };
    let workspace = request.config.as_ref()?.workspace.as_ref()?;
    let all = [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
    ];
    let changes = repository.git.find(&all)?;
    let paths = changes.split('\0').filter_map(|entry| entry.get(3..));
    let unseen = paths.filter(|path| !is_read(path) && !is_copied(workspace, path));
    let documents = request.plan.iter().flat_map(|plan| &plan.documents);
    let texts = Vec::from_iter(
        documents
            .map(|it| &it.text)
            .chain([&request.goal, &request.task]),
    );
    let is_cited = |path: &&str| {
        let from_project = Path::new(path).strip_prefix(&workspace.directory);
        let path = from_project.ok().and_then(Path::to_str).unwrap_or(path);
        texts.iter().any(|text| names(text, path))
    };
    let unseen = Vec::from_iter(unseen);
    let (cited, others): (Vec<_>, Vec<_>) = unseen
        .iter()
        .take(SEARCHED_PATHS)
        .copied()
        .partition(is_cited);
    let mut named = Vec::from_iter(
        cited
            .iter()
            .chain(&others)
            .take(NAMED_PATHS.max(cited.len()))
            .copied(),
    );
    let more = format!("and {} more", unseen.len() - named.len());
    named.extend((unseen.len() > named.len()).then_some(&*more));
    let mut warning = format!(
        "uncommitted changes ({}) are not part of the run: {}",
        counted(unseen.len(), "path"),
        named.join(", ")
    );
    if !cited.is_empty() {
        warning += &format!(
            "\nThe tasks cite {}, and their agents see only what is committed. Commit it, and then `subcrew sync` brings it in.",
            cited.join(", ")
        );
    }
    (!unseen.is_empty()).then_some(warning)
}

/// Whether `text` has the path, and not as a part of a longer one.
fn names(text: &str, path: &str) -> bool {
    let in_path = |c: char| c.is_alphanumeric() || "_-/".contains(c);
    text.match_indices(path).any(|(at, _)| {
        let before = text[..at].trim_end_matches("./");
        !before.ends_with(in_path) && !text[at + path.len()..].starts_with(in_path)
    })
}

fn is_copied(workspace: &pb::Workspace, path: &str) -> bool {
    let mut copied = workspace.copy.iter();
    copied.any(|copied| Path::new(path).starts_with(copied))
}
