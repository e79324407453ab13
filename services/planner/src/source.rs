//! A plan's files on their way from the user's disk to the planner.

use prost::Message;
use subcrew_bus::Bus;
use subcrew_plan::Plan;
use subcrew_proto as pb;

/// It has no documents if `blob` is empty.
pub(crate) async fn fetch(bus: &Bus, blob: &str) -> anyhow::Result<pb::PlanSource> {
    Ok(pb::PlanSource::decode(bus.blob(blob).await?.as_slice())?)
}

/// The plan, or what is wrong with it.
pub(crate) fn read(source: pb::PlanSource) -> Result<Plan, String> {
    parse(source).map_err(|fault| fault.text)
}

pub(crate) struct Fault {
    pub text: String,
    pub line: Option<usize>,
}

pub(crate) fn parse(source: pb::PlanSource) -> Result<Plan, Fault> {
    let (source, options) =
        subcrew_plan::decode(source).map_err(|text| Fault { text, line: None })?;
    subcrew_plan::read(&source, &options).map_err(|error| Fault {
        text: match error.hint() {
            Some(hint) => format!("{error}; {hint}"),
            None => error.to_string(),
        },
        line: error.line(),
    })
}
