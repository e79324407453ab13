//! Runs on a forge, in words: for people here, for agents in [`briefs`], and for the forge in [`comments`].

pub mod briefs;
pub mod comments;

use subcrew_analysis::text::one_line;
use subcrew_proto::{self as pb, FeedbackKind, PullRequestState, event::Kind};

use crate::{milestone::Note, text::counted};

/// It follows "the pull request".
pub fn state(state: PullRequestState) -> &'static str {
    match state {
        PullRequestState::Unspecified | PullRequestState::Wanted => "is not up to date yet",
        PullRequestState::Open => "is open",
        PullRequestState::Merged => "was merged",
        PullRequestState::Closed => "was closed",
        PullRequestState::BranchDeleted => "was closed, because its branch was deleted",
        PullRequestState::Left => "is no longer looked after",
    }
}

/// How a run's pull request stands, to go before its address. None if it has none, and waits for none.
pub fn standing(forge: &pb::ForgeStatus) -> Option<String> {
    match forge.state() {
        now if !forge.pull_request_url.is_empty() => {
            Some(format!("The pull request {}", state(now)))
        }
        PullRequestState::Wanted | PullRequestState::Open => {
            Some("A pull request is opened once the run has succeeded".into())
        }
        _ => None,
    }
}

pub fn feedback(feedback: &pb::Feedback) -> String {
    let author = one_line(&feedback.author);
    match feedback.kind() {
        FeedbackKind::RedCheck => format!("the failed check {author}"),
        FeedbackKind::Review => format!("a review by {author}"),
        FeedbackKind::Comment | FeedbackKind::LineComment | FeedbackKind::Unspecified => {
            format!("a comment by {author}")
        }
    }
}

/// What is worth a notification. A fault that passes by itself is not.
pub(crate) fn note(event: &Kind) -> Option<Note> {
    let lasting = |fault: &Option<pb::ForgeFault>| {
        let fault = fault.as_ref().filter(|fault| !fault.passes())?;
        Some(Note::new("The work on the forge is held up", &fault.words))
    };
    match event {
        Kind::PullRequestPublished(it) => {
            Some(Note::new("The pull request is up to date", &it.url))
        }
        Kind::PullRequestEnded(ended) => {
            let title = format!("The pull request {}", state(ended.state()));
            Some(Note::new(&title, "subcrew does no more with it."))
        }
        Kind::ForgeFaulted(faulted) => lasting(&faulted.fault),
        Kind::IssuesListed(listed) => lasting(&listed.fault),
        _ => None,
    }
}

/// The title and the body of the ask that opens when a watch has used up its rounds.
pub fn round_limit(rounds: u32, task: &str) -> (String, String) {
    let rounds = counted(rounds as usize, "round");
    let body = format!(
        "The pull request has had {rounds} of revisions, and there is more feedback: `subcrew show {task}` \
         has it. Approving allows another {rounds}. Denying stops the watch, and leaves the pull request open."
    );
    ("Go on revising the pull request?".into(), body)
}

/// `text` as a block of code, which nothing in it can end. A forge finds no mention, link, image or
/// closing keyword in one, and an agent sees where a quotation stops.
fn fenced(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    let text = text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}", text.trim_matches('\n'))
}
