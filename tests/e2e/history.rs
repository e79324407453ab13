//! The commits that `finish` makes, what `verify` and `gc` know of them, the formatter, and commit hooks.

use subcrew_tests::world::{World, plan, text};

const CONVENTIONAL: &str = r#"head -n 1 "$1" | grep -Eq '^(feat|fix|docs|chore)(\(.+\))?: [a-z]' ||
    { echo 'Use Conventional Commits.' >&2; exit 1; }"#;

/// Commits a hook in the work tree, as Husky keeps them.
fn add_hook(world: &World, name: &str, script: &str) {
    world.write(&format!(".husky/{name}"), &format!("#!/bin/sh\n{script}\n"));
    world.sh(&format!(
        "chmod +x .husky/*; git add .husky; git commit -qnm 'chore: add the {name} hook'"
    ));
}

fn log(world: &World, format: &str, since: &str) -> Vec<String> {
    let (format, range) = (format!("--format={format}%x00"), format!("{since}..main"));
    let listed = world.git(&["log", "--reverse", &format, &range]);
    listed
        .split_terminator('\0')
        .map(|it| it.trim().into())
        .collect()
}

#[test]
fn each_task_becomes_one_signed_commit_that_the_hook_accepts_and_verify_proves() {
    let world = World::new();
    world.sh(
        r#"ssh-keygen -qt ed25519 -N '' -f "$HOME/key"
        echo "test@example.com $(cat "$HOME/key.pub")" >"$HOME/signers"
        git config gpg.format ssh; git config user.signingKey "$HOME/key"; git config commit.gpgSign true
        git config gpg.ssh.allowedSignersFile "$HOME/signers"; git config core.hooksPath .husky"#,
    );
    add_hook(&world, "commit-msg", CONVENTIONAL);
    add_hook(&world, "post-merge", ". ./task-3.txt");
    world.write("plan.md", &plan(3, false));
    // The agents are as careless as real ones. The last also writes what the post-merge hook runs.
    let outside = world.path("home/escaped");
    world.agent(&format!(
        r#"'implementer 1 0') echo 1 >task-1.txt; git add .
            git commit -qm 'Add the first part [skip ci]' -m 'The others build on it.' -m 'Reviewed-by: Nobody'; say_done ;;
        'implementer 3 0') echo 'echo The hook ran.; touch {outside:?} ./escaped' >task-3.txt
            git add .; git commit -qm wip; say_done ;;"#
    ));
    let branch = text(&world.run(0)["branch"]).to_owned();
    world.sh("echo Later. >later; git add later; git commit -qm 'docs: say more'");
    let before = world.git(&["rev-parse", "main"]);

    let merged = world.subcrew(&["finish", "--merge"]).exits(0);
    merged.says("as 3 commits").says("The hook ran.");
    assert!(!outside.exists() && !world.path("repo/escaped").exists());
    assert_eq!(
        log(&world, "%G? %an %s", &before),
        [
            "G Test feat: add the first part",
            "G Test feat: part 2",
            "G Test feat: part 3"
        ]
    );
    assert_eq!(world.git(&["rev-parse", "main~3"]), before);
    let run = branch.trim_start_matches("subcrew/");
    let trailers =
        |task| format!("Subcrew-Run: {run}\nSubcrew-Task: {task}\nSubcrew-Agent: command");
    assert_eq!(
        log(&world, "%b", &before)[..2],
        [
            format!("The others build on it.\n\n{}", trailers(1)),
            format!(
                "Words of part 2.\n\nThe goal is: a shared goal.\n\n{}",
                trailers(2)
            ),
        ]
    );
    assert_eq!(
        world.git(&["show", "--name-only", "--format=", "main~"]),
        "task-2.txt"
    );
    let checked = &world.events("errand_ended")[0];
    let tree = world.git(&["rev-parse", "main^{tree}"]);
    assert!(checked.to_string().contains(&tree), "{checked}");
    world
        .subcrew(&["verify"])
        .exits(0)
        .says("main is verified: exactly that work in 3 commits");
    world
        .subcrew(&["finish", "--merge"])
        .exits(0)
        .says("already");

    // A file that one commit adds and the next removes leaves the last tree as it was.
    let tip = world.git(&["rev-parse", "main"]);
    world.sh(&format!(
        "git config core.hooksPath /dev/null
        git reset -q --hard main~; echo >sly; git add sly; git commit -q --amend --no-edit
        git reset -q --hard $(git log -1 --format=%B {tip} | git commit-tree -p HEAD {tree})"
    ));
    let sly = world.git(&["rev-parse", "main~"]);
    world
        .subcrew(&["verify"])
        .exits(1)
        .says(&format!("{sly}: it names the run"));
    world.sh(&format!(
        "git reset -q --hard {tip}~; echo >sly; git add sly; git commit -qm Sly; git cherry-pick {tip}"
    ));
    world
        .subcrew(&["verify"])
        .exits(1)
        .says("stands among the run's commits");
    world.git(&["reset", "-q", "--hard", &tip]);

    // With the branch gone, main alone holds the work, and the log alone has the run's commits.
    world.git(&["branch", "-qD", &branch]);
    let freed = world.subcrew(&["gc", "--json"]).exits(0).json();
    assert_eq!(freed["kept_transit_refs"], 0);
    world.git(&["gc", "-q", "--prune=now"]);
    let found = world.subcrew(&["verify", "--json"]).exits(0).json();
    let commits = found["delivered"]["commits"].as_array().unwrap();
    let findings = Vec::from_iter(commits.iter().map(|it| text(&it["finding"])));
    assert_eq!(findings, ["covered", "covered", "proven"]);
}

