//! The cluster of `deploy/compose.yaml`.

use serde_json::json;
use subcrew_tests::{
    deployed::{Collector, Deployment},
    forge::{Forge, Kind},
    world::{World, plan, text, until},
};

fn on(host: &str) -> impl Fn(&str) -> bool {
    move |name| name.ends_with(&format!("-{host}"))
}

fn host_of(user: &World, turn: &str) -> String {
    user.variable(turn, "SUBCREW_HOST").unwrap()
}

#[test]
fn several_projects_finish_while_hosts_join_and_machines_die() {
    let mut cluster = Deployment::compose("SUBCREW_SLOTS=1\nSUBCREW_LEASE=6s\n");
    let _traces = Collector::start(&cluster.address("jaeger"));
    // In the worst order: the workers first, and the servers last.
    cluster.start(|name| on("a")(name) || name.starts_with("gateway") || name == "notifier");
    cluster.start(|name| name.starts_with("scheduler"));
    until("a service says why it is not ready", || {
        let probe = cluster.readiness("planner-a");
        matches!(probe, Some((503, why)) if why.contains("waiting for NATS"))
    });
    cluster.start(|name| name.starts_with("nats"));
    until("all but the gateways can work", || {
        matches!(cluster.readiness("planner-a"), Some((200, _)))
    });
    assert!(matches!(
        cluster.readiness("gateway-1"),
        Some((503, _)) | None
    ));
    cluster.start(|name| name == "postgres");
    cluster.await_ready();

    // A fix of the first project takes host a's only slot, for good.
    let mut first = cluster.user("gateway-1");
    first.agent(
        "'spec-reviewer 1 0') reject 'too short' ;;
         'implementer 1 1') if [ $SUBCREW_HOST = a ]; then hang; fi; implement ;;",
    );
    first.detach();
    first.await_signal("hanging");
    let others = ["gateway-1", "gateway-2"].map(|gateway| cluster.user(gateway));
    for user in &others {
        user.write("plan.md", &plan(2, true));
        user.detach();
    }
    cluster.start(|name| on("b")(name) || on("c")(name));
    for user in &others {
        let files = user.files(&user.fetch_result());
        assert_eq!(files, ["README", "task-1.txt", "task-2.txt"]);
        assert_ne!(host_of(user, "implementer.1.0.1"), "a");
    }

    cluster.lose(|name| on("a")(name) || ["nats-1", "scheduler-1", "gateway-1"].contains(&name));
    cluster.point(&mut first, "gateway-2");
    let run = first.fetch_result();
    let work = first.file(&run, "task-1.txt");
    assert!(
        work.starts_with("implementer 1 0\n") && work.ends_with("implementer 1 1"),
        "{work}"
    );
    assert_eq!(host_of(&first, "implementer.1.0.1"), "a");
    assert_ne!(host_of(&first, "implementer.1.1.2"), "a");
    assert_eq!(first.events("merge_accepted").len(), 1);
    assert_eq!(text(&run["state"]), "succeeded");

    let seen = std::fs::read_to_string(first.spool("implementer.1.0.1.env")).unwrap();
    for (name, secret) in &cluster.secrets {
        assert!(!seen.contains(secret), "an agent has seen {name}");
    }
    for (name, service) in &cluster.running {
        let log = service.stderr().to_lowercase();
        assert!(
            !log.contains("violation"),
            "{name} lacks a permission:\n{log}"
        );
    }
}

#[test]
fn the_forge_service_alone_has_the_token_and_needs_no_volume() {
    let forge = Forge::start(Kind::GitHub);
    let (url, token) = (&forge.relay.url, forge.token("crew"));
    let mut cluster = Deployment::compose(&format!(
        "SUBCREW_FORGE_URL={url}\nSUBCREW_FORGE_TOKEN={token}\n"
    ));
    let _traces = Collector::start(&cluster.address("jaeger"));
    let login = format!(
        "[http]\nextraHeader = Authorization: Bearer {}\n",
        forge.token("maintainer")
    );
    cluster.world.write("git/config", &login);
    let control = ["postgres", "scheduler-1", "gateway-1"];
    cluster.start(|name| on("a")(name) || name.starts_with("nats") || control.contains(&name));
    cluster.await_ready();
    let user = cluster.user("gateway-1");
    let settings = std::fs::read_to_string(user.path("repo/subcrew.toml")).unwrap();
    user.write("subcrew.toml", &format!("{settings}forge.poll = '500ms'\n"));
    forge.adopt(&user);
    forge.post("stranger", "issues", json!({"title": "Add a greeting"}));
    let run = ["run", "--issue", "1", "--pr", "--yes"];
    user.subcrew(&run).exits(2).says("no forge service answers");
    cluster.start(|name| name == "forge");
    cluster.await_ready();

    // No operator can have the token sent elsewhere, here to the same stand-in under another name.
    let elsewhere = format!(
        "{settings}forge.url = '{}'\n",
        url.replace("127.0.0.1", "localhost")
    );
    user.write("elsewhere.toml", &elsewhere);
    let misled = user.subcrew(&["run", "--issue", "1", "--config", "elsewhere.toml"]);
    misled.exits(1).says("has no token for http://localhost");

    let following = user.start(&run);
    until("the pull request is open", || {
        following.stderr().contains("is marked as verified")
    });
    cluster.lose(|name| name == "forge");
    forge.comment("maintainer", 2, "Say more.");
    cluster.start(|name| name == "forge");
    until("the comment is answered", || {
        !forge.comments_by("crew", 2).is_empty()
    });
    let tip = text(&forge.get("pulls/2")["head"]["sha"]).to_owned();
    assert!(forge.comments_by("crew", 2)[0].contains(&tip));
    assert!(crate::forge::is_verified(&forge, "owner/project", &tip));
    crate::forge::merge(&forge, 2);
    following.wait().exits(0).says("was merged");

    let seen = std::fs::read_to_string(user.spool("implementer.r1.0.1.env")).unwrap();
    assert!(!seen.contains(&token));
    for (name, service) in &cluster.running {
        let log = service.stderr();
        assert!(
            !log.to_lowercase().contains("violation") && !log.contains(&token),
            "{name}:\n{log}"
        );
    }
    assert_eq!(forge.violations(), [""; 0]);
}
