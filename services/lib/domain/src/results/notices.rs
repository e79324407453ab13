//! Warnings: what a run's owner should know, though nothing waits for it.

use subcrew_proto::{self as pb, NoticeKind, event::Kind};

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
    wording,
};

/// Past this many warnings, edits in the checkout are taken to be its owner's daily work.
const ENOUGH_WARNINGS: usize = 20;

impl Draft {
    pub fn take_notices(&mut self, id: NodeId, notices: &[pb::Notice]) -> Decided {
        for notice in notices {
            let is_routine = notice.kind() == NoticeKind::CheckoutChanged
                && self.run_of(id).warnings.len() >= ENOUGH_WARNINGS;
            if let Some(warning) = wording::notice(notice).filter(|_| !is_routine) {
                self.warn(id, warning)?;
            }
        }
        Ok(())
    }

    /// Says it once in a run.
    pub fn warn(&mut self, id: NodeId, warning: String) -> Decided {
        match self.run_of(id).warnings.contains(&warning) {
            true => Ok(()),
            false => self.emit(id, Kind::RunWarned(pb::RunWarned { warning })),
        }
    }
}
