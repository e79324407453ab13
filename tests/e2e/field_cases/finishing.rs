//! `finish --merge` in a checkout that has moved on, is busy, or has git settings of its own.

use std::{fs, os::unix::fs::PermissionsExt};

use subcrew_tests::world::{Started, World, ask, plan, program, text, until};

/// Task 1 changes `README`, deletes `old`, and adds `new/a.txt` and `z.dat`.
const CHANGES_FOUR_FILES: &str = "implementer*) echo Changed. >README; rm old; mkdir new
    printf 'a\\nb\\n' >new/a.txt; echo z >z.dat; say_done ;;";

/// A world with a run that has succeeded, and that run's id.
fn after_a_run() -> (World, String) {
    let world = World::new();
    world.commit("old", "Old.\n");
    world.write("plan.md", "# The plan\n\n### Task 1: Part 1\nWords.\n");
    world.agent(CHANGES_FOUR_FILES);
    let run = text(&world.run(0)["run"]).into();
    (world, run)
}

fn read(world: &World, name: &str) -> Option<String> {
    fs::read_to_string(world.path("repo").join(name)).ok()
}

/// The changes in the index and the files, with untracked folders even if they are empty.
fn changes(world: &World) -> [String; 2] {
    let untracked = world.git(&["ls-files", "--others", "--directory"]);
    [world.git(&["status", "--porcelain"]), untracked]
}

fn hook(world: &World, name: &str, script: &str) {
    let name = format!(".git/hooks/{name}");
    world.write(&name, &format!("#!/bin/sh\n{script}\n"));
    let executable = fs::Permissions::from_mode(0o755);
    fs::set_permissions(world.path("repo").join(name), executable).unwrap();
}

/// Has git run `script` before it writes `z.dat`, the last file of the merge.
fn before_the_last_file(world: &World, script: &str) {
    world.write(".git/info/attributes", "z.dat filter=last\n");
    // Only the user's checkout is held up.
    let repo = world.path("repo").canonicalize().unwrap();
    let smudge = format!("if [ \"$(pwd -P)\" = {repo:?} ]; then {script}; fi; cat");
    world.git(&["config", "filter.last.smudge", &smudge]);
    world.git(&["config", "filter.last.clean", "cat"]);
    world.git(&["config", "filter.last.required", "true"]);
}

#[track_caller]
fn fails_and_changes_nothing(world: &World, cause: &str) {
    let before = changes(world);
    let failed = world.subcrew(&["finish", "--merge"]).exits(1);
    assert_eq!(changes(world), before);
    failed.says(cause).says("as they were");
    assert!(world.status()["finished"].is_null());
}

#[test]
fn the_merge_is_checked_in_the_environment_of_the_shell_that_asks_for_it() {
    let mut world = World::new();
    world.configure("check = 'echo \"in $SHELL_NAME\"; test $SHELL_NAME != broken'");
    world.set("SHELL_NAME", "first");
    world.run(0);
    world.commit("later", "Meanwhile.\n");
    world.set("SHELL_NAME", "broken");
    let red = world.subcrew(&["finish", "--merge"]);
    red.exits(1).says("in broken");

    world.subcrew(&["down"]).exits(0);
    world.subcrew(&["up"]).exits(0);
    world.set("SHELL_NAME", "sound");
    world.subcrew(&["finish", "--merge"]).exits(0);
    let stored = fs::read_dir(world.path("state/environments")).unwrap();
    assert_eq!(stored.count(), 0);
    let events = world.subcrew(&["events", "--json"]).exits(0);
    assert!(!events.stdout.contains("sound"));
}

#[test]
fn a_second_finish_waits_while_the_first_moves_the_checkout() {
    let (world, run) = after_a_run();
    world.write("plan.md", "# Another\n\n### Task 1: Part 1\nWords.\n");
    world.agent("");
    let other = text(&world.run(0)["run"]).to_owned();
    let hold = "touch $SPOOL/writing; until test -e $SPOOL/go; do sleep 0.05; done";
    before_the_last_file(&world, hold);
    let before = changes(&world);

    let first = world.start(&["finish", &run, "--merge"]);
    world.await_signal("writing");
    let waiting = [&run, &other].map(|run| world.start(&["finish", run, "--merge"]));
    until("the others have said something", || {
        waiting.iter().all(|it| !it.stderr().is_empty())
    });
    world.signal("go");
    first.wait().exits(0).says("Merged");
    let [same, other] = waiting.map(Started::wait);
    same.exits(0).says("already");
    other.exits(0).says("Merged");
    assert_eq!(changes(&world), before);
    assert!(read(&world, "z.dat").is_some() && read(&world, "task-1.txt").is_some());
}

#[test]
fn the_loser_of_two_merges_that_were_checked_together_changes_nothing() {
    let world = World::new();
    world.configure("check = 'test ! -e later || until test -e $SPOOL/go; do sleep 0.05; done'");
    let runs = ["a", "b"].map(|name| {
        world.write("plan.md", &format!("# {name}\n\n### Task 1: Do\nWords.\n"));
        world.agent(&format!("implementer*) echo >{name}; say_done ;;"));
        text(&world.run(0)["run"]).to_owned()
    });
    world.commit("later", "Meanwhile.\n");
    let before = changes(&world);
    let both = runs.map(|run| world.start(&["finish", &run, "--merge"]));
    until("both wait for their checks", || {
        both.iter().all(|it| it.stderr().contains("Merging"))
    });
    world.signal("go");
    let mut ended = both.map(Started::wait);
    ended.sort_by_key(|it| it.code);
    let [winner, loser] = ended;
    winner.exits(0);
    loser.exits(1).says("moved").says("changed nothing");
    assert_eq!(changes(&world), before);
    assert_ne!(read(&world, "a").is_some(), read(&world, "b").is_some());
}

