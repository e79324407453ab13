//! Running the agent that the run's configuration gives a role.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use subcrew_agent::{Access, Agent, Ending, Seen};
use subcrew_bus::unix_ms;
use subcrew_proto::{self as pb, Role, SetbackKind, Word};
use subcrew_sandbox::Environment;
use tokio::sync::mpsc;

use crate::{SetBack, Turn, transcript};

pub struct Prompt {
    /// All that a fresh agent needs.
    pub whole: String,
    /// What is new, for a conversation that goes on.
    pub follow_up: Option<String>,
    /// `SUBCREW_PURPOSE`, where the role has more than one.
    pub purpose: Option<String>,
}

pub struct Reply {
    pub text: String,
    /// The lines that the agent read or found, if it reports them.
    pub seen: Option<Vec<Seen>>,
}

/// The role's agent, unless the node's route asks for another program or model. Another program is
/// set up as it is for any role that has it, and else starts with its own defaults.
pub(crate) fn routed(config: &pb::Config, turn: &pb::Turn) -> Result<Agent> {
    let own = config.agent(turn.role());
    let own = own.with_context(|| format!("no agent holds the role {}", turn.role().word()))?;
    let bare = pb::Agent {
        program: turn.program,
        ..Default::default()
    };
    let chosen = match turn.program() {
        pb::Program::Unspecified => own,
        program => {
            let mut configured = [own].into_iter().chain(&config.agents);
            configured.find(|a| a.program() == program).unwrap_or(&bare)
        }
    };
    let mut agent = Agent::configured(chosen, turn.tier());
    if !turn.model.is_empty() {
        agent.model = Some(turn.model.clone());
    }
    agent.thinking = Some(turn.thinking.clone()).filter(|level| !level.is_empty());
    Ok(agent)
}

impl Turn {
    /// Runs the agent until it replies. Every other ending is an error that [`Turn::report`] knows.
    pub async fn run(
        &mut self,
        turn: &pb::Turn,
        leased: &pb::Leased,
        prompt: Prompt,
    ) -> Result<Reply> {
        let launch = self.launch(turn, leased, prompt)?;
        let provider = launch.agent.provider();
        self.count_start(&provider).await?;
        let (timeout, began) = (launch.timeout, Instant::now());
        let (pieces, written) = mpsc::channel(64);
        let (ended, transcript) = tokio::join!(
            subcrew_agent::run(launch, pieces, &self.cancel),
            transcript::gather(&self.bus, &self.job, written, &self.cancel),
        );
        self.transcript = transcript;
        self.account.usage = Some(pb::Usage {
            input_tokens: ended.usage.input_tokens,
            cached_tokens: ended.usage.cached_tokens,
            output_tokens: ended.usage.output_tokens,
            cost_usd: ended.usage.cost_usd,
            duration_ms: began.elapsed().as_millis() as u64,
        });
        (self.account.notices).extend(subcrew_host::notices(ended.blocked));
        let seen = ended.seen;
        bail!(SetBack(match ended.ending {
            Ending::Reply(text) => return Ok(Reply { text, seen }),
            Ending::RateLimited { resets_at, words } => {
                let resets_at_ms = resets_at.map_or(0, unix_ms);
                self.cool_down(&provider, resets_at_ms).await;
                pb::Setback {
                    resets_at_ms,
                    ..pb::Setback::new(SetbackKind::RateLimit, words)
                }
            }
            Ending::LoginFailed(words) => pb::Setback::new(SetbackKind::NeedsPerson, words),
            Ending::Crashed(words) => pb::Setback::new(SetbackKind::Crash, words),
            Ending::TimedOut => pb::Setback::new(
                SetbackKind::Crash,
                format!("the turn timed out after {timeout:?} (limits.turn_timeout)"),
            ),
            Ending::Cancelled => pb::Setback::new(SetbackKind::Interrupted, "it was stopped"),
        }))
    }

