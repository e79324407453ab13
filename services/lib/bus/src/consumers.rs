//! Consumers for the users who may not create their own.
//!
//! A consumer delivers to whichever subject its creator names, with no regard to that user's
//! permissions. So `nats.conf` sends the requests of workers and readers here, and a scheduler repeats
//! each with a subject that leads back to the sender's account.

use anyhow::{Context, Result, ensure};
use futures::StreamExt;
use serde_json::{Map, Value, json};

use crate::{Bus, commands::QUEUE_GROUP, jobs::RELAY, streams::JOBS};

/// The sender's account follows.
const REQUESTS: &str = "subcrew.consumers.";
/// The account follows, and then the rest of the inbox.
const DELIVERIES: &str = "subcrew.deliveries.";
const INBOX: &str = "_INBOX.";
const WORKERS: &str = "workers";
const DELIVER_SUBJECT: &str = "deliver_subject";
const AT_ONCE: usize = 64;

/// A request to JetStream that is safe to make.
struct Creation {
    subject: String,
    body: Value,
    /// Where its sender expects messages to be pushed.
    inbox: Option<String>,
}

impl Bus {
    /// Answers this scheduler's share of the requests, without end.
    pub async fn make_consumers(&self) -> Result<()> {
        let subject = format!("{REQUESTS}>");
        let requests = self.client.queue_subscribe(subject, QUEUE_GROUP.into());
        let answer = |request| async {
            // Its sender asks again.
            if let Err(error) = self.make_consumer(request).await {
                tracing::debug!("cannot make a consumer: {error:#}");
            }
        };
        requests.await?.for_each_concurrent(AT_ONCE, answer).await;
        Ok(())
    }

    async fn make_consumer(&self, request: async_nats::Message) -> Result<()> {
        let reply = request.reply.context("nobody waits for it")?;
        let answer = match creation(&request.subject, &request.payload) {
            Ok(safe) => {
                let mut answer: Value = self.jetstream.request(safe.subject, &safe.body).await?;
                if let (Some(inbox), Some(config)) = (safe.inbox, answer.get_mut("config")) {
                    config[DELIVER_SUBJECT] = inbox.into();
                }
                answer
            }
            // JetStream's own form of a bad request.
            Err(error) => json!({
                "error": {"code": 400, "err_code": 10003, "description": error.to_string()},
            }),
        };
        Ok(self
            .client
            .publish(reply, answer.to_string().into())
            .await?)
    }
}

fn creation(subject: &str, payload: &[u8]) -> Result<Creation> {
    let account = subject.strip_prefix(REQUESTS);
    let account = account.and_then(|rest| rest.split('.').next());
    let account = account.context("the request is from no account")?;
    let request: Map<String, Value> = serde_json::from_slice(payload)?;
    let config = request.get("config").and_then(Value::as_object);
    let mut config = config.context("the request has no config")?.clone();
    // The server would take `Deliver_Subject` for the same field.
    let is_plain = |key: &String| key.bytes().all(|c| c.is_ascii_lowercase() || c == b'_');
    ensure!(
        config.keys().all(is_plain),
        "a field's name is not in lower case"
    );

    let stream = name(&request, "stream_name")?.context("the request names no stream")?;
    let consumer = name(&config, "durable_name")?.or(name(&config, "name")?);
    ensure!(
        stream != JOBS || account == WORKERS,
        "only workers take jobs"
    );
    ensure!(
        consumer != Some(RELAY),
        "{RELAY} is the schedulers' consumer"
    );
    let subject = match consumer {
        Some(consumer) => format!("CONSUMER.CREATE.{stream}.{consumer}"),
        None => format!("CONSUMER.CREATE.{stream}"),
    };

    let asked = config.remove(DELIVER_SUBJECT);
    let inbox = asked.as_ref().and_then(Value::as_str);
    let inbox = inbox.filter(|it| !it.is_empty()).map(str::to_owned);
    if let Some(inbox) = &inbox {
        let rest = inbox.strip_prefix(INBOX);
        let rest = rest.with_context(|| format!("a consumer may deliver only to {INBOX}>"))?;
        let delivery = format!("{DELIVERIES}{account}.{rest}");
        config.insert(DELIVER_SUBJECT.into(), delivery.into());
    }
    let mut body = json!({"stream_name": stream, "config": config});
    if let Some(action) = request.get("action") {
        body["action"] = action.clone();
    }
    Ok(Creation {
        subject,
        body,
        inbox,
    })
}

/// A field that becomes one token of a subject.
fn name<'a>(fields: &'a Map<String, Value>, key: &str) -> Result<Option<&'a str>> {
    let name = fields.get(key).and_then(Value::as_str).unwrap_or_default();
    let breaks_token = |c: char| c.is_whitespace() || c.is_control() || ".*>".contains(c);
    ensure!(!name.contains(breaks_token), "{key} is not a valid name");
    Ok(Some(name).filter(|name| !name.is_empty()))
}
