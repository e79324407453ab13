//! What git does in the user's checkout, it does for subcrew. The agent is scripted.

use subcrew_tests::world::{World, plan, text};

/// Two tasks that start from the same commit, and each run `edit`.
fn side_by_side(world: &World, edit: &str) {
    world.write("plan.md", &plan(2, true));
    world.agent(&format!(
        "'implementer '?' 0') signal $task; await 1; await 2; {edit}; implement ;;
         implementer*) git status --porcelain >$SPOOL/conflicts; git add -A; implement ;;"
    ));
}

#[test]
fn a_union_merge_keeps_both_sides() {
    let world = World::new();
    world.commit("docs/.gitattributes", "NEWS merge=union\n");
    world.commit("docs/NEWS", "old\n");
    side_by_side(&world, "echo new $task >>docs/NEWS");
    let run = world.run(0);
    let mut lines = Vec::from_iter(world.file(&run, "docs/NEWS").lines().map(String::from));
    lines.sort();
    assert_eq!(lines, ["new 1", "new 2", "old"]);
    assert!(!world.spool("conflicts").exists());
}

#[test]
fn a_file_that_must_not_be_merged_conflicts() {
    let world = World::new();
    world.commit(".gitattributes", "*.lock -merge\n");
    world.commit("a.lock", "1\n\n\n\n\n\n2\n");
    side_by_side(&world, "sed -i s/$task/changed/ a.lock");
    world.run(0);
    assert!(world.sh("cat $SPOOL/conflicts").contains("UU a.lock"));
}

#[test]
fn the_users_own_attributes_and_merge_driver_apply_and_no_task_can_replace_its_script() {
    let world = World::new();
    world.commit("count", "0\n");
    world.sh(
        "printf '#!/bin/sh\\necho $(($(cat $1) + $(cat $2))) >$1\\n' >sum.sh; chmod +x sum.sh
         git add sum.sh; git commit -qm Sum; echo 'count merge=sum' >.git/info/attributes
         git config --global merge.sum.driver './sum.sh %A %B'",
    );
    side_by_side(&world, "echo $task >count; echo 'exit 1' >sum.sh");
    assert_eq!(world.file(&world.run(0), "count"), "3");
}

#[test]
fn files_that_were_committed_before_their_attributes_stay_untouched() {
    let world = World::new();
    world.commit("run.bat", "a\r\nb\r\n");
    world.commit("mixed.bat", "a\r\nb\n");
    world.commit("plain.up", "lower\n");
    world.commit(".gitattributes", "*.bat text eol=crlf\n*.up filter=up\n");
    world.git(&["config", "filter.up.clean", "tr a-z A-Z"]);
    world.write("plan.md", &plan(2, false));
    world.configure("check = 'true'\nsandbox.mode = 'off'");
    world.agent(
        "'implementer 1 0') touch *.bat *.up; implement ;;
         'implementer 2 0') touch *.bat *.up; implement; git add -A; git commit -qm All ;;
         *reviewer*) touch *.bat *.up; echo task-$(echo $task | sed s/none/1/).txt:1; echo VERDICT: APPROVE ;;",
    );
    let run = world.run(0);
    let changed = world.git(&["diff", "--name-only", "HEAD", text(&run["branch"])]);
    assert_eq!(changed, "task-1.txt\ntask-2.txt");
}

#[test]
fn line_ends_are_normalised_if_the_user_has_git_do_so() {
    let world = World::new();
    world.git(&["config", "core.autocrlf", "input"]);
    world.agent("implementer*) printf 'a\\r\\nb\\r\\n' >task-1.txt; say_done ;;");
    assert_eq!(world.file(&world.run(0), "task-1.txt"), "a\nb");
}

/// Like the real ones, this filter has its key in the git directory, looks at the file by its name, and
/// adds a new salt each time.
const ENCRYPTED: &str = r#"echo n-za-m >.git/key
    printf '#!/bin/sh -e\ntest -s "$1"; echo $$ $(date +%%N); tr a-z "$(cat .git/key)"\n' >lock.sh
    chmod +x lock.sh; git config filter.vault.clean './lock.sh %f'; git config filter.vault.required true
    git config filter.vault.smudge 'tail -n +2 | tr a-z "$(cat "$(git rev-parse --git-dir)/key")"'
    echo 'secrets/** filter=vault' >.gitattributes; mkdir secrets; echo older >secrets/old
    git add lock.sh .gitattributes secrets; git commit -qm Secrets"#;

/// Whether any object of the user's repository holds these words.
fn is_stored(world: &World, words: &str) -> bool {
    let all = "git cat-file --batch-all-objects --batch | tr -cd '[:print:]'";
    world.sh(all).contains(words)
}

