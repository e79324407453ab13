//! Warnings: what a run's owner should know, though nothing waits for it.

use subcrew_proto::{self as pb, NoticeKind, event::Kind};
use subcrew_view::warning;

use crate::{
    draft::{Decided, Draft},
    ids::NodeId,
};

/// Past this many warnings, edits in the checkout are taken to be its owner's daily work.
const ENOUGH_WARNINGS: usize = 20;

impl Draft {
    pub fn record_notices(&mut self, id: NodeId, notices: &[pb::Notice]) -> Decided {
        for notice in notices {
            let names = &notice.names;
            match notice.kind() {
                NoticeKind::ProjectHosts => self.record_project_hosts(id, names)?,
                NoticeKind::CheckoutChanged
                    if self.run_of(id).warnings.len() >= ENOUGH_WARNINGS => {}
                NoticeKind::CheckoutChanged => self.warn(id, warning::checkout_changed(names))?,
                NoticeKind::BranchesMoved => self.warn(id, warning::branches_moved(names))?,
                NoticeKind::WorkSetAside => self.warn(id, warning::set_aside(names))?,
                NoticeKind::WorktreeDamaged => self.warn(id, warning::worktree_damaged(names))?,
                NoticeKind::FormatFailed => self.warn(id, warning::format_failed(names))?,
                NoticeKind::HookRefused => {
                    let task = subcrew_view::node::name(&self.node(id).label());
                    self.warn(id, warning::hook_refused(&task, names))?
                }
                NoticeKind::RefusedHosts
                | NoticeKind::UnreadablePaths
                | NoticeKind::UnwritablePaths
                | NoticeKind::WithheldVariables
                | NoticeKind::Unspecified => {}
            }
        }
        self.record_blocked(id, notices)
    }

    /// Says it once in a run.
    pub fn warn(&mut self, id: NodeId, warning: String) -> Decided {
        match self.run_of(id).warnings.contains(&warning) {
            true => Ok(()),
            false => self.emit(id, Kind::RunWarned(pb::RunWarned { warning })),
        }
    }
}
