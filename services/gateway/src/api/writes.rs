//! Calls that start and steer runs.

use prost::Message;
use sha2::{Digest, Sha256};
use subcrew_host::Owner;
use subcrew_projection::Found;
use subcrew_proto::{command::Kind, *};

use super::command::Write;
use crate::error::{Error, Result};

impl Write {
    /// The same for each repeat of the write.
    fn run_id(&self) -> String {
        let digest = Sha256::digest(format!("{} {}", self.project, self.id));
        format!("sc-{}", hex::encode(&digest[..4]))
    }

    /// Sends the command for a run's whole id, and returns that id.
    async fn send_to_run(&self, run: &str, command: impl FnOnce(String) -> Kind) -> Result<String> {
        let run = self.read().await?.resolve_run(run).await?;
        self.send(command(run.clone())).await?;
        Ok(run)
    }
}

/// The command that starts what `request` describes.
pub(super) async fn start_command(write: &Write, request: StartRunRequest) -> Result<StartRun> {
    let plan = request.plan.filter(|plan| !plan.documents.is_empty());
    let texts = [&request.goal, &request.task, &request.root];
    let orders = texts.iter().filter(|it| !it.trim().is_empty()).count()
        + usize::from(plan.is_some())
        + usize::from(request.review.is_some());
    let run = match (orders, request.root.is_empty()) {
        (1, true) => write.run_id(),
        (1, false) => write.resolve_issue(&request.root).await?,
        _ => {
            let message =
                "a run needs exactly one of a plan document, a goal, a task, a review and a root";
            return Err(Error::Invalid(message.into()));
        }
    };
    let mut start = StartRun {
        run,
        remote: request.remote,
        base: request.base,
        config: request.config,
        plan_blob: String::new(),
        goal: request.goal,
        parallelize: request.parallelize,
        plan_only: request.plan_only,
        issue: request.issue,
        title: request.title,
        accept_plan: request.accept_plan,
        allow: request.allow,
        inherited_head: request.inherited_head,
        hand_over_message: request.hand_over_message,
        source: request.source,
        task: request.task,
        review: request.review,
        another: request.another,
    };
    if let Some(plan) = plan {
        // Blobs are kept for ever, so a start that is too large must not leave its plan behind.
        subcrew_domain::check_size(&Kind::StartRun(start.clone()))?;
        check_plan_size(&plan, !start.inherited_head.is_empty())?;
        let size = |it: &plan_source::Document| it.text.len();
        let most = subcrew_plan::conversion::MAX_BYTES;
        if start.plan_only && !matches!(&plan.documents[..], [one] if size(one) <= most) {
            let message = format!("the planner converts one document of at most {most} bytes");
            return Err(Error::Invalid(message));
        }
        let blob = write.api.bus.put_blob(&plan.encode_to_vec()).await;
        start.plan_blob = blob.map_err(Error::bus)?;
    }
    Ok(start)
}

