//! What scripts rely on: records, orders, defaults and errors.

use serde_json::json;

use super::*;

#[test]
fn a_script_for_mu_runs_in_a_repository_with_no_commit_and_no_configuration() {
    let world = World::bare();
    fs::remove_file(world.path("repo/subcrew.toml")).unwrap();
    let early = create(&world, "before-init");
    world.git(&["init", "-q"]);
    let (script, program) = (include_str!("script.sh"), program());
    let script = world.command("sh", &["-c", script, "script", program.to_str().unwrap()]);
    let done = Started::new(script).wait().exits(0);
    done.says("\"is_final\":true,\"reason\":\"all work completed\"}\n");
    assert_eq!(listed(&world, "issues ready", "id"), [early]);
}

#[test]
fn records_have_mus_fields_in_mus_order_in_every_linked_worktree() {
    let world = World::new();
    let (root, other) = (create(&world, "Root"), create(&world, "Other"));
    let id = create(&world, "Alpha -b -x --tags x,z,y -t z -p 5 -p=2");
    let edge = json(&world, &format!("issues dep {} blocks {other}", &id[..9]));
    assert_eq!(
        edge,
        json!({"ok": true, "src": id, "type": "blocks", "dst": other})
    );
    json(&world, &format!("issues dep {id} parent {root}"));

    world.git(&["worktree", "add", "-q", "../linked"]);
    let mut get = world.command(program(), &["issues", "get", &id, "--json"]);
    get.current_dir(world.path("linked"));
    let got = Started::new(get).wait().exits(0);
    let record = format!(
        "{{\"id\":\"{id}\",\"title\":\"Alpha\",\"body\":\"-x\",\"status\":\"open\",\"outcome\":null,\
         \"tags\":[\"z\",\"x\",\"y\",\"node:agent\"],\"deps\":[{{\"type\":\"blocks\",\"target\":\"{other}\"}},\
         {{\"type\":\"parent\",\"target\":\"{root}\"}}],\"priority\":2,\"created_at\":"
    );
    assert!(got.stdout.starts_with(&record), "{}", got.stdout);
    assert_eq!(got.json()["created_at"].to_string().len(), 10);

    for ok in [true, false] {
        assert_eq!(
            json(&world, &format!("issues undep {id} blocks {other}"))["ok"],
            ok
        );
    }
    call(
        &world,
        &format!("issues close {id} --outcome failure --pretty"),
    )
    .says("outcome=failure title=\"Alpha\"");
    let update =
        format!("issues update {id} --tags a,b --remove-tag a --status open --json --compact");
    call(&world, &update).says("outcome=failure fields=status,tags title");
    let opened = json(
        &world,
        &format!("issues open {id} --allow-heartbeat-managed"),
    );
    assert_eq!(
        (&opened["outcome"], &opened["tags"]),
        (&Value::Null, &json!(["b"]))
    );

    let posted = json(&world, &format!("forum post issue:{} -m one", &id[..9]));
    let at = &posted["created_at"];
    assert_eq!(
        posted.to_string(),
        format!(
            "{{\"topic\":\"issue:{id}\",\"body\":\"one\",\"author\":\"operator\",\"created_at\":{at}}}"
        )
    );
    assert_eq!(
        json(&world, "forum topics"),
        json!([{"topic": posted["topic"], "messages": 1, "last_at": at}])
    );
}

#[test]
fn lists_keep_their_orders_filters_and_limits() {
    let world = World::new();
    let root = create(&world, "root");
    create(&world, &format!("slow --parent {root} -p 4 -t a -t b"));
    let fast = create(&world, &format!("fast --parent {root} -p 1 -t a -b ÄRGER"));
    for number in 0..20 {
        create(&world, &number.to_string());
    }
    let titles = |line: &str| listed(&world, line, "title");
    assert_eq!(
        titles("issues list"),
        Vec::from_iter((0..20).map(|n| n.to_string()))
    );
    assert_eq!(titles("issues list --all").len(), 23);
    assert_eq!(
        titles(&format!("issues list --root {root}")),
        ["root", "slow", "fast"]
    );
    assert_eq!(titles("issues list --tag a --tag b"), ["slow"]);
    assert_eq!(titles(&format!("issues children {root}")), ["fast", "slow"]);
    assert_eq!(titles("issues ready --contains ärg"), ["fast"]);
    let ready = listed(&world, "issues ready", "id");
    assert!(ready.len() == 20 && ready[0] == fast && ready[1..].is_sorted());
    json(&world, &format!("issues claim {fast}"));
    assert_eq!(titles("issues list --status in_progress"), ["fast"]);
    assert_eq!(titles(&format!("issues ready --root {root}")), ["slow"]);

    for (topic, body) in [("b", 1), ("a:1", 2), ("a:1", 3), ("a:1", 4), ("a:2", 5)] {
        json(&world, &format!("forum post {topic} -m {body}"));
    }
    assert_eq!(
        listed(&world, "forum read a:1 --limit 2", "body"),
        ["3", "4"]
    );
    assert_eq!(
        listed(&world, "forum topics --prefix a:", "topic"),
        ["a:2", "a:1"]
    );
    assert_eq!(json(&world, "forum read issue:sc-x"), json!([]));
}

