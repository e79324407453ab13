//! The work protocol: its calls, and the words that their arguments take.

use subcrew_proto::{self as pb, Link, Outcome, Status, Word};

use crate::{error::Result, session::Session};

pub const USUAL_LIMIT: u32 = 20;

impl Session {
    pub async fn get_issue(&mut self, issue: String) -> Result<pb::Issue> {
        let request = pb::GetIssueRequest {
            project: self.project(),
            issue,
        };
        let answer = self.call_issues(request, async |c, r| c.get_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn list_issues(&mut self, filter: pb::ListIssuesRequest) -> Result<Vec<pb::Issue>> {
        let request = pb::ListIssuesRequest {
            project: self.project(),
            ..filter
        };
        let answer = self.call_issues(request, async |c, r| c.list_issues(r).await);
        Ok(answer.await?.issues)
    }

    pub async fn validate_issue(
        &mut self,
        issue: String,
        strict: bool,
    ) -> Result<pb::ValidateIssueResponse> {
        let request = pb::ValidateIssueRequest {
            project: self.project(),
            issue,
            strict,
        };
        let answer = self.call_issues(request, async |c, r| c.validate_issue(r).await);
        answer.await
    }

    pub async fn create_issue(&mut self, create: pb::CreateNode) -> Result<pb::Issue> {
        let request = pb::CreateIssueRequest {
            write: self.write(),
            create: Some(create),
        };
        let answer = self.call_issues(request, async |c, r| c.create_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn update_issue(&mut self, edit: pb::EditNode) -> Result<pb::Issue> {
        let request = pb::UpdateIssueRequest {
            write: self.write(),
            edit: Some(edit),
        };
        let answer = self.call_issues(request, async |c, r| c.update_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn claim_issue(&mut self, issue: String) -> Result<pb::Issue> {
        let request = pb::ClaimIssueRequest {
            write: self.write(),
            issue,
        };
        let answer = self.call_issues(request, async |c, r| c.claim_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn open_issue(&mut self, issue: String) -> Result<pb::Issue> {
        let request = pb::OpenIssueRequest {
            write: self.write(),
            issue,
        };
        let answer = self.call_issues(request, async |c, r| c.open_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn close_issue(&mut self, issue: String, outcome: Outcome) -> Result<pb::Issue> {
        let request = pb::CloseIssueRequest {
            write: self.write(),
            issue,
            outcome: outcome.into(),
        };
        let answer = self.call_issues(request, async |c, r| c.close_issue(r).await);
        Ok(answer.await?.issue.unwrap_or_default())
    }

    pub async fn link_issues(&mut self, link: pb::LinkNodes) -> Result<pb::LinkIssuesResponse> {
        let request = pb::LinkIssuesRequest {
            write: self.write(),
            link: Some(link),
        };
        let answer = self.call_issues(request, async |c, r| c.link_issues(r).await);
        answer.await
    }

    pub async fn post_message(&mut self, post: pb::PostMessage) -> Result<pb::ForumMessage> {
        let request = pb::CreateMessageRequest {
            write: self.write(),
            post: Some(post),
        };
        let answer = self.call_issues(request, async |c, r| c.create_message(r).await);
        Ok(answer.await?.message.unwrap_or_default())
    }

    pub async fn list_messages(
        &mut self,
        topic: String,
        limit: u32,
    ) -> Result<pb::ListMessagesResponse> {
        let request = pb::ListMessagesRequest {
            project: self.project(),
            topic,
            limit,
            page_token: String::new(),
        };
        let answer = self.call_issues(request, async |c, r| c.list_messages(r).await);
        answer.await
    }

    pub async fn list_topics(&mut self, prefix: String, limit: u32) -> Result<Vec<pb::Topic>> {
        let request = pb::ListTopicsRequest {
            project: self.project(),
            prefix,
            limit,
            page_token: String::new(),
        };
        let answer = self.call_issues(request, async |c, r| c.list_topics(r).await);
        Ok(answer.await?.topics)
    }
}

fn one_of<T: Word>(what: &str, choices: &[T], text: &str) -> Result<T, String> {
    let found = choices.iter().find(|choice| choice.word() == text.trim());
    found.copied().ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|choice| choice.word()).collect();
        format!("invalid {what}: {text} (give one of {})", words.join(", "))
    })
}

pub fn status(text: &str) -> Result<Status, String> {
    use Status::{Closed, InProgress, Open};
    one_of("status", &[Open, InProgress, Closed], text)
}

pub fn outcome(text: &str) -> Result<Outcome, String> {
    use Outcome::{Expanded, Failure, NeedsWork, Skipped, Success};
    one_of(
        "outcome",
        &[Success, Failure, NeedsWork, Expanded, Skipped],
        text,
    )
}

pub fn link(text: &str) -> Result<Link, String> {
    one_of("dep type", &[Link::Blocks, Link::Parent], text)
}

/// An empty one is a script's unset variable, and would make an issue outside its graph.
pub fn parent(text: &str) -> Result<String, &'static str> {
    match text.is_empty() {
        true => Err("missing issue id after --parent"),
        false => Ok(text.into()),
    }
}

fn up_to(what: &str, most: u32, text: &str) -> Result<u32, String> {
    let number = text.trim().parse().ok().filter(|n| (1..=most).contains(n));
    number.ok_or_else(|| format!("{what} must be 1-{most}"))
}

pub fn priority(text: &str) -> Result<u32, String> {
    up_to("priority", 5, text)
}

pub fn limit<const MOST: u32>(text: &str) -> Result<u32, String> {
    up_to("limit", MOST, text)
}
