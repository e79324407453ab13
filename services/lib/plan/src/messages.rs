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
    });
    tasks.collect()
}
