//! From a command to events: a module for each family of commands.

mod claim;
mod report;
mod runs;
mod settle;
mod steer;
mod timers;

use subcrew_proto::{self as pb, RefusalCode, command::Kind};

use crate::{
    Board,
    draft::{Draft, refusal},
    ids::{Fresh, Time},
};
pub(crate) use claim::leased;

/// The events that `command` brings about, with all that follows from them. There may be none.
///
/// A command that may be a repeat goes to [`Board::answer`] first.
pub fn decide(board: &Board, command: &pb::Command) -> Result<Vec<pb::Event>, pb::Refusal> {
    let mut draft = Draft {
        board: board.clone(),
        now: Time(command.time_ms),
        fresh: Fresh(command.seed),
        events: Vec::new(),
    };
    match &command.kind {
        Some(Kind::StartRun(start)) => runs::start(&mut draft, start),
        Some(Kind::CancelRun(cancel)) => runs::cancel(&mut draft, cancel),
        Some(Kind::SettleAsk(settle)) => settle::settle(&mut draft, settle),
        Some(Kind::RetryNode(retry)) => steer::retry(&mut draft, retry),
        Some(Kind::SkipNode(skip)) => steer::skip(&mut draft, skip),
        Some(Kind::ClaimJob(claim)) => claim::claim(&mut draft, claim),
        Some(Kind::ReportJob(report)) => report::report(&mut draft, report),
        Some(Kind::ReleaseHost(release)) => timers::release_host(&mut draft, release),
        Some(Kind::Tick(tick)) => timers::tick(&mut draft, tick),
        None => Err(refusal(
            RefusalCode::Invalid,
            "this scheduler does not know the command; upgrade it",
        )),
    }?;
    draft.advance()?;
    Ok(draft.events)
}
