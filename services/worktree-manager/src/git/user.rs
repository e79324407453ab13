//! The settings of the user's own git that decide what a checkout, a commit and a merge hold.
//!
//! They are read from the user's repository when needed, and never enter the log: a filter's command may
//! hold a key. Filters are the user's programs, so they run with the run's environment and among the
//! checkout's files, where their keys and scripts are, and never in a worktree.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::Result;
use subcrew_analysis::leftovers::hides_secrets;
use subcrew_sandbox::{Environment, scripts_in};

use super::{Git, directory::quoted, fields};
use crate::disk;

const WANTED: &str = concat!(
    r"^(filter\..+\.(clean|smudge|process|required)|merge\..+\.(driver|recursive)",
    r"|merge\.(default|renames|renamelimit|directoryrenames|renormalize|conflictstyle)",
    r"|core\.(autocrlf|attributesfile)|lfs\.storage|remote\..+\.(url|fetch))$",
);

/// In a worktree's `.git`: the filtered files, by the hash of their other form.
pub const KNOWN_FILES: &str = "filtered";
/// Names the folder in which filters run.
const FILTER_DIR: &str = "SUBCREW_FILTER_DIR";
/// What points the manager's git at a worktree, and cuts it off from the user's settings.
const MANAGERS_VARIABLES: &str = "GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_PREFIX GIT_ATTR_NOSYSTEM \
    GIT_CONFIG_COUNT GIT_CONFIG_GLOBAL GIT_CONFIG_NOSYSTEM GIT_CONFIG_PARAMETERS GIT_LITERAL_PATHSPECS";

/// In a cluster there is no checkout, and so there are none of these.
#[derive(Default)]
pub struct UserSettings {
    pub checkout: PathBuf,
    pub git_dir: PathBuf,
    environment: Environment,
    /// In the order in which git read them, so that the last of a key counts.
    entries: Vec<(String, String)>,
}

impl UserSettings {
    pub async fn read(checkout: &Path, git_dir: &Path, environment: Environment) -> Result<Self> {
        let git = Git::as_user(git_dir, &environment, "config");
        let found = git.args(["-z", "--get-regexp", WANTED]).matches().await?;
        let entries = fields(&found).map(|entry| {
            let entry = String::from_utf8_lossy(entry);
            let (key, value) = entry.split_once('\n').unwrap_or((&entry, "true"));
            (key.to_owned(), value.to_owned())
        });
        Ok(Self {
            checkout: checkout.into(),
            git_dir: git_dir.into(),
            environment,
            entries: entries.collect(),
        })
    }

    fn value(&self, key: &str) -> Option<&str> {
        let (_, value) = self.entries.iter().rfind(|(name, _)| name == key)?;
        Some(value)
    }

    fn under(&self, prefix: &'static str) -> impl Iterator<Item = &(String, String)> {
        (self.entries.iter()).filter(move |(key, _)| key.starts_with(prefix))
    }

    fn folder(&self, variable: &str) -> Option<&Path> {
        let found = self.environment.iter().rfind(|(name, _)| name == variable);
        found
            .map(|(_, value)| Path::new(value))
            .filter(|path| path.is_absolute())
    }

    /// Git as the user would run it in the checkout.
    pub fn git(&self, verb: &'static str) -> Git {
        Git::as_user(&self.git_dir, &self.environment, verb).in_checkout(&self.checkout)
    }

    /// Whether line ends are normalised in every text file that is committed.
    pub fn normalises_line_ends(&self) -> bool {
        let value = self.value("core.autocrlf").map(str::to_lowercase);
        matches!(
            value.as_deref(),
            Some("true" | "yes" | "on" | "1" | "input")
        )
    }

