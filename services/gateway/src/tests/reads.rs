use futures::TryStreamExt;
use subcrew_proto::{self as pb, Stage};
use tonic::{Code, Request, Streaming};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use super::{rig::Rig, story::*};
use crate::access::Access;

async fn watch(rig: &Rig, after_seq: Option<u64>) -> Streaming<pb::WatchRunResponse> {
    let request = pb::WatchRunRequest {
        project: PROJECT.into(),
        run: RUN.into(),
        after_seq,
    };
    rig.client().watch_run(request).await.unwrap().into_inner()
}

async fn events(rig: &Rig, after_seq: u64, follow: bool) -> Streaming<pb::ReadEventsResponse> {
    let request = pb::ReadEventsRequest {
        run: String::new(),
        project: PROJECT.into(),
        after_seq,
        follow,
    };
    rig.client()
        .read_events(request)
        .await
        .unwrap()
        .into_inner()
}

#[tokio::test]
async fn every_call_but_health_needs_the_token() {
    let rig = Rig::new(Some("secret")).await;
    for (header, code) in [
        (None, Code::Unauthenticated),
        (Some("Bearer secre"), Code::Unauthenticated),
        (Some("Basic secret"), Code::Unauthenticated),
        (Some("Bearer secret"), Code::Ok),
        (Some("bearer secret"), Code::Ok),
    ] {
        let mut request = Request::new(pb::GetInfoRequest {});
        if let Some(header) = header {
            request
                .metadata_mut()
                .insert("authorization", header.parse().unwrap());
        }
        let answer = rig.client().get_info(request).await;
        assert_eq!(
            answer.map_or_else(|status| status.code(), |_| Code::Ok),
            code,
            "{header:?}"
        );
    }
    let service = "subcrew.v1.SubcrewService".into();
    let health = HealthClient::new(rig.channel.clone())
        .check(HealthCheckRequest { service })
        .await;
    assert_eq!(health.unwrap().get_ref().status().as_str_name(), "SERVING");
}

#[test]
fn without_a_token_only_loopback_will_do() {
    let allowed = |token, address: &str| Access::new(token, address.parse().unwrap()).is_ok();
    assert!(allowed(None, "127.0.0.1:1") && allowed(None, "[::1]:1"));
    assert!(!allowed(None, "0.0.0.0:1") && !allowed(Some(" "), "[::]:1"));
    assert!(allowed(Some("secret"), "0.0.0.0:1"));
}

#[tokio::test]
async fn a_read_sees_every_earlier_write() {
    let rig = Rig::started().await;
    for round in 1..=30 {
        rig.tell([stage(Stage::Implement, round)]).await;
        assert_eq!(rig.run().await.unwrap().tasks[0].rounds, round);
    }
    let request = pb::GetRunRequest {
        project: "a.*".into(),
        run: String::new(),
    };
    assert_eq!(
        rig.client().get_run(request).await.unwrap_err().code(),
        Code::InvalidArgument
    );
}

#[tokio::test]
async fn a_watcher_gets_each_event_of_its_run_once_with_the_run_as_it_then_was() {
    let rig = Rig::started().await;
    let mut watcher = watch(&rig, None).await;
    let first = watcher.message().await.unwrap().unwrap();
    assert_eq!((first.run.unwrap().seq, first.events.len()), (4, 0));
    let write = async {
        rig.tell(start("sc-another")).await;
        for round in 1..=100 {
            rig.tell([stage(Stage::Implement, round)]).await;
        }
    };
    let read = async {
        let mut seen = Vec::new();
        while seen.len() < 100 {
            let response = watcher.message().await.unwrap().unwrap();
            let (run, last) = (response.run.unwrap(), response.events.last().unwrap());
            assert_eq!(last.seq, run.seq);
            assert_eq!(
                last.event,
                Some(stage(Stage::Implement, run.tasks[0].rounds))
            );
            seen.extend(response.events.iter().map(|event| event.seq));
        }
        assert_eq!(seen, Vec::from_iter(8..108));
    };
    tokio::join!(write, read);
}

#[tokio::test]
async fn a_long_history_comes_in_pages_that_a_default_client_accepts() {
    let rig = Rig::started().await;
    rig.tell(vec![stage(Stage::Check, 0); 1200]).await;
    let reason = "x".repeat(400_000);
    for _ in 0..12 {
        rig.tell([closed("sc-elsewhere", pb::Outcome::Failure, &reason)])
            .await;
    }
    let pages: Vec<_> = events(&rig, 2, false).await.try_collect().await.unwrap();
    assert!(pages.iter().all(|page| page.events.len() <= 500));
    let all: Vec<_> = pages.into_iter().flat_map(|page| page.events).collect();
    assert!(all.iter().map(|event| event.seq).eq(3..=1216));

    let (mut watcher, mut watched) = (watch(&rig, Some(2)).await, Vec::new());
    while watched.len() < all.len() {
        watched.extend(watcher.message().await.unwrap().unwrap().events);
    }
    assert!(watched == all);
}

#[tokio::test]
async fn followers_get_new_events_and_are_told_of_a_shutdown() {
    let rig = Rig::started().await;
    let mut follower = events(&rig, 4, true).await;
    rig.tell([stage(Stage::Check, 0)]).await;
    assert_eq!(follower.message().await.unwrap().unwrap().events[0].seq, 5);
    let mut watcher = watch(&rig, None).await;
    watcher.message().await.unwrap();

    rig.shutdown.cancel();
    for status in [
        follower.message().await.unwrap_err(),
        watcher.message().await.unwrap_err(),
    ] {
        assert_eq!(status.code(), Code::Unavailable);
        assert!(status.message().contains("shutting down"));
    }
    rig.gateway.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_blob_comes_whole_or_the_status_says_why_not() {
    let rig = Rig::new(None).await;
    let read = async |blob: String| {
        let chunks = rig.client().read_blob(pb::ReadBlobRequest { blob }).await?;
        chunks
            .into_inner()
            .map_ok(|chunk| chunk.data)
            .try_concat()
            .await
    };
    let bytes: Vec<u8> = (0..1_000_000u32).map(|n| (n % 251) as u8).collect();
    assert!(read(rig.bus.put_blob(&bytes).await.unwrap()).await.unwrap() == bytes);
    assert!(read(String::new()).await.unwrap().is_empty());
    assert_eq!(
        read("0".repeat(64)).await.unwrap_err().code(),
        Code::NotFound
    );
    assert_eq!(
        read("a b".into()).await.unwrap_err().code(),
        Code::InvalidArgument
    );
}

#[tokio::test]
async fn events_can_be_those_of_one_run() {
    let rig = Rig::started().await;
    let read = async |run: &str| {
        let request = pb::ReadEventsRequest {
            project: PROJECT.into(),
            run: run.into(),
            ..Default::default()
        };
        let pages = rig.client().read_events(request).await?.into_inner();
        pages.map_ok(|page| page.events).try_concat().await
    };
    let before = read("").await.unwrap();
    rig.tell([pb::Event {
        run: String::new(),
        node: String::new(),
        kind: Some(pb::event::Kind::MessagePosted(Default::default())),
    }])
    .await;
    assert_eq!(read("").await.unwrap().len(), before.len() + 1);
    assert_eq!(read(&RUN[..6]).await.unwrap(), before);
    assert_eq!(read("sc-none").await.unwrap_err().code(), Code::NotFound);
}
