//! Retries make no red tree green, and the base's failure costs a task one fix.

use subcrew_proto::{self as pb, FixCause, StuckCause, event::Kind};

use super::{Deed, Oracle};
use crate::{git, results::OF_THE_BASE, tally::Seen::*};

/// A task's checks since it last waited for a person.
#[derive(Default)]
pub struct Checks {
    /// The tree that was last checked, and how often in a row it has passed and failed.
    tree: String,
    passes: u32,
    failures: u32,
    fixes_for_the_base: u32,
}

impl Checks {
    fn count(&mut self, result: &pb::CheckResult) {
        if self.tree != result.output_blob {
            (self.tree, self.passes, self.failures) = (result.output_blob.clone(), 0, 0);
        }
        self.passes += u32::from(result.passed);
        self.failures += u32::from(!result.passed);
    }
}

impl Oracle {
    pub(super) fn watch_checks(&mut self, deed: &Deed) {
        let id = deed.id;
        match deed.kind {
            Kind::CheckFlaked(_) => self.tally.count(Flake),
            Kind::AskOpened(ask) => {
                self.tally
                    .count_if(RedBaseAsk, ask.cause() == StuckCause::RedBase);
                self.node(&ask.about).attempt.checks = Checks::default();
            }
            Kind::CheckFinished(check) if id == deed.run => {
                let result = check.result.as_ref().unwrap();
                let is_the_bases = result.output_blob == git::tree(&self.run(id).base);
                assert!(is_the_bases, "check: {id} took another commit for its base");
                self.run(id).has_red_base = result.fingerprint == OF_THE_BASE;
            }
            // Work that comes between two checks of a tree ends their row, even if it is never checked.
            Kind::ImplementerReplied(pb::ImplementerReplied {
                work: Some(work), ..
            }) => {
                let checks = &mut self.node(id).attempt.checks;
                if checks.tree != work.tree {
                    checks.tree.clear();
                }
            }
            Kind::WorkSubmitted(work) => {
                let checks = &mut self.node(id).attempt.checks;
                if checks.tree != git::tree(&work.commit) {
                    checks.tree.clear();
                }
            }
            Kind::CheckRepeated(check) => {
                self.node(id)
                    .attempt
                    .checks
                    .count(check.result.as_ref().unwrap());
            }
            Kind::CheckFinished(pb::CheckFinished {
                result: Some(result),
                reused: false,
                ..
            }) => {
                let checks = &mut self.node(id).attempt.checks;
                checks.count(result);
                assert!(
                    !result.passed || checks.passes >= checks.failures,
                    "check: {id} counts as green, and has failed more often than it has passed"
                );
            }
            Kind::FixNeeded(needed) if !deed.is_a_persons() => self.send_back(deed, needed),
            _ => {}
        }
    }

    fn send_back(&mut self, deed: &Deed, needed: &pb::FixNeeded) {
        let (id, fix) = (deed.id, needed.fix.as_ref().unwrap());
        self.tally
            .count_if(BaseMended, fix.cause() == FixCause::MendedBase);
        let run = &self.runs[deed.run];
        let is_on_the_base = self.nodes[id].attempt.base == run.base;
        let base_is_red = run.has_red_base && run.head == run.base && is_on_the_base;
        let checks = &mut self.node(id).attempt.checks;
        if !needed.base.is_empty() {
            checks.tree.clear();
        }
        if fix.cause() == FixCause::RedCheck {
            checks.fixes_for_the_base +=
                u32::from(base_is_red && fix.checks[0].fingerprint == OF_THE_BASE);
            assert!(
                checks.fixes_for_the_base <= 1,
                "limits: {id} got a second fix for the base's failure"
            );
        }
    }
}
