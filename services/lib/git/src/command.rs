//! One run of the `git` program. Its constructor says how much of the user's configuration it obeys.

mod transfer;

use std::{
    env,
    ffi::{OsStr, OsString},
    io,
    path::{Path, PathBuf},
    process::{ExitStatus, Stdio},
};

use anyhow::{Context, Result, anyhow};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader},
    process::{Child, ChildStdout, Command},
};

use crate::{INSTALL, Sha, needs_person};
pub use transfer::longest_silence;

/// These win over any configuration that is read.
const SETTINGS: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.attributesFile=/dev/null",
    "core.excludesFile=/dev/null",
    "core.fsmonitor=false",
    "core.commitGraph=false",
    "core.multiPackIndex=false",
    "core.quotePath=false",
    "color.ui=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// The beginnings of the variables that say how to reach a server and log in.
const FOR_ACCESS: &[&str] = &[
    "GIT_ASKPASS",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_KEY_",
    "GIT_CONFIG_NOSYSTEM",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_VALUE_",
    "GIT_HTTP_",
    "GIT_PROXY_",
    "GIT_SSH",
    "GIT_SSL_",
];

pub const OUT_OF_SPACE: &[&str] = &["No space left", "Out of diskspace", "quota exceeded"];

/// How git speaks of a damaged repository, among other things.
const DAMAGE: &[&str] = &[
    "bad config",
    "bad object",
    "bad ref",
    "bad tree",
    "broken",
    "corrupt",
    "ould not read",
    "ould not parse",
    "inflate",
    "invalid object",
    "is empty",
    "missing",
    "ot a git repository",
    "ot a valid",
    "packfile",
    "nable to read",
    "nable to unpack",
];

/// A failure of git after which its repository is worth checking.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct MayBeDamaged(String);

const MAX_STDERR: u64 = 4 << 10;

pub struct Git {
    command: Command,
    git_dir: PathBuf,
    verb: String,
    args: Vec<OsString>,
    input: Option<Vec<u8>>,
    limit: u64,
    /// How many settings its environment holds.
    private_settings: usize,
}

