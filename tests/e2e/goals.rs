//! The planner and what it brings: goals, research, questions, expansion and phases.
//!
//! The agent is scripted.

mod claude;

use std::fs;

use serde_json::Value;
use subcrew_tests::world::{World, ask, plan, text};

const RESEARCH: &str = "# Questions

### Task 1: Who reads it?
**Kind:** research
**Depends on:** none

### Task 2: Who writes it?
**Kind:** research
**Depends on:** none
";

/// Leaves a text for the scripted agent's `reply`.
fn prepare(world: &World, name: &str, reply: &str) {
    fs::write(world.spool(name), reply).unwrap();
}

#[track_caller]
fn holds(text: &str, present: &[&str], absent: &[&str]) {
    for words in present {
        assert!(text.contains(words), "{words:?} is not in:\n{text}");
    }
    for words in absent {
        assert!(!text.contains(words), "{words:?} is in:\n{text}");
    }
}

#[test]
fn the_planner_answers_from_the_plan_and_passes_on_what_it_does_not_settle() {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    world.agent(
        "'implementer 1 0') if [ $try = 3 ]; then implement; else echo \"Question $try?\"; echo 'STATUS: NEEDS_CONTEXT'; fi ;;
        'planner 1 0') if [ $try = 1 ]; then echo 'Port 80.'; echo 'STATUS: ANSWERED'; else usual; fi ;;",
    );
    let run = world.run(3);
    assert_eq!(run["asks"][0]["question"], "Question 2?");
    let asked = "planner.1.0.1";
    holds(
        &world.prompt(asked),
        &["Question 1?", "Words of part 2"],
        &[],
    );
    assert_eq!(world.variable(asked, "SUBCREW_PURPOSE").unwrap(), "answer");
    assert_eq!(world.variable(asked, "SUBCREW_TIER").unwrap(), "strong");

    world.subcrew(&["answer", ask(&run), "Use TLS."]).exits(0);
    world.wait(0);
    for turn in ["implementer.1.0.3", "spec-reviewer.1.0.1"] {
        let rulings = [
            "by=\"the planner\"",
            "Port 80.",
            "by=\"a person\"",
            "Use TLS.",
        ];
        holds(
            &world.prompt(turn),
            &rulings,
            &["Words of part 2", "plan.md"],
        );
    }
    world.subcrew(&["show", "1"]).exits(0).says("Port 80.");
}

#[test]
fn a_task_is_divided_within_the_limits_and_its_join_waits_for_every_part() {
    let world = World::new();
    world.write("plan.md", &plan(2, false).replace("task-1.txt", "parts/"));
    let parts =
        |count| (1..=count).map(|n| format!("### Task {n}: Piece {n}\nText of piece {n}.\n\n"));
    prepare(&world, "expansion.0", &parts(13).collect::<String>());
    prepare(
        &world,
        "expansion.1",
        "### Task 1: Stray\n**Files:** `other.txt`\n",
    );
    prepare(&world, "expansion.2", &parts(2).collect::<String>());
    world.agent(
        "'implementer 1 '*) echo draft >draft; reply expansion.$SUBCREW_ROUND EXPAND ;;
        'implementer 1.'*) mkdir -p parts; echo $task >parts/$task; say_done ;;",
    );
    let run = world.run(0);
    holds(&world.prompt("implementer.1.0.1"), &["2 to 12 parts"], &[]);
    holds(
        &world.prompt("implementer.1.1.1"),
        &["13 parts, and the limit is 12"],
        &[],
    );
    holds(
        &world.prompt("implementer.1.2.1"),
        &["declares other.txt"],
        &[],
    );
    holds(
        &world.prompt("implementer.1.2.0.1"),
        &[
            "Text of piece 2",
            "- `parts/`",
            "Words of part 1",
            "a shared goal",
            "Report of 1.1",
        ],
        &["Text of piece 1", "Words of part 2"],
    );
    holds(
        &world.prompt("spec-reviewer.none.0.1"),
        &["join reviewer", "Words of part 1", "parts/1.2"],
        &[],
    );
    holds(
        &world.prompt("implementer.2.0.1"),
        &["Report of 1.1", "Report of 1.2"],
        &[],
    );

    let way = |key| {
        ["implementer", "spec-reviewer", "quality-reviewer"].map(|role| format!("{role} {key} 0"))
    };
    let join = ["spec-reviewer none 0".into()];
    assert_eq!(
        world.turns()[3..13],
        [&way("1.1")[..], &way("1.2"), &join, &way("2")].concat()
    );
    assert_eq!(run["tasks"][0]["outcome"], "expanded");
    assert_eq!(
        world.files(&run),
        ["README", "parts/1.1", "parts/1.2", "task-2.txt"]
    );
    world
        .subcrew(&["report"])
        .exits(0)
        .says("3 of 3 tasks merged");
}

