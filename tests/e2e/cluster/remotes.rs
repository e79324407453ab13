//! A git remote that takes a connection and then says nothing, or has no room.

use subcrew_tests::world::{Cluster, World, text, until};

/// The worktree-manager's `ssh` never ends, nor reads its input. The user's fails at once.
fn silent_remote(silence: &str) -> (World, Cluster) {
    let mut world = World::new();
    world.configure("check = 'true'\nremote = 'ssh://silent/p'\nlimits.crash_retries = 0");
    world.set("GIT_SSH_VARIANT", "simple");
    world.set("GIT_SSH_COMMAND", "touch $SPOOL/called; sleep 100000; :");
    world.set("SUBCREW_GIT_SILENCE", silence);
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    world.set("GIT_SSH_COMMAND", "false");
    world.detach();
    (world, cluster)
}

fn await_no_transfer(world: &World) {
    until("git and its ssh are gone", || {
        let mut all = world.processes().into_iter();
        all.all(|it| !it.command.contains("sleep 100000") && !it.command.contains("ssh://"))
    });
}

#[test]
fn a_transfer_that_falls_silent_is_given_up_with_all_its_processes() {
    let (world, _cluster) = silent_remote("1s");
    let run = world.wait(3);
    let question = text(&run["asks"][0]["question"]);
    assert!(question.contains("SUBCREW_GIT_SILENCE"), "{question}");
    await_no_transfer(&world);
}

#[test]
fn a_transfer_does_not_outlive_a_manager_that_is_killed() {
    let (world, mut cluster) = silent_remote("1h");
    world.await_signal("called");
    cluster.services.remove("worktree-manager@a");
    await_no_transfer(&world);
}

#[test]
fn a_remote_whose_disk_is_full_is_not_taken_for_the_host() {
    let mut world = World::with_remote();
    world.configure("check = 'true'\nremote = 'ssh://full/p'\nlimits.crash_retries = 0");
    let ssh = r#"
        cd "$SPOOL/.." && mkdir -p disk
        case $2 in git-upload-pack*) exec git upload-pack origin.git ;; esac
        exec bwrap --dev-bind / / --size 1048576 --tmpfs "$PWD/disk" sh -c '
            cp -R origin.git disk; cat /dev/zero >disk/filler 2>/dev/null
            git receive-pack disk/origin.git'"#;
    std::fs::write(world.spool("ssh"), ssh).unwrap();
    world.set("GIT_SSH_VARIANT", "simple");
    world.set("GIT_SSH_COMMAND", "sh $SPOOL/ssh");
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    let run = world.run(3);
    let question = text(&run["asks"][0]["question"]);
    assert!(question.contains("the remote's disk is full"), "{question}");
    assert!(!question.contains("subcrew gc"), "{question}");
}
