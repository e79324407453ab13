//! `report`: what a run has to show, as Markdown.

use prost::Message;
use subcrew_proto as pb;

use crate::{
    error::{Error, Exit, Result},
    follow::Watch,
    session::Session,
    terminal, view,
};

#[derive(clap::Args)]
pub struct Args {
    /// The run's id, or a unique prefix of it [default: the latest]
    run: Option<String>,
}

pub async fn report(args: Args) -> Result<Exit> {
    let mut session = Session::open().await?;
    let (run, events) = Watch::from_start(&args.run.unwrap_or_default())
        .next(&mut session)
        .await?;
    terminal::print_document(&match view::has_only_planned(&run) {
        true => written_plan(&mut session, &run).await?,
        false => view::report(&run, &events),
    })?;
    Ok(Exit::Done)
}

/// The Markdown that the run's planner wrote.
pub async fn written_plan(session: &mut Session, run: &pb::Run) -> Result<String> {
    let bytes = session.blob(&run.plan_blob, usize::MAX).await?;
    let source = pb::PlanSource::decode(bytes.as_slice()).map_err(Error::failed)?;
    Ok(source.documents.into_iter().map(|file| file.text).collect())
}
