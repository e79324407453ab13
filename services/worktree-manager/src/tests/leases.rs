//! What implementers are given, and what comes of their turns.

use std::collections::BTreeSet;

use futures::future::join_all;

use super::kit::{Project, agent};

tests![
    commits_and_uncommitted_files_are_saved_under_the_transit_ref,
    a_turn_that_changes_nothing_gives_the_base,
    eight_leases_at_once_each_get_a_worktree,
    a_full_pool_takes_the_longest_idle_worktree_and_keeps_only_its_cache,
    unchanged_files_keep_their_times_from_check_to_check,
    an_implementer_finds_its_worktree_as_it_left_it,
    a_failed_setup_is_reported_and_tried_again,
    what_setup_made_is_not_work_but_a_new_folder_named_like_a_cache_is,
    copied_files_are_in_no_commit_even_if_the_agent_commits_them,
    a_link_in_the_commit_does_not_lead_a_copy_out_of_the_worktree,
    a_conflict_is_a_merge_in_progress_until_its_markers_are_gone,
    a_merge_that_was_aborted_is_begun_again,
    a_long_diff_is_cut_with_a_note,
];

async fn commits_and_uncommitted_files_are_saved_under_the_transit_ref() {
    let p = Project::new();
    let job = p.task("n");
    let leased = p.lease(&job).await;
    assert_eq!(
        agent(
            &leased,
            "git status --porcelain; git remote; git rev-parse HEAD"
        ),
        p.base
    );
    let script = "echo c > c.txt; git add .; git commit -qm C
         echo d > ./-d.txt; rm src/b.txt; chmod +x a.txt; echo x > x.log; git rev-parse HEAD";
    let theirs = agent(&leased, script);
    let work = p.release(&job).await.work.unwrap();

    assert_eq!(p.user("git rev-parse refs/subcrew/sc-1/n/1"), work.commit);
    assert_eq!(p.files(&work.commit), "-d.txt .gitignore a.txt c.txt");
    assert_eq!(p.parents(&work.commit), theirs);
    let authors = p.user(&format!("git log -2 --format='%an %ce' {}", work.commit));
    assert_eq!(authors, ["The \"A\" Crew crew@example.com"; 2].join("\n"));
    let trees = p.user(&format!(
        "git rev-parse {}^{{tree}} HEAD^{{tree}}",
        work.commit
    ));
    assert_eq!(trees, format!("{}\n{}", work.tree, work.base_tree));
    let diff = p.blob(&work.diff_blob);
    assert!(
        diff.contains("+++ b/c.txt") && diff.contains("new mode 100755"),
        "{diff}"
    );
}

async fn a_turn_that_changes_nothing_gives_the_base() {
    let p = Project::new();
    let work = p.implement("n", "touch a.txt").await;
    assert_eq!((&work.commit, &work.tree), (&p.base, &work.base_tree));
    assert!(work.descends_from_base && work.diff_blob.is_empty());
}

async fn eight_leases_at_once_each_get_a_worktree() {
    let p = Project::new();
    let jobs: Vec<_> = (0..8).map(|n| p.task(&format!("n{n}"))).collect();
    let leased = join_all(jobs.iter().map(|job| p.lease(job))).await;
    assert_eq!(
        leased.iter().map(|l| l.slot).collect::<BTreeSet<_>>().len(),
        8
    );
    for leased in &leased {
        agent(leased, &format!("echo > {}.txt", leased.slot));
    }
    let released = join_all(jobs.iter().map(|job| p.release(job))).await;
    for (leased, released) in leased.iter().zip(released) {
        let files = p.files(&released.work.unwrap().commit);
        assert_eq!(
            files,
            format!(".gitignore {}.txt a.txt src/b.txt", leased.slot)
        );
    }
    assert_eq!(p.user("git branch --format='%(refname:short)'"), "trunk");
}

async fn a_full_pool_takes_the_longest_idle_worktree_and_keeps_only_its_cache() {
    let p = Project::new();
    let first = p.task("first");
    let leased = p.lease(&first).await;
    let time = agent(
        &leased,
        "mkdir target; echo warm > target/x; echo > x.log; echo > new.txt; echo > a.txt
         git stash -q; git config alias.x y; git init -q src; stat -c %y src/b.txt",
    );
    p.release(&first).await;
    for n in 1..12 {
        p.implement(&format!("n{n}"), "true").await;
    }
    let next = p.lease(&p.task("next")).await;
    assert_eq!(next.path, leased.path);
    let left = "git stash list; git config alias.x || true; ls -A . src target";
    let expected = ".:\n.git\n.gitignore\na.txt\nsrc\ntarget\n\nsrc:\nb.txt\n\ntarget:\nx";
    assert_eq!(agent(&next, left), expected);
    assert_eq!(agent(&next, "stat -c %y src/b.txt"), time);
}

async fn unchanged_files_keep_their_times_from_check_to_check() {
    let mut p = Project::new();
    p.config.check = "stat -c %y a.txt src/b.txt".into();
    let before = p.check("sc-1", &p.base).await;
    let work = p.implement("n", "echo c > c.txt; touch a.txt").await;
    let after = p.check("n", &work.commit).await;
    assert_eq!(p.blob(&after.output_blob), p.blob(&before.output_blob));
}

async fn an_implementer_finds_its_worktree_as_it_left_it() {
    let mut p = Project::new();
    p.workspace().setup = "echo ran >> setup.log".into();
    let first = p
        .implement("n", "echo c > c.txt; echo notes > notes.log")
        .await;
    let again = p.task_from("n", &first.commit, &p.base, &[]);
    let leased = p.lease(&again).await;
    let seen = agent(&leased, "cat setup.log notes.log; git status --porcelain");
    assert_eq!(seen, "ran\nnotes\n?? c.txt");
    assert_eq!(p.release(&again).await.work.unwrap(), first);
}

