//! TLS, tokens, and a client that knows only what reflection tells it.

use std::fs;

use serde_json::json;
use subcrew_tests::world::{Cluster, Started, World, program, text, until};

use super::{address, admin, grpcurl, token, with};

/// Makes an authority, and its certificate for 127.0.0.1, saved as an editor on Windows would.
fn certify(world: &mut World) {
    let new = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2";
    for rest in [
        "-subj /CN=authority -keyout ../ca.key -out ../ca.pem",
        "-subj /CN=gateway -keyout ../gateway.key -out ../gateway.pem -CA ../ca.pem \
         -CAkey ../ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let args = Vec::from_iter(new.split(' ').chain(rest.split(' ')));
        Started::new(world.command("openssl", &args))
            .wait()
            .exits(0);
    }
    for (name, from) in [
        ("SUBCREW_TLS_CERT", "gateway.pem"),
        ("SUBCREW_TLS_KEY", "gateway.key"),
        ("SUBCREW_TLS_CA", "ca.pem"),
    ] {
        let pem = fs::read_to_string(world.path(from)).unwrap();
        let path = world.path(&format!("saved-{from}"));
        fs::write(&path, format!("\u{feff}{}", pem.replace('\n', "\r\n"))).unwrap();
        world.set(name, path.to_str().unwrap());
    }
}

#[test]
fn over_tls_grpcurl_lists_a_run_and_answers_its_ask_by_reflection_alone() {
    let mut world = World::new();
    certify(&mut world);
    let mut cluster = Cluster::start(&mut world);
    // The planner needs a worktree on its own host to look for an answer.
    cluster.join(&world, "control");
    let address = address(&cluster.services["gateway@control"]);
    let plain = world.subcrew(&["admin", "projects"]);
    plain.exits(1).says("https://");
    world.set("SUBCREW_SERVER", &format!("https://{address}"));
    let stranger = world.path("gateway.pem");
    let stranger = ("SUBCREW_TLS_CA", stranger.to_str().unwrap());
    let refused = with(&world, stranger, "admin projects");
    refused.exits(1).says("set SUBCREW_TLS_CA");

    world.agent(
        "'implementer 1 0') if [ $try = 1 ]; then printf 'Which colour?\\nSTATUS: NEEDS_CONTEXT\\n'; \
         else implement; fi ;;",
    );
    world.run(3);
    let (_, secret) = token(&world, "dashboard --role operator --project .");
    let (ca, header) = (
        world.path("ca.pem"),
        format!("authorization: Bearer {secret}"),
    );
    let trusting = ["-cacert", ca.to_str().unwrap()];
    let start = |call: &str, request: serde_json::Value| {
        let (call, request) = (format!("subcrew.v1.{call}"), request.to_string());
        let args = ["-H", &header, "-d", &request, &address, &call];
        grpcurl(&world, &[&trusting[..], &args].concat())
    };
    let call = |call, request| start(call, request).wait().exits(0).json();
    let open = |last| grpcurl(&world, &[&trusting[..], &[&address, last]].concat()).wait();
    open("list").exits(0).says("subcrew.v1.AdminService");
    open("grpc.health.v1.Health/Check").exits(0).says("SERVING");
    open("subcrew.v1.AdminService/ListProjects").says("Unauthenticated");

    let projects = call("AdminService/ListProjects", json!({}));
    let project = &projects["projects"][0]["id"];
    let runs = call("SubcrewService/ListRuns", json!({"project": project}));
    assert_eq!(runs["runs"][0]["title"], "The plan");
    let named = json!({"project": project, "run": runs["runs"][0]["id"]});
    let run = &call("SubcrewService/GetRun", named)["run"];
    assert!(text(&run["asks"][0]["question"]).contains("Which colour?"));
    let settle = json!({
        "write": {"project": project, "actor": "user:somebody-else"},
        "ask": run["asks"][0]["id"],
        "settlement": "SETTLEMENT_ANSWER",
        "text": "Ochre",
    });
    call("SubcrewService/SettleAsk", settle);
    world.wait(0);
    assert!(world.prompt("implementer.1.0.2").contains("Ochre"));
    let settled = world.events("ask_settled").pop().unwrap();
    assert_eq!(settled["actor"], "user:dashboard");

    // A watcher that left before the answer gets all that followed, and nothing twice.
    let resumed = json!({"project": project, "after_seq": run["seq"]});
    let watcher = start("SubcrewService/WatchRun", resumed);
    until("the watcher has the run's end", || {
        watcher.stdout().contains("branchPublished")
    });
    let seen = watcher.stdout();
    assert!(seen.contains("askSettled") && !seen.contains("askOpened"));
}