#[test]
fn a_task_hears_of_its_dependencies_and_of_an_earlier_phase_only_its_summary() {
    let world = World::new();
    world.write(
        "plan.md",
        "# Phases\n\n## Phase 1: Ground\n\n### Task 1: A\n\n### Task 2: B\n**Depends on:** Task 1\n\n\
         ### Task 3: C\n**Depends on:** none\n\n## Phase 2: Roof\n\n### Task 4: D\n",
    );
    world.run(0);
    holds(&world.prompt("implementer.2.0.1"), &["Report of 1"], &[]);
    holds(&world.prompt("spec-reviewer.2.0.1"), &[], &["Report of"]);
    holds(&world.prompt("implementer.3.0.1"), &[], &["Report of"]);
    holds(
        &world.prompt("ops.none.0.1"),
        &["Report of 1", "Report of 3"],
        &[],
    );
    assert_eq!(
        world.variable("ops.none.0.1", "SUBCREW_TIER").unwrap(),
        "small"
    );
    holds(
        &world.prompt("implementer.4.0.1"),
        &["Summary of the phase."],
        &["Report of"],
    );
    let head = &world.events("phase_ended")[0]["data"]["head"];
    assert_eq!(
        world.variable("implementer.4.0.1", "SUBCREW_BASE").unwrap(),
        text(head)
    );
}

#[test]
fn an_invalid_plan_goes_back_once_with_its_fault_and_then_a_person_is_asked() {
    let world = World::new();
    prepare(&world, "bad", "### Task 1: A\n**Depends on:** Task 7\n");
    world.agent("planner*) if [ $try = 3 ]; then usual; else reply bad PLANNED; fi ;;");
    let run = world.subcrew(&["run", "--goal", "Do it", "--yes", "--json"]);
    let run = run.exits(3).json();
    assert_eq!(run["asks"][0]["kind"], "stuck");
    assert_eq!(world.turns(), ["planner none 0"; 2]);
    assert_eq!(
        world
            .variable("planner.none.0.1", "SUBCREW_PURPOSE")
            .unwrap(),
        "plan"
    );
    holds(
        &world.prompt("planner.none.0.2"),
        &["could not be used", "proposal.md:2", "### Task 1: A"],
        &[],
    );

    world.subcrew(&["answer", ask(&run), "One task."]).exits(0);
    assert_eq!(world.files(&world.wait(0)), ["README", "task-1.txt"]);
    holds(&world.prompt("planner.none.0.3"), &["One task."], &[]);
}

#[test]
fn parallelize_shortens_the_critical_path_and_keeps_the_tasks_text() {
    let world = World::new();
    world.write(
        "plan.md",
        "# P\n\n### Task 1: A\nWords of A.\n\n### Task 2: B\nWords of B.\n",
    );
    prepare(&world, "order", &plan(2, true));
    world.agent(
        "planner*) reply order PLANNED ;;
        'implementer 1 0') await second; implement ;;
        'implementer 2 0') signal second; implement ;;",
    );
    let run = world.subcrew(&["run", "plan.md", "--parallelize", "--json"]);
    let run = run
        .exits(3)
        .says("2 tasks as written, 1 as proposed")
        .says("files: task-2.txt")
        .json();
    holds(
        &world.prompt("planner.none.0.1"),
        &["Words of A.", "Words of B."],
        &[],
    );
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.wait(0);
    holds(
        &world.prompt("implementer.2.0.1"),
        &["Words of B.", "- `task-2.txt`"],
        &["Words of part"],
    );
}

