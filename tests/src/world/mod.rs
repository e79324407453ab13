//! One user's machine in a temporary folder: a repository, a home, and a scripted agent.
//!
//! Every program runs with a cleared environment, so nothing of the real machine's user is used.

mod cluster;
mod outcome;
mod processes;
mod proof;
mod sandboxes;

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Mutex,
    thread,
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub use cluster::{Cluster, nats_server};
pub use outcome::{Outcome, Started};
pub use processes::{Process, signal};
pub use sandboxes::without_landlock;

/// Only a test that has already failed waits this long.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub struct World {
    dir: TempDir,
    pub env: BTreeMap<String, String>,
    /// The runs whose results have been verified.
    verified: Mutex<BTreeSet<String>>,
}

/// Waits for something to be so.
#[track_caller]
pub fn until(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    loop {
        let asked = Instant::now();
        if is_so() {
            return;
        }
        assert!(began.elapsed() < PATIENCE, "waited in vain until {what}");
        // A question that starts a program must leave the CPU to what it waits for.
        let (least, most) = (Duration::from_millis(25), Duration::from_millis(250));
        thread::sleep((2 * asked.elapsed()).clamp(least, most));
    }
}

/// The program under test: `SUBCREW_PROGRAM`, or the one that was built beside this test.
pub fn program() -> PathBuf {
    let built = || Some(env::current_exe().ok()?.parent()?.parent()?.join("subcrew"));
    let path = env::var_os("SUBCREW_PROGRAM").map(PathBuf::from);
    let path = path.or_else(built).unwrap();
    assert!(path.exists(), "build {} first", path.display());
    path
}

/// A plan of tasks that each own `task-N.txt`, and run in order or side by side.
pub fn plan(tasks: usize, side_by_side: bool) -> String {
    let order = if side_by_side {
        "**Depends on:** none\n"
    } else {
        ""
    };
    let task = |n| {
        format!(
            "\n### Task {n}: Part {n}\n**Files:**\n- Create: `task-{n}.txt`\n\n{order}\nWords of part {n}.\n"
        )
    };
    let tasks: String = (1..=tasks).map(task).collect();
    format!("# The plan\n\n**Goal:** a shared goal.\n{tasks}")
}

