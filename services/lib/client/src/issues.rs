//! The work protocol: its calls, and the words that their arguments take.

use subcrew_proto::{self as pb, Link, Outcome, Status, Word};

use crate::{
    error::Result,
    session::{IssueClient, Session},
};

pub const USUAL_LIMIT: u32 = 20;

/// Calls that write to one issue, and return it as it then is.
macro_rules! issue_writes {
    ($($call:ident($($field:ident: $type:ty),+) as $request:ident;)*) => {$(
        pub async fn $call(&mut self, $($field: $type),+) -> Result<pb::Issue> {
            let request = pb::$request { write: self.write(), $($field: $field.into()),+ };
            Ok(self.call(request, IssueClient::$call).await?.issue.unwrap_or_default())
        }
    )*};
}

impl Session {
    issue_writes! {
        update_issue(edit: pb::EditNode) as UpdateIssueRequest;
        claim_issue(issue: String) as ClaimIssueRequest;
        open_issue(issue: String) as OpenIssueRequest;
        close_issue(issue: String, outcome: Outcome) as CloseIssueRequest;
    }

    /// Also returns what the issue lacks before its run can take it on.
    pub async fn create_issue(
        &mut self,
        create: pb::CreateNode,
    ) -> Result<(pb::Issue, Vec<String>)> {
        let (write, create) = (self.write(), Some(create));
        let request = pb::CreateIssueRequest { write, create };
        let created = self.call(request, IssueClient::create_issue).await?;
        Ok((created.issue.unwrap_or_default(), created.faults))
    }

    pub async fn get_issue(&mut self, issue: String) -> Result<pb::Issue> {
        let request = pb::GetIssueRequest {
            project: self.project(),
            issue,
        };
        let answer = self.call(request, IssueClient::get_issue).await?;
        Ok(answer.issue.unwrap_or_default())
    }

    pub async fn list_issues(&mut self, filter: pb::ListIssuesRequest) -> Result<Vec<pb::Issue>> {
        let request = pb::ListIssuesRequest {
            project: self.project(),
            ..filter
        };
        Ok(self.call(request, IssueClient::list_issues).await?.issues)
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
        self.call(request, IssueClient::validate_issue).await
    }

    pub async fn link_issues(&mut self, link: pb::LinkNodes) -> Result<pb::LinkIssuesResponse> {
        let request = pb::LinkIssuesRequest {
            write: self.write(),
            link: Some(link),
        };
        self.call(request, IssueClient::link_issues).await
    }

    pub async fn post_message(&mut self, post: pb::PostMessage) -> Result<pb::ForumMessage> {
        let request = pb::CreateMessageRequest {
            write: self.write(),
            post: Some(post),
        };
        let answer = self.call(request, IssueClient::create_message).await?;
        Ok(answer.message.unwrap_or_default())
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
        self.call(request, IssueClient::list_messages).await
    }

    pub async fn list_topics(&mut self, prefix: String, limit: u32) -> Result<Vec<pb::Topic>> {
        let request = pb::ListTopicsRequest {
            project: self.project(),
            prefix,
            limit,
            page_token: String::new(),
        };
        Ok(self.call(request, IssueClient::list_topics).await?.topics)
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
