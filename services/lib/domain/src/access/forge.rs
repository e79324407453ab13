//! The forge service reads its work and reports on it. It can settle no ask and lift no gate.

use subcrew_proto::{self as pb, RefusalCode, command::Kind};

use crate::draft::{Decided, refusal};

/// The command to decide for one that the forge service has sent.
pub fn from_forge(command: pb::Command) -> Decided<pb::Command> {
    match &command.kind {
        Some(Kind::ReadForgeWork(_) | Kind::ForgeReport(_)) => Ok(pb::Command {
            project: command.project,
            // Under the id of another's command, it would make that one look like a repeat.
            id: format!("forge:{}", command.id),
            actor: "forge".into(),
            kind: command.kind,
            ..Default::default()
        }),
        _ => Err(refusal(
            RefusalCode::OutOfScope,
            "the forge service may only read its work and report on it",
        )),
    }
}
