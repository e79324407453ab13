//! What the commands, and a scoped token, cannot do.

use subcrew_tests::world::plan;

use super::*;

#[test]
fn a_token_changes_only_its_own_subtree() {
    let world = World::new();
    let root = create(&world, "root");
    let [own, other] =
        ["own", "other"].map(|title| create(&world, &format!("{title} --parent {root}")));
    let ask = node(&world, "ask", &own, ASK);
    let agent = &token(&world, &own);
    let part = call_with(
        &world,
        agent,
        &format!("issues create part --parent {own} --json"),
    );
    let part = part.exits(0).json();
    for line in [
        format!("issues claim {own}"),
        format!("issues close {}", text(&part["id"])),
        format!("forum post issue:{own} -m START"),
        format!("issues get {other}"),
        format!("issues validate {root}"),
    ] {
        call_with(&world, agent, &line).exits(0);
    }
    assert_eq!(
        world.events("node_claimed")[0]["actor"],
        format!("agent:{own}")
    );

    let log = call(&world, "events --json").stdout;
    assert!(!log.contains(agent));
    for line in [
        "issues create loose".into(),
        format!("issues create beside --parent {root}"),
        format!("issues claim {other}"),
        format!("issues close {root}"),
        format!("issues close {ask}"),
        format!("issues update {other} --title mine"),
        format!("issues dep {own} blocks {other}"),
        format!("issues undep {own} parent {root}"),
        format!("issues token {root}"),
        format!("forum post issue:{other} -m RESULT"),
    ] {
        refused(&world, agent, &line, "out of scope");
    }
    refused(
        &world,
        &agent[..20],
        &format!("issues claim {other}"),
        "check SUBCREW_TOKEN",
    );
    assert_eq!(call(&world, "events --json").stdout, log);

    world.git(&["init", "-q", "../another"]);
    let mut list = world.command(program(), &["issues", "list"]);
    list.current_dir(world.path("another"))
        .env("SUBCREW_TOKEN", agent);
    Started::new(list).wait().exits(1).says("another project");
}

#[test]
fn no_command_gets_unreviewed_code_merged_or_a_gate_lifted() {
    let world = World::new();
    let risky = "**Risk:** migration\n\nWords of part 2";
    world.write("plan.md", &plan(2, true).replace("Words of part 2", risky));
    world.agent("'spec-reviewer 1 0') signal reviewing; await go; approve ;;");
    world.detach();
    world.await_signal("reviewing");
    let run = world.status();
    let (root, gate) = (text(&run["run"]), text(&run["asks"][0]["id"]));
    let [reviewed, gated, last] = [0, 1, 2].map(|task| text(&run["tasks"][task]["id"]));
    let agent = &token(&world, root);
    call_with(
        &world,
        agent,
        &format!("forum post issue:{gate} -m approve"),
    )
    .exits(0);

    let log = call(&world, "events --json").stdout;
    let mut lines = vec![
        format!("issues close {gate}"),
        format!("issues close {gate} --outcome skipped"),
        format!("issues update {gate} --status closed --outcome success"),
        format!("issues undep {gate} blocks {gated}"),
        format!("issues claim {gated}"),
        format!("issues open {reviewed}"),
        format!("issues update {reviewed} --remove-tag flow:code --add-tag flow:research"),
        format!("issues update {reviewed} --body anything"),
        format!("issues undep {reviewed} parent {root}"),
        format!("issues undep {gated} blocks {last}"),
        format!("issues close {last} --outcome skipped"),
    ];
    for id in [reviewed, gated, last, root] {
        lines.push(format!("issues close {id}"));
        lines.push(format!("issues close {id} --outcome expanded"));
        lines.push(format!(
            "issues update {id} --status closed --outcome success"
        ));
    }
    for line in &lines {
        refused(&world, "", line, "");
        refused(&world, agent, line, "out of scope");
    }
    for line in [
        &format!("approve {gate}"),
        &format!("deny {gate}"),
        &format!("answer {gate} yes"),
        "skip 2",
        "retry 2",
        "cancel",
        "run plan.md --yes",
    ] {
        call_with(&world, agent, line).exits(2).says("out of scope");
    }
    assert_eq!(call(&world, "events --json").stdout, log);

    world.signal("go");
    assert_eq!(world.wait(3)["asks"][0]["id"], gate);
    assert_eq!(
        world.turns(),
        [
            "implementer 1 0",
            "spec-reviewer 1 0",
            "quality-reviewer 1 0"
        ]
    );
    assert_eq!(world.events("merge_accepted").len(), 1);
}