#[test]
fn plan_write_saves_the_plan_and_replaces_a_file_only_when_told_to() {
    let world = World::new();
    prepare(&world, "plan", &plan(3, true));
    world.agent("planner*) reply plan PLANNED ;;");
    let saved = || fs::read_to_string(world.path("repo/plan.md")).unwrap();
    let write = ["plan", "write", "--goal", "Three parts", "--force"];
    world.subcrew(&write[..4]).exits(2).says("plan.md exists");
    assert_eq!((saved(), world.turns().len()), (plan(1, false), 0));

    world.subcrew(&write).exits(0);
    assert_eq!(saved(), plan(3, true));
    assert_eq!(world.subcrew(&["report"]).exits(0).stdout, saved());
    assert_eq!(world.turns(), ["planner none 0"]);
    assert_eq!(world.git(&["branch", "--list", "subcrew/*"]), "");
}

#[test]
fn research_alone_needs_no_check_and_ends_in_a_report_with_citations() {
    let world = World::new();
    world.configure("");
    world.subcrew(&["run", "plan.md"]).exits(2).says("`check`");
    world.write("plan.md", RESEARCH);
    world.agent("'researcher 1 0') if [ $try = 1 ]; then echo 'See README:9'; echo 'STATUS: DONE'; else usual; fi ;;");
    let run = world.run(0);
    holds(
        &world.prompt("researcher.1.0.2"),
        &["Who reads it?", "cites no existing"],
        &["Who writes it?"],
    );
    holds(
        &world.prompt("synthesizer.none.0.1"),
        &["Finding of 1", "Finding of 2"],
        &["README:9"],
    );
    assert_eq!(run["report"], "Synthesis, from README:1.");
    assert_eq!(
        world.subcrew(&["report"]).exits(0).stdout,
        "Synthesis, from README:1.\n"
    );
    world
        .subcrew(&["show", "2"])
        .exits(0)
        .says("1 citation found");
    assert_eq!(run["branch"], Value::Null);
    assert_eq!(
        world.git(&["for-each-ref", "--format=%(refname)"]),
        "refs/heads/main"
    );
}

#[test]
fn a_planner_at_work_does_not_keep_another_plan_from_being_read() {
    let world = World::new();
    world.configure("check = false\nlimits.agents = 1");
    world.agent("planner*) hang ;;");
    world
        .subcrew(&["run", "--goal", "Think", "--detach"])
        .exits(0);
    world.await_signal("hanging");
    world.subcrew(&["run", "plan.md"]).exits(3).says("Part 1");
}

#[test]
fn a_run_takes_one_plan_goal_or_root_and_an_agent_that_exists() {
    let world = World::new();
    for (args, cause) in [
        (&["run"][..], "--goal <TEXT>"),
        (&["run", "--goal", " "], "the goal is empty"),
        (&["run", "plan.md", "--goal", "x"], "cannot be used with"),
        (
            &["run", "--root", "x", "--parallelize"],
            "cannot be used with",
        ),
        (&["run", "--root", "sc-nothing"], "sc-nothing"),
    ] {
        world.subcrew(args).exits(2).says(cause);
    }
    world.configure("check = false\nagent.kind = 'claude'\nagent.command = ['/no/agent']");
    let refused = world.subcrew(&["run", "--goal", "x"]).exits(2);
    holds(
        &refused.stderr,
        &["planner", "/no/agent", "`command`"],
        &["npm install"],
    );
}

#[test]
fn only_a_researcher_reaches_the_web_and_only_with_leave() {
    use subcrew_tests::web::{ANSWER, Web};

    for has_leave in [true, false] {
        // The user's own proxy answers for every host, so no name is looked up.
        let (mut world, proxy) = (World::new(), Web::start());
        world.set("http_proxy", &proxy.url());
        world.configure(&format!(
            "check = 'true'\nsandbox.mode = 'required'\nroles.researcher.web = {has_leave}"
        ));
        world.write(
            "plan.md",
            "### Task 1: Look\n**Kind:** research\n\nWords.\n\n### Task 2: Build\n\nWords.\n",
        );
        world.agent(r#"*) curl -s "http://$SUBCREW_ROLE.test" http://docs.test:8080 >>"$SPOOL/fetched"; usual ;;"#);
        world.run(0);
        let fetched = std::fs::read_to_string(world.spool("fetched")).unwrap();
        assert_eq!(
            fetched.matches(ANSWER).count(),
            usize::from(has_leave),
            "{fetched}"
        );
        assert!(
            proxy
                .requests()
                .iter()
                .all(|it| it.contains("researcher.test"))
        );
        assert_eq!(
            world.prompt("researcher.1.0.1").contains("search the web"),
            has_leave
        );
    }
}
