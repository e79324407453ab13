//! A plan as protobuf messages.

use subcrew_proto::{self as pb, plan_report::Task};

use crate::{Options, Plan, Source};

/// The format of a `PlanSource` whose one document is a hand-over's file.
pub const HAND_OVER_FORMAT: &str = "handoff";

pub fn encode(source: &Source, options: &Options) -> pb::PlanSource {
    pb::PlanSource {
        documents: source.documents.clone(),
        format: options.format.iter().map(ToString::to_string).collect(),
        tag: options.tag.clone().unwrap_or_default(),
        only: options.only.clone(),
    }
}

/// The other way round. It fails on a format that this version does not know.
pub fn decode(source: pb::PlanSource) -> Result<(Source, Options), String> {
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let options = Options {
        format: given(source.format).map(|it| it.parse()).transpose()?,
        tag: given(source.tag),
        only: source.only,
    };
    let documents = source.documents;
    Ok((Source { documents }, options))
}

/// A plan's tasks as the board takes them, without their briefs.
pub fn tasks(plan: &Plan) -> Vec<Task> {
    let tasks = plan.tasks.iter().map(|task| Task {
        key: task.key.clone(),
        title: task.title.clone(),
        text: task.text.clone(),
        brief_blob: String::new(),
        phase: task.phase.clone().unwrap_or_default(),
        files: task.files.clone(),
        blocked_by: task.blocked_by.clone(),
        risks: task.risks.clone(),
        finished: !task.is_open(),
        research: task.research,
        progress: None,
        manual: task.manual,
        priority: task.priority,
    });
    tasks.collect()
}
