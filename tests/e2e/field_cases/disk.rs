//! Disk space: `gc`, and a disk that fills.

use std::fs;

use subcrew_tests::world::{Started, World, plan, program, text, until};

/// The worktrees of all projects.
fn worktrees(world: &World) -> usize {
    let projects = fs::read_dir(world.path("state/hosts/local/projects")).unwrap();
    let folders = projects.flat_map(|dir| fs::read_dir(dir.unwrap().path().join("worktrees")));
    folders.flatten().count()
}

#[test]
fn a_dead_attempts_commit_and_file_outlive_an_idle_retry_and_gc() {
    let world = World::new();
    world.write("plan.md", &plan(2, false));
    world.agent(
        "'implementer 2 0') if [ $try = 1 ]; then
             echo a >committed; git add committed; git commit -qm Half; echo b >untracked; kill -9 $$
         fi; echo 'STATUS: BLOCKED' ;;",
    );
    world.run(3);
    // The files that Claude Code's or Codex's adapter would have left.
    let conversations = world.path("state/hosts/local/conversations");
    let id = world.variable("implementer.2.0.1", "SUBCREW_CONVERSATION");
    let memory = conversations.join(format!("{}.json", id.unwrap()));
    fs::create_dir_all(&conversations).unwrap();
    fs::write(&memory, "{}").unwrap();

    let freed = world.subcrew(&["gc", "--json"]).exits(0).json();
    assert_eq!(freed["kept_worktrees"], 1, "the run is open");
    assert!(worktrees(&world) == 1 && memory.exists());
    assert_eq!(freed["transit_refs"], 0);

    world.subcrew(&["cancel"]).exits(0);
    let freed = world.subcrew(&["gc"]).exits(0);
    freed.says("1 worktree").says("2 transit refs");
    assert!(worktrees(&world) == 0 && !memory.exists());
    let run = world.status();
    let refs = world.git(&["for-each-ref", "--format=%(refname)", "refs/subcrew"]);
    let unmerged = text(&run["tasks"][1]["id"]);
    assert!(refs.lines().all(|name| name.contains(unmerged)), "{refs}");
    world.git(&["gc", "-q", "--prune=now"]);
    assert_eq!(world.saved("committed"), ["a", "a"]);
    assert_eq!(world.saved("untracked"), ["b", "b"]);
    assert_eq!(world.file(&run, "task-1.txt"), "implementer 1 0");
}

#[test]
fn gc_of_all_projects_needs_no_repository_or_server_and_spares_unsaved_work() {
    let world = World::new();
    world.write("plan.md", &plan(2, true));
    world.agent(
        "'implementer 1 0') await hanging; implement ;;
         'implementer 2 0') if [ $try = 1 ]; then echo half >draft; hang; fi; implement ;;",
    );
    world.detach();
    until("task 1's worktree is free", || {
        world.subcrew(&["gc", "--all"]).exits(0);
        world.status()["tasks"][0]["outcome"] == "success" && worktrees(&world) == 1
    });
    world.crash();

    let mut gc = world.command(program(), &["gc", "--all", "--json"]);
    gc.current_dir(world.path("home"));
    let freed = Started::new(gc).wait().exits(0).json();
    assert_eq!(freed["kept_worktrees"], 1);
    until("nothing runs", || world.processes().is_empty());
    assert_eq!(world.file(&world.wait(0), "draft"), "half");
}

#[test]
fn a_full_disk_is_named_and_the_run_goes_on_once_there_is_room() {
    let world = World::new();
    world.configure("check = 'true'\nlimits.crash_retries = 100");
    world
        .agent("implementer*) echo half >draft; signal working; await go; seq 30000; implement ;;");
    let script = r#"
        $0 run plan.md --yes --json 2>$SPOOL/progress & run=$!
        until test -e $SPOOL/working; do sleep 0.05; done
        cat /dev/zero >$SUBCREW_HOME/filler
        touch $SPOOL/go
        until grep -q 'is full' $SPOOL/progress; do sleep 0.05; done
        $0 status; echo "status exits $?" >&2
        while grep -qsx nats-server /proc/*/comm; do sleep 0.05; done
        rm $SUBCREW_HOME/filler
        wait $run && $0 verify >&2"#;
    // A small disk of its own, for processes that see no others and end with the script.
    let mut command = world.command("bwrap", &["--dev-bind", "/", "/", "--proc", "/proc"]);
    command.args(["--unshare-pid", "--die-with-parent"]);
    command.args(["--size", "33554432", "--tmpfs"]);
    command.arg(world.path("state"));
    command.args(["sh", "-c", script]).arg(program());
    let done = Started::new(command).wait().exits(0);

    let run = done.says("is full").says("status exits 1").json();
    assert_eq!(run["tasks"][0]["rounds"], 0);
    assert_eq!(world.files(&run), ["README", "draft", "task-1.txt"]);
}
