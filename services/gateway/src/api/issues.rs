//! `IssueService`.

use subcrew_projection::Page;
use subcrew_proto::{self as pb, command::Kind, issue_service_server::IssueService, *};
use tonic::Request;

use super::{Api, Reply, command::Write};
use crate::{
    access::{Caller, authorize, new_token},
    error::{Error, Result},
};

/// Each tag of a filter is a subquery.
const MOST_TAGS: usize = 100;

impl Write {
    /// Sends the command for an issue's whole id, and gives the issue as it then is.
    async fn change(
        &self,
        issue: &str,
        command: impl FnOnce(String) -> Kind,
    ) -> Result<Option<Issue>> {
        let id = self.resolve_issue(issue).await?;
        let accepted = self.send(command(id.clone())).await?;
        self.issue_after(&accepted, &id).await
    }

    async fn issue_after(&self, accepted: &Accepted, id: &str) -> Result<Option<Issue>> {
        Ok(Some(self.after(accepted).await?.issue(id).await?))
    }
}

service! {
    IssueService [
        create_issue(Write, CreateIssueRequest) -> CreateIssueResponse,
        update_issue(Write, UpdateIssueRequest) -> UpdateIssueResponse,
        claim_issue(Write, ClaimIssueRequest) -> ClaimIssueResponse,
        open_issue(Write, OpenIssueRequest) -> OpenIssueResponse,
        close_issue(Write, CloseIssueRequest) -> CloseIssueResponse,
        link_issues(Write, LinkIssuesRequest) -> LinkIssuesResponse,
        create_message(Write, CreateMessageRequest) -> CreateMessageResponse,
        create_scoped_token(Caller, CreateScopedTokenRequest) -> CreateScopedTokenResponse,
        get_issue(Api, GetIssueRequest) -> GetIssueResponse,
        list_issues(Api, ListIssuesRequest) -> ListIssuesResponse,
        validate_issue(Caller, ValidateIssueRequest) -> ValidateIssueResponse,
        list_messages(Api, ListMessagesRequest) -> ListMessagesResponse,
        list_topics(Api, ListTopicsRequest) -> ListTopicsResponse,
    ]
}

async fn create_issue(write: Write, request: CreateIssueRequest) -> Result<CreateIssueResponse> {
    let mut create = request.create.unwrap_or_default();
    if !create.parent.is_empty() {
        create.parent = write.resolve_issue(&create.parent).await?;
    }
    let accepted = write.send(Kind::CreateNode(create)).await?;
    let issue = write.issue_after(&accepted, &accepted.node).await?;
    let faults = accepted.validation.unwrap_or_default().faults;
    let faults = faults.into_iter().map(|it| it.fault).collect();
    Ok(CreateIssueResponse { issue, faults })
}

async fn update_issue(write: Write, request: UpdateIssueRequest) -> Result<UpdateIssueResponse> {
    let edit = request.edit.unwrap_or_default();
    let named = edit.node.clone();
    let edit = |node| Kind::EditNode(EditNode { node, ..edit });
    let issue = write.change(&named, edit).await?;
    Ok(UpdateIssueResponse { issue })
}

async fn claim_issue(write: Write, request: ClaimIssueRequest) -> Result<ClaimIssueResponse> {
    let claim = |node| Kind::ClaimNode(ClaimNode { node });
    let issue = write.change(&request.issue, claim).await?;
    Ok(ClaimIssueResponse { issue })
}

async fn open_issue(write: Write, request: OpenIssueRequest) -> Result<OpenIssueResponse> {
    let open = |node| Kind::OpenNode(OpenNode { node });
    let issue = write.change(&request.issue, open).await?;
    Ok(OpenIssueResponse { issue })
}

async fn close_issue(write: Write, request: CloseIssueRequest) -> Result<CloseIssueResponse> {
    let outcome = request.outcome;
    let close = |node| Kind::CloseNode(CloseNode { node, outcome });
    let issue = write.change(&request.issue, close).await?;
    Ok(CloseIssueResponse { issue })
}