#[test]
fn bad_input_is_refused_with_its_cause_and_changes_nothing() {
    let world = World::new();
    let (a, other) = (create(&world, "a"), create(&world, "other"));
    let b = create(&world, &format!("b --parent {a}"));
    json(&world, &format!("issues dep {a} blocks {other}"));
    json(&world, &format!("issues claim {b}"));
    let log = call(&world, "events --json").stdout;
    for (line, words) in [
        ("issues get sc-x", "not found: sc-x\nTry:"),
        (&format!("issues close {}", &a[3..]), "not found: "),
        ("issues close sc-", "ambiguous id prefix: sc- (sc-"),
        ("issues list --root=", "missing issue id"),
        ("issues create x --parent=", "missing issue id"),
        ("issues create x --parent sc-x", "not found: sc-x"),
        ("forum post issue:sc-x -m lost", "not found: sc-x"),
        ("forum post topic", "missing message"),
        ("forum post topic --message=", "missing message"),
        ("issues create", "missing title"),
        ("issues create x -p 0", "priority must be 1-5"),
        ("issues nope", "unknown subcommand: nope"),
        ("issues list --nope", "unknown args: --nope"),
        ("issues list --limit 501", "limit must be 1-500"),
        ("issues ready --all --limit 1", "--all"),
        (&format!("issues update {a}"), "no fields to update"),
        (
            &format!("issues update {a} --status nope"),
            "invalid status: nope",
        ),
        (
            &format!("issues close {a} --outcome nope"),
            "invalid outcome: nope",
        ),
        (
            &format!("issues claim {b}"),
            "cannot claim issue in status=in_progress",
        ),
        (
            &format!("issues dep {a} nope {b}"),
            "invalid dep type: nope",
        ),
        (&format!("issues dep {a} blocks {a}"), "must be different"),
        (&format!("issues dep {other} blocks {b}"), "cycle"),
        (&format!("issues dep {a} parent {b}"), "cycle"),
        (
            &format!("issues dep {b} parent {other}"),
            "already has the parent",
        ),
    ] {
        refused(&world, "", line, words);
    }
    let faulty = call(&world, &format!("issues validate {a} --strict")).exits(1);
    assert_eq!(faulty.json()["faults"][0]["node"], a);
    call(&world, &format!("run --root {a} --yes"))
        .exits(2)
        .says("kind:");
    call(&world, "issues claim").exits(0).says("Usage:");
    assert_eq!(call(&world, "events --json").stdout, log);
}

#[test]
fn a_graph_shows_its_edges_and_its_titles_stay_text() {
    let world = World::new();
    let root = create(&world, "root");
    let a = create(&world, &format!("a\"]\n<b>\\N\u{1b}[2J --parent {root}"));
    let b = create(&world, &format!("b --parent {root}"));
    create(&world, "elsewhere");
    json(&world, &format!("issues dep {a} blocks {b}"));
    let shown = |format| call(&world, &format!("issues tree {root} --format {format}")).exits(0);
    assert_eq!(
        shown("text").stdout,
        format!("{root} [open] root\n  {a} [ready] a\"] <b>\\N\n  {b} [open] b  (after {a})\n")
    );
    shown("mermaid")
        .says("<br>a#34;#93; #60;b#62;#92;N #91;2J\"]\n")
        .says(&format!(
            "{} --> {}\n",
            a.replace('-', "_"),
            b.replace('-', "_")
        ));
    shown("dot")
        .says("\\na&#34;&#93; &#60;b&#62;\\\\N &#91;2J\"];\n")
        .says(&format!("\"{a}\" -> \"{b}\";\n"));
}
