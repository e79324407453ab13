//! The cluster of `deploy/compose.yaml`.

use subcrew_tests::{
    deployed::{Collector, Deployment},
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
