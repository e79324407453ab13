//! Blobs on a real NATS server.

use base64::{Engine, engine::general_purpose::URL_SAFE};
use subcrew_bus::{Bus, blob_name};
use subcrew_tests::lone_nats::LoneNats;

#[tokio::test(flavor = "multi_thread")]
async fn writers_of_one_blob_never_take_it_from_its_readers() {
    let nats = LoneNats::start().await;
    let url = nats.url.as_str();
    let bus = Bus::connect(url).await.unwrap();

    for round in 0..100 {
        // The last one has several chunks.
        let bytes = vec![round; if round < 99 { 100 } else { 300_000 }];
        let writers = (0..8).map(|writer| {
            let (bus, bytes) = (bus.clone(), bytes.clone());
            tokio::spawn(async move {
                // Each begins one round trip after the last, so some find it half written.
                for _ in 0..writer {
                    bus.has_blob("none").await.unwrap();
                }
                let name = bus.put_blob(&bytes).await.unwrap();
                assert_eq!(bus.blob(&name).await.unwrap(), bytes);
            })
        });
        futures::future::try_join_all(writers).await.unwrap();
    }

    // A reader that had looked a blob up would wait for ever on chunks that were removed.
    let jetstream = async_nats::jetstream::new(async_nats::connect(url).await.unwrap());
    let stream = jetstream.get_stream("OBJ_subcrew_blobs").await.unwrap();
    let state = &stream.cached_info().state;
    assert_eq!(state.messages, state.last_sequence);
}

#[tokio::test]
async fn other_bytes_under_a_blobs_name_hide_it_neither_before_nor_after_it_is_stored() {
    let nats = LoneNats::start().await;
    let bus = Bus::connect(&nats.url).await.unwrap();
    let jetstream = async_nats::jetstream::new(async_nats::connect(&nats.url).await.unwrap());
    let name = blob_name(b"a brief");
    let copies = format!("$O.subcrew_blobs.M.{}", URL_SAFE.encode(&name));
    let plant = async || {
        for (subject, payload) in [
            ("$O.subcrew_blobs.C.other", "other bytes"),
            (&copies, r#"{"nuid": "other", "chunks": 5}"#),
            (&copies, "no JSON"),
        ] {
            let sent = jetstream.publish(subject.to_owned(), payload.into());
            sent.await.unwrap().await.unwrap();
        }
    };

    plant().await;
    assert!(bus.blob(&name).await.is_err());
    bus.put_blob(b"a brief").await.unwrap();
    plant().await;
    assert_eq!(bus.blob(&name).await.unwrap(), b"a brief");
}
