//! A reviewer takes over a worktree without a reset only if nothing was touched there.

use std::{fs, path::PathBuf};

use super::kit::{Project, agent};

tests![
    an_untouched_worktree_goes_to_the_next_reviewer_with_a_new_git_directory,
    nothing_that_a_reviewer_left_reaches_the_next_reviewer,
    a_seal_is_for_one_commit_and_one_node,
    a_file_in_a_cache_folder_that_was_empty_is_an_edit,
    a_seal_of_another_process_or_clock_hides_no_edit,
];

/// Every path with its kind, and what the files hold.
const STATE: &str =
    "find . -path ./.git -prune -o -path ./target -prune -o -printf '%p %y\\n' | sort
    cat a.txt src/b.txt; test ! -x a.txt; git status --porcelain; git rev-parse HEAD; git branch";

fn seal(p: &Project) -> PathBuf {
    p.host.project_dir(".slots").join("0/seal")
}

/// Reviews the base until a review finds the worktree sealed, which a coarse clock may put off.
async fn sealed(p: &Project) -> Vec<u8> {
    let mut last = Vec::new();
    for _ in 0..50 {
        let job = p.review("n", &p.base, None);
        p.lease(&job).await;
        p.release(&job).await;
        let now = fs::read(seal(p)).unwrap();
        if now == last {
            return now;
        }
        last = now;
    }
    panic!("each review has reset the worktree");
}

async fn an_untouched_worktree_goes_to_the_next_reviewer_with_a_new_git_directory() {
    let p = Project::new();
    p.implement("n", "mkdir target; echo warm > target/x").await;
    let before = sealed(&p).await;
    let job = p.review("n", &p.base, None);
    let leased = p.lease(&job).await;
    let clean = agent(&leased, STATE);
    agent(
        &leased,
        "git branch theirs; git config user.name Them; touch target/x",
    );
    assert!(!p.release(&job).await.tree_changed);

    let leased = p.lease(&p.review("n", &p.base, None)).await;
    assert_eq!(fs::read(seal(&p)).unwrap(), before);
    assert_eq!(agent(&leased, STATE), clean);
    assert_eq!(
        agent(&leased, "git config user.name; cat target/x"),
        "The \"A\" Crew\nwarm"
    );
}

async fn nothing_that_a_reviewer_left_reaches_the_next_reviewer() {
    let p = Project::new();
    let clean = agent(&p.lease(&p.review("n", &p.base, None)).await, STATE);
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
        ("rm -r .git; ln -s ../moved .git", true),
    ] {
        let script = format!("rm -rf ../moved; {script}");
        sealed(&p).await;
        let job = p.review("n", &p.base, None);
        agent(&p.lease(&job).await, &script);
        assert_eq!(p.release(&job).await.tree_changed, changed, "{script}");
        let leased = p.lease(&p.review("n", &p.base, None)).await;
        assert_eq!(agent(&leased, STATE), clean, "{script}");
    }
}

async fn a_seal_is_for_one_commit_and_one_node() {
    let mut p = Project::new();
    let later = p.user("echo later > a.txt; git commit -qam Later; git rev-parse HEAD");
    sealed(&p).await;
    let leased = p.lease(&p.review("n", &later, None)).await;
    assert_eq!(agent(&leased, "cat a.txt"), "later");

    // The pool is full, so another node gets the worktree that has the copy in it.
    p = Project::new();
    p.user("echo KEY=1 > .env");
    p.workspace().copy = vec![".env".into()];
    sealed(&p).await;
    p.workspace().copy.clear();
    for n in 1..12 {
        p.implement(&format!("n{n}"), "true").await;
    }
    let leased = p.lease(&p.review("other", &p.base, None)).await;
    assert_eq!(
        (leased.slot, agent(&leased, "ls -A | grep env || :")),
        (0, "".into())
    );
}

/// Makes the seal newer than all in the worktree, on any clock.
fn renew(p: &Project, change: impl FnOnce(&mut serde_json::Value)) {
    let mut found = serde_json::from_slice(&fs::read(seal(p)).unwrap()).unwrap();
    change(&mut found);
    p.user("touch ../then; until touch ../now; test ../now -nt ../then; do :; done");
    fs::write(seal(p), found.to_string()).unwrap();
}

async fn a_seal_of_another_process_or_clock_hides_no_edit() {
    let p = Project::new();
    for shift in [-60, 60] {
        let job = p.review("n", &p.base, None);
        agent(&p.lease(&job).await, "echo x >> a.txt");
        renew(&p, |seal| {
            let seconds = &mut seal["clock"]["secs_since_epoch"];
            *seconds = (seconds.as_i64().unwrap() + shift).into();
        });
        assert!(p.release(&job).await.tree_changed, "{shift}");
    }
}

async fn a_file_in_a_cache_folder_that_was_empty_is_an_edit() {
    let mut p = Project::new();
    p.workspace().cache = vec!["build/".into()];
    p.implement("n", "mkdir build").await;
    sealed(&p).await;
    let job = p.review("n", &p.base, None);
    agent(&p.lease(&job).await, "echo > build/x");
    assert!(p.release(&job).await.tree_changed);
}
