//! The repositories that users have.

use subcrew_proto::{self as pb, WorktreeStep};

use super::kit::{Project, agent};

const SUBMODULE: &str = "git init -q ../lib; echo 1 > ../lib/l.txt; git -C ../lib add .
    git -C ../lib commit -qm One; git init -q
    git -c protocol.file.allow=always submodule -q add ../lib vendor/lib";

tests![
    the_users_checkout_is_untouched_and_none_of_its_hooks_runs,
    a_shallow_history_works,
    work_is_not_put_into_a_clone_that_has_lost_its_history,
    sha256_works,
    a_url_is_reached_with_the_users_configuration,
    work_that_the_remote_refuses_stays_until_its_implementer_has_mended_it,
    history_is_not_sent_back_after_the_user_has_committed,
    a_task_does_not_send_back_the_head_that_it_builds_on,
    little_work_is_saved_as_loose_objects_and_much_as_one_pack,
    work_is_saved_though_the_user_has_packed_the_refs,
    the_projects_own_line_ends_are_kept,
    a_submodule_is_filled_from_the_checkout_and_its_link_is_kept,
    a_submodules_folder_that_became_a_link_is_put_back,
    a_submodule_that_the_checkout_lacks_stays_empty,
];

async fn the_users_checkout_is_untouched_and_none_of_its_hooks_runs() {
    let p = Project::new();
    p.user(
        "echo stashed > a.txt; git stash -q; echo staged > a.txt; git add a.txt; echo dirty > a.txt
         echo > new.txt; mkdir -p .git/hooks
         for hook in pre-receive update post-receive post-update reference-transaction pre-auto-gc; do
             printf '#!/bin/sh\\ntouch ran; exit 1\\n' > .git/hooks/$hook; chmod +x .git/hooks/$hook
         done",
    );
    let state =
        "find . -type f ! -path './.git/objects/*' ! -path '*/subcrew/*' | sort | xargs cksum";
    let before = p.user(state);
    let head = p.deliver().await;
    assert_eq!(p.user(state), before);
    assert_eq!(p.user(&format!("git show {head}:a.txt")), "one\ntwo\nthree");
}

async fn a_shallow_history_works() {
    let p = Project::made_by(
        "git init -q ../full; for n in 1 2 3; do git -C ../full commit -q --allow-empty -m $n; done
         git clone -q --depth 1 \"file://$PWD/../full\" .",
    );
    let head = p.deliver().await;
    let leased = p.lease(&p.review("n", &head, None)).await;
    assert_eq!(agent(&leased, "git log --format=%s HEAD^"), "Start\n3");
}

async fn work_is_not_put_into_a_clone_that_has_lost_its_history() {
    let p = Project::made_by(
        "git init -q ../full; for n in 1 2; do git -C ../full commit -q --allow-empty -m $n; done
         git clone -q --depth 1 \"file://$PWD/../full\" .",
    );
    let job = p.task("n");
    agent(&p.lease(&job).await, "echo c > c.txt");
    let newer = p.user(
        "git -C ../full commit -q --allow-empty -m 3; rm -rf .git
         git clone -q --depth 1 \"file://$PWD/../full\" ../again; mv ../again/.git .
         git rev-parse HEAD",
    );
    p.lease(&p.task_from("other", &newer, &newer, &[])).await;
    p.refused(&job, WorktreeStep::Release).await;
    p.user("git fsck --no-dangling");
}

async fn sha256_works() {
    let p = Project::made_by("git init -q --object-format=sha256");
    assert_eq!(p.deliver().await.len(), 64);
}

async fn a_url_is_reached_with_the_users_configuration() {
    let mut p = Project::new();
    // The far end is a server, whose hooks are its own affair.
    p.user("git config core.hooksPath /dev/null; git commit -q --allow-empty -m Later");
    p.remote = format!("mirror:{}", p.remote);
    p.deliver().await;
}

async fn work_that_the_remote_refuses_stays_until_its_implementer_has_mended_it() {
    let mut p = Project::new();
    let refuse = |p: &Project, script: &str| {
        let hook = ".git/hooks/pre-receive";
        p.user(&format!(
            "printf '#!/bin/sh\\n%s\\n' '{script}' >{hook}; chmod +x {hook}"
        ));
    };
    p.user("git config core.hooksPath \"$PWD/.git/hooks\"");
    p.remote = format!("mirror:{}", p.remote);
    let no_dumps = "! git rev-list --objects $(cut -d\" \" -f2) --not --all | grep db.dump";
    refuse(&p, no_dumps);
    let script = "echo c >c.txt; echo d >db.dump; git add .; git commit -qm Both";
    let refused = p.implement("n", script).await;
    assert_eq!(refused.commit, p.base);
    assert_eq!(refused.unsaved[0].cause(), pb::UnsavedCause::Refused);
    assert!(refused.unsaved[0].kind.contains("db.dump"), "{refused:?}");

    let mut fix = p.task("n");
    if let Some(pb::job::Kind::Implement(task)) = &mut fix.kind {
        task.fix = Some(pb::Fix::default());
    }
    let mended = p
        .turn(&fix, "git rm -q db.dump; git commit -qm Without")
        .await;
    assert_eq!(p.files(&mended.commit), ".gitignore a.txt c.txt src/b.txt");
    assert_eq!(
        (p.parents(&mended.commit), mended.unsaved),
        (p.base.clone(), Vec::new())
    );

    // No agent can mend a remote that takes nothing.
    refuse(&p, "echo Read-only.; exit 1");
    let job = p.task("m");
    agent(&p.lease(&job).await, "echo m >m.txt");
    let setback = p.refused(&job, WorktreeStep::Release).await;
    assert_eq!(setback.kind(), pb::SetbackKind::NeedsPerson);
    assert!(
        setback.words.contains("pre-receive hook declined") && setback.words.contains("Read-only.")
    );
}

