//! What all projects and hosts know of each provider of agents: a key-value bucket.

use anyhow::{Context, Result};
use async_nats::{
    HeaderMap, header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, jetstream::context::PublishErrorKind,
};
use prost::Message;
use subcrew_proto::ProviderState;

use crate::{
    Bus,
    streams::{PROVIDERS, PROVIDERS_PREFIX},
    through_election,
};

impl Bus {
    /// Applies `change` to the provider's state, and stores what it has changed. If another process
    /// was first, or an ack was lost, it is applied again to the state as it then is.
    pub async fn change_provider<T>(
        &self,
        name: &str,
        change: impl Fn(&mut ProviderState) -> T,
    ) -> Result<T> {
        let key = format!("{PROVIDERS_PREFIX}{name}");
        let changed = through_election(|| async {
            loop {
                let last = self.last_message(PROVIDERS, &key).await?;
                let (revision, value) = last.map(|m| (m.sequence, m.payload)).unwrap_or_default();
                let before = ProviderState::decode(value)?;
                let mut state = before.clone();
                let outcome = change(&mut state);
                if state == before {
                    return Ok(outcome);
                }
                let mut headers = HeaderMap::new();
                headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, revision.to_string());
                match self
                    .store(key.clone(), headers, state.encode_to_vec())
                    .await
                {
                    Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => {}
                    acked => return Ok(acked.map(|_| outcome)?),
                }
            }
        });
        changed
            .await
            .with_context(|| format!("cannot reach the limits of the provider {name}"))
    }
}
