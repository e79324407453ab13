//! What `collect_garbage` frees, and what it never does.

use std::path::Path;

use subcrew_history::Story;
use subcrew_proto::{self as pb, event::Kind};

use super::kit::{Project, RUN, agent};
use crate::{FinishedRun, Freed, collect_garbage};

pub fn story(p: &Project, head: &str) -> Story {
    let started = Kind::RunStarted(pb::RunStarted {
        base: p.base.clone(),
        ..Default::default()
    });
    let merged = Kind::MergeAccepted(pb::MergeAccepted {
        commit: head.into(),
        ..Default::default()
    });
    Story::of(&[started, merged].map(|kind| pb::LoggedEvent {
        event: Some(pb::Event {
            kind: Some(kind),
            ..Default::default()
        }),
        ..Default::default()
    }))
}

async fn collect(p: &Project, head: Option<&str>) -> Freed {
    let finished = head.map(|head| FinishedRun {
        run: RUN.into(),
        remote: p.remote.clone(),
        branch: format!("subcrew/{RUN}"),
        head: head.into(),
        targets: Vec::new(),
        story: story(p, head),
        base: p.base.clone(),
        is_expired: false,
    });
    let mut freed = Freed::default();
    let collected = collect_garbage(&p.host, "p", finished.as_slice(), &mut freed);
    collected.await.unwrap();
    freed
}

tests![
    unsaved_and_unmerged_work_stays,
    transit_refs_stay_while_they_are_all_that_holds_the_work,
];

async fn unsaved_and_unmerged_work_stays() {
    let p = Project::new();
    let head = p.deliver().await;
    p.implement("unmerged", "echo > u.txt").await;
    let job = p.task("unsaved");
    let leased = p.lease(&job).await;
    agent(&leased, "echo > s.txt");
    assert_eq!(
        collect(&p, None).await,
        Freed {
            kept_worktrees: 3,
            ..Freed::default()
        }
    );

    let freed = collect(&p, Some(&head)).await;
    assert_eq!((freed.worktrees, freed.kept_worktrees), (2, 1));
    assert_eq!((freed.transit_refs, freed.unmerged_refs), (2, 1));
    let refs = p.user("git for-each-ref --format='%(refname)' refs/subcrew");
    assert_eq!(refs, "refs/subcrew/sc-1/unmerged/4");
    assert!(
        p.files(&p.release(&job).await.work.unwrap().commit)
            .contains("s.txt")
    );

    assert!(collect(&p, Some(&head)).await.bytes > 0);
    assert!(!Path::new(&leased.path).exists() && !Path::new(&leased.borrowed[0]).exists());
    assert_eq!(
        p.lease(&p.task_from("next", &head, &head, &[])).await.slot,
        0
    );
}

async fn transit_refs_stay_while_they_are_all_that_holds_the_work() {
    let p = Project::new();
    let head = p.deliver().await;
    p.user("git branch -qD subcrew/sc-1");
    assert_eq!(collect(&p, Some(&head)).await.unmerged_refs, 2);
    p.user(&format!("git merge -q {head}"));
    assert_eq!(collect(&p, Some(&head)).await.transit_refs, 2);
}
