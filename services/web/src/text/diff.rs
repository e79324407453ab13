//! Git's patches as files and numbered lines, with reviewers' findings on the lines that they name.

use std::collections::BTreeMap;

use diffy::{
    DiffOptions, Patch,
    patch_set::{FileOperation, ParseOptions, PatchSet},
};
use serde::Serialize;
use subcrew_analysis::reply::citations;
use subcrew_view::board::story::Finding;

const START: &str = "diff --git ";
/// Stands for a line that no patch shows. Git takes a file that has one for binary.
const UNKNOWN: char = '\0';

#[derive(Default, Serialize)]
pub struct Diff<'a> {
    files: Vec<File<'a>>,
    /// What stands after the patch, where that was cut.
    notice: String,
    /// Those that name none of the files.
    findings: Vec<Finding<'a>>,
}

#[derive(Default, Serialize)]
struct File<'a> {
    path: String,
    notes: Vec<String>,
    lines: Vec<Line<'a>>,
    /// Those that name none of its lines.
    findings: Vec<Finding<'a>>,
}

#[derive(Default, Serialize)]
struct Line<'a> {
    kind: &'static str,
    text: String,
    /// Its numbers in the old file and in the new one. 0: it has none there.
    before: usize,
    after: usize,
    /// How a changed line ends, unless that is with a plain line feed.
    ending: &'static str,
    findings: Vec<Finding<'a>>,
}

/// One file's share of a patch.
struct Section<'t> {
    text: &'t str,
    path: String,
    notes: Vec<String>,
    /// None for a binary file, and for a section that cannot be read.
    patch: Option<Patch<'t, str>>,
}

/// The sections, and the line in brackets that follows them if the patch was cut.
fn sections(text: &str) -> (Vec<Section<'_>>, &str) {
    let (text, notice) = match text.trim_end().rsplit_once('\n') {
        Some((patch, last)) if last.starts_with('[') => (&text[..=patch.len()], last),
        None if text.starts_with('[') => ("", text.trim_end()),
        _ => (text, ""),
    };
    let later = text.match_indices("\ndiff --git ").map(|(at, _)| at + 1);
    let bounds = Vec::from_iter([0].into_iter().chain(later).chain([text.len()]));
    let texts = bounds.windows(2).map(|it| &text[it[0]..it[1]]);
    let sections = texts.filter(|it| !it.is_empty()).map(Section::read);
    (sections.collect(), notice.trim_matches(['[', ']']))
}

impl<'t> Section<'t> {
    fn read(text: &'t str) -> Self {
        let Some(Ok(file)) = PatchSet::parse(text, ParseOptions::gitdiff()).next() else {
            let names = text
                .lines()
                .next()
                .unwrap_or_default()
                .trim_start_matches(START);
            let path = names
                .rsplit_once(" b/")
                .map_or(names, |(_, new)| new)
                .into();
            let notes = vec!["incomplete, and shown as git wrote it".into()];
            return Self {
                text,
                path,
                notes,
                patch: None,
            };
        };
        let bare = |path: &str| path.get(2..).unwrap_or(path).to_owned();
        let (path, note) = match file.operation() {
            FileOperation::Create(path) => (bare(path), Some("new file".into())),
            FileOperation::Delete(path) => (bare(path), Some("deleted file".into())),
            FileOperation::Modify { modified, .. } => (bare(modified), None),
            FileOperation::Rename { from, to } | FileOperation::Copy { from, to } => {
                (to.to_string(), Some(format!("from {from}")))
            }
        };
        let mut notes = Vec::from_iter(note);
        match (file.old_mode(), file.new_mode()) {
            (None, Some(diffy::patch_set::FileMode::Regular)) | (_, None) => {}
            (old, Some(new)) if old != Some(new) => {
                notes.push(format!("mode: {new:?}").to_lowercase())
            }
            _ => {}
        }
        notes.extend(file.patch().is_binary().then(|| "binary".into()));
        let patch = file.patch().as_text().cloned();
        Self {
            text,
            path,
            notes,
            patch,
        }
    }

    fn file<'a>(&self) -> File<'a> {
        let raw = |text: &str| {
            let (kind, rest) = match text.split_at_checked(1) {
                Some(("+", rest)) if !text.starts_with("+++ ") => ("added", rest),
                Some(("-", rest)) if !text.starts_with("--- ") => ("removed", rest),
                _ => ("same", text.strip_prefix(' ').unwrap_or(text)),
            };
            Line {
                kind,
                text: rest.into(),
                ..Default::default()
            }
        };
        File {
            path: self.path.clone(),
            notes: self.notes.clone(),
            lines: match &self.patch {
                Some(patch) => lines(patch),
                None => self
                    .text
                    .lines()
                    .skip_while(|it| !it.starts_with("@@"))
                    .map(raw)
                    .collect(),
            },
            findings: Vec::new(),
        }
    }

