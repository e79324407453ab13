//! A scratch host: subcrew's home with a worktree in it, a user's home, and their checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use bytes::Bytes;
use subcrew_agent::{Access, Agent, Ended, Program, TurnRequest};
use subcrew_sandbox::process::{self, Exit, Launch};
use subcrew_sandbox::{Blocked, Environment, Kind, Mask, Sandbox, SandboxMode};
use subcrew_tests::model::{self, Model};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

/// Starts this binary as a service that runs one script: the scene, the sandbox, the script.
pub const AS_SERVICE: &str = "--as-service";
pub const WORKTREE: &str = "subcrew/worktree";

/// What contains a launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Under {
    Nothing,
    Bubblewrap,
    Landlock,
}

pub const SANDBOXES: [Under; 2] = [Under::Bubblewrap, Under::Landlock];
pub const ALL: [Under; 3] = [Under::Nothing, Under::Bubblewrap, Under::Landlock];

pub struct Scene {
    root: PathBuf,
    _removed_on_drop: Option<tempfile::TempDir>,
}

impl Scene {
    pub fn new() -> Scene {
        Scene::under(Path::new("/tmp"))
    }

    /// Where nothing is covered by the sandbox's private `/tmp`, as on a user's machine.
    pub fn outside_tmp() -> Scene {
        Scene::under(Path::new(env!("CARGO_TARGET_TMPDIR")))
    }

    fn under(parent: &Path) -> Scene {
        let root = tempfile::tempdir_in(parent).unwrap();
        for folder in [WORKTREE, "home", "checkout"] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        Scene {
            root: root.path().into(),
            _removed_on_drop: Some(root),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    pub fn env(&self) -> Environment {
        vec![
            ("PATH".into(), "/usr/local/bin:/usr/bin:/bin".into()),
            ("HOME".into(), self.path("home").into()),
            ("SCENE".into(), self.root.clone().into()),
        ]
    }

    pub fn sandbox(&self, under: Under) -> Sandbox {
        let (mode, kind) = match under {
            Under::Nothing => (SandboxMode::Off, None),
            Under::Bubblewrap => (SandboxMode::Required, Some(Kind::Bubblewrap)),
            Under::Landlock => (SandboxMode::Required, Some(Kind::Landlock)),
        };
        Sandbox {
            mode,
            kind,
            state: vec![self.path("subcrew")],
            checkouts: vec![self.path("checkout")],
            home: Some(self.path("subcrew/home")),
            ..Sandbox::default()
        }
    }

    pub fn launch(&self, under: Under, script: &str) -> Launch {
        Launch {
            argv: vec!["sh".into(), "-c".into(), script.into()],
            dir: self.path(WORKTREE),
            env: self.env(),
            lock: self.path("subcrew/lock"),
            sandbox: Some(Sandbox {
                writable: vec![self.path(WORKTREE)],
                ..self.sandbox(under)
            }),
        }
    }

    /// A turn of a `command` agent.
    pub fn scripted(&self, script: &str) -> TurnRequest {
        TurnRequest {
            agent: Agent {
                program: Program::Command,
                command: vec!["sh".into(), "-c".into(), script.into()],
                model: None,
                thinking: None,
            },
            access: Access::Write,
            web: false,
            conversation: uuid::Uuid::new_v4().to_string(),
            prompt: "the prompt".into(),
            follow_up: None,
            worktree: self.path(WORKTREE),
            env: self.env(),
            allowed: Vec::new(),
            lock: self.path("subcrew/lock"),
            state: self.path("subcrew/conversations"),
            sandbox: self.sandbox(Under::Bubblewrap),
            timeout: Duration::from_secs(600),
            stall_timeout: Duration::MAX,
            command_timeout: Duration::from_secs(600),
            meter: Default::default(),
            linger: Duration::from_secs(3),
            mask: Mask::default(),
        }
    }

    /// A turn of a real program against `model`, in a worktree that is a repository.
    pub fn turn(&self, program: Program, model: &Model) -> TurnRequest {
        let mut git = std::process::Command::new("git");
        let init = git.args(["init", "-q"]).arg(self.path(WORKTREE));
        assert!(
            init.env_clear()
                .envs(self.env())
                .status()
                .unwrap()
                .success()
        );
        let path = match program {
            Program::Codex => model::codex(),
            _ => model::claude(),
        };
        let mut turn = self.scripted("");
        turn.agent.program = program;
        turn.agent.command = vec![path.display().to_string()];
        let variables = model.environment(&self.path("home")).into_iter();
        (turn.env).extend(variables.map(|(name, value)| (name.into(), value.into())));
        turn
    }

    /// Runs `script` from a process of its own, whose stdout is the script's output and its exit.
    pub fn service(&self, under: Under, script: &str) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
        command.arg(AS_SERVICE).arg(&self.root);
        command.arg(format!("{under:?}")).arg(script);
        command.stdout(Stdio::piped()).kill_on_drop(true);
        command
    }

    /// The live processes that were started with this scene's environment, as pid and name.
    pub fn processes(&self) -> Vec<(i32, String)> {
        let mark = format!("SCENE={}\0", self.root.display());
        let of_scene = |entry: fs::DirEntry| {
            let env = fs::read(entry.path().join("environ")).ok()?;
            let command = fs::read(entry.path().join("cmdline")).ok()?;
            let name = String::from_utf8_lossy(command.split(|byte| *byte == 0).next()?);
            let pid = entry.file_name().to_str()?.parse().ok()?;
            (String::from_utf8_lossy(&env).contains(&mark)).then(|| (pid, name.into()))
        };
        let all = fs::read_dir("/proc").unwrap().flatten();
        all.filter_map(of_scene).collect()
    }
}

pub async fn serve(args: &[String]) {
    let [root, under, script] = args else {
        panic!("{args:?}")
    };
    let scene = Scene {
        root: root.into(),
        _removed_on_drop: None,
    };
    let under = ALL.into_iter().find(|it| format!("{it:?}") == *under);
    let (sender, mut output) = mpsc::channel::<Bytes>(1);
    let print = async {
        while let Some(chunk) = output.recv().await {
            print!("{}", String::from_utf8_lossy(&chunk));
        }
    };
    let (launch, mask) = (scene.launch(under.unwrap(), script), Mask::default());
    let never = CancellationToken::new();
    let run = process::run(launch, None, &mask, sender, &never);
    println!("{:?}", tokio::join!(run, print).0);
}

/// Runs a launch to its end, and returns its output too.
pub async fn run(launch: Launch) -> (Exit, String) {
    let (exit, output, _) = run_and_explain(launch).await;
    (exit, output)
}

pub async fn run_and_explain(launch: Launch) -> (Exit, String, Blocked) {
    let (sender, output) = mpsc::channel(1);
    let (mask, never) = (Mask::new(&launch.env, &[]), CancellationToken::new());
    let run = process::run(launch, None, &mask, sender, &never);
    let (ran, output) = tokio::join!(run, collect(output));
    let ran = ran.unwrap();
    (ran.exit, output, ran.blocked)
}

/// Runs a turn to its end, and returns its transcript too.
pub async fn take(turn: &TurnRequest) -> (Ended, String) {
    let (sender, transcript) = mpsc::channel(1);
    let never = CancellationToken::new();
    let run = subcrew_agent::run(turn.clone(), sender, &never);
    tokio::join!(run, collect(transcript))
}

async fn collect(mut chunks: mpsc::Receiver<Bytes>) -> String {
    let mut all = Vec::new();
    while let Some(chunk) = chunks.recv().await {
        all.extend(chunk);
    }
    String::from_utf8_lossy(&all).into()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in {text:?}");
}
