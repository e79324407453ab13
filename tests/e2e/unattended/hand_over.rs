//! Two installations that share nothing but a git remote.

use serde_json::{Value, json};
use subcrew_tests::world::{World, plan, text};

use super::{MIGRATES, add_origin, checked_out, standings};

const FILE: &str = ".subcrew/handoff.json";

/// Another home with another clone.
fn colleague(origin: &str) -> World {
    let world = World::bare();
    world.git(&["init", "-q", "-b", "main"]);
    world.git(&["config", "user.name", "Test"]);
    world.git(&["config", "user.email", "test@example.com"]);
    world.git(&["remote", "add", "origin", origin]);
    world.git(&["pull", "-q", "origin", "main"]);
    world
}

fn hand_over(world: &World) -> String {
    world
        .subcrew(&["handoff"])
        .exits(0)
        .stdout
        .trim_end()
        .into()
}

/// Makes the branch `edited`: the hand-over with another file.
fn rewrite(world: &World, branch: &str, edit: impl Fn(&mut Value)) {
    world.git(&["fetch", "-q", "origin", branch]);
    world.git(&["switch", "-qC", "edited", "FETCH_HEAD"]);
    let mut file = serde_json::from_str(&checked_out(world, FILE).unwrap()).unwrap();
    edit(&mut file);
    world.commit(FILE, &file.to_string());
    world.git(&["switch", "-q", "main"]);
}

/// Makes `edited` a forgery of the whole commit, and not of its file alone.
fn drop_trailers(world: &World, branch: &str) {
    let parents = world.git(&["rev-parse", &format!("origin/{branch}^@")]);
    let file = world.git(&["show", &format!("edited:{FILE}")]);
    let file: Value = serde_json::from_str(&file).unwrap();
    let head = text(&file["head"]);
    let message = format!("Hand over\n\nSubcrew-Head: {head}\nSubcrew-Finished: 0 of 1");
    let mut forge = vec!["commit-tree", "edited^{tree}", "-m", &message];
    forge.extend(parents.lines().flat_map(|parent| ["-p", parent]));
    world.git(&["branch", "-f", "edited", &world.git(&forge)]);
}

#[test]
fn a_run_that_is_handed_over_after_its_first_task_is_finished_elsewhere() {
    let first = World::new();
    let second = colleague(&add_origin(&first));
    first.write("plan.md", &plan(3, false));
    first.agent("'implementer 2 0') echo 'Half done.' >half.txt; hang ;;");
    first.detach();
    first.await_signal("hanging");
    let branch = hand_over(&first);
    let stopped = first.wait(3);
    assert!(text(&stopped["reason"]).contains(&branch));
    first.subcrew(&["down"]).exits(0);

    let run = second
        .subcrew(&["pickup", &branch, "--json"])
        .exits(0)
        .json();
    assert_eq!(
        second.files(&run),
        [
            "README",
            "half.txt",
            "task-1.txt",
            "task-2.txt",
            "task-3.txt"
        ]
    );
    let mut turns = second.turns();
    turns.retain(|turn| turn.starts_with("implementer") || turn.contains(" 1 "));
    assert_eq!(turns, ["implementer 2 0", "implementer 3 0"]);
    assert!(
        second
            .prompt("implementer.2.0.1")
            .contains("Words of part 2.")
    );
    let commits = second.subcrew(&["verify", "--json"]).exits(0).json()["commits"].take();
    assert_eq!(
        [0, 1, 2].map(|i| text(&commits[i]["finding"])),
        ["inherited", "proven", "proven"]
    );
    assert_eq!(commits[0]["commit"], stopped["head"]);
}

#[test]
fn an_open_gate_stays_open_whatever_the_file_says() {
    let first = World::new();
    let origin = add_origin(&first);
    first.agent(MIGRATES);
    first.run(3);
    let branch = hand_over(&first);
    first.subcrew(&["down"]).exits(0);

    let second = colleague(&origin);
    let stops = |branch: &str| {
        let run = second
            .subcrew(&["pickup", branch, "--json"])
            .exits(3)
            .json();
        let ask = &run["asks"][0];
        assert_eq!(
            (&ask["kind"], &ask["risks"]),
            (&json!("gate"), &json!(["migration"]))
        );
        second.subcrew(&["cancel"]).exits(0);
        run
    };
    let run = stops(&format!("origin/{branch}"));
    assert_eq!(standings(&run), ["gate"]);
    let (_, diff) = text(&run["asks"][0]["question"])
        .split_once("git diff ")
        .unwrap();
    assert!(second.git(&["diff", diff]).contains("+ALTER TABLE"));

    rewrite(&second, &branch, |file| {
        (file["allow"], file["tasks"][0]["risks"]) = (json!(["migration"]), json!([]));
    });
    assert_eq!(standings(&stops("edited")), ["gate"]);
    assert_eq!(second.turns(), [""; 0], "the gate stands before the task");
    drop_trailers(&second, &branch);
    assert_eq!(standings(&stops("edited")), ["gate"]);

    // It passes the unmerged work off as finished, and then as what the run had started from.
    for fields in [&["head"][..], &["head", "base"]] {
        rewrite(&second, &branch, |file| {
            let saved = file["tasks"][0]["progress"]["saved"].clone();
            file["tasks"][0] = json!({"key": "1", "finished": true, "progress": {"merge": saved}});
            fields.iter().for_each(|field| file[field] = saved.clone());
        });
        second
            .subcrew(&["pickup", "edited"])
            .exits(2)
            .says("task 1 was handed over with a gate on migration");
        drop_trailers(&second, &branch);
        let run = second
            .start(&["pickup", "edited", "--yes", "--json"])
            .wait()
            .exits(3)
            .json();
        assert_eq!(run["asks"][0]["risks"], json!(["migration"]));
        second.start(&["cancel"]).wait().exits(0);
        second.subcrew(&["verify"]).exits(1);
        second.subcrew(&["finish", "--discard"]).exits(0);
    }
}

#[test]
fn a_wrong_hand_over_is_refused_with_its_cause() {
    let world = World::new();
    let base = world.git(&["rev-parse", "HEAD"]);
    let refused = |branch, cause| {
        world
            .subcrew(&["pickup", "--yes", "--", branch])
            .exits(2)
            .says(cause)
    };
    refused("nowhere", "there is no branch nowhere");
    refused("a:b", "no branch's name");
    refused("main", "has no .subcrew/handoff.json");
    let file = |head: &str, task| json!({"base": base, "head": head, "tasks": [task]}).to_string();
    for (text, cause) in [
        ("{\n\"base\": ".into(), "line 2"),
        (
            file("main", json!({"key": "1", "text": "Do."})),
            "`head` is not",
        ),
        (
            file(&"a".repeat(40), json!({"key": "1", "text": "Do."})),
            "not in the history",
        ),
        (
            file(&base, json!({"key": "1", "text": "Do.", "risks": ["none"]})),
            "no risk class",
        ),
    ] {
        world.commit(FILE, &text);
        refused("main", cause);
    }
    assert_eq!(world.processes(), []);
}
