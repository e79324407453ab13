//! Blobs on a real NATS server.

use std::{fs, process::Stdio, time::Duration};

use subcrew_bus::Bus;
use tokio::process::Command;

#[tokio::test(flavor = "multi_thread")]
async fn writers_of_one_blob_never_take_it_from_its_readers() {
    let dir = tempfile::tempdir().unwrap();
    let server = Command::new("nats-server")
        .args(["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", "nats"])
        .args(["--ports_file_dir", "."])
        .env("PATH", std::env::var("PATH").unwrap() + ":/usr/sbin")
        .current_dir(&dir)
        .stderr(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let ports = format!("nats-server_{}.ports", server.id().unwrap());
    let ports: serde_json::Value = loop {
        let bytes = fs::read(dir.path().join(&ports)).unwrap_or_default();
        match serde_json::from_slice(&bytes) {
            Ok(ports) => break ports,
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
    };
    let url = ports["nats"][0].as_str().unwrap();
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
