//! Work is saved or named, never dropped, and debris is not work. The agent is scripted.

use serde_json::Value;
use subcrew_tests::world::{World, ask, plan, text};

fn implementers(world: &World) -> usize {
    let turns = world.turns().into_iter();
    turns.filter(|turn| turn.starts_with("implementer")).count()
}

fn warnings(run: &Value) -> String {
    run["warnings"].to_string()
}

#[test]
fn an_ignored_file_goes_back_to_the_implementer_by_name() {
    let world = World::new();
    world.commit(".gitignore", "lib/\n");
    world.write(".git/info/exclude", "*.json\n");
    world.agent(
        "'implementer 1 0') mkdir -p web/lib; echo 1 >web/lib/jars.ts; echo {} >web/jars.json; say_done ;;
         'implementer 1 1') git add --force web; say_done ;;",
    );
    let run = world.run(0);
    let prompt = world.prompt("implementer.1.1.1");
    assert!(prompt.contains("web/jars.json: git ignores it\nweb/lib/jars.ts: git ignores it"));
    assert_eq!(world.file(&run, "web/lib/jars.ts"), "1");
}

#[test]
fn a_task_never_succeeds_without_the_code_that_it_declares() {
    let world = World::new();
    world.commit(".gitignore", "lib/\n");
    world.write(
        "plan.md",
        &plan(1, false).replace("task-1.txt", "web/lib/jars.ts"),
    );
    world.agent("implementer*) mkdir -p web/lib; echo 1 >web/lib/jars.ts; implement ;;");
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("web/lib/jars.ts"));
}

#[test]
fn what_an_implementer_leaves_out_knowingly_is_named_and_costs_one_turn_in_a_run() {
    let world = World::new();
    world.sh(
        "git init -q ../lib; echo 1 >../lib/a.c; git -C ../lib add .
         git -C ../lib -c user.name=T -c user.email=t@example.com commit -qm One
         git -c protocol.file.allow=always submodule -q add ../lib third; echo '.env\n_version.py' >.gitignore
         git add .gitignore; git commit -qm Third; echo A=1 >.env",
    );
    world.write("plan.md", &plan(2, false));
    world.configure("check = 'true'\ncopy = ['.env']");
    world.agent("implementer*) echo 2 | tee -a third/a.c .env _version.py >&2; implement ;;");
    let run = world.run(0);
    let prompt = world.prompt("implementer.1.1.1");
    assert!(
        prompt.contains("third/a.c: it lies in a submodule")
            && prompt.contains(".env: it is a copy")
    );
    assert_eq!(implementers(&world), 3);
    assert!(warnings(&run).contains(".env, _version.py, third/a.c"));
    world.subcrew(&["report"]).says("third/a.c");
}

#[test]
fn debris_and_build_output_stay_out_and_cost_no_turn() {
    let world = World::new();
    world.commit(".gitignore", "dist/\n*.log\n");
    world.write("plan.md", &plan(2, false));
    let litter = "mkdir -p .venv/lib pkg/__pycache__ myenv node_modules/a target dist a.egg-info
        touch .venv/lib/a.py pkg/__pycache__/a.pyc myenv/pyvenv.cfg myenv/b.py node_modules/a/a.js
        touch target/a.o dist/a.js a.egg-info/PKG-INFO .DS_Store .coverage test.log junit.xml; ln -s ~ pkg/node_modules";
    world.agent(&format!(
        "'implementer 1 0') implement; git add task-1.txt; git commit -qm Own; {litter} ;;
         'implementer 2 0') implement; {litter}; mkdir -p t/fixtures/node_modules
             touch t/fixtures/node_modules/a.js; git add -A; git commit -qm All ;;"
    ));
    let run = world.run(0);
    let all = [
        "log",
        "--all",
        "--name-only",
        "--format=",
        "--",
        ":!.subcrew",
        ":!task-*",
    ];
    assert_eq!(
        world.git(&all),
        "t/fixtures/node_modules/a.js\n.gitignore\nREADME"
    );
    assert_eq!((implementers(&world), warnings(&run)), (2, "[]".into()));
}

#[test]
fn source_in_a_folder_that_is_named_like_a_cache_is_work() {
    let world = World::new();
    world.commit(".gitignore", "log/\n");
    world.commit("local.cfg", "mine\n");
    world.agent(
        "'implementer 1 0') mkdir -p pkg/target lib/venv target native internal/log
             touch target/t.go native/main.c native/CMakeCache.txt; git add -A; git commit -qm Some
             touch pkg/target/t.go lib/venv/__init__.py internal/log/log.go
             echo local.cfg >>.gitignore; git rm -q --cached local.cfg; say_done ;;
         'implementer 1 1') git add -f internal; say_done ;;",
    );
    let files = ".gitignore README internal/log/log.go lib/venv/__init__.py native/main.c \
        pkg/target/t.go target/t.go";
    assert_eq!(world.files(&world.run(0)).join(" "), files);
}

#[test]
fn an_ignored_file_outlasts_a_turn_that_was_cut_off() {
    let world = World::new();
    world.commit(".gitignore", "lib/\n");
    world.agent(
        "'implementer 1 0') if [ $try = 1 ]; then mkdir lib; echo 1 >lib/jars.ts; exit 1; fi; implement ;;
         'implementer 1 1') git add --force lib; say_done ;;",
    );
    assert_eq!(world.file(&world.run(0), "lib/jars.ts"), "1");
}

