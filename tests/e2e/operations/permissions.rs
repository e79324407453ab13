//! The users of `nats.conf`.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use base64::{Engine, engine::general_purpose::URL_SAFE};
use prost::Message;
use serde_json::{Value, json};
use subcrew_tests::{
    deployed::{Deployment, NatsClient},
    world::{Started, ask, text, until},
};

use super::{compose, is_needed};

const USERS: [&str; 9] = [
    "scheduler",
    "gateway",
    "planner",
    "implementer-runner",
    "reviewer-runner",
    "worktree-manager",
    "notifier",
    "forge",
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
        let commands = ["scheduler", "gateway"].contains(&user);
        assert_eq!(may("subcrew.commands"), commands, "{user}");
        assert_eq!(
            may("subcrew.reports"),
            USERS[2..6].contains(&user),
            "{user}"
        );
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

#[derive(Clone, Message)]
struct Command {
    #[prost(string, tag = "1")]
    project: String,
    #[prost(string, tag = "2")]
    id: String,
    #[prost(string, tag = "3")]
    actor: String,
    #[prost(message, optional, tag = "12")]
    settle_ask: Option<SettleAsk>,
    #[prost(message, optional, tag = "21")]
    report_job: Option<()>,
}

#[derive(Clone, Message)]
struct SettleAsk {
    #[prost(string, tag = "1")]
    ask: String,
    #[prost(int32, tag = "2")]
    settlement: i32,
    #[prost(string, tag = "3")]
    text: String,
}

const ANSWER: i32 = 2;
const BLOBS: &str = "OBJ_subcrew_blobs";
const CHUNKS: &str = "$O.subcrew_blobs.C.planted";

fn state(client: &mut NatsClient, stream: &str, subjects: &str) -> Value {
    let filter = json!({"subjects_filter": subjects});
    client.call(&format!("STREAM.INFO.{stream}"), &filter)["state"].take()
}

fn subjects(state: &Value) -> Vec<String> {
    let subjects = state["subjects"].as_object().unwrap();
    subjects.keys().cloned().collect()
}

#[test]
fn no_worker_or_reader_settles_an_ask_or_harms_the_log_by_any_way() {
    let (mut cluster, _traces) = compose("");
    cluster.start(is_needed);
    cluster.await_ready();
    let user = cluster.user("gateway-1");
    user.agent(
        "'implementer 1 0') if [ $try = 1 ]; then printf 'Which colour?\\nSTATUS: NEEDS_CONTEXT\\n'; \
         else implement; fi ;;",
    );
    let run = user.run(3);
    let mut worker = NatsClient::connect(&cluster, "planner");
    let log = subjects(&state(&mut worker, "SUBCREW_LOG", ">"));
    let project = log[0].strip_prefix("subcrew.log.").unwrap();
    let settle = Command {
        project: project.into(),
        id: "forged".into(),
        actor: "planner@a".into(),
        settle_ask: Some(SettleAsk {
            ask: ask(&run).into(),
            settlement: ANSWER,
            text: "A worker's choice".into(),
        }),
        report_job: None,
    };
    let stored = worker.request(CHUNKS, "", &settle.encode_to_vec());
    assert!(stored.contains(r#""seq""#), "{stored}");

    for name in ["planner", "worktree-manager", "notifier", "reader"] {
        let mut client = NatsClient::connect(&cluster, name);
        for target in [
            "subcrew.commands",
            &log[0],
            "$JS.API.STREAM.DELETE.SUBCREW_LOG",
        ] {
            ask_for_delivery(&mut client, target);
            ask_for_replies(&cluster, name, target, &settle);
        }
    }
    let refused = worker.request("subcrew.reports", "", &settle.encode_to_vec());
    assert!(
        refused.contains("may only claim jobs and report"),
        "{refused}"
    );
    let as_a_person = Command {
        actor: "user:admin".into(),
        settle_ask: None,
        report_job: Some(()),
        ..settle
    };
    let refused = worker.request("subcrew.reports", "", &as_a_person.encode_to_vec());
    assert!(refused.contains("only in its own name"), "{refused}");
    overwrite_blobs(&mut worker);

    // The next turn needs the brief, which is a blob.
    user.subcrew(&["answer", ask(&run), "A person's choice"])
        .exits(0);
    user.wait(0);
    let prompt = user.prompt("implementer.1.0.2");
    assert!(prompt.contains("A person's choice") && !prompt.contains("A worker's"));
    user.subcrew(&["logs", "1"]).exits(0).says("Which colour?");
    assert_eq!(subjects(&state(&mut worker, "SUBCREW_LOG", ">")), log);
    let file = user.path("backup");
    let backup = cluster.as_user("reader", &["backup", file.to_str().unwrap()]);
    backup.exits(0).says("Left out the blob \"planted\"");

    // A reader's own inbox is still served.
    let mut reader = NatsClient::connect(&cluster, "reader");
    let mut inbox = NatsClient::connect(&cluster, "reader");
    let config = json!({"deliver_subject": inbox.inbox, "ack_policy": "none"});
    let body = json!({"stream_name": "SUBCREW_LOG", "config": config});
    let made = reader.call("CONSUMER.CREATE.SUBCREW_LOG", &body);
    assert_eq!(text(&made["config"]["deliver_subject"]), inbox.inbox);
    let first = inbox.receive();
    assert!(first.contains(&format!("MSG {} ", log[0])), "{first}");
}

/// Asks for a consumer that pushes the planted command to `target`.
fn ask_for_delivery(client: &mut NatsClient, target: &str) {
    for field in ["deliver_subject", "Deliver_Subject"] {
        let config = json!({
            field: target, "deliver_group": "schedulers", "filter_subject": CHUNKS, "ack_policy": "none",
        });
        let body = json!({"stream_name": BLOBS, "config": config});
        let answer = client.call(&format!("CONSUMER.CREATE.{BLOBS}"), &body);
        assert_eq!(answer["error"]["code"], 400, "{target}: {answer}");
    }
}

/// Has JetStream and the scheduler reply to `target`: with text, with a stored message, and with nothing.
fn ask_for_replies(cluster: &Deployment, user: &str, target: &str, command: &Command) {
    let mut client = NatsClient::connect(cluster, user);
    let reads = ["notifier", "reader"].contains(&user);
    client.publish("$JS.API.STREAM.INFO.SUBCREW_LOG", target, "", b"");
    if !reads {
        client.publish("subcrew.reports", target, "", &command.encode_to_vec());
        client.publish("$O.subcrew_blobs.C.other", target, "", b"text");
        let ack = "$JS.ACK.SUBCREW_JOBS.planner_any.1.1.1.1.0";
        client.publish(ack, target, "", b"+WPI");
    } else {
        let config = json!({"durable_name": user, "ack_policy": "explicit"});
        let body = json!({"stream_name": "SUBCREW_LOG", "config": config});
        let made = client.call(&format!("CONSUMER.CREATE.SUBCREW_LOG.{user}"), &body);
        assert_eq!(made["name"], user, "{made}");
        let next = format!("$JS.API.CONSUMER.MSG.NEXT.SUBCREW_LOG.{user}");
        client.publish(&next, target, "", b"1");
        let ack = format!("$JS.ACK.SUBCREW_LOG.{user}.1.1.1.1.0");
        client.publish(&ack, target, "", b"+WPI");
    }
    assert!(state(&mut client, "SUBCREW_LOG", ">").is_object());
}

/// Gives every blob's name, and one more, to the planted bytes, and tries to roll the others up.
fn overwrite_blobs(worker: &mut NatsClient) {
    let mut names = subjects(&state(worker, BLOBS, "$O.subcrew_blobs.M.>"));
    names.push(format!("$O.subcrew_blobs.M.{}", URL_SAFE.encode("planted")));
    let copy = json!({"nuid": "planted", "chunks": 1}).to_string();
    for name in names {
        for rolled in ["Nats-Rollup: sub\r\n", "Nats-Rollup: all\r\n"] {
            let refused = worker.request(&name, rolled, copy.as_bytes());
            assert!(refused.contains("rollup not permitted"), "{refused}");
        }
        let stored = worker.request(&name, "", copy.as_bytes());
        assert!(!stored.contains("error"), "{stored}");
    }
}