    /// The id of the file that it changes.
    fn old_id(&self) -> Option<&str> {
        let index = self.text.lines().find_map(|it| it.strip_prefix("index "))?;
        Some(index.split_once("..")?.0)
    }
}

fn lines<'a>(patch: &Patch<str>) -> Vec<Line<'a>> {
    let mut lines = Vec::new();
    for hunk in patch.hunks() {
        let (old, new) = (hunk.old_range(), hunk.new_range());
        let text = format!(
            "@@ -{old} +{new} @@ {}",
            hunk.function_context().unwrap_or_default().trim_end()
        );
        lines.push(Line {
            kind: "hunk",
            text,
            ..Default::default()
        });
        let (mut before, mut after) = (old.start().., new.start()..);
        for line in hunk.lines() {
            let (kind, whole, before, after) = match *line {
                diffy::Line::Context(it) => ("same", it, before.next(), after.next()),
                diffy::Line::Delete(it) => ("removed", it, before.next(), None),
                diffy::Line::Insert(it) => ("added", it, None, after.next()),
            };
            let (text, ending) = match (whole.strip_suffix("\r\n"), whole.strip_suffix('\n')) {
                (Some(text), _) => (text, "CRLF"),
                (_, Some(text)) => (text, ""),
                _ => (whole, "no line end"),
            };
            lines.extend((!text.starts_with(UNKNOWN)).then(|| Line {
                kind,
                text: text.into(),
                before: before.unwrap_or(0),
                after: after.unwrap_or(0),
                ending: if kind == "same" { "" } else { ending },
                findings: Vec::new(),
            }));
        }
    }
    lines
}

/// From what `earlier` makes of a file to what `later` makes of it. Both know only some of its lines,
/// and those that neither knows are the same on both sides.
fn between<'a>(earlier: Option<&Section>, later: Option<&Section>) -> Option<Vec<Line<'a>>> {
    if earlier
        .zip(later)
        .is_some_and(|(a, b)| a.old_id() != b.old_id())
    {
        return None;
    }
    let mut known = BTreeMap::new();
    for section in earlier.into_iter().chain(later) {
        for hunk in section.patch.as_ref()?.hunks() {
            let old = hunk.lines().iter().filter_map(|line| match *line {
                diffy::Line::Context(text) | diffy::Line::Delete(text) => Some(text),
                diffy::Line::Insert(_) => None,
            });
            known.extend((hunk.old_range().start()..).zip(old));
        }
    }
    let line = |n| {
        known
            .get(&n)
            .map_or(format!("{UNKNOWN}{n}\n"), |it| it.to_string())
    };
    let base = String::from_iter((1..=known.keys().last().copied().unwrap_or(0)).map(line));
    let side = |section: Option<&Section>| match section {
        Some(section) => diffy::apply(&base, section.patch.as_ref()?).ok(),
        None => Some(base.clone()),
    };
    Some(lines(
        &DiffOptions::new().create_patch(&side(earlier)?, &side(later)?),
    ))
}

impl<'a> Diff<'a> {
    pub fn of(text: &str) -> Self {
        let (sections, notice) = sections(text);
        Self {
            files: sections.iter().map(Section::file).collect(),
            notice: notice.into(),
            findings: Vec::new(),
        }
    }

    /// What is new in the change `later`, for one who has read the change `earlier`.
    pub fn since(earlier: &str, later: &str) -> Self {
        let ((earlier, cut), (later, notice)) = (sections(earlier), sections(later));
        let mut pairs = BTreeMap::<&str, [Option<&Section>; 2]>::new();
        for (side, sections) in [&earlier, &later].into_iter().enumerate() {
            (sections.iter()).for_each(|it| pairs.entry(&it.path).or_default()[side] = Some(it));
        }
        let file = |[earlier, later]: [Option<&Section>; 2]| {
            let mut file = later.or(earlier)?.file();
            match (earlier, later) {
                (Some(a), Some(b)) if a.text == b.text => return None,
                (None, _) => return Some(file),
                // Past the cut, a file is only not shown.
                (_, None) if !notice.is_empty() => return None,
                (_, None) => file.notes = vec!["no longer part of the change".into()],
                _ => file
                    .notes
                    .retain(|note| earlier.is_some_and(|it| !it.notes.contains(note))),
            }
            match between(earlier, later) {
                Some(lines) => file.lines = lines,
                None => file.notes.push("its whole change".into()),
            }
            Some(file)
        };
        Self {
            files: pairs.into_values().filter_map(file).collect(),
            notice: if notice.is_empty() { cut } else { notice }.into(),
            findings: Vec::new(),
        }
    }