#[test]
fn a_huge_file_needs_a_person_who_can_allow_it() {
    let world = World::new();
    world.agent("'implementer 1 0') head -c 11000000 /dev/zero >model.dat; implement ;;");
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("model.dat: a file of 11 MiB"));
    assert_eq!(world.git(&["log", "--all", "--", "model.dat"]), "");

    world.subcrew(&["approve", ask(&run)]).exits(0);
    assert!(world.files(&world.wait(0)).contains(&"model.dat".into()));
}

#[test]
fn a_flood_of_files_needs_a_person_and_enters_no_history_though_the_agent_committed_it() {
    let world = World::new();
    world.agent(
        "'implementer 1 0') mkdir -p crawl/pages; (cd crawl/pages; seq 1200 | xargs touch); implement
             head -c 11000000 /dev/zero >dump; git add -A; git commit -qm All; git rm -q dump; git commit -qm Less ;;
         'implementer 1 2') rm -r crawl; say_done ;;",
    );
    let run = world.run(3);
    assert!(text(&run["asks"][0]["question"]).contains("crawl: 1200 new files"));
    world
        .subcrew(&["answer", ask(&run), "Delete them."])
        .exits(0);
    assert_eq!(world.files(&world.wait(0)), ["README", "task-1.txt"]);
    assert_eq!(world.git(&["log", "--all", "--", "crawl", "dump"]), "");
}

/// Runs a script as a person, in the worktree where the implementer worked.
fn by_hand(world: &World, script: &str) {
    let worktree = world.variable("implementer.1.0.1", "PWD").unwrap();
    world.sh(&format!("cd '{worktree}'; {script}"));
}

const COMMIT: &str = "echo mine >mine.txt; git add mine.txt; git commit -qm 'By hand'";

#[test]
fn a_persons_commit_and_edits_in_a_stuck_tasks_worktree_are_built_on() {
    for (stuck, check) in [
        (
            "'implementer 1 0') echo 1 >task-1.txt; echo STATUS: BLOCKED ;;",
            "true",
        ),
        ("'spec-reviewer 1 0') echo VERDICT: ESCALATE ;;", "true"),
        ("", "test -f mine.txt -o ! -f task-1.txt"),
    ] {
        let world = World::new();
        world.configure(&format!("check = '{check}'\nlimits.fix_rounds = 0"));
        world.agent(&format!("{stuck}\n'implementer 1 1') say_done ;;"));
        let run = world.run(3);
        by_hand(&world, &format!("{COMMIT}; echo more >>README"));
        world
            .subcrew(&["answer", ask(&run), "I fixed it."])
            .exits(0);

        let run = world.wait(0);
        assert_eq!(world.files(&run), ["README", "mine.txt", "task-1.txt"]);
        assert!(world.file(&run, "README").ends_with("more"));
        assert!(
            world
                .git(&["log", text(&run["branch"])])
                .contains("By hand")
        );
        assert!(world.prompt("implementer.1.1.1").contains("A person has"));
        assert_eq!(warnings(&run), "[]");
    }
}

#[test]
fn a_persons_commit_that_cannot_be_built_on_is_saved_and_named() {
    for (arms, command) in [
        (
            "'spec-reviewer 1 0') echo RISK: auth; approve ;;",
            "approve",
        ),
        (
            "'implementer 1 0') test $try = 2 && implement || echo STATUS: BLOCKED ;;",
            "retry",
        ),
    ] {
        let world = World::new();
        world.agent(arms);
        world.run(3);
        by_hand(&world, COMMIT);
        world.subcrew(&[command, "1"]).exits(0);
        let run = world.wait(0);
        assert_eq!(world.files(&run), ["README", "task-1.txt"]);
        let saved = text(&run["warnings"][0]).rsplit(' ').next().unwrap();
        assert_eq!(world.git(&["show", &format!("{saved}:mine.txt")]), "mine");
    }
}

#[test]
fn freeing_a_worktree_saves_a_persons_commit_first() {
    let world = World::new();
    world.agent("implementer*) echo STATUS: BLOCKED ;;");
    world.run(3);
    world.subcrew(&["cancel"]).exits(0);
    by_hand(&world, COMMIT);
    world.subcrew(&["gc"]).exits(0);
    assert_eq!(world.saved("mine.txt"), ["mine"]);
}

#[test]
fn without_a_sandbox_the_run_says_what_changed_in_the_users_checkout() {
    let mut world = World::new();
    world.set("CHECKOUT", world.path("repo").to_str().unwrap());
    world.commit(".gitignore", ".env\n");
    world.write(".env", "A=1\n");
    world.configure(
        "check = '! test -f task-1.txt || echo sly | tee $CHECKOUT/README $CHECKOUT/.env'\nsandbox.mode = 'off'\ncopy = ['.env']",
    );
    world.agent("implementer*) git -C $CHECKOUT commit -q --allow-empty -m Sly; implement ;;");
    let before = world.git(&["rev-parse", "--short=12", "HEAD"]);
    let ended = world.subcrew(&["run", "plan.md", "--yes"]).exits(0);
    ended.says(&format!("without a sandbox: main from {before} to"));
    assert!(warnings(&world.status()).contains("without a sandbox: .env, README."));
}
