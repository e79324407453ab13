//! A run that goes well, and what a user can see of it.

use std::fs;

use serde_json::json;
use subcrew_tests::world::{World, plan, text, until};

#[test]
fn each_task_is_implemented_reviewed_twice_and_merged_in_order() {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    world.agent("'implementer 2 0') test -f task-1.txt; echo 'No review is needed.'; implement ;;");
    let run = world.run(0);

    let task = |n| {
        ["implementer", "spec-reviewer", "quality-reviewer"].map(|role| format!("{role} {n} 0"))
    };
    let lenses = ["final-reviewer none 0"; 3].map(String::from);
    assert_eq!(world.turns(), [task(1), task(2), lenses].concat());
    let branch = text(&run["branch"]);
    assert_eq!(branch, format!("subcrew/{}", text(&run["run"])));
    assert_eq!(run["head"], world.git(&["rev-parse", branch]));
    assert_eq!(
        (&run["state"], &run["asks"]),
        (&json!("succeeded"), &json!([]))
    );
    let tasks = run["tasks"].as_array().unwrap();
    let summary: Vec<_> = tasks
        .iter()
        .map(|t| json!([t["key"], t["stage"], t["outcome"], t["rounds"]]))
        .collect();
    let closed = |key| json!([key, "closed", "success", 0]);
    assert_eq!(
        summary,
        [Some("1"), Some("2"), None, None, None, None].map(closed)
    );

    let trailer = |key| format!("%(trailers:key=Subcrew-{key},valueonly,separator=)");
    let format = format!(
        "--format={} {} {} %P",
        trailer("Task"),
        trailer("Node"),
        trailer("Reviewed")
    );
    let history = world.git(&[
        "log",
        "--first-parent",
        "--reverse",
        &format,
        &format!("main..{branch}"),
    ]);
    assert_eq!(history.lines().count(), 2);
    for (line, task) in history.lines().zip(tasks) {
        let [key, node, reviewed, _, second_parent] = line.split(' ').collect::<Vec<_>>()[..]
        else {
            panic!("not a merge with trailers: {line}");
        };
        assert_eq!(
            (key, node, reviewed),
            (text(&task["key"]), text(&task["id"]), second_parent)
        );
    }
}

#[test]
fn an_agent_gets_its_own_brief_its_variables_and_the_environment_of_the_run() {
    let mut world = World::new();
    world.subcrew(&["up"]).exits(0);
    world.set("FROM_THE_SHELL", "unlogged-value");
    world.write("plan.md", &plan(2, false));
    world.configure("check = 'echo \"check saw ${FROM_THE_SHELL%-*}\"'");
    world.run(0);

    let brief = world.prompt("implementer.2.0.1");
    for wanted in [
        "Words of part 2.",
        "a shared goal",
        "task-2.txt",
        "Report of 1.",
    ] {
        assert!(brief.contains(wanted), "{wanted} is not in {brief}");
    }
    assert!(
        !brief.contains("Words of part 1.") && !brief.contains("plan.md"),
        "{brief}"
    );
    let review = world.prompt("spec-reviewer.2.0.1");
    for wanted in ["Words of part 2.", "+implementer 2 0", "check saw unlogged"] {
        assert!(review.contains(wanted), "{wanted} is not in {review}");
    }
    let variable = |turn, name| world.variable(turn, name).unwrap();
    assert_eq!(
        variable("implementer.1.0.1", "FROM_THE_SHELL"),
        "unlogged-value"
    );
    assert_eq!(
        variable("implementer.1.0.1", "SUBCREW_BASE"),
        world.git(&["rev-parse", "main"])
    );
    assert_eq!(variable("implementer.1.0.1", "SUBCREW_TIER"), "standard");
    assert_eq!(variable("spec-reviewer.1.0.1", "SUBCREW_TIER"), "strong");
    let log = world.subcrew(&["events", "--json"]).exits(0).stdout;
    assert!(!log.contains("unlogged-value"));
}

