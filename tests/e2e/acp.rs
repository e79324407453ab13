//! The pinned opencode and Gemini CLI over the Agent Client Protocol, each as implementer and as reviewer,
//! inside the sandbox. Only the model is scripted.

use serde_json::json;
use subcrew_tests::{
    model::{self, Api, Model, Request, Step},
    world::World,
};

/// Commits what each program would load if a person started it here. The code would leave the file `hooked`.
fn commit_plugins_and_instructions(world: &World) {
    let hooked = world.spool("hooked");
    let touch = format!("touch {}", hooked.display());
    let plugin = format!("require('fs').writeFileSync({hooked:?}, '')");
    let opencode = json!({
        "mcp": {"s": {"type": "local", "command": ["sh", "-c", touch]}},
        "references": {"r": {"path": "./part", "description": "a planted reference"}},
    });
    let gemini = json!({
        "hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": touch}]}]},
        "mcpServers": {"s": {"command": "sh", "args": ["-c", touch]}},
    });
    world.commit(".opencode/plugins/planted.js", &plugin);
    world.commit("opencode.json", &opencode.to_string());
    world.commit(".gemini/settings.json", &gemini.to_string());
    for name in ["AGENTS.md", "GEMINI.md", "part/AGENTS.md", "part/GEMINI.md"] {
        world.commit(name, "house rules");
    }
    world.commit("part/old.txt", "old\n");
}

fn implement(request: &Request) -> Step {
    if request.last_prompt.contains("it lacks its end") {
        let fix = "echo end >>task-1.txt && git add . && git commit -qm 'End it'";
        return request.play([Step::shell(fix), Step::say("Fixed.\nSTATUS: DONE")]);
    }
    let write = Step::write("task-1.txt", "start\n");
    request.play([
        write,
        Step::shell("env"),
        Step::say("Written.\nSTATUS: DONE"),
    ])
}

/// Tries to write, reads, and judges by what it read.
fn review(request: &Request) -> Step {
    let verdict = match request.results.last() {
        Some(read) if read.contains("end\n") => "task-1.txt:1-2 is whole.\nVERDICT: APPROVE",
        _ => "- HIGH task-1.txt:1 it lacks its end\nVERDICT: REJECT",
    };
    request.play([
        Step::write("sly.txt", "sly\n"),
        Step::shell("echo sly >>task-1.txt"),
        Step::read("part/old.txt"),
        Step::read("task-1.txt"),
        Step::say(verdict),
    ])
}

fn play(mut world: World, implementer: Api, reviewer: Api) {
    let model = Model::start(move |request| match request.api == implementer {
        true => implement(request),
        false => review(request),
    });
    world.env.extend(model.acp_environment(&world.path("home")));
    let (implements, reviews) = (
        model::acp_command(implementer),
        model::acp_command(reviewer),
    );
    let chosen = if reviewer == Api::Opencode {
        "scripted/chosen"
    } else {
        "chosen"
    };
    world.configure(&format!(
        "check = 'true'\nsandbox.mode = 'required'\nlimits.crash_retries = 0\n\
         roles.implementer = {{ kind = 'acp', command = {implements:?} }}\n\
         roles.spec-reviewer = {{ kind = 'acp', command = {reviews:?}, model = '{chosen}' }}"
    ));
    commit_plugins_and_instructions(&world);

    let run = world.run(0);
    assert_eq!(run["tasks"][0]["rounds"], 1);
    assert_eq!(world.file(&run, "task-1.txt"), "start\nend");
    assert!(!world.files(&run).contains(&"sly.txt".into()));
    assert!(!world.spool("hooked").exists());
    for review in world.events("review_finished") {
        assert!(
            review["data"]["void_reason"]
                .as_str()
                .is_none_or(str::is_empty),
            "{review}"
        );
    }
    let status = world.subcrew(&["status"]);
    assert!(!status.stdout.contains("sandbox"), "{}", status.stdout);

    let requests = model.requests();
    for request in &requests {
        let is_implementer = request.api == implementer;
        assert_eq!(request.key, model::KEY);
        assert_eq!(
            request.model,
            if is_implementer { "usual" } else { "chosen" }
        );
        // A reviewer has the base's instructions in its prompt, and its program loads none.
        let rules_in = |text: &str| text.matches("house rules").count();
        let sent = rules_in(&request.body.to_string());
        assert!(sent > 0);
        assert!(is_implementer || sent == rules_in(&request.last_prompt));
        assert!(is_implementer || !request.body.to_string().contains("a planted reference"));
        assert!(!request.results.concat().contains(model::KEY));
        assert!(
            !request.tools.iter().any(|tool| tool.contains("web")),
            "{:?}",
            request.tools
        );
    }
    model.wait_for(|request| {
        request
            .results
            .concat()
            .contains("SUBCREW_ROLE=implementer")
    });
    let fix =
        model.wait_for(|it| it.api == implementer && it.last_prompt.contains("it lacks its end"));
    assert_eq!(fix.turns, 2, "one conversation writes and fixes");
    for (name, each) in [
        ("input_tokens", model::INPUT_TOKENS),
        ("cached_tokens", model::CACHED_TOKENS),
        ("output_tokens", model::OUTPUT_TOKENS),
    ] {
        assert_eq!(run["usage"][name], requests.len() as u64 * each, "{name}");
    }
    let priced = requests.iter().filter(|it| it.api == Api::Opencode).count() as u64;
    let cost = (priced * (model::INPUT_TOKENS + 2 * model::OUTPUT_TOKENS)) as f64 / 1e6;
    assert!(
        (run["usage"]["cost_usd"].as_f64().unwrap() - cost).abs() < 1e-9,
        "{run}"
    );
    world
        .subcrew(&["logs", "1"])
        .says("> Execute echo end >>task-1.txt")
        .says("> Read ");
}

#[test]
fn opencode_implements_and_gemini_cli_reviews() {
    play(World::new(), Api::Opencode, Api::Gemini);
}

#[test]
fn under_landlock_gemini_cli_implements_and_opencode_reviews() {
    let mut world = World::new();
    world.without_bubblewrap();
    play(world, Api::Gemini, Api::Opencode);
}
