//! Checks, merges and publishing.

use futures::future::join_all;
use subcrew_proto::{self as pb, SandboxMode, SetbackKind, report};
use tokio_util::sync::CancellationToken;

use crate::assignment::Assignment;

use super::kit::{Project, SECRET, until};

tests![
    a_check_runs_after_setup_on_just_the_commit,
    a_check_gets_the_cache_of_the_bases_check_however_another_has_changed_it,
    long_output_keeps_its_start_and_its_end,
    a_time_out_is_red_and_a_cancelled_check_is_no_result,
    checks_take_turns_and_hold_up_no_other_job,
    a_merge_has_two_parents_and_is_pushed_unless_red,
    a_push_is_whole_though_the_user_has_deleted_what_was_pushed_before,
    followers_are_merged_in_turn_under_one_check_unless_they_conflict,
    publishing_is_idempotent_and_moves_only_what_it_expects,
    a_branch_that_is_checked_out_is_not_moved,
    a_branch_that_is_in_the_way_is_named,
    a_check_can_use_git_in_the_sandbox,
    a_sync_does_not_bring_back_what_its_branch_has_dropped,
];

async fn a_check_runs_after_setup_on_just_the_commit() {
    let mut p = Project::new();
    let work = p.implement("n", "echo c > c.txt; echo > left.log").await;
    p.user("echo KEY=1 > .env");
    p.workspace().copy = vec![".env".into()];
    p.workspace().setup = "echo set up".into();
    p.workspace().env = vec!["DEPLOY_TOKEN".into()];
    p.config.check = "ls; cat .env; echo $SUBCREW_SLOT $DEPLOY_TOKEN >&2; exit 2".into();
    let result = p.check("n", &work.commit).await;
    assert_eq!((result.passed, result.ending.as_str()), (false, "exit 2"));
    let output = p.blob(&result.output_blob);
    assert_eq!(output, "set up\na.txt\nc.txt\nsrc\nKEY=1\n1 [masked]\n");
    assert!(!output.contains(SECRET));

    p.config.check = "true".into();
    assert!(p.check("n", &work.commit).await.passed);
    p.workspace().setup = "false".into();
    assert!(!p.check("n", &work.commit).await.passed);
}

async fn a_check_gets_the_cache_of_the_bases_check_however_another_has_changed_it() {
    let mut p = Project::new();
    p.config.check = "mkdir -p target/d target/gone; echo warm > target/d/x; echo y > target/y
        ln -s d target/link; chmod +x target/y"
        .into();
    assert!(p.check("sc-1", &p.base).await.passed);
    let work = p.implement("n", "test ! -e target; echo > c.txt").await;
    let state = "find target -type f -printf '%p %m %T@\\n' -o -printf '%p %y %l\\n' | sort; cat target/d/x";
    p.config.check = state.into();
    let clean = p.blob(&p.check("n", &work.commit).await.output_blob);
    assert!(clean.ends_with("warm\n"), "{clean}");
    for damage in [
        "cp -p target/d/x old; echo cold > target/d/x; touch -r old target/d/x",
        "rm -r target",
        "rm -r target/d target/y; echo > target/d; mkdir -p target/y/z; rmdir target/gone",
        "mv target ../moved; ln -s ../moved target",
        "ln -sfn y target/link; chmod -x target/y; echo > target/new; mkdir src/target",
    ] {
        p.config.check = damage.into();
        assert!(p.check("n", &work.commit).await.passed, "{damage}");
        p.config.check = format!("test ! -e src/target && {state}");
        let found = p.blob(&p.check("n", &work.commit).await.output_blob);
        assert_eq!(found, clean, "{damage}");
    }
}

async fn long_output_keeps_its_start_and_its_end() {
    let mut p = Project::new();
    p.config.check = "echo first; head -c 5000000 /dev/zero; echo last".into();
    let output = p.blob(&p.check("n", &p.base).await.output_blob);
    assert!(output.starts_with("first\n") && output.ends_with("last\n"));
    assert!(output.contains("[... 3951435 bytes left out ...]") && output.len() < 1_050_000);
}

