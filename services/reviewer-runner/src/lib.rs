//! The reviewer-runner: runs reviewers and researchers, and checks the evidence in their replies.
//!
//! It never gives an agent write access. Whether a review counts is for the scheduler to decide.

use anyhow::{Context, Result, bail};
use minijinja::{Value, context};
use subcrew_analysis::{reply, text::shorten};
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_host::Host;
use subcrew_proto::{self as pb, Word};
use subcrew_turn::{Prompt, Turn};
use tokio_util::sync::CancellationToken;

/// How much of a change a prompt quotes. The reviewer can read the rest in the worktree.
const DIFF_BYTES: usize = 160_000;
const TRIAL_OUTPUT_BYTES: usize = 4000;
const LISTED_FILES: usize = 1000;

pub async fn serve(
    bus: Bus,
    worker: Worker,
    host: Host,
    shutdown: CancellationToken,
) -> Result<()> {
    subcrew_turn::serve(bus, Pool::Reviewer, worker, host, shutdown, take).await
}

async fn take(mut turn: Turn) -> Result<pb::Report> {
    let job = match turn.job.kind.clone() {
        Some(pb::job::Kind::Review(job)) => job,
        Some(pb::job::Kind::Consult(job)) if job.kind() == pb::JobKind::Research => {
            let research = turn.consult(&job, "researcher.md", context! {}).await;
            return Ok(turn.report(research.map(pb::report::Result::Consult)));
        }
        _ => bail!("the reviewer-runner does not know this kind of job"),
    };
    let review = review(&mut turn, &job).await;
    let released = turn.release().await;
    Ok(turn.report(review.and_then(|mut review| {
        review.tree_changed = released?.tree_changed;
        Ok(pb::report::Result::Review(review))
    })))
}

async fn review(turn: &mut Turn, job: &pb::ReviewJob) -> Result<pb::ReviewReport> {
    let requested = job.turn.as_ref().context("the job names no turn")?;
    let leased = turn.lease().await?;
    let change = leased.change.clone().context("the lease names no change")?;
    let prompt = Prompt {
        whole: prompt(turn, job, requested, &change, &leased.instructions).await?,
        follow_up: None,
        purpose: (job.kind() == pb::ReviewKind::Final).then(|| lens(job)),
    };
    let mut requested = requested.clone();
    if !change.base.is_empty() {
        requested.base = change.base;
    }
    let reply = turn.run(&requested, &leased, prompt).await?;
    let (reply, citations) = reply.verified(leased).await?;
    Ok(pb::ReviewReport {
        reply,
        citations,
        tree_changed: false,
        diff_blob: change.diff_blob,
    })
}

async fn prompt(
    turn: &Turn,
    job: &pb::ReviewJob,
    requested: &pb::Turn,
    change: &pb::Change,
    instructions: &[pb::Instruction],
) -> Result<String> {
    let diff = turn.bus.blob_text(&change.diff_blob).await?;
    let since = turn.bus.blob_text(&change.since_blob).await?;
    let result = match &job.check {
        Some(check) => Some(turn.quote(check).await?),
        None => None,
    };
    let listed = change
        .files
        .iter()
        .take(LISTED_FILES)
        .map(|file| match file.deleted {
            true => format!("{} (deleted)", file.path),
            false => file.path.clone(),
        });
    let unlisted = change.files.len().saturating_sub(LISTED_FILES);
    let more = (unlisted > 0).then(|| format!("and {unlisted} more"));
    let findings = reply::serious_findings(job.earlier.as_ref().map_or("", |it| &it.reply));
    let briefing = turn.briefing(requested).await?;
    let values = context! {
        commit => job.commit,
        files => listed.chain(more).collect::<Vec<_>>(),
        diff_is_cut => diff.len() > DIFF_BYTES,
        diff => shorten(&diff, DIFF_BYTES),
        since => shorten(&since, DIFF_BYTES / 4),
        earlier => job.earlier.as_ref().map(|it| context! { commit => it.commit, reply => it.reply }),
        follow_up => job.is_follow_up && !findings.is_empty() && since.len() <= DIFF_BYTES / 4,
        findings,
        evidence => evidence(turn, job).await?,
        instructions,
        concerns => job.concerns,
        no_change => job.no_change,
        only_new => !change.base.is_empty() && change.base != requested.base,
        notes => job.notes,
        known_risks => job.known_risks,
        lens => lens(job),
        void_reason => job.void_reason,
        result,
        ..briefing
    };
    let reviewer = match job.kind() {
        pb::ReviewKind::Join => "join-reviewer".into(),
        _ => requested.role().word(),
    };
    turn.render(&format!("{reviewer}.md"), &values)
}

/// Each fact, with the output of a trial that speaks against the change.
async fn evidence(turn: &Turn, job: &pb::ReviewJob) -> Result<Vec<Value>> {
    let mut facts = Vec::new();
    for line in job.evidence.iter().flat_map(subcrew_view::evidence::lines) {
        let output = turn
            .bus
            .blob_text(if line.bad { &line.output_blob } else { "" })
            .await?;
        let output = shorten(&output, TRIAL_OUTPUT_BYTES);
        facts.push(context! { text => line.text, bad => line.bad, output });
    }
    Ok(facts)
}

fn lens(job: &pb::ReviewJob) -> String {
    match job.lens() {
        pb::Lens::Unspecified => "all".into(),
        lens => lens.word(),
    }
}
