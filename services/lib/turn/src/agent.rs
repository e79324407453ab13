//! Running the agent that the run's configuration gives a role.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use subcrew_agent::{Access, Agent, Ending, Meter, Seen};
use subcrew_proto::{self as pb, Role, SetbackKind, Word};
use subcrew_sandbox::Environment;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::{
    SetBack, Turn,
    provider::Candidate,
    spending::{Pricing, Recorder},
    transcript,
};

const USUAL_STALL_TIMEOUT: Duration = Duration::from_secs(10 * 60);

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
        let chosen = self.chosen.take().context("the job has no agent")?;
        self.account.agent = chosen.agent.provider();
        let launch = self.launch(chosen.agent.clone(), turn, leased, prompt)?;
        let config = self.job.config.clone().unwrap_or_default();
        let pricing = Arc::new(Pricing::of(&config, &launch.agent, &launch.env));
        // A run from before such a cap was refused may have `command` agents, and goes on without them counted.
        let is_capped =
            self.job.allowance_usd.is_some() && chosen.agent.program != pb::Program::Command;
        if let Some((gap, remedy)) = pricing
            .gap(&launch.agent, turn.role())
            .filter(|_| is_capped)
        {
            let words = format!("{gap}. In subcrew.toml, {remedy}. Then run `subcrew amend`.");
            bail!(SetBack(pb::Setback::new(SetbackKind::NeedsPerson, words)));
        }
        self.count_start(&chosen).await?;

        let (meter, agent_ended) = (launch.meter.clone(), CancellationToken::new());
        let recorder = Recorder {
            bus: self.bus.clone(),
            job: self.job.clone(),
            actor: format!("{}@{}", self.pool.name(), self.host.name()),
            role: turn.role(),
            pricing: pricing.clone(),
            meter: meter.clone(),
        };
        // Apart from the turn, whose work must be saved even while no scheduler answers.
        self.recording.spawn(recorder.run(agent_ended.clone()));
        let recorded_to_the_end = agent_ended.drop_guard();
        let (pieces, written) = mpsc::channel(64);
        let began = Instant::now();
        let (ended, transcript) = tokio::join!(
            subcrew_agent::run(launch, pieces, &self.cancel),
            transcript::gather(&self.bus, &self.job, written, &self.cancel),
        );
        drop(recorded_to_the_end);
        self.transcript = transcript;
        let usage = pb::Usage {
            duration_ms: began.elapsed().as_millis() as u64,
            ..pricing.priced(*meter.usage().borrow())
        };
        (self.account.usage, self.account.usage_recorded) = (Some(usage), true);
        (self.account.notices).extend(subcrew_host::notices(ended.blocked));

        let missed = pricing.missed(&usage, &ended.ending).filter(|_| is_capped);
        match self.reply(&chosen, ended.ending).await {
            _ if let Some(words) = missed => {
                bail!(SetBack(pb::Setback::new(SetbackKind::NeedsPerson, words)))
            }
            Ok(text) => Ok(Reply {
                text,
                seen: ended.seen,
            }),
            Err(setback) => bail!(SetBack(setback)),
        }
    }

    async fn reply(&self, chosen: &Candidate, ending: Ending) -> Result<String, pb::Setback> {
        let crash = |words: String| pb::Setback::new(SetbackKind::Crash, words);
        Err(match ending {
            Ending::Reply(text) => return Ok(text),
            Ending::RateLimited { resets_at, words } => {
                let limit = pb::Setback {
                    resets_at_ms: resets_at.map_or(0, |time| self.bus.clock().ms(time)),
                    ..pb::Setback::new(SetbackKind::RateLimit, words)
                };
                self.cool_down(chosen, limit).await
            }
            Ending::Outage(words) => {
                let outage = pb::Setback::new(SetbackKind::Outage, words);
                self.cool_down(chosen, outage).await
            }
            Ending::LoginFailed(words) | Ending::Unusable(words) => {
                pb::Setback::new(SetbackKind::NeedsPerson, words)
            }
            Ending::Crashed(words) => crash(words),
            Ending::DeadConversation(words) => crash(format!(
                "its conversation cannot go on, so a fresh agent takes the next turn: {words}"
            )),
            Ending::TimedOut => {
                let timeout = Duration::from_millis(self.limits().turn_timeout_ms.into());
                crash(format!(
                    "the turn timed out after {timeout:?} (limits.turn_timeout)"
                ))
            }
            Ending::Stalled(silence) => crash(format!(
                "the agent showed no sign of life for {silence:?} (limits.stall_timeout)"
            )),
            Ending::OverBudget => {
                pb::Setback::new(SetbackKind::SpendCap, "the run has reached its spend cap")
            }
            Ending::Cancelled => pb::Setback::new(SetbackKind::Interrupted, "it was stopped"),
        })
    }

    /// The leave is the role's, whichever program takes its turn.
    pub(crate) fn may_use_web(&self, role: Role) -> bool {
        let agent = self
            .job
            .config
            .as_ref()
            .and_then(|config| config.agent(role));
        role == Role::Researcher && agent.is_some_and(|agent| agent.web)
    }

    fn launch(
        &self,
        agent: Agent,
        turn: &pb::Turn,
        leased: &pb::Leased,
        prompt: Prompt,
    ) -> Result<subcrew_agent::TurnRequest> {
        let role = turn.role();
        let config = self.job.config.clone().unwrap_or_default();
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
        let limits = self.limits();
        let stall_timeout = match limits.stall_timeout_ms {
            // It may well print nothing but its reply.
            0 if agent.program == pb::Program::Command => Duration::MAX,
            0 => USUAL_STALL_TIMEOUT,
            ms => Duration::from_millis(ms.into()),
        };
        Ok(subcrew_agent::TurnRequest {
            agent,
            access: match role {
                Role::Implementer => Access::Write,
                _ => Access::ReadOnly,
            },
            web: self.may_use_web(role),
            conversation: turn.conversation.clone(),
            prompt: prompt.whole,
            follow_up: prompt.follow_up,
            worktree: leased.path.clone().into(),
            lock: leased.lock.clone().into(),
            state: self.host.conversations_dir(),
            sandbox,
            timeout: Duration::from_millis(limits.turn_timeout_ms.into()),
            stall_timeout,
            command_timeout: Duration::from_millis(workspace.check_timeout_ms.into()),
            meter: Meter::with_allowance(self.job.allowance_usd),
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
