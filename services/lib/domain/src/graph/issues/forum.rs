//! Posting to the forum, which is append-only.

use subcrew_proto::{self as pb, event::Kind};

use crate::{
    Board,
    draft::{AUTHOR, Decided, Draft, invalid},
    ids::NodeId,
};

pub fn node_of_topic(board: &Board, topic: &str) -> Option<NodeId> {
    let id = NodeId::parse(topic.trim().strip_prefix("issue:")?)?;
    board.nodes.contains_key(&id).then_some(id)
}

pub fn post(draft: &mut Draft, post: &pb::PostMessage) -> Decided {
    let topic = post.topic.trim();
    match () {
        () if topic.is_empty() => invalid("missing topic"),
        () if post.body.trim().is_empty() => invalid("missing message"),
        () if post.author.trim().eq_ignore_ascii_case(AUTHOR) => invalid(format!(
            "only a run posts as {AUTHOR}; give another --author"
        )),
        () => Ok(()),
    }?;
    let node = node_of_topic(&draft.board, topic);
    let message = pb::MessagePosted {
        milestone: None,
        topic: topic.into(),
        body: post.body.clone(),
        author: post.author.clone(),
        scoped: draft.by_agent,
    };
    let run = node.and_then(|id| draft.board.node(id).run);
    draft.record(run, node, Kind::MessagePosted(message))?;
    node.map_or(Ok(()), |id| draft.pass_on_post(id, &post.body))
}
