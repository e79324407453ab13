//! Starting local mode on a long log.

use std::{collections::HashMap, fs, time::Duration};

use futures::StreamExt;
use subcrew_bus::{Bus, Pool};
use subcrew_domain::Board;
use subcrew_proto::event::Kind;
use subcrew_tests::world::{Cluster, Started, World, nats_server};

use crate::{
    agent, block_on,
    figures::{Samples, alone, row},
    simulated::{start_run, start_worker},
    site,
};

const EVENTS: usize = 1_000_000;
const PROJECTS: usize = 8;
const TASKS_A_RUN: usize = 100;
const TIMES: usize = 3;

pub fn measure() {
    let mut world = site::small();
    let local = world.env.clone();
    let events = fill(&mut world);
    world.env = local;
    alone("events", "", events as f64);

    site::configure(&world, "true", 1, 0);
    site::write_plan(&world, 1, 1);
    // Once, since this home's own worktree-manager has not seen the log yet.
    site::run(&world);
    let [mut bare, mut written, mut crashed, mut working] = <[Samples; 4]>::default();
    let write = || drop(site::subcrew(&world, &["issues", "create", "One more"]));
    for _ in 0..TIMES {
        site::subcrew(&world, &["down"]);
        bare.time(|| replay(&world));
        written.time(write);
        world.crash();
        crashed.time(write);
        site::subcrew(&world, &["down"]);
        fs::remove_file(world.spool("log")).unwrap();
        let began = agent::now_ms();
        working.0.push(site::run(&world)[0].start_ms - began);
    }
    site::subcrew(&world, &["down"]);
    fs::remove_file(world.path("state/snapshot")).unwrap();
    let mut replayed = Samples::default();
    replayed.time(write);
    for (what, samples) in [
        ("p50 until a write is stored and read back", written),
        ("the same after kill -9", crashed),
        ("the same without the snapshot, once", replayed),
        ("p50 until a new run's first agent starts", working),
    ] {
        row(what, "ms", samples.percentile(50), bare.percentile(50));
    }
}

/// Has simulated workers finish runs until the log is long enough, and makes what the services have
/// stored local mode's. Returns the number of events.
fn fill(world: &mut World) -> usize {
    site::subcrew(world, &["up"]);
    site::subcrew(world, &["down"]);
    let mut cluster = Cluster::start(world);
    cluster.services.remove("planner@control");
    let events = block_on(finish_runs(&cluster.nats_url));
    // It returns once the projection has caught up.
    site::subcrew(world, &["issues", "create", "The last"]);
    drop(cluster);
    let (store, state) = (world.path("state/nats/store"), world.path("state"));
    fs::remove_dir_all(&store).unwrap();
    fs::rename(world.path("nats"), store).unwrap();
    for file in fs::read_dir(world.path("state-control")).unwrap().flatten() {
        if file.path().is_file() {
            fs::rename(file.path(), state.join(file.file_name())).unwrap();
        }
    }
    events
}

async fn finish_runs(url: &str) -> usize {
    for pool in Pool::ALL {
        start_worker(url, (pool, "simulated".into(), 256), async || {}).await;
    }
    let bus = Bus::connect(url).await.unwrap();
    let start = async |project: &str| start_run(&bus, project, TASKS_A_RUN, 12).await;
    for project in 0..PROJECTS {
        start(&format!("project-{project}")).await;
    }
    let (mut log, mut events, mut running) = (bus.follow_log(0), 0, PROJECTS);
    while running > 0 {
        let next = tokio::time::timeout(Duration::from_secs(30), log.next());
        let entry = next.await.expect("the runs have stalled").unwrap().entry;
        events += entry.events.len();
        let ends =
            |kind: &Kind| matches!(kind, Kind::RunStateChanged(to) if to.state().has_ended());
        if entry.events.iter().flat_map(|it| &it.kind).any(ends) {
            match events < EVENTS {
                true => start(&entry.project).await,
                false => running -= 1,
            }
        }
    }
    events
}

/// Starts a server on local mode's store, and folds its log into boards.
fn replay(world: &World) {
    let store = world.path("state/nats/store");
    let store = store.to_str().unwrap();
    let args = ["-js", "-a", "127.0.0.1", "-p", "-1", "-sd", store];
    let server = Started::new(world.command(nats_server(), &args));
    let url = format!("nats://{}", server.announced("client connections on "));
    block_on(async {
        let bus = Bus::connect(&url).await.unwrap();
        let (end, mut log) = (bus.log_end().await.unwrap(), bus.follow_log(0));
        let mut boards = HashMap::<_, Board>::new();
        while let Some(logged) = log.next().await {
            let board = boards.entry(logged.entry.project.clone()).or_default();
            board.absorb(logged.position, &logged.entry).unwrap();
            if logged.position == end {
                break;
            }
        }
        // Freeing them is no part of a start.
        std::mem::forget(boards);
    });
}
