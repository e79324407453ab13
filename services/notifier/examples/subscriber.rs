//! Prints a line for each merge and each change of a run's state, from the log's start and for ever.
//! NATS keeps its place, so the next start goes on where this one ended.
//!
//! `NATS_URL=nats://127.0.0.1:4222 NATS_PASSWORD=... cargo run --example subscriber`
//!
//! For TLS, `NATS_CA` names the authority's file, and `NATS_CERT` and `NATS_KEY` a client's own.

use std::env;

use async_nats::{ConnectOptions, jetstream::consumer::pull};
use futures::StreamExt;
use prost::Message;
use ring::digest::{SHA256, digest};
use subcrew_proto::{Entry, event::Kind};
use tokio::io::AsyncReadExt;

#[tokio::main]
async fn main() -> Result<(), async_nats::Error> {
    let password = env::var("NATS_PASSWORD")?;
    let mut user = ConnectOptions::with_user_and_password("reader".into(), password);
    if let Ok(authority) = env::var("NATS_CA") {
        user = user.add_root_certificates(authority.into());
    }
    if let Ok(certificate) = env::var("NATS_CERT") {
        user = user.add_client_certificate(certificate.into(), env::var("NATS_KEY")?.into());
    }
    let jetstream = async_nats::jetstream::new(user.connect(env::var("NATS_URL")?).await?);
    let blobs = jetstream.get_object_store("subcrew_blobs").await?;
    let config = pull::Config {
        durable_name: Some("example".into()),
        filter_subject: "subcrew.log.>".into(),
        ..Default::default()
    };
    let consumer = jetstream.create_consumer_on_stream(config, "SUBCREW_LOG");
    let mut messages = consumer.await?.messages().await?;

    while let Some(message) = messages.next().await {
        let message = message?;
        let mut bytes = message.payload.to_vec();
        // An entry that is too big for a message is in a blob.
        if let Some(name) = message.headers.as_ref().and_then(|h| h.get("Subcrew-Blob")) {
            let mut blob = blobs.get(name.as_str()).await?;
            blob.read_to_end(&mut bytes).await?;
            // Any worker can store a later copy under the same name.
            if hex::encode(digest(&SHA256, &bytes)) != name.as_str() {
                return Err(
                    format!("the last copy of the blob {name} does not fit its name").into(),
                );
            }
        }
        for event in Entry::decode(bytes.as_slice())?.events {
            match event.kind {
                Some(Kind::MergeAccepted(merge)) => {
                    println!("{} merged {}", event.run, merge.commit)
                }
                Some(Kind::RunStateChanged(to)) => println!("{} {:?}", event.run, to.state()),
                // Later versions add events.
                _ => {}
            }
        }
        message.ack().await?;
    }
    Ok(())
}
