//! Blobs on a real NATS server.

use subcrew_bus::Bus;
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
