//! The user's git hooks. A hook may be, or may call, a file of the checkout. An agent may have written that,
//! in this run or an earlier one. So a hook runs in the sandbox, which shows it the checkout read-only.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result};
use subcrew_git::{Git, Sha};
use subcrew_host::{Host, Work};
use subcrew_proto as pb;
use subcrew_sandbox::{
    Environment, Mask,
    environment::set,
    process::{self, Exit, Launch},
};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Of what a hook prints.
const OUTPUT_BYTES: usize = 16 << 10;

pub struct Hooks {
    host: Host,
    env: Environment,
    root: PathBuf,
    common_dir: PathBuf,
    folder: PathBuf,
    config: pb::Config,
    workspace: pb::Workspace,
}

pub struct Ran {
    pub passed: bool,
    pub output: String,
}

/// What the commit-msg hook has made of a commit's messages.
pub struct Vetted {
    /// The first that it accepts, as it leaves that. None if it refuses all.
    pub message: Option<String>,
    /// What it said to the first that it refused.
    pub refusal: Option<String>,
}

impl Hooks {
    /// Those of the checkout at `root`, as git finds them in the environment `env`.
    pub async fn find(
        host: Host,
        env: Environment,
        (root, common_dir): (&Path, &Path),
        config: pb::Config,
    ) -> Result<Self> {
        let git = Git::as_user(common_dir, &env, "rev-parse").in_checkout(root);
        let folder = git.args(["--git-path", "hooks"]).run().await?;
        Ok(Self {
            folder: root.join(OsStr::from_bytes(folder.trim_ascii_end())),
            workspace: pb::Workspace {
                checkout: utf8(root)?.into(),
                ..config.workspace.clone().unwrap_or_default()
            },
            root: root.into(),
            common_dir: common_dir.into(),
            host,
            env,
            config,
        })
    }

    pub fn has(&self, name: &str) -> bool {
        let found = self.folder.join(name).metadata();
        found.is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0)
    }

    pub async fn vet(&self, messages: &[String]) -> Result<Vetted> {
        let (mut message, mut refusal) = (None, None);
        for candidate in messages {
            match self.commit_msg(candidate).await? {
                Ok(accepted) => {
                    message = Some(accepted);
                    break;
                }
                Err(words) => drop(refusal.get_or_insert(words)),
            }
        }
        Ok(Vetted { message, refusal })
    }

    /// The message as the hook leaves it, or what the hook said when it refused.
    async fn commit_msg(&self, message: &str) -> Result<Result<String, String>> {
        let folder = tempfile::tempdir()?;
        let file = folder.path().join("COMMIT_EDITMSG");
        fs::write(&file, message)?;
        let ran = self
            .run("commit-msg", &[utf8(&file)?], "", Some(folder.path()))
            .await?;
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

    /// None if there is no such hook.
    pub async fn post_merge(&self) -> Result<Option<Ran>> {
        match self.has("post-merge") {
            true => self.run("post-merge", &["0"], "", None).await.map(Some),
            false => Ok(None),
        }
    }

    /// For a push to `origin` that moves the ref `name`. None if there is no such hook.
    pub async fn pre_push(&self, name: &str, from: Option<&Sha>, to: &Sha) -> Result<Option<Ran>> {
        let from = from.map_or("0".repeat(to.as_str().len()), Sha::to_string);
        let input = format!("{to} {to} {name} {from}\n");
        // The address may hold a password.
        match self.has("pre-push") {
            true => self
                .run("pre-push", &["origin"; 2], &input, None)
                .await
                .map(Some),
            false => Ok(None),
        }
    }

    fn mask(&self) -> Mask {
        subcrew_host::mask(&self.env, &self.workspace)
    }

    async fn run(
        &self,
        name: &str,
        args: &[&str],
        input: &str,
        writable: Option<&Path>,
    ) -> Result<Ran> {
        let (mut env, folder) = (self.env.clone(), &self.folder);
        let work = Work {
            project: "",
            workspace: &self.workspace,
            reach: &pb::Reach::default(),
            worktree: &self.root,
        };
        let mut sandbox = self.host.sandbox(work, &env);
        sandbox.withheld = subcrew_host::withhold_from_checks(&mut env, &self.config).0;
        (sandbox.checkouts, sandbox.origin, sandbox.network.known) = (Vec::new(), None, None);
        sandbox.kept = vec![self.common_dir.clone(), folder.clone()];
        sandbox.writable.extend(writable.map(Path::to_owned));
        for entry in fs::read_dir(&self.root)?.flatten() {
            if entry.file_name().as_bytes().starts_with(b".env") {
                let git =
                    Git::as_user(&self.common_dir, &self.env, "ls-files").in_checkout(&self.root);
                let tracked = git.arg("--").arg(entry.file_name()).run().await;
                if !tracked.is_ok_and(|names| !names.is_empty()) {
                    sandbox.credentials.push(entry.path());
                }
            }
        }

        let scratch = tempfile::tempdir()?;
        // The pre-commit framework locks the index, and keeps the hooks that it has installed in a cache.
        let own = scratch.path().join("own");
        fs::create_dir(&own)?;
        let git = Git::as_user(&self.common_dir, &self.env, "rev-parse").in_checkout(&self.root);
        let index = git.args(["--git-path", "index"]).run().await?;
        if fs::copy(
            self.root.join(OsStr::from_bytes(index.trim_ascii_end())),
            own.join("index"),
        )
        .is_ok()
        {
            set(&mut env, "GIT_INDEX_FILE", own.join("index"));
        }
        sandbox.writable.push(own);
        if let Some(cache) = pre_commits_cache(&self.env).filter(|it| it.is_dir()) {
            set(&mut env, "PRE_COMMIT_HOME", &cache);
            sandbox.kept.push(cache);
        }
        // Large files go up with the push itself.
        set(&mut env, "GIT_LFS_SKIP_PUSH", "1");
        // Only since 2.40 can `git hook run` give a hook its input.
        let (hook, script) = (folder.join(name), r#"printf %s "$0" | "$@""#);
        let argv = [&["sh", "-c", script, input, utf8(&hook)?], args].concat();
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
        let ran = ran.with_context(|| format!("cannot run the {name} hook"))?;
        Ok(Ran {
            passed: ran.exit == Exit::Code(0),
            output: String::from_utf8_lossy(output.trim_ascii()).into(),
        })
    }
}

fn pre_commits_cache(env: &Environment) -> Option<PathBuf> {
    let folder = |name: &str| {
        let found = env
            .iter()
            .find(|(key, value)| key == name && !value.is_empty());
        found.map(|(_, value)| PathBuf::from(value))
    };
    let caches = folder("XDG_CACHE_HOME").or(folder("HOME").map(|home| home.join(".cache")));
    folder("PRE_COMMIT_HOME").or(caches.map(|it| it.join("pre-commit")))
}

fn utf8(path: &Path) -> Result<&str> {
    let text = path.to_str();
    text.with_context(|| format!("the path {} is not UTF-8", path.display()))
}
