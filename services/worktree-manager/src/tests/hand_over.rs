//! Hand-off notes, hand-overs, and where a run starts and ends.

use subcrew_proto::{
    self as pb, HAND_OVER_FILE, HAND_OVER_NOTE, job::Kind, report::Result as Done,
};
use tokio_util::sync::CancellationToken;

use super::kit::{Project, RUN, sh};
use crate::{FinishedRun, Freed, collect_garbage};

tests![
    a_note_is_saved_beside_the_work_and_goes_with_it,
    a_hand_over_carries_its_files_and_the_saved_work,
    a_branch_is_located_before_there_is_a_clone,
    a_head_is_checked_and_its_edits_are_read,
    a_hand_overs_message_and_base_must_be_those_in_git,
    a_branch_is_deleted_only_where_it_was_left,
];

async fn does(p: &Project, kind: Kind) -> Done {
    p.work(&p.job(RUN, kind), CancellationToken::new()).await
}

async fn locate(p: &Project, [branch, base, head]: [&str; 3]) -> Result<pb::LocateReport, String> {
    let (branch, base, head) = (branch.into(), base.into(), head.into());
    let job = pb::LocateJob {
        branch,
        base,
        head,
        ..Default::default()
    };
    match does(p, Kind::Locate(job)).await {
        Done::Locate(report) => Ok(report),
        other => Err(format!("{other:?}")),
    }
}

async fn a_note_is_saved_beside_the_work_and_goes_with_it() {
    let p = Project::new();
    let mut job = p.task("n");
    if let Some(Kind::Implement(task)) = &mut job.kind {
        task.hand_off = "# Go on\n".into();
    }
    let work = p.turn(&job, "echo > .subcrew").await.commit;
    let note = "refs/subcrew/sc-1/n/1-handoff";
    assert_eq!(
        p.user(&format!("git show {note}:{HAND_OVER_NOTE}")),
        "# Go on"
    );
    assert_eq!(p.parents(note), work);
    assert_eq!(p.files(&work), ".gitignore .subcrew a.txt src/b.txt");

    // The run is merged into a branch that has moved on.
    let head = p.merge("n", &p.base, &work, &[]).await.commit;
    p.publish(&head, "").await.unwrap();
    let onto = p.user("echo > e.txt; git add .; git commit -qm E; git rev-parse HEAD");
    let merged = p.merge(RUN, &onto, &head, &[]).await.commit;
    p.user(&format!(
        "git merge -q --ff-only {merged}; git fsck --no-dangling"
    ));
    assert_eq!(p.files("HEAD"), ".gitignore .subcrew a.txt e.txt src/b.txt");

    let run = FinishedRun {
        targets: Vec::new(),
        story: super::gc::story(&p, &head),
        run: RUN.into(),
        remote: p.remote.clone(),
        branch: format!("subcrew/{RUN}"),
        head,
        base: p.base.clone(),
        is_expired: false,
    };
    collect_garbage(&p.host, "p", &[run], &mut Freed::default())
        .await
        .unwrap();
    assert_eq!(p.user("git for-each-ref refs/subcrew"), "");
}

async fn a_hand_over_carries_its_files_and_the_saved_work() {
    let p = Project::new();
    let head = p.deliver().await;
    let saved = p.implement("m", "echo half > e.txt").await.commit;
    let task = |saved: &str| pb::hand_over::Task {
        progress: Some(pb::Progress {
            saved: saved.into(),
            ..Default::default()
        }),
        ..Default::default()
    };
    let over = pb::HandOver {
        head: head.clone(),
        tasks: [&*saved, "", &head].map(task).into(),
        ..Default::default()
    };
    let branch = "subcrew/handoff/sc-1";
    let job = Kind::HandOver(pb::HandOverJob {
        branch: branch.into(),
        message: "Hand over\n\nSubcrew-Run: sc-1\n".into(),
        note: "A note.\n".into(),
        hand_over: Some(over.clone()),
        ..Default::default()
    });
    let Done::HandOver(first) = does(&p, job.clone()).await else {
        panic!("no hand-over")
    };
    assert_eq!(p.parents(branch), format!("{head} {saved}"));
    p.user(&format!(
        "git clone -q --no-local --single-branch -b {branch} . ../other"
    ));
    let other = |script: String| sh(&p.dir.path().join("other"), &script);
    assert_eq!(
        other(format!(
            "git show {saved}:e.txt; cat {HAND_OVER_NOTE} c.txt"
        )),
        "half\nA note.\nc"
    );
    let file = other(format!("cat {HAND_OVER_FILE}"));
    assert_eq!(serde_json::from_str::<pb::HandOver>(&file).unwrap(), over);

    does(&p, job).await;
    assert_eq!(
        p.parents(branch),
        format!("{head} {saved} {}", first.commit)
    );
}

