//! Schedulers on a real nats-server.

use std::{collections::BTreeSet, fs, path::Path, time::Duration};

use futures::{StreamExt, future::join_all};
use subcrew_bus::Bus;
use subcrew_proto::{self as pb, command::Kind};
use subcrew_tests::lone_nats::LoneNats;
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use crate::snapshot::{Snapshot, due_after};

fn scheduler(bus: &Bus, snapshot: Option<&Path>) -> impl Sized + use<> {
    let serving = crate::serve(
        bus.clone(),
        snapshot.map(Into::into),
        CancellationToken::new(),
    );
    AbortOnDropHandle::new(tokio::spawn(serving))
}

async fn create(bus: &Bus, project: &str, title: &str) -> String {
    let create = pb::CreateNode {
        title: title.into(),
        ..Default::default()
    };
    let accepted = bus.command(project, title, Kind::CreateNode(create)).await;
    accepted.unwrap().node
}

async fn claim(bus: &Bus, project: &str, node: &str) -> bool {
    let claim = Kind::ClaimNode(pb::ClaimNode { node: node.into() });
    bus.command(project, "test", claim).await.is_ok()
}

#[tokio::test]
async fn commands_that_wait_together_share_an_entry_and_keep_their_actors() {
    let nats = LoneNats::start().await;
    let bus = Bus::connect(&nats.url).await.unwrap();
    let _schedulers = [scheduler(&bus, None), scheduler(&bus, None)];
    let names: Vec<_> = (0..100).map(|n| format!("client {n}")).collect();
    let nodes = join_all(names.iter().map(|name| create(&bus, "p", name))).await;
    let claims = join_all(names.iter().map(|_| claim(&bus, "p", &nodes[0]))).await;
    assert_eq!(claims.iter().filter(|&&won| won).count(), 1);

    let entries = bus.log_end().await.unwrap() as usize;
    let log: Vec<_> = bus.follow_log(0).take(entries).collect().await;
    let deeds = log.iter().flat_map(|logged| logged.entry.deeds());
    let created =
        deeds.filter(|(_, event)| matches!(event.kind, Some(pb::event::Kind::NodeCreated(_))));
    let mut created: Vec<_> = created
        .map(|(act, event)| (act.actor.to_owned(), event.node.clone()))
        .collect();
    created.sort();
    let asked: BTreeSet<_> = names.into_iter().zip(nodes).collect();
    assert_eq!(created, Vec::from_iter(asked));
    assert!(entries < 100, "{entries}");
}

#[tokio::test]
async fn a_snapshot_shortens_a_start_and_one_that_does_not_fit_is_passed_over() {
    let (nats, other) = (LoneNats::start().await, LoneNats::start().await);
    let bus = Bus::connect(&nats.url).await.unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("snapshot");
    let first = scheduler(&bus, Some(&path));
    let quiet = create(&bus, "quiet", "early").await;
    let mut busy = String::new();
    for _ in 0..=due_after(0) {
        busy = create(&bus, "busy", "late").await;
    }
    while !path.exists() {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    drop(first);

    assert_eq!(Snapshot::load(&path, &bus).await.position, due_after(0));
    let _second = scheduler(&bus, Some(&path));
    assert!(claim(&bus, "quiet", &quiet).await && claim(&bus, "busy", &busy).await);

    let other = Bus::connect(&other.url).await.unwrap();
    assert_eq!(Snapshot::load(&path, &other).await.position, 0);
    for after in 0..=due_after(0) + 2 {
        let entry = pb::Entry {
            project: "busy".into(),
            ..Default::default()
        };
        other.append(&entry, after).await.unwrap();
    }
    assert_eq!(Snapshot::load(&path, &other).await.position, 0);

    let mut bytes = fs::read(&path).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&path, bytes).unwrap();
    assert_eq!(Snapshot::load(&path, &bus).await.position, 0);
}