async fn a_failed_setup_is_reported_and_tried_again() {
    let mut p = Project::new();
    p.workspace().setup = "echo no network; exit 3".into();
    let job = p.task("n");
    let failed = p.lease(&job).await.failed_setup.unwrap();
    assert_eq!(
        (failed.passed, failed.ending.as_str()),
        (false, "setup: exit 3")
    );
    assert_eq!(p.blob(&failed.output_blob), "no network\n");
    assert_eq!(p.lease(&job).await.failed_setup, Some(failed));
    p.release(&job).await;

    p.workspace().setup = "echo > ready.log".into();
    let leased = p.lease(&p.task("n")).await;
    assert_eq!(
        (agent(&leased, "ls *.log").as_str(), leased.failed_setup),
        ("ready.log", None)
    );
}

async fn what_setup_made_is_not_work_but_a_new_folder_named_like_a_cache_is() {
    let mut p = Project::new();
    p.workspace().cache = vec!["deps/".into()];
    p.workspace().setup = "mkdir deps; echo > deps/x; echo > 'made [1].txt'".into();
    let script = "echo > deps/y; git add -A; mkdir src/deps; echo > src/deps/mod.rs";
    let work = p.implement("n", script).await;
    assert_eq!(
        p.files(&work.commit),
        ".gitignore a.txt src/b.txt src/deps/mod.rs"
    );
}

async fn copied_files_are_in_no_commit_even_if_the_agent_commits_them() {
    let mut p = Project::new();
    p.user("echo KEY=1 > .env; echo key > src/local.key; echo dirty > src/b.txt");
    p.workspace().copy = vec!["./.env".into(), "src/".into(), "missing".into()];
    let job = p.task("n");
    let leased = p.lease(&job).await;
    let seen = agent(
        &leased,
        "cat .env src/local.key src/b.txt; git status --porcelain",
    );
    assert_eq!(seen, "KEY=1\nkey\nb");
    agent(
        &leased,
        "echo c > c.txt; git add -f .env c.txt; git commit -qm Leak; git branch leak
         git rm -q --cached .env; git commit -qm Hide; git add -f src/local.key",
    );
    let work = p.release(&job).await.work.unwrap();
    assert_eq!(p.files(&work.commit), ".gitignore a.txt c.txt src/b.txt");
    assert_eq!(
        p.user("git log --all --format=%s -- .env src/local.key"),
        ""
    );
    assert!(work.descends_from_base);
}

async fn a_link_in_the_commit_does_not_lead_a_copy_out_of_the_worktree() {
    let mut p = Project::new();
    let work = p
        .implement("n", &format!("ln -s \"{}\" conf", p.dir.path().display()))
        .await;
    p.user("mkdir conf; echo key > conf/key");
    p.workspace().copy = vec!["conf/key".into()];
    p.lease(&p.review("n", &work.commit, None)).await;
    assert!(!p.dir.path().join("key").exists());
}

async fn a_conflict_is_a_merge_in_progress_until_its_markers_are_gone() {
    let p = Project::new();
    let head = p
        .implement("other", "echo theirs > a.txt; echo o > o.txt")
        .await
        .commit;
    let ours = p
        .implement("n", "echo ours > a.txt; echo '<<<<<<< sample' > doc.txt")
        .await
        .commit;
    assert_eq!(p.merge("n", &head, &ours, &[]).await.conflicts, ["a.txt"]);

    let job = p.task_from("n", &ours, &head, &[]);
    let leased = p.lease(&job).await;
    assert_eq!(
        agent(&leased, "git status --porcelain"),
        "UU a.txt\nA  o.txt"
    );
    let lazy = p.release(&job).await.work.unwrap();
    assert_eq!(p.parents(&lazy.commit), format!("{ours} {head}"));
    assert_eq!(lazy.markers, ["a.txt"]);

    let job = p.task_from("n", &lazy.commit, &head, &[]);
    let fixed = p
        .turn(&job, "echo both > a.txt; git commit -qam Resolve")
        .await;
    assert!(fixed.markers.is_empty() && fixed.descends_from_base);
    assert_eq!(p.parents(&fixed.commit), format!("{ours} {head}"));
    assert_eq!(
        p.files(&fixed.commit),
        ".gitignore a.txt doc.txt o.txt src/b.txt"
    );
}

async fn a_merge_that_was_aborted_is_begun_again() {
    let p = Project::new();
    let head = p.implement("other", "echo theirs > a.txt").await.commit;
    let ours = p.implement("n", "echo ours > a.txt").await.commit;
    let work = p
        .turn(&p.task_from("n", &ours, &head, &[]), "git merge --abort")
        .await;
    assert_eq!((&work.commit, work.descends_from_base), (&ours, false));
    let leased = p.lease(&p.task_from("n", &work.commit, &head, &[])).await;
    assert_eq!(agent(&leased, "git rev-parse MERGE_HEAD"), head);
}

async fn a_long_diff_is_cut_with_a_note() {
    let p = Project::new();
    let work = p
        .implement(
            "n",
            "yes 'a line of some length' | head -n 430000 > big.txt",
        )
        .await;
    let diff = p.blob(&work.diff_blob);
    assert!((8_000_000..8_400_000).contains(&diff.len()));
    assert!(
        diff.lines()
            .last()
            .unwrap()
            .starts_with("[The diff is cut here")
    );
}
