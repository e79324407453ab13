//! Whether the work under a node is complete.

use subcrew_proto::{self as pb, Outcome};

use crate::{Board, board::Node, ids::NodeId};

pub fn validate(board: &Board, root: NodeId, strict: bool) -> pb::Validation {
    let nodes = board.subtree(root);
    let those = |is: fn(&Node) -> bool| {
        let mut ids: Vec<_> = nodes
            .iter()
            .filter(|node| is(node))
            .map(|node| node.id.to_string())
            .collect();
        ids.sort();
        ids
    };
    let failed = those(Node::has_failed);
    let childless =
        those(|node| node.outcome == Some(Outcome::Expanded) && node.edges.children.is_empty());
    let unclosed = those(|node| !node.is_closed());
    let is_final = failed.is_empty() && childless.is_empty() && unclosed.is_empty();
    let reason = match () {
        () if !failed.is_empty() => format!("needs work: {}", failed.join(",")),
        () if !childless.is_empty() => {
            format!("expanded without children: {}", childless.join(","))
        }
        () if is_final => "all work completed".into(),
        () if unclosed == [root.to_string()] && nodes.len() > 1 => {
            "all children closed, root still open".into()
        }
        () => "in progress".into(),
    };
    let faults = strict.then(|| super::graph_faults(board, root));
    pb::Validation {
        is_final,
        reason,
        faults: faults.unwrap_or_default(),
    }
}

/// What is wrong with a node by itself.
pub fn validate_alone(node: &Node) -> pb::Validation {
    let fault = |fault| pb::validation::Fault {
        node: node.id.to_string(),
        fault,
    };
    pb::Validation {
        faults: Vec::from_iter(super::faults_of(node, false).into_iter().map(fault)),
        ..Default::default()
    }
}
