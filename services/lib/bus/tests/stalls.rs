//! What must not hold a reader or a queue up, on a real NATS server.
#![allow(clippy::unwrap_used)]

use std::time::Duration;

use futures::StreamExt;
use subcrew_bus::{Bus, Pool};
use subcrew_proto as pb;
use subcrew_tests::lone_nats::LoneNats;
use tokio::time::{sleep, timeout};

/// Only a test that has already failed waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

async fn stream(nats: &LoneNats, name: &str) -> async_nats::jetstream::stream::Stream {
    let jetstream = async_nats::jetstream::new(async_nats::connect(&nats.url).await.unwrap());
    jetstream.get_stream(name).await.unwrap()
}

#[tokio::test]
async fn the_read_of_a_live_transcript_ends_when_its_pieces_are_pushed_out() {
    let nats = LoneNats::start().await;
    let bus = Bus::connect(&nats.url).await.unwrap();
    bus.append_transcript("p", 1, "old".into()).await.unwrap();
    let pieces = bus.live_transcript("p", 1, false).await.unwrap();
    stream(&nats, "SUBCREW_LIVE").await.purge().await.unwrap();
    assert_eq!(timeout(PATIENCE, pieces.count()).await, Ok(0));
}

#[tokio::test]
async fn a_job_of_a_later_version_is_kept_for_it_and_holds_no_other_up() {
    let nats = LoneNats::start().await;
    let bus = Bus::connect(&nats.url).await.unwrap();
    let request = |job, kind| pb::Event {
        kind: Some(pb::event::Kind::JobRequested(pb::JobRequested {
            job,
            kind,
            ..Default::default()
        })),
        ..Default::default()
    };
    let (unknown, check) = (9999, pb::JobKind::Check.into());
    let entries = [
        vec![request(1, unknown), request(2, check)],
        vec![request(3, check)],
    ];
    for (events, after) in entries.into_iter().zip(0..) {
        let entry = pb::Entry {
            project: "p".into(),
            events,
            ..Default::default()
        };
        bus.append(&entry, after).await.unwrap();
    }

    let log = stream(&nats, "SUBCREW_LOG").await;
    let relayed = async {
        loop {
            let queues = bus.queues().await.unwrap();
            let mut queues = queues.iter().filter(|it| it.pool == Pool::Worktree);
            let relay = log.consumer_info("job-relay").await;
            if queues.any(|it| it.waiting == 2) && relay.is_ok_and(|it| it.num_ack_pending == 1) {
                break;
            }
            sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::select! {
        () = bus.relay_jobs() => unreachable!(),
        relayed = timeout(PATIENCE, relayed) => relayed.unwrap(),
    }
    let relay = log.consumer_info("job-relay").await.unwrap();
    assert_eq!(relay.ack_floor.stream_sequence, 0, "the job was dropped");
}
