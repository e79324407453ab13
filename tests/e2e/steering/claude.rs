//! A week's changes of mind in one run, with the real Claude Code. Only the model is scripted.

use std::fs;

use subcrew_tests::{
    model::{Model, Request, Step, claude},
    world::{World, text},
};

use super::{edit, task};

const PLAN: &str = "# Greetings

**Goal:** greet people in their own language.

### Task 1: English
Write `hello` into `en.txt`.

### Task 2: French
Write `bonjour` into `fr.txt`.

### Task 3: German
Write `hallo` into `de.txt`.

### Task 4: Welsh
Write `helo` into `cy.txt`.
";

fn is_implementer(request: &Request) -> bool {
    request.first_prompt.starts_with("You are implementing")
}

/// The word and the file of the last "Write `word` into `file`" in the task's own text.
fn wish(request: &Request) -> Option<(String, String)> {
    let brief = request.first_prompt.split("</brief>").next()?;
    let brief = brief.split("</task>").next()?;
    let (word, rest) = brief.rsplit_once("Write `")?.1.split_once("` into `")?;
    Some((word.into(), rest.split_once('`')?.0.into()))
}

fn implementer(request: &Request) -> Step {
    let done = Step::say("I did it.\nSTATUS: DONE");
    if request
        .first_prompt
        .contains("<brief>\n# Resolve the conflicts")
    {
        return request.play([Step::shell("printf 'hello\\nhi\\n' >en.txt"), done]);
    }
    let (word, file) = wish(request).unwrap();
    let is_told = request.last_prompt.contains("Say salut too");
    match &*file {
        "fr.txt" if is_told => request.play([Step::shell("echo salut >>fr.txt"), done]),
        // It is still thinking when its owner looks in.
        "fr.txt" => request.play([Step::shell("echo bonjour >fr.txt"), Step::Hang]),
        "cy.txt" => Step::say("I know no Welsh.\nSTATUS: BLOCKED"),
        _ => request.play([Step::shell(format!("echo '{word}' >>{file}")), done]),
    }
}

fn reviewer(request: &Request) -> Step {
    let (_, rest) = request.first_prompt.split_once("+++ b/").unwrap();
    let file = rest.lines().next().unwrap();
    let verdict = Step::say(format!("{file}:1 is right.\nVERDICT: APPROVE"));
    request.play([Step::read(file), verdict])
}

#[test]
fn a_run_is_reworded_redirected_mended_synced_finished_and_revised() {
    let model = Model::start(|request| match is_implementer(request) {
        true => implementer(request),
        false => reviewer(request),
    });
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    world.write("plan.md", PLAN);
    world.configure(&format!(
        "check = 'true'\nagent.kind = 'claude'\nagent.command = [{:?}]",
        claude()
    ));
    world.detach();
    model.wait_for(|it| it.first_prompt.contains("`bonjour`") && it.results.len() == 1);
    let run = world.status();
    let id = text(&run["run"]);

    edit(&world, "plan.md", "`hallo`", "`guten Tag`");
    let spanish = "`cy.txt`.\n\n### Task 5: Spanish\nWrite `hola` into `es.txt`.\n";
    edit(&world, "plan.md", "`cy.txt`.\n", spanish);
    edit(&world, "subcrew.toml", "'true'", "'test -s en.txt'");
    (world.subcrew(&["amend", "--yes"]).exits(0))
        .says("Task 3 (reworded)")
        .says("Task 5 (added)")
        .says("test -s en.txt");
    let told = ["tell", &task(&run, "2"), "Say salut too.", "--now"];
    world.subcrew(&told).exits(0);
    world.subcrew(&["wait"]).exits(3).says("I know no Welsh.");

    let worktree = world.subcrew(&["take", &task(&run, "4")]).exits(0).stdout;
    fs::write(format!("{}/cy.txt", worktree.trim_end()), "helo\n").unwrap();
    world.subcrew(&["submit", &task(&run, "4")]).exits(0);
    let ended = world.wait(0);
    assert_eq!(world.file(&ended, "fr.txt"), "bonjour\nsalut");
    assert_eq!(world.file(&ended, "de.txt"), "guten Tag");
    assert_eq!(world.file(&ended, "es.txt"), "hola");
    world.subcrew(&["report"]).exits(0).says("user:tester");

    world.commit("en.txt", "hi\n");
    world
        .subcrew(&["status"])
        .says("main has 1 commit that the run lacks");
    let sync = format!("subcrew sync {id}");
    world.subcrew(&["finish", "--merge"]).exits(1).says(&sync);
    world.subcrew(&["sync"]).exits(0);
    world.subcrew(&["verify"]).exits(0);
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.subcrew(&["verify"]).exits(0);

    for wish in ["Write `ciao` into `it.txt`.", "Write `hey` into `en.txt`."] {
        let ending = world.subcrew(&["revise", wish]).exits(0).stdout;
        assert!(!ending.contains("has moved"), "{ending}");
        world.subcrew(&["verify"]).exits(0);
    }
    world.subcrew(&["finish", "--merge"]).exits(0);
    world.subcrew(&["verify"]).exits(0);
    assert_eq!(
        world.sh("cat en.txt it.txt cy.txt"),
        "hello\nhi\nhey\nciao\nhelo"
    );

    let mut merged = Vec::new();
    for line in world.subcrew(&["events", "--json"]).stdout.lines() {
        let event: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(
            event["type"] != "job_requested" || !merged.contains(&event["node"]),
            "a merged task got another job: {line}"
        );
        merged.extend((event["type"] == "merge_accepted").then(|| event["node"].clone()));
    }
    assert_eq!(merged.len(), 8);
}