pub struct Output {
    git_dir: PathBuf,
    verb: String,
    status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Git {
    /// Cut off from the user's configuration and `GIT_*` variables.
    pub fn new(git_dir: &Path, verb: &str) -> Self {
        Self::build(git_dir, verb, &[])
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// With the user's configuration, which may hold credentials, proxies and rewritten URLs.
    pub fn with_access(git_dir: &Path, verb: &str) -> Self {
        Self::build(git_dir, verb, FOR_ACCESS)
    }

    /// With the configuration that git has in the shell whose environment this is.
    pub fn as_user(git_dir: &Path, environment: &[(OsString, OsString)], verb: &str) -> Self {
        let mut git = Self::plain(git_dir, verb);
        git.command.env_clear().envs(environment.iter().cloned());
        git.command.current_dir("/");
        git.env("GIT_DIR", git_dir).env("LC_ALL", "C")
    }

    /// Works in a checkout of the user's, with its own git directory, and leaves its index as it is.
    pub fn in_checkout(mut self, checkout: &Path) -> Self {
        self.command.env_remove("GIT_DIR").current_dir(checkout);
        self.env("GIT_OPTIONAL_LOCKS", "0")
            .setting("core.fsmonitor=false")
    }

    /// In whatever repository holds `dir`. Unless `isolated`, with this process's variables and the user's
    /// configuration.
    pub(crate) fn in_folder(dir: &Path, isolated: bool, verb: &str) -> Self {
        // A ref that a power cut has emptied would break the user's repository.
        let mut git = Self::plain(dir, verb).setting("core.fsync=committed");
        git.command.current_dir(dir);
        if isolated {
            let path = env::var_os("PATH").map(|path| ("PATH", path));
            (git.command.env_clear().envs(path)).env("GIT_CONFIG_NOSYSTEM", "1");
        }
        git
    }

    fn build(git_dir: &Path, verb: &str, kept: &[&str]) -> Self {
        let mut git = Self::plain(git_dir, verb);
        let command = &mut git.command;
        for (name, _) in env::vars_os() {
            let text = name.to_string_lossy();
            let is_kept = text == "GIT_EXEC_PATH" || kept.iter().any(|k| text.starts_with(k));
            if text.starts_with("GIT_") && !is_kept {
                command.env_remove(&name);
            }
        }
        // Other processes of this user can read git's environment.
        command.env_remove("SUBCREW_NATS_URL");
        command.env_remove("SUBCREW_NATS_PASSWORD");
        command.env_remove("SUBCREW_FORGE_TOKEN");
        for setting in SETTINGS {
            command.args(["-c", setting]);
        }
        command
            .current_dir("/")
            .env("GIT_DIR", git_dir)
            .env("GIT_ATTR_NOSYSTEM", "1")
            .env("GIT_LITERAL_PATHSPECS", "1")
            .env("GIT_TERMINAL_PROMPT", "0")
            // Some failures are told apart by their words.
            .env("LC_ALL", "C");
        git
    }

    fn plain(git_dir: &Path, verb: &str) -> Self {
        // Given a bare name and another `PATH`, the standard library would fork this whole process.
        let mut command = Command::new(which::which("git").unwrap_or_else(|_| "git".into()));
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        command.stderr(Stdio::piped()).kill_on_drop(true);
        Self {
            command,
            git_dir: git_dir.into(),
            verb: verb.into(),
            args: Vec::new(),
            input: None,
            limit: u64::MAX,
            private_settings: 0,
        }
    }

    pub fn setting(mut self, setting: impl AsRef<OsStr>) -> Self {
        self.command.arg("-c").arg(setting);
        self
    }

    /// A setting that stays off the command line, which every user of the machine can read.
    pub fn private_setting(mut self, key: &str, value: &str) -> Self {
        let number = self.private_settings;
        self.private_settings += 1;
        self.env(format!("GIT_CONFIG_KEY_{number}"), key)
            .env(format!("GIT_CONFIG_VALUE_{number}"), value)
            .env("GIT_CONFIG_COUNT", (number + 1).to_string())
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args
            .extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    /// Has its commits written and committed by this person.
    pub fn by(self, name: &str, email: &str) -> Self {
        self.env("GIT_AUTHOR_NAME", name)
            .env("GIT_AUTHOR_EMAIL", email)
            .env("GIT_COMMITTER_NAME", name)
            .env("GIT_COMMITTER_EMAIL", email)
    }

    /// Works on the files under `root`, as listed in `index`.
    pub fn on_files(mut self, root: &Path, index: &Path) -> Self {
        self.command.current_dir(root);
        self.env("GIT_WORK_TREE", root).env("GIT_INDEX_FILE", index)
    }

    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Reads no more than this. Git then fails, if it had more to say.
    pub fn limit(mut self, bytes: usize) -> Self {
        self.limit = bytes as u64;
        self
    }

    pub async fn output(mut self) -> Result<Output> {
        let child = self.spawn()?;
        self.finish(child).await
    }

    pub(crate) fn blocking_output(mut self) -> io::Result<Output> {
        let command = self.command.arg(&self.verb).args(&self.args);
        let output = command.as_std_mut().output()?;
        Ok(self.ended(output.status, output.stdout, &output.stderr))
    }

    pub async fn run(self) -> Result<Vec<u8>> {
        self.output().await?.success()
    }

    /// For a search, which exits with 1 when it finds nothing.
    pub async fn matches(self) -> Result<Vec<u8>> {
        match self.output().await? {
            none if none.code() == Some(1) => Ok(Vec::new()),
            found => found.success(),
        }
    }

    pub async fn sha(self) -> Result<Sha> {
        Ok(Sha::read(&self.run().await?)?)
    }

    /// Gives `take` each line that this prints, without its end, and no more of it than `longest`.
    pub async fn lines(self, longest: u64, mut take: impl FnMut(&[u8])) -> Result<()> {
        let read = self.stream(|mut stdout| async move {
            let (mut piece, mut begins_line) = (Vec::new(), true);
            while (&mut stdout)
                .take(longest)
                .read_until(b'\n', &mut piece)
                .await?
                > 0
            {
                let line = piece.strip_suffix(b"\n");
                if begins_line {
                    take(line.unwrap_or(&piece));
                }
                begins_line = line.is_some();
                piece.clear();
            }
            Ok(())
        });
        read.await
    }

    /// Has `read` take what this prints, as it comes. It must read to the end.
    pub async fn stream<T, F>(mut self, read: impl FnOnce(BufReader<ChildStdout>) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let mut child = self.spawn()?;
        let stdout = child.stdout.take().context("git has no output")?;
        let stdout = BufReader::with_capacity(64 << 10, stdout);
        let (read, output) = tokio::try_join!(read(stdout), self.finish(child))?;
        output.success().map(|_| read)
    }

    /// Feeds what this prints to `next`.
    pub async fn pipe(mut self, mut next: Git) -> Result<(Output, Output)> {
        let mut child = self.spawn()?;
        let between = child.stdout.take().context("git has no output")?;
        next.command.stdin(between.into_owned_fd()?);
        tokio::try_join!(self.finish(child), next.output())
    }

    fn spawn(&mut self) -> Result<Child> {
        let spawned = self.command.arg(&self.verb).args(&self.args).spawn();
        // The command would keep a pipe's end open, and so its writer from ever failing.
        self.command.stdin(Stdio::null());
        let has_dir = self
            .command
            .as_std()
            .get_current_dir()
            .is_some_and(Path::is_dir);
        spawned.map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if has_dir => {
                needs_person(format!("git was not found in PATH; {INSTALL}"))
            }
            _ => anyhow!(error).context("cannot start git"),
        })
    }

    async fn finish(self, mut child: Child) -> Result<Output> {
        let (stdin, stdout, stderr) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let feed = async {
            if let (Some(mut stdin), Some(input)) = (stdin, &self.input) {
                // If git stops reading, its exit says why.
                let _ = stdin.write_all(input).await;
            }
            Ok(())
        };
        let (_, stdout, stderr) = tokio::try_join!(feed, head(stdout, self.limit), tail(stderr))?;
        Ok(self.ended(child.wait().await?, stdout, &stderr))
    }

    fn ended(self, status: ExitStatus, stdout: Vec<u8>, stderr: &[u8]) -> Output {
        Output {
            git_dir: self.git_dir,
            verb: self.verb,
            status,
            stdout,
            stderr: String::from_utf8_lossy(stderr.trim_ascii()).into_owned(),
        }
    }
}

async fn head(pipe: Option<impl AsyncRead + Unpin>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit).read_to_end(&mut bytes).await?;
    }
    Ok(bytes)
}

