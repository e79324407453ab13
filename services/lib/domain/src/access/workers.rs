//! A worker claims jobs and reports on them, in its own name. It can ask for nothing else.

use subcrew_proto::{self as pb, RefusalCode, command::Kind};

use crate::draft::{Decided, refusal};

/// The command to decide for one that a worker has sent.
pub fn from_worker(command: pb::Command) -> Decided<pb::Command> {
    let refuse = |why: &str| Err(refusal(RefusalCode::OutOfScope, why));
    let claimed_host = match &command.kind {
        Some(Kind::ClaimJob(claim)) => Some(claim.host.as_str()),
        Some(Kind::ReportJob(_) | Kind::ReportWait(_) | Kind::RecordUsage(_)) => None,
        // A new command is closed to workers until it is named above.
        _ => return refuse("a worker may only claim jobs and report on them"),
    };
    let own_name =
        host_of(&command.actor).is_some_and(|host| claimed_host.is_none_or(|it| it == host));
    if !own_name || command.by_agent || !command.scope.is_empty() {
        return refuse("a worker acts only in its own name, which is SERVICE@HOST");
    }
    Ok(pb::Command {
        // Under the id of another's command, it would make that one look like a repeat.
        id: format!("worker:{}", command.id),
        ..command
    })
}

fn host_of(actor: &str) -> Option<&str> {
    let (service, host) = actor.split_once('@')?;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_name = !host.is_empty() && host.chars().all(is_plain);
    (pb::Pool::ALL.iter().any(|pool| pool.name() == service) && is_name).then_some(host)
}
