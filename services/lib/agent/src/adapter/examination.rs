//! Finds out, with no call to a model, whether a program is the one that its adapter expects.

use std::time::Duration;

use bytes::Bytes;
use regex::Regex;
use subcrew_sandbox::process::{self, Exit};
use subcrew_sandbox::{Environment, Mask, Sandbox, SandboxMode};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::Package;
use super::session::Caller;
use super::start::Start;
use crate::excerpt::Excerpt;
use crate::{Access, Agent, Ending, TurnRequest};

/// A launcher such as `npx` may have to fetch the program first.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);
/// How much of what a wrong program prints is quoted.
const QUOTED: usize = 400;

/// Starts the agent's program as the user would, in the current folder. Returns its name and version, if
/// it has such, or why its turns would fail. `allowed` names the secrets that those have, and `is_sandboxed`
/// says where they run.
pub async fn examine(
    agent: &Agent,
    env: &Environment,
    allowed: &[String],
    is_sandboxed: bool,
) -> Result<String, String> {
    let state = tempfile::tempdir().map_err(|error| error.to_string())?;
    let mask = Mask::new(env, &[]).and(&agent.login_texts(env));
    let mut turn = TurnRequest {
        agent: agent.clone(),
        access: Access::ReadOnly,
        web: false,
        conversation: uuid::Uuid::new_v4().to_string(),
        prompt: String::new(),
        follow_up: None,
        worktree: std::env::current_dir().map_err(|error| error.to_string())?,
        env: env.clone(),
        allowed: allowed.into(),
        lock: state.path().join("lock"),
        state: state.path().into(),
        sandbox: Sandbox {
            mode: SandboxMode::Off,
            ..Sandbox::default()
        },
        timeout: PATIENCE,
        stall_timeout: PATIENCE,
        command_timeout: PATIENCE,
        meter: Default::default(),
        linger: Duration::ZERO,
        mask: mask.clone(),
    };
    let (transcript, mut pieces) = mpsc::channel::<Bytes>(1);
    let cancel = &CancellationToken::new();
    let mut printed = Excerpt::new(QUOTED);
    let listen = async {
        while let Some(piece) = pieces.recv().await {
            printed.push(&piece);
        }
    };
    let examined =
        (agent.adapter()).examine(&mut turn, is_sandboxed, Caller { transcript, cancel });
    let examined = tokio::join!(examined, listen).0;
    examined.map_err(|ending| match ending {
        Ending::Unusable(words) | Ending::Crashed(words) => {
            Excerpt::of(&mask.text(&words), 2 * QUOTED)
        }
        _ => format!(
            "`{}` gave no answer in {PATIENCE:?}, and {}",
            agent.command_line(),
            quoted(&printed.text())
        ),
    })
}

/// Runs the program with `arguments`, until it exits or has printed the `answer`. Returns how it ended
/// and what it printed.
pub(super) async fn ask(
    turn: &TurnRequest,
    arguments: &[&str],
    answer: &Regex,
    cancel: &CancellationToken,
) -> Result<(Exit, String), Ending> {
    let mut start = Start::new(turn, &[], String::new());
    arguments.iter().for_each(|argument| start.flag(argument));
    let (sender, mut pieces) = mpsc::channel::<Bytes>(1);
    let (stop, mut printed) = (cancel.child_token(), Excerpt::new(super::WORDS_LIMIT));
    let listen = async {
        while let Some(piece) = pieces.recv().await {
            printed.push(&piece);
            if answer.is_match(&printed.text()) {
                stop.cancel();
            }
        }
    };
    let run = process::run(
        start.launch.clone(),
        Some(PATIENCE),
        &turn.mask,
        sender,
        &stop,
    );
    let name = turn.agent.command_line();
    match tokio::join!(run, listen).0 {
        _ if cancel.is_cancelled() => Err(Ending::Cancelled),
        Err(error) => Err(Ending::Crashed(format!(
            "`{name}` could not be run: {error}"
        ))),
        Ok(ran) if matches!(ran.exit, Exit::TimedOut | Exit::Signal(_)) => {
            let (arguments, exit) = (arguments.join(" "), ran.exit);
            Err(Ending::Crashed(format!("`{name} {arguments}` {exit}")))
        }
        Ok(ran) => Ok((ran.exit, printed.text())),
    }
}

/// Asks the program for its version, which is the first group of `answer`.
pub(super) async fn version(
    turn: &TurnRequest,
    package: Package,
    answer: &Regex,
    cancel: &CancellationToken,
) -> Result<String, Ending> {
    let (exit, printed) = ask(turn, &["--version"], answer, cancel).await?;
    match answer.captures(&printed) {
        Some(found) => package.accept(&found[1]),
        None => Err(Ending::Unusable(format!(
            "`{}` is not {}: asked for its version, it {exit} and {}; correct the agent's `kind` or \
             `command` in subcrew.toml",
            turn.agent.command_line(),
            package.title,
            quoted(&printed),
        ))),
    }
}

impl Package {
    /// Its name and version, unless that is too old. A build from source may have no number, and passes.
    pub(super) fn accept(self, version: &str) -> Result<String, Ending> {
        let numbers = |version: &str| {
            let parts = version.split(['.', '-', '+']).take(3);
            Vec::from_iter(parts.map_while(|part| part.parse::<u64>().ok()))
        };
        let found = numbers(version);
        match found.iter().any(|number| *number > 0) && found < numbers(self.oldest) {
            true => Err(self.too_old(version)),
            false => Ok(format!("{} {version}", self.title)),
        }
    }

    pub(super) fn too_old(self, version: &str) -> Ending {
        let Package {
            title,
            name,
            oldest,
            ..
        } = self;
        Ending::Unusable(format!(
            "{title} {version} is too old: subcrew needs {oldest} or later; update it, as with \
             `npm install -g {name}@latest`"
        ))
    }
}

pub(super) fn quoted(printed: &str) -> String {
    match printed.trim() {
        "" => "printed nothing".into(),
        printed => format!("printed {:?}", Excerpt::of(printed, QUOTED)),
    }
}
