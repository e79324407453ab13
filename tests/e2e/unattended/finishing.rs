//! `verify`, and `finish` but for pull requests, which are in `forge.rs`.

use subcrew_tests::world::{Cluster, World, text};

use super::{add_origin, checked_out};

fn branch_of_a_run(world: &World) -> String {
    text(&world.run(0)["branch"]).into()
}

#[test]
fn verify_names_a_commit_that_was_slipped_in_and_such_a_branch_is_not_finished() {
    let world = World::new();
    let branch = branch_of_a_run(&world);
    let head = world.git(&["rev-parse", &branch]);
    world
        .subcrew(&["verify"])
        .exits(0)
        .says("is verified: 1 commit");

    world.git(&["switch", "-q", &branch]);
    world.commit("sly", "By hand.\n");
    let on_top = world.git(&["rev-parse", "HEAD"]);
    world
        .subcrew(&["verify"])
        .exits(1)
        .says(&format!("{on_top}: the log has no such merge"));

    // The same parents, message and trailers, but another tree.
    world.git(&["reset", "-q", "--soft", &head]);
    world.git(&["commit", "-q", "--amend", "--no-edit"]);
    let found = world.subcrew(&["verify", "--json"]).exits(1).json();
    assert_eq!(
        found["commits"][0]["commit"],
        world.git(&["rev-parse", "HEAD"])
    );
    assert_eq!(found["commits"][0]["finding"], "fault");

    world.git(&["switch", "-q", "main"]);
    for way in ["--merge", "--discard"] {
        world
            .subcrew(&["finish", way])
            .exits(2)
            .says("but the run left it at");
    }
    world.git(&["branch", "-f", &branch, "main"]);
    world
        .subcrew(&["verify"])
        .exits(1)
        .says("lacks the run's head");
}

#[test]
fn merging_checks_the_merged_result_and_disturbs_no_uncommitted_work() {
    let world = World::new();
    world.configure("check = 'if [ -e task-1.txt -a -e clash ]; then echo They clash; exit 1; fi'");
    let branch = branch_of_a_run(&world);
    let refused = |code, cause| {
        let before = [
            world.git(&["rev-parse", "HEAD"]),
            world.git(&["status", "--porcelain"]),
        ];
        world
            .subcrew(&["finish", "--merge"])
            .exits(code)
            .says(cause);
        assert_eq!(
            [
                world.git(&["rev-parse", "HEAD"]),
                world.git(&["status", "--porcelain"])
            ],
            before
        );
    };
    world.write("README", "Half a thought");
    refused(2, "uncommitted changes (1 path, such as README)");
    world.commit("README", "A whole thought.\n");
    // Git would overwrite an ignored file without a word.
    world.write(".git/info/exclude", "task-1.txt\n");
    world.write("task-1.txt", "Mine.\n");
    refused(1, "task-1.txt");
    assert_eq!(checked_out(&world, "task-1.txt").unwrap(), "Mine.\n");
    world.write(".git/info/exclude", "");
    world.commit("task-1.txt", "Mine.\n");
    refused(1, "conflicts in task-1.txt");
    world.git(&["reset", "-q", "--hard", "HEAD~"]);
    world.commit("clash", "");
    refused(1, "They clash");
    world.git(&["reset", "-q", "--hard", "HEAD~"]);

    let parents = world.git(&["rev-parse", "main", &branch]);
    world
        .subcrew(&["finish", "--merge", "--history", "merges"])
        .exits(0);
    assert_eq!(world.git(&["rev-parse", "main^@"]), parents);
    assert_eq!(
        checked_out(&world, "task-1.txt").unwrap(),
        "implementer 1 0\n"
    );
    world
        .subcrew(&["finish", "--merge"])
        .exits(0)
        .says("already");
    world.subcrew(&["status"]).says("was merged into main");
}

#[test]
fn a_branch_is_kept_or_discarded_only_once_its_run_has_ended_and_the_work_can_be_had_back() {
    let world = World::new();
    world.subcrew(&["run", "plan.md"]).exits(3);
    world
        .subcrew(&["finish", "--discard"])
        .exits(2)
        .says("has not ended");
    let branch = branch_of_a_run(&world);
    world.subcrew(&["finish", "--keep", "--discard"]).exits(2);
    world.subcrew(&["finish", "--keep"]).exits(0).says(&branch);
    assert_eq!(world.status()["finished"], "keep");

    world.subcrew(&["gc"]).exits(0);
    let said = world.subcrew(&["finish", "--discard"]).exits(0).stdout;
    assert_eq!(world.git(&["branch", "--list", &branch]), "");
    world
        .subcrew(&["finish", "--merge"])
        .exits(2)
        .says("discarded");
    world.subcrew(&["gc"]).exits(0);
    world.git(&["gc", "-q", "--prune=now"]);
    let remedy: Vec<_> = said.lines().last().unwrap().split_whitespace().collect();
    world.git(&remedy[1..]);
    assert_eq!(
        world.git(&["show", &format!("{branch}:task-1.txt")]),
        "implementer 1 0"
    );
}

#[test]
fn a_clusters_branch_is_merged_and_discarded_from_a_clone_that_never_fetched_it() {
    let mut world = World::new();
    let origin = add_origin(&world);
    let mut cluster = Cluster::start(&mut world);
    cluster.join(&world, "a");
    let branch = branch_of_a_run(&world);
    world.commit("later", "Meanwhile.\n");
    world
        .subcrew(&["finish", "--merge"])
        .exits(2)
        .says("push it");
    world.git(&["push", "-q", "origin", "main"]);
    world.subcrew(&["finish", "--merge"]).exits(0);
    assert_eq!(world.git(&["ls-files"]), "README\nlater\ntask-1.txt");
    world.subcrew(&["finish", "--discard"]).exits(0);
    assert_eq!(world.git(&["-C", &origin, "branch", "--list", &branch]), "");
}
