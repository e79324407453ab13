//! The implementer-runner: runs the one agent that may write, in a leased worktree.
//!
//! It never runs git and never sees the plan. What the reply means is for the scheduler to decide.

use anyhow::{Context, Result, bail};
use minijinja::{Value, context};
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_host::Host;
use subcrew_proto::{self as pb, Word};
use subcrew_turn::{Prompt, Turn};
use tokio_util::sync::CancellationToken;

pub async fn serve(
    bus: Bus,
    worker: Worker,
    host: Host,
    shutdown: CancellationToken,
) -> Result<()> {
    subcrew_turn::serve(bus, Pool::Implementer, worker, host, shutdown, take).await
}

async fn take(mut turn: Turn) -> Result<pb::Report> {
    let Some(pb::job::Kind::Implement(job)) = turn.job.kind.clone() else {
        bail!("the implementer-runner does not know this kind of job");
    };
    let reply = implement(&mut turn, &job).await;
    if reply.is_ok() {
        turn.format().await;
    }
    let released = turn.release().await;
    Ok(turn.report(reply.and_then(|reply| {
        let pb::Released { work, edits, .. } = released?;
        Ok(pb::report::Result::Implement(pb::ImplementReport {
            reply,
            work,
            edits,
        }))
    })))
}

async fn implement(turn: &mut Turn, job: &pb::ImplementJob) -> Result<String> {
    let requested = job.turn.as_ref().context("the job names no turn")?;
    let leased = turn.lease().await?;
    let mut checks = Vec::new();
    for check in job.fix.iter().flat_map(|fix| &fix.checks) {
        checks.push(turn.quote(check).await?);
    }
    let failed_setup = match &leased.failed_setup {
        Some(setup) => Some(turn.quote(setup).await?),
        None => None,
    };
    let is_refused = |it: &pb::Unsaved| it.cause() == pb::UnsavedCause::Refused;
    let fix = job.fix.as_ref().map(|fix| {
        context! {
            cause => fix.cause().word(),
            review => fix.review,
            files => fix.files,
            fault => fix.fault,
            fails_on_base => fix.fails_on_base,
            unsaved => subcrew_domain::describe_unsaved(&fix.unsaved),
            has_secrets => fix.unsaved.iter().any(pb::Unsaved::is_secret),
            is_refused => fix.unsaved.iter().any(is_refused),
            has_other_files => fix.unsaved.iter().any(|it| !it.is_secret() && !is_refused(it)),
        }
    });
    let briefing = turn.briefing(requested).await?;
    let is_begun = job.resumed
        || leased.recovered
        || leased.changed_by_hand
        || job.fix.is_some()
        || job.start != requested.base
        || job.occasion() != pb::Occasion::Start;
    let values: Value = context! {
        hand_off => is_begun.then_some(&job.hand_off),
        inherited => job.inherited,
        most_parts => job.most_parts,
        occasion => job.occasion().word(),
        last_reply => job.last_reply,
        recovered => leased.recovered,
        changed_by_hand => leased.changed_by_hand || job.by_person,
        told => job.told,
        refused_hosts => job.refused_hosts,
        failed_setup,
        fix,
        checks,
        ..briefing
    };
    let follow_up = job
        .resumed
        .then(|| turn.render("implementer-follow-up.md", &values));
    let prompt = Prompt {
        whole: turn.render("implementer.md", &values)?,
        follow_up: follow_up.transpose()?,
        purpose: None,
    };
    Ok(turn.run(requested, &leased, prompt).await?.text)
}