    /// Files are checked out with LF even so, as programs on this system need them.
    fn autocrlf(&self) -> &'static str {
        match self.normalises_line_ends() {
            true => "input",
            false => "false",
        }
    }

    pub fn has_filter(&self, name: &str) -> bool {
        let command = |kind| self.value(&format!("filter.{name}.{kind}"));
        (["clean", "smudge", "process"]
            .into_iter()
            .filter_map(command))
        .any(|it| !it.is_empty())
    }

    /// Whether a file that this filter is given is stored only in encrypted form.
    pub fn encrypts(&self, name: &str) -> bool {
        let command = |kind| self.value(&format!("filter.{name}.{kind}"));
        let command = command("process").or_else(|| command("clean"));
        name != "lfs" && command.is_some_and(|command| hides_secrets(name, command))
    }

    fn attributes_file(&self) -> Option<PathBuf> {
        let home = self.folder("HOME");
        match self.value("core.attributesfile") {
            Some(file) if let Some(rest) = file.strip_prefix("~/") => Some(home?.join(rest)),
            Some(file) => Some(self.checkout.join(file)),
            None => {
                let settings = self.folder("XDG_CONFIG_HOME").map(Path::to_owned);
                Some(
                    settings
                        .or(home.map(|it| it.join(".config")))?
                        .join("git/attributes"),
                )
            }
        }
    }

    /// Where Git LFS keeps the user's objects, if it is set up.
    pub fn lfs_folder(&self) -> Option<PathBuf> {
        let folder = self
            .git_dir
            .join(self.value("lfs.storage").unwrap_or("lfs"));
        (self.has_filter("lfs") && folder.is_dir()).then_some(folder)
    }

    /// Gives another git directory the attributes of the user's. None of them may hide a change in a diff.
    pub fn copy_attributes(&self, git_dir: &Path) -> Result<()> {
        if !self.git_dir.is_absolute() {
            return Ok(());
        }
        let [theirs, ours] = [&self.git_dir, git_dir].map(|dir| dir.join("info/attributes"));
        let wanted = fs::read(theirs).map(|lines| [&lines[..], b"\n* !diff\n"].concat());
        let wanted = wanted.unwrap_or_default();
        match fs::read(&ours).unwrap_or_default() == wanted {
            true => Ok(()),
            false => disk::replace(&ours, git_dir, &wanted),
        }
    }

    /// Has `git` read attributes and convert line ends as the user's does.
    pub fn with_attributes(&self, git: Git) -> Git {
        let git = git.setting(format!("core.autocrlf={}", self.autocrlf()));
        match self.attributes_file() {
            Some(file) => git.setting(format!("core.attributesFile={}", file.display())),
            None => git,
        }
    }

    /// Has `git` run the user's filters too, in the folder `place`.
    pub fn with_filters(&self, git: Git, place: &Path) -> Git {
        let mut git = self.with_attributes(git).env(FILTER_DIR, place);
        let mut start = format!("cd \"${FILTER_DIR}\" || exit; unset {MANAGERS_VARIABLES}; ");
        for (name, value) in &self.environment {
            if name.as_bytes().starts_with(b"GIT_") {
                let assignment = format!("{}={}", name.display(), value.display());
                start += &format!("export {}; ", for_shell(&assignment));
            } else if name != "LC_ALL" {
                git = git.env(name, value);
            }
        }
        self.under("filter.").fold(git, |git, (key, value)| {
            let value = match key.rsplit('.').next() {
                _ if value.is_empty() => String::new(),
                Some("process") => format!("{start}{value}"),
                Some("clean" | "smudge") => format!("{}{value}", start.replace('%', "%%")),
                _ => value.clone(),
            };
            git.private_setting(key, &value)
        })
    }

    /// Has `git` merge as the user's does. A driver may write where it runs, so that is not the checkout.
    pub fn with_merge_drivers(&self, git: Git) -> Git {
        let git = self.with_filters(git, &self.checkout);
        self.under("merge.").fold(git, |git, (key, value)| {
            let mut value = value.clone();
            let line = value.clone();
            let scripts = scripts_in(&line, &self.checkout).into_iter();
            for script in scripts.filter(|script| !script.starts_with('/')) {
                let path = for_shell(&self.checkout.join(script).to_string_lossy());
                value = value.replacen(script, &path.replace('%', "%%"), 1);
            }
            git.private_setting(key, &value)
        })
    }

    /// The names of the filters.
    pub fn filters(&self) -> impl Iterator<Item = &str> {
        let keys = self.under("filter.").filter_map(|(key, _)| subsection(key));
        BTreeSet::from_iter(keys.map(|(name, _)| name)).into_iter()
    }

    /// Sections for the configuration of a worktree's own git. It gets Git LFS, which needs no key. In
    /// place of any other filter it gets one that knows the files that were checked out, in both forms,
    /// and lets the rest through: the manager filters those when it saves them.
    pub fn for_worktree(&self) -> String {
        let mut config = format!("[core]\n\tautocrlf = {}\n", self.autocrlf());
        for name in self.filters() {
            config += &format!("[filter {}]\n", quoted(name));
            for kind in ["clean", "smudge", "process", "required"] {
                let value = match (name, kind) {
                    ("lfs", _) => self.value(&format!("filter.lfs.{kind}")).map(String::from),
                    (_, "clean" | "smudge") => Some(format!(
                        "given=$(mktemp) && cat >\"$given\" || exit; \
                         known=.git/{KNOWN_FILES}/{kind}/$(git hash-object --stdin <\"$given\"); \
                         cat $known 2>/dev/null || cat \"$given\"; rm \"$given\""
                    )),
                    _ => None,
                };
                config.extend(value.map(|value| format!("\t{kind} = {}\n", quoted(&value))));
            }
        }
        config
    }

    /// The git directories of the remotes that are folders of this machine.
    pub fn local_remotes(&self) -> Vec<PathBuf> {
        let urls = self
            .under("remote.")
            .filter(|(key, _)| key.ends_with(".url"));
        let folders = urls.map(|(_, url)| Path::new(url.strip_prefix("file://").unwrap_or(url)));
        let git_dirs = folders.flat_map(|folder| [folder.join(".git"), folder.into()]);
        git_dirs
            .filter(|it| {
                it.is_absolute() && it.join("objects").is_dir() && it.join("HEAD").is_file()
            })
            .collect()
    }

    /// Sections for the user's remotes, to fetch from and never to push to. One with a login in its URL
    /// is left out.
    pub fn remotes(&self) -> String {
        let mut config = String::new();
        for (key, value) in self.under("remote.") {
            let has_login = value.starts_with("http") && value.contains('@');
            if let Some((name, kind)) = subsection(key).filter(|_| !has_login) {
                let (name, value) = (quoted(name), quoted(value));
                config += &format!("[remote {name}]\n\t{kind} = {value}\n\tpushurl = /dev/null\n");
            }
        }
        config
    }
}

/// The middle and the end of a key such as `filter.lfs.clean`.
fn subsection(key: &str) -> Option<(&str, &str)> {
    key.split_once('.')?.1.rsplit_once('.')
}

fn for_shell(text: &str) -> String {
    // Neither a path nor a variable can hold the NUL byte that makes this fail.
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
