//! A provider's cap and cool-down, across projects and hosts.

use std::{
    collections::BTreeSet,
    time::{SystemTime, UNIX_EPOCH},
};

use serde_json::Value;
use subcrew_tests::world::{Cluster, World, plan, text, until};

/// Another repository whose commands go to the same gateway.
fn neighbour(world: &World) -> World {
    let mut other = World::new();
    for name in ["SUBCREW_SERVER", "SUBCREW_TOKEN", "SPOOL"] {
        other.set(name, &world.env[name]);
    }
    other.commit("other", "Another project.\n");
    other
}

fn throttled(world: &World) -> Vec<Value> {
    let mut ended = world.events("job_ended");
    ended.retain(|ended| ended["data"]["setback"]["resets_at_ms"].is_string());
    ended.retain(|ended| {
        text(&ended["data"]["setback"]["kind"])
            .to_lowercase()
            .ends_with("throttled")
    });
    ended
}

#[test]
fn two_hosts_and_two_projects_share_one_cap() {
    let mut world = World::new();
    world.set("SUBCREW_SLOTS", "2");
    let mut cluster = Cluster::start(&mut world);
    let other = neighbour(&world);
    // These hold their slots, so three of them need both hosts.
    world.agent("implementer*) echo $ON_HOST >>$SPOOL/hosts; hang ;;");
    world.configure("check = 'true'\nlimits.starts_per_minute = 3");
    other.write(
        "subcrew.toml",
        &std::fs::read_to_string(world.path("repo/subcrew.toml")).unwrap(),
    );
    for project in [&world, &other] {
        project.write("plan.md", &plan(4, true));
        project.detach();
    }
    let began = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap()
        .as_millis();
    cluster.join(&world, "a");
    cluster.join(&world, "b");

    let hosts = || std::fs::read_to_string(world.spool("hosts")).unwrap_or_default();
    let waits = || [throttled(&world), throttled(&other)].concat();
    until("every task has started or waits", || {
        hosts().lines().count() + waits().len() >= 8
    });
    assert_eq!(hosts().lines().count(), 3);
    assert_eq!(BTreeSet::from_iter(hosts().lines()).len(), 2);
    for wait in waits() {
        let due: u128 = text(&wait["data"]["setback"]["resets_at_ms"])
            .parse()
            .unwrap();
        assert!(due > began + 60_000, "{wait}");
    }
    let status = other.subcrew(&["status"]).exits(0).stdout;
    assert!(status.contains("cap of 3 a minute"), "{status}");
}

#[test]
fn one_projects_rate_limit_holds_anothers_agents_back() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.agent("implementer*) exit 75 ;;");
    let config = std::fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
    world.write("subcrew.toml", &config.replace("10ms", "10m"));
    world.detach();
    until("it backs off", || {
        !world.events("retry_scheduled").is_empty()
    });

    let other = neighbour(&world);
    other.detach();
    until("the other waits", || !throttled(&other).is_empty());
    assert_eq!(world.turns(), ["implementer 1 0"]);
    let status = other.subcrew(&["status"]).exits(0).stdout;
    assert!(status.contains("cool down"), "{status}");
    assert!(text(&other.status()["tasks"][0]["waits"]).contains("cool down"));
}
