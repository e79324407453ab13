//! Changes that destroy: statements that drop data, and the deletion of many files.

use regex::regex;
use subcrew_proto as pb;

use super::{RiskClass, added, is_declared, of_lines, paths::is_test};

/// Undeclared files that a task may delete with no gate.
const MOST_DELETIONS: usize = 10;
const CLASS: RiskClass = RiskClass::Destructive;

pub fn risks_of(edits: &[pb::FileEdit], declared: &[String]) -> Vec<pb::Risk> {
    let mut risks: Vec<_> = edits.iter().filter_map(drops_data).collect();
    let deleted = |edit: &&pb::FileEdit| edit.deleted && !is_declared(declared, edit);
    let deleted: Vec<_> = edits.iter().filter(deleted).collect();
    if deleted.len() > MOST_DELETIONS {
        let why = format!(
            "it is one of {} files that are deleted undeclared",
            deleted.len()
        );
        risks.extend(
            deleted
                .iter()
                .map(|edit| of_lines(CLASS, edit, why.clone(), std::iter::empty())),
        );
    }
    risks
}

fn drops_data(edit: &pb::FileEdit) -> Option<pb::Risk> {
    let drops = regex!(
        r"\b(DROP\s+(TABLE|DATABASE|SCHEMA|COLUMN)|TRUNCATE\s+TABLE)\b|(?i)^\s*(drop|truncate)\s+(table|database|schema)\b"
    );
    let is_prose = [".md", ".rst", ".txt"]
        .iter()
        .any(|end| edit.path.ends_with(end));
    if is_prose || is_test(&edit.path) {
        return None;
    }
    let lines = edit.hunks.iter().flat_map(added);
    let mut lines = lines.filter(|line| drops.is_match(line.text)).peekable();
    lines.peek()?;
    Some(of_lines(
        CLASS,
        edit,
        "it adds a statement that drops data".into(),
        lines,
    ))
}
