//! A client's question about a repository or an issue, before anything is started or pushed.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

use anyhow::bail;
use futures::StreamExt;
use jiff::Timestamp;
use subcrew_analysis::text::one_line;
use subcrew_bus::Request;
use subcrew_proto::{self as pb, ForgeFaultCause as Cause, forge_report::listing::Found};
use subcrew_view::forge::{briefs, comments::MARK};

use crate::{
    Environment, Mode, Service,
    api::{Api, Issue, User, kind_at},
    fault::Fault,
    token,
};

const AT_ONCE: usize = 16;

pub async fn answer_questions(service: &Service) -> anyhow::Result<()> {
    let answer = |request: Request<pb::ForgeQuestion>| async move {
        let answer = inspect(service, request.message.clone()).await;
        let answer = answer.unwrap_or_else(|fault| pb::ForgeAnswer {
            fault: Some(fault.told),
            ..Default::default()
        });
        service.bus.reply(&request, &answer).await;
    };
    let questions = service.bus.forge_questions().await?;
    questions.for_each_concurrent(AT_ONCE, answer).await;
    bail!("the connection to NATS is closed")
}

async fn inspect(service: &Service, question: pb::ForgeQuestion) -> Result<pb::ForgeAnswer, Fault> {
    let (mode, mut forge) = (&*service.mode, question.forge.unwrap_or_default());
    forge
        .check()
        .map_err(|why| Fault::new(Cause::Refused, why))?;
    let sent = question.variables.into_iter();
    let sent: Environment = sent
        .map(|it| (OsString::from_vec(it.name), OsString::from_vec(it.value)))
        .collect();
    let environment = match mode {
        Mode::Local(_) if !sent.is_empty() => sent,
        _ => service.environment(&[])?,
    };
    if forge.kind() == pb::ForgeKind::Unspecified {
        token::check_served(mode, &forge.url, &environment)?;
        forge.set_kind(kind_at(&forge.url).await?);
    }
    let mut api = Api::connect(mode, forge.clone(), &environment).await?;
    let mut head = api.repository(&forge.head_repository).await?;
    let (may_push, head_name) = (head.may_push(), head.full_name.clone());
    let base = match head.parent.take() {
        Some(parent) if forge.repository.is_empty() => *parent,
        _ if forge.repository.is_empty() || !forge.is_fork() => head,
        _ => api.repository(&forge.repository).await?,
    };
    // As the forge spells them now: either may have been renamed.
    (api.forge.head_repository, api.forge.repository) = (head_name, base.full_name);
    let mut answer = pb::ForgeAnswer {
        forge: Some(api.forge.clone()),
        default_branch: base.default_branch,
        may_push,
        ..Default::default()
    };
    if question.issue != 0 {
        let issue = api.issue(question.issue).await?;
        let url = &issue.html_url;
        let unfit = match () {
            () if issue.pull_request.is_some() => Some("is a pull request; name an issue"),
            () if issue.state != "open" => Some("is closed; reopen it, or name another"),
            () => None,
        };
        if let Some(why) = unfit {
            return Err(Fault::new(Cause::NotFound, format!("{url} {why}")));
        }
        let (found, left_out) = as_goal(&mut api, &issue, Timestamp::MAX).await?;
        (answer.issue, answer.comments_left_out) = (Some(found), left_out);
    }
    Ok(answer)
}

/// The issue with its comments, and how many of those are left out. A comment counts if its author has
/// write access, or is the issue's and wrote it by the time that someone `chose` the issue.
pub async fn as_goal(
    api: &mut Api,
    issue: &Issue,
    chose: Timestamp,
) -> Result<(Found, u32), Fault> {
    let (mut comments, mut left_out, mut looked) = (Vec::new(), 0, chose);
    for comment in api.conversation(issue.number).await? {
        if comment.body.starts_with(MARK) {
            continue;
        }
        let written = comment.updated_at.parse::<Timestamp>();
        let is_authors = comment.user.login == issue.user.login && !issue.user.login.is_empty();
        let counts = if is_authors && written.as_ref().is_ok_and(|at| *at <= chose) {
            true
        } else if is_writer(api, &comment.user).await? {
            looked = looked.max(written.unwrap_or(looked));
            true
        } else {
            false
        };
        match counts {
            true => comments.push((comment.user.login, comment.body)),
            false => left_out += 1,
        }
    }
    // Neither forge says when the description was edited, and both round the time of a change.
    let changed = issue.updated_at.parse().unwrap_or(Timestamp::MAX);
    let has_changed = changed.duration_since(looked).as_secs() > 1;
    let found = Found {
        is_unseen: has_changed && !is_writer(api, &issue.user).await?,
        issue: Some(pb::ForgeIssue {
            forge: Some(api.forge.clone()),
            number: issue.number,
            url: issue.html_url.clone(),
        }),
        title: one_line(&issue.title),
        goal: briefs::goal(issue.number, &issue.title, &issue.body, &comments),
    };
    Ok((found, left_out))
}

/// False too if the token may not ask.
async fn is_writer(api: &mut Api, user: &User) -> Result<bool, Fault> {
    match api.may_write(user).await {
        Err(fault) if fault.cause() == Cause::WeakToken => Ok(false),
        known => known,
    }
}
