//! A board as a scheduler stores it.

use subcrew_domain::Board;

use crate::kit::*;

#[test]
fn a_stored_board_has_spent_exactly_what_a_replayed_one_has() {
    let mut crew = one_task();
    crew.cost_usd = Some(9.800699999999999);
    crew.replies("1", DONE);
    let stored = serde_json::to_vec(&crew.board).unwrap();
    assert!(serde_json::from_slice::<Board>(&stored).unwrap() == crew.board);
}
