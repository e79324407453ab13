//! Which agent takes a turn, within its provider's cap and cool-down. A job that must wait ends at
//! once, and so holds no slot.

use anyhow::{Result, bail};
use subcrew_agent::Agent;
use subcrew_domain::provider;
use subcrew_proto::{self as pb, SetbackKind, job::Kind};

use crate::{SetBack, Turn, agent::routed};

pub(crate) struct Candidate {
    pub agent: Agent,
    /// The name under which it waits.
    provider: String,
}

/// Why an agent cannot start now.
struct Wait {
    setback: pb::Setback,
    /// Its provider has met a rate limit or an outage.
    is_cooling: bool,
}

/// The role's agent, and then its fallback. A route that names a provider or a model is kept to.
fn candidates(config: &pb::Config, turn: &pb::Turn) -> Result<Vec<Candidate>> {
    let agent = routed(config, turn)?;
    let provider = agent.provider();
    let is_pinned = turn.program() != pb::Program::Unspecified || !turn.model.is_empty();
    let fallback = config.fallback(turn.role()).filter(|_| !is_pinned);
    let fallback = fallback.map(|fallback| {
        let agent = Agent {
            thinking: agent.thinking.clone(),
            ..Agent::configured(fallback, turn.tier())
        };
        // Another model or account of the same program has limits of its own.
        let provider = match agent.provider() {
            same if same == provider => format!("{same}-fallback"),
            other => other,
        };
        Candidate { agent, provider }
    });
    let first = Candidate { agent, provider };
    Ok([first].into_iter().chain(fallback).collect())
}

impl Turn {
    /// Chooses the job's agent. Fails if none could start now, which spares the making of a worktree.
    pub(crate) async fn choose_agent(&mut self) -> Result<()> {
        let turn = match &self.job.kind {
            Some(Kind::Implement(job)) => &job.turn,
            Some(Kind::Review(job)) => &job.turn,
            Some(Kind::Consult(job)) => &job.turn,
            _ => &None,
        };
        let Some((turn, config)) = turn.as_ref().zip(self.job.config.as_ref()) else {
            return Ok(());
        };
        if self.job.allowance_usd.is_some_and(|usd| usd <= 0.0) {
            let words = "the run has reached its spend cap";
            bail!(SetBack(pb::Setback::new(SetbackKind::Throttled, words)));
        }
        self.require_manager().await?;
        let candidates = candidates(config, turn)?;
        self.has_fallback = candidates.len() > 1;
        let mut waits = Vec::new();
        for candidate in candidates {
            let Some(wait) = self.ask_to_start(&candidate.provider, false).await? else {
                self.chosen = Some(candidate);
                return Ok(());
            };
            waits.push(wait.setback);
            if !wait.is_cooling {
                break;
            }
        }
        let shortest = waits.into_iter().min_by_key(|wait| wait.resets_at_ms);
        bail!(SetBack(shortest.unwrap_or_default()))
    }

    /// Counts a start, which must follow at once.
    pub(crate) async fn count_start(&self, chosen: &Candidate) -> Result<()> {
        match self.ask_to_start(&chosen.provider, true).await? {
            None => Ok(()),
            Some(mut wait) => {
                if wait.is_cooling && self.has_fallback {
                    wait.setback.resets_at_ms = 0;
                }
                bail!(SetBack(wait.setback))
            }
        }
    }

    async fn ask_to_start(&self, name: &str, counts: bool) -> Result<Option<Wait>> {
        let cap = self.limits().starts_per_minute;
        let ask = |state: &mut pb::ProviderState| {
            let (mut after, now) = (state.clone(), self.bus.clock().now_ms());
            let refused = provider::start(&mut after, name, cap, now).err();
            let is_cooling = state.cools_until_ms > now;
            if counts && refused.is_none() {
                *state = after;
            }
            refused.map(|setback| Wait {
                setback,
                is_cooling,
            })
        };
        self.bus.change_provider(name, ask).await
    }

    /// Holds back all agents of a provider that has met a rate limit or an outage, and returns the
    /// job's own setback. If that cannot be stored, the next agent meets the same.
    pub(crate) async fn cool_down(&self, chosen: &Candidate, setback: pb::Setback) -> pb::Setback {
        let (resets_at_ms, backoff_ms) = (setback.resets_at_ms, self.limits().backoff_ms);
        let now = self.bus.clock().now_ms();
        let cool = |state: &mut _| provider::cool_down(state, resets_at_ms, backoff_ms, now);
        let cooled = self.bus.change_provider(&chosen.provider, cool).await;
        let cooled = cooled.inspect_err(|error| tracing::warn!("{error:#}"));
        pb::Setback {
            has_fallback: self.has_fallback && cooled.is_ok(),
            ..setback
        }
    }

    pub(crate) fn limits(&self) -> pb::Limits {
        let limits = self.job.config.as_ref().and_then(|config| config.limits);
        limits.unwrap_or_default()
    }
}
