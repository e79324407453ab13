//! What is refused, with its cause, before anything starts.

use subcrew_tests::world::World;

#[track_caller]
fn refused(world: &World, causes: &[&str]) {
    let mut outcome = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    for cause in causes {
        outcome = outcome.says(cause);
    }
    assert_eq!((world.turns(), world.processes()), (vec![], vec![]));
}

#[test]
fn a_bad_plan_is_refused_with_its_line() {
    let world = World::new();
    for (plan, causes) in [
        ("# Only words\n", &["no task"][..]),
        (
            "### Task 1: A\n**Depends on:** Task 2\n### Task 2: B\n**Depends on:** Task 1\n",
            &["cycle", "plan.md:"],
        ),
        (
            "### Task 1: A\n\n**Depends on:** Task 7\n",
            &["plan.md:3", "7"],
        ),
        ("### Task 1: A\n\n### Task 1: B\n", &["plan.md:3"]),
    ] {
        world.write("plan.md", plan);
        refused(&world, causes);
        world
            .subcrew(&["plan", "check", "plan.md"])
            .exits(2)
            .says(causes[0]);
    }
}

#[test]
fn a_goal_in_place_of_a_plan_is_pointed_to_its_flag() {
    let refused = World::new().subcrew(&["run", "Add a flag"]).exits(2);
    refused.says("cannot read the plan").says("`--goal`");
}

#[test]
fn a_bad_configuration_is_refused_with_its_line() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.fix_round = 2");
    refused(&world, &["subcrew.toml:2", "fix_round"]);
    std::fs::remove_file(world.path("repo/subcrew.toml")).unwrap();
    refused(&world, &["subcrew init"]);
}

#[test]
fn a_missing_agent_program_is_refused() {
    let world = World::new();
    world.configure("check = 'true'\nroles.quality-reviewer.command = ['no-such-agent']");
    refused(&world, &["no-such-agent", "quality-reviewer"]);
}

/// The programs are stand-ins. Those that are fit are the real ones, in the tests of each agent.
#[test]
fn an_unfit_agent_is_named_by_run_and_by_doctor() {
    let world = World::new();
    let greeting = |result| {
        format!(r#"read -r _; echo '{{"jsonrpc": "2.0", "id": 1, "result": {result}}}'; cat"#)
    };
    let old = greeting(
        r#"{"protocolVersion": 1, "agentInfo": {"name": "OpenCode", "version": "1.0.9"}}"#,
    );
    let newer = greeting(r#"{"protocolVersion": 2, "capabilities": {}}"#);
    let fit = greeting(r#"{"protocolVersion": 1}"#);
    // The last word is the name by which the script is known, and what follows are its arguments.
    for (kind, script, name, mode, cause) in [
        (
            "claude",
            "echo '2.1.247 (Claude Code)'",
            "'x'",
            "required",
            "Claude Code 2.1.247 is too old: subcrew needs 2.1.248",
        ),
        (
            "codex",
            "echo codex-cli 0.99.0",
            "'x'",
            "required",
            "Codex 0.99.0 is too old: subcrew needs 0.122.0",
        ),
        (
            "claude",
            r"printf 'gibberish\33[31m'",
            "'x'",
            "required",
            r#"is not Claude Code: asked for its version, it exited with code 0 and printed "gibberish\u{1b}"#,
        ),
        (
            "acp",
            &old,
            "'opencode', 'acp'",
            "required",
            "opencode 1.0.9 is too old",
        ),
        (
            "acp",
            &newer,
            "'x'",
            "required",
            "speaks version 2 of the Agent Client Protocol",
        ),
        (
            "acp",
            "echo gibberish",
            "'x'",
            "required",
            "does not speak the Agent Client Protocol",
        ),
        (
            "acp",
            "cat",
            "'x'",
            "required",
            "does not speak the Agent Client Protocol",
        ),
        ("acp", &fit, "'gemini'", "required", r#"add "--acp""#),
        ("acp", &fit, "'x'", "off", "only a sandbox can keep"),
    ] {
        world.configure(&format!(
            "check = 'true'\nsandbox.mode = '{mode}'\n\
             roles.final-reviewer = {{ kind = '{kind}', command = ['sh', '-c', {script:?}, {name}] }}"
        ));
        refused(&world, &["final-reviewer", cause]);
        world.subcrew(&["doctor"]).exits(1).says(cause);
    }
}

#[test]
fn a_run_needs_a_repository_with_a_commit_and_plan_check_needs_none() {
    let world = World::bare();
    refused(&world, &["repository"]);
    let plan = world
        .subcrew(&["plan", "check", "plan.md", "--json"])
        .exits(0)
        .json();
    assert_eq!(plan["tasks"][0]["files"][0], "task-1.txt");
    world.git(&["init", "-q"]);
    refused(&world, &["commit"]);
}
