//! Damaged files in local mode's home, a machine that sleeps, and a repository that moves.

use std::{fs, thread, time::Duration};

use rustix::process::Signal;
use subcrew_tests::world::{World, plan, signal, text, until};

const LOG: &str = "state/nats/store/jetstream/$G/streams/SUBCREW_LOG/msgs/1.blk";

fn kill_everything(world: &World) {
    until("no process is left", || {
        let all = world.processes();
        for how in [Signal::STOP, Signal::KILL] {
            all.iter().for_each(|process| signal(process.pid, how));
        }
        all.is_empty()
    });
}

/// Changes a byte where the file first has these words.
fn garble(world: &World, file: &str, words: &str) {
    let mut bytes = fs::read(world.path(file)).unwrap();
    let mut places = bytes.windows(words.len());
    let place = places.position(|it| it == words.as_bytes()).unwrap();
    bytes[place] ^= 1;
    fs::write(world.path(file), bytes).unwrap();
}

#[test]
fn a_wrong_byte_is_mended_from_the_other_copy_and_one_in_both_is_named_and_recovered_from() {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    let run = world.run(0);
    let (id, head) = (text(&run["run"]), text(&run["head"]));
    let events = || world.subcrew(&["events", "--json"]).exits(0).stdout;
    let before = events();
    world.subcrew(&["backup", "../whole"]).exits(0);
    for file in [LOG, "state/mirror"] {
        world.subcrew(&["down"]).exits(0);
        garble(&world, file, "Report of 1");
        assert_eq!(events(), before, "{file}");
    }

    let second = &world.events("work_submitted")[1]["data"]["commit"];
    world.subcrew(&["down"]).exits(0);
    for file in [LOG, "state/mirror"] {
        garble(&world, file, text(second));
    }
    let damaged = fs::read(world.path("state/mirror")).unwrap();
    for _ in 0..2 {
        let refused = world.subcrew(&["status"]).exits(1);
        refused
            .says("the log has lost its entries")
            .says("subcrew recover");
    }
    assert!(fs::read(world.path("state/mirror")).unwrap() == damaged);
    world.git(&["branch", "-D", text(&run["branch"])]);
    let refs = || world.git(&["for-each-ref", "refs/subcrew"]);
    let saved = refs();
    let recovered = world.subcrew(&["recover"]).exits(0);
    recovered.says("is paused").says("subcrew/recovered/");
    let branches = [
        "for-each-ref",
        "--format=%(objectname)",
        "refs/heads/subcrew/recovered",
    ];
    assert_eq!(world.git(&branches), head);
    world.subcrew(&["resume", id]).exits(0);
    assert_eq!(
        world.files(&world.wait(0)),
        ["README", "task-1.txt", "task-2.txt"]
    );
    let now = refs();
    assert!(
        saved.lines().all(|line| now.contains(line)),
        "no ref is overwritten"
    );

    world.git(&["branch", "-f", text(&run["branch"]), head]);
    world
        .subcrew(&["restore", "../whole"])
        .exits(2)
        .says("--replace");
    let restored = world.subcrew(&["restore", "--replace", "../whole"]);
    restored.exits(0).says("is kept in");
    assert!(events().starts_with(&before));
    world.subcrew(&["verify"]).exits(0);
    world.subcrew(&["logs", "2"]).exits(0).says("Report of 2");
}

#[test]
fn emptied_files_of_a_worktree_are_set_aside_and_an_emptied_clone_is_fetched_again() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.crash_retries = 0");
    world.write("plan.md", &plan(2, false));
    world.agent(
        "'implementer 2 0') test -e task-2.txt || echo whole >task-2.txt
             if [ $try = 1 ]; then hang; fi; say_done ;;",
    );
    world.detach();
    world.await_signal("hanging");
    kill_everything(&world);
    world.sh(
        "cd $SUBCREW_HOME/hosts/local/projects/*; truncate -s 0 worktrees/*/task-2.txt
         find clone.git/objects -type f -exec chmod u+w {} + -exec truncate -s 0 {} +",
    );
    let run = world.wait(0);
    assert_eq!(world.file(&run, "task-2.txt"), "whole");
    let aside = world.sh("dirname $SUBCREW_HOME/hosts/local/projects/*/set-aside/*/task-2.txt");
    assert!(text(&run["warnings"][0]).contains(&aside), "{run}");
    assert!(world.log().contains("the clone was damaged"));
}

#[test]
fn a_file_that_is_emptied_after_an_orderly_stop_is_not_taken_for_a_change_by_hand() {
    let world = World::new();
    world.agent("implementer*) if [ $try = 1 ]; then hang; fi; implement ;;");
    let readme = world.git(&["show", "HEAD:README"]);
    world.detach();
    world.await_signal("hanging");
    world.subcrew(&["down"]).exits(0);
    world.sh("truncate -s 0 $SUBCREW_HOME/hosts/local/projects/*/worktrees/*/README");
    assert_eq!(world.file(&world.wait(0), "README"), readme);
}