async fn a_time_out_is_red_and_a_cancelled_check_is_no_result() {
    let mut p = Project::new();
    p.config.check = "echo > ../started; sleep 600".into();
    let (job, cancel) = (p.check_job("n", &p.base), CancellationToken::new());
    let (result, ()) = tokio::join!(p.work(&job, cancel.clone()), async {
        until(|| p.host.project_dir("p").join("checks/started").exists()).await;
        cancel.cancel();
    });
    assert!(matches!(result, report::Result::Setback(_)), "{result:?}");

    p.workspace().check_timeout_ms = 50;
    let result = p.check("n", &p.base).await;
    assert_eq!(
        (result.passed, result.ending.as_str()),
        (false, "timed out")
    );
}

async fn checks_take_turns_and_hold_up_no_other_job() {
    let mut p = Project::new();
    p.config.limits.get_or_insert_default().checks = 1;
    p.config.check = "mkdir ../alone && sleep 0.05 && rmdir ../alone".into();
    let results = join_all(["a", "b", "c"].map(|node| p.check(node, &p.base))).await;
    assert!(results.iter().all(|result| result.passed));

    let work = p.implement("n", "echo c > c.txt").await;
    let other = Assignment::new(
        &p.host,
        &p.check_job("a", &p.base),
        CancellationToken::new(),
    )
    .unwrap();
    let _taken = p.checks.take(&other, 1, None).await.unwrap();
    let merged = p.merge("n", &p.base, &work.commit, &[&work.tree]).await;
    assert_eq!(merged.check, None);
    p.publish(&merged.commit, "").await.unwrap();
}

async fn a_merge_has_two_parents_and_is_pushed_unless_red() {
    let mut p = Project::new();
    p.config.check = "! test -f x -a -f y".into();
    let x = p.implement("x", "echo > x").await;
    let y = p.implement("y", "echo > y").await;
    let first = p.merge("x", &p.base, &x.commit, &[]).await;
    assert!(first.check.unwrap().passed && first.tree == x.tree && first.head == p.base);
    assert_eq!(p.parents(&first.commit), format!("{} {}", p.base, x.commit));
    assert_eq!(
        p.user("git log -1 --format=%B refs/subcrew/sc-1/x/3"),
        "--force $(x)\n\n# Node: n"
    );

    let second = p
        .merge("y", &first.commit, &y.commit, &[&x.tree, &y.tree])
        .await;
    assert!(!second.check.unwrap().passed);
    assert_eq!(p.user("git for-each-ref refs/subcrew/sc-1/y/4"), "");
}

async fn a_push_is_whole_though_the_user_has_deleted_what_was_pushed_before() {
    let p = Project::new();
    let x = p.implement("x", "echo > x").await;
    let head = p.merge("x", &p.base, &x.commit, &[]).await.commit;
    p.user(
        "git for-each-ref --format='delete %(refname)' refs/subcrew | git update-ref --stdin
         git prune",
    );
    let y = p
        .turn(&p.task_from("y", &head, &head, &[]), "echo > y")
        .await;
    assert_eq!(p.files(&y.commit), ".gitignore a.txt src/b.txt x y");
    p.user("git fsck --no-dangling");
}

