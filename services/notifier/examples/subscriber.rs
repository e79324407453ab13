//! Prints a line for each merge and each change of a run's state, from the log's start and for ever.
//! NATS keeps its place, so the next start goes on where this one ended.
//!
//! `NATS_URL=nats://127.0.0.1:4222 NATS_PASSWORD=... cargo run --example subscriber`

use std::env;

use async_nats::{ConnectOptions, jetstream::consumer::pull};
use futures::StreamExt;
use prost::Message;
use subcrew_proto::{Entry, event::Kind};
use tokio::io::AsyncReadExt;

#[tokio::main]
async fn main() -> Result<(), async_nats::Error> {
    let user = ConnectOptions::with_user_and_password("reader".into(), env::var("NATS_PASSWORD")?);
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