#[test]
fn a_turn_goes_on_after_everything_was_frozen_for_longer_than_its_lease() {
    let mut world = World::new();
    world.set("SUBCREW_LEASE", "1s");
    world.agent("implementer*) signal working; await go; sleep 1; implement ;;");
    world.detach();
    world.await_signal("working");
    let (all, nats) = (world.processes(), world.nats());
    all.iter().for_each(|it| signal(it.pid, Signal::STOP));
    // The time is what is tested. The server wakes first, and finds the lease over.
    thread::sleep(Duration::from_millis(1500));
    signal(nats.pid, Signal::CONT);
    thread::sleep(Duration::from_millis(300));
    all.iter().for_each(|it| signal(it.pid, Signal::CONT));
    world.signal("go");
    world.wait(0);
    let mut turns = world.turns();
    turns.retain(|turn| turn.starts_with("implementer"));
    assert_eq!(turns, ["implementer 1 0"]);
}

#[test]
fn runs_follow_a_renamed_repository_and_neither_a_copy_nor_its_successor_gets_them() {
    let world = World::new();
    world.agent("implementer*) signal working; await go; implement ;;");
    world.detach();
    world.await_signal("working");
    let run = world.status();
    let in_folder = |folder: &str, args: &[&str]| {
        let mut command = world.command(subcrew_tests::world::program(), args);
        command.current_dir(world.path(folder));
        subcrew_tests::world::Started::new(command).wait()
    };
    world.sh("cd ..; mv repo moved; cp -r moved copy; git init -q repo");
    assert_eq!(
        in_folder("moved", &["status", "--json"]).exits(0).json()["run"],
        run["run"]
    );
    for other in ["repo", "copy"] {
        in_folder(other, &["status"]).exits(2).says("no runs yet");
    }
    world.signal("go");
    in_folder("moved", &["wait"]).exits(0);
    in_folder("moved", &["verify"]).exits(0);
    in_folder("home", &["finish", text(&run["run"]), "--merge"]).exits(0);
    assert!(world.path("moved/task-1.txt").exists());
    assert_eq!(world.git(&["for-each-ref"]), "");
}

#[test]
fn old_transcripts_diffs_and_refs_are_freed_and_the_run_still_verifies_and_can_be_revised() {
    let world = World::new();
    world.agent(
        "implementer*) if [ $try = 1 ]; then head -c 900000 /dev/urandom | base64 >&2; fi
             if [ $task = 1 ] && [ $try = 1 ]; then echo lost >dropped; kill -9 $$; fi
             rm -f dropped; implement ;;",
    );
    let run = world.run(0);
    let size = || fs::metadata(world.path("state/mirror")).unwrap().len();
    let full = size();
    let gc = |age| {
        world
            .subcrew(&["gc", "--older-than", age, "--json"])
            .exits(0)
            .json()
    };
    gc("1d");
    world.subcrew(&["logs", "1"]).exits(0).says("Report of 1");
    world
        .subcrew(&["show", "1"])
        .exits(0)
        .says("+implementer 1 0");

    assert!(gc("0s")["bytes"].as_u64() > Some(1_000_000));
    assert!(size() + 1_000_000 < full);
    assert_eq!(world.git(&["for-each-ref", "refs/subcrew"]), "");
    world
        .subcrew(&["logs", "1"])
        .exits(0)
        .says("no longer stored");
    let shown = world.subcrew(&["show", "1"]).exits(0);
    shown.says("Words of part 1").says("no longer stored");
    world.git(&["gc", "-q", "--prune=now"]);
    world.subcrew(&["verify"]).exits(0);
    world
        .subcrew(&["revise", text(&run["run"]), "Do more."])
        .exits(0);
    assert_eq!(world.files(&world.wait(0)).len(), 3);
}

#[test]
fn a_run_whose_commits_git_has_pruned_still_verifies_but_takes_no_revision() {
    let world = World::new();
    let run = world.run(0);
    let branch = text(&run["branch"]);
    world.commit("other", "other");
    world.sh(&format!(
        "git merge -q --squash {branch}; git commit -qm All; git branch -D {branch}"
    ));
    world.subcrew(&["gc", "--older-than", "0s"]).exits(0);
    world.sh("git reflog expire --expire=now --all; git gc -q --prune=now");
    world
        .subcrew(&["verify"])
        .exits(0)
        .says("taken from the log");
    world
        .subcrew(&["revise", "Do more."])
        .exits(2)
        .says("start a new run");
}
