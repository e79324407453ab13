//! One try at one endpoint.

use std::{
    process::Stdio,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use reqwest::{Client, RequestBuilder, StatusCode, Url, header, redirect};
use tokio::{io::AsyncWriteExt, process::Command, time::timeout};

use crate::{chat, notification::Notification, signature::Secret};

const PATIENCE: Duration = Duration::from_secs(30);

pub enum Target {
    Webhook(Address, Box<Secret>),
    Slack(Address),
    Discord(Address),
    Command(String, Vec<String>),
}

/// It is never logged, since a chat service's is its secret.
pub struct Address {
    url: Url,
    client: Client,
}

impl Address {
    pub fn parse(text: &str) -> Result<Self> {
        let url = Url::parse(text.trim()).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("`url` is not an address that starts with https:// or http://")?;
        // It fails only if it has been done before.
        #[allow(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but builds fast"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = Client::builder()
            .user_agent(concat!("subcrew/", env!("CARGO_PKG_VERSION")))
            .timeout(PATIENCE)
            // A redirect would turn the POST into a GET, and its success would lose the notification.
            .redirect(redirect::Policy::none())
            .build()
            .context("cannot set up HTTP; are the system's CA certificates installed?")?;
        Ok(Self { url, client })
    }

    /// Without `wait`, Discord says yes before it has saved a message, and may then drop it.
    pub fn confirmed(mut self) -> Self {
        let others = self.url.query_pairs().into_owned();
        let others = Vec::from_iter(others.filter(|(name, _)| name != "wait"));
        (self.url.query_pairs_mut().clear().extend_pairs(others)).append_pair("wait", "true");
        self
    }

    fn post(&self, json: String) -> RequestBuilder {
        let request = self.client.post(self.url.clone()).body(json);
        request.header(header::CONTENT_TYPE, "application/json")
    }
}

#[derive(Debug, thiserror::Error)]
#[error("it answered {status}")]
pub struct Refused {
    status: StatusCode,
    pub retry_after: Option<Duration>,
}

pub async fn send(target: &Target, notification: &Notification) -> Result<()> {
    let Notification {
        id,
        run,
        title,
        text,
        ..
    } = notification;
    let payload = notification.payload().to_string();
    let words = match run.as_str() {
        "" => format!("{title}\n{text}"),
        _ => format!("{title} (run {run})\n{text}"),
    };
    let request = match target {
        Target::Command(program, args) => {
            let ran = timeout(PATIENCE, command(program, args, notification, payload));
            return ran.await.context("the command took too long")?;
        }
        Target::Slack(address) => address.post(chat::slack(&words).to_string()),
        Target::Discord(address) => address.post(chat::discord(&words).to_string()),
        Target::Webhook(address, secret) => {
            let now = subcrew_bus::unix_ms(SystemTime::now()) / 1000;
            let signature = secret.sign(id, now, &payload);
            address
                .post(payload)
                .header("webhook-id", id)
                .header("webhook-timestamp", now)
                .header("webhook-signature", signature)
        }
    };
    let response = request.send().await.map_err(reqwest::Error::without_url)?;
    let status = response.status();
    if !status.is_success() {
        let asked = response.headers().get(header::RETRY_AFTER);
        let seconds = asked.and_then(|value| value.to_str().ok()?.parse().ok());
        let retry_after = seconds.map(Duration::from_secs);
        bail!(Refused {
            status,
            retry_after
        });
    }
    Ok(())
}

async fn command(
    program: &str,
    args: &[String],
    told: &Notification,
    payload: String,
) -> Result<()> {
    let mut command = Command::new(program);
    for name in subcrew_host::OWN_SECRETS {
        command.env_remove(name);
    }
    let mut child = command
        .args(args)
        .env("SUBCREW_NOTIFICATION_ID", &told.id)
        .env("SUBCREW_NOTIFICATION_TITLE", &told.title)
        .env("SUBCREW_NOTIFICATION_TEXT", &told.text)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .with_context(|| format!("cannot start {program:?}"))?;
    if let Some(mut stdin) = child.stdin.take() {
        // It need not read it.
        let _ = stdin.write_all((payload + "\n").as_bytes()).await;
    }
    let status = child.wait().await?;
    ensure!(status.success(), "{program:?} ended with {status}");
    Ok(())
}
