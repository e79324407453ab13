//! Any program that speaks the Agent Client Protocol on its stdin and stdout.

mod dialogue;
mod programs;
mod updates;

use std::io;
use std::sync::OnceLock;

use futures::future::BoxFuture;
use subcrew_sandbox::Environment;

use super::login::Login;
use super::session::{Caller, Session};
use super::{Adapter, beside, events};
use crate::{Agent, Capabilities, Ended, Ending, TurnRequest};
use dialogue::{Dialogue, Purpose};
use programs::{Unknown, known};

const LAUNCHERS: [&str; 7] = ["bunx", "env", "node", "npx", "python", "python3", "uvx"];

pub(super) struct AcpAdapter;

impl Adapter for AcpAdapter {
    fn capabilities(&self, agent: &Agent) -> Capabilities {
        Capabilities {
            read_only: false,
            reports_reads: true,
            reports_tokens: true,
            reports_cost: known(agent).is_some_and(|program| program.reports_cost(agent)),
        }
    }

    /// The protocol has an agent ask before it writes only if it likes to.
    fn reads_only_in_a_sandbox(&self) -> bool {
        true
    }

    fn provider(&self, agent: &Agent) -> String {
        let name = match known(agent) {
            Some(program) => program.provider(agent),
            None => {
                let is_a_program =
                    |name: &&str| !name.starts_with('-') && !LAUNCHERS.contains(name);
                programs::names(agent)
                    .find(is_a_program)
                    .unwrap_or("acp")
                    .into()
            }
        };
        name.replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }

    fn default_model(&self, agent: &Agent, env: &Environment) -> Option<String> {
        known(agent)?.default_model(env)
    }

    fn key_patterns(&self, agent: &Agent, env: &Environment) -> Vec<String> {
        known(agent).map_or(Vec::new(), |program| program.key_patterns(agent, env))
    }

    fn login_texts(&self, agent: &Agent, env: &Environment) -> Environment {
        known(agent).map_or(Vec::new(), |program| program.login_texts(env))
    }

    fn examine<'a>(
        &self,
        turn: &'a mut TurnRequest,
        _: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, Result<String, Ending>> {
        Box::pin(async move {
            match talk(turn, false, caller, Purpose::Greeting)
                .await
                .map(|it| it.ending)
            {
                Ok(Ending::Reply(name)) => Ok(name),
                Ok(ending) => Err(ending),
                Err(error) => Err(Ending::Crashed(error.to_string())),
            }
        })
    }

    fn run<'a>(
        &self,
        turn: &'a mut TurnRequest,
        is_sandboxed: bool,
        caller: Caller<'a>,
    ) -> BoxFuture<'a, io::Result<Ended>> {
        Box::pin(talk(turn, is_sandboxed, caller, Purpose::Turn))
    }
}

async fn talk(
    turn: &mut TurnRequest,
    is_sandboxed: bool,
    caller: Caller<'_>,
    purpose: Purpose,
) -> io::Result<Ended> {
    let program = known(&turn.agent);
    if let Some(program) = program
        && let switches = program.switches()
        && !turn
            .agent
            .command
            .iter()
            .any(|word| switches.contains(&word.as_str()))
    {
        // It would take the protocol's first message for a prompt, and pay for the answer.
        let (title, switch) = (program.package().title, switches[0]);
        let words = format!(
            "{title} speaks ACP only if told to: add \"{switch}\" to the agent's `command` in subcrew.toml"
        );
        return Ok(Ending::Unusable(words).into());
    }
    let (setup, login) = match program {
        Some(program) => program.prepare(turn, is_sandboxed)?,
        None => (Box::new(Unknown) as _, None),
    };
    let greeted = OnceLock::new();
    let dialogue = Dialogue::new(turn, program, setup, purpose, &greeted);
    let upkeep = login.as_ref().map(Login::keep_synced);
    let mut ended = beside(events::run(&Session::new(turn, caller), dialogue), upkeep).await?;
    if let (Ending::Crashed(words), None) = (&mut ended.ending, greeted.get()) {
        *words = format!("{}: {words}", dialogue::does_not_speak(&turn.agent));
    }
    Ok(ended)
}
