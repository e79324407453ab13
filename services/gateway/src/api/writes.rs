//! Calls that start and steer runs.

use prost::Message;
use sha2::{Digest, Sha256};
use subcrew_host::Owner;
use subcrew_proto::{self as pb, RefusalCode, command::Kind};

use super::{Api, command::Write};
use crate::{
    access::Caller,
    error::{Error, Result},
};

impl Write<'_> {
    /// The same for each repeat of the write.
    fn run_id(&self) -> String {
        let digest = Sha256::digest(format!("{} {}", self.project, self.id));
        format!("sc-{}", hex::encode(&digest[..4]))
    }
}

/// The command that starts what `request` describes.
pub(super) async fn start_command(
    write: &Write<'_>,
    request: pb::StartRunRequest,
) -> Result<pb::StartRun> {
    let plan = request.plan.filter(|plan| !plan.documents.is_empty());
    let (has_goal, has_root) = (!request.goal.trim().is_empty(), !request.root.is_empty());
    let run = match (plan.is_some(), has_goal, has_root) {
        (true, false, false) | (false, true, false) => write.run_id(),
        (false, false, true) => write.resolve_issue(&request.root).await?,
        _ => {
            let message = "a run needs exactly one of a plan document, a goal and a root";
            return Err(Error::Invalid(message.into()));
        }
    };
    let mut start = pb::StartRun {
        run,
        remote: request.remote,
        base: request.base,
        config: request.config,
        plan_blob: String::new(),
        goal: request.goal,
        parallelize: request.parallelize,
        plan_only: request.plan_only,
        title: request.title,
        accept_plan: request.accept_plan,
        allow: request.allow,
        inherited_head: request.inherited_head,
        hand_over_message: request.hand_over_message,
    };
    if let Some(plan) = plan {
        // Blobs are kept for ever, so a start that is too large must not leave its plan behind.
        subcrew_domain::check_size(&Kind::StartRun(start.clone()))?;
        check_plan_size(&plan, !start.inherited_head.is_empty())?;
        let blob = write.api.bus.put_blob(&plan.encode_to_vec()).await;
        start.plan_blob = blob.map_err(Error::bus)?;
    }
    Ok(start)
}

/// Refuses what the planner would not read.
fn check_plan_size(plan: &pb::PlanSource, is_hand_over: bool) -> Result<()> {
    let (what, limit) = match is_hand_over {
        true => ("the hand-over's file", pb::MAX_HAND_OVER_BYTES),
        false => ("the plan", subcrew_plan::MAX_BYTES),
    };
    let bytes: usize = plan.documents.iter().map(|file| file.text.len()).sum();
    match bytes <= limit {
        true => Ok(()),
        false => Err(Error::Invalid(format!(
            "{what} is over {} MiB",
            limit >> 20
        ))),
    }
}

pub async fn start_run(
    api: &Api,
    caller: Caller,
    mut request: pb::StartRunRequest,
) -> Result<pb::StartRunResponse> {
    let mut write = Write::new(api, caller, request.write.take())?;
    let environment = std::mem::take(&mut request.environment);
    let start = start_command(&write, request).await?;
    let (run, classes) = (start.run.clone(), start.allow.clone());
    let begin = async {
        let store = |run: &str| write.store_environment(Owner::run(run), &environment);
        store(&run).await?;
        match write.propose(Kind::StartRun(start)).await? {
            Ok(_) => Ok((run, false)),
            Err(refusal) if refusal.code() == RefusalCode::UnfinishedRun => {
                store(&refusal.run).await.and(Ok((refusal.run, true)))
            }
            Err(refusal) => Err(refusal.into()),
        }
    };
    let (run, attached) = write.then_sweep(begin).await?;
    if attached && !classes.is_empty() {
        // Under the same id, a repeat of the whole write would pass for a start.
        write.id.push_str("+allow");
        let run = run.clone();
        write
            .send(Kind::AllowRisks(pb::AllowRisks { run, classes }))
            .await?;
    }
    Ok(pb::StartRunResponse { run, attached })
}

