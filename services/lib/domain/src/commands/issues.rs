//! The protocol's commands, by which people and outside agents work on the graph.
//!
//! Refusals begin with the words that scripts written for `mu issues` match.

mod fields;
mod forum;
mod links;
mod status;

use subcrew_proto::{self as pb, event::Kind};

use crate::draft::{Decided, Draft, invalid};
pub use fields::{create, edit};
pub use forum::{node_of_topic, post};
pub use links::link;
pub use status::{claim, close, open};

pub fn issue_token(draft: &mut Draft, issue: &pb::IssueToken) -> Decided {
    let node = draft.find(&issue.node)?;
    if issue.hash.len() != 64 {
        return invalid("a token is recorded by its SHA-256");
    }
    let hash = issue.hash.clone();
    draft.emit(node.id, Kind::TokenIssued(pb::TokenIssued { hash }))
}
