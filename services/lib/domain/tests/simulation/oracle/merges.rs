//! What is merged has passed the check and then both reviews, and every head has passed the check.

use subcrew_proto::{self as pb, Outcome, ReviewKind, StuckCause, event::Kind};

use super::{Deed, Oracle, Run};
use crate::{
    git,
    results::{DONE, NO_CHANGE, approval, split_risk},
    tally::Seen::*,
};

impl Run {
    pub(super) fn note_check(&mut self, check: &Option<pb::CheckResult>) {
        let green = check.iter().filter(|check| check.passed);
        let trees = green.map(|check| check.output_blob.clone());
        self.green_trees.extend(trees);
    }

    fn is_green(&self, commit: &str) -> bool {
        !self.has_check || self.green_trees.contains(&git::tree(commit))
    }
}

impl Oracle {
    pub(super) fn watch_merges(&mut self, deed: &Deed) {
        let id = deed.id;
        match deed.kind {
            Kind::ImplementerReplied(replied) => {
                let (attempt, work) = (&mut self.node(id).attempt, replied.work.clone().unwrap());
                let is_sound = work.descends_from_base && work.markers.is_empty();
                let is_finished = match split_risk(&replied.reply).1 {
                    NO_CHANGE => true,
                    _ if !replied.by_person.is_empty() => true,
                    DONE if work.tree != work.base_tree || attempt.may_change_nothing => true,
                    // Work that only the check has refused stays finished, whatever is said of it.
                    _ => attempt.red_tree == work.tree,
                };
                attempt.work = Some(work).filter(|_| is_sound && is_finished);
                attempt.approvals.clear();
            }
            Kind::AskOpened(ask) if ask.cause() == StuckCause::NoChange => {
                self.node(&ask.about).attempt.may_change_nothing = true;
            }
            Kind::WorkSubmitted(_) => self.node(id).attempt.approvals.clear(),
            Kind::NoChangeConfirmed(_) => self.confirm_no_change(id),
            Kind::CheckFinished(check) if id != deed.run => {
                self.run(deed.run).note_check(&check.result)
            }
            Kind::ReviewFinished(review) if !review.merged => self.review(deed, review),
            Kind::FixNeeded(needed) => {
                let attempt = &mut self.node(id).attempt;
                attempt.approvals.clear();
                if let Some(red) = needed.fix.as_ref().unwrap().checks.last() {
                    attempt.red_tree.clone_from(&red.output_blob);
                }
            }
            Kind::MergeFailed(failed) => self.tally.count_if(BatchRed, failed.others > 0),
            Kind::MergeAccepted(merge) => self.merge(deed, merge),
            Kind::NodeClosed(closed) => {
                let node = self.node(id);
                let is_approved = node.spec.origin() == pb::Origin::Review
                    && node.attempt.approvals == [ReviewKind::Spec, ReviewKind::Quality];
                let is_met = node.merged || node.needs_no_change || is_approved;
                assert!(
                    !node.is_task() || is_met == (closed.outcome() == Outcome::Success),
                    "merges: {id} succeeded with no merge, or was merged with no success"
                );
                self.tally.count_if(BranchApproved, is_approved);
            }
            _ => {}
        }
    }

    fn review(&mut self, deed: &Deed, review: &pb::ReviewFinished) {
        let (id, kind) = (deed.id, review.kind());
        let is_void = !review.void_reason.is_empty();
        self.tally.count_if(VoidReview, is_void);
        let (node, run) = (&self.nodes[id], &self.runs[deed.run]);
        let commit = match (kind, &node.attempt.work) {
            (ReviewKind::Final | ReviewKind::Join, _) => &review.commit,
            (_, Some(work)) => &work.commit,
            (_, None) => panic!("approvals: {id} was reviewed with no finished work"),
        };
        assert!(run.is_green(commit), "check: {id} was reviewed unchecked");
        let is_empty = node
            .attempt
            .work
            .as_ref()
            .is_some_and(|work| work.tree == work.base_tree);
        let is_sound =
            |cited: &pb::Citation| cited.exists && (cited.in_change || is_empty) && !cited.unread;
        let says_so = split_risk(&review.reply).1 == approval(kind, commit);
        let approves = says_so && review.citations.iter().any(is_sound);
        if !approves {
            return;
        }
        let attempt = &mut self.node(id).attempt;
        attempt.approvals.push(kind);
        if kind == ReviewKind::Final {
            let approvals = &mut self.run(deed.run).final_approvals;
            approvals.insert((review.lens, review.commit.clone()));
        }
    }

    fn confirm_no_change(&mut self, id: &str) {
        self.tally.count(NoChangeConfirmed);
        let node = self.node(id);
        node.needs_no_change = true;
        let (approvals, work) = (&node.attempt.approvals, node.attempt.work.as_ref());
        assert!(
            *approvals == [ReviewKind::Spec]
                && work.is_some_and(|work| work.tree == work.base_tree),
            "approvals: {id} closed as needing no change, with a change or the approvals {approvals:?}"
        );
    }

    fn merge(&mut self, deed: &Deed, merge: &pb::MergeAccepted) {
        self.tally.count(Merge);
        let in_a_batch = !merge.checked_with.is_empty();
        self.tally.count_if(BatchMerged, in_a_batch);
        let (id, node) = (deed.id, self.node(deed.id));
        assert!(!node.merged, "merges: {id} was merged twice");
        node.merged = true;
        let approvals = &node.attempt.approvals;
        assert!(
            *approvals == [ReviewKind::Spec, ReviewKind::Quality],
            "approvals: {id} was merged with the approvals {approvals:?}"
        );
        let approved = node.attempt.work.as_ref().unwrap().commit.clone();
        let run = self.run(deed.run);
        assert!(
            run.ending.is_none(),
            "merges: {id} came after its run's end"
        );
        assert!(
            merge.commit == git::merge(&run.head, &approved),
            "merges: that of {id} is not of the head and the approved commit"
        );
        run.head.clone_from(&merge.commit);
        run.note_check(&merge.check);
        if !merge.base.is_empty() {
            (run.base, run.has_red_base) = (merge.base.clone(), false);
            self.tally.count(SyncTaskMerged);
        }
    }

    pub(super) fn check_heads(&self) {
        for (id, run) in &self.runs {
            assert!(
                [&run.base, &run.head_before_new_check].contains(&&run.head)
                    || run.is_green(&run.head),
                "check: the head of {id} has not passed it"
            );
        }
    }
}
