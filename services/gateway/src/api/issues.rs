//! `IssueService`.

use subcrew_projection::Page;
use subcrew_proto::{self as pb, command::Kind, issue_service_server::IssueService};
use tonic::Request;

use super::{Api, Reply, command::Write};
use crate::{
    access::{Caller, authorize, new_token},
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

service! {
    IssueService [
        create_issue(CreateIssueRequest) -> CreateIssueResponse,
        update_issue(UpdateIssueRequest) -> UpdateIssueResponse,
        claim_issue(ClaimIssueRequest) -> ClaimIssueResponse,
        open_issue(OpenIssueRequest) -> OpenIssueResponse,
        close_issue(CloseIssueRequest) -> CloseIssueResponse,
        link_issues(LinkIssuesRequest) -> LinkIssuesResponse,
        create_message(CreateMessageRequest) -> CreateMessageResponse,
        create_scoped_token(CreateScopedTokenRequest) -> CreateScopedTokenResponse,
        get_issue(GetIssueRequest) -> GetIssueResponse,
        list_issues(ListIssuesRequest) -> ListIssuesResponse,
        validate_issue(ValidateIssueRequest) -> ValidateIssueResponse,
        list_messages(ListMessagesRequest) -> ListMessagesResponse,
        list_topics(ListTopicsRequest) -> ListTopicsResponse,
    ]
}

async fn create_issue(
    api: &Api,
    caller: Caller,
    request: pb::CreateIssueRequest,
) -> Result<pb::CreateIssueResponse> {
    let write = Write::new(api, caller, request.write)?;
    let mut create = request.create.unwrap_or_default();
    if !create.parent.is_empty() {
        create.parent = write.resolve_issue(&create.parent).await?;
    }
    let accepted = write.send(Kind::CreateNode(create)).await?;
    let issue = write.issue_after(&accepted, &accepted.node).await?;
    Ok(pb::CreateIssueResponse { issue })
}

async fn update_issue(
    api: &Api,
    caller: Caller,
    request: pb::UpdateIssueRequest,
) -> Result<pb::UpdateIssueResponse> {
    let write = Write::new(api, caller, request.write)?;
    let edit = request.edit.unwrap_or_default();
    let named = edit.node.clone();
    let edit = |node| Kind::EditNode(pb::EditNode { node, ..edit });
    let issue = write.change(&named, edit).await?;
    Ok(pb::UpdateIssueResponse { issue })
}

async fn claim_issue(
    api: &Api,
    caller: Caller,
    request: pb::ClaimIssueRequest,
) -> Result<pb::ClaimIssueResponse> {
    let write = Write::new(api, caller, request.write)?;
    let claim = |node| Kind::ClaimNode(pb::ClaimNode { node });
    let issue = write.change(&request.issue, claim).await?;
    Ok(pb::ClaimIssueResponse { issue })
}

async fn open_issue(
    api: &Api,
    caller: Caller,
    request: pb::OpenIssueRequest,
) -> Result<pb::OpenIssueResponse> {
    let write = Write::new(api, caller, request.write)?;
    let open = |node| Kind::OpenNode(pb::OpenNode { node });
    let issue = write.change(&request.issue, open).await?;
    Ok(pb::OpenIssueResponse { issue })
}

async fn close_issue(
    api: &Api,
    caller: Caller,
    request: pb::CloseIssueRequest,
) -> Result<pb::CloseIssueResponse> {
    let write = Write::new(api, caller, request.write)?;
    let outcome = request.outcome;
    let close = |node| Kind::CloseNode(pb::CloseNode { node, outcome });
    let issue = write.change(&request.issue, close).await?;
    Ok(pb::CloseIssueResponse { issue })
}

async fn link_issues(
    api: &Api,
    caller: Caller,
    request: pb::LinkIssuesRequest,
) -> Result<pb::LinkIssuesResponse> {
    let write = Write::new(api, caller, request.write)?;
    let mut link = request.link.unwrap_or_default();
    link.source = write.resolve_issue(&link.source).await?;
    link.target = write.resolve_issue(&link.target).await?;
    let accepted = write.send(Kind::LinkNodes(link.clone())).await?;
    Ok(pb::LinkIssuesResponse {
        source: link.source,
        target: link.target,
        unchanged: accepted.unchanged,
    })
}

async fn create_message(
    api: &Api,
    caller: Caller,
    request: pb::CreateMessageRequest,
) -> Result<pb::CreateMessageResponse> {
    let write = Write::new(api, caller, request.write)?;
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
}

async fn create_scoped_token(
    api: &Api,
    caller: Caller,
    request: pb::CreateScopedTokenRequest,
) -> Result<pb::CreateScopedTokenResponse> {
    // Under the id of an earlier try, the new token would be taken for a repeat and not logged.
    let fresh = request.write.map(|write| pb::Write {
        id: String::new(),
        ..write
    });
    let write = Write::new(api, caller, fresh)?;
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
}

async fn get_issue(
    api: &Api,
    _: Caller,
    request: pb::GetIssueRequest,
) -> Result<pb::GetIssueResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let id = snapshot.resolve_issue(&request.issue).await?;
    let issue = Some(snapshot.issue(&id).await?);
    Ok(pb::GetIssueResponse { issue })
}

async fn list_issues(
    api: &Api,
    _: Caller,
    mut request: pb::ListIssuesRequest,
) -> Result<pb::ListIssuesResponse> {
    if request.tags.len() > MOST_TAGS {
        return Err(Error::Invalid(format!(
            "a search takes at most {MOST_TAGS} tags"
        )));
    }
    let mut snapshot = api.read(&request.project).await?;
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
}

async fn validate_issue(
    api: &Api,
    caller: Caller,
    request: pb::ValidateIssueRequest,
) -> Result<pb::ValidateIssueResponse> {
    // It changes nothing, but it is a rule, and so a scheduler's to answer.
    let write = pb::Write {
        project: request.project,
        ..Default::default()
    };
    let write = Write::new(api, caller, Some(write))?;
    let issue = write.resolve_issue(&request.issue).await?;
    let validate = pb::ValidateNode {
        node: issue.clone(),
        strict: request.strict,
    };
    let validation = write.send(Kind::ValidateNode(validate)).await?.validation;
    Ok(pb::ValidateIssueResponse { issue, validation })
}

async fn list_messages(
    api: &Api,
    _: Caller,
    request: pb::ListMessagesRequest,
) -> Result<pb::ListMessagesResponse> {
    let mut snapshot = api.read(&request.project).await?;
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
}

async fn list_topics(
    api: &Api,
    _: Caller,
    request: pb::ListTopicsRequest,
) -> Result<pb::ListTopicsResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let page = Page::new(request.limit, &request.page_token)?;
    let (topics, next_page_token) = snapshot.topics(&request.prefix, &page).await?;
    Ok(pb::ListTopicsResponse {
        topics,
        next_page_token,
    })
}
