//! Leading whatever points at the user's checkout to a worktree.
//!
//! An editable install, `npm link`, a search path or an absolute path in a command would otherwise have
//! the tests run the checkout's code, and pass whatever the task did.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use subcrew_proto as pb;
use subcrew_sandbox::{Environment, Sandbox};

/// Folders of programs that are built from the project's own code.
const BUILD_OUTPUT: [&str; 4] = ["build", "dist", "out", "target"];

pub struct Redirect<'a> {
    workspace: &'a pb::Workspace,
    /// Every checkout of the repository.
    checkouts: Vec<&'a Path>,
    worktree: &'a Path,
}

impl<'a> Redirect<'a> {
    pub fn new(workspace: &'a pb::Workspace, worktree: &'a Path, env: &Environment) -> Self {
        let home = env.iter().rfind(|(name, _)| name == "HOME");
        let checkouts = [&workspace.checkout].into_iter().chain(&workspace.shared);
        let mut checkouts: Vec<_> = checkouts.map(Path::new).collect();
        checkouts.retain(|checkout| {
            // A checkout that holds the home folder holds the toolchains too.
            let holds_home = home.is_some_and(|(_, home)| Path::new(home).starts_with(checkout));
            checkout.is_absolute() && checkout.join(".git").exists() && !holds_home
        });
        Self {
            workspace,
            checkouts,
            worktree,
        }
    }

    /// Has the variables of `env` lead to the worktree.
    pub fn environment(&self, env: &mut Environment) {
        self.search_paths(env);
        self.cargos_build_folders(env);
    }

    /// All worktrees would share a build folder that Cargo's configuration puts outside them.
    fn cargos_build_folders(&self, env: &mut Environment) {
        let value = |name: &str| Some(Path::new(&env.iter().rfind(|(it, _)| it == name)?.1));
        let home = value("CARGO_HOME").map(Path::to_owned);
        let home = home.or(value("HOME").map(|home| home.join(".cargo")));
        let folder = |dir: &Path, key: &str| {
            let config: toml::Table = fs::read_to_string(dir.join("config.toml"))
                .ok()?
                .parse()
                .ok()?;
            Some(config.get("build")?.get(key)?.as_str()?.to_owned())
        };
        let project = self.worktree.join(&self.workspace.directory);
        let keys = [
            ("target-dir", "CARGO_TARGET_DIR"),
            ("build-dir", "CARGO_BUILD_BUILD_DIR"),
        ];
        let is_shared = |key: &str| {
            let mut own = [&project, self.worktree].into_iter();
            match own.find_map(|dir| folder(&dir.join(".cargo"), key)) {
                Some(own) => own.starts_with('/') || own.starts_with(".."),
                None => home
                    .as_ref()
                    .is_some_and(|home| folder(home, key).is_some()),
            }
        };
        let shared =
            keys.map(|(key, name)| (value(name).is_none() && is_shared(key)).then_some(name));
        for name in shared.into_iter().flatten() {
            env.push((name.into(), project.join("target").into()));
        }
    }

    /// Puts the worktree in place of the checkout in variables such as `PATH` and `PYTHONPATH`.
    fn search_paths(&self, env: &mut Environment) {
        let is_off = self.workspace.sandbox() == pb::SandboxMode::Off;
        for (name, value) in env {
            let name = name.to_string_lossy();
            // The programs that start the sandbox would load a worktree's libraries, outside it.
            let is_safe = is_off || !name.starts_with("LD_");
            if is_safe && is_search_path(&name) {
                let folders = env::split_paths(value).flat_map(|folder| self.searched(folder));
                if let Ok(redirected) = env::join_paths(folders) {
                    *value = redirected;
                }
            }
        }
    }

    /// The paths in a checkout that `env` or `command` names, from its top.
    pub fn named(&self, env: &Environment, command: &str) -> Vec<PathBuf> {
        let paths = paths_in(env, command);
        paths.filter_map(|path| self.in_checkout(&path)).collect()
    }

