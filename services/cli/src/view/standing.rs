//! A node's stage or outcome, in its colour.

use subcrew_proto::{self as pb, Activity, Outcome, Stage, Word};

use crate::terminal::{Cell, Tone};

/// A node's stage, or its outcome once it has one.
pub fn standing(node: &pb::Node) -> Cell {
    match (node.outcome(), node.activity()) {
        (Outcome::Success, _) if node.no_change => (Tone::Good, "no change".into()),
        (Outcome::Success, _) => (Tone::Good, Outcome::Success.word()),
        (outcome @ (Outcome::Failure | Outcome::NeedsWork), _) => (Tone::Bad, outcome.word()),
        (outcome @ (Outcome::Skipped | Outcome::Expanded), _) => (Tone::Faint, outcome.word()),
        (_, Activity::Asking | Activity::BackingOff) => (Tone::Warning, node.stage().word()),
        _ if node.stage() == Stage::Pending => (Tone::Faint, node.stage().word()),
        _ => (Tone::Command, node.stage().word()),
    }
}
