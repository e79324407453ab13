//! A turn's usage: priced, recorded in the log while the turn runs, and held to the run's spend cap.

use std::{pin::pin, sync::Arc, time::Duration};

use subcrew_agent::{Agent, Meter, Usage};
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
}

impl Pricing {
    pub fn of(config: &pb::Config, agent: &Agent, env: &Environment) -> Pricing {
        let model = agent.model_in(env).unwrap_or_default();
        let price = config.prices.get(&model).copied();
        let price = price.filter(|_| !agent.capabilities().reports_cost);
        Pricing { model, price }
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
                "set its `model`, and give that a price under [prices]".into(),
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
            if allowance.is_some_and(|usd| usd <= 0.0) {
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
