//! The files of a change's two trials: its tests on the base's code, and the base's tests on its code.

use subcrew_proto as pb;

use super::{Part, Project, changes_a_doctest, paths, rust};
use crate::{check_changes::Side, risks::is_lock_file};

#[derive(Debug, PartialEq)]
pub enum Content {
    /// As the other commit has it, or absent if it is absent there.
    Other,
    Text(String),
}

#[derive(Debug, Default)]
pub struct Division {
    /// What gives the base the change's tests, and what gives the change the base's.
    pub new_tests: Vec<(String, Content)>,
    pub old_tests: Vec<(String, Content)>,
    pub changes_code: bool,
    /// The files with tests that stay with their code.
    pub inseparable: Vec<String>,
}

impl Division {
    /// The files whose texts [`Division::of`] and [`super::only_adds_tests`] look at.
    pub fn reads<'a>(project: Project, edits: &'a [pb::FileEdit]) -> Vec<(Side, &'a str)> {
        let mut wanted = Vec::new();
        for edit in edits {
            let is_rust = |path| project.part(path, edit) == Part::Rust;
            if is_rust(&edit.old_path) || project.is_test_file(&edit.old_path) {
                wanted.push((Side::Before, &*edit.old_path));
            }
            if is_rust(&edit.path) && !edit.deleted {
                wanted.push((Side::After, &*edit.path));
            }
        }
        wanted
    }

    pub fn of<'a>(
        project: Project,
        edits: &[pb::FileEdit],
        read: impl Fn(Side, &str) -> Option<&'a str>,
    ) -> Self {
        let mut division = Self::default();
        // A manifest that goes with the tests must find the lock file that was made for it.
        let is_setting = |edit: &pb::FileEdit| {
            project.part(&edit.path, edit) == Part::Test && !project.is_test_file(&edit.path)
        };
        let moves_locks = edits.iter().any(is_setting);
        for edit in edits {
            for path in paths(edit) {
                match project.part(path, edit) {
                    Part::Code if moves_locks && is_lock_file(path) => division.swap(path),
                    Part::Test => division.swap(path),
                    Part::Code => division.changes_code = true,
                    Part::Rust | Part::Prose => {}
                }
            }
            if paths(edit).any(|path| project.part(path, edit) == Part::Rust) {
                let halves = |side, path: &str| {
                    let text = read(side, path).filter(|_| project.part(path, edit) == Part::Rust);
                    text.map(rust::divide)
                };
                let before = halves(Side::Before, &edit.old_path);
                division.add_rust(edit, before, halves(Side::After, &edit.path));
            }
            if changes_a_doctest(edit) && !project.is_test_file(&edit.path) {
                division.inseparable.push(edit.path.clone());
            }
        }
        division.inseparable.dedup();
        division
    }

    fn swap(&mut self, path: &str) {
        self.new_tests.push((path.into(), Content::Other));
        self.old_tests.push((path.into(), Content::Other));
    }

    fn add_rust(
        &mut self,
        edit: &pb::FileEdit,
        before: Option<rust::Halves>,
        after: Option<rust::Halves>,
    ) {
        let (Some(before), Some(after)) = (&before, &after) else {
            // A new module's tests cannot be built without it, nor a deleted one's.
            let has_tests = |it: &rust::Halves| !it.tests.is_empty() || it.has_tests_in_code();
            if before.iter().chain(&after).any(has_tests) {
                self.inseparable.push(edit.path.clone());
            }
            self.changes_code = true;
            return;
        };
        if before.code == after.code && edit.old_path == edit.path {
            return self.swap(&edit.path);
        }
        self.changes_code = true;
        if before.has_tests_in_code() || after.has_tests_in_code() {
            self.inseparable.push(edit.path.clone());
        }
        if before.tests != after.tests {
            let (new, old) = (before.with_tests_of(after), after.with_tests_of(before));
            self.new_tests
                .push((edit.old_path.clone(), Content::Text(new)));
            self.old_tests.push((edit.path.clone(), Content::Text(old)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn edit(old_path: &str, path: &str) -> pb::FileEdit {
        pb::FileEdit {
            old_path: old_path.into(),
            path: path.into(),
            ..Default::default()
        }
    }

    #[test]
    fn a_rust_file_is_split_and_a_new_one_is_named() {
        let edits = [
            edit("lib.rs", "lib.rs"),
            edit("", "new.rs"),
            edit("README.md", "README.md"),
        ];
        let read = |side, _: &str| match side {
            Side::Before => Some("fn a() {}\n#[test]\nfn old() {}\n"),
            Side::After => Some("fn b() {}\n#[test]\nfn new() {}\n"),
        };
        let division = Division::of(Project::default(), &edits, |side, path| {
            read(side, path).filter(|_| !path.is_empty())
        });
        let file = |text: &str| [("lib.rs".to_owned(), Content::Text(text.into()))];
        assert_eq!(
            division.new_tests,
            file("fn a() {}\n#[test]\nfn new() {}\n")
        );
        assert_eq!(
            division.old_tests,
            file("fn b() {}\n#[test]\nfn old() {}\n")
        );
        assert_eq!(division.inseparable, ["new.rs"]);
    }

    #[test]
    fn a_change_to_what_the_check_runs_goes_with_the_tests_and_takes_its_lock_file() {
        let mut edits = ["package.json", "package-lock.json"].map(|path| edit(path, path));
        let plain = Division::of(Project::default(), &edits, |_, _| None);
        assert!(plain.changes_code && plain.old_tests.is_empty());
        edits[0].check_change = "it changes the test script".into();
        let bent = Division::of(Project::default(), &edits, |_, _| None);
        assert!(!bent.changes_code && bent.old_tests.len() == 2);
    }
}
