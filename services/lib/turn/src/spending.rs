//! A turn's usage: priced, recorded in the log while the turn runs, and held to the run's spend cap.

use std::{pin::pin, sync::Arc, time::Duration};

use subcrew_agent::{Agent, Ending, Meter, Usage};
use subcrew_bus::Bus;
use subcrew_proto::{self as pb, Word, command::Kind};
use subcrew_sandbox::Environment;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

/// With no cap, nothing depends on the latest figure, and the log is spared an entry for each call.
const BETWEEN_RECORDS: Duration = Duration::from_secs(10);
/// With a cap, a quiet turn asks this often whether others have reached it.
const BETWEEN_QUESTIONS: Duration = Duration::from_secs(2);
/// After this long without a scheduler's answer, a turn keeps to the last allowance that it heard.
const PATIENCE: Duration = Duration::from_secs(1);

/// How a turn's cost is known.
pub struct Pricing {
    model: String,
    price: Option<pb::Price>,
    is_acp: bool,
}

impl Pricing {
    pub fn of(config: &pb::Config, agent: &Agent, env: &Environment) -> Pricing {
        let model = agent.model_in(env).unwrap_or_default();
        let is_acp = agent.program == pb::Program::Acp;
        let price = config.prices.get(price_name(&model)).copied();
        let price = price.filter(|_| is_acp || !agent.capabilities().reports_cost);
        Pricing {
            model,
            price,
            is_acp,
        }
    }

    /// Whether a turn is running up a cost that nobody knows. Such a program tells a call's cost with its tokens.
    fn is_blind(&self, usage: &pb::Usage) -> bool {
        self.is_acp && usage.output_tokens > 0 && usage.cost_usd.is_none()
    }

    /// Why a spend cap has not seen what a turn has cost, and the remedy.
    pub(crate) fn missed(&self, usage: &pb::Usage, ending: &Ending) -> Option<String> {
        let other = "give the role another agent";
        let (cause, remedy) = match ending {
            Ending::Cancelled => return None,
            _ if usage.cost_usd.is_some() => return None,
            _ if self.is_blind(usage) => {
                let name = price_name(&self.model);
                (
                    "reported tokens, and no cost",
                    format!("add [prices.{name:?}]"),
                )
            }
            Ending::Reply(_) => (
                "took a turn, and reported neither tokens nor a cost",
                other.into(),
            ),
            Ending::TimedOut if self.is_acp => (
                "ran out of time before it had reported any usage",
                other.into(),
            ),
            _ => return None,
        };
        Some(format!(
            "limits.spend_usd cannot be enforced: the agent {cause}. In subcrew.toml, {remedy}, or \
             remove limits.spend_usd. Then run `subcrew amend`."
        ))
    }

    /// Why a spend cap could not see what the agent costs, and the remedy.
    pub fn gap(&self, agent: &Agent, role: pb::Role) -> Option<(String, String)> {
        let (can, model) = (agent.capabilities(), &self.model);
        let (lacks, remedy) = match () {
            () if can.reports_cost || can.reports_tokens && self.price.is_some() => return None,
            () if !can.reports_tokens => (
                "reports neither tokens nor a cost".into(),
                "give the role another kind of agent".into(),
            ),
            () if model.is_empty() => (
                "reports only tokens, and its model is not named".into(),
                "set its `model`, and give that a price under [prices]; or add [prices.default]"
                    .into(),
            ),
            () => (
                format!("reports only tokens, and the model {model:?} has no price"),
                format!("add [prices.{model:?}] with its `input`, `cached` and `output`"),
            ),
        };
        let (role, program) = (role.word(), agent.program.word());
        Some((
            format!("limits.spend_usd cannot be enforced: the {role}'s {program} agent {lacks}"),
            format!("{remedy}, or remove limits.spend_usd"),
        ))
    }

    /// A program that does not know a model's price reports a cost of 0.
    pub(crate) fn priced(&self, usage: Usage) -> pb::Usage {
        let by_tokens = self.price.filter(|_| usage.tokens() > 0).map(|price| {
            let input = usage.input_tokens as f64 * price.input;
            let cached = usage.cached_tokens as f64 * price.cached;
            (input + cached + usage.output_tokens as f64 * price.output) / 1e6
        });
        let reported = usage.cost_usd.filter(|usd| *usd > 0.0);
        pb::Usage {
            input_tokens: usage.input_tokens,
            cached_tokens: usage.cached_tokens,
            output_tokens: usage.output_tokens,
            cost_usd: reported.or(by_tokens).or(usage.cost_usd),
            duration_ms: 0,
        }
    }
}

/// Its key under `[prices]`.
fn price_name(model: &str) -> &str {
    if model.is_empty() { "default" } else { model }
}

/// Tells the scheduler what one turn uses.
pub(crate) struct Recorder {
    pub bus: Bus,
    pub job: pb::Job,
    pub actor: String,
    pub role: pb::Role,
    pub pricing: Arc<Pricing>,
    pub meter: Meter,
}

