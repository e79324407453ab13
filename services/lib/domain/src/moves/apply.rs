//! Counts events, and notes those after which an earlier decision may no longer be what its maker wants.

use subcrew_proto::event::Kind;

use crate::{Board, ids::NodeId};

/// `node` is the event's.
pub fn note(board: &mut Board, node: &str, kind: &Kind) {
    board.moves.seq += 1;
    let is_a_move = matches!(
        kind,
        Kind::NodeCreated(_)
            | Kind::RunStarted(_)
            | Kind::StageEntered(_)
            | Kind::NodeClosed(_)
            | Kind::NodeReopened(_)
            | Kind::NodeEdited(_)
            | Kind::TaskAmended(_)
            | Kind::TaskTaken(_)
            | Kind::RetryDue(_)
            | Kind::AskOpened(_)
            | Kind::RunPaused(_)
            | Kind::RunResumed(_)
            | Kind::RunEnding(_)
            | Kind::RunFinished(_)
    );
    let Some(id) = is_a_move.then(|| NodeId::parse(node)).flatten() else {
        return;
    };
    // An ask that opens or closes also moves the node that waits for it.
    let about = board.nodes.get(&id).and_then(|node| node.asks_about());
    for id in about.into_iter().chain([id]) {
        board.moves.last.insert(id, board.moves.seq);
    }
}