async fn tail(mut pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut earlier = Vec::new();
    loop {
        let bytes = head(pipe.as_mut(), MAX_STDERR).await?;
        if (bytes.len() as u64) < MAX_STDERR {
            return Ok([earlier, bytes].concat());
        }
        earlier = bytes;
    }
}

impl Output {
    pub fn code(&self) -> Option<i32> {
        self.status.code()
    }

    pub fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.stderr.contains(phrase))
    }

    pub fn success(self) -> Result<Vec<u8>> {
        match self.status.success() {
            true => Ok(self.stdout),
            false => Err(self.error()),
        }
    }

    pub fn error(&self) -> anyhow::Error {
        let words = format!(
            "git {} failed ({}): {}",
            self.verb, self.status, self.stderr
        );
        // Git does not always say why it could not write.
        if self.says(OUT_OF_SPACE) || is_disk_full(&self.git_dir) {
            let full = io::Error::new(io::ErrorKind::StorageFull, "no space left on device");
            anyhow!(full).context(words)
        } else if self.code() == Some(129) {
            needs_person(format!("git {} lacks an option; {INSTALL}", self.verb))
        } else if self.says(DAMAGE) {
            MayBeDamaged(words).into()
        } else {
            anyhow!(words)
        }
    }
}

/// Whether so little room is left at `dir` that programs fail for want of it.
pub fn is_disk_full(dir: &Path) -> bool {
    subcrew_host::lacks_room(dir, 1 << 20)
}

/// The fields of what git prints with `-z`.
pub fn fields(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let fields = bytes.split(|byte| *byte == 0);
    fields.filter(|field| !field.is_empty())
}
