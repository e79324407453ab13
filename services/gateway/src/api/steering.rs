//! Calls that change a run's work: rulings, amendments, revisions, work by hand and syncs.

use prost::Message;
use subcrew_bus::blob_name;
use subcrew_host::Owner;
use subcrew_projection::Found;
use subcrew_proto::{command::Kind, *};

use super::{command::Write, writes::check_plan_size};
use crate::error::{Error, Result};

pub async fn tell_node(write: Write, request: TellNodeRequest) -> Result<TellNodeResponse> {
    let Found { run, id: node } = write.read().await?.resolve_node(&request.node).await?;
    let tell = TellNode {
        node: node.clone(),
        text: request.text,
        now: request.now,
    };
    write.send(Kind::TellNode(tell)).await?;
    Ok(TellNodeResponse { run, node })
}

pub async fn revise_run(write: Write, request: ReviseRunRequest) -> Result<ReviseRunResponse> {
    let run = write.read().await?.resolve_run(&request.run).await?;
    let revise = Kind::ReviseRun(ReviseRun {
        run: run.clone(),
        text: request.text,
        title: request.title,
    });
    let node = (write
        .send_reopening(&run, &request.environment, revise)
        .await?)
        .node;
    Ok(ReviseRunResponse { run, node })
}

pub async fn sync_run(write: Write, request: SyncRunRequest) -> Result<SyncRunResponse> {
    let run = write.read().await?.resolve_run(&request.run).await?;
    let sync = Kind::SyncRun(SyncRun {
        run: run.clone(),
        branch: request.branch,
        onto: request.onto,
    });
    let node = (write
        .send_reopening(&run, &request.environment, sync)
        .await?)
        .node;
    Ok(SyncRunResponse { run, node })
}

pub async fn take_node(write: Write, request: TakeNodeRequest) -> Result<TakeNodeResponse> {
    let Found { run, id: node } = write.read().await?.resolve_node(&request.node).await?;
    let take = Kind::TakeNode(TakeNode { node: node.clone() });
    (write.send_reopening(&run, &request.environment, take)).await?;
    Ok(TakeNodeResponse { run, node })
}

pub async fn submit_work(write: Write, request: SubmitWorkRequest) -> Result<SubmitWorkResponse> {
    let Found { run, id: node } = write.read().await?.resolve_node(&request.node).await?;
    let submit = SubmitWork {
        node: node.clone(),
        commit: request.commit,
    };
    write.send(Kind::SubmitWork(submit)).await?;
    Ok(SubmitWorkResponse { run, node })
}

/// It is always tried dry first, so one that is refused stores nothing.
pub async fn amend_run(write: Write, request: AmendRunRequest) -> Result<AmendRunResponse> {
    let run = write.read().await?.resolve_run(&request.run).await?;
    let mut amend = AmendRun {
        run: run.clone(),
        config: request.config,
        source: request.source,
        revise: request.revise,
        dry: true,
        ..Default::default()
    };
    let mut blobs = Vec::new();
    if let Some(source) = request.plan.filter(|plan| !plan.documents.is_empty()) {
        amend.plan_blob = blob_name(blobs.push_mut(source.encode_to_vec()));
        amend.plan = Some(compile(source, |bytes| blob_name(blobs.push_mut(bytes)))?);
    }
    let amendment = write.send(Kind::AmendRun(amend.clone())).await?.amendment;
    let doubt = amend.plan.as_ref().map_or("", |plan| &plan.doubt);
    if !doubt.is_empty() && amendment.iter().any(|it| !it.tasks.is_empty()) {
        return Err(Error::Invalid(doubt.into()));
    }
    if request.dry {
        return Ok(AmendRunResponse { run, amendment });
    }
    for blob in &blobs {
        write.api.bus.put_blob(blob).await.map_err(Error::bus)?;
    }
    (amend.dry, amend.seen) = (false, request.seen.or(amendment.clone()));
    // Other settings may need other variables, such as another agent's key.
    if amendment.iter().any(|it| !it.settings.is_empty()) {
        (write.store_environment(Owner::run(&run), &request.environment)).await?;
    }
    (write.send_reopening(&run, &request.environment, Kind::AmendRun(amend))).await?;
    Ok(AmendRunResponse { run, amendment })
}

/// The plan's tasks and briefs. `keep` gives a blob its name.
fn compile(source: PlanSource, mut keep: impl FnMut(Vec<u8>) -> String) -> Result<PlanReport> {
    check_plan_size(&source, false)?;
    let (source, options) = subcrew_plan::decode(source).map_err(Error::Invalid)?;
    let plan = subcrew_plan::read(&source, &options);
    let plan = plan.map_err(|error| Error::Invalid(error.to_string()))?;
    let mut tasks = subcrew_plan::tasks(&plan);
    for (task, planned) in tasks
        .iter_mut()
        .zip(&plan.tasks)
        .filter(|(it, _)| !it.finished)
    {
        task.brief_blob = keep(plan.brief(planned).into());
    }
    Ok(PlanReport {
        tasks,
        overview_blob: keep(plan.overview().into()),
        doubt: plan.doubt().unwrap_or_default(),
        title: plan.title,
        ..Default::default()
    })
}
