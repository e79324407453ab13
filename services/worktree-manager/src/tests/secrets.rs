//! No secret of a turn reaches the user's repository.

use subcrew_proto as pb;

use super::kit::{Project, SECRET};

tests!(
    each_place_of_a_secret_is_named_and_the_rest_is_saved,
    a_secret_only_in_history_is_squashed_away,
    what_the_base_holds_is_no_secret,
    a_file_is_searched_unless_its_filter_encrypts_it,
);

/// Made at run time, so that no scanner takes this file for a leak.
fn key() -> String {
    format!("ghp_{}", "q7Rk2Z".repeat(6))
}

fn told(work: &pb::Work) -> String {
    let told = subcrew_domain::describe_unsaved(&work.unsaved);
    let known = "a secret of the run's environment or of a copied file";
    told.replace(known, "a value")
        .replace(" in a commit, which is not kept", "")
}

/// Unreachable objects and those of Git LFS count too.
fn assert_clean(p: &Project) {
    let all = "git cat-file --batch-all-objects --batch; cat .git/lfs/objects/*/*/* || true";
    let all = p.user(all);
    assert!(!all.contains(SECRET) && !all.contains(&key()));
}

async fn each_place_of_a_secret_is_named_and_the_rest_is_saved() {
    let (p, key) = (Project::new(), key());
    let script = format!(
        "echo {SECRET} >> a.txt; git commit -qam Leak; echo fine > c.txt; touch {key} {SECRET}.py
         ln -s /{SECRET} link; head -c 262130 /dev/zero > data; echo {key} >> data
         echo 'w.txt working-tree-encoding=UTF-16LE' > .gitattributes
         echo {key} | iconv -t UTF-16LE > w.txt"
    );
    let work = p.implement("n", &script).await;
    assert_eq!(
        told(&work),
        "a.txt:4: it holds a value\ndata:1: it holds a GitHub token\n\
         [masked]: its name holds a GitHub token\nlink:1: it holds a value\n\
         [masked].py: its name holds a value\nw.txt:1: it holds a GitHub token"
    );
    let changed = p.user(&format!("git diff --name-only HEAD {}", work.commit));
    assert_eq!(changed, ".gitattributes\nc.txt");
    assert_clean(&p);
}

async fn a_secret_only_in_history_is_squashed_away() {
    let (p, key) = (Project::new(), key());
    let script = format!(
        "git switch -qc side; touch {key}; git add .; git commit -qm Side; git switch -q -
         echo {SECRET} >> a.txt; git stash -q
         echo {key} > c.txt; git add .; git commit -qm One
         echo fine > c.txt; git commit -qam 'Drop {SECRET}'"
    );
    let work = p.implement("n", &script).await;
    assert_eq!(
        told(&work),
        "a.txt:4: it held a value\nc.txt:1: it held a GitHub token\n\
         a file's name: it held a GitHub token\na commit message: it held a value"
    );
    let log = p.user(&format!("git log --format=%B HEAD..{}", work.commit));
    assert_eq!(log, "One\n\nDrop [masked]");
    assert_eq!(p.user(&format!("git show {}:c.txt", work.commit)), "fine");
    assert_clean(&p);
}

async fn what_the_base_holds_is_no_secret() {
    let key = key();
    let p = Project::made_by(&format!(
        "git init -qb trunk; echo {key} > fixture; echo {SECRET} > word"
    ));
    let script = format!("git mv fixture moved; git commit -qm Move; echo {SECRET} >> a.txt");
    let work = p.implement("n", &script).await;
    assert_eq!(told(&work), "");
    let log = p.user(&format!("git log --format=%s HEAD..{}~", work.commit));
    assert_eq!(log, "Move");
    let diff = p.blob(&work.diff_blob);
    assert!(diff.contains("+[masked]") && !diff.contains(SECRET));

    let other = p.implement("m", &format!("echo {key}0 >> fixture")).await;
    assert_eq!(told(&other), "fixture:2: it holds a GitHub token");
}

async fn a_file_is_searched_unless_its_filter_encrypts_it() {
    let p = Project::made_by(&format!(
        "git init -qb trunk; git lfs install --local --skip-repo
         git config filter.vault.clean 'tr a-z n-za-m'; git config filter.vault.smudge 'tr a-z n-za-m'
         git config filter.crypt.clean false
         printf '*.dat filter=lfs\\n*.enc filter=vault\\n*.bad filter=crypt\\n' > .gitattributes
         echo {}0 > old.dat",
        key().replace('q', "b")
    ));
    let script = format!("echo {SECRET} | tee new.dat new.enc new.bad; echo more >> old.dat");
    let work = p.implement("n", &script).await;
    assert_eq!(
        told(&work),
        "new.bad:1: it holds a value\nnew.dat:1: it holds a value"
    );
    let changed = p.user(&format!("git diff --name-only HEAD {}", work.commit));
    assert_eq!(changed, "new.enc\nold.dat");
    assert_clean(&p);
}
