//! `subcrew admin` on hosts and jobs.

use serde_json::{Value, json};
use subcrew_tests::world::{Cluster, World, plan, text, until};

use super::admin;

fn host(world: &World, name: &str) -> Value {
    let listed = admin(world, "workers");
    let mut hosts = listed["hosts"].as_array().unwrap().iter();
    hosts
        .find(|it| it["name"] == name)
        .cloned()
        .unwrap_or_default()
}

/// The jobs that are `waiting`, or `taken`, in all queues.
fn counted(world: &World, state: &str) -> u64 {
    let listed = admin(world, "queues");
    let queues = listed["queues"].as_array().unwrap().iter();
    queues.map(|queue| queue[state].as_u64().unwrap()).sum()
}

#[test]
fn a_job_is_retried_and_cancelled_by_its_number_and_its_work_is_kept() {
    let world = World::new();
    world.agent(
        "implementer*) if [ $try = 3 ]; then implement; \
         else echo half >draft-$try; signal try-$try; hang; fi ;;",
    );
    world.detach();
    world.await_signal("try-1");
    let open = || admin(&world, "jobs")["jobs"][0].clone();
    let (job, first) = (open(), world.agents());
    assert_eq!(
        (text(&job["kind"]), text(&job["host"])),
        ("implement", "local")
    );
    let project = &admin(&world, "projects")["projects"][0];
    assert_eq!(project["unfinished_runs"], 1);
    let retry = format!("retry {} --project {}", job["job"], text(&project["id"]));
    admin(&world, &retry);

    world.await_signal("try-2");
    assert!(world.agents().iter().all(|agent| !first.contains(agent)));
    let again = world.subcrew(&["admin", "retry", &job["job"].to_string()]);
    again.exits(2).says("is over");
    admin(&world, &format!("cancel {}", open()["job"]));
    let run = world.wait(3);
    assert!(text(&run["asks"][0]["question"]).contains("an admin cancelled it"));
    until("its agent is gone", || world.agents().is_empty());
    assert_eq!(admin(&world, "jobs"), json!({"jobs": []}));

    world.subcrew(&["retry", "1"]).exits(0);
    let run = world.wait(0);
    assert_eq!(run["tasks"][0]["rounds"], 0);
    assert_eq!(
        world.files(&run),
        ["README", "draft-1", "draft-2", "task-1.txt"]
    );
}

#[test]
fn a_drained_host_finishes_its_job_and_the_next_waits_in_its_queue() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    // An idle runner must not hide the job of the one beside it.
    let _twin = cluster.services.remove("implementer-runner@a");
    cluster.serve(&world, "implementer-runner", "a");
    until("both runners are listed", || {
        let listed = host(&world, "a").to_string();
        listed.matches("implementer-runner").count() == 2
    });
    world.agent("implementer*) signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");
    until("the host says what it holds", || {
        host(&world, "a")
            .to_string()
            .contains(r#""activity":"implementer""#)
    });
    until("its job alone is taken", || {
        counted(&world, "taken") == 1 && counted(&world, "waiting") == 0
    });
    let misspelt = world.subcrew(&["admin", "drain", "b"]);
    misspelt.exits(2).says("no host \"b\"");
    let draining = world.start(&["admin", "drain", "a", "--wait"]);
    until("it waits", || draining.stderr().contains("Waiting for"));
    world.signal("go");
    draining.wait().exits(0).says("holds 0 jobs");
    assert_eq!(world.events("implementer_replied").len(), 1);
    assert_eq!(host(&world, "a")["drained"], true);

    until("a job waits", || {
        counted(&world, "waiting") == 1 && counted(&world, "taken") == 0
    });
    assert_eq!(admin(&world, "jobs")["jobs"][0]["host"], Value::Null);
    admin(&world, "undrain a");
    world.wait(0);
}

#[test]
fn a_drained_host_finishes_a_long_fix_and_loses_the_one_that_it_has_not_begun() {
    let mut world = World::new();
    world.write("plan.md", &plan(2, true));
    world.shorten_deadlines();
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    // The second fix is moved at its deadline, which comes after the first one's.
    world.agent(
        "'spec-reviewer 1 0') reject 'too short' ;;
         'implementer 1 1') signal fixing; await moved; implement ;;
         'spec-reviewer 2 0') signal reviewing; await drained; reject 'too short' ;;
         'implementer 2 1') signal moved; implement ;;",
    );
    world.detach();
    world.await_signal("fixing");
    world.await_signal("reviewing");
    admin(&world, "drain a");
    cluster.join(&world, "b");
    until("b is listed", || !host(&world, "b").is_null());
    world.signal("drained");
    world.wait(0);
    let ended = world.events("job_ended");
    let set_back = ended.iter().filter(|it| !it["data"]["setback"].is_null());
    let leases = Vec::from_iter(set_back.map(|it| it["data"]["lease"].as_u64().unwrap_or(0)));
    assert_eq!(leases, [0], "only a job that nobody has claimed is moved");
}
