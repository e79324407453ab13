//! What reviewers are given, and that nothing of theirs lands.

use subcrew_proto::SandboxMode;

use super::kit::{Project, SECRET, agent};

tests![
    a_reviewer_is_given_the_change,
    what_a_reviewer_changes_is_seen_and_never_lands,
    a_reviewers_file_does_not_land_by_way_of_a_cache_pattern,
    nothing_that_a_reviewer_left_reaches_the_next_reviewer,
    a_file_in_a_cache_folder_that_was_empty_is_an_edit,
    a_read_only_worktree_is_reset_only_for_another_commit_or_after_a_persons_edit,
    another_node_gets_no_file_that_was_copied_for_a_read_only_worktree,
];

async fn a_reviewer_is_given_the_change() {
    let mut p = Project::new();
    let first = p.implement("n", "mv a.txt 'é z.txt'").await.commit;
    let second = p
        .turn(&p.task_from("n", &first, &p.base, &[]), "echo c > c.txt")
        .await
        .commit;
    p.workspace().setup = "echo > setup.log".into();
    let leased = p.lease(&p.review("n", &second, Some(&first))).await;
    assert_eq!(
        agent(&leased, "git rev-parse HEAD; ls"),
        format!("{second}\nc.txt\nsrc\né z.txt")
    );
    let change = leased.change.unwrap();
    let files: Vec<_> = change
        .files
        .iter()
        .map(|f| (&*f.path, f.deleted, f.base_lines))
        .collect();
    assert_eq!(
        files,
        [
            ("a.txt", true, 3),
            ("c.txt", false, 0),
            ("é z.txt", false, 0)
        ]
    );
    assert!(p.blob(&change.diff_blob).contains("rename to é z.txt"));
    let since = p.blob(&change.since_blob);
    assert!(since.contains("+++ b/c.txt") && !since.contains("a.txt"));
}

async fn what_a_reviewer_changes_is_seen_and_never_lands() {
    let p = Project::new();
    for (script, changed) in [
        ("cat a.txt; touch a.txt; git status; echo > x.log", false),
        ("echo x >> a.txt", true),
        ("echo > c.txt; echo c.txt >> .git/info/exclude", true),
        ("rm -r src", true),
        ("git init -q inner", true),
        ("git commit -q --allow-empty -m Empty", true),
        ("rm -rf .git", true),
        ("test -z \"$(git status --porcelain --ignored)\"", false),
    ] {
        let job = p.review("n", &p.base, None);
        agent(&p.lease(&job).await, script);
        assert_eq!(p.release(&job).await.tree_changed, changed, "{script}");
        assert_eq!(p.release(&job).await.tree_changed, changed, "{script}");
    }
    assert_eq!(p.user("git for-each-ref refs/subcrew"), "");
}

async fn a_reviewers_file_does_not_land_by_way_of_a_cache_pattern() {
    let mut p = Project::new();
    p.workspace().cache = vec!["src/".into()];
    let review = p.review("n", &p.base, None);
    agent(&p.lease(&review).await, "echo > src/theirs.txt");
    assert!(p.release(&review).await.tree_changed);
    let work = p.implement("n", "echo > src/c.txt; git add -A").await;
    assert_eq!(
        p.files(&work.commit),
        ".gitignore a.txt src/b.txt src/c.txt"
    );
}

async fn nothing_that_a_reviewer_left_reaches_the_next_reviewer() {
    let state = "find . -path ./.git -prune -o -printf '%p %y\\n' | sort
        cat a.txt src/b.txt; test ! -x a.txt; git status --porcelain; git rev-parse HEAD; git branch";
    let p = Project::new();
    let clean = agent(&p.lease(&p.review("n", &p.base, None)).await, state);
    for (script, changed) in [
        (
            "cp -p src/b.txt ../b; echo xx > src/b.txt; touch -r ../b src/b.txt",
            true,
        ),
        ("chmod +x a.txt", true),
        ("rm src/b.txt", true),
        ("mv src ../moved; ln -s ../moved src", true),
        ("echo > src/x.log", false),
        ("mkdir src/empty", false),
        ("mkdir src/.git", false),
        ("git branch theirs", false),
        ("rm -r .git; ln -s ../moved .git", true),
    ] {
        let script = format!("rm -rf ../moved; {script}");
        let job = p.review("n", &p.base, None);
        agent(&p.lease(&job).await, &script);
        assert_eq!(p.release(&job).await.tree_changed, changed, "{script}");
        let leased = p.lease(&p.review("n", &p.base, None)).await;
        assert_eq!(agent(&leased, state), clean, "{script}");
    }
}

async fn a_file_in_a_cache_folder_that_was_empty_is_an_edit() {
    let mut p = Project::new();
    p.workspace().cache = vec!["build/".into()];
    p.implement("n", "mkdir build").await;
    let job = p.review("n", &p.base, None);
    agent(&p.lease(&job).await, "echo > build/x");
    assert!(p.release(&job).await.tree_changed);
}

/// A review that changes nothing. Afterwards a person runs `script` in its worktree.
async fn review_then(p: &Project, commit: &str, script: &str) -> String {
    let job = p.review("n", commit, None);
    let leased = p.lease(&job).await;
    assert!(!p.release(&job).await.tree_changed);
    agent(&leased, script)
}

async fn a_read_only_worktree_is_reset_only_for_another_commit_or_after_a_persons_edit() {
    let mut p = Project::new();
    p.workspace().set_sandbox(SandboxMode::Required);
    // A reset makes a new `.git`.
    review_then(&p, &p.base, "touch .git/old").await;
    let script = "ls .git | grep -x old || :; echo mine > a.txt";
    let was_kept = review_then(&p, &p.base, script).await == "old";
    assert!(was_kept);

    assert_eq!(review_then(&p, &p.base, "head -1 a.txt").await, "one");
    let saved = "git show $(git for-each-ref --format='%(refname)' refs/subcrew):a.txt";
    assert_eq!(p.user(saved), "mine");

    // What cannot be saved must not be shown to a reviewer either.
    review_then(&p, &p.base, &format!("echo {SECRET} > a.txt")).await;
    assert_eq!(review_then(&p, &p.base, "head -1 a.txt").await, "one");

    let later = p.user("echo later > a.txt; git commit -qam Later; git rev-parse HEAD");
    assert_eq!(review_then(&p, &later, "cat a.txt").await, "later");
}

async fn another_node_gets_no_file_that_was_copied_for_a_read_only_worktree() {
    let mut p = Project::new();
    p.workspace().set_sandbox(SandboxMode::Required);
    p.user("echo KEY=1 > .env");
    p.workspace().copy = vec![".env".into()];
    review_then(&p, &p.base, "test -e .env").await;
    p.workspace().copy.clear();
    // Once the pool is full, another node gets the worktree that has the copy in it.
    for n in 1..12 {
        p.implement(&format!("n{n}"), "true").await;
    }
    let leased = p.lease(&p.review("other", &p.base, None)).await;
    assert_eq!(
        (leased.slot, agent(&leased, "ls -A | grep env || :")),
        (0, "".into())
    );
}
