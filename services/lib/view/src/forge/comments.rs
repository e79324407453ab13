//! What subcrew posts on a forge. Only its own words are Markdown, so a post pings nobody.
//!
//! Each comment begins with a hidden mark, by which it is found again after a crash.

use subcrew_analysis::text::{paragraphs, shorten};
use subcrew_proto::{self as pb, FeedbackKind, IssueStep, ReplyKind, Word, run_work::Reply};

use super::fenced;

/// What every mark begins with.
pub const MARK: &str = "<!-- subcrew:";
const ANSWER_BYTES: usize = 4000;
/// A block of code is not wrapped by the page.
const WIDTH: usize = 100;

pub fn progress_mark(run: &str) -> String {
    format!("{MARK}progress {run} -->")
}

pub fn progress(run: &str, progress: &pb::IssueProgress) -> String {
    let (closed, total) = (progress.closed, progress.total);
    let news = match progress.step() {
        IssueStep::Planning | IssueStep::Unspecified => "subcrew is planning the work.".into(),
        IssueStep::Working => format!("subcrew is at work: {closed} of {total} steps are done."),
        IssueStep::Waiting => "subcrew waits for a decision by the person who runs it.".into(),
        IssueStep::Proposed => "The change is checked, reviewed, and ready for you.".into(),
        IssueStep::Merged => "The change is merged.".into(),
        IssueStep::Closed => "The pull request was closed.".into(),
        IssueStep::NoChange => "subcrew found nothing to change.".into(),
        IssueStep::Failed => "The run has failed. The person who runs subcrew can retry it.".into(),
        IssueStep::Stopped => "subcrew was stopped, and does no more here.".to_owned(),
    };
    let link = match progress.pull_request_url.as_str() {
        "" => String::new(),
        url => format!("Pull request: {url}"),
    };
    let run_line = format!("`subcrew status {run}` has the details.");
    paragraphs([progress_mark(run), news, link, run_line])
}

pub fn reply_mark(feedback: &pb::Feedback) -> String {
    // A check's name is anyone's text.
    let plain = |byte: u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("%{byte:02x}"),
    };
    let id: String = feedback.id.bytes().map(plain).collect();
    format!("{MARK}reply {} {id} -->", feedback.kind().word())
}

/// `commit` is the pull request's tip, and `answer` what the implementer said of the item.
pub fn reply(reply: &Reply, commit: &str, answer: &str) -> String {
    let feedback = reply.feedback.clone().unwrap_or_default();
    let about = match feedback.kind() {
        FeedbackKind::RedCheck => {
            let name = feedback
                .author
                .replace(|c: char| c == '`' || c.is_control(), " ");
            format!("On the failed check `{name}`")
        }
        FeedbackKind::Review => format!("On [this review]({})", feedback.url),
        _ => format!("On [this comment]({})", feedback.url),
    };
    let (outcome, has_answer) = match reply.kind() {
        ReplyKind::Fixed => (
            &*format!("revised in {commit}, which is checked and reviewed."),
            true,
        ),
        ReplyKind::NoChange => ("nothing was changed, and a reviewer agreed.", true),
        ReplyKind::Skipped => ("the person who runs subcrew chose not to act on it.", false),
        ReplyKind::Failed => ("the revision failed, so nothing was pushed.", false),
        ReplyKind::TooLate | ReplyKind::Unspecified => (
            "the pull request or its watch ended before a revision could be pushed.",
            false,
        ),
    };
    let answer = Some(answer.trim()).filter(|answer| has_answer && !answer.is_empty());
    let answer = answer.map(|answer| fenced(&wrapped(&shorten(answer, ANSWER_BYTES))));
    let said = format!("{about}: {outcome}");
    paragraphs([reply_mark(&feedback), said, answer.unwrap_or_default()])
}

fn wrapped(text: &str) -> String {
    let (mut lines, mut column) = (String::new(), 0);
    for word in text.split_inclusive([' ', '\n']) {
        let width = word.chars().count();
        if column > 0 && column + width > WIDTH {
            lines.push('\n');
            column = 0;
        }
        lines += word;
        column = if word.ends_with('\n') {
            0
        } else {
            column + width
        };
    }
    lines
}

/// A pull request's description, with `ours` in the place of what subcrew wrote before. What people
/// wrote around that stays.
pub fn description(existing: &str, ours: &str) -> String {
    let (begin, end) = (format!("{MARK}begin -->"), format!("{MARK}end -->"));
    let ours = format!("{begin}\n\n{}\n\n{end}", ours.trim());
    let (before, rest) = existing.split_once(&begin).unwrap_or((existing, ""));
    let after = rest.rsplit_once(&end).map_or(rest, |(_, after)| after);
    paragraphs([before.trim(), &ours, after.trim()])
}
