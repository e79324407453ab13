use futures::TryStreamExt;
use subcrew_proto::{self as pb, event::Kind};
use tonic::{Code, Request, Streaming};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};

use super::rig::*;

/// How often the agent has crashed.
fn crashes_in(run: &pb::Run) -> u32 {
    run.usage.unwrap().cost_usd.unwrap_or_default() as u32
}

async fn watch(rig: &Rig, after_seq: Option<u64>) -> Streaming<pb::WatchRunResponse> {
    let request = pb::WatchRunRequest {
        project: PROJECT.into(),
        run: ROOT.into(),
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

#[tokio::test]
async fn a_read_sees_every_earlier_write() {
    let rig = Rig::started().await;
    for crashes in 1..=30 {
        rig.crash().await;
        assert_eq!(crashes_in(&rig.run().await.unwrap()), crashes);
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
    let start = rig.seq().await;
    assert_eq!((first.run.unwrap().seq, first.events.len()), (start, 0));
    rig.act(|crew| crew.creates("of no run", "", "loose")).await;
    let start = rig.seq().await;
    let write = async {
        for _ in 0..30 {
            rig.crash().await;
        }
    };
    let read = async {
        let (mut seen, mut crashes) = (Vec::new(), 0);
        while crashes < 30 {
            let response = watcher.message().await.unwrap().unwrap();
            for logged in response.events {
                seen.push(logged.seq);
                crashes += u32::from(matches!(
                    logged.event.unwrap().kind,
                    Some(Kind::JobEnded(_))
                ));
            }
            let run = response.run.unwrap();
            assert_eq!((seen.last(), crashes), (Some(&run.seq), crashes_in(&run)));
        }
        assert_eq!(seen, Vec::from_iter(start + 1..=start + seen.len() as u64));
    };
    tokio::join!(write, read);
}

#[tokio::test]
async fn a_long_history_comes_in_pages_that_a_default_client_accepts() {
    let rig = Rig::new(None).await;
    let tasks = Vec::from_iter((0..400).map(|n| task(&n.to_string(), &[], &[])));
    rig.act(|crew| {
        *crew = Crew::running(&tasks);
        for _ in 0..12 {
            crew.posts("1", &"x".repeat(400_000)).unwrap();
        }
    })
    .await;
    let pages: Vec<_> = events(&rig, 2, false).await.try_collect().await.unwrap();
    assert_eq!(pages.iter().map(|page| page.events.len()).max(), Some(500));
    let mut all: Vec<_> = pages.into_iter().flat_map(|page| page.events).collect();
    let last = rig.seq().await;
    assert!(all.iter().map(|event| event.seq).eq(3..=last));

    all.retain(|logged| logged.event.as_ref().unwrap().run == ROOT);
    let (mut watcher, mut watched) = (watch(&rig, Some(2)).await, Vec::new());
    while watched.len() < all.len() {
        watched.extend(watcher.message().await.unwrap().unwrap().events);
    }
    assert!(watched == all);
}

#[tokio::test]
async fn followers_get_new_events_and_are_told_of_a_shutdown() {
    let rig = Rig::started().await;
    let seq = rig.seq().await;
    let mut follower = events(&rig, seq, true).await;
    rig.act(|crew| crew.claim("1")).await;
    assert_eq!(
        follower.message().await.unwrap().unwrap().events[0].seq,
        seq + 1
    );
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
    rig.act(|crew| crew.creates("of no run", "", "loose")).await;
    assert!(read("").await.unwrap().len() > before.len());
    assert_eq!(read(&ROOT[..6]).await.unwrap(), before);
    assert_eq!(read("sc-none").await.unwrap_err().code(), Code::NotFound);
}
