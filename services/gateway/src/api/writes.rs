//! Calls that start and steer runs.

use prost::Message;
use sha2::{Digest, Sha256};
use subcrew_proto::{self as pb, RefusalCode, command::Kind, start_run_request::Variable};

use super::{Api, command::Write};
use crate::{
    access::Caller,
    error::{Error, Result},
    follow::{forget_environment, is_final},
};

impl Write<'_> {
    /// The same for each repeat of the write.
    fn run_id(&self) -> String {
        let digest = Sha256::digest(format!("{} {}", self.project, self.id));
        format!("sc-{}", hex::encode(&digest[..4]))
    }

    /// A client that sends no environment leaves the run with the one it has, or the service's.
    async fn store_environment(&self, run: &str, variables: &[Variable]) -> Result<()> {
        let Some(host) = self.api.local.clone().filter(|_| !variables.is_empty()) else {
            return Ok(());
        };
        let (run, variables) = (run.to_owned(), variables.to_vec());
        let stored = tokio::task::spawn_blocking(move || host.store_environment(&run, variables));
        let stored = stored.await.unwrap_or_else(|error| Err(error.into()));
        stored.map_err(Error::Environment)
    }

    /// Forgets what was stored for a run that was refused, or had ended before it was stored.
    async fn forget_unless_needed(&self, run: &str) -> Result<()> {
        if let Some(host) = &self.api.local {
            let state = self.api.read(&self.project).await?.state(run).await?;
            if state.is_none_or(is_final) {
                forget_environment(host, run);
            }
        }
        Ok(())
    }
}

pub async fn start_run(
    api: &Api,
    caller: Caller,
    request: pb::StartRunRequest,
) -> Result<pb::StartRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let plan = request.plan.filter(|plan| !plan.documents.is_empty());
    let (has_goal, has_root) = (!request.goal.trim().is_empty(), !request.root.is_empty());
    let (run, plan_blob) = match (plan, has_goal, has_root) {
        (Some(plan), false, false) => {
            let blob = api.bus.put_blob(&plan.encode_to_vec()).await;
            (write.run_id(), blob.map_err(Error::bus)?)
        }
        (None, true, false) => (write.run_id(), String::new()),
        (None, false, true) => {
            let mut snapshot = api.read(&write.project).await?;
            (snapshot.resolve_issue(&request.root).await?, String::new())
        }
        _ => {
            let message = "a run needs exactly one of a plan document, a goal and a root";
            return Err(Error::Invalid(message.into()));
        }
    };
    let start = pb::StartRun {
        allow: Vec::new(),
        inherited_head: String::new(),
        run: run.clone(),
        remote: request.remote,
        base: request.base,
        config: request.config,
        plan_blob,
        goal: request.goal,
        parallelize: request.parallelize,
        plan_only: request.plan_only,
        title: request.title,
        accept_plan: request.accept_plan,
    };
    // A job may start before the answer is back. With no answer, the run may have started too.
    write.store_environment(&run, &request.environment).await?;
    let refusal = write.propose(Kind::StartRun(start)).await?.err();
    write.forget_unless_needed(&run).await?;
    let (run, attached) = match refusal {
        None => (run, false),
        Some(refusal) if refusal.code() == RefusalCode::UnfinishedRun => {
            write
                .store_environment(&refusal.run, &request.environment)
                .await?;
            write.forget_unless_needed(&refusal.run).await?;
            (refusal.run, true)
        }
        Some(refusal) => return Err(refusal.into()),
    };
    Ok(pb::StartRunResponse { run, attached })
}

pub async fn cancel_run(
    api: &Api,
    caller: Caller,
    request: pb::CancelRunRequest,
) -> Result<pb::CancelRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = api
        .read(&write.project)
        .await?
        .resolve_run(&request.run)
        .await?;
    let cancel = pb::CancelRun { run: run.clone() };
    write.send(Kind::CancelRun(cancel)).await?;
    Ok(pb::CancelRunResponse { run })
}

pub async fn settle_ask(
    api: &Api,
    caller: Caller,
    request: pb::SettleAskRequest,
) -> Result<pb::SettleAskResponse> {
    let write = Write::new(api, caller, request.write)?;
    let found = api
        .read(&write.project)
        .await?
        .resolve_ask(&request.ask, &write.id)
        .await?;
    let (run, ask) = (found.run, found.id);
    let settle = pb::SettleAsk {
        ask: ask.clone(),
        settlement: request.settlement,
        text: request.text,
        unseen: request.unseen,
    };
    write.send(Kind::SettleAsk(settle)).await?;
    Ok(pb::SettleAskResponse { run, ask })
}

pub async fn retry_node(
    api: &Api,
    caller: Caller,
    request: pb::RetryNodeRequest,
) -> Result<pb::RetryNodeResponse> {
    let write = Write::new(api, caller, request.write)?;
    let found = api
        .read(&write.project)
        .await?
        .resolve_node(&request.node)
        .await?;
    let (run, node) = (found.run, found.id);
    let retry = pb::RetryNode { node: node.clone() };
    write.send(Kind::RetryNode(retry)).await?;
    Ok(pb::RetryNodeResponse { run, node })
}

pub async fn skip_node(
    api: &Api,
    caller: Caller,
    request: pb::SkipNodeRequest,
) -> Result<pb::SkipNodeResponse> {
    let write = Write::new(api, caller, request.write)?;
    let found = api
        .read(&write.project)
        .await?
        .resolve_node(&request.node)
        .await?;
    let (run, node) = (found.run, found.id);
    let skip = pb::SkipNode { node: node.clone() };
    write.send(Kind::SkipNode(skip)).await?;
    Ok(pb::SkipNodeResponse { run, node })
}
