//! `subcrew mcp`, called by the real Claude Code. Its model, and the agents of the run, are scripted.

use serde_json::{Value, json};
use subcrew_tests::{
    model::{Model, Request, Step, claude},
    world::{Started, World, program, text},
};

/// Has Claude Code make the calls that `next` names, given the results so far. Returns all results.
fn converse(
    world: &mut World,
    next: impl Fn(&[Value]) -> Option<(&'static str, Value)> + Send + Sync + 'static,
) -> Vec<Value> {
    let results = |request: &Request| -> Vec<Value> {
        let read = |text: &String| {
            let mut values = serde_json::Deserializer::from_str(text).into_iter();
            // The program may add notes of its own after a result.
            values
                .next()
                .and_then(Result::ok)
                .unwrap_or(json!({ "error": text }))
        };
        request.results.iter().map(read).collect()
    };
    let model = Model::start(move |request| match next(&results(request)) {
        Some((tool, input)) => Step::tool(format!("mcp__subcrew__{tool}"), input),
        None => Step::say("Done."),
    });
    world.env.extend(model.environment(&world.path("home")));
    let servers = json!({ "mcpServers": { "subcrew": { "command": program(), "args": ["mcp"] } } });
    let servers = servers.to_string();
    let args = [
        "-p",
        "Go.",
        "--mcp-config",
        &servers,
        "--allowedTools",
        "mcp__subcrew",
    ];
    let mut command = world.command(claude(), &args);
    command.env("MCP_TIMEOUT", "120000");
    Started::new(command).wait().exits(0).says("Done.");
    results(model.requests().last().unwrap())
}

#[track_caller]
fn is_refused(result: &Value, words: &str) {
    assert!(
        result["error"]
            .as_str()
            .is_some_and(|error| error.contains(words)),
        "{result}"
    );
}

#[test]
fn claude_code_starts_and_watches_a_run_but_cannot_get_it_past_a_gate() {
    let mut world = World::new();
    world.agent("implementer*) mkdir migrations; echo 'SELECT 1;' >migrations/1.sql; say_done ;;");
    let results = converse(&mut world, |results| {
        let ask = || text(&results[2]["asks"][0]["id"]);
        let task = || text(&results[2]["tasks"][0]["id"]);
        Some(match results.len() {
            0 => (
                "run_start",
                json!({ "plan": "plan.md", "allow": ["migration"] }),
            ),
            1 => (
                "run_start",
                json!({ "plan": "plan.md", "accept_plan": true }),
            ),
            2 => ("run_wait", json!({ "seconds": 120 })),
            3 => (
                "forum_post",
                json!({ "topic": format!("issue:{}", ask()), "message": "Yes." }),
            ),
            4 => ("issues_close", json!({ "id": ask() })),
            5 => (
                "issues_undep",
                json!({ "src": ask(), "type": "blocks", "dst": task() }),
            ),
            6 => (
                "issues_update",
                json!({ "id": ask(), "remove_tags": ["kind:ask"] }),
            ),
            7 => (
                "issues_close",
                json!({ "id": task(), "outcome": "skipped" }),
            ),
            8 => ("run_status", json!({})),
            _ => return None,
        })
    });
    is_refused(&results[0], "allow");
    assert_eq!(results[1]["attached"], false);
    for refused in &results[4..8] {
        is_refused(refused, "out of scope");
    }
    for run in [&results[2], &results[8]] {
        assert_eq!(
            (text(&run["state"]), text(&run["asks"][0]["kind"])),
            ("waiting", "gate")
        );
    }
    assert_eq!(world.events("run_started")[0]["actor"], "agent:tester");

    // The run has outlived the agent that started it.
    world
        .subcrew(&["approve", text(&results[8]["asks"][0]["id"])])
        .exits(0);
    assert!(
        world
            .files(&world.wait(0))
            .contains(&"migrations/1.sql".into())
    );
}

#[test]
fn claude_code_works_through_a_graph_of_issues() {
    let mut world = World::new();
    let results = converse(&mut world, |results| {
        let id = |index: usize| text(&results[index]["id"]);
        Some(match results.len() {
            0 => ("issues_create", json!({ "title": "Root" })),
            1 => (
                "issues_create",
                json!({ "title": "First", "parent": id(0), "priority": 1 }),
            ),
            2 => (
                "issues_create",
                json!({ "title": "Second", "parent": id(0), "tags": ["a"] }),
            ),
            3 => (
                "issues_dep",
                json!({ "src": id(1), "type": "blocks", "dst": id(2) }),
            ),
            4 | 9 => ("issues_ready", json!({ "root": id(0) })),
            5 | 6 => ("issues_claim", json!({ "id": id(1) })),
            7 => (
                "forum_post",
                json!({ "topic": format!("issue:{}", id(1)), "message": "-Done" }),
            ),
            8 => ("issues_close", json!({ "id": id(1) })),
            10 => ("issues_open", json!({ "id": id(1) })),
            11 => ("issues_update", json!({ "id": id(2), "title": "Later" })),
            12 => ("issues_get", json!({ "id": &id(2)[..9] })),
            13 => ("issues_children", json!({ "id": id(0) })),
            14 => ("issues_list", json!({ "tags": ["a"], "status": "open" })),
            15 => ("issues_validate", json!({ "id": id(0), "strict": true })),
            16 => ("forum_topics", json!({})),
            17 => ("forum_read", json!({ "topic": results[16][0]["topic"] })),
            18 => ("issues_list", json!({ "limit": 0 })),
            19 => ("run_start", json!({ "plan": "missing.md" })),
            _ => return None,
        })
    });
    let titles = |index: usize| -> Vec<_> {
        let issues = results[index].as_array().unwrap().iter();
        issues.map(|issue| text(&issue["title"])).collect()
    };
    assert_eq!([4, 9, 14].map(titles), [["First"], ["Second"], ["Later"]]);
    is_refused(&results[6], "status=in_progress");
    assert_eq!(results[10]["status"], "open");
    let by_hand = world.subcrew(&["issues", "get", text(&results[2]["id"]), "--json"]);
    assert_eq!(results[12], by_hand.json());
    assert_eq!(titles(13), ["First", "Later"]);
    assert!(results[15]["faults"][0]["fault"].is_string());
    assert_eq!(results[17][0]["body"], "-Done");
    is_refused(&results[18], "limit must be 1-500");
    is_refused(&results[19], "missing.md");
}