#[test]
fn a_filter_encrypts_new_files_in_every_commit_and_worktrees_have_them_in_the_clear() {
    let world = World::new();
    world.sh(ENCRYPTED);
    world.configure("check = 'grep -q older secrets/old && { ! test -f task-1.txt || grep -q plaintext secrets/new; }'");
    world.agent(
        "implementer*) grep -q older secrets/old; touch secrets/old; echo 'cat' >lock.sh
             echo plaintext draft >secrets/new; git add -A; git commit -qm 'Add a secret'
             echo plaintext >secrets/new; implement ;;",
    );
    let run = world.run(0);
    let branch = text(&run["branch"]);
    assert!(world.file(&run, "secrets/new").ends_with("\ncynvagrkg"));
    assert!(!is_stored(&world, "plaintext"));
    let changed = world.git(&["diff", "--name-only", "HEAD", branch]);
    assert_eq!(changed, "lock.sh\nsecrets/new\ntask-1.txt");
    assert!(world.git(&["log", branch]).contains("Add a secret"));
}

#[test]
fn a_worktrees_own_git_restores_a_filtered_file_in_the_clear_and_calls_it_unchanged() {
    let world = World::new();
    world.sh(ENCRYPTED);
    world.configure("check = 'touch secrets/old; git diff --exit-code'");
    world.agent("implementer*) echo oops >secrets/old; git checkout -q secrets; echo newer >>secrets/old; implement ;;");
    let file = format!("{}:secrets/old", text(&world.run(0)["branch"]));
    assert_eq!(world.git(&["cat-file", "--filters", &file]), "older\nnewer");
}

#[test]
fn a_secret_is_not_committed_if_its_filter_fails_or_is_not_set_up() {
    for (damage, words) in [
        ("git config filter.vault.clean false", "filter"),
        ("git config --remove-section filter.vault", "secrets/new"),
    ] {
        let world = World::new();
        world.sh(&format!(
            "{ENCRYPTED}; git rm -qrf secrets; git commit -qm None; {damage}"
        ));
        world.configure("check = 'true'\nlimits.crash_retries = 0\nlimits.fix_rounds = 1");
        world.agent(
            "implementer*) mkdir -p secrets; echo plaintext >secrets/new; implement
                 git add -A; git commit -qm All ;;",
        );
        let run = world.run(3);
        assert!(text(&run["asks"][0]["question"]).contains(words), "{run}");
        assert!(!is_stored(&world, "plaintext"));
    }
}

#[test]
fn large_file_storage_works() {
    let world = World::new();
    world.sh(
        "git lfs install; git lfs track '*.bin'; echo old >a.bin; echo kept >kept.bin
         git add .gitattributes *.bin; git commit -qm Data",
    );
    world.configure("check = 'grep -qx kept kept.bin && ! grep -q git-lfs *.bin'");
    world.agent(
        "implementer*) grep -qx old a.bin; rm kept.bin; git checkout -q kept.bin; grep -qx kept kept.bin
             seq 100000 >a.bin; git commit -qam Longer; head -c 11000000 /dev/zero >new.bin; implement ;;",
    );
    let run = world.run(0);
    assert!(world.file(&run, "new.bin").ends_with("size 11000000"));
    world.subcrew(&["finish", "--merge"]).exits(0);
    let files = world.sh("git lfs fsck >&2; tail -n 1 a.bin; wc -c <new.bin");
    assert_eq!(files, "100000\n11000000");
}

#[test]
fn large_file_storage_that_is_not_set_up_is_refused_before_any_agent_starts() {
    let world = World::new();
    world.commit(".gitattributes", "*.bin filter=lfs -text\n");
    let refused = world.subcrew(&["run", "plan.md", "--yes"]).exits(2);
    refused.says("git lfs install");
    assert_eq!((world.turns(), world.processes()), (vec![], vec![]));
}

#[test]
fn branches_tags_and_remotes_are_those_of_the_checkout() {
    let world = World::new();
    world.sh(
        "git tag -am One v1.0; git clone -q --bare . ~/origin.git; git remote add origin ~/origin.git
         git fetch -q; git remote set-head origin main; git switch -qc side
         git commit -q --allow-empty -m Side; git switch -q main",
    );
    let asks = "git merge-base origin/main HEAD && git describe && git log side --oneline \
        && git symbolic-ref refs/remotes/origin/HEAD && git diff --stat main";
    world.configure(&format!(
        "check = '{asks} && git fetch origin main && ! git push origin HEAD:pushed'"
    ));
    world.agent(&format!(
        "implementer*) {{ {asks}; }} >&2 || exit 1; implement ;;"
    ));
    world.run(0);
    assert!(!world.git(&["for-each-ref"]).contains("aside"));
}
