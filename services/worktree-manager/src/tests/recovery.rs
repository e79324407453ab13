//! Repeats, stale requests, crashes and faults.

use std::fs;

use subcrew_host::Host;
use subcrew_proto::{SetbackKind, WorktreeStep};
use subcrew_sandbox::{
    Mask,
    process::{self, Exit, Launch},
};
use tokio_util::sync::CancellationToken;

use super::kit::{Project, agent, sh, until};
use crate::{fault::setback, git::Git};

tests![
    asking_twice_is_the_same_as_asking_once,
    the_next_lease_ends_a_lost_agent_and_recovers_its_work,
    another_host_recovers_work_from_the_transit_ref,
    work_that_cannot_be_pushed_stays_until_it_can,
    what_a_killed_manager_left_blocks_nothing,
    a_torn_index_does_not_keep_work_from_being_saved,
    a_worktree_whose_record_is_unreadable_is_left_alone,
    names_that_are_not_plain_are_refused,
    a_full_disk_is_named,
    a_deleted_folder_costs_no_saved_work_and_blocks_nothing,
];

async fn asking_twice_is_the_same_as_asking_once() {
    let p = Project::new();
    let job = p.task("n");
    let leased = p.lease(&job).await;
    agent(&leased, "echo c > c.txt");
    assert_eq!(p.lease(&job).await, leased);
    let released = p.release(&job).await;
    assert!(
        p.files(&released.work.as_ref().unwrap().commit)
            .contains("c.txt")
    );
    assert_eq!(p.release(&job).await, released);
    assert_eq!(
        p.refused(&job, WorktreeStep::Lease).await.kind(),
        SetbackKind::Interrupted
    );
    p.lease(&p.review("n", &p.base, None)).await;
    assert_eq!(p.release(&job).await, released);
}

async fn the_next_lease_ends_a_lost_agent_and_recovers_its_work() {
    let p = Project::new();
    let lost = p.task("n");
    let leased = p.lease(&lost).await;
    agent(
        &leased,
        "echo c > c.txt; git add .; git commit -qm C; touch .git/index.lock",
    );
    let launch = Launch {
        argv: ["sh", "-c", "echo > d.txt; exec sleep 600"]
            .map(Into::into)
            .into(),
        dir: leased.path.clone().into(),
        env: std::env::vars_os().collect(),
        lock: leased.lock.clone().into(),
        sandbox: None,
    };
    let started = launch.dir.join("d.txt");
    let (mask, cancel) = (Mask::default(), CancellationToken::new());
    let living = process::run(
        launch,
        None,
        &mask,
        tokio::sync::mpsc::channel(1).0,
        &cancel,
    );
    let retry = p.task_from("n", &p.base, &p.base, &[99, lost.lease]);
    let (exit, again) = tokio::join!(living, async {
        until(|| started.exists()).await;
        p.lease(&retry).await
    });
    assert!(matches!(exit.unwrap().exit, Exit::Signal(_)));
    assert!(again.recovered && again.path == leased.path);
    agent(&again, "echo > e.txt; git add e.txt");

    let stale = p.release(&lost).await.work.unwrap();
    assert_eq!(
        p.files(&stale.commit),
        ".gitignore a.txt c.txt d.txt src/b.txt"
    );
    assert_eq!(
        p.refused(&lost, WorktreeStep::Lease).await.kind(),
        SetbackKind::Interrupted
    );
    assert_eq!(agent(&again, "git status --porcelain"), "A  e.txt");
    let work = p.release(&retry).await.work.unwrap();
    assert_eq!(p.parents(&work.commit), stale.commit);
}

async fn another_host_recovers_work_from_the_transit_ref() {
    let mut p = Project::new();
    let work = p.implement("n", "echo c > c.txt").await;
    p.implement("n", "true").await;
    p.host = Host::new("there", p.dir.path().join("home"));
    let leased = p.lease(&p.task_from("n", &p.base, &p.base, &[2, 1])).await;
    assert!(leased.recovered);
    assert_eq!(agent(&leased, "git rev-parse HEAD"), work.commit);
    assert!(
        !p.lease(&p.task_from("m", &p.base, &p.base, &[1]))
            .await
            .recovered
    );
}