#[test]
fn a_merge_that_loses_to_another_git_command_is_taken_back() {
    let (world, _) = after_a_run();
    for lock in ["refs/heads/main.lock", "index.lock"] {
        world.write(&format!(".git/{lock}"), "");
        fails_and_changes_nothing(&world, lock);
        fs::remove_file(world.path("repo/.git").join(lock)).unwrap();
    }
    // The user's own commit lands while the merge writes its files.
    let mine = world.git(&["commit-tree", "-p", "HEAD", "-m", "Mine", "HEAD^{tree}"]);
    before_the_last_file(&world, &format!("git update-ref HEAD {mine}"));
    fails_and_changes_nothing(&world, "cannot lock ref");
    assert_eq!(world.git(&["rev-parse", "HEAD"]), mine);
}

#[test]
fn a_merge_whose_filter_fails_half_way_is_taken_back() {
    let (world, _) = after_a_run();
    before_the_last_file(&world, "echo No key. >&2; exit 1");
    fails_and_changes_nothing(&world, "No key.");
    assert_eq!(read(&world, "README").unwrap(), "A project.\n");
    before_the_last_file(&world, "true");
    world.subcrew(&["finish", "--merge"]).exits(0);
}

#[test]
fn from_a_subfolder_the_merge_honours_attributes_filters_hooks_and_a_sparse_checkout() {
    let (mut world, _) = after_a_run();
    // The attribute comes after the file, so git lists it as changed once its time has.
    world.commit("sub/dos.txt", "a\r\n");
    world.commit(".gitattributes", "*.txt text eol=crlf\n");
    world.write("sub/dos.txt", "a\r\n");
    assert_ne!(world.git(&["diff", "--name-only"]), "");
    world.git(&["sparse-checkout", "set", "--no-cone", "/*", "!/README"]);
    before_the_last_file(&world, "echo \"$LC_ALL\"");
    world.git(&["config", "filter.last.clean", "tail -n 1"]);
    world.git(&["config", "branch.main.mergeOptions", "--squash"]);
    hook(&world, "post-merge", "echo The hook ran.");
    world.set("LC_ALL", "C.UTF-8");

    let mut finish = world.command(program(), &["finish", "--merge"]);
    finish.current_dir(world.path("repo/sub"));
    Started::new(finish).wait().exits(0).says("The hook ran.");
    assert_eq!(world.git(&["show", "main:README"]), "Changed.");
    assert_eq!(read(&world, "README"), None);
    assert_eq!(read(&world, "new/a.txt").unwrap(), "a\r\nb\r\n");
    assert_eq!(read(&world, "z.dat").unwrap(), "C.UTF-8\nz\n");
    assert_eq!(read(&world, "sub/dos.txt").unwrap(), "a\r\n");
}

#[test]
fn a_file_in_git_lfs_is_checked_out_with_its_content_or_not_at_all() {
    let world = World::new();
    world.git(&["lfs", "install", "--local"]);
    let store = "echo Large. | git lfs clean >$SPOOL/pointer";
    let store = || Started::new(world.command("sh", &["-c", store])).wait();
    store().exits(0);
    world.write("plan.md", "# The plan\n\n### Task 1: Part 1\nWords.\n");
    world.agent("implementer*) cp $SPOOL/pointer z.dat; implement ;;");
    world.run(0);
    world.write(".git/info/attributes", "z.dat filter=lfs -text\n");

    fs::remove_dir_all(world.path("repo/.git/lfs/objects")).unwrap();
    fails_and_changes_nothing(&world, "z.dat");
    store().exits(0);
    world.subcrew(&["finish", "--merge"]).exits(0);
    assert_eq!(read(&world, "z.dat").unwrap(), "Large.\n");
}

#[test]
fn a_failed_run_loses_its_environment_and_goes_on_with_that_of_retry_or_skip() {
    let mut world = World::new();
    world.write("plan.md", &plan(2, false));
    world.agent("'implementer 1 0') echo STATUS: BLOCKED ;;");
    let folder = world.path("state/environments");
    let stored = || fs::read_dir(&folder).unwrap().count();
    let fail = |world: &World, stuck| {
        world.subcrew(&["deny", ask(&stuck)]).exits(0);
        world.wait(1);
        assert_eq!(stored(), 0);
    };
    world.set("SHELL_NAME", "first");
    fail(&world, world.run(3));
    world.subcrew(&["retry", "2"]).exits(2);
    assert_eq!(stored(), 0);

    world.set("SHELL_NAME", "second");
    world.subcrew(&["retry", "1"]).exits(0);
    let stuck = world.wait(3);
    let shell_of = |world: &World, turn| world.variable(turn, "SHELL_NAME").unwrap();
    assert_eq!(shell_of(&world, "implementer.1.0.2"), "second");

    // What a crash has left goes at the next start. Reading the old failure again takes nothing away.
    world.subcrew(&["down"]).exits(0);
    world.sh(
        "cd ../state; rm projection.sqlite*; cd environments; touch sc-0123abcd errand-1 .tmpA",
    );
    world.status();
    until("only the run's environment is left", || stored() == 1);
    assert!(folder.join(text(&stuck["run"])).exists());

    fail(&world, stuck);
    world.set("SHELL_NAME", "third");
    world.subcrew(&["skip", "1"]).exits(0);
    world.wait(0);
    assert_eq!(shell_of(&world, "implementer.2.0.1"), "third");
    assert_eq!(stored(), 0);
}
