//! Tokens. The log records them for the gateways, and the board does not hold them.

use subcrew_proto::{self as pb, TokenRole, event::Kind};

use crate::draft::{Decided, Draft, invalid};

const MAX_OWNER_BYTES: usize = 128;
const MOST_PROJECTS: usize = 1000;

fn check_hash(hash: &str) -> Decided {
    match hash.len() {
        64 => Ok(()),
        _ => invalid("a token is recorded by its SHA-256"),
    }
}

pub fn issue(draft: &mut Draft, issue: &pb::IssueToken) -> Decided {
    check_hash(&issue.hash)?;
    let hash = issue.hash.clone();
    if !issue.node.is_empty() {
        let node = draft.find(&issue.node)?;
        let issued = pb::TokenIssued {
            hash,
            role: TokenRole::Operator.into(),
            ..Default::default()
        };
        return draft.emit(node.id, Kind::TokenIssued(issued));
    }
    let owner = issue.owner.trim();
    match () {
        () if owner.is_empty() || owner.len() > MAX_OWNER_BYTES => {
            invalid("a token needs its owner's name, in at most 128 bytes")
        }
        () if owner.chars().any(char::is_control) => {
            invalid("an owner's name has no control characters")
        }
        () if issue.role() == TokenRole::Unspecified => {
            invalid("a token needs a role: viewer, operator or admin")
        }
        () if issue.projects.len() > MOST_PROJECTS => {
            invalid(format!("a token names at most {MOST_PROJECTS} projects"))
        }
        () if issue.expires_ms != 0 && issue.expires_ms <= draft.now.0 => {
            invalid("the token would have expired already")
        }
        () => Ok(()),
    }?;
    let issued = pb::TokenIssued {
        hash,
        owner: owner.into(),
        role: issue.role,
        projects: issue.projects.clone(),
        expires_ms: issue.expires_ms,
    };
    draft.record(None, None, Kind::TokenIssued(issued))
}

pub fn revoke(draft: &mut Draft, revoke: &pb::RevokeToken) -> Decided {
    check_hash(&revoke.hash)?;
    let hash = revoke.hash.clone();
    draft.record(None, None, Kind::TokenRevoked(pb::TokenRevoked { hash }))
}
