//! A decision is refused if what it concerns has moved on since its maker looked.

use subcrew_proto::{Word, command::Kind};
use subcrew_view::{node::label, run::state};

use crate::{
    board::{Activity, Flow},
    draft::{Decided, Draft, invalid, wrong_state},
    wording::name,
};

/// `seen_seq` is the number of the last event that the command's sender knew. 0: it names none.
pub fn check(draft: &Draft, seen_seq: u64, command: &Kind) -> Decided {
    let subject = match command {
        _ if seen_seq == 0 => return Ok(()),
        Kind::SettleAsk(it) => &it.ask,
        Kind::RetryNode(it) => &it.node,
        Kind::SkipNode(it) => &it.node,
        Kind::TellNode(it) => &it.node,
        Kind::TakeNode(it) => &it.node,
        Kind::PauseRun(it) => &it.run,
        Kind::ResumeRun(it) => &it.run,
        Kind::CancelRun(it) => &it.run,
        Kind::ReviseRun(it) => &it.run,
        Kind::SyncRun(it) => &it.run,
        _ => return Ok(()),
    };
    let (node, moves) = (draft.find(subject)?, &draft.board.moves);
    if seen_seq > moves.seq {
        return invalid(format!(
            "the project has no event {seen_seq} yet; give the `seq` of `subcrew status --json`"
        ));
    }
    if moves.last.get(&node.id).is_none_or(|&seq| seq <= seen_seq) {
        return Ok(());
    }
    let now = match (&node.flow, node.outcome, node.activity) {
        (Flow::Root, ..) => format!("it {}", state(draft.run_of(node.id).state).1),
        (Flow::Ask(_), Some(_), _) => "it is no longer open".into(),
        (Flow::Ask(_), None, _) => "it has been asked anew".into(),
        (_, Some(outcome), _) => format!("it is closed ({})", outcome.word()),
        (_, None, Activity::Asking(ask)) => format!("it waits for the ask {ask}"),
        (_, None, _) => format!("it is at the stage {}", label(node.stage())),
    };
    wrong_state(format!(
        "{} has moved on since you looked: {now}. Nothing was done; look again, and then decide",
        name(&node)
    ))
}
