//! What a person says reaches the work before it is merged. Only a person amends or takes, no agent
//! works on a task that is taken, and nothing that is merged is done again.

use subcrew_proto::{self as pb, JobKind, Origin, Role, StuckCause, event::Kind};

use super::{Deed, Oracle};
use crate::{git, tally::Seen::*};

/// What people have done to a task under way.
#[derive(Default)]
pub struct ByHand {
    /// It has had a ruling or a new brief since its last turn began, or since its last reply.
    unheard: bool,
    unanswered: bool,
    is_taken: bool,
    wrote_its_work: bool,
}

impl Oracle {
    pub(super) fn watch_steering(&mut self, deed: &Deed) {
        let id = deed.id;
        let is_a_persons = || assert!(deed.is_a_persons(), "steering: {} changed {id}", deed.actor);
        match deed.kind {
            Kind::RulingGiven(given) => {
                self.tally.count(Told);
                assert!(
                    given.by_agent || deed.is_a_persons(),
                    "steering: an agent ruled on {id}"
                );
                self.tell(id);
            }
            Kind::TaskAmended(amended) => {
                is_a_persons();
                let node = self.node(id);
                let is_new = (&node.spec.body, &node.spec.brief_blob)
                    != (&amended.body, &amended.brief_blob);
                node.attempt.parked |= node.is_under_way() && node.spec.files != amended.files;
                (node.spec.files, node.spec.risks) = (amended.files.clone(), amended.risks.clone());
                (node.spec.body, node.spec.brief_blob) =
                    (amended.body.clone(), amended.brief_blob.clone());
                if is_new && node.is_under_way() {
                    self.tally.count(BriefChanged);
                    self.tell(id);
                }
            }
            Kind::RunAmended(_) => {
                is_a_persons();
                self.tally.count(Amended);
            }
            Kind::ConfigChanged(changed) => {
                is_a_persons();
                self.change_config(id, changed.config.as_ref().unwrap());
            }
            Kind::NodeCreated(node) => self
                .tally
                .count_if(Revised, node.origin() == Origin::Revision),
            Kind::NodeReopened(_) => {
                let node = self.node(id);
                assert!(
                    !node.merged && !node.needs_no_change,
                    "steering: {id} is done again"
                );
            }
            Kind::TaskTaken(_) => {
                is_a_persons();
                self.tally.count(Taken);
                let attempt = &mut self.node(id).attempt;
                (attempt.by_hand.is_taken, attempt.parked) = (true, true);
                attempt.checks = Default::default();
            }
            Kind::WorkHandedIn(handed) => {
                let attempt = &mut self.node(id).attempt;
                attempt.by_hand.unheard &= handed.by.is_empty();
                attempt.checks = Default::default();
            }
            Kind::AskOpened(ask) if ask.cause() == StuckCause::Taken => {
                self.node(&ask.about).attempt.by_hand.is_taken = true;
            }
            Kind::NodeClosed(_) => {
                let ask = self
                    .asks
                    .get(id)
                    .filter(|ask| ask.cause() == StuckCause::Taken);
                if let Some(about) = ask.map(|ask| ask.about.clone()) {
                    self.node(&about).attempt.by_hand.is_taken = false;
                }
            }
            Kind::JobRequested(job) if job.kind() == JobKind::Implement => {
                let is_taken = self.node(id).attempt.by_hand.is_taken;
                assert!(
                    !is_taken,
                    "steering: an agent got {id}, which a person has taken"
                );
                let only_reviews = self.run(deed.run).started.review.is_some();
                assert!(
                    !only_reviews,
                    "steering: an agent got {id}, which is only to be reviewed"
                );
            }
            Kind::JobClaimed(claim) if claim.role() == Role::Implementer => {
                self.node(id).attempt.by_hand.unheard = false;
            }
            Kind::ImplementerReplied(replied) => {
                let node = self.node(id);
                node.last_work.clone_from(&replied.work);
                let by_hand = &mut node.attempt.by_hand;
                by_hand.unanswered = by_hand.unheard;
                by_hand.wrote_its_work = !replied.by_person.is_empty();
            }
            Kind::MergeAccepted(_) | Kind::NoChangeConfirmed(_) => {
                let by_hand = &self.nodes[id].attempt.by_hand;
                assert!(
                    !by_hand.unanswered,
                    "steering: {id} got through without hearing what it was told"
                );
                self.tally.count_if(MergedByHand, by_hand.wrote_its_work);
            }
            Kind::BaseSynced(synced) => self.sync(deed.run, synced),
            _ => {}
        }
    }

    fn tell(&mut self, id: &str) {
        let node = self.node(id);
        if node.is_under_way() {
            (
                node.attempt.by_hand.unheard,
                node.attempt.by_hand.unanswered,
            ) = (true, true);
            node.attempt.checks = Default::default();
            self.tally.count(ToldUnderWay);
        }
        for child in self.nodes[id].children.clone() {
            self.tell(&child);
        }
    }

    fn change_config(&mut self, id: &str, config: &pb::Config) {
        let run = self.runs.get_mut(id).unwrap();
        let old = run.started.config.replace(config.clone()).unwrap();
        (run.limits, run.has_check) = (config.limits.unwrap(), !config.check.is_empty());
        if old.limits.unwrap().spend_usd != run.limits.spend_usd {
            run.cap_usd = run.limits.spend_usd;
        }
        run.has_red_base = false;
        if old.check != config.check {
            self.tally.count(CheckChanged);
            run.green_trees.clear();
            run.head_before_new_check.clone_from(&run.head);
        }
        for node in &run.nodes {
            self.nodes.get_mut(node).unwrap().attempt.crashes = 0;
        }
    }

    fn sync(&mut self, id: &str, synced: &pb::BaseSynced) {
        self.tally
            .count_if(Synced, synced.commit != synced.previous_head);
        let run = self.run(id);
        assert!(
            run.head == synced.previous_head && synced.tree == git::tree(&synced.commit),
            "merges: the sync of {id} is not built on its head"
        );
        let approvals = run.final_approvals.clone().into_iter();
        let approvals = approvals.filter(|(_, commit)| *commit == synced.previous_head);
        (run.final_approvals).extend(approvals.map(|(lens, _)| (lens, synced.commit.clone())));
        if run.published == run.base && synced.commit == synced.base {
            run.published.clone_from(&synced.base);
        }
        run.has_red_base &= run.base == synced.base;
        (run.base, run.head) = (synced.base.clone(), synced.commit.clone());
        run.note_check(&synced.check);
    }
}
