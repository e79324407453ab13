//! A risk that any agent raised stands until a person has read its words and lifted it.

use std::iter;

use subcrew_proto::{Advice, AskKind, Outcome, RunState, Settlement, Verdict, event::Kind};

use super::{Deed, Oracle};
use crate::{
    results::{FLAGGED, split_risk},
    tally::Seen::{self, *},
};

impl Oracle {
    pub(super) fn watch_risks(&mut self, deed: &Deed) {
        let (id, run) = (deed.id, deed.run);
        match deed.kind {
            Kind::ImplementerReplied(replied) => self.hear(id, &replied.reply, RiskOfImplementer),
            Kind::ReviewFinished(review) if !review.merged => {
                let kind = match review.verdict() {
                    _ if !review.void_reason.is_empty() => RiskOfVoidReview,
                    Verdict::Approve if review.lens != 0 => RiskOfLens,
                    Verdict::Approve => RiskOfApproval,
                    _ => RiskOfObjection,
                };
                self.hear(id, &review.reply, kind);
            }
            Kind::Consulted(reply) if reply.reply.ends_with("ANSWERED") => {
                let has_ruled = reply.advice() == Advice::Answered;
                let is_risky = split_risk(&reply.reply).0.is_some();
                assert!(
                    !has_ruled || !is_risky || self.runs[run].allowed.contains(FLAGGED),
                    "risks: the planner has ruled on a risk of {id}"
                );
                self.tally.count_if(PlannerRuled, has_ruled);
                self.hear(id, &reply.reply, RiskOfPlanner);
            }
            Kind::AskSettled(settled) if settled.settlement() == Settlement::Approve => {
                let ask = Some(&self.asks[id]).filter(|ask| ask.kind() == AskKind::Gate);
                let shown = ask.map_or("", |ask| &ask.question);
                for node in self.nodes.values_mut() {
                    node.raised.retain(|words| !shown.contains(words));
                }
            }
            Kind::NodeReopened(_) => {
                let has_risks = !self.nodes[id].raised.is_empty();
                self.tally.count_if(RetriedWithRisk, has_risks);
            }
            Kind::MergeAccepted(_) | Kind::NoChangeConfirmed(_) => {
                let whole = |id: &&str| Some(&*self.nodes.get(*id)?.spec.parent);
                let wholes = iter::successors(Some(id), whole);
                self.check_lifted(run, wholes, &format!("{id} got through"));
            }
            Kind::RunEnding(ending) if ending.state() == RunState::Succeeded => {
                let state = &self.runs[run];
                let nodes = state.nodes.iter().filter(|&id| {
                    let node = &self.nodes[id];
                    let is_dropped = node.is_task() && node.outcome == Some(Outcome::Skipped);
                    !is_dropped && state.head != state.base
                });
                self.check_lifted(run, nodes.map(String::as_str), &format!("{run} succeeded"));
            }
            _ => {}
        }
    }

    fn hear(&mut self, id: &str, reply: &str, kind: Seen) {
        if let (Some(risk), _) = split_risk(reply) {
            self.tally.count(kind);
            self.node(id).raised.insert(risk.into());
        }
    }

    fn check_lifted<'a>(&self, run: &str, nodes: impl Iterator<Item = &'a str>, what: &str) {
        let nodes = nodes.filter_map(|id| self.nodes.get(id));
        let standing = Vec::from_iter(nodes.flat_map(|node| &node.raised));
        assert!(
            standing.is_empty() || self.runs[run].allowed.contains(FLAGGED),
            "risks: {what}, and nobody lifted {standing:?}"
        );
    }
}
