//! The turns of the planner's agents. Whether a reply can be used is for the scheduler to decide.

use anyhow::{Result, anyhow, bail};
use minijinja::{Value, context};
use prost::Message;
use subcrew_analysis::{
    reply::{said_status, words},
    text::shorten,
};
use subcrew_domain::{MOST_RESEARCH_TASKS, waves};
use subcrew_plan::conversion;
use subcrew_proto::{self as pb, JobKind};
use subcrew_turn::Turn;

use crate::{compile, proposal, source};

/// How much of a plan a prompt quotes.
const PLAN_BYTES: usize = 300_000;

pub async fn take(turn: &mut Turn, job: &pb::ConsultJob) -> Result<pb::ConsultReport> {
    let source = source::fetch(&turn.bus, &job.source_blob).await?;
    match job.kind() {
        JobKind::Plan if job.convert => convert(turn, job, &source).await,
        JobKind::Plan if job.goal.is_empty() => parallelize(turn, job, source).await,
        JobKind::Plan => plan(turn, job, &source).await,
        JobKind::Answer => {
            let values = context! { question => job.question, documents => documents(&source) };
            turn.consult(job, "planner-answer.md", values).await
        }
        JobKind::Synthesize => turn.consult(job, "synthesizer.md", context! {}).await,
        JobKind::Summarize => turn.consult(job, "ops.md", context! {}).await,
        _ => bail!("the planner does not know this kind of job"),
    }
}

async fn plan(
    turn: &mut Turn,
    job: &pb::ConsultJob,
    last: &pb::PlanSource,
) -> Result<pb::ConsultReport> {
    let values = context! {
        proposal => last.documents.first().map(|document| &document.text),
        most_research_tasks => if job.may_research { MOST_RESEARCH_TASKS } else { 0 },
    };
    let mut report = turn.consult(job, "planner.md", values).await?;
    let text = words(&report.reply);
    report.plan = match said_status(&report.reply).as_deref() {
        Some("PLANNED") => Some(written(turn, text).await?),
        Some("RESEARCH") => Some(compile::report(&turn.bus, proposal::research(text), "").await?),
        _ => None,
    };
    Ok(report)
}

/// The plan in `text`, which is kept as the run's source.
async fn written(turn: &mut Turn, text: &str) -> Result<pb::PlanReport> {
    let source_blob = turn
        .bus
        .put_blob(&proposal::source(text).encode_to_vec())
        .await?;
    let plan = compile::report(&turn.bus, proposal::read(text), "").await?;
    Ok(pb::PlanReport {
        source_blob,
        ..plan
    })
}

async fn convert(
    turn: &mut Turn,
    job: &pb::ConsultJob,
    source: &pb::PlanSource,
) -> Result<pb::ConsultReport> {
    let [document] = &source.documents[..] else {
        bail!("only one document can be converted");
    };
    let values = context! { document => conversion::numbered(&document.text) };
    let mut report = turn.consult(job, "planner-convert.md", values).await?;
    if said_status(&report.reply).as_deref() == Some("PLANNED") {
        let reply = proposal::source(words(&report.reply));
        report.plan = Some(
            match conversion::complete(&document.text, &reply.documents[0].text) {
                Ok(plan) => written(turn, &plan).await?,
                Err(fault) => compile::refused(fault),
            },
        );
    }
    Ok(report)
}

async fn parallelize(
    turn: &mut Turn,
    job: &pb::ConsultJob,
    source: pb::PlanSource,
) -> Result<pb::ConsultReport> {
    let written = source::read(source).map_err(|fault| anyhow!(fault))?;
    let open = written.tasks.iter().filter(|t| t.is_open());
    let share = PLAN_BYTES / open.clone().count().max(1);
    let task = |task: &subcrew_plan::Task| {
        context! {
            key => task.key,
            title => task.title,
            phase => task.phase,
            files => task.files,
            depends_on => task.depends_on,
            text => shorten(&task.text, share),
        }
    };
    let values = context! { title => written.title, tasks => open.map(task).collect::<Value>() };
    let mut report = turn.consult(job, "planner-parallelize.md", values).await?;
    if said_status(&report.reply).as_deref() == Some("PLANNED") {
        let written_depth = waves(&subcrew_plan::tasks(&written)).len() as u32;
        let reordered = proposal::reordered(written, words(&report.reply));
        let plan = compile::report(&turn.bus, reordered, "").await?;
        report.plan = Some(pb::PlanReport {
            written_depth,
            ..plan
        });
    }
    Ok(report)
}

/// The plan's files as their author wrote them, within one budget.
fn documents(source: &pb::PlanSource) -> Value {
    let all: usize = source.documents.iter().map(|d| d.text.len()).sum();
    let quoted = |document: &pb::plan_source::Document| {
        let share = PLAN_BYTES * document.text.len() / all.max(1);
        context! { path => document.path, text => shorten(&document.text, share) }
    };
    source.documents.iter().map(quoted).collect()
}
