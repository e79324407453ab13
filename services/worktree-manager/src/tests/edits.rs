//! A turn's change, line by line.

use subcrew_proto::FileEdit;

use super::kit::{Project, SECRET, agent};

tests![
    every_kind_of_change_gets_its_own_lines,
    odd_names_and_lines_that_look_like_a_patch_are_not_misread,
    huge_files_are_cut_and_hide_no_other_files_lines,
];

async fn edits(p: &Project, script: &str) -> Vec<FileEdit> {
    let job = p.task("n");
    agent(&p.lease(&job).await, script);
    p.release(&job).await.edits
}

fn shown(edit: &FileEdit) -> String {
    let mut text = format!("{} > {}", edit.old_path, edit.path);
    text += if edit.deleted { " deleted" } else { "" };
    text += if edit.cut { " cut" } else { "" };
    for hunk in &edit.hunks {
        let (removed, added) = (hunk.removed.join("|"), hunk.added.join("|"));
        text += &format!(" [{} {removed} / {} {added}]", hunk.old_line, hunk.new_line);
    }
    text
}

async fn every_kind_of_change_gets_its_own_lines() {
    let p = Project::made_by(&format!(
        "git init -qb trunk; seq 20 > moves; seq 50 60 > same; echo x > link; echo y > mode; echo z > nul
         echo {SECRET} > fixture",
    ));
    let script = format!(
        "printf 'one\\n2\\nthree\\n{SECRET}' > a.txt; : > empty; rm link; ln -s a.txt link; chmod +x mode
         mv moves moved; echo 21 >> moved; printf 'z\\0' > nul; mv same same2; rm src/b.txt
         echo '* -diff' > .gitattributes"
    );
    assert_eq!(
        Vec::from_iter(edits(&p, &script).await.iter().map(shown)),
        [
            " > .gitattributes [0  / 1 * -diff]",
            "a.txt > a.txt [2 two / 2 2] [3  / 4 [masked]]",
            " > empty",
            "link > link [1 x / 0 ] [0  / 1 a.txt]",
            "mode > mode",
            "moves > moved [20  / 21 21]",
            "nul > nul cut",
            "same > same2",
            "src/b.txt > src/b.txt deleted [1 b / 0 ]",
        ]
    );
}

async fn odd_names_and_lines_that_look_like_a_patch_are_not_misread() {
    let p = Project::made_by("git init -qb trunk; echo '-- a/x' > patch");
    let script = r#"echo 1 > '-a "b" é'; echo 2 > "$(printf 'b\ndiff --git a b')"
        printf 'diff --git a b\r\n@@ -1 +1 @@\n++ b/x\nBinary files \377\n' > patch"#;
    assert_eq!(
        Vec::from_iter(edits(&p, script).await.iter().map(shown)),
        [
            " > -a \"b\" é [0  / 1 1]",
            " > b\ndiff --git a b [0  / 1 2]",
            "patch > patch [1 -- a/x / 1 diff --git a b|@@ -1 +1 @@|++ b/x|Binary files \u{fffd}]",
        ]
    );
}

async fn huge_files_are_cut_and_hide_no_other_files_lines() {
    let script = "yes \"$(printf %0999d 0)\" | head -n 1200 > 0.lock; for n in 1 2 3 4 5 6 7 8 9; do cp 0.lock $n.lock; done
        { head -c 65535 /dev/zero | tr '\\0' x; echo 'diff --git a b'; echo end; } > long; echo c > src/b.txt";
    let edits = edits(&Project::new(), script).await;
    let [locks @ .., long, last] = &edits[..] else {
        panic!("too few files")
    };
    assert!(locks.len() == 10 && locks.iter().all(|lock| lock.cut));
    assert_eq!(
        shown(long),
        format!(" > long [0  / 1 {}|end]", "x".repeat(2000))
    );
    assert_eq!(shown(last), "src/b.txt > src/b.txt [1 b / 1 c]");
}
