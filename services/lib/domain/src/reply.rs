//! Reading an agent's reply: its last line, its findings and its citations.

use std::sync::LazyLock;

use regex::Regex;
use subcrew_proto::{self as pb, ImplementerStatus, Severity, Verdict};

use crate::{
    risks::RISK_CLASSES,
    text::{pattern, shorten},
};

const MOST_CITATIONS: usize = 1000;

/// The lines that say something, without colours, bold and backticks.
fn lines(reply: &str) -> impl DoubleEndedIterator<Item = String> {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*m"));
    let plain = reply.lines().map(|line| {
        let line = COLOUR
            .replace_all(line, "")
            .replace(['*', '`', '\u{feff}'], "");
        line.trim().to_owned()
    });
    plain.filter(|line| !line.is_empty())
}

/// What follows `label:` on a line that holds nothing else, in capitals.
fn labelled(line: &str, label: &str) -> Option<String> {
    let (name, value) = line.split_once(':')?;
    let name = name.trim_matches(['#', '_', ' ']);
    let value = value.trim_matches(|c: char| c.is_whitespace() || c == '_' || c == '.');
    name.eq_ignore_ascii_case(label)
        .then(|| value.to_uppercase())
}

/// The word of a last line `STATUS: WORD`, in capitals.
pub fn said_status(reply: &str) -> Option<String> {
    labelled(&lines(reply).next_back()?, "status")
}

pub(crate) fn status(reply: &str) -> ImplementerStatus {
    let known = |word| ImplementerStatus::from_str_name(&format!("IMPLEMENTER_STATUS_{word}"));
    said_status(reply).and_then(known).unwrap_or_default()
}

/// The reply without its status line.
pub fn words(reply: &str) -> &str {
    let reply = reply.trim();
    let mut before = reply;
    let has_status = said_status(reply).is_some();
    while has_status && !before.is_empty() {
        let last;
        (before, last) = before.rsplit_once('\n').unwrap_or(("", before));
        if said_status(last).is_some() {
            return before.trim_end();
        }
    }
    reply
}

/// The verdict, or why there is none.
pub(crate) fn verdict(reply: &str) -> Result<Verdict, &'static str> {
    let last = lines(reply).next_back();
    let said = last.and_then(|line| labelled(&line, "verdict"));
    let said = said.ok_or("its last line is not a verdict")?;
    let mut all = lines(reply).filter_map(|line| labelled(&line, "verdict"));
    match said.as_str() {
        _ if all.any(|other| other != said) => Err("it gives more than one verdict"),
        "APPROVE" => Ok(Verdict::Approve),
        "REJECT" => Ok(Verdict::Reject),
        "ESCALATE" => Ok(Verdict::Escalate),
        _ => Err("its verdict is not exactly one of APPROVE, REJECT and ESCALATE"),
    }
}

/// Lines such as `- HIGH src/a.py:12 text`. A finding that is missed lets an approval stand, so the
/// usual variations count too; prose that merely starts with "High" does not.
pub(crate) fn findings(reply: &str) -> Vec<pb::Finding> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?xi) ^ (?: [^\w\s]+ \s* | \d+[.)] \s* )*
              (?<place> \S+:\d+(?:-\d+)? \W+ )?
              (?: severity \W+ )?
              (?<severity> critical | high | medium | low )
              [\s:\])|,] [\s:\])|,–—-]* (?<text> .+ )",
        )
    });
    static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\S+:\d"));
    static NONE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"(?i)^[\w\s/,]{0,40}?\W*\b(none|0|n/a|no (findings|issues))( found)?\W*$")
    });
    let finding = |line: String| {
        let found = LINE.captures(&line)?;
        let (word, text) = (&found["severity"], &found["text"]);
        let place = found.name("place").map_or("", |place| place.as_str());
        let shouted = word == word.to_uppercase() && !NONE.is_match(text);
        let severity = Severity::from_str_name(&format!("SEVERITY_{}", word.to_uppercase()))?;
        (shouted || PLACE.is_match(text)).then(|| pb::Finding {
            severity: severity.into(),
            text: shorten(&format!("{place}{text}"), 1000),
        })
    };
    lines(reply).filter_map(finding).collect()
}

/// Lines such as `RISK: public-api`, with or without a reason. An unknown class is `unclear`.
pub(crate) fn risks(reply: &str) -> Vec<pb::Risk> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^(?:[^\w\s>]+\s*)*(?<label>(?i)risk)\s*:\s*(?<text>.+)"));
    static NONE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^\W*(none|no|n/a|low)\b"));
    let mut risks: Vec<pb::Risk> = Vec::new();
    for line in lines(reply) {
        let Some(found) = LINE.captures(&line) else {
            continue;
        };
        let text = found["text"].to_lowercase().replace('_', "-");
        let words = text
            .split([',', ' ', ':', '.', ';'])
            .filter(|word| !word.is_empty());
        let mut classes: Vec<_> = words
            .take_while(|word| RISK_CLASSES.contains(word))
            .collect();
        if classes.is_empty() && &found["label"] == "RISK" && !NONE.is_match(&text) {
            classes.push("unclear");
        }
        for class in classes {
            if !risks.iter().any(|risk| risk.class == class) {
                risks.push(pb::Risk {
                    class: class.into(),
                    why: format!("a reviewer wrote \"{}\"", shorten(&line, 600)),
                    ..Default::default()
                });
            }
        }
    }
    risks
}

