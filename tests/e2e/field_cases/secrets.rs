//! A secret in an implementer's work goes back to it, and reaches no ref. The agent is scripted.

use std::fs;

use subcrew_tests::world::{World, ask, text, until};

const VALUE: &str = "from-a-copied-file-1";

/// Made at run time, so that no scanner takes this file for a leak.
fn key() -> String {
    format!("ghp_{}", "q7Rk2Z".repeat(6))
}

/// The background process is started first, so that only the run knows `DEPLOY_TOKEN`.
fn world(settings: &str) -> World {
    let mut world = World::new();
    world.subcrew(&["up"]).exits(0);
    world.set("DEPLOY_TOKEN", "from-the-shell-22");
    world.write(".env", &format!("API_KEY={VALUE}\n"));
    world.configure(&format!("check = 'true'\ncopy = ['.env']\n{settings}"));
    world
}

/// No object of the user's repository has a secret, and neither has the log.
fn assert_clean(world: &World) {
    let objects = world.sh("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
    let all = objects + &world.subcrew(&["events", "--json"]).exits(0).stdout;
    for secret in [VALUE, "from-the-shell-22", &key()] {
        assert!(!all.contains(secret), "{secret}");
    }
}

#[test]
fn a_secret_goes_back_until_it_is_gone_and_no_approval_lets_it_through() {
    let (world, key) = (world("limits.fix_rounds = 1"), key());
    world.agent(&format!(
        "'implementer 1 0') if [ $try = 1 ]; then
                 echo work >>README; cat .env >>README; git commit -qam Leak; echo {key} >new.txt; exit 1
             fi; echo I used {key}; implement ;;
         'implementer 1 3') sed -i /API_KEY/d README; echo fine >new.txt; say_done ;;
         implementer*) git add -A; git commit -qm All || true; say_done ;;"
    ));
    let run = world.run(3);
    let (prompt, question) = (
        world.prompt("implementer.1.1.1"),
        text(&run["asks"][0]["question"]),
    );
    for words in [&prompt[..], question] {
        assert!(
            words.contains("README:3: it holds a secret of the run's"),
            "{words}"
        );
        assert!(words.contains("new.txt:1: it holds a GitHub token"));
        assert!(words.contains("make its key at run time"));
        assert!(!words.contains(VALUE) && !words.contains(&key));
    }
    world.subcrew(&["approve", ask(&run)]).exits(0);
    world.subcrew(&["approve", ask(&world.wait(3))]).exits(0);

    let run = world.wait(0);
    assert!(world.file(&run, "README").ends_with("\nwork"));
    assert_eq!(world.file(&run, "new.txt"), "fine");
    assert!(!world.turns().contains(&"implementer 1 4".into()));
    assert_clean(&world);
}

#[test]
fn an_implementer_is_told_once_of_a_secret_that_only_its_history_holds() {
    let world = world("limits.fix_rounds = 0");
    world.agent(
        "implementer*) test $try = 2 || { cat .env >a; git add a; git commit -qm A; git rm -q a; git commit -qm B; }
             implement ;;",
    );
    assert_eq!(world.files(&world.run(0)), ["README", "task-1.txt"]);
    assert!(
        world
            .prompt("implementer.1.0.2")
            .contains("a:1: it held a secret")
    );
    assert_eq!(
        world
            .turns()
            .iter()
            .filter(|it| it.starts_with("impl"))
            .count(),
        2
    );
    assert_clean(&world);
}

#[test]
fn a_cancelled_turn_is_saved_without_its_secret_though_the_runs_environment_is_gone() {
    let world = world("");
    world.agent(
        "implementer*) echo from-the-shell-22 | tee a >b; git add a; git commit -qm A; echo kept >c; hang ;;",
    );
    world.detach();
    world.await_signal("hanging");
    world.subcrew(&["cancel"]).exits(0);
    until("the work is saved", || !world.saved("c").is_empty());
    let stored = || fs::read_dir(world.path("state/environments")).unwrap();
    until("no environment is left", || stored().count() == 0);

    // Freeing the worktree saves it once more.
    let worktree = world.variable("implementer.1.0.1", "PWD").unwrap();
    world.sh(&format!("cd '{worktree}'; echo mine >d"));
    until("the worktree is freed", || {
        world.subcrew(&["gc"]).exits(0);
        !world.saved("d").is_empty()
    });
    assert_clean(&world);
}