async fn link_issues(write: Write, request: LinkIssuesRequest) -> Result<LinkIssuesResponse> {
    let mut link = request.link.unwrap_or_default();
    link.source = write.resolve_issue(&link.source).await?;
    link.target = write.resolve_issue(&link.target).await?;
    let accepted = write.send(Kind::LinkNodes(link.clone())).await?;
    Ok(LinkIssuesResponse {
        source: link.source,
        target: link.target,
        unchanged: accepted.unchanged,
    })
}

async fn create_message(
    write: Write,
    request: CreateMessageRequest,
) -> Result<CreateMessageResponse> {
    let post = request.post.unwrap_or_default();
    let topic = write.read().await?.resolve_topic(&post.topic).await?;
    let post = PostMessage {
        topic: topic.clone(),
        ..post
    };
    let accepted = write.send(Kind::PostMessage(post)).await?;
    let mut snapshot = write.after(&accepted).await?;
    let message = snapshot.message_at(&topic, accepted.position, &write.id);
    let message = Some(message.await?);
    Ok(CreateMessageResponse { message })
}

async fn create_scoped_token(
    api: &Api,
    caller: Caller,
    request: CreateScopedTokenRequest,
) -> Result<CreateScopedTokenResponse> {
    // Under the id of an earlier try, the new token would be taken for a repeat and not logged.
    let fresh = request.write.map(|write| pb::Write {
        id: String::new(),
        ..write
    });
    let write = Write::new(api, caller, fresh)?;
    let issue = write.resolve_issue(&request.issue).await?;
    let (node, (token, hash)) = (issue.clone(), new_token());
    write
        .send(Kind::IssueToken(IssueToken {
            node,
            hash,
            ..Default::default()
        }))
        .await?;
    Ok(CreateScopedTokenResponse { issue, token })
}

async fn get_issue(api: &Api, request: GetIssueRequest) -> Result<GetIssueResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let id = snapshot.resolve_issue(&request.issue).await?;
    let issue = Some(snapshot.issue(&id).await?);
    Ok(GetIssueResponse { issue })
}

async fn list_issues(api: &Api, mut request: ListIssuesRequest) -> Result<ListIssuesResponse> {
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
    Ok(ListIssuesResponse {
        issues,
        next_page_token,
    })
}

async fn validate_issue(
    api: &Api,
    caller: Caller,
    request: ValidateIssueRequest,
) -> Result<ValidateIssueResponse> {
    // It changes nothing, but it is a rule, and so a scheduler's to answer.
    let write = pb::Write {
        project: request.project,
        ..Default::default()
    };
    let write = Write::new(api, caller, Some(write))?;
    let issue = write.resolve_issue(&request.issue).await?;
    let validate = ValidateNode {
        node: issue.clone(),
        strict: request.strict,
    };
    let validation = write.send(Kind::ValidateNode(validate)).await?.validation;
    Ok(ValidateIssueResponse { issue, validation })
}

async fn list_messages(api: &Api, request: ListMessagesRequest) -> Result<ListMessagesResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let topic = match snapshot.resolve_topic(&request.topic).await {
        Err(subcrew_projection::Error::NotFound(_)) => request.topic.trim().into(),
        resolved => resolved?,
    };
    let page = Page::new(request.limit, &request.page_token)?;
    let (messages, next_page_token) = snapshot.messages(&topic, &page).await?;
    Ok(ListMessagesResponse {
        topic,
        messages,
        next_page_token,
    })
}

async fn list_topics(api: &Api, request: ListTopicsRequest) -> Result<ListTopicsResponse> {
    let mut snapshot = api.read(&request.project).await?;
    let page = Page::new(request.limit, &request.page_token)?;
    let (topics, next_page_token) = snapshot.topics(&request.prefix, &page).await?;
    Ok(ListTopicsResponse {
        topics,
        next_page_token,
    })
}