pub async fn cancel_run(
    api: &Api,
    caller: Caller,
    request: pb::CancelRunRequest,
) -> Result<pb::CancelRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let cancel = pb::CancelRun { run: run.clone() };
    write.send(Kind::CancelRun(cancel)).await?;
    Ok(pb::CancelRunResponse { run })
}

pub async fn pause_run(
    api: &Api,
    caller: Caller,
    request: pb::PauseRunRequest,
) -> Result<pb::PauseRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let pause = pb::PauseRun { run: run.clone() };
    write.send(Kind::PauseRun(pause)).await?;
    Ok(pb::PauseRunResponse { run })
}

pub async fn resume_run(
    api: &Api,
    caller: Caller,
    request: pb::ResumeRunRequest,
) -> Result<pb::ResumeRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let resume = pb::ResumeRun { run: run.clone() };
    write.send(Kind::ResumeRun(resume)).await?;
    Ok(pb::ResumeRunResponse { run })
}

pub async fn allow_risks(
    api: &Api,
    caller: Caller,
    request: pb::AllowRisksRequest,
) -> Result<pb::AllowRisksResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let allow = pb::AllowRisks {
        run: run.clone(),
        classes: request.classes,
    };
    write.send(Kind::AllowRisks(allow)).await?;
    Ok(pb::AllowRisksResponse { run })
}

pub async fn finish_run(
    api: &Api,
    caller: Caller,
    request: pb::FinishRunRequest,
) -> Result<pb::FinishRunResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let finish = pb::FinishRun {
        run: run.clone(),
        disposal: request.disposal,
        target: request.target,
        dry: request.dry,
    };
    write.send(Kind::FinishRun(finish)).await?;
    Ok(pb::FinishRunResponse { run })
}

pub async fn run_errand(
    api: &Api,
    caller: Caller,
    request: pb::RunErrandRequest,
) -> Result<pb::RunErrandResponse> {
    let write = Write::new(api, caller, request.write)?;
    let run = write.resolve_run(&request.run).await?;
    let mut errand = pb::RunErrand {
        run: run.clone(),
        errand: request.errand,
        onto: request.onto,
        environment: String::new(),
    };
    if api.local.is_some() && !request.environment.is_empty() {
        errand.environment = format!("{run}/{}", write.id);
    }
    let owner = Owner::errand(&errand.environment);
    let begin = async {
        (write.store_environment(owner, &request.environment)).await?;
        write.send(Kind::RunErrand(errand)).await
    };
    let accepted = write.then_sweep(begin).await?;
    let (job, seq) = write.after(&accepted).await?.errand(&run).await?;
    Ok(pb::RunErrandResponse { run, job, seq })
}

pub async fn settle_ask(
    api: &Api,
    caller: Caller,
    request: pb::SettleAskRequest,
) -> Result<pb::SettleAskResponse> {
    let write = Write::new(api, caller, request.write)?;
    let found = write
        .read()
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
    let found = write.resolve_node(&request.node).await?;
    let (run, node) = (found.run, found.id);
    let retry = Kind::RetryNode(pb::RetryNode { node: node.clone() });
    (write.send_reopening(&run, &request.environment, retry)).await?;
    Ok(pb::RetryNodeResponse { run, node })
}

pub async fn skip_node(
    api: &Api,
    caller: Caller,
    request: pb::SkipNodeRequest,
) -> Result<pb::SkipNodeResponse> {
    let write = Write::new(api, caller, request.write)?;
    let found = write.resolve_node(&request.node).await?;
    let (run, node) = (found.run, found.id);
    let skip = Kind::SkipNode(pb::SkipNode { node: node.clone() });
    (write.send_reopening(&run, &request.environment, skip)).await?;
    Ok(pb::SkipNodeResponse { run, node })
}
