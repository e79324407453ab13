//! The users of `nats.conf`, and the example subscriber, which is one of them.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use serde_json::json;
use subcrew_tests::{
    deployed::Deployment,
    world::{Started, text, until},
};

use super::{compose, is_needed};

const USERS: [&str; 8] = [
    "scheduler",
    "gateway",
    "planner",
    "implementer-runner",
    "reviewer-runner",
    "worktree-manager",
    "notifier",
    "reader",
];

/// Whether the server lets `user` publish to `subject`. With no reply subject, the JetStream API
/// does nothing about it.
fn may_publish(cluster: &Deployment, user: &str, subject: &str) -> bool {
    let mut server = TcpStream::connect(cluster.nats()).unwrap();
    let login = json!({"user": user, "pass": cluster.password(user), "verbose": false});
    write!(server, "CONNECT {login}\r\nPUB {subject} 0\r\n\r\nPING\r\n").unwrap();
    let mut lines = BufReader::new(server).lines().map(Result::unwrap);
    let answer = lines.find(|line| line == "PONG" || line.starts_with("-ERR"));
    let answer = answer.unwrap();
    assert!(
        answer == "PONG" || answer.contains("Permissions Violation"),
        "{answer}"
    );
    answer == "PONG"
}

#[test]
fn only_the_scheduler_may_append_and_nobody_may_shorten_the_log() {
    let (mut cluster, _traces) = compose("");
    // With no stream yet, what is let through goes nowhere.
    cluster.start(|name| name == "nats-1");
    until("NATS listens", || {
        cluster.running["nats-1"]
            .stderr()
            .contains("Server is ready")
    });
    for user in USERS {
        let may = |subject: &str| may_publish(&cluster, user, subject);
        assert!(may("$JS.API.STREAM.INFO.SUBCREW_LOG"), "{user}");
        for own in ["subcrew.log.project", "$JS.API.STREAM.CREATE.SUBCREW_LOG"] {
            assert_eq!(may(own), user == "scheduler", "{user}: {own}");
        }
        for verb in [
            "DELETE",
            "PURGE",
            "UPDATE",
            "MSG.DELETE",
            "RESTORE",
            "PEER.REMOVE",
        ] {
            for stream in ["SUBCREW_LOG", "OBJ_subcrew_blobs"] {
                assert!(
                    !may(&format!("$JS.API.STREAM.{verb}.{stream}")),
                    "{user}: {verb}"
                );
            }
        }
        let only_reads = ["notifier", "reader"].contains(&user);
        assert_eq!(may("subcrew.commands"), !only_reads, "{user}");
    }

    let mut wrong = cluster
        .world
        .command(subcrew_tests::world::program(), &["serve", "scheduler"]);
    wrong.env(
        "SUBCREW_NATS_URL",
        format!("nats://scheduler:wrong@{}", cluster.nats()),
    );
    Started::new(wrong)
        .wait()
        .exits(2)
        .says("NATS refuses this user");
}

#[test]
fn the_example_subscriber_prints_a_runs_merges_and_its_end() {
    let (mut cluster, _traces) = compose("");
    cluster.start(is_needed);
    cluster.await_ready();
    let built = std::env::current_exe().unwrap();
    let example = built
        .ancestors()
        .nth(2)
        .unwrap()
        .join("examples/subscriber");
    assert!(example.exists(), "build the examples first");
    let mut command = cluster.world.command(example, &[]);
    command.env("NATS_URL", cluster.nats());
    command.env("NATS_PASSWORD", cluster.password("reader"));
    let subscriber = Started::new(command);

    let run = cluster.user("gateway-1").run(0);
    let (id, head) = (text(&run["run"]), text(&run["head"]));
    until("it has seen the end", || {
        assert_eq!(subscriber.stderr(), "");
        subscriber.stdout().ends_with(&format!("{id} Succeeded\n"))
    });
    assert!(
        subscriber
            .stdout()
            .contains(&format!("{id} merged {head}\n"))
    );
}