impl Recorder {
    /// Returns once the agent has `ended`, and all that it used is in the log.
    pub async fn run(self, ended: CancellationToken) {
        let mut usage = self.meter.usage();
        let (mut recorded, mut allowance) = (pb::Usage::default(), self.job.allowance_usd);
        loop {
            let is_last = ended.is_cancelled();
            let before = recorded.cost_usd.unwrap_or(0.0);
            let more = advance(
                &mut recorded,
                self.pricing.priced(*usage.borrow_and_update()),
            );
            // The log names the model of a turn that has used nothing, too.
            let is_unnamed =
                is_last && recorded == pb::Usage::default() && !self.pricing.model.is_empty();
            let more = more.or(is_unnamed.then_some(recorded));
            if more.is_some() || allowance.is_some() && !is_last {
                allowance = self.record(more, allowance.map(|usd| before + usd)).await;
            }
            if is_last {
                return;
            }
            if allowance.is_some_and(|usd| usd <= 0.0 || self.pricing.is_blind(&recorded)) {
                self.meter.stop();
            }
            let next = async {
                if allowance.is_some() {
                    let _ = tokio::time::timeout(BETWEEN_QUESTIONS, usage.changed()).await;
                    return;
                }
                if more.is_some() {
                    sleep(BETWEEN_RECORDS).await;
                }
                let _ = usage.changed().await;
            };
            ended.run_until_cancelled(next).await;
        }
    }

    /// Returns what the run may still spend. `most_usd` is what the turn may cost, as last heard.
    async fn record(&self, usage: Option<pb::Usage>, most_usd: Option<f64>) -> Option<f64> {
        let record = Kind::RecordUsage(pb::RecordUsage {
            node: self.job.node.clone(),
            used: Some(pb::UsageRecorded {
                lease: self.job.lease,
                role: self.role.into(),
                model: self.pricing.model.clone(),
                usage,
            }),
        });
        let mut answer = pin!(
            self.bus
                .worker_command(&self.job.project, &self.actor, record)
        );
        let hold_unheard = async {
            sleep(PATIENCE).await;
            let is_over = |usage: &Usage| {
                most_usd.is_some() && self.pricing.priced(*usage).cost_usd >= most_usd
            };
            let _ = self.meter.usage().wait_for(is_over).await;
            self.meter.stop();
        };
        let answer = tokio::select! {
            answer = &mut answer => answer,
            () = hold_unheard => answer.await,
        };
        let refused = |refusal: pb::Refusal| {
            tracing::warn!("a turn's usage was not recorded: {}", refusal.message);
            self.job.allowance_usd
        };
        answer.map_or_else(refused, |accepted| accepted.allowance_usd)
    }
}

/// Raises `recorded` to `now`, and returns by how much, if at all.
fn advance(recorded: &mut pb::Usage, now: pb::Usage) -> Option<pb::Usage> {
    let raise = |recorded: &mut u64, now: u64| {
        let more = now.saturating_sub(*recorded);
        *recorded += more;
        more
    };
    let cost_usd = (now.cost_usd > recorded.cost_usd).then(|| {
        let before = std::mem::replace(&mut recorded.cost_usd, now.cost_usd);
        now.cost_usd.unwrap_or(0.0) - before.unwrap_or(0.0)
    });
    let more = pb::Usage {
        input_tokens: raise(&mut recorded.input_tokens, now.input_tokens),
        cached_tokens: raise(&mut recorded.cached_tokens, now.cached_tokens),
        output_tokens: raise(&mut recorded.output_tokens, now.output_tokens),
        cost_usd,
        duration_ms: 0,
    };
    Some(more).filter(|more| *more != pb::Usage::default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_that_opencode_does_not_price_takes_its_price_or_stops_a_capped_turn() {
        let agent = Agent {
            program: pb::Program::Acp,
            command: vec!["opencode".into(), "acp".into()],
            model: Some("openrouter/mine".into()),
            thinking: None,
        };
        let used = Usage {
            output_tokens: 1_000_000,
            ..Default::default()
        };
        let mut config = pb::Config::default();
        let pricing = Pricing::of(&config, &agent, &Environment::new());
        assert!(pricing.is_blind(&pricing.priced(used)));
        let words = pricing.missed(&pricing.priced(used), &Ending::OverBudget);
        assert!(words.unwrap().contains(r#"[prices."openrouter/mine"]"#));
        assert!(
            pricing
                .missed(&pb::Usage::default(), &Ending::TimedOut)
                .is_some()
        );

        let price = pb::Price {
            output: 5.0,
            ..Default::default()
        };
        config.prices.insert("openrouter/mine".into(), price);
        let pricing = Pricing::of(&config, &agent, &Environment::new());
        assert_eq!(pricing.priced(used).cost_usd, Some(5.0));
    }
}