async fn work_that_cannot_be_pushed_stays_until_it_can() {
    let p = Project::new();
    let job = p.task("n");
    let leased = p.lease(&job).await;
    agent(&leased, "echo c > c.txt");
    p.user("mv .git .away");
    let refusal = p.refused(&job, WorktreeStep::Release).await;
    assert_eq!(refusal.kind(), SetbackKind::NeedsPerson);
    assert!(refusal.words.contains(&leased.path) && refusal.words.contains("has moved"));
    p.refused(&p.task("n"), WorktreeStep::Lease).await;
    assert_ne!(p.lease(&p.task("m")).await.path, leased.path);

    p.user("mv .away .git");
    let again = p
        .lease(&p.task_from("n", &p.base, &p.base, &[job.lease]))
        .await;
    assert_eq!(agent(&again, "git show HEAD:c.txt"), "c");
}

async fn what_a_killed_manager_left_blocks_nothing() {
    let p = Project::new();
    let dir = p.host.project_dir("p");
    fs::create_dir_all(dir.join("clone.unfinished/objects")).unwrap();
    fs::create_dir_all(dir.join("worktrees/0/half")).unwrap();
    let job = p.task("n");
    let leased = p.lease(&job).await;
    assert_eq!(agent(&leased, "ls; echo c > c.txt"), "a.txt\nsrc");

    let later = p.user("git commit -q --allow-empty -m Later; git rev-parse HEAD");
    p.user("mkdir -p .git/refs/subcrew/sc-1/n; touch .git/refs/subcrew/sc-1/n/1.lock");
    sh(
        &dir,
        &format!(
            "touch ../.slots/0/index.lock clone.git/shallow.lock clone.git/refs/whole/{later}.lock"
        ),
    );
    assert!(
        p.files(&p.release(&job).await.work.unwrap().commit)
            .contains("c.txt")
    );

    sh(&dir, "echo torn > ../.slots/0/index");
    let leased = p.lease(&p.review("n", &later, None)).await;
    assert_eq!(
        agent(&leased, "git status --porcelain; git rev-parse HEAD"),
        later
    );
}

async fn a_torn_index_does_not_keep_work_from_being_saved() {
    let p = Project::new();
    let work = p
        .implement("n", "echo c > c.txt; echo torn > ../../../.slots/0/index")
        .await;
    assert_eq!(p.files(&work.commit), ".gitignore a.txt c.txt src/b.txt");
}

async fn a_worktree_whose_record_is_unreadable_is_left_alone() {
    let p = Project::new();
    let leased = p.lease(&p.task("n")).await;
    agent(
        &leased,
        "echo c > c.txt; echo '{' > ../../../.slots/0/record.json",
    );
    assert_ne!(p.lease(&p.task("m")).await.path, leased.path);
    assert_eq!(agent(&leased, "cat c.txt"), "c");
}

async fn names_that_are_not_plain_are_refused() {
    let mut p = Project::new();
    let mut jobs = ["a..b", "a/b", "$(x)", "x.lock", "@{u}", ""]
        .map(|node| p.task(node))
        .to_vec();
    for commit in ["HEAD", "--all", &"0123456789".repeat(4)] {
        jobs.push(p.task_from("n", commit, commit, &[]));
    }
    for entry in ["../x", "/x", ".git/config", "."] {
        p.workspace().copy = vec![entry.into()];
        jobs.push(p.task("n"));
    }
    p.remote = "--upload-pack=a:b".into();
    jobs.push(p.task("n"));
    for job in jobs {
        let refusal = p.refused(&job, WorktreeStep::Lease).await;
        assert_eq!(
            refusal.kind(),
            SetbackKind::NeedsPerson,
            "{}",
            refusal.words
        );
    }
}

async fn a_full_disk_is_named() {
    if !cfg!(target_os = "linux") {
        return;
    }
    let p = Project::new();
    let git = Git::new(&p.checkout.join(".git"), "archive").args(["--output=/dev/full", "HEAD"]);
    let own = anyhow::Error::from(fs::write("/dev/full", "x").unwrap_err());
    for error in [git.run().await.unwrap_err(), own] {
        let setback = setback(&error.context("cannot save"));
        assert_eq!(setback.kind(), SetbackKind::Crash);
        assert!(
            setback.words.starts_with("the disk is full"),
            "{}",
            setback.words
        );
    }
}

async fn a_deleted_folder_costs_no_saved_work_and_blocks_nothing() {
    let p = Project::new();
    let saved = p.implement("n", "echo c > c.txt").await;
    let lost = p.task_from("n", &saved.commit, &p.base, &[]);
    p.lease(&lost).await;
    fs::remove_dir_all(p.host.project_dir("p")).unwrap();
    assert_eq!(p.release(&lost).await.work.unwrap(), saved);
    let leased = p
        .lease(&p.task_from("n", &saved.commit, &p.base, &[]))
        .await;
    assert_eq!(agent(&leased, "cat c.txt"), "c");
}
