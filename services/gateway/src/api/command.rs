//! A call on its way to the schedulers.

use subcrew_projection::Snapshot;
use subcrew_proto::{self as pb, command::Kind};

use super::{Api, check_project};
use crate::{
    access::Caller,
    error::{Error, Result, check_length},
};

/// A write that is valid and has an id.
pub struct Write {
    pub api: Api,
    pub project: String,
    pub id: String,
    actor: String,
    scope: String,
    by_agent: bool,
    seen_seq: u64,
}

impl Write {
    pub fn new(api: &Api, caller: Caller, write: Option<pb::Write>) -> Result<Self> {
        let pb::Write {
            project,
            id,
            actor,
            by_agent,
            seen_seq,
        } = write.unwrap_or_default();
        check_project(&project)?;
        check_length("the write's id", &id)?;
        check_length("the actor", &actor)?;
        let id = if id.is_empty() {
            uuid::Uuid::new_v4().to_string()
        } else {
            id
        };
        Ok(Self {
            api: api.clone(),
            project,
            id,
            actor: caller.actor(actor),
            scope: caller.scope().into(),
            by_agent,
            seen_seq,
        })
    }

    /// A write to the project in whose log a token is. It is never taken for a repeat.
    pub fn of_token(api: &Api, caller: &Caller, project: &str, actor: String) -> Result<Self> {
        let write = pb::Write {
            project: "any".into(),
            actor,
            ..Default::default()
        };
        Ok(Self {
            project: project.into(),
            ..Self::new(api, caller.clone(), Some(write))?
        })
    }

    pub async fn read(&self) -> Result<Snapshot> {
        self.api.read(&self.project).await
    }

    pub async fn resolve_issue(&self, issue: &str) -> Result<String> {
        Ok(self.read().await?.resolve_issue(issue).await?)
    }

    /// A scheduler's answer.
    pub async fn propose(&self, kind: Kind) -> Result<Result<pb::Accepted, pb::Refusal>> {
        if let Err(refusal) = subcrew_domain::check_size(&kind) {
            return Ok(Err(refusal));
        }
        let command = pb::Command {
            project: self.project.clone(),
            id: self.id.clone(),
            actor: self.actor.clone(),
            scope: self.scope.clone(),
            by_agent: self.by_agent,
            seen_seq: self.seen_seq,
            kind: Some(kind),
            ..pb::Command::default()
        };
        let timeout = self.api.bus.deadlines().scheduler_wait;
        let answer = tokio::time::timeout(timeout, self.api.bus.offer(&command)).await;
        answer.map_err(|_| {
            Error::Unavailable(format!(
                "no scheduler answers after {} s; check that one is running, and whether the \
                 write took effect after all",
                timeout.as_secs()
            ))
        })
    }

    pub async fn send(&self, kind: Kind) -> Result<pb::Accepted> {
        Ok(self.propose(kind).await??)
    }

    /// The project, with the accepted command in it.
    pub async fn after(&self, accepted: &pb::Accepted) -> Result<Snapshot> {
        let snapshot = self
            .api
            .projection
            .snapshot_from(&self.project, accepted.position);
        Ok(snapshot.await?)
    }
}
