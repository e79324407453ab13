//! A reply's last line: an agent's status, or a reviewer's verdict.

use regex::regex;
use subcrew_proto::{ImplementerStatus, Verdict};

/// The lines that say something, without colours, bold and backticks.
fn lines(reply: &str) -> impl DoubleEndedIterator<Item = String> {
    let colour = regex!(r"\x1b\[[0-9;]*m");
    let plain = reply.lines().map(|line| {
        let line = colour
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

pub fn status(reply: &str) -> ImplementerStatus {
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
pub fn verdict(reply: &str) -> Result<Verdict, &'static str> {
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
}