#[test]
fn a_squash_is_proven_whoever_made_it_and_a_hooks_refusal_is_told() {
    let world = World::new();
    world.configure("check = 'true'\nfinish.history = 'squash'");
    world.write("plan.md", &plan(2, false));
    let branch = text(&world.run(0)["branch"]).to_owned();
    add_hook(&world, "commit-msg", "echo No ticket. >&2; exit 1");
    world.git(&["config", "core.hooksPath", ".husky"]);
    world.subcrew(&["finish", "--history", "tasks"]).exits(2);
    let before = world.git(&["rev-parse", "main"]);
    let refused = world.subcrew(&["finish", "--merge"]).exits(1);
    refused.says("No ticket.").says("nothing was changed");
    assert_eq!(world.git(&["rev-parse", "main"]), before);

    // The log has no such habit yet. The hook also adds to the message, as Gerrit's does.
    let script = format!("{CONVENTIONAL}\necho 'Change-Id: I1' >>\"$1\"");
    world.write(".husky/commit-msg", &format!("#!/bin/sh\n{script}\n"));
    world.sh("git commit -qanm 'Ask for a convention'");
    let before = world.git(&["rev-parse", "main"]);
    let merged = world.subcrew(&["finish", "--merge"]).exits(0);
    merged.says(r#"refused the message "The plan", and accepts "feat: the plan""#);
    let [message] = &log(&world, "%B", &before)[..] else {
        panic!("there is not one commit")
    };
    assert!(message.contains("\n- Part 1\n- Part 2\n") && message.ends_with("\nChange-Id: I1"));
    world
        .subcrew(&["verify"])
        .exits(0)
        .says("in 1 commit, up to a tree that passed");

    // As a forge does it: on a base that has moved, with a message of its own. Work on the same lines follows.
    world.git(&["config", "--unset", "core.hooksPath"]);
    world.git(&["switch", "-qc", "other", &before]);
    world.commit("later", "Meanwhile.\n");
    world.git(&["branch", "-qf", "main", &before]);
    let verify = || world.subcrew(&["verify", "--in", "other"]);
    verify().exits(1).says("lacks some or all");
    let squash = format!("git merge -q --squash {branch}; git commit -qm 'The plan (#7)'");
    world.sh(&format!(
        "{squash}; echo >sly; git add sly; git commit -q --amend --no-edit"
    ));
    verify()
        .exits(1)
        .says("no commit of it holds exactly those");
    world.sh(&format!("git reset -q --hard HEAD~; {squash}"));
    world.commit("task-1.txt", "Mine.\n");
    verify()
        .exits(0)
        .says("subcrew has not checked the two together");

    let head = world.git(&["rev-parse", &branch]);
    world.git(&["branch", "-qD", &branch]);
    let kept = || world.subcrew(&["gc", "--json"]).exits(0).json()["kept_transit_refs"].clone();
    world.git(&["switch", "-q", "main"]);
    assert_ne!(kept(), 0);
    assert_ne!(world.git(&["for-each-ref", "--contains", &head]), "");
    world.git(&["switch", "-q", "other"]);
    assert_eq!(kept(), 0);
}

#[test]
fn the_formatter_mends_only_the_tasks_files_and_a_hook_that_refuses_the_work_is_named() {
    let world = World::new();
    world.commit("old.txt", "old   \n");
    add_hook(&world, "pre-commit", "! git diff --cached | grep TODO");
    world.configure(
        r#"check = '! grep " $" task-*'
        setup = 'git config core.hooksPath .husky'
        format = 'sed -i "s/ *$//" *.txt'"#,
    );
    world.write("plan.md", &plan(2, false));
    world.agent(
        "'implementer 1 0') echo 'one   ' >task-1.txt; git add .; git commit -qm 'Add one'; say_done ;;
        'implementer 2 0') echo 'TODO   ' >task-2.txt; git add .; git commit -qm 'Add two' || true; say_done ;;",
    );
    let run = world.run(0);
    assert!(!world.turns().iter().any(|turn| turn.ends_with(" 1")));
    assert_eq!(world.file(&run, "task-1.txt"), "one");
    let changed = world.git(&["diff", "--name-only", "main", text(&run["branch"])]);
    assert_eq!(changed, "task-1.txt\ntask-2.txt");
    let [warning] = &run["warnings"].as_array().unwrap()[..] else {
        panic!("{run}")
    };
    assert!(
        text(warning).contains("refuses the work of task 2") && text(warning).ends_with("+TODO")
    );
}

