//! The work protocol, `hierarchical-work.protocol/v1`: the tags of each kind of node, when a node is
//! ready, and what a graph must be to be run or to be called complete.

mod faults;
mod validation;

use subcrew_proto::{self as pb, Outcome, Status};

use crate::{
    Board,
    board::{Activity, Flow, Node},
};
pub use faults::{faults_of, graph_faults};
pub use validation::{validate, validate_alone};

pub const PROTOCOL: &str = "proto:hierarchical-work-v1";
pub const EXECUTABLE: &str = "node:agent";

/// The kinds of node that a run makes.
#[derive(Clone, Copy)]
pub enum Kind {
    Root,
    /// It stands alone.
    Spawn(pb::Flow),
    /// It builds on what its blockers reported.
    Fork(pb::Flow),
    /// It joins a fan-out.
    Synth(pb::Flow),
    Ask,
}

impl Kind {
    pub fn flow(self) -> pb::Flow {
        match self {
            Self::Root => pb::Flow::Root,
            Self::Ask => pb::Flow::Ask,
            Self::Spawn(flow) | Self::Fork(flow) | Self::Synth(flow) => flow,
        }
    }

    pub fn tags(self) -> Vec<String> {
        let flow = flow_tag(self.flow());
        let tags: &[_] = match self {
            Self::Root => &["kind:root", "node:root"],
            Self::Spawn(_) => &["kind:spawn", EXECUTABLE, "ctx:clean", flow],
            Self::Fork(_) => &["kind:fork", EXECUTABLE, "ctx:inherit", flow],
            Self::Synth(_) => &["kind:synth", EXECUTABLE, "ctx:inherit", flow],
            Self::Ask => &["kind:ask", "ctx:human", "actor:user"],
        };
        [PROTOCOL]
            .iter()
            .chain(tags)
            .map(|&tag| tag.into())
            .collect()
    }
}

fn flow_tag(flow: pb::Flow) -> &'static str {
    match flow {
        pb::Flow::Research => "flow:research",
        pb::Flow::Synthesis => "flow:synthesis",
        pb::Flow::Join | pb::Flow::FinalReview => "flow:review",
        pb::Flow::Summary => "flow:summary",
        pb::Flow::Sync => "flow:sync",
        // Roots and asks get no such tag.
        pb::Flow::Code | pb::Flow::Root | pb::Flow::Ask | pb::Flow::Unspecified => "flow:code",
    }
}

/// The flows that a hand-made node's tags name. Other `flow:*` tags are other tools' overlays.
fn named_flows(node: &Node) -> impl Iterator<Item = pb::Flow> {
    use pb::Flow::{Code, Join, Research, Synthesis};
    let flows = [Code, Research, Synthesis, Join].into_iter();
    flows.filter(|&flow| node.has_tag(flow_tag(flow)))
}

/// The flow of a hand-made node: the one that it names, or else code. A synth of nothing
/// but research writes a synthesis.
pub fn flow_of(board: &Board, node: &Node) -> pb::Flow {
    let mut blockers = board.each(&node.edges.blockers);
    let researched = |blocker: &Node| blocker.has_tag("flow:research") || blocker.is_ask();
    match named_flows(node).next() {
        _ if node.is_ask() => pb::Flow::Ask,
        Some(flow) => flow,
        None if node.is_synth() && blockers.all(researched) => pb::Flow::Synthesis,
        None => pb::Flow::Code,
    }
}

/// Tags that say what a node is or how it is run. Under a run they are frozen.
pub fn is_binding(tag: &str) -> bool {
    let prefixes = [
        "proto:", "kind:", "node:", "ctx:", "actor:", "flow:", "route:", "file:", "risk:",
    ];
    prefixes.iter().any(|prefix| tag.starts_with(prefix))
}

/// Outside a run, a closed blocker releases its dependents whatever its outcome, except that an
/// expanded one must also be done.
pub fn is_ready(board: &Board, node: &Node) -> bool {
    if node.flow != Flow::Manual {
        return node.is_unstarted() && node.activity == Activity::Free;
    }
    let releases =
        |blocker: &Node| blocker.is_closed() && blocker.outcome != Some(Outcome::Expanded);
    node.status == Status::Open
        && node.has_tag(EXECUTABLE)
        && node.edges.unclosed_children.is_empty()
        && node
            .edges
            .waits_for
            .iter()
            .all(|&id| releases(board.node(id)))
}