    /// Leaves out the other files, unless none of these is there.
    pub fn narrow(&mut self, paths: &[String]) {
        if self.files.iter().any(|file| paths.contains(&file.path)) {
            self.files.retain(|file| paths.contains(&file.path));
        }
    }

    /// Puts it on the last line shown of the first place that it names, or else on that file.
    pub fn place(&mut self, finding: Finding<'a>) {
        let paths = Vec::from_iter(self.files.iter().map(|file| file.path.as_str()));
        let cited = citations(finding.text, &paths)
            .into_iter()
            .find(|it| it.in_change);
        let file = cited
            .as_ref()
            .and_then(|it| self.files.iter_mut().find(|file| file.path == it.path));
        let (Some(cited), Some(file)) = (cited, file) else {
            return self.findings.push(finding);
        };
        let is_deleted = file.lines.iter().all(|line| line.after == 0);
        let is_cited = |line: &&mut Line| {
            let number = if is_deleted { line.before } else { line.after };
            (cited.first.max(1) as usize..=cited.last as usize).contains(&number)
        };
        match file.lines.iter_mut().rfind(is_cited) {
            Some(line) => line.findings.push(finding),
            None => file.findings.push(finding),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(diff: &Diff) -> Vec<String> {
        let file = |file: &File| {
            let line = |it: &Line| {
                format!(
                    "{} {} {} {}{}",
                    it.kind, it.before, it.after, it.text, it.ending
                )
            };
            let changed = file
                .lines
                .iter()
                .filter(|it| matches!(it.kind, "added" | "removed"));
            format!(
                "{} {:?}: {}",
                file.path,
                file.notes,
                Vec::from_iter(changed.map(line)).join("; ")
            )
        };
        diff.files.iter().map(file).collect()
    }

    #[test]
    fn a_diff_that_was_freed_is_only_a_notice() {
        let diff = Diff::of(subcrew_view::text::FREED);
        assert_eq!(
            (diff.files.len(), &*diff.notice),
            (0, "This is no longer stored.")
        );
    }

    #[test]
    fn files_have_their_names_and_lines_their_numbers_and_ends() {
        let diff = Diff::of(concat!(
            "diff --git a/a b.py b/a b.py\n--- a/a b.py\t\n+++ b/a b.py\t\n@@ -9,2 +9,2 @@ def f():\n",
            " same\n--- a comment\n+-- a comment\r\n",
            "diff --git a/b.py \"b/lib/\\303\\251\\\"b.py\"\nsimilarity index 100%\nrename from b.py\n",
            "rename to \"lib/\\303\\251\\\"b.py\"\n",
            "diff --git a/run b/run\nold mode 100644\nnew mode 100755\n",
            "diff --git a/a.png b/a.png\nnew file mode 100644\nBinary files /dev/null and b/a.png differ\n",
            "diff --git a/big b/big\nnew file mode 100644\n--- /dev/null\n+++ b/big\n@@ -0,0 +1,9 @@\n+one\n",
            "[Cut here.]\n",
        ));
        let expected = [
            "a b.py []: removed 10 0 -- a comment; added 0 10 -- a commentCRLF",
            "lib/é\"b.py [\"from b.py\"]: ",
            "run [\"mode: executable\"]: ",
            "a.png [\"new file\", \"binary\"]: ",
            "big [\"incomplete, and shown as git wrote it\"]: added 0 0 one",
        ];
        assert_eq!(shown(&diff), expected);
        assert_eq!(diff.notice, "Cut here.");
    }

    #[test]
    fn what_is_new_between_two_changes_has_the_files_own_numbers() {
        let change = |name: &str, hunks: &str| {
            format!(
                "diff --git a/{name} b/{name}\nindex 1..2 100644\n--- a/{name}\n+++ b/{name}\n{hunks}"
            )
        };
        let kept = change("kept", "@@ -1 +1 @@\n-a\n+b\n");
        let earlier = change("f", "@@ -50,2 +50,3 @@\n x\n+first\n y\n")
            + &kept
            + &change("gone", "@@ -1 +1 @@\n-a\n+b\n");
        let later = change(
            "f",
            "@@ -5 +5,2 @@\n e\n+top\n@@ -50,2 +51,3 @@\n x\n+second\n y\n",
        ) + &kept;
        let expected = [
            "f []: added 0 6 top; removed 51 0 first; added 0 52 second",
            "gone [\"no longer part of the change\"]: removed 1 0 b; added 0 1 a",
        ];
        assert_eq!(shown(&Diff::since(&earlier, &later)), expected);
    }
}
