//! The user's git hooks. A hook may be, or may call, a file of the checkout. So wherever the checkout may
//! hold an agent's code, it runs in the sandbox, which shows it the checkout read-only.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use subcrew_client::home::Home;
use subcrew_git::UserGit;
use subcrew_host::{Host, Work};
use subcrew_proto as pb;
use subcrew_sandbox::{
    Mask,
    environment::set,
    process::{self, Exit, Launch},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    error::{Error, Result, failed},
    project::{Repository, utf8},
    terminal::{self, Page},
    variables,
};

/// Of what a hook prints.
const OUTPUT_BYTES: usize = 16 << 10;

pub struct Hooks {
    git: UserGit,
    root: PathBuf,
    common_dir: PathBuf,
    config: pb::Config,
    workspace: pb::Workspace,
}

struct Ran {
    passed: bool,
    output: String,
}

impl Hooks {
    pub fn new(repository: &Repository, config: pb::Config) -> Result<Self> {
        let root = repository.root()?;
        Ok(Self {
            git: repository.git.in_folder(&root),
            common_dir: repository.common_dir().into(),
            workspace: pb::Workspace {
                checkout: utf8(&root)?,
                ..config.workspace.clone().unwrap_or_default()
            },
            root,
            config,
        })
    }

    fn folder(&self) -> Result<PathBuf> {
        let folder = self.git.text(&["rev-parse", "--git-path", "hooks"])?;
        Ok(self.root.join(folder))
    }

    pub fn has(&self, name: &str) -> Result<bool> {
        let found = self.folder()?.join(name).metadata();
        Ok(found.is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0))
    }

    /// The message as the hook leaves it, or what the hook said when it refused.
    pub async fn commit_msg(
        &self,
        message: &str,
        is_contained: bool,
    ) -> Result<Result<String, String>> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let args = ["commit-msg", "--", &utf8(&file)?];
        let ran = match is_contained {
            true => self.contained(&args, Some(folder.path())).await,
            false => {
                let output = self.git.as_user(&[&["hook", "run"], &args[..]].concat())?;
                let (passed, output) = (output.code() == Some(0), output.stderr);
                Ok(Ran { passed, output })
            }
        };
        let ran = ran.map_err(|error| error.hint("--no-verify skips the commit-msg hook"))?;
        // A link could lead to a file that the sandbox hides.
        if !ran.passed || !file.symlink_metadata().is_ok_and(|it| it.is_file()) {
            return Ok(Err(ran.output));
        }
        let left = String::from_utf8_lossy(&fs::read(&file)?).replace('\0', "");
        Ok(match left.trim() {
            "" => Err("It left an empty message.".into()),
            _ if left == message => Ok(left),
            left => Ok(format!("{}\n", self.mask().text(left))),
        })
    }

    /// The merge is done whatever becomes of this.
    pub async fn post_merge(&self) {
        let ran = match self.has("post-merge") {
            Ok(false) => return,
            _ => self.contained(&["post-merge", "--", "0"], None).await,
        };
        let ran = ran.unwrap_or_else(|error| Ran {
            passed: false,
            output: error.cause,
        });
        if !ran.output.is_empty() {
            terminal::note(Page::new().block(0, &ran.output));
        }
        if !ran.passed {
            terminal::warn(
                "the post-merge hook failed in the sandbox, where it cannot write to the checkout; \
                 once you have read the change, `git hook run post-merge -- 0` runs it as usual",
            );
        }
    }

    fn mask(&self) -> Mask {
        subcrew_host::mask(&env::vars_os().collect(), &self.workspace)
    }

    async fn contained(&self, args: &[&str], writable: Option<&Path>) -> Result<Ran> {
        let (mut env, folder) = (env::vars_os().collect(), self.folder()?);
        let work = Work {
            project: "",
            workspace: &self.workspace,
            reach: &pb::Reach::default(),
            worktree: &self.root,
        };
        let mut sandbox = Host::new("", Home::locate()?.path().into()).sandbox(work, &env);
        sandbox.withheld = subcrew_host::withhold_from_checks(&mut env, &self.config).0;
        (sandbox.checkouts, sandbox.origin, sandbox.network.known) = (Vec::new(), None, None);
        sandbox.kept = vec![self.common_dir.clone(), folder.clone()];
        sandbox.writable.extend(writable.map(Path::to_owned));
        let settings = fs::read_dir(&self.root)?
            .flatten()
            .map(|entry| entry.path());
        let is_private = |path: &PathBuf| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            name.starts_with(".env") && self.git.find(&["ls-files", "--", &name]).is_none()
        };
        sandbox.credentials.extend(settings.filter(is_private));

        let scratch = tempfile::tempdir()?;
        // The pre-commit framework locks the index, and keeps the hooks that it has installed in a cache.
        let own = scratch.path().join("own");
        fs::create_dir(&own)?;
        let index = self.git.text(&["rev-parse", "--git-path", "index"])?;
        if fs::copy(self.root.join(index), own.join("index")).is_ok() {
            set(&mut env, "GIT_INDEX_FILE", own.join("index"));
        }
        sandbox.writable.push(own);
        if let Some(cache) = pre_commits_cache().filter(|it| it.is_dir()) {
            set(&mut env, "PRE_COMMIT_HOME", &cache);
            sandbox.kept.push(cache);
        }
        // The setting may come from the user's home, which the sandbox hides.
        let hooks_path = format!("core.hooksPath={}", utf8(&folder)?);
        let argv = [&["git", "-c", &hooks_path, "hook", "run"], args].concat();
        let launch = Launch {
            argv: argv.into_iter().map(Into::into).collect(),
            dir: self.root.clone(),
            env,
            lock: scratch.path().join("lock"),
            sandbox: Some(sandbox),
        };
        let timeout = Duration::from_millis(self.workspace.check_timeout_ms.into());
        let timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
        let (sender, mut chunks) = mpsc::channel(4);
        let (mask, cancel, mut output) = (self.mask(), CancellationToken::new(), Vec::new());
        let running = process::run(launch, timeout, &mask, sender, &cancel);
        let reading = async {
            while let Some(chunk) = chunks.recv().await {
                output.extend(chunk.iter().take(OUTPUT_BYTES - output.len()));
            }
        };
        let ran = tokio::join!(running, reading).0;
        let ran =
            ran.map_err(|error| -> Error { failed!("cannot run the {} hook: {error}", args[0]) })?;
        Ok(Ran {
            passed: ran.exit == Exit::Code(0),
            output: String::from_utf8_lossy(output.trim_ascii()).into(),
        })
    }
}

fn pre_commits_cache() -> Option<PathBuf> {
    let folder = |name| variables::text(name).map(PathBuf::from);
    let caches = folder("XDG_CACHE_HOME").or(env::home_dir().map(|home| home.join(".cache")));
    folder("PRE_COMMIT_HOME").or(caches.map(|it| it.join("pre-commit")))
}