async fn a_branch_is_located_before_there_is_a_clone() {
    let p = Project::made_by("git init -qb 'été+1' --object-format=sha256");
    assert_eq!(locate(&p, ["été+1", "", ""]).await.unwrap().commit, p.base);
    for missing in ["main", "*"] {
        let fault = locate(&p, [missing, "", ""]).await.unwrap_err();
        assert!(fault.contains("has no branch"), "{fault}");
    }
    p.deliver().await;
}

async fn a_head_is_checked_and_its_edits_are_read() {
    let mut p = Project::new();
    let head = p.user("echo c > c.txt; git add .; git commit -qm C; git rev-parse HEAD");
    assert_eq!(locate(&p, ["", &p.base, &head]).await.unwrap().check, None);
    p.config.check = "test ! -f c.txt".into();
    let found = locate(&p, ["", &p.base, &head]).await.unwrap();
    assert_eq!(found.tree, p.user("git rev-parse HEAD^{tree}"));
    assert_eq!(
        (&*found.edits[0].path, found.check.unwrap().passed),
        ("c.txt", false)
    );
    let fault = locate(&p, ["", &head, &p.base]).await.unwrap_err();
    assert!(fault.contains("does not descend"), "{fault}");
}

async fn a_hand_overs_message_and_base_must_be_those_in_git() {
    let p = Project::new();
    let head = p.user("echo c > c.txt; git add .; git commit -qm C; git rev-parse HEAD");
    let bare = format!(
        "Hand over\n\nSubcrew-Base: {}\nSubcrew-Head: {head}\n",
        p.base
    );
    let whole = format!("{bare}Subcrew-Gate: auth 2\n");
    p.user(&format!(
        "git branch over $(git commit-tree HEAD^{{tree}} -p HEAD -m '{whole}')"
    ));
    for (message, base, words) in [
        (&bare, &p.base, "no branch of the project's repository has"),
        (&whole, &head, "would hide work"),
        (&whole, &p.base, "Locate("),
    ] {
        let job = pb::LocateJob {
            branch: String::new(),
            base: base.clone(),
            head: head.clone(),
            hand_over_message: message.clone(),
        };
        let done = format!("{:?}", does(&p, Kind::Locate(job)).await);
        assert!(done.contains(words), "{done}");
    }
}

async fn a_branch_is_deleted_only_where_it_was_left() {
    let p = Project::new();
    let head = p.deliver().await;
    let refusal = p.publish("", &p.base).await.unwrap_err().words;
    assert!(refusal.contains("not where subcrew left it"), "{refusal}");
    p.user("git config receive.denyDeleteCurrent ignore");
    for (check_out, leave) in [
        ("git switch -q subcrew/sc-1", "git switch -q trunk"),
        (
            "git worktree add -q ../linked subcrew/sc-1",
            "git worktree remove ../linked",
        ),
    ] {
        p.user(check_out);
        let refusal = p.publish("", &head).await.unwrap_err().words;
        assert!(refusal.contains("is checked out"), "{refusal}");
        p.user(leave);
    }
    for _ in 0..2 {
        p.publish("", &head).await.unwrap();
        assert_eq!(p.user("git branch --list 'subcrew/*'"), "");
    }
}
