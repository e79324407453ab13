//! One round: users work through a storm, the checks pass, and then each is shown a forgery.

use std::{
    fs,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::Instant,
};

use serde_json::Value;
use subcrew_tests::world::{Started, text, until};

use crate::{
    checks,
    cluster::{Cluster, HOSTS},
    deck,
    storm::Storm,
    tally::Tally,
    user::{Acknowledged, User, of_type},
};

const PROJECTS: [&str; 3] = ["one", "two", "three"];

pub fn run(seed: u64, faults: usize, logs: &Path, cuts_power: bool) {
    let (began, mut tally) = (Instant::now(), Tally::default());
    let mut cluster = Cluster::start(logs, cuts_power);
    let users = PROJECTS.map(|name| Arc::new(User::new(&cluster, name)));
    let is_calm = Arc::new(AtomicBool::new(false));
    let busy = users.iter().flat_map(|user| {
        [User::work, User::chatter].map(|habit| {
            let (user, is_calm) = (user.clone(), is_calm.clone());
            thread::spawn(move || habit(&user, &is_calm))
        })
    });
    let busy: Vec<_> = busy.collect();
    until("work has begun", || !users[0].world.turns().is_empty());

    let mut storm = Storm::new(&mut cluster, &mut tally);
    let strikes = storm.blow_over(deck::deal(seed, faults, cuts_power));
    is_calm.store(true, Relaxed);
    let calm = Instant::now();
    let settled = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        until("every run has ended", || {
            storm.tend();
            busy.iter().all(|thread| thread.is_finished())
        });
    }));
    tally.count(
        "seconds to finish after the last fault",
        calm.elapsed().as_secs() as usize,
    );

    let mut wrong = checks::projection(&users[0]);
    let events = users.each_ref().map(|user| user.events().unwrap());
    for (name, events) in PROJECTS.iter().zip(&events) {
        let lines: String = events.iter().map(|it| it.to_string() + "\n").collect();
        fs::write(logs.join(format!("events-{name}.jsonl")), lines).unwrap();
    }
    assert!(settled.is_ok(), "a run is stuck");
    busy.into_iter().for_each(|thread| thread.join().unwrap());
    for (user, events) in users.iter().zip(&events) {
        wrong.extend(checks::commands(user, events));
        wrong.extend(checks::merges(user, events));
        wrong.extend(checks::verify(user, checks::runs(events)));
        tally.count_work(user, events);
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    tally.count_strikes(&strikes, &events);
    for run in events.iter().flat_map(|events| checks::runs(events)) {
        until(&format!("the end of {run} is notified"), || {
            cluster.notified().contains(run)
        });
    }
    await_no_offspring(&cluster);

    forge(&cluster, &users[0], &events[0]);
    cluster.stop_services();
    await_no_offspring(&cluster);
    tally.count("seconds", began.elapsed().as_secs() as usize);
    tally.save(logs);
}

fn await_no_offspring(cluster: &Cluster) {
    until("no process is left (see left.log)", || {
        let left = cluster.offspring();
        fs::write(cluster.logs.join("left.log"), left.join("\n")).unwrap();
        left.is_empty()
    });
}

/// Does what subcrew must never do, to show that each check would have seen it.
fn forge(cluster: &Cluster, user: &User, events: &[Value]) {
    let finds = |wrong: Vec<String>, words: &str| {
        let is_found = wrong.iter().any(|it| it.contains(words));
        assert!(is_found, "a check is blind to {words:?}: {wrong:?}");
    };
    let twice = |kind| {
        let again = of_type(events, kind).take(1);
        Vec::from_iter(events.iter().chain(again).cloned())
    };
    user.acknowledged.lock().unwrap().push(Acknowledged {
        event: "message_posted",
        field: "/data/body",
        value: "Never sent".into(),
    });
    finds(checks::commands(user, events), "Never sent");
    finds(checks::commands(user, &twice("run_started")), "2 times");
    finds(checks::merges(user, &twice("merge_accepted")), "2 times");

    let merge = of_type(events, "merge_accepted").next().unwrap();
    let (run, reviewed) = (text(&merge["run"]), text(&merge["data"]["reviewed"]));
    let branch = format!("refs/heads/subcrew/{run}");
    let moved = user.at_origin(&["update-ref", &branch, reviewed]);
    moved.exits(0);
    finds(checks::merges(user, events), "is not the merges");
    finds(checks::merges(user, events), "lacks the work");
    finds(checks::verify(user, [run].into_iter()), "code: Some(1)");

    cluster.sql("UPDATE nodes SET title = ''");
    finds(checks::projection(user), "nodes");

    let mut stray = cluster.machines[HOSTS[0]].command(&cluster.world, "sleep");
    stray.arg("1000");
    let _stray = Started::new(stray);
    until("a stray process is seen", || {
        cluster.offspring().iter().any(|it| it.starts_with("sleep"))
    });
}
