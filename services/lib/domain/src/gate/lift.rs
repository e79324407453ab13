//! What a person does about a gate: lifts it, has the work changed, or allows classes beforehand.

use subcrew_analysis::risks::RiskClass;
use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, event::Kind};

use super::{
    open_classes,
    state::{Lift, Risk},
};
use crate::{
    ask::settle::settle_with,
    board::Flow,
    draft::{Decided, Draft, invalid},
    ids::NodeId,
    job::assignment,
    run::pause::check_not_ended,
    task::fix,
};

/// Allows classes for a whole run, and approves the open gates that have no other class.
pub fn allow(draft: &mut Draft, allow: &pb::AllowRisks) -> Decided {
    let run = draft.find_run(&allow.run)?;
    check_not_ended(&run)?;
    draft.allow_classes(run.id, &allow.classes)?;
    for &id in &run.lists.asks {
        let ask = draft.board.node(id).ask();
        if let Some(about) = ask
            .filter(|ask| ask.kind == AskKind::Gate)
            .and_then(|ask| ask.about)
            && open_classes(&draft.board, &draft.node(about)).is_empty()
        {
            settle_with(draft, &draft.node(id), Settlement::Approve, "", true)?;
        }
    }
    Ok(())
}

impl Draft {
    pub fn allow_classes(&mut self, run: NodeId, names: &[String]) -> Decided {
        let mut classes = Vec::new();
        for name in names {
            let lift = Lift::Class(RiskClass::parse(name).or_else(invalid)?);
            if !self.node(run).gates.lifted.contains(&lift) {
                classes.push(name.clone());
            }
        }
        match classes.is_empty() {
            true => Ok(()),
            false => self.emit(run, Kind::RisksAllowed(pb::RisksAllowed { classes })),
        }
    }

    /// `risks` are those that the approved ask showed. A gate before the node's start has none: the
    /// approval itself lifts the plan's classes.
    pub fn lift_gate(&mut self, id: NodeId, risks: &[Risk]) -> Decided {
        if risks.is_empty() {
            return Ok(());
        }
        let node = self.node(id);
        let commit = assignment::commit(&node, &self.run_of(id)).to_string();
        let risks = risks.iter().map(Into::into).collect();
        self.emit(id, Kind::GateLifted(pb::GateLifted { commit, risks }))?;
        match node.flow {
            Flow::Review(_) => self.close(id, Outcome::Success, ""),
            _ => self.close_if_no_change(id),
        }
    }

    /// A gate was denied with a text, which is now a ruling. A person asked for this round, so no
    /// limit bars it.
    pub fn request_changes(&mut self, id: NodeId, text: &str) -> Decided {
        let node = self.node(id);
        match node.flow {
            // Whether the ruling is enough is again a person's decision.
            _ if node.is_unstarted() => self.ask_at_gate(id),
            Flow::Review(_) => self.fix_findings(id, &format!("- HIGH {text}")),
            _ => {
                self.send_back(id, fix::new(pb::FixCause::Gate), None)?;
                self.next_round(id)
            }
        }
    }
}
