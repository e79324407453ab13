//! Traces, metrics and logs.

use std::collections::BTreeSet;

use serde_json::Value;
use subcrew_tests::{
    deployed::{Collector, Jaeger, Network},
    model::{CACHED_TOKENS, INPUT_TOKENS, Model, OUTPUT_TOKENS, Step, claude},
    world::{World, plan, text, until},
};

use super::{compose, is_needed};

fn tag<'a>(span: &'a Value, name: &str) -> Option<&'a str> {
    let mut tags = span["tags"].as_array()?.iter();
    tags.find(|tag| tag["key"] == name)?["value"].as_str()
}

#[test]
fn jaeger_shows_one_tasks_trace_across_the_services() {
    let (mut cluster, collector) =
        compose("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=http://jaeger:4318/v1/metrics");
    cluster.start(is_needed);
    cluster.await_ready();
    let user = cluster.user("gateway-1");
    user.write("plan.md", &plan(2, true));
    user.agent("'spec-reviewer 2 0') reject 'too short' ;;");
    let task = user.run(0)["tasks"][1].clone();
    // A service that stops sends what it has buffered.
    let stopped = cluster.terminate(|name| !name.starts_with("nats") && name != "postgres");
    let logs: String = stopped
        .into_values()
        .map(|it| it.wait().exits(0).stderr)
        .collect();

    let sent = collector.spans();
    let jaeger = Jaeger::showing(&cluster.world, &cluster.address("jaeger"), &sent);
    let is_root =
        |span: &&Value| span["name"] == "task" && span["tags"]["subcrew.node"] == task["id"];
    let id = &sent.iter().find(is_root).unwrap()["traceId"];
    let count = sent.iter().filter(|span| span["traceId"] == *id).count();
    let search = || {
        jaeger.search(&format!(
            "service=scheduler&tag=subcrew.node:{}",
            text(&task["id"])
        ))
    };
    until("Jaeger has the whole trace", || {
        search()
            .first()
            .is_some_and(|trace| trace["spans"].as_array().unwrap().len() == count)
    });
    let [trace] = &search()[..] else {
        panic!("a task has one trace")
    };
    let spans = trace["spans"].as_array().unwrap();
    let service = |span: &Value| text(&trace["processes"][text(&span["processID"])]["serviceName"]);
    let shown: BTreeSet<_> = spans
        .iter()
        .map(|span| (service(span), text(&span["operationName"])))
        .collect();
    for expected in [
        ("scheduler", "task"),
        ("scheduler", "stage spec-review"),
        ("scheduler", "command"),
        ("implementer-runner", "invoke_agent implementer"),
        ("worktree-manager", "check"),
        ("reviewer-runner", "invoke_agent spec-reviewer"),
        ("reviewer-runner", "invoke_agent quality-reviewer"),
        ("worktree-manager", "merge"),
    ] {
        assert!(
            shown.contains(&expected),
            "{expected:?} is not in {shown:?}"
        );
    }
    for span in spans.iter().filter(|span| span["operationName"] != "task") {
        let parent = &span["references"][0]["spanID"];
        assert!(
            spans.iter().any(|it| it["spanID"] == *parent),
            "an orphan: {span}"
        );
    }
    let turns = spans
        .iter()
        .filter(|span| tag(span, "gen_ai.operation.name") == Some("invoke_agent"));
    assert!(
        turns
            .clone()
            .all(|turn| tag(turn, "subcrew.task") == Some("2"))
    );
    assert!(turns.count() >= 5);

    for name in [
        "queue.depth",
        "queue.wait",
        "stage.duration",
        "task.rounds",
        "projection.lag",
    ] {
        assert!(
            !collector.metric(&format!("subcrew.{name}")).is_empty(),
            "{name}"
        );
    }
    let lines = logs
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).expect(line));
    let traced = lines.filter(|line| line["trace_id"] == *id);
    let speakers: BTreeSet<_> = traced
        .map(|line| text(&line["service"]).to_owned())
        .collect();
    assert!(speakers.contains("implementer-runner") && speakers.contains("worktree-manager"));
}

#[test]
fn without_a_collector_nothing_complains_and_one_that_is_down_stops_nothing() {
    let mut world = World::new();
    world.run(0);
    world.subcrew(&["down"]).exits(0);
    let log = std::fs::read_to_string(world.path("state/local.log")).unwrap();
    assert!(!log.contains("WARN") && !log.contains("ERROR"), "{log}");

    let network = Network::reserve();
    world.set(
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        &format!("http://{}:4318", network.address(1)),
    );
    world.set("OTEL_BSP_SCHEDULE_DELAY", "10");
    world.write("plan.md", &plan(2, true));
    world.run(0);
    world.subcrew(&["down"]).exits(0);
}

/// The real Claude Code, with a scripted model.
#[test]
fn a_turns_model_tokens_and_cost_are_exported_and_its_words_are_not() {
    let model = Model::start(|_| Step::say("Private words.\nSTATUS: BLOCKED"));
    let network = Network::reserve();
    let collector = Collector::start(&network.address(1));
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    // All else goes to the scripted model, as a proxy.
    world.set("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    world.set("NO_PROXY", &format!("127.0.0.1,{}", network.address(1)));
    world.set(
        "OTEL_EXPORTER_OTLP_ENDPOINT",
        &format!("http://{}:4318", network.address(1)),
    );
    world.configure(&format!(
        "check = 'true'\nagent.kind = 'claude'\nagent.command = [{:?}]",
        claude()
    ));
    world.run(3);
    world.subcrew(&["down"]).exits(0);

    let spans = collector.spans();
    let turn = spans
        .iter()
        .find(|span| span["name"] == "invoke_agent implementer");
    let tags = &turn.unwrap()["tags"];
    assert_eq!(tags["gen_ai.provider.name"], "anthropic");
    assert_ne!(text(&tags["gen_ai.request.model"]), "");
    assert_eq!(
        tags["gen_ai.usage.input_tokens"],
        (INPUT_TOKENS + CACHED_TOKENS).to_string()
    );
    assert_eq!(
        tags["gen_ai.usage.output_tokens"],
        OUTPUT_TOKENS.to_string()
    );
    assert!(
        spans
            .iter()
            .all(|span| !span.to_string().contains("Private words"))
    );
    for name in ["subcrew.agent.tokens", "subcrew.agent.cost"] {
        assert!(!collector.metric(name).is_empty(), "{name}");
    }
}
