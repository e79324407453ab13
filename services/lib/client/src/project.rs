//! The project: the repository around the current folder.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use subcrew_config::Settings;
use subcrew_git::{UserGit, UserGitError};

use crate::error::{Error, Result, usage};

pub const CONFIG_FILE: &str = "subcrew.toml";

pub struct Repository {
    pub git: UserGit,
    /// The git directory that all linked worktrees share.
    common_dir: PathBuf,
}

/// A repository as the services know it.
#[derive(Clone)]
pub struct Project {
    pub id: String,
    pub remote: String,
}

impl Repository {
    /// The one around the current folder.
    pub fn here() -> Result<Self, UserGitError> {
        Self::find(UserGit::here())
    }

    pub fn find(git: UserGit) -> Result<Self, UserGitError> {
        let common_dir = git.path("--git-common-dir")?;
        Ok(Self { git, common_dir })
    }

    /// The top of the checkout.
    pub fn root(&self) -> Result<PathBuf> {
        self.git.path("--show-toplevel").map_err(|_| {
            Error::usage("this folder is in a git repository, but not in a checkout")
                .hint("change to a checkout of the project")
        })
    }

    pub fn common_dir(&self) -> &Path {
        &self.common_dir
    }

    /// The git directory and every checkout of it.
    pub fn shared(&self) -> Result<Vec<String>> {
        let listed = self.git.text(&["worktree", "list", "--porcelain", "-z"])?;
        let checkouts = listed
            .split('\0')
            .filter_map(|field| field.strip_prefix("worktree "));
        Ok(checkouts
            .map(String::from)
            .chain([utf8(&self.common_dir)?])
            .collect())
    }

    /// The patterns that git ignores for this user alone, the weakest first.
    pub fn own_ignores(&self) -> Vec<String> {
        let configured = self.git.find(&["config", "--path", "core.excludesFile"]);
        let settings = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty());
        let settings = settings
            .map(PathBuf::from)
            .or_else(|| Some(env::home_dir()?.join(".config")));
        let global = configured
            .map(PathBuf::from)
            .or(settings.map(|dir| dir.join("git/ignore")));
        let files = global
            .into_iter()
            .chain([self.common_dir.join("info/exclude")]);
        let mut patterns = Vec::new();
        for bytes in files.flat_map(fs::read) {
            let text = String::from_utf8_lossy(&bytes);
            let lines = text.trim_start_matches('\u{feff}').lines();
            patterns.extend(
                lines
                    .filter(|line| !line.is_empty() && !line.starts_with('#'))
                    .map(String::from),
            );
        }
        patterns
    }

    pub fn head(&self) -> Result<String> {
        self.git.commit("HEAD").ok_or_else(|| {
            Error::usage("the current branch has no commit, and a run starts from HEAD")
                .hint("commit your files, or use `git commit --allow-empty -m Start`")
        })
    }

    /// The nearest folder of the checkout, from the current one up, for which `is_it` holds, as a path
    /// from the checkout's top. Without any, the top.
    pub fn nearest(&self, is_it: impl Fn(&Path) -> bool) -> Result<String> {
        let root = self.root()?;
        let here = self.git.text(&["rev-parse", "--show-prefix"])?;
        let mut folders = Path::new(here.trim_end_matches('/')).ancestors();
        let found = folders.find(|folder| is_it(&root.join(folder)));
        found.map_or(Ok(String::new()), utf8)
    }

    /// The project's folder, from the checkout's top: the nearest that has a configuration.
    pub fn directory(&self) -> Result<String> {
        self.nearest(|folder| folder.join(CONFIG_FILE).exists())
    }

    fn own_config(&self) -> Result<PathBuf> {
        Ok(self.root()?.join(self.directory()?).join(CONFIG_FILE))
    }

    /// The configuration in `file`, by default the project's own.
    pub fn settings(&self, file: Option<&Path>) -> Result<Settings> {
        let (own, directory) = (self.own_config()?, self.directory()?);
        let settings = subcrew_config::load(file.unwrap_or(&own), &directory);
        settings.map_err(|error| Error::usage(&error).hints(error.hint()))
    }

    /// The same for a run that changes no code, which needs no check and no file at all.
    pub fn settings_for_reading(&self, file: Option<&Path>) -> Result<Settings> {
        let own = self.own_config()?;
        let settings = match file.or(own.exists().then_some(own.as_path())) {
            Some(path) => subcrew_config::load_without_check(path, &self.directory()?),
            None => subcrew_config::defaults(),
        };
        settings.map_err(|error| Error::usage(&error).hints(error.hint()))
    }

    /// The project's own configuration, if it has one.
    pub fn own_settings(&self) -> Result<Option<Settings>> {
        let exists = self.own_config().is_ok_and(|file| file.exists());
        exists.then(|| self.settings_for_reading(None)).transpose()
    }

    /// A session in local mode may find that it has another id.
    pub fn local_project(&self) -> Result<Project> {
        Ok(Project::at(utf8(&self.common_dir)?))
    }

    /// The project in a cluster, whose hosts fetch from the `configured` remote or from origin.
    pub fn cluster_project(&self, configured: Option<String>) -> Result<Project> {
        match configured.or_else(|| self.git.origin()) {
            Some(url) => Ok(Project::at(without_credentials(&url))),
            None => self.local_project(),
        }
    }
}

impl Project {
    pub fn at(remote: String) -> Self {
        Self {
            id: subcrew_host::project_id(&remote),
            remote,
        }
    }
}

/// A path as messages carry it.
pub fn utf8(path: &Path) -> Result<String> {
    path.to_str().map(String::from).ok_or_else(|| {
        usage!("the path {} is not UTF-8", path.display()).hint("rename the folder, or move it")
    })
}

/// The remote enters the log, which everyone on the team reads.
pub fn without_credentials(url: &str) -> String {
    let Some((scheme @ ("http" | "https"), rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or(rest);
    let host = authority.rfind('@').map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_id_is_the_start_of_the_remotes_sha256() {
        assert_eq!(Project::at("abc".into()).id, "ba7816bf8f01cfea");
    }

    #[test]
    fn a_remote_loses_its_token_but_not_its_ssh_user() {
        let bare = "https://git.example/a@b.git";
        assert_eq!(without_credentials(bare), bare);
        assert_eq!(without_credentials("https://u:t@git.example/a@b.git"), bare);
        let ssh = "ssh://git@git.example/a.git";
        assert_eq!(without_credentials(ssh), ssh);
    }
}
