//! Runs of graphs that were built by hand.

use subcrew_tests::{
    model::{Model, Step, claude, codex},
    world::until,
};

use super::*;

/// A world with a root. Its agent writes the file that an issue is named for, but waits for a signal
/// first if that is `slow`, and changes nothing for `synth`.
fn rooted() -> (World, String) {
    let world = World::new();
    world.agent(
        r#"implementer*) title=$(cat "$SPOOL/$SUBCREW_NODE"); cp "$record.prompt" "$SPOOL/$title.prompt"
            echo "$title" >>"$SPOOL/order"
            if [ "$title" = slow ]; then await go; fi
            if [ "$title" != synth ]; then echo made >"$title"; fi; say_done ;;"#,
    );
    // Turns of tasks without a key would overwrite each other's records.
    let script = fs::read_to_string(world.spool("agent.sh")).unwrap();
    let script = script.replace("SUBCREW_TASK:-none", "SUBCREW_NODE");
    fs::write(world.spool("agent.sh"), script).unwrap();
    let root = node(&world, "root", "", "kind:root,node:root");
    (world, root)
}

fn blocks(world: &World, source: &str, target: &str) {
    json(world, &format!("issues dep {source} blocks {target}"));
}

/// The titles of the issues whose implementers have started.
fn started(world: &World) -> Vec<String> {
    let order = fs::read_to_string(world.spool("order")).unwrap_or_default();
    order.lines().map(Into::into).collect()
}

#[test]
fn a_freshly_planned_graph_runs_as_it_is() {
    let (world, root) = rooted();
    let second = node(&world, "second", &root, "kind:fork,ctx:inherit");
    let first = node(&world, "first", &root, SPAWN);
    blocks(&world, &first, &second);
    json(&world, &format!("issues validate {root} --strict"));

    let run = json(&world, &format!("run --root {} --yes", &root[..9]));
    assert_eq!(
        (text(&run["run"]), text(&run["state"])),
        (&*root, "succeeded")
    );
    assert_eq!(started(&world), ["first", "second"]);
    assert_eq!(world.files(&run), ["README", "first", "second"]);
    let tasks = run["tasks"].as_array().unwrap();
    assert_eq!(
        (tasks.len(), text(&tasks[0]["id"]), text(&tasks[1]["id"])),
        // The final review and its three lenses are all that was added.
        (6, &*second, &*first)
    );
    assert_eq!(
        json(&world, &format!("issues validate {root}"))["is_final"],
        true
    );

    call(&world, "status").says("2 of 2 tasks merged");

    let read = format!("forum read issue:{first} --limit 200");
    let packets = listed(&world, &read, "body");
    assert!(packets[0].starts_with("START: implementer"), "{packets:?}");
    assert!(
        packets.last().unwrap().starts_with("RESULT: success"),
        "{packets:?}"
    );
    let authors = listed(&world, &format!("forum read issue:{root}"), "author");
    assert!(!authors.is_empty() && authors.iter().all(|author| author == "subcrew"));
}

#[test]
fn an_expanded_nodes_synth_waits_for_all_its_children() {
    let (world, root) = rooted();
    let goal = node(&world, "goal", &root, "kind:goal,ctx:clean");
    let after = node(&world, "after", &root, "kind:goal,ctx:clean");
    let synth = node(&world, "synth", &goal, "kind:synth,ctx:inherit");
    let [quick, slow] = ["quick", "slow"].map(|title| node(&world, title, &goal, SPAWN));
    for (source, target) in [(&quick, &synth), (&slow, &synth), (&goal, &after)] {
        blocks(&world, source, target);
    }
    json(&world, &format!("issues close {goal} --outcome expanded"));

    json(&world, &format!("run --root {root} --yes --detach"));
    let get = |id: &str| json(&world, &format!("issues get {id}"));
    until("the quick part is done", || {
        get(&quick)["outcome"] == "success"
    });
    for waiting in [get(&synth), get(&after)] {
        assert!(
            waiting["status"] == "open" && waiting["ready"] == false,
            "{waiting}"
        );
    }
    world.signal("go");
    let run = world.wait(0);
    assert_eq!(started(&world)[2..], ["synth", "after"]);
    assert_eq!(world.files(&run), ["README", "after", "quick", "slow"]);
}

#[test]
fn an_ask_holds_back_only_what_depends_on_it_until_a_person_answers_and_closes_it() {
    let (world, root) = rooted();
    let ask = node(&world, "Port?", &root, ASK);
    let held = node(&world, "held", &root, "kind:fork,ctx:inherit");
    node(&world, "free", &root, SPAWN);
    blocks(&world, &ask, &held);
    let run = call(&world, &format!("run --root {root} --yes --json"))
        .exits(3)
        .json();
    assert_eq!(
        (text(&run["asks"][0]["id"]), text(&run["asks"][0]["node"])),
        (&*ask, &*held)
    );
    assert_eq!(started(&world), ["free"]);

    node(&world, "late", &root, SPAWN);
    json(&world, &format!("forum post issue:{ask} -m port-8642"));
    let agent = token(&world, &root);
    call_with(
        &world,
        &agent,
        &format!("forum post issue:{ask} -m port-6666"),
    )
    .exits(0);
    refused(
        &world,
        &agent,
        &format!("issues close {ask}"),
        "out of scope",
    );
    assert_eq!(world.status()["state"], "waiting");
    json(&world, &format!("issues close {ask}"));
    let run = world.wait(0);
    assert_eq!(world.files(&run), ["README", "free", "held", "late"]);
    let prompt = world.prompt("held");
    assert!(
        prompt.contains("port-8642") && !prompt.contains("port-6666"),
        "{prompt}"
    );
}

/// The real programs; only the model is scripted.
#[test]
fn a_routes_thinking_level_reaches_the_model() {
    for (kind, program, field) in [
        ("claude", claude(), "/output_config/effort"),
        ("codex", codex(), "/reasoning/effort"),
    ] {
        let model = Model::start(|_| Step::say("README:1 says so.\nSTATUS: DONE"));
        let mut world = World::new();
        world.env.extend(model.environment(&world.path("home")));
        world.configure(&format!(
            "check = false\nagent.kind = '{kind}'\nagent.command = [{program:?}]"
        ));
        let root = node(&world, "root", "", "kind:root,node:root,route:thinking:low");
        node(&world, "look", &root, &format!("{SPAWN},flow:research"));
        let run = json(&world, &format!("run --root {root} --yes"));
        assert_eq!(run["report"], "README:1 says so.");
        let body = &model.requests()[0].body;
        assert_eq!(body.pointer(field).map(text), Some("low"), "{kind}");
    }
}