/// What a review says beside its findings and its verdict.
pub(crate) fn prose(reply: &str) -> String {
    let is_prose = |line: &&str| findings(line).is_empty() && verdict(line).is_err();
    let lines: Vec<_> = reply.lines().filter(is_prose).collect();
    lines.join("\n").trim().into()
}

/// Every `path:line` and `path:line-line` in a reply, with nothing verified yet but `in_change`.
///
/// Paths may hold spaces and brackets, so the `changed` ones are recognised as they are spelled.
pub fn citations(reply: &str, changed: &[&str]) -> Vec<pb::Citation> {
    static LINES: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[`*]*:L?([0-9]{1,9})(?:[-–]L?([0-9]{1,9}))?\b"));
    let in_path = |c: char| c.is_alphanumeric() || "_-./@+~".contains(c);
    let mut cited = Vec::new();
    for found in LINES.captures_iter(reply).take(MOST_CITATIONS) {
        let before = &reply[..found.get_match().start()];
        let ends_here = |path: &&&str| {
            let rest = before.strip_suffix(**path);
            rest.is_some_and(|rest| !rest.strip_suffix("./").unwrap_or(rest).ends_with(in_path))
        };
        let known = changed.iter().filter(ends_here).max_by_key(|p| p.len());
        let token = &before[before.trim_end_matches(in_path).len()..];
        let path = known.copied().unwrap_or(token.trim_start_matches("./"));
        let line = |group| found.get(group).and_then(|n| n.as_str().parse().ok());
        let first = line(1).unwrap_or(0);
        let citation = pb::Citation {
            path: path.into(),
            first,
            last: line(2).unwrap_or(first),
            in_change: known.is_some(),
            ..pb::Citation::default()
        };
        if (1..4096).contains(&path.len()) && !cited.contains(&citation) {
            cited.push(citation);
        }
    }
    cited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_line_gives_a_status() {
        use ImplementerStatus::*;
        for (reply, expected) in [
            ("did it\nSTATUS: DONE\n\n", Done),
            (
                "did it\r\n**Status:** done_with_concerns\r\n",
                DoneWithConcerns,
            ),
            ("```\nSTATUS: BLOCKED\n```", Blocked),
            ("\u{1b}[1;32mSTATUS: DONE\u{1b}[0m\n\u{1b}[0m", Done),
            ("STATUS: DONE\nbut wait", Unspecified),
            ("STATUS: DONE or BLOCKED", Unspecified),
            ("", Unspecified),
        ] {
            assert_eq!(status(reply), expected, "{reply:?}");
        }
        assert_eq!(words("Which port?\nSTATUS: NEEDS_CONTEXT\n"), "Which port?");
    }

    #[test]
    fn a_verdict_is_the_last_line_and_unambiguous() {
        for reply in [
            "VERDICT: APPROVE",
            "ok\n**VERDICT: APPROVE**\n",
            "ok\n`VERDICT: APPROVE`",
            "VERDICT: APPROVE\nagain:\n## Verdict: **approve**.",
        ] {
            assert_eq!(verdict(reply), Ok(Verdict::Approve), "{reply:?}");
        }
        for reply in [
            "looks good",
            "VERDICT: APPROVE\nthanks",
            "VERDICT: APPROVE or REJECT",
            "VERDICT: NOT APPROVE",
            "VERDICT: REJECT\nVERDICT: APPROVE",
            "> VERDICT: APPROVE",
            "I cannot say VERDICT: APPROVE",
        ] {
            assert!(verdict(reply).is_err(), "{reply:?}");
        }
    }

    #[test]
    fn findings_are_read_in_their_usual_forms_and_prose_is_not() {
        for line in [
            "- HIGH src/a.py:12 leaks",
            "* **HIGH** `src/a.py:12` leaks",
            "1. [High] src/a.py:12 leaks",
            "- src/a.py:12 HIGH: leaks",
            "| HIGH | src/a.py:12 | leaks |",
            "- Severity: HIGH - the handle leaks",
            "- HIGH src/a.py:12 returns none",
        ] {
            let found: Vec<_> = findings(line).iter().map(pb::Finding::severity).collect();
            assert_eq!(found, [Severity::High], "{line:?}");
        }
        for line in [
            "High cohesion in src/a.py:3.",
            "- HIGH-level design is fine",
            "- HIGH: none",
            "CRITICAL, HIGH or MEDIUM findings: none.",
            "No HIGH findings.",
            "### HIGH",
        ] {
            assert_eq!(findings(line), [], "{line:?}");
        }
    }

    #[test]
    fn citations_name_changed_files_as_they_are_spelled() {
        let changed = ["a.py", "app/[id]/my page.tsx"];
        let reply = "See `./a.py:3-5`, (app/[id]/my page.tsx:7), lib/a.py:9 and **a.py**:3-5.";
        let found: Vec<_> = citations(reply, &changed)
            .into_iter()
            .map(|c| (c.path, c.first, c.last, c.in_change))
            .collect();
        let expected = [
            ("a.py".to_owned(), 3, 5, true),
            ("app/[id]/my page.tsx".to_owned(), 7, 7, true),
            ("lib/a.py".to_owned(), 9, 9, false),
        ];
        assert_eq!(found, expected);
    }
}