    /// Has bubblewrap show the worktree at the checkout's own path. What the checkout does not track
    /// stays there if a search path or `command` names it, and so do its Python environments.
    pub fn checkout(&self, sandbox: &mut Sandbox, env: &Environment, command: &str) {
        let named = paths_in(env, command).chain(self.python_environments());
        let is_hidden = |path: &PathBuf| sandbox.state.iter().any(|it| path.starts_with(it));
        let kept = named.filter_map(|path| self.kept(&path));
        sandbox.kept = kept.filter(|path| !is_hidden(path)).collect();
        // The checkout's git directory is the worktree's too.
        (sandbox.checkouts).retain(|path| {
            self.in_checkout(path).is_none() || self.checkouts.contains(&path.as_path())
        });
        for checkout in &self.checkouts {
            (sandbox.stand_ins).push((checkout.into(), self.worktree.into()));
        }
    }

    /// Where a path of a checkout lies in it, however links spell the way there.
    fn in_checkout(&self, path: &Path) -> Option<PathBuf> {
        let inside = |path: &Path| {
            let rests = self.checkouts.iter().flat_map(|it| path.strip_prefix(it));
            rests
                .min_by_key(|rest| rest.as_os_str().len())
                .map(Into::into)
        };
        let real = || inside(&path.canonicalize().ok()?);
        path.is_absolute().then(|| inside(path).or_else(real))?
    }

    fn in_worktree(&self, path: &Path) -> Option<PathBuf> {
        let inside = self.in_checkout(path)?;
        Some(self.worktree.join(inside).components().collect())
    }

    /// What a search path has in place of `folder`. Tools that only the checkout has are still found.
    fn searched(&self, folder: PathBuf) -> Vec<PathBuf> {
        let Some(own) = self.in_worktree(&folder) else {
            return vec![folder];
        };
        // A variable such as `CONFIG_PATH` names one file, and must not become a list.
        let is_kept = self.kept(&folder).is_some();
        let is_for_tools = folder.ends_with("bin") || folder.ends_with(".bin");
        match (is_kept, is_for_tools) {
            (true, true) => vec![own, folder],
            (true, false) => vec![folder],
            (false, _) => vec![own],
        }
    }

    /// What must stay of the checkout for `path` to be of use.
    fn kept(&self, path: &Path) -> Option<PathBuf> {
        let inside = self.in_checkout(path)?;
        let mut above = path.ancestors().take(inside.iter().count());
        if let Some(environment) = above.find(|folder| is_python_environment(folder)) {
            return Some(environment.into());
        }
        let is_built = inside
            .iter()
            .any(|part| BUILD_OUTPUT.iter().any(|it| part == *it));
        let is_untracked = (self.workspace.untracked.iter()).any(|it| inside == Path::new(it));
        if !is_untracked || is_built || self.worktree.join(&inside).exists() {
            return None;
        }
        // The programs in `node_modules/.bin` are links to the packages beside it.
        let packages = path
            .parent()
            .filter(|_| path.ends_with("node_modules/.bin"));
        Some(packages.unwrap_or(path).into())
    }

    fn python_environments(&self) -> impl Iterator<Item = PathBuf> {
        let directory = &self.workspace.directory;
        let folders = self
            .checkouts
            .iter()
            .flat_map(move |it| [it.into(), it.join(directory)]);
        let entries = folders.flat_map(fs::read_dir).flatten().flatten();
        let folders = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
        (folders.map(|entry| entry.path())).filter(|folder| is_python_environment(folder))
    }
}

fn is_search_path(name: &str) -> bool {
    name.ends_with("PATH") || name.ends_with("LIB")
}

/// The folders of the search paths, and the paths in a command but for `.env` files, which `copy` is for.
fn paths_in<'a>(env: &'a Environment, command: &'a str) -> impl Iterator<Item = PathBuf> {
    let words = command.split(|c: char| c.is_whitespace() || "\"'`;&|()=:".contains(c));
    let quoted = command.split(['"', '\'']);
    // Any other variable, such as direnv's, may name a file of secrets.
    let searched = env
        .iter()
        .filter(|(name, _)| is_search_path(&name.to_string_lossy()));
    let folders = searched.flat_map(|(_, value)| env::split_paths(value));
    let is_settings = |path: &PathBuf| {
        path.iter()
            .any(|it| it.as_encoded_bytes().starts_with(b".env"))
    };
    let named = words
        .chain(quoted)
        .map(PathBuf::from)
        .filter(move |it| !is_settings(it));
    folders.filter(|it| it.is_dir()).chain(named)
}

pub fn is_python_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").exists() || folder.join("conda-meta").exists()
}