/// Refuses what the planner would not read.
pub(super) fn check_plan_size(plan: &PlanSource, is_hand_over: bool) -> Result<()> {
    let (what, limit) = match is_hand_over {
        true => ("the hand-over's file", MAX_HAND_OVER_BYTES),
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

pub async fn start_run(mut write: Write, mut request: StartRunRequest) -> Result<StartRunResponse> {
    let environment = std::mem::take(&mut request.environment);
    let start = start_command(&write, request).await?;
    let (run, classes) = (start.run.clone(), start.allow.clone());
    let begin = async {
        let store = |run: &str| write.store_environment(Owner::run(run), &environment);
        store(&run).await?;
        match write.propose(Kind::StartRun(start)).await? {
            Ok(_) => Ok((run, false, false)),
            Err(refusal) if refusal.code() == RefusalCode::UnfinishedRun => store(&refusal.run)
                .await
                .and(Ok((refusal.run, true, false))),
            Err(refusal) if refusal.code() == RefusalCode::EditedPlan => {
                Ok((refusal.run, true, true))
            }
            Err(refusal) => Err(refusal.into()),
        }
    };
    let (run, attached, edited) = write.then_sweep(begin).await?;
    if attached && !edited && !classes.is_empty() {
        // Under the same id, a repeat of the whole write would pass for a start.
        write.id.push_str("+allow");
        let allow = |run| Kind::AllowRisks(AllowRisks { run, classes });
        write.send(allow(run.clone())).await?;
    }
    Ok(StartRunResponse {
        run,
        attached,
        edited,
    })
}

pub async fn cancel_run(write: Write, request: CancelRunRequest) -> Result<CancelRunResponse> {
    let cancel = |run| Kind::CancelRun(CancelRun { run });
    let run = write.send_to_run(&request.run, cancel).await?;
    Ok(CancelRunResponse { run })
}

pub async fn pause_run(write: Write, request: PauseRunRequest) -> Result<PauseRunResponse> {
    let pause = |run| Kind::PauseRun(PauseRun { run });
    let run = write.send_to_run(&request.run, pause).await?;
    Ok(PauseRunResponse { run })
}

pub async fn resume_run(write: Write, request: ResumeRunRequest) -> Result<ResumeRunResponse> {
    let resume = |run| Kind::ResumeRun(ResumeRun { run });
    let run = write.send_to_run(&request.run, resume).await?;
    Ok(ResumeRunResponse { run })
}

pub async fn allow_risks(write: Write, request: AllowRisksRequest) -> Result<AllowRisksResponse> {
    let classes = request.classes;
    let allow = |run| Kind::AllowRisks(AllowRisks { run, classes });
    let run = write.send_to_run(&request.run, allow).await?;
    Ok(AllowRisksResponse { run })
}

pub async fn finish_run(write: Write, request: FinishRunRequest) -> Result<FinishRunResponse> {
    let finish = |run| {
        Kind::FinishRun(FinishRun {
            run,
            disposal: request.disposal,
            target: request.target,
            dry: request.dry,
            commit: request.commit,
        })
    };
    let run = write.send_to_run(&request.run, finish).await?;
    Ok(FinishRunResponse { run })
}

pub async fn run_errand(write: Write, request: RunErrandRequest) -> Result<RunErrandResponse> {
    let run = write.read().await?.resolve_run(&request.run).await?;
    let mut errand = RunErrand {
        run: run.clone(),
        errand: request.errand,
        onto: request.onto,
        arrived: request.arrived,
        environment: String::new(),
    };
    if write.api.local.is_some() && !request.environment.is_empty() {
        errand.environment = format!("{run}/{}", write.id);
    }
    let owner = Owner::errand(&errand.environment);
    let begin = async {
        (write.store_environment(owner, &request.environment)).await?;
        write.send(Kind::RunErrand(errand)).await
    };
    let accepted = write.then_sweep(begin).await?;
    let (job, seq) = write.after(&accepted).await?.errand(&run).await?;
    Ok(RunErrandResponse { run, job, seq })
}

pub async fn settle_ask(write: Write, request: SettleAskRequest) -> Result<SettleAskResponse> {
    let mut snapshot = write.read().await?;
    let Found { run, id: ask } = snapshot.resolve_ask(&request.ask, &write.id).await?;
    drop(snapshot);
    let settle = SettleAsk {
        ask: ask.clone(),
        settlement: request.settlement,
        text: request.text,
        unseen: request.unseen,
    };
    write.send(Kind::SettleAsk(settle)).await?;
    Ok(SettleAskResponse { run, ask })
}

pub async fn retry_node(write: Write, request: RetryNodeRequest) -> Result<RetryNodeResponse> {
    let Found { run, id: node } = write.read().await?.resolve_node(&request.node).await?;
    let retry = Kind::RetryNode(RetryNode { node: node.clone() });
    (write.send_reopening(&run, &request.environment, retry)).await?;
    Ok(RetryNodeResponse { run, node })
}

pub async fn skip_node(write: Write, request: SkipNodeRequest) -> Result<SkipNodeResponse> {
    let Found { run, id: node } = write.read().await?.resolve_node(&request.node).await?;
    let skip = Kind::SkipNode(SkipNode { node: node.clone() });
    (write.send_reopening(&run, &request.environment, skip)).await?;
    Ok(SkipNodeResponse { run, node })
}
