//! The risks that a change shows by itself: by the paths that it touches, and by its lines.

mod class;
mod destruction;
mod paths;
mod weakening;

use std::collections::BTreeSet;

use subcrew_proto as pb;

pub use class::RiskClass;
pub use paths::{Patterns, is_lock_file, is_named_as_test, is_test};
pub(crate) use weakening::{LEAVES, SKIP};

/// How many lines of a file a risk quotes.
const QUOTED_LINES: usize = 12;

/// The risks of a change by a task that declares these files.
pub fn risks_of(edits: &[pb::FileEdit], declared: &[String], patterns: &Patterns) -> Vec<pb::Risk> {
    let by_path = edits.iter().flat_map(|edit| patterns.risks_of(edit));
    let mut risks: Vec<_> = by_path.collect();
    risks.extend(destruction::risks_of(edits, declared));
    let weakened = weakening::risks_of(edits, declared);
    let paths: BTreeSet<_> = weakened.iter().map(|risk| risk.path.clone()).collect();
    risks.extend(weakened);
    let bends_the_check = |edit: &&pb::FileEdit| {
        !edit.check_change.is_empty() && !is_declared(declared, edit) && !paths.contains(&edit.path)
    };
    let risk = |edit: &pb::FileEdit| {
        let why = format!("{}, and the task does not declare it", edit.check_change);
        of_file(RiskClass::Shared, edit, why)
    };
    risks.extend(edits.iter().filter(bends_the_check).map(risk));
    risks
}

/// A line of a diff.
#[derive(Clone, Copy)]
struct Line<'a> {
    sign: char,
    number: u32,
    text: &'a str,
}

fn removed(hunk: &pb::file_edit::Hunk) -> impl Iterator<Item = Line<'_>> {
    numbered('-', hunk.old_line, &hunk.removed)
}

fn added(hunk: &pb::file_edit::Hunk) -> impl Iterator<Item = Line<'_>> {
    numbered('+', hunk.new_line, &hunk.added)
}

fn numbered(sign: char, first: u32, texts: &[String]) -> impl Iterator<Item = Line<'_>> {
    let lines = texts.iter().zip(first..=u32::MAX);
    lines.map(move |(text, number)| Line { sign, number, text })
}

/// A risk of a file's whole change.
pub fn of_file(class: RiskClass, edit: &pb::FileEdit, why: String) -> pb::Risk {
    let hunks = edit.hunks.iter();
    let lines = hunks.flat_map(|hunk| removed(hunk).chain(added(hunk)));
    of_lines(class, edit, why, lines)
}

fn of_lines<'a>(
    class: RiskClass,
    edit: &pb::FileEdit,
    why: String,
    mut lines: impl Iterator<Item = Line<'a>>,
) -> pb::Risk {
    let quote = |line: Line| {
        let text = &line.text[..line.text.floor_char_boundary(160)];
        format!("{:>5} {}{}", line.number, line.sign, text.trim_end())
    };
    let mut quoted: Vec<_> = lines.by_ref().take(QUOTED_LINES).map(quote).collect();
    match lines.count() {
        0 => {}
        more => quoted.push(format!("      and {more} more")),
    }
    pb::Risk {
        class: class.into(),
        path: edit.path.clone(),
        why,
        lines: quoted.join("\n"),
        ..Default::default()
    }
}

/// The task names this file, or a folder or glob that has it.
fn is_declared(declared: &[String], edit: &pb::FileEdit) -> bool {
    let named = |path: &String| !path.is_empty() && crate::ownership::names(declared, path);
    named(&edit.path) || named(&edit.old_path)
}
