//! What works in the user's checkout, and would not in a worktree.

use std::{env, path::Path};

use subcrew_agent::{is_script, scripts_in};
use subcrew_proto::{self as pb, Word};

use crate::{
    error::{Error, Result},
    project::{CONFIG_FILE, Repository, utf8},
    view,
};

/// Points each agent's script at the checkout. A worktree may lack it, and there a task could
/// rewrite its own reviewer.
pub fn agent_scripts(config: &mut pb::Config, root: &Path) -> Result<()> {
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
                "correct the agent's `command`; a relative script starts at the top of the checkout",
            ));
        }
        *script = utf8(&path)?;
    }
    Ok(())
}

/// Warnings of what the check would miss in a worktree, or take from the checkout in its place.
pub fn left_behind(config: &pb::Config, repository: &Repository, root: &Path) -> Vec<String> {
    let workspace = config.workspace.clone().unwrap_or_default();
    let mut warnings = Vec::new();
    for (key, line) in [("setup", &workspace.setup), ("check", &config.check)] {
        for script in scripts_in(line, root) {
            let script = script.trim_start_matches("./");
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
    let imports = env::var_os("PYTHONPATH").unwrap_or_default();
    if env::split_paths(&imports).any(|folder| folder.starts_with(root)) {
        warnings.push(
            "PYTHONPATH points into this checkout, so a check would import its code in place of a \
             task's; set a relative one in `check`, as in `PYTHONPATH=src pytest`"
                .into(),
        );
    }
    warnings
}

/// A warning of changes that the run does not see. It does read its plan and its configuration.
pub fn uncommitted(request: &pb::StartRunRequest, repository: &Repository) -> Option<String> {
    let is_read = |path: &str| {
        let mut documents = request.plan.iter().flat_map(|plan| &plan.documents);
        path == CONFIG_FILE || documents.any(|document| Path::new(path).ends_with(&document.path))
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
    let count = Some(unseen.count()).filter(|count| *count > 0)?;
    let paths = view::counted(count, "path");
    Some(format!(
        "uncommitted changes ({paths}) are not part of the run"
    ))
}

fn is_copied(workspace: &pb::Workspace, path: &str) -> bool {
    let mut copied = workspace.copy.iter();
    copied.any(|copied| Path::new(path).starts_with(copied))
}