    fn launch(
        &self,
        turn: &pb::Turn,
        leased: &pb::Leased,
        prompt: Prompt,
    ) -> Result<subcrew_agent::TurnRequest> {
        let role = turn.role();
        let config = self.job.config.clone().unwrap_or_default();
        let agent = routed(&config, turn)?;
        let workspace = config.workspace.clone().unwrap_or_default();
        let mut env = self.environment(turn, leased, prompt.purpose.as_deref())?;
        let work = subcrew_host::Work {
            project: &self.job.project,
            workspace: &workspace,
            reach: &self.job.reach.clone().unwrap_or_default(),
            worktree: Path::new(&leased.path),
        };
        let mut sandbox = self.host.sandbox(work, &env);
        (sandbox.readable).extend(leased.borrowed.iter().map(PathBuf::from));
        // What an implementer leaves in its home folder must not reach a reviewer.
        if role == Role::Implementer {
            sandbox.home = Some(self.host.implementers_home(&self.job.project));
            let redirect = subcrew_host::Redirect::new(&workspace, Path::new(&leased.path), &env);
            redirect.environment(&mut env);
            // An agent program that lies in the checkout needs the files around it.
            let is_in_checkout = |part: &String| Path::new(part).starts_with(&workspace.checkout);
            if !agent.command.iter().any(is_in_checkout) {
                redirect.checkout(&mut sandbox, &env, &config.check);
            }
        }
        let timeout_ms = config.limits.unwrap_or_default().turn_timeout_ms;
        Ok(subcrew_agent::TurnRequest {
            agent,
            access: match role {
                Role::Implementer => Access::Write,
                _ => Access::ReadOnly,
            },
            conversation: turn.conversation.clone(),
            prompt: prompt.whole,
            follow_up: prompt.follow_up,
            worktree: leased.path.clone().into(),
            lock: leased.lock.clone().into(),
            state: self.host.conversations_dir(),
            sandbox,
            timeout: Duration::from_millis(timeout_ms.into()),
            linger: Duration::from_secs(3),
            mask: subcrew_host::mask(&env, &workspace),
            env,
            allowed: workspace.env,
        })
    }

    fn environment(
        &self,
        turn: &pb::Turn,
        leased: &pb::Leased,
        purpose: Option<&str>,
    ) -> Result<Environment> {
        let job = &self.job;
        let ours = [
            ("SUBCREW_ROLE", turn.role().word()),
            ("SUBCREW_NODE", job.node.clone()),
            ("SUBCREW_TASK", job.key.clone()),
            ("SUBCREW_ROUND", job.round.to_string()),
            ("SUBCREW_TIER", turn.tier().word()),
            ("SUBCREW_CONVERSATION", turn.conversation.clone()),
            ("SUBCREW_BASE", turn.base.clone()),
            ("SUBCREW_PURPOSE", purpose.unwrap_or_default().into()),
            ("SUBCREW_SLOT", leased.slot.to_string()),
        ];
        let env = self.host.environment(&subcrew_host::Owner::of(job));
        let mut env = env.context("cannot read the run's environment")?;
        // A run that an agent of another run started must not pass that agent's variables on.
        env.retain(|(name, _)| !ours.iter().any(|(ours, _)| name == ours));
        let set = ours.into_iter().filter(|(_, value)| !value.is_empty());
        env.extend(set.map(|(name, value)| (name.into(), value.into())));
        Ok(env)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_overrides_the_program_and_the_model() {
        let configured = |role: Role, program: pb::Program, name: &str| pb::Agent {
            role: role.into(),
            program: program.into(),
            command: vec![name.into()],
            standard_model: format!("{name}-standard"),
            ..Default::default()
        };
        let mut config = pb::Config {
            agents: vec![configured(Role::Implementer, pb::Program::Claude, "own")],
            ..Default::default()
        };
        let route = |config: &pb::Config, program: pb::Program, model: &str| {
            let turn = pb::Turn {
                role: Role::Implementer.into(),
                program: program.into(),
                model: model.into(),
                ..Default::default()
            };
            let agent = routed(config, &turn).unwrap();
            let model = agent.model.unwrap_or_default();
            format!("{:?} {:?} {model}", agent.program, agent.command)
        };
        let (none, codex) = (pb::Program::Unspecified, pb::Program::Codex);
        assert_eq!(route(&config, none, ""), r#"Claude ["own"] own-standard"#);
        assert_eq!(route(&config, none, "m"), r#"Claude ["own"] m"#);
        assert_eq!(route(&config, codex, ""), "Codex [] ");
        config.agents.push(configured(Role::Ops, codex, "ops"));
        assert_eq!(route(&config, codex, ""), r#"Codex ["ops"] ops-standard"#);
    }
}
