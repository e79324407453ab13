//! The commented `subcrew.toml` that `init` writes.

mod recognise;
mod style;

use std::{env, path::Path};

use subcrew_analysis::leftovers::MANIFESTS;

/// A first configuration for a project.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    pub text: String,
    /// The check in `text`. Without one, `text` does not load until the user has filled it in.
    pub check: Option<String>,
    pub format: Option<String>,
}

const HEAD: &str = "\
# subcrew's settings for this project. A run reads them when it starts, and again at `subcrew amend`.

# The project's tests and linter: a shell command, run in this folder of a clean worktree. It must pass
# before a task is reviewed, and again on the merge.
";

const UNRECOGNISED: &str = "\
# No test command was recognised here, and no run starts until one of these two lines is in use.
# check = \"make test\"
# check = false   # the project has no tests
";

/// Whether a folder has a project of its own: a manifest, and tests.
pub fn is_project(folder: &Path) -> bool {
    let has_manifest = MANIFESTS.iter().any(|name| folder.join(name).exists());
    has_manifest && recognise::commands(folder).is_some()
}

pub fn template(project_root: &Path) -> Template {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_installed = |program: &str| env::split_paths(&path).any(|it| it.join(program).is_file());
    template_with(project_root, &is_installed)
}

pub(crate) fn template_with(project_root: &Path, is_installed: &dyn Fn(&str) -> bool) -> Template {
    let commands = recognise::commands(project_root);
    let style::Tools { format, lint } = style::tools(project_root, is_installed);
    let line = |key, command: &str| format!("{key} = {}\n", toml::Value::from(command));
    let check = commands.as_ref().map(|commands| match lint {
        Some(lint) => format!("{} && {lint}", commands.check),
        None => commands.check.clone(),
    });
    let setup = commands.and_then(|commands| commands.setup);
    let text = [
        HEAD,
        &check
            .as_ref()
            .map_or(UNRECOGNISED.into(), |check| line("check", check)),
        "\n# Prepares a worktree, which starts with only what is committed.\n",
        &setup.map_or("# setup = \"npm ci\"\n".into(), |setup| {
            line("setup", &setup)
        }),
        "\n# Formats the code after each implementer's turn, so that no review is spent on white space.\n",
        &format
            .as_ref()
            .map_or("# format = \"make fmt\"\n".into(), |format| {
                line("format", format)
            }),
        include_str!("optional.toml"),
    ];
    Template {
        text: text.concat(),
        check,
        format,
    }
}
