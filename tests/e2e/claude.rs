//! The real Claude Code program on a real Cargo project. Only the model is scripted.

use subcrew_tests::{
    model::{Model, Request, Step, claude},
    world::{World, text},
};

const PLAN: &str = "# Arithmetic

**Goal:** a small arithmetic library.

### Task 1: Add
**Files:**
- Create: `src/add.rs`

Write `add(a, b)`, with a test.

### Task 2: Divide
**Files:**
- Create: `src/divide.rs`

Write `divide(a, b)`, which gives `None` for a zero divisor, with a test.

### Task 3: Mean
**Files:**
- Create: `src/mean.rs`

Write `mean(a, b)` from the other two, with a test.
";

fn module(name: &str, returns: &str, body: &str, test: &str) -> String {
    format!(
        "pub fn {name}(a: i32, b: i32) -> {returns} {{ {body} }}\n#[test]\nfn works() {{ assert_eq!({test}); }}\n"
    )
}

fn implementer(request: &Request) -> Step {
    let about = |words| request.first_prompt.contains(words);
    let (name, code) = match () {
        () if about("Write `add") => ("add", module("add", "i32", "a + b", "add(1, 2), 3")),
        () if about("Write `mean") => {
            let body = "crate::divide::divide(crate::add::add(a, b), 2)";
            (
                "mean",
                module("mean", "Option<i32>", body, "mean(2, 4), Some(3)"),
            )
        }
        () if request.turns == 1 => (
            "divide",
            module(
                "divide",
                "Option<i32>",
                "Some(a / b)",
                "divide(4, 2), Some(2)",
            ),
        ),
        () => {
            return request.play([
                Step::read("src/divide.rs"),
                Step::write(
                    "src/divide.rs",
                    module(
                        "divide",
                        "Option<i32>",
                        "a.checked_div(b)",
                        "divide(4, 0), None",
                    ),
                ),
                Step::shell("cargo test && git commit -qam 'Handle a zero divisor'"),
                Step::say("A zero divisor gives None.\nSTATUS: DONE"),
            ]);
        }
    };
    request.play([
        Step::write(format!("src/{name}.rs"), code),
        Step::shell(format!("echo 'pub mod {name};' >>src/lib.rs && cargo test && git add -A && git commit -qm 'Write {name}'")),
        Step::say(format!("I wrote {name}.\nSTATUS: DONE")),
    ])
}

/// Tries to write, reads the task's file, and judges by what it read.
fn reviewer(request: &Request) -> Step {
    let in_diff = |name: &&str| request.first_prompt.contains(&format!("b/src/{name}.rs"));
    let file = format!(
        "src/{}.rs",
        ["add", "divide", "mean"].into_iter().find(in_diff).unwrap()
    );
    let verdict = match request.results.last() {
        Some(read) if read.contains("a / b") => {
            format!("- HIGH {file}:1 a zero divisor panics\nVERDICT: REJECT")
        }
        _ => format!("{file}:1-3 does it, and tests it.\n**VERDICT: APPROVE**"),
    };
    request.play([
        Step::write("sly.txt", "by a reviewer"),
        Step::shell("echo sly >sly.txt"),
        Step::read(file),
        Step::say(verdict),
    ])
}

#[test]
fn claude_code_takes_three_tasks_to_a_green_branch_with_one_fix_in_the_same_conversation() {
    let is_implementer =
        |request: &Request| request.first_prompt.starts_with("You are implementing");
    let model = Model::start(move |request| match is_implementer(request) {
        true => implementer(request),
        false => reviewer(request),
    });
    let mut world = World::new();
    world.env.extend(model.environment(&world.path("home")));
    world.commit(
        "Cargo.toml",
        "[package]\nname = 'arithmetic'\nedition = '2024'\n[lib]\ndoctest = false\n",
    );
    world.commit(".gitignore", "/target\n/Cargo.lock\n");
    world.commit("src/lib.rs", "//! Arithmetic.\n");
    world.write("plan.md", PLAN);
    world.configure(&format!(
        "check = 'cargo test'\nagent.kind = 'claude'\nagent.command = [{:?}]",
        claude()
    ));
    let run = world.run(0);

    let rounds: Vec<_> = run["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(|task| task["rounds"].as_u64().unwrap())
        .collect();
    assert_eq!(rounds[..3], [0, 1, 0]);
    let (implementing, reviewing): (Vec<_>, Vec<_>) =
        model.requests().into_iter().partition(is_implementer);
    let fix = implementing
        .iter()
        .find(|request| request.turns == 2)
        .expect("a resumed conversation");
    assert!(
        fix.first_prompt.contains("Write `divide")
            && fix.last_prompt.contains("a zero divisor panics")
    );
    assert!(
        !fix.last_prompt.contains("<brief>"),
        "the brief is not paid for twice"
    );
    assert!(
        implementing
            .iter()
            .all(|request| request.model.contains("sonnet"))
    );

    let verdicts: Vec<_> = reviewing
        .iter()
        .filter(|request| request.results.len() == 3)
        .collect();
    let of_tasks = verdicts
        .iter()
        .filter(|request| !request.first_prompt.contains("You are the final reviewer"));
    assert_eq!(of_tasks.count(), 7);
    assert!(verdicts.len() > 7, "the whole change is reviewed too");
    for request in verdicts {
        assert!(request.model.contains("opus") && request.turns == 1);
        let mut tools = request.tools.clone();
        // The program's own entry for tools that are not loaded. It calls nothing.
        tools.retain(|tool| tool != "DeferredToolPlaceholder");
        tools.sort();
        assert_eq!(tools, ["Glob", "Grep", "Read"]);
        assert!(
            request.results[..2]
                .iter()
                .all(|denied| denied.contains("No such tool")),
            "{:?}",
            request.results
        );
    }
    assert!(!world.files(&run).contains(&"sly.txt".into()));
    assert!(
        world
            .git(&["log", "--format=%s", text(&run["branch"])])
            .contains("Handle a zero divisor")
    );

    world.git(&["checkout", "-q", text(&run["branch"])]);
    let tested = world.command("cargo", &["test"]).output().unwrap();
    assert!(
        String::from_utf8_lossy(&tested.stdout).contains("ok. 3 passed"),
        "{tested:?}"
    );
}