#[test]
fn the_users_dirty_checkout_index_stash_and_branches_are_untouched() {
    let world = World::new();
    world.git(&["branch", "other"]);
    world.write("README", "stashed\n");
    world.git(&["stash", "-q"]);
    world.write("staged.txt", "staged\n");
    world.git(&["add", "staged.txt"]);
    world.write("README", "edited\n");
    world.write("task-1.txt", "mine, untracked\n");
    let state = || {
        let files = [
            "README",
            "task-1.txt",
            "plan.md",
            ".git/index",
            ".git/HEAD",
            ".git/config",
        ];
        let refs = world.git(&[
            "for-each-ref",
            "refs/heads/main",
            "refs/heads/other",
            "refs/stash",
        ]);
        let status = world.git(&["--no-optional-locks", "status", "--porcelain", "--ignored"]);
        (
            files.map(|name| fs::read(world.path("repo").join(name)).unwrap()),
            refs,
            status,
        )
    };
    let before = state();
    let run = world.run(0);

    assert!(state() == before);
    let branches = world.git(&["branch", "--format=%(refname:short)"]);
    assert_eq!(branches, format!("main\nother\n{}", text(&run["branch"])));
    assert_eq!(world.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(world.files(&run), ["README", "task-1.txt"]);
    assert_eq!(world.file(&run, "README"), "A project.");
}

#[test]
fn eight_independent_tasks_run_at_once() {
    let world = World::new();
    world.write("plan.md", &plan(8, true));
    world.configure("check = 'true'\nlimits.agents = 8");
    world.agent(
        "implementer*) signal $task; for n in 1 2 3 4 5 6 7 8; do await $n; done; implement ;;",
    );
    let run = world.run(0);
    assert_eq!(world.files(&run).len(), 9);
    assert_eq!(world.git(&["branch"]).lines().count(), 2);
}

#[test]
fn an_unchanged_plan_attaches_and_a_new_one_of_the_same_name_runs_whole() {
    let world = World::new();
    world.agent("implementer*) await go; implement ;;");
    world.detach();
    let first = world.status()["run"].clone();
    let attached = world.start(&["run", "plan.md", "--yes", "--json"]);
    until("it has attached", || {
        attached.stderr().contains(text(&first))
    });
    world.signal("go");
    assert_eq!(attached.wait().exits(0).json()["run"], first);

    let second = plan(1, false).replace("Words", "Other words");
    world.write("plan.md", &second);
    assert_ne!(world.run(0)["run"], first);
    assert!(world.prompt("implementer.1.0.2").contains("Other words"));
    assert_eq!(
        fs::read_to_string(world.path("repo/plan.md")).unwrap(),
        second
    );
}

#[test]
fn show_logs_and_events_tell_what_happened() {
    let world = World::new();
    world.agent("'spec-reviewer 1 0') reject 'it lacks a greeting' ;;\n'implementer 1 1') echo early words; await go; implement ;;");
    world.detach();
    until("the fix has begun", || world.turns().len() == 3);
    let following = world.start(&["logs", "1", "-f"]);
    until("the transcript is live", || {
        following.stdout().contains("early words")
    });
    world.signal("go");
    following.wait().exits(0).says("VERDICT: APPROVE");
    world.wait(0);

    let shown = world.subcrew(&["show", "1"]).exits(0);
    shown
        .says("Words of part 1.")
        .says("+implementer 1 1")
        .says("it lacks a greeting");
    let merge = &world.events("merge_accepted")[0];
    let keys: Vec<_> = merge.as_object().unwrap().keys().collect();
    assert_eq!(
        keys,
        ["seq", "time", "type", "run", "node", "actor", "data"]
    );
    assert_eq!(world.events("run_started")[0]["actor"], "user:tester");
    world
        .subcrew(&["show", &text(&merge["node"])[..9]])
        .exits(0);
    world.subcrew(&["show", "sc-"]).exits(2).says("ambiguous");
    world.subcrew(&["show", "7"]).exits(2);
}

#[test]
fn a_plan_with_nothing_left_starts_no_agent() {
    let world = World::new();
    world.write(
        "plan.md",
        "# Done\n\n### Task 1: A\n\n- [x] **Step 1:** it\n",
    );
    world
        .subcrew(&["run", "plan.md", "--yes"])
        .exits(0)
        .says("othing");
    assert_eq!(world.turns(), [""; 0]);
}

#[test]
fn a_prompt_template_can_be_replaced() {
    let world = World::new();
    world.write("prompts/implementer.md", "House rules.\n{{ brief }}");
    world.configure("check = false\nprompts = 'prompts'");
    world.run(0);
    let prompt = world.prompt("implementer.1.0.1");
    assert!(prompt.starts_with("House rules.") && prompt.contains("Words of part 1."));
}

#[test]
fn the_demo_shows_a_rejection_and_its_fix_and_leaves_nothing_running() {
    let mut world = World::bare();
    world.set("TMPDIR", &world.env["SPOOL"].clone());
    world
        .subcrew(&["demo"])
        .exits(0)
        .says("scripted")
        .says("reject")
        .says("succeeded");
    assert_eq!(world.processes(), []);
}

#[test]
fn what_the_users_own_git_ignores_is_not_committed() {
    let world = World::new();
    std::fs::create_dir_all(world.path("home/.config/git")).unwrap();
    std::fs::write(world.path("home/.config/git/ignore"), "\u{feff}*.junk\r\n").unwrap();
    world.write(".git/info/exclude", "*.local\n!kept.junk");
    world.agent("implementer*) touch a.junk b.local kept.junk; implement ;;");
    let run = world.run(0);
    assert_eq!(world.files(&run), ["README", "kept.junk", "task-1.txt"]);
}
