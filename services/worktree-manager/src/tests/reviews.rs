//! What reviewers are given, and that nothing of theirs lands.

use super::kit::{Project, agent};

tests![
    a_reviewer_is_given_the_change,
    what_a_reviewer_changes_is_seen_and_never_lands,
    a_reviewers_file_does_not_land_by_way_of_a_cache_pattern,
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