async fn history_is_not_sent_back_after_the_user_has_committed() {
    let p = Project::made_by("git init -q; for n in $(seq 200); do echo $n > $n.txt; done");
    let job = p.task("n");
    agent(&p.lease(&job).await, "echo c > c.txt");
    p.user("git commit -q --allow-empty -m Later");
    p.release(&job).await;
    // Git keeps a push of a hundred objects or more as a pack.
    assert_eq!(p.user("ls .git/objects/pack"), "");
}

async fn a_task_does_not_send_back_the_head_that_it_builds_on() {
    let p = Project::new();
    let much = p
        .implement("x", "for n in $(seq 200); do echo $n > $n.txt; done")
        .await;
    let head = p.merge("x", &p.base, &much.commit, &[]).await.commit;
    let little = p
        .turn(&p.task_from("y", &head, &head, &[]), "echo y > y")
        .await;
    p.merge("y", &head, &little.commit, &[]).await;
    assert_eq!(p.user("ls .git/objects/pack/*.pack | wc -l"), "1");
}

async fn little_work_is_saved_as_loose_objects_and_much_as_one_pack() {
    let p = Project::new();
    p.implement("first", "echo > x").await;
    let little = p.implement("little", "echo little > y").await;
    assert_eq!(
        p.user("git rev-parse refs/subcrew/sc-1/little/2"),
        little.commit
    );
    assert_eq!(p.user("ls .git/objects/pack"), "");

    let script = "for n in $(seq 200); do head -c 2000 /dev/urandom > $n; done";
    let much = p.implement("much", script).await;
    assert_eq!(
        p.user("git rev-parse refs/subcrew/sc-1/much/3"),
        much.commit
    );
    let state =
        "git fsck --no-dangling; ls .git/objects/pack/*.pack | wc -l; find .git -name 'tmp*'";
    assert_eq!(p.user(state), "1");
}

async fn work_is_saved_though_the_user_has_packed_the_refs() {
    let p = Project::new();
    p.implement("x", "echo > x").await;
    p.user("git gc -q");
    let work = p.implement("y", "echo y > y").await;
    let saved = "git fsck --no-dangling; git rev-parse refs/subcrew/sc-1/y/2";
    assert_eq!(p.user(saved), work.commit);
}

async fn the_projects_own_line_ends_are_kept() {
    let p = Project::made_by("git init -q; echo 'a.txt text eol=crlf' > .gitattributes");
    let work = p
        .implement(
            "n",
            "grep -q \"$(printf 'one\\r')\" a.txt; printf 'four\\r\\n' >> a.txt",
        )
        .await;
    assert!(p.blob(&work.diff_blob).ends_with(" three\n+four\n"));
}

async fn a_submodule_is_filled_from_the_checkout_and_its_link_is_kept() {
    let p = Project::made_by(SUBMODULE);
    p.user("echo dirty > vendor/lib/l.txt");
    let state = "find .git/modules vendor -type f | sort | xargs cksum";
    let before = p.user(state);
    let script = "grep -q 1 vendor/lib/l.txt; echo 2 > vendor/lib/l.txt; echo > vendor/lib/junk
                  echo > c.txt; git add -A; git commit -qm C";
    let work = p.implement("n", script).await;
    assert_eq!(
        p.user(&format!("git diff --name-only HEAD {}", work.commit)),
        "c.txt"
    );

    let job = p.review("n", &work.commit, None);
    assert_eq!(agent(&p.lease(&job).await, "cat vendor/lib/*"), "1");
    assert!(!p.release(&job).await.tree_changed);
    assert_eq!(p.user(state), before);
}

async fn a_submodules_folder_that_became_a_link_is_put_back() {
    let p = Project::made_by(&format!(
        "{SUBMODULE}; cd vendor/lib; mkdir d; echo 2 > d/m.txt; git add .; git commit -qm Two"
    ));
    let script = "mv vendor/lib/d ../moved; ln -s ../../../moved vendor/lib/d";
    agent(&p.lease(&p.review("n", &p.base, None)).await, script);
    let leased = p.lease(&p.review("n", &p.base, None)).await;
    assert_eq!(
        agent(&leased, "find vendor/lib/d -type f"),
        "vendor/lib/d/m.txt"
    );
}

async fn a_submodule_that_the_checkout_lacks_stays_empty() {
    let p = Project::made_by(SUBMODULE);
    p.user("git submodule -q deinit --all");
    let head = p.deliver().await;
    assert_eq!(
        p.user(&format!("git diff --name-only HEAD {head}")),
        "c.txt\nd.new"
    );
}
