//! Calls that issue, list and revoke tokens.

use subcrew_projection::{ACCESS, Issued, Page, Snapshot, token_id};
use subcrew_proto::{command::Kind, *};

use super::{Api, check_project, command::Write};
use crate::{
    access::{Caller, new_token},
    error::{Error, Result, check_length},
};

async fn find(mut snapshot: Snapshot, id: &str) -> Result<Issued> {
    let found = snapshot.token(id).await?;
    found.ok_or_else(|| unknown(id))
}

fn unknown(id: &str) -> Error {
    // A secret that is given by mistake is not repeated.
    let named = if id.starts_with("tok-") { id } else { "that" };
    Error::NotFound(format!(
        "{named} is no token's id; `subcrew admin token list` shows them"
    ))
}

pub async fn create_token(
    api: &Api,
    caller: Caller,
    mut request: CreateTokenRequest,
) -> Result<CreateTokenResponse> {
    request.projects.sort();
    request.projects.dedup();
    for project in &request.projects {
        check_project(project)?;
    }
    if !caller.covers(&request.projects) {
        let message = "an admin who is limited to projects makes only tokens that are limited to \
                       some of them";
        return Err(Error::Denied(message.into()));
    }
    let write = Write::of_token(api, &caller, ACCESS, request.actor)?;
    let (secret, hash) = new_token();
    let id = token_id(&hash);
    let issue = IssueToken {
        node: String::new(),
        hash,
        owner: request.owner,
        role: request.role,
        projects: request.projects,
        expires_ms: request.expires_ms,
    };
    let accepted = write.send(Kind::IssueToken(issue)).await?;
    let token = Some(find(write.after(&accepted).await?, &id).await?.token);
    // A cluster's gateways share no process, so a ticket would open only one of them.
    let ticket = api.local.as_ref().and_then(|_| api.tickets.issue(&secret));
    Ok(CreateTokenResponse {
        token,
        secret,
        ticket: ticket.unwrap_or_default(),
    })
}

pub async fn list_tokens(
    api: &Api,
    caller: Caller,
    request: ListTokensRequest,
) -> Result<ListTokensResponse> {
    let page = Page::new(request.limit, &request.page_token)?;
    let mut snapshot = api.read_all().await?;
    let covered = |token: &Token| caller.covers(&token.projects);
    let (tokens, next_page_token) = snapshot.tokens(covered, &page).await?;
    Ok(ListTokensResponse {
        tokens,
        next_page_token,
    })
}

pub async fn revoke_token(
    api: &Api,
    caller: Caller,
    request: RevokeTokenRequest,
) -> Result<RevokeTokenResponse> {
    check_length("the token's id", &request.id)?;
    let id = request.id.trim().to_lowercase();
    let mut issued = find(api.read_all().await?, &id).await?;
    if !caller.covers(&issued.token.projects) {
        return Err(unknown(&id));
    }
    if issued.token.revoked_ms == 0 {
        let write = Write::of_token(api, &caller, &issued.issued_in, request.actor)?;
        let revoke = RevokeToken { hash: issued.hash };
        let accepted = write.send(Kind::RevokeToken(revoke)).await?;
        issued = find(write.after(&accepted).await?, &id).await?;
    }
    let token = Some(issued.token);
    Ok(RevokeTokenResponse { token })
}
