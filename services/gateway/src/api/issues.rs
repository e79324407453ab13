//! `IssueService`.

use subcrew_projection::Page;
use subcrew_proto::{self as pb, command::Kind, issue_service_server::IssueService};
use tonic::Request;

use super::{Api, Reply, command::Write};
use crate::{
    access::{authorize, new_token},
    error::{Error, Result},
};

/// Each tag of a filter is a subquery.
const MOST_TAGS: usize = 100;

impl Write<'_> {
    /// Sends the command for an issue's whole id, and gives the issue as it then is.
    async fn change(
        &self,
        issue: &str,
        command: impl FnOnce(String) -> Kind,
    ) -> Result<Option<pb::Issue>> {
        let id = self.resolve_issue(issue).await?;
        let accepted = self.send(command(id.clone())).await?;
        self.issue_after(&accepted, &id).await
    }

    async fn issue_after(&self, accepted: &pb::Accepted, id: &str) -> Result<Option<pb::Issue>> {
        Ok(Some(self.after(accepted).await?.issue(id).await?))
    }
}

#[tonic::async_trait]
impl IssueService for Api {
    async fn create_issue(
        &self,
        call: Request<pb::CreateIssueRequest>,
    ) -> Reply<pb::CreateIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let mut create = request.create.unwrap_or_default();
            if !create.parent.is_empty() {
                create.parent = write.resolve_issue(&create.parent).await?;
            }
            let accepted = write.send(Kind::CreateNode(create)).await?;
            let issue = write.issue_after(&accepted, &accepted.node).await?;
            Ok(pb::CreateIssueResponse { issue })
        })
        .await
    }

    async fn update_issue(
        &self,
        call: Request<pb::UpdateIssueRequest>,
    ) -> Reply<pb::UpdateIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let edit = request.edit.unwrap_or_default();
            let named = edit.node.clone();
            let edit = |node| Kind::EditNode(pb::EditNode { node, ..edit });
            let issue = write.change(&named, edit).await?;
            Ok(pb::UpdateIssueResponse { issue })
        })
        .await
    }

    async fn claim_issue(
        &self,
        call: Request<pb::ClaimIssueRequest>,
    ) -> Reply<pb::ClaimIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let claim = |node| Kind::ClaimNode(pb::ClaimNode { node });
            let issue = write.change(&request.issue, claim).await?;
            Ok(pb::ClaimIssueResponse { issue })
        })
        .await
    }

    async fn open_issue(
        &self,
        call: Request<pb::OpenIssueRequest>,
    ) -> Reply<pb::OpenIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let open = |node| Kind::OpenNode(pb::OpenNode { node });
            let issue = write.change(&request.issue, open).await?;
            Ok(pb::OpenIssueResponse { issue })
        })
        .await
    }

    async fn close_issue(
        &self,
        call: Request<pb::CloseIssueRequest>,
    ) -> Reply<pb::CloseIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let outcome = request.outcome;
            let close = |node| Kind::CloseNode(pb::CloseNode { node, outcome });
            let issue = write.change(&request.issue, close).await?;
            Ok(pb::CloseIssueResponse { issue })
        })
        .await
    }

    async fn link_issues(
        &self,
        call: Request<pb::LinkIssuesRequest>,
    ) -> Reply<pb::LinkIssuesResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let mut link = request.link.unwrap_or_default();
            link.source = write.resolve_issue(&link.source).await?;
            link.target = write.resolve_issue(&link.target).await?;
            let accepted = write.send(Kind::LinkNodes(link.clone())).await?;
            Ok(pb::LinkIssuesResponse {
                source: link.source,
                target: link.target,
                unchanged: accepted.unchanged,
            })
        })
        .await
    }

    async fn create_message(
        &self,
        call: Request<pb::CreateMessageRequest>,
    ) -> Reply<pb::CreateMessageResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            let write = Write::new(self, caller, request.write)?;
            let post = request.post.unwrap_or_default();
            let topic = write.read().await?.resolve_topic(&post.topic).await?;
            let post = pb::PostMessage {
                topic: topic.clone(),
                ..post
            };
            let accepted = write.send(Kind::PostMessage(post)).await?;
            let mut snapshot = write.after(&accepted).await?;
            let message = Some(
                snapshot
                    .message_at(&topic, accepted.position, &write.id)
                    .await?,
            );
            Ok(pb::CreateMessageResponse { message })
        })
        .await
    }

    async fn create_scoped_token(
        &self,
        call: Request<pb::CreateScopedTokenRequest>,
    ) -> Reply<pb::CreateScopedTokenResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            // Under the id of an earlier try, the new token would be taken for a repeat and not logged.
            let fresh = request.write.map(|write| pb::Write {
                id: String::new(),
                ..write
            });
            let write = Write::new(self, caller, fresh)?;
            let issue = write.resolve_issue(&request.issue).await?;
            let (node, (token, hash)) = (issue.clone(), new_token());
            write
                .send(Kind::IssueToken(pb::IssueToken {
                    node,
                    hash,
                    ..Default::default()
                }))
                .await?;
            Ok(pb::CreateScopedTokenResponse { issue, token })
        })
        .await
    }

    async fn get_issue(&self, call: Request<pb::GetIssueRequest>) -> Reply<pb::GetIssueResponse> {
        let (_, request) = authorize(call)?;
        self.reply(async {
            let mut snapshot = self.read(&request.project).await?;
            let id = snapshot.resolve_issue(&request.issue).await?;
            let issue = Some(snapshot.issue(&id).await?);
            Ok(pb::GetIssueResponse { issue })
        })
        .await
    }

    async fn list_issues(
        &self,
        call: Request<pb::ListIssuesRequest>,
    ) -> Reply<pb::ListIssuesResponse> {
        let (_, mut request) = authorize(call)?;
        self.reply(async {
            if request.tags.len() > MOST_TAGS {
                return Err(Error::Invalid(format!(
                    "a search takes at most {MOST_TAGS} tags"
                )));
            }
            let mut snapshot = self.read(&request.project).await?;
            for id in [&mut request.root, &mut request.parent]
                .into_iter()
                .flatten()
            {
                *id = snapshot.resolve_issue(id).await?;
            }
            let page = Page::new(request.limit, &request.page_token)?;
            let (issues, next_page_token) = snapshot.issues(&request, &page).await?;
            Ok(pb::ListIssuesResponse {
                issues,
                next_page_token,
            })
        })
        .await
    }

    async fn validate_issue(
        &self,
        call: Request<pb::ValidateIssueRequest>,
    ) -> Reply<pb::ValidateIssueResponse> {
        let (caller, request) = authorize(call)?;
        self.reply(async {
            // It changes nothing, but it is a rule, and so a scheduler's to answer.
            let write = pb::Write {
                project: request.project,
                ..Default::default()
            };
            let write = Write::new(self, caller, Some(write))?;
            let issue = write.resolve_issue(&request.issue).await?;
            let validate = pb::ValidateNode {
                node: issue.clone(),
                strict: request.strict,
            };
            let validation = write.send(Kind::ValidateNode(validate)).await?.validation;
            Ok(pb::ValidateIssueResponse { issue, validation })
        })
        .await
    }

    async fn list_messages(
        &self,
        call: Request<pb::ListMessagesRequest>,
    ) -> Reply<pb::ListMessagesResponse> {
        let (_, request) = authorize(call)?;
        self.reply(async {
            let mut snapshot = self.read(&request.project).await?;
            let topic = match snapshot.resolve_topic(&request.topic).await {
                Err(subcrew_projection::Error::NotFound(_)) => request.topic.trim().into(),
                resolved => resolved?,
            };
            let page = Page::new(request.limit, &request.page_token)?;
            let (messages, next_page_token) = snapshot.messages(&topic, &page).await?;
            Ok(pb::ListMessagesResponse {
                topic,
                messages,
                next_page_token,
            })
        })
        .await
    }

    async fn list_topics(
        &self,
        call: Request<pb::ListTopicsRequest>,
    ) -> Reply<pb::ListTopicsResponse> {
        let (_, request) = authorize(call)?;
        self.reply(async {
            let mut snapshot = self.read(&request.project).await?;
            let page = Page::new(request.limit, &request.page_token)?;
            let (topics, next_page_token) = snapshot.topics(&request.prefix, &page).await?;
            Ok(pb::ListTopicsResponse {
                topics,
                next_page_token,
            })
        })
        .await
    }
}
