//! `report`: what a run has to show, as Markdown.

use prost::Message;
use subcrew_proto as pb;

use super::steer::RunArgs;
use crate::{
    error::{Error, Result},
    session::Session,
    terminal, view,
};

pub async fn report(args: RunArgs) -> Result<()> {
    let mut session = args.session().await?;
    let (run, events) = session.history(&args.run.unwrap_or_default()).await?;
    terminal::print_document(&match view::has_only_planned(&run) {
        true => written_plan(&mut session, &run).await?,
        false => view::report(&run, &events),
    })
}

/// The Markdown that the run's planner wrote.
pub async fn written_plan(session: &mut Session, run: &pb::Run) -> Result<String> {
    let bytes = session.blob(&run.plan_blob, usize::MAX).await?;
    let source = pb::PlanSource::decode(bytes.as_slice()).map_err(Error::failed)?;
    Ok(source.documents.into_iter().map(|file| file.text).collect())
}