impl World {
    /// A repository with one commit, a plan of one task, and a check that passes.
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        let world = Self::bare();
        world.git(&["init", "-q", "-b", "main"]);
        world.git(&["config", "user.name", "Test"]);
        world.git(&["config", "user.email", "test@example.com"]);
        world.commit("README", "A project.\n");
        world
    }

    /// The same with no repository.
    pub fn bare() -> Self {
        let dir = tempfile::Builder::new()
            .prefix("subcrew-")
            .tempdir()
            .unwrap();
        let at = |name: &str| {
            let path = dir.path().join(name);
            fs::create_dir(&path).unwrap();
            path.to_str().unwrap().to_owned()
        };
        at("repo");
        // The toolchain's own folder, because rustup's stand-ins need the real home.
        let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
        let env = [
            ("PATH", format!("{toolchain}:{}", env::var("PATH").unwrap())),
            ("HOME", at("home")),
            ("SUBCREW_HOME", at("state")),
            ("SPOOL", at("spool")),
            ("USER", "tester".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value)).into();
        let mut world = Self {
            dir,
            env,
            verified: Mutex::default(),
        };
        fs::write(world.spool("agent.sh"), include_str!("agent.sh")).unwrap();
        if env::var_os("SUBCREW_TEST_LANDLOCK").is_some() {
            world.without_bubblewrap();
        }
        world.agent("");
        world.configure("check = 'true'");
        world.write("plan.md", &plan(1, false));
        world
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// A file that the test and its agents share.
    pub fn spool(&self, name: &str) -> PathBuf {
        self.path("spool").join(name)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    /// For a test in which a fix leaves its host, or NATS has an outage.
    pub fn shorten_deadlines(&mut self) {
        self.set("SUBCREW_HOST_WAIT", "200ms");
        self.set("SUBCREW_OUTAGE_GRACE", "4s");
    }

    /// What local mode's background process has logged.
    pub fn log(&self) -> String {
        fs::read_to_string(self.path("state/local.log")).unwrap_or_default()
    }

    /// Writes a file in the user's checkout.
    pub fn write(&self, name: &str, text: &str) {
        let path = self.path("repo").join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn commit(&self, name: &str, text: &str) {
        self.write(name, text);
        self.git(&["add", "--", name]);
        self.git(&["commit", "-qm", &format!("Write {name}")]);
    }

    /// Writes subcrew.toml: `toml` in dotted keys, and the scripted agent unless it names another.
    pub fn configure(&self, toml: &str) {
        let (script, spool) = (self.spool("agent.sh"), self.path("spool"));
        let mut text = format!("{toml}\nlimits.backoff = '10ms'\nsandbox.writable = [{spool:?}]\n");
        if !toml.contains("agent.kind") {
            text += &format!("agent.kind = 'command'\nagent.command = ['sh', {script:?}]\n");
        }
        self.write("subcrew.toml", &text);
    }

    /// Scripts the agent with the arms of a shell `case` on "ROLE TASK ROUND". See `agent.sh`.
    pub fn agent(&self, arms: &str) {
        let cases = format!("case \"$turn\" in\n{arms}\n*) usual ;;\nesac\n");
        fs::write(self.spool("cases.sh"), cases).unwrap();
    }

    /// A program in the user's checkout, with this world's environment.
    pub fn command(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(self.path("repo"));
        command.env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs git, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        let done = Started::new(self.command("git", args)).wait().exits(0);
        done.stdout.trim_end().into()
    }

    /// Runs a shell script in the user's checkout, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let done = Started::new(self.command("sh", &["-ec", script])).wait();
        done.exits(0).stdout.trim_end().into()
    }

    pub fn start(&self, args: &[&str]) -> Started {
        Started::new(self.command(program(), args))
    }

    /// If the command follows a run to its end, the result is verified.
    #[track_caller]
    pub fn subcrew(&self, args: &[&str]) -> Outcome {
        let outcome = self.start(args).wait();
        if matches!(args, ["run" | "wait" | "pickup" | "cancel", ..]) {
            self.verify_ended(&outcome);
        }
        outcome
    }

    /// Runs plan.md unseen until it ends or waits, with this exit code. Returns its JSON.
    #[track_caller]
    pub fn run(&self, code: i32) -> Value {
        let done = self.subcrew(&["run", "plan.md", "--yes", "--json"]);
        done.exits(code).json()
    }

    #[track_caller]
    pub fn detach(&self) {
        self.subcrew(&["run", "plan.md", "--yes", "--detach"])
            .exits(0);
    }

    #[track_caller]
    pub fn wait(&self, code: i32) -> Value {
        self.subcrew(&["wait", "--json"]).exits(code).json()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.subcrew(&["status", "--json"]).exits(0).json()
    }

    /// The project's events of one type.
    #[track_caller]
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let lines = self.subcrew(&["events", "--json"]).exits(0).stdout;
        let events = lines
            .lines()
            .map(|line| serde_json::from_str(line).unwrap());
        events
            .filter(|event: &Value| event["type"] == kind)
            .collect()
    }

    /// The scripted agent's turns so far, as "ROLE TASK ROUND".
    pub fn turns(&self) -> Vec<String> {
        let turns = fs::read_to_string(self.spool("turns")).unwrap_or_default();
        turns.lines().map(Into::into).collect()
    }

    /// The prompt of a turn, named "ROLE.TASK.ROUND.TRY".
    #[track_caller]
    pub fn prompt(&self, turn: &str) -> String {
        fs::read_to_string(self.spool(&format!("{turn}.prompt"))).unwrap()
    }

    #[track_caller]
    pub fn variable(&self, turn: &str, name: &str) -> Option<String> {
        let all = fs::read_to_string(self.spool(&format!("{turn}.env"))).unwrap();
        let value = all
            .lines()
            .find_map(|line| line.strip_prefix(name)?.strip_prefix('='));
        value.map(Into::into)
    }

    #[track_caller]
    pub fn await_signal(&self, name: &str) {
        until(&format!("an agent signals {name}"), || {
            self.spool(name).exists()
        });
    }

    pub fn signal(&self, name: &str) {
        fs::write(self.spool(name), "").unwrap();
    }

    /// A file on a run's branch.
    #[track_caller]
    pub fn file(&self, run: &Value, name: &str) -> String {
        self.git(&["show", &format!("{}:{name}", text(&run["branch"]))])
    }

    /// The files on a run's branch.
    #[track_caller]
    pub fn files(&self, run: &Value) -> Vec<String> {
        let names = self.git(&["ls-tree", "-r", "--name-only", text(&run["branch"])]);
        names.lines().map(Into::into).collect()
    }

    /// What a file holds under each transit ref that has it.
    pub fn saved(&self, name: &str) -> Vec<String> {
        let refs = self.git(&["for-each-ref", "--format=%(refname)", "refs/subcrew"]);
        let show =
            |at| Started::new(self.command("git", &["show", &format!("{at}:{name}")])).wait();
        let work = refs.lines().filter(|name| !name.ends_with("-handoff"));
        let found = work.map(show).filter(|shown| shown.code == Some(0));
        found.map(|shown| shown.stdout.trim_end().into()).collect()
    }
}

/// A JSON string.
#[track_caller]
pub fn text(value: &Value) -> &str {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no string"))
}

/// The id of a run's first open ask.
#[track_caller]
pub fn ask(run: &Value) -> &str {
    text(&run["asks"][0]["id"])
}

impl Drop for World {
    fn drop(&mut self) {
        let unproven = self.verify_the_rest();
        if thread::panicking() {
            eprintln!("turns: {:?}\nlocal.log:\n{}", self.turns(), self.log());
        }
        let _ = self.command(program(), &["down"]).output();
        for process in self.processes() {
            signal(process.pid, rustix::process::Signal::KILL);
        }
        assert!(unproven.is_empty(), "{unproven:#?}");
    }
}
