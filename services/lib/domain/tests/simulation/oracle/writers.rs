//! Two tasks of a run never work at once on what may be the same file.

use subcrew_proto::{JobKind, event::Kind};

use super::{Deed, Oracle};
use crate::{plans::files_of, tally::Seen::TasksSideBySide};

impl Oracle {
    pub(super) fn watch_writers(&mut self, deed: &Deed) {
        let id = deed.id;
        let works = match deed.kind {
            Kind::JobRequested(job) => job.kind() != JobKind::HandOut,
            kind => matches!(kind, Kind::MergeAccepted(_)),
        };
        if !works || !self.nodes[id].is_task() {
            return;
        }
        let ours = &self.nodes[id].spec.files;
        for other in self.runs[deed.run]
            .nodes
            .iter()
            .filter(|&other| other != id)
        {
            let node = &self.nodes[other];
            if !node.is_under_way() {
                continue;
            }
            // A task that declares no files runs alone. One that waits for a person keeps only its files.
            let theirs = &node.spec.files;
            let alone = (ours.is_empty() || theirs.is_empty()) && !node.attempt.parked;
            assert!(
                !alone && files_of(ours) & files_of(theirs) == 0,
                "writers: {id} with {ours:?} works beside {other} with {theirs:?}"
            );
            self.tally.count_if(TasksSideBySide, !node.attempt.parked);
        }
    }
}
