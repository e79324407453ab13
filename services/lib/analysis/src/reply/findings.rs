//! A review's findings, such as `- HIGH src/a.py:12 text`, in whatever form they are written.

use subcrew_proto::{self as pb, Severity, Word};

use super::{
    last_line::verdict,
    lines::{self, Line},
    nothing,
    passages::{self, Label, Passage},
    severity,
};

fn read(lines: &[Line]) -> Vec<Passage<Severity>> {
    passages::of(
        lines,
        severity::label,
        |&heading, line| match severity::label(line) {
            Some(Label::Statement(own)) => Some(own.max(heading)),
            _ => (!nothing::is_said(line, line.lead)).then_some(heading),
        },
    )
}

pub fn findings(reply: &str) -> Vec<pb::Finding> {
    let lines = lines::of(reply);
    let finding = |passage: Passage<Severity>| {
        let whole = passages::text(reply, &lines[passage.lines]);
        // This is what `Finding::line` puts back.
        let label = format!("{} ", passage.value.word().to_uppercase());
        let rest = whole.strip_prefix(&label);
        pb::Finding {
            severity: passage.value.into(),
            text: rest.unwrap_or(whole).into(),
            names_severity: rest.is_none() && !passage.is_inherited,
        }
    };
    read(&lines).into_iter().map(finding).collect()
}

/// The findings above LOW, as a re-review gets them to mark: the first is number 1.
pub fn serious_findings(reply: &str) -> Vec<String> {
    let serious = findings(reply)
        .into_iter()
        .filter(|it| it.severity() != Severity::Low);
    serious.map(|it| it.line()).collect()
}

/// The numbers that a re-review marks as in `2. not met`.
pub fn unmet(reply: &str) -> Vec<usize> {
    let mark = regex::regex!(
        r"(?im)^[^\w\n]*(?:finding )?#?(\d{1,4})[^\w\n]+(?:not|partly|partially|un)[ _-]?met\b"
    );
    mark.captures_iter(reply)
        .flat_map(|found| found[1].parse())
        .collect()
}

/// What a review says beside its findings and its verdict.
pub fn prose(reply: &str) -> String {
    let lines = lines::of(reply);
    let mut is_prose: Vec<_> = lines
        .iter()
        .map(|line| verdict(line.text).is_err())
        .collect();
    for passage in read(&lines) {
        is_prose[passage.lines].fill(false);
    }
    let end = |at: usize| {
        lines
            .get(at + 1)
            .map_or(reply.len(), |next| next.span.start)
    };
    let kept = (0..lines.len()).filter(|&at| is_prose[at]);
    let text: String = kept
        .map(|at| &reply[lines[at].span.start..end(at)])
        .collect();
    text.trim().into()
}
