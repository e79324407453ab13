//! What a node is called, and the state that it is in.

use subcrew_proto::{self as pb, Activity, Flow, Lens, Outcome, Stage, Tone, Verdict, Word};

/// "task 2", "the final review".
pub fn name(node: &pb::NodeLabel) -> String {
    match (node.flow(), node.lens()) {
        (Flow::Root, _) => "the run".into(),
        (Flow::FinalReview, Lens::Unspecified) => "the final review".into(),
        (Flow::FinalReview, lens) => format!("the final review of {}", lens.word()),
        (Flow::Join, _) => format!("the join {}", node.id),
        (Flow::Sync, _) => format!("the sync {}", node.id),
        (Flow::Ask, _) if node.key.is_empty() => format!("ask {}", node.id),
        _ if node.key.is_empty() => format!("task {}", node.id),
        _ => format!("task {}", node.key),
    }
}

/// "2 Store tags", or only the title of a node that has no key.
pub fn heading(node: &pb::Node) -> String {
    format!("{} {}", node.key, node.title).trim().into()
}

/// What commands accept for a node.
pub fn handle(node: &pb::Node) -> &str {
    match node.key.as_str() {
        "" => &node.id,
        key => key,
    }
}

/// A stage or an outcome in a sentence: "spec review", where JSON has `spec-review`.
pub fn label(value: impl Word) -> String {
    value.word().replace(['-', '_'], " ")
}

pub fn is_open(node: &pb::Node) -> bool {
    node.outcome() == Outcome::Unspecified
}

pub fn has_failed(node: &pb::Node) -> bool {
    matches!(node.outcome(), Outcome::Failure | Outcome::NeedsWork)
}

/// The part of a node's view that needs no other node. [`crate::run::fill_views`] adds the rest.
pub fn view(node: &pb::Node) -> pb::NodeView {
    let tone = match (node.outcome(), node.activity()) {
        (Outcome::Success, _) if node.verdict() == Verdict::Reject => Tone::Bad,
        (Outcome::Success, _) if node.verdict() == Verdict::Escalate => Tone::Warn,
        (Outcome::Success, _) => Tone::Good,
        (Outcome::Failure | Outcome::NeedsWork, _) => Tone::Bad,
        (Outcome::Skipped | Outcome::Expanded, _) => Tone::Idle,
        (Outcome::Unspecified, Activity::Asking | Activity::BackingOff) => Tone::Warn,
        (Outcome::Unspecified, _) if node.stage() == Stage::Pending => Tone::Idle,
        (Outcome::Unspecified, _) => Tone::Busy,
    };
    pb::NodeView {
        tone: tone.into(),
        stage: label(node.stage()),
        evidence: node
            .evidence
            .iter()
            .flat_map(crate::evidence::lines)
            .collect(),
        state: match node.outcome() {
            Outcome::Unspecified => label(node.stage()),
            Outcome::Success if node.verdict() == Verdict::Reject => "rejected".into(),
            Outcome::Success if node.verdict() == Verdict::Escalate => "escalated".into(),
            Outcome::Success if node.no_change => "no change".into(),
            outcome => label(outcome),
        },
        ..Default::default()
    }
}
