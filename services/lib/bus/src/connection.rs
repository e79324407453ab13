//! Connecting to NATS, and telling a fault that may pass from one that cannot.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use async_nats::{ConnectErrorKind, ConnectOptions, Event, ServerAddr, connection::State};
use percent_encoding::percent_decode_str;
use tokio::sync::watch;

use crate::{Bus, Pause, Streams, Tls, silence::ANSWER, streams, through_election, tls};

/// Three unanswered pings end a connection. A server that vanished is left in the time of an election,
/// if there is another to go to.
const PING_OF_CLUSTER: Duration = Duration::from_secs(1);
const PING: Duration = Duration::from_secs(10);

/// A fault in the settings or the servers, which trying again cannot mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Misconfigured(pub String);

/// Where NATS is.
#[derive(Clone)]
pub struct Servers {
    /// Separated by commas. Credentials are taken from the first.
    pub urls: String,
    /// If it names a file, nothing is sent without TLS, whatever the URLs' scheme.
    pub tls: Tls,
}

impl Servers {
    fn addresses(&self) -> Result<Vec<ServerAddr>, Misconfigured> {
        let address = |url: &str| match url.strip_prefix("nats://") {
            Some(rest) if self.tls.is_set() => format!("tls://{rest}").parse(),
            _ => url.parse(),
        };
        let all: Result<_, _> = self.urls.split(',').map(str::trim).map(address).collect();
        let form = "nats://user:password@host:4222,nats://other:4222";
        all.map_err(|_| Misconfigured(format!("the NATS URL is not like {form}")))
    }
}

impl Bus {
    /// Connects, and creates the streams that are missing. See [`Bus::connect_with`].
    pub async fn connect(urls: &str) -> Result<Self> {
        let (urls, tls) = (urls.into(), Tls::default());
        Self::connect_with(&Servers { urls, tls }, Streams::Create { replicas: None }).await
    }

    /// Allows for servers that have only just started, and are electing their leaders.
    pub async fn connect_soon(servers: &Servers, streams: Streams) -> Result<Self> {
        through_election(|| async {
            match Self::connect_with(servers, streams).await {
                Err(error) if error.is::<Misconfigured>() => Ok(Err(error)),
                tried => tried.map(Ok),
            }
        })
        .await?
    }

    /// Connects to one of the servers.
    pub async fn connect_with(servers: &Servers, streams: Streams) -> Result<Self> {
        let addresses = servers.addresses()?;
        let connected = watch::Sender::new(Instant::now());
        let options = options(&addresses[0], connected.clone());
        let options = match addresses.len() {
            1 => options.ping_interval(PING),
            // A frozen server still accepts connections.
            _ => (options.ping_interval(PING_OF_CLUSTER)).connection_timeout(ANSWER),
        };
        let options = servers.tls.add_to(options);
        let client = match options.connect(addresses).await {
            Ok(client) => client,
            Err(error) if is_denial(error.kind()) => {
                bail!(Misconfigured(format!("NATS refuses this user: {error}")))
            }
            Err(error) => match tls::fault(&error) {
                Some(fault) => bail!(Misconfigured(fault)),
                None => return Err(error).context("cannot connect to NATS"),
            },
        };
        let jetstream = async_nats::jetstream::new(client.clone());
        streams::open(&client, &jetstream, streams).await?;
        Ok(Self {
            client,
            jetstream,
            streams,
            connected,
            has_own_server: false,
            mirror: None,
            deadlines: Default::default(),
            clock: Default::default(),
            workers: Default::default(),
        })
    }

    /// Fails unless the log can be reached now.
    pub async fn check(&self) -> Result<()> {
        let connected = self.client.connection_state() == State::Connected;
        ensure!(connected, "NATS is out of reach");
        let last = self.last_message(streams::LOG, streams::LOG_PROBE).await;
        last.map(drop).context("the log does not answer")
    }

    /// Makes again, without end, the streams that a restarted server had kept only in memory.
    pub async fn keep_streams(&self) {
        let mut connections = self.connected.subscribe();
        loop {
            let mut pause = Pause::default();
            while let Err(error) = streams::open(&self.client, &self.jetstream, self.streams).await
            {
                pause.after(error).await;
            }
            let _ = connections.changed().await;
        }
    }
}

fn is_denial(kind: ConnectErrorKind) -> bool {
    use ConnectErrorKind::{Authentication, AuthorizationViolation};
    matches!(kind, Authentication | AuthorizationViolation)
}

fn options(server: &ServerAddr, connected: watch::Sender<Instant>) -> ConnectOptions {
    let options = ConnectOptions::new()
        .name("subcrew")
        .reconnect_delay_callback(|tries| Duration::from_millis(50 * tries.min(20) as u64))
        .event_callback(move |event| {
            match event {
                Event::Connected => drop(connected.send_replace(Instant::now())),
                // A missing permission shows only here: the request itself just times out.
                Event::ServerError(error) => tracing::warn!("NATS: {error}"),
                _ => {}
            }
            async {}
        });
    let plain = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    match (server.username().map(plain), server.password().map(plain)) {
        (Some(user), Some(password)) => options.user_and_password(user, password),
        (Some(token), None) => options.token(token),
        _ => options,
    }
}