#[test]
fn tokens_hold_on_every_gateway_until_they_are_revoked_and_are_stored_only_as_hashes() {
    let mut world = World::new();
    let mut cluster = Cluster::start(&mut world);
    let (_, viewer) = token(&world, "wall --role Viewer --expires 90d");
    let (id, operator) = token(&world, "ci --role operator --project .");
    let by = |world: &World, token: &str, line| with(world, ("SUBCREW_TOKEN", token), line);
    let refused = by(&world, &viewer, "run plan.md --yes --detach");
    refused.exits(2).says("has the role viewer");
    by(&world, &operator, "run plan.md --yes --detach").exits(0);
    assert_eq!(world.events("run_started")[0]["actor"], "user:ci");
    let subtree = format!("issues token {}", text(&world.status()["run"]));
    let subtree = by(&world, &operator, &subtree).exits(0).stdout;
    let escalate = by(&world, &operator, "admin token create me --role admin");
    escalate.exits(2).says("this needs admin");
    let misspelt = "admin token create ci --role viewer --project nowhere";
    let misspelt = world.subcrew(&Vec::from_iter(misspelt.split(' ')));
    misspelt.exits(2).says("no project \"nowhere\"");

    // It has a database of its own, which it builds from the log.
    cluster.serve(&world, "gateway", "second");
    let first = world.env["SUBCREW_SERVER"].clone();
    let second = address(&cluster.services["gateway@second"]);
    world.set("SUBCREW_SERVER", &format!("http://{second}"));
    for token in [&viewer, &operator, &subtree] {
        by(&world, token, "status").exits(0);
    }
    let listed = admin(&world, "token list");
    assert_eq!(listed["tokens"][2]["issued_by"], "user:ci");
    for id in [&id, text(&listed["tokens"][2]["id"]), &id] {
        let revoke = format!("admin token revoke {id}");
        with(&world, ("SUBCREW_SERVER", &first), &revoke).exits(0);
    }
    for token in [&operator, &subtree] {
        by(&world, token, "status").exits(2).says("was revoked");
    }
    by(&world, &viewer, "status").exits(0);
    assert_eq!(
        admin(&world, "token list")["tokens"][1]["revoked_by"],
        "user:tester"
    );

    let finds = |words: &str| {
        let args = ["-rqF", words, "../nats", "../state-control"];
        Started::new(world.command("grep", &args)).wait().code == Some(0)
    };
    assert!(finds(id.trim_start_matches("tok-")) && !finds(&operator));
}

#[test]
fn a_gateway_that_would_be_unsafe_does_not_start() {
    let mut world = World::new();
    certify(&mut world);
    let other_key = world.path("ca.key");
    for (name, value, words) in [
        ("SUBCREW_LISTEN", "0.0.0.0:0", "set SUBCREW_TOKEN"),
        ("SUBCREW_TLS_KEY", "", "both a certificate and its key"),
        ("SUBCREW_TLS_KEY", "missing.pem", "cannot read missing.pem"),
        ("SUBCREW_TLS_CERT", "README", "are not a certificate and"),
        ("SUBCREW_TLS_KEY", other_key.to_str().unwrap(), "are not a"),
        ("SUBCREW_RATE_LIMIT", "fast", "calls a second"),
    ] {
        let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let mut command = world.command(program(), &["serve", "gateway"]);
        command
            .env("SUBCREW_NATS_URL", own.local_addr().unwrap().to_string())
            .env("SUBCREW_LISTEN", "127.0.0.1:0")
            .env(name, value);
        Started::new(command).wait().exits(2).says(words);
    }
}
