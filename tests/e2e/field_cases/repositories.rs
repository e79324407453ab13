//! The repositories that people have.

use subcrew_tests::world::{World, text};

#[test]
fn a_shallow_trunk_with_a_submodule_signing_failing_hooks_and_no_user_name_works() {
    let world = World::bare();
    world.sh(
        r#"g() { git -c user.name=T -c user.email=t@example.com -c protocol.file.allow=always "$@"; }
        g init -q ../lib; echo 1 >../lib/l.txt; g -C ../lib add .; g -C ../lib commit -qm One
        g init -q -b trunk ../full; g -C ../full commit -q --allow-empty -m Old
        g -C ../full submodule -q add "$PWD/../lib" lib; g -C ../full commit -qm Lib
        g clone -q --depth 1 "file://$PWD/../full" ../clone; mv ../clone/.git .
        g reset -q --hard; g submodule -q update --init
        mkdir -p ~/hooks .git/hooks
        for hook in pre-commit commit-msg pre-receive; do
            printf '#!/bin/sh\nexit 1\n' >~/hooks/$hook; chmod +x ~/hooks/$hook; cp ~/hooks/$hook .git/hooks
        done
        git config --global core.hooksPath ~/hooks
        for scope in --global --local; do
            git config $scope commit.gpgsign true; git config $scope gpg.program false
            git config $scope user.useConfigOnly true
        done"#,
    );
    world.configure("check = 'test -f lib/l.txt'");
    world.agent("implementer*) echo 1 >own.txt; git add own.txt; git commit -qm Own; implement ;;");
    let run = world.run(0);

    let files = [".gitmodules", "lib", "own.txt", "task-1.txt"];
    assert_eq!(world.files(&run), files);
    let subjects = world.git(&["log", "--format=%s", text(&run["branch"])]);
    assert!(subjects.contains("Own") && !subjects.contains("Old"));
    assert_eq!(world.git(&["branch", "--show-current"]), "trunk");
}

#[test]
fn a_project_whose_tool_is_not_installed_is_refused_before_any_agent_starts() {
    let world = World::new();
    world.configure("setup = 'no-such-tool sync'\ncheck = 'true'");
    let refused = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    refused.says("`setup` runs no-such-tool, which is not in PATH");
    world.subcrew(&["doctor"]).exits(1).says("no-such-tool");
    assert_eq!((world.turns(), world.processes()), (vec![], vec![]));
}

#[test]
fn a_test_runner_is_told_not_to_watch_for_changes_unless_the_shell_says_otherwise() {
    let mut world = World::new();
    world.configure("setup = 'test ${CI:-unset} != true'\ncheck = 'test $CI = true'");
    world.run(0);
    world.set("CI", "false");
    world.configure("check = 'test $CI = false'");
    world.run(0);
}
