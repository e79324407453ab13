//! No work starts on a plan or a shown risk, and no risky work is merged, without a person's word.

use std::iter;

use subcrew_proto::{self as pb, AskKind, JobKind, Settlement, event::Kind};

use super::{Deed, Oracle};
use crate::tally::Seen::*;

impl Oracle {
    pub(super) fn watch_gates(&mut self, deed: &Deed) {
        let id = deed.id;
        let is_a_persons = || assert!(deed.is_a_persons(), "gates: {} decided on {id}", deed.actor);
        match deed.kind {
            Kind::AskOpened(ask) => self.tally.count(match ask.kind() {
                AskKind::Plan => PlanAsk,
                AskKind::Question => QuestionAsk,
                AskKind::Budget => BudgetAsk,
                AskKind::Gate if self.nodes[&ask.about].attempt.started => GateAfterReview,
                AskKind::Gate => GateBeforeStart,
                _ => StuckAsk,
            }),
            Kind::AskSettled(settled) => {
                is_a_persons();
                self.settle(id, settled.settlement());
            }
            Kind::RisksAllowed(allowed) => {
                is_a_persons();
                self.run(id).allowed.extend(allowed.classes.clone());
            }
            Kind::PlanAccepted(accepted) => {
                let started = &self.run(id).started;
                if accepted.seen || !started.accept_plan && started.review.is_none() {
                    is_a_persons();
                }
                self.run(id).accepted = true;
                for shown in self.runs[id].nodes.iter().filter(|_| accepted.seen) {
                    let node = self.nodes.get_mut(shown).unwrap();
                    node.lifted.extend(node.spec.risks.clone());
                }
            }
            Kind::JobRequested(request) => self.check_start(deed, request),
            Kind::MergeAccepted(_) => self.check_merge(id),
            _ => {}
        }
    }

    fn settle(&mut self, id: &str, how: Settlement) {
        self.tally.count(match how {
            Settlement::Approve => Approved,
            Settlement::Answer => Answered,
            _ => Denied,
        });
        let Some(ask) = self.asks.get(id) else {
            panic!("gates: {id} was settled when it was not open");
        };
        let node = self.nodes.get_mut(&ask.about).unwrap();
        let shows = |class: &str| ask.risks.iter().any(|shown| shown == class);
        match (ask.kind(), how, &node.attempt.work) {
            (AskKind::Gate, Settlement::Approve, _) if !node.attempt.started => {
                node.lifted.extend(ask.risks.clone());
            }
            (AskKind::Gate, Settlement::Approve, Some(work)) if shows("migration") => {
                node.let_through.insert(work.diff_blob.clone());
            }
            _ => {}
        }
    }

    /// A part has what a person has let through for its whole.
    fn is_lifted(&self, id: &str, class: &str) -> bool {
        let node = &self.nodes[id];
        let mut wholes = iter::successors(Some(node), |node| self.nodes.get(&node.spec.parent));
        self.runs[&node.run].allowed.contains(class)
            || wholes.any(|whole| whole.lifted.contains(class))
    }

    fn check_start(&self, deed: &Deed, request: &pb::JobRequested) {
        let id = deed.id;
        assert!(
            request.kind() != JobKind::Implement || self.runs[deed.run].accepted,
            "gates: {id} started before its plan was accepted"
        );
        for class in &self.nodes[id].spec.risks {
            assert!(
                self.is_lifted(id, class),
                "gates: {id} started, and nobody let `{class}` through"
            );
        }
    }

    fn check_merge(&mut self, id: &str) {
        let node = &self.nodes[id];
        let path = &*node.attempt.work.as_ref().unwrap().diff_blob;
        if path.starts_with("migrations/") {
            assert!(
                node.let_through.contains(path) || self.is_lifted(id, "migration"),
                "gates: {id} was merged, and nobody let `{path}` through"
            );
            self.tally.count(RiskMerged);
        }
    }
}