async fn followers_are_merged_in_turn_under_one_check_unless_they_conflict() {
    let mut p = Project::new();
    p.config.check = "ls x y".into();
    let x = p.implement("x", "echo one > x").await.commit;
    let rival = p.implement("rival", "echo two > x").await.commit;
    let y = p.implement("y", "echo > y").await.commit;
    let followers = [("rival", &rival), ("y", &y)].map(|(node, commit)| pb::merge_job::Follower {
        node: node.into(),
        commit: commit.clone(),
        message: node.into(),
    });
    let merge = pb::MergeJob {
        head: p.base.clone(),
        commit: x,
        followers: followers.into(),
        ..Default::default()
    };
    let job = p.job("x", pb::job::Kind::Merge(merge));
    let report::Result::Merge(report) = p.work(&job, CancellationToken::new()).await else {
        panic!()
    };
    let [follower] = &report.followers[..] else {
        panic!("{report:?}")
    };
    assert!(report.check.unwrap().passed && follower.node == "y");
    assert_eq!(
        p.parents(&follower.commit),
        format!("{} {y}", report.commit)
    );
    assert_eq!(
        p.user(&format!("git rev-parse refs/subcrew/sc-1/x/{}", job.lease)),
        follower.commit
    );
}

async fn publishing_is_idempotent_and_moves_only_what_it_expects() {
    let p = Project::new();
    let first = p.deliver().await;
    p.publish(&first, "").await.unwrap();
    let second = p
        .turn(&p.task_from("m", &first, &first, &[]), "echo > e.txt")
        .await
        .commit;
    for expected in ["", &p.base] {
        let refusal = p.publish(&second, expected).await.unwrap_err();
        assert_eq!(refusal.kind(), SetbackKind::NeedsPerson);
        assert!(
            refusal.words.contains("not where subcrew left it"),
            "{}",
            refusal.words
        );
    }
    p.publish(&second, &first).await.unwrap();
    p.publish(&second, &first).await.unwrap();
    assert_eq!(p.user("git rev-parse subcrew/sc-1"), second);
}

async fn a_branch_that_is_checked_out_is_not_moved() {
    let p = Project::new();
    p.publish(&p.base, "").await.unwrap();
    let head = p.implement("n", "echo > c.txt").await.commit;
    p.user("git config receive.denyCurrentBranch updateInstead");
    for (check_out, leave) in [
        ("git switch -q subcrew/sc-1", "git switch -q trunk"),
        (
            "git worktree add -q ../linked subcrew/sc-1",
            "git worktree remove ../linked",
        ),
    ] {
        p.user(check_out);
        let refusal = p.publish(&head, &p.base).await.unwrap_err();
        assert_eq!(refusal.kind(), SetbackKind::NeedsPerson);
        assert!(
            refusal.words.contains("subcrew/sc-1 is checked out"),
            "{}",
            refusal.words
        );
        assert_eq!(p.user("git rev-parse subcrew/sc-1"), p.base);
        p.user(leave);
    }
    p.publish(&head, &p.base).await.unwrap();
}

async fn a_branch_that_is_in_the_way_is_named() {
    let p = Project::new();
    p.user("git branch subcrew");
    let refusal = p.publish(&p.base, "").await.unwrap_err();
    assert_eq!(refusal.kind(), SetbackKind::NeedsPerson);
    assert!(
        refusal.words.contains("'refs/heads/subcrew' exists"),
        "{}",
        refusal.words
    );
}

async fn a_check_can_use_git_in_the_sandbox() {
    let mut p = Project::new();
    p.workspace().set_sandbox(SandboxMode::Auto);
    p.config.check = "echo > c.txt && git status --porcelain && git show HEAD:src/b.txt".into();
    let output = p.blob(&p.check("n", &p.base).await.output_blob);
    assert!(
        output.contains("?? c.txt") && output.ends_with("b\n"),
        "{output}"
    );
}

async fn a_sync_does_not_bring_back_what_its_branch_has_dropped() {
    let project = Project::new();
    project.user("git commit -q --amend -m Other");
    let sync = pb::SyncJob {
        head: project.base.clone(),
        base: project.base.clone(),
        branch: "trunk".into(),
        ..Default::default()
    };
    let job = project.job("n", pb::job::Kind::Sync(sync));
    let done = format!("{:?}", project.work(&job, CancellationToken::new()).await);
    assert!(done.contains("trunk has been rewritten"), "{done}");
}
