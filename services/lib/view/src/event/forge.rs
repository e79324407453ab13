//! The news of issues and pull requests.

use subcrew_proto::{Tone, event::Kind};

use super::{News, PLAIN, news};
use crate::{
    forge::{feedback, state},
    text::short,
};

pub fn tell(kind: &Kind) -> Option<News> {
    match kind {
        Kind::IssueTaken(taken) => {
            let url = &taken.issue.as_ref()?.url;
            news(PLAIN, format!("the goal is the issue {url}"), "")
        }
        Kind::IssuesListed(listed) => {
            let line = format!("{} could not look for issues", listed.schedule);
            news(Tone::Warn, line, &listed.fault.as_ref()?.words)
        }
        Kind::PullRequestPublished(published) => {
            let line = format!("{} is at {}", published.url, short(&published.commit));
            match published.conflicts.join("\n") {
                none if none.is_empty() => news(Tone::Good, line, ""),
                files => news(Tone::Warn, line + ", and conflicts with its base", files),
            }
        }
        Kind::CommitJudged(judged) => {
            let not = if judged.verified { "" } else { "not " };
            let line = format!("{} is {not}marked as verified", short(&judged.commit));
            news(Tone::Idle, line, "")
        }
        Kind::FeedbackTaken(taken) => {
            let items = taken.feedback.iter().map(|it| feedback(it) + "\n");
            let line = format!("feedback has become the task {}", taken.task);
            news(PLAIN, line, items.collect::<String>())
        }
        Kind::FeedbackAnswered(answered) => {
            let what = feedback(answered.feedback.as_ref()?);
            news(Tone::Idle, format!("answered {what}"), "")
        }
        Kind::ConflictTaken(taken) if taken.is_pushed => {
            let line = format!(
                "someone has pushed {} to the pull request; bringing it in",
                short(&taken.commit)
            );
            news(Tone::Warn, line, "")
        }
        Kind::ConflictTaken(taken) => {
            let base = short(&taken.commit);
            let line = format!("the pull request conflicts with its base; bringing in {base}");
            news(Tone::Warn, line, "")
        }
        Kind::PullRequestEnded(ended) => {
            let line = format!("the pull request {}", state(ended.state()));
            news(PLAIN, line, "")
        }
        Kind::ForgeFaulted(faulted) => match &faulted.fault {
            Some(fault) => news(Tone::Warn, "the work on the forge is held up", &fault.words),
            None => news(Tone::Idle, "the work on the forge goes on", ""),
        },
        _ => None,
    }
}