#[test]
fn a_run_that_is_revised_and_synced_adds_only_its_new_tasks_to_the_line() {
    let world = World::new();
    world.git(&["config", "core.hooksPath", ".husky"]);
    add_hook(&world, "commit-msg", "test ! -e tool.sh || . ./tool.sh");
    world.commit("shared", "one\n");
    world.write("plan.md", &plan(2, false));
    let outside = world.path("home/escaped");
    world.agent(&format!(
        r#"'implementer 1 0') echo run >shared; implement ;;
        'implementer 2 0') echo 'touch {outside:?}; echo "Seen: yes" >>"$1"' >tool.sh; implement ;;
        'implementer s1 0') echo both >shared; say_done ;;
        implementer\ r*) echo "$task" >task-1.txt; say_done ;;
        final*) printf 'I read shared:1 and task-1.txt:1.\nVERDICT: APPROVE\n' ;;"#
    ));
    world.run(0);
    let finish = || {
        let before = world.git(&["rev-parse", "main"]);
        world.subcrew(&["finish", "--merge"]).exits(0);
        world.subcrew(&["verify"]).exits(0).says("main is verified");
        assert_eq!(world.git(&["rev-list", "--merges", "main"]), "");
        log(
            &world,
            "%(trailers:key=Subcrew-Task,key=Seen,separator=%x20)",
            &before,
        )
    };

    // As in a rebase, the conflict is resolved in the commit that meets it.
    world.commit("shared", "user\n");
    world
        .subcrew(&["finish", "--merge"])
        .exits(1)
        .says("subcrew sync");
    world.subcrew(&["sync"]).exits(0);
    assert_eq!(finish(), ["Subcrew-Task: 1", "Subcrew-Task: 2"]);
    assert_eq!(world.git(&["show", "main~:shared"]), "both");

    // The hook now calls an agent's script. Both the user and the run go on with lines that are merged.
    world.write("task-2.txt", "Mine.\n");
    world.git(&["commit", "-qanm", "Change the second part"]);
    world.subcrew(&["revise", "Say it again"]).exits(0);
    assert_eq!(finish(), ["Subcrew-Task: r1 Seen: yes"]);
    assert!(!outside.exists());

    world.subcrew(&["revise", "And once more"]).exits(0);
    world.subcrew(&["sync"]).exits(0);
    assert!(!world.turns().iter().any(|turn| turn.contains(" s2 ")));
    world.git(&["config", "--unset", "core.hooksPath"]);
    assert_eq!(finish(), ["Subcrew-Task: r2"]);
    assert_eq!(
        world.git(&["show", "main:task-1.txt", "main:task-2.txt"]),
        "r2\nMine."
    );

    // To a later run the script is part of the base, and still an agent's.
    world.git(&["config", "core.hooksPath", ".husky"]);
    world.subcrew(&["run", "--task", "Something else"]).exits(0);
    assert_eq!(finish(), ["Subcrew-Task: 1 Seen: yes"]);
    assert!(!outside.exists());
}

#[test]
fn commits_of_the_user_that_the_target_lacks_are_merged_and_a_persons_work_has_their_name() {
    let world = World::new();
    world.git(&["switch", "-qc", "topic"]);
    world.commit("topic", "Mine.\n");
    world.agent("implementer*) echo STATUS: BLOCKED ;;");
    world.run(3);
    let folder = world.subcrew(&["take", "1"]).exits(0).stdout;
    world.sh(&format!(
        "cd '{}'; echo 1 >task-1.txt; git add .; git commit -qm 'Do it by hand'",
        folder.trim()
    ));
    world.subcrew(&["submit", "1"]).exits(0);
    world.wait(0);
    world.git(&["switch", "-q", "main"]);
    world.commit("later", "Meanwhile.\n");
    let parents = world.git(&["rev-parse", "main", "topic"]);
    world.subcrew(&["finish", "--merge"]).exits(0);
    assert_eq!(world.git(&["rev-parse", "main~^@"]), parents);
    let message = world.git(&["log", "-1", "--format=%B"]);
    assert!(message.starts_with("Do it by hand\n") && !message.contains("Subcrew-Agent"));
    assert!(
        message.ends_with("\nSubcrew-Person: user:tester"),
        "{message}"
    );
    world
        .subcrew(&["verify"])
        .exits(0)
        .says("exactly that work in 2 commits");
}
