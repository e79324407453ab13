//! The ACP programs of which subcrew knows more than the protocol says: where their login is, which hosts
//! they need, and how to keep them from loading a repository's plugins and settings.

mod gemini;
mod opencode;
mod settings;

use std::io;

use serde_json::Value;
use subcrew_sandbox::Environment;

use crate::adapter::Package;
use crate::adapter::events::Progress;
use crate::adapter::login::Login;
use crate::adapter::start::Start;
use crate::{Agent, Ending, TurnRequest, Usage};

const KNOWN: [&dyn KnownProgram; 2] = [&opencode::Opencode, &gemini::Gemini];

pub(super) trait KnownProgram: Sync {
    fn package(&self) -> Package;
    /// The arguments of which one has it speak the protocol, the usual one first.
    fn switches(&self) -> &'static [&'static str];
    fn login_remedy(&self) -> &'static str;

    fn provider(&self, _: &Agent) -> String {
        self.package().program.into()
    }

    fn reports_cost(&self, _: &Agent) -> bool {
        false
    }

    fn default_model(&self, env: &Environment) -> Option<String>;
    fn key_patterns(&self, agent: &Agent, env: &Environment) -> Vec<String>;
    fn login_texts(&self, env: &Environment) -> Environment;
    /// Gives the turn the program's login, its hosts and a folder for the conversation.
    fn prepare(&self, turn: &mut TurnRequest, is_sandboxed: bool) -> io::Result<Prepared>;
}

/// With the login, if its renewals must reach the user.
pub(super) type Prepared = (Box<dyn Setup>, Option<Login>);

/// A program as it is set up for one turn.
pub(super) trait Setup: Send {
    fn start(&self, turn: &TurnRequest) -> io::Result<Start>;

    /// Asked just before the prompt is sent.
    fn is_ready(&self) -> Result<(), Ending> {
        Ok(())
    }

    /// Sees each notification. `Err` ends the turn.
    fn notified(&mut self, _method: &str, _params: &Value, _: &mut Progress) -> Result<(), Ending> {
        Ok(())
    }

    /// Adds the usage that the program records elsewhere than in its messages.
    fn look(&mut self, _totals: &mut Usage) {}

    /// Its conversation is better kept if it is simply ended.
    fn forgets_a_cancelled_turn(&self) -> bool {
        false
    }

    /// The HTTP status of the provider's last refusal, if the protocol's error does not have it.
    fn failed_status(&self) -> Option<i64> {
        None
    }
}

/// Any other program gets what the configuration gives it.
pub(super) struct Unknown;

impl Setup for Unknown {
    fn start(&self, turn: &TurnRequest) -> io::Result<Start> {
        Ok(Start::new(turn, &[], String::new()))
    }
}

pub(super) fn known(agent: &Agent) -> Option<&'static dyn KnownProgram> {
    names(agent).find_map(|name| {
        KNOWN.into_iter().find(|program| {
            let package = program.package();
            name == package.program || Some(name) == package.name.rsplit('/').next()
        })
    })
}

/// The words of the command that may name the program, also after a launcher such as `npx`, without their
/// folders, endings and versions.
pub(super) fn names(agent: &Agent) -> impl Iterator<Item = &str> {
    let (mut before, mut is_past_launchers) = ("", false);
    let words = agent.command.iter().filter(move |word| {
        let is_option = before.starts_with('-') && before != "--";
        let is_a_value =
            is_option && (is_past_launchers || before == "-m" || before.contains("model"));
        let name = word.rsplit('/').next().unwrap_or_default();
        is_past_launchers |= !word.starts_with('-') && !super::LAUNCHERS.contains(&name);
        before = word;
        !is_a_value
    });
    words.filter_map(|word| word.rsplit('/').next()?.split(['.', '@']).next())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_known_however_it_is_launched() {
        for (command, expected) in [
            ("/home/me/.opencode/bin/opencode acp", Some("opencode")),
            ("npx --yes opencode-ai@1.19.5 acp", Some("opencode")),
            ("npx @google/gemini-cli@latest --acp", Some("gemini")),
            ("node /lib/bundle/gemini.js --acp", Some("gemini")),
            ("qwen --acp --model gemini", None),
            ("mine --provider gemini --config /etc/opencode.json", None),
            ("mise exec -- opencode acp", Some("opencode")),
            ("/opt/opencode/other acp", None),
        ] {
            let agent = Agent {
                program: crate::Program::Acp,
                command: command.split(' ').map(Into::into).collect(),
                model: None,
                thinking: None,
            };
            assert_eq!(
                known(&agent).map(|it| it.package().program),
                expected,
                "{command}"
            );
        }
    }
}
