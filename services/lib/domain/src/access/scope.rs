//! An outside agent changes only its own node and that node's descendants, and settles no ask.
//! One that has no node, because it acts for a person, has the whole board, and may start a run
//! and add to one.

use subcrew_proto::{self as pb, Link, RefusalCode, command::Kind};

use crate::{
    draft::{Decided, Draft, refusal},
    graph::issues::{node_of_topic, removes},
};

pub fn check(draft: &Draft, scope: &str, command: &Kind) -> Decided {
    let own = match scope {
        "" => None,
        scope => Some(draft.find(scope)?.id),
    };
    let refuse = |why: String| {
        Err(refusal(
            RefusalCode::OutOfScope,
            format!("out of scope: {why}"),
        ))
    };
    let within = |id: &str| {
        let mut lineage = draft.board.lineage(draft.find(id)?.id);
        match own {
            Some(own) if !lineage.any(|above| above.id == own) => refuse(format!(
                "this token is good for {own} and what is under it, not for {id}"
            )),
            _ => Ok(()),
        }
    };
    // What a run has taken over is the run's to steer, and an ask is a person's.
    let changeable = |id: &str| {
        within(id)?;
        let node = draft.find(id)?;
        match () {
            () if node.run.is_some() && node.flow != crate::board::Flow::Manual => {
                refuse(format!("{id} is under a run"))
            }
            () if node.is_ask() && !node.has_tag("node:agent") => {
                refuse(format!("{id} is an ask, which only a person settles"))
            }
            () => Ok(()),
        }
    };
    let closable = |id: &str| {
        changeable(id)?;
        match draft.find(id)?.is_ask() {
            true => refuse(format!("{id} is an ask, which only a person settles")),
            false => Ok(()),
        }
    };
    match command {
        Kind::CreateNode(_) | Kind::PostMessage(_) if own.is_none() => Ok(()),
        Kind::StartRun(start) if own.is_none() => match start.allow.is_empty() {
            true => Ok(()),
            false => refuse("only a person lifts a gate".into()),
        },
        // What it says is advice, and what it adds is checked and reviewed.
        Kind::TellNode(_) | Kind::ReviseRun(_) if own.is_none() => Ok(()),
        // Nobody reviews what a sync brings in.
        Kind::SyncRun(sync) if own.is_none() => {
            match sync.branch.is_empty() && sync.onto.is_empty() {
                true => Ok(()),
                false => refuse("only a person chooses what a run is synced with".into()),
            }
        }
        Kind::CreateNode(create) if create.parent.is_empty() => {
            refuse(format!("give --parent {scope}, or a node under it"))
        }
        Kind::CreateNode(create) => within(&create.parent),
        Kind::EditNode(edit) => {
            let node = draft.find(&edit.node)?;
            let is_dropped = |tag: &&String| {
                let replaced = edit
                    .tags
                    .as_ref()
                    .is_some_and(|all| !all.tags.contains(tag));
                tag.starts_with("risk:") && (replaced || removes(edit, tag))
            };
            if let Some(tag) = node.spec.tags.iter().find(is_dropped) {
                return refuse(format!("{tag} is a gate, which only a person lifts"));
            }
            let keeps_kind = edit.tags.is_none() && !removes(edit, "kind:ask");
            match edit.status.is_none() && edit.outcome.is_none() && keeps_kind {
                true => changeable(&edit.node),
                false => closable(&edit.node),
            }
        }
        Kind::ClaimNode(pb::ClaimNode { node })
        | Kind::OpenNode(pb::OpenNode { node })
        | Kind::CloseNode(pb::CloseNode { node, .. }) => closable(node),
        Kind::LinkNodes(link) if link.remove => {
            closable(&link.source).and(changeable(&link.target))
        }
        Kind::LinkNodes(link) if link.link() == Link::Parent => {
            changeable(&link.source).and(within(&link.target))
        }
        Kind::LinkNodes(link) => within(&link.source).and(within(&link.target)),
        Kind::PostMessage(post) => match node_of_topic(&draft.board, &post.topic) {
            Some(id) => within(&id.to_string()),
            None => refuse(format!(
                "this token posts only to issue:{scope} and the topics of nodes under it"
            )),
        },
        Kind::ValidateNode(_) => Ok(()),
        _ if own.is_none() => refuse("only a person settles an ask or steers a run".into()),
        _ => refuse("this token is good only for the protocol's commands".into()),
    }
}
