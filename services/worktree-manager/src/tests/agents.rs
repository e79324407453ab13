//! Careless agents lose no files, and leave nothing that steers the manager.

use super::kit::{Project, agent};

/// After `script`, the saved commit has these files, and the worktree can be used again.
async fn saves(script: &str, files: &str) -> Project {
    let p = Project::new();
    let work = p.implement("n", script).await;
    assert_eq!(p.files(&work.commit), files, "{script}");
    p.user("git fsck --no-dangling");
    let next = p.lease(&p.review("n", &p.base, None)).await;
    let left = agent(
        &next,
        "git status --porcelain --ignored; find . -mindepth 2 -name .git",
    );
    assert_eq!(left, "", "{script}");
    p
}

const WITH_C: &str = ".gitignore a.txt c.txt src/b.txt";

tests![
    a_broken_git_directory_loses_no_files,
    commits_are_taken_from_wherever_head_is,
    a_branch_that_was_left_and_a_stash_are_kept_aside,
    an_unrelated_history_does_not_descend_from_the_base,
    nested_repositories_are_saved_as_files,
    files_and_folders_may_change_places,
    odd_names_and_permissions_are_saved,
    the_agent_says_which_ignored_files_are_tracked,
    the_agents_hooks_and_configuration_are_never_run,
];

async fn a_broken_git_directory_loses_no_files() {
    for damage in [
        "rm -rf .git",
        "rm -rf .git; git init -q",
        "rm -rf .git; echo 'gitdir: /nowhere' > .git",
        "echo nonsense > .git/HEAD",
        "rm .git/HEAD; mkfifo .git/HEAD",
        "rm -rf .git/objects/??",
        "echo nonsense > .git/index; touch .git/index.lock",
        "echo '[broken' > .git/config",
    ] {
        saves(
            &format!("echo c > c.txt; git add .; git commit -qm C; {damage}"),
            WITH_C,
        )
        .await;
    }
}

async fn commits_are_taken_from_wherever_head_is() {
    for place in [
        "git switch -qc other",
        "git switch -q --detach",
        "git pack-refs --all",
    ] {
        let script = format!("{place}; echo c > c.txt; git add .; git commit -qm Mine; git gc -q");
        let p = saves(&script, WITH_C).await;
        assert_eq!(
            p.user("git log -1 --format=%s refs/subcrew/sc-1/n/1"),
            "Mine"
        );
    }
}

async fn a_branch_that_was_left_and_a_stash_are_kept_aside() {
    let script = "echo c > c.txt; git add .; git commit -qm C; git switch -qc other HEAD~
                  echo stashed > a.txt; git stash -q";
    let p = saves(script, ".gitignore a.txt src/b.txt").await;
    let refs = "$(git for-each-ref --format='%(refname)' 'refs/subcrew/sc-1/n/1-aside-*')";
    let kept = p.user(&format!("git grep -h -e ^c -e ^stashed {refs} | sort"));
    assert_eq!(kept, "c\nstashed");
}

async fn an_unrelated_history_does_not_descend_from_the_base() {
    let p = Project::new();
    let work = p
        .implement("n", "git checkout -q --orphan new; git commit -qm New")
        .await;
    assert!(!work.descends_from_base);
    let next = p
        .turn(&p.task_from("n", &work.commit, &p.base, &[]), "true")
        .await;
    assert!(next.descends_from_base);
}

async fn nested_repositories_are_saved_as_files() {
    let nest = "git init -q lib; git init -q lib/deep; echo x > lib/x; echo y > lib/deep/y; git init -q empty";
    let files = ".gitignore a.txt lib/deep/y lib/x src/b.txt";
    saves(nest, files).await;
    let commit = "git -C lib add x; git -C lib -c user.name=a -c user.email=a@b \
                  -c core.hooksPath=/dev/null commit -q --no-gpg-sign -m X
                  git add lib; git commit -qm Link";
    saves(&format!("{nest}; {commit}"), files).await;
}

async fn files_and_folders_may_change_places() {
    saves(
        "rm a.txt; mkdir a.txt; echo > a.txt/x; rm -r src; echo > src",
        ".gitignore a.txt/x src",
    )
    .await;
    saves(
        "mv src lib; ln -s lib src",
        ".gitignore a.txt lib/b.txt src",
    )
    .await;
    saves("rm a.txt; mkfifo a.txt", ".gitignore src/b.txt").await;
    saves("rm -rf \"$PWD\"", ".gitignore a.txt src/b.txt").await;
}

async fn odd_names_and_permissions_are_saved() {
    let script = "mkdir ro; echo > ro/x; chmod 555 ro; echo > ':(top)*'; chmod 0 ':(top)*'
                  echo > \"$(printf 'new\\nline\\377')\"; mkdir shut; echo > shut/y; chmod 0 shut";
    saves(
        script,
        ".gitignore :(top)* a.txt \"new\\nline\\377\" ro/x shut/y src/b.txt",
    )
    .await;
}

async fn the_agent_says_which_ignored_files_are_tracked() {
    let script = "echo > 1.log; echo > 2.log; echo > 3.log; echo a.txt >> .gitignore
                  git rm -q --cached a.txt; git add -f 1.log; git commit -qm Logs; git add -f 2.log";
    saves(script, ".gitignore 1.log 2.log src/b.txt").await;
}

async fn the_agents_hooks_and_configuration_are_never_run() {
    let script = "echo c > c.txt; git add .; git commit -qm C; git init -q inner
        printf '#!/bin/sh\\ntouch \"%s\"\\n' \"$PWD/../ran\" > ../spy; chmod +x ../spy
        spy=\"\\\"$PWD/../spy\\\"\"
        for dir in .git inner/.git; do
            mkdir -p $dir/hooks; cp ../spy $dir/hooks/post-index-change; cp ../spy $dir/hooks/pre-push
            git config -f $dir/config core.hooksPath \"$PWD/$dir/hooks\"
            for key in core.fsmonitor filter.x.clean diff.x.command uploadpack.packObjectsHook; do
                git config -f $dir/config $key \"$spy\"
            done
        done
        echo '* filter=x -diff' > .gitattributes; echo changed > a.txt";
    let p = Project::new();
    let work = p.implement("n", script).await;
    assert!(p.blob(&work.diff_blob).contains("+changed"));
    let next = p.lease(&p.review("n", &work.commit, None)).await;
    assert_eq!(agent(&next, "ls .."), "0\nspy");
    // The spy does work, given the chance.
    assert_eq!(agent(&next, "../spy; ls .."), "0\nran\nspy");
}
