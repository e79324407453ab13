//! From a command to events: which rule takes which command.

use subcrew_proto::{self as pb, command::Kind};

use crate::{
    Board,
    access::{scope, tokens},
    ask::settle,
    draft::{Draft, invalid},
    forge::{self, pull_request},
    gate::lift,
    graph::issues,
    ids::{IdSource, Time},
    job::{admin, claim, recovery, report, timers},
    limits,
    moves::seen,
    run::{budget, finish, pause, start},
    schedule::rules as schedule,
    steer::{amend, by_hand, retry, revise, sync, tell},
};

const USUAL_HOST_WAIT_MS: u32 = 10_000;

/// The events that `command` brings about, with all that follows from them. There may be none.
///
/// A command that may be a repeat goes to [`Board::answer`] first.
pub fn decide(board: &Board, command: &pb::Command) -> Result<Vec<pb::Event>, pb::Refusal> {
    Ok(draft(board, command)?.events)
}

pub(crate) fn draft(board: &Board, command: &pb::Command) -> Result<Draft, pb::Refusal> {
    let scoped = command.by_agent || !command.scope.is_empty();
    let mut draft = Draft {
        actor: command.actor.clone(),
        by_agent: scoped,
        preview: None,
        board: board.clone(),
        now: Time(command.time_ms),
        host_wait_ms: match command.host_wait_ms {
            0 => USUAL_HOST_WAIT_MS,
            given => given,
        },
        ids: IdSource(command.seed),
        events: Vec::new(),
        touched: Default::default(),
    };
    let Some(kind) = &command.kind else {
        return invalid("this scheduler does not know the command; upgrade it");
    };
    limits::check_size(kind)?;
    if scoped {
        scope::check(&draft, &command.scope, kind)?;
    }
    seen::check(&draft, command.seen_seq, kind)?;
    match kind {
        Kind::StartRun(start) => start::start(&mut draft, start),
        Kind::CancelRun(cancel) if pull_request::stop_watching(&mut draft, &cancel.run)? => Ok(()),
        Kind::CancelRun(cancel) => start::cancel(&mut draft, cancel),
        Kind::SettleAsk(settle) => settle::settle(&mut draft, settle),
        Kind::RetryNode(retry) => retry::retry(&mut draft, retry),
        Kind::SkipNode(skip) => retry::skip(&mut draft, &skip.node),
        Kind::PauseRun(pause) => pause::pause(&mut draft, pause),
        Kind::ResumeRun(resume) => pause::resume(&mut draft, resume),
        Kind::AllowRisks(allow) => lift::allow(&mut draft, allow),
        Kind::FinishRun(finish) => finish::finish(&mut draft, finish),
        Kind::RunErrand(errand) => finish::request_action(&mut draft, errand),
        Kind::ProposeRun(propose) => pull_request::propose(&mut draft, propose),
        // With an event, its answer would be that of a change.
        Kind::ReadForgeWork(_) => return Ok(draft),
        Kind::ForgeReport(report) => forge::report::report(&mut draft, report),
        Kind::AddSchedule(add) => schedule::add(&mut draft, add),
        Kind::RemoveSchedule(remove) => schedule::remove(&mut draft, remove),
        Kind::ClaimJob(claim) => claim::claim(&mut draft, claim),
        Kind::ReportJob(report) => report::report(&mut draft, report),
        Kind::ReportWait(wait) => report::report_wait(&mut draft, wait),
        Kind::RecordUsage(record) => budget::record_usage(&mut draft, record),
        Kind::ReleaseHost(release) => timers::release_host(&mut draft, release),
        Kind::RecoverLog(recover) => recovery::recover(&mut draft, recover),
        Kind::Tick(tick) => timers::tick(&mut draft, tick),
        Kind::CreateNode(create) => issues::create(&mut draft, create),
        Kind::EditNode(edit) => issues::edit(&mut draft, edit),
        Kind::ClaimNode(claim) => issues::claim(&mut draft, &claim.node),
        Kind::OpenNode(open) => issues::open(&mut draft, &open.node),
        Kind::CloseNode(close) => issues::close(&mut draft, &close.node, close.outcome()),
        Kind::LinkNodes(link) => issues::link(&mut draft, link),
        Kind::PostMessage(post) => issues::post(&mut draft, post),
        Kind::ValidateNode(validate) => draft.find(&validate.node).map(drop),
        Kind::IssueToken(issue) => tokens::issue(&mut draft, issue),
        Kind::RevokeToken(revoke) => tokens::revoke(&mut draft, revoke),
        Kind::RetryJob(retry) => admin::retry(&mut draft, retry),
        Kind::CancelJob(cancel) => admin::cancel(&mut draft, cancel),
        Kind::TellNode(tell) => tell::tell(&mut draft, tell),
        Kind::AmendRun(amend) => amend::amend(&mut draft, amend),
        Kind::ReviseRun(revise) => revise::revise(&mut draft, revise),
        Kind::TakeNode(take) => by_hand::take(&mut draft, take),
        Kind::SubmitWork(submit) => by_hand::submit(&mut draft, submit),
        Kind::SyncRun(sync) => sync::sync(&mut draft, sync),
    }?;
    draft.advance()?;
    Ok(draft)
}
