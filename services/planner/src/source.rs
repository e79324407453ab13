//! A plan's files on their way from the user's disk to the planner.

use prost::Message;
use subcrew_bus::Bus;
use subcrew_plan::{Format, Options, Plan, Source};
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
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let format = given(source.format)
        .map(|name| name.parse::<Format>())
        .transpose();
    let options = Options {
        format: format.map_err(|text| Fault { text, line: None })?,
        tag: given(source.tag),
        only: source.only,
    };
    let documents = source.documents;
    subcrew_plan::read(&Source { documents }, &options).map_err(|error| Fault {
        text: match error.hint() {
            Some(hint) => format!("{error}; {hint}"),
            None => error.to_string(),
        },
        line: error.line(),
    })
}
