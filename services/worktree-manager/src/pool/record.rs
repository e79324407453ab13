//! What is on disk about a worktree. Fields may be added, with a default, and never changed.

use serde::{Deserialize, Serialize};
use subcrew_proto::UnsavedCause;

use crate::{
    assignment::Holder,
    names::Sha,
    worktree::{Origin, Scope, Snapshot},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    /// Who has the worktree, or had it last.
    pub holder: Holder,
    /// It is kept for the holder's node, as long as the pool has room.
    pub pinned: bool,
    /// Absent while the worktree is being prepared, and in a worktree for checks.
    pub turn: Option<TurnState>,
    /// Present in a worktree for checks, which no agent ever gets.
    #[serde(default)]
    pub checks: Option<Checks>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checks {
    /// The commit whose check was the last to write to the caches, if that check ran to its end.
    pub last: Option<Sha>,
    /// The task's commit whose tests or code `last` mixed with its base's. The two are trusted together.
    #[serde(default)]
    pub made_from: Option<Sha>,
}

/// The agent's turn that has the worktree, or had it last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnState {
    pub phase: Phase,
    pub origin: Origin,
    pub role: Role,
    /// Where `HEAD` was when the turn ended.
    #[serde(default)]
    pub left_at: Option<Sha>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Phase {
    /// An agent may be at work, and an implementer's work is not saved.
    Leased,
    /// The manager took it back, and saved the work. The runner may still come to release it.
    Reclaimed,
    Released,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Role {
    Implementer(Box<Implementer>),
    /// A reviewer, the planner or a researcher.
    #[serde(rename = "Reviewer")]
    Reader {
        tree_changed: bool,
        /// The sandbox keeps the agent from writing, and no person has changed the worktree either.
        #[serde(default)]
        read_only: bool,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Implementer {
    pub base: Sha,
    pub recovered: bool,
    pub failed_setup: Option<FailedSetup>,
    /// The last one of this worktree since it was reset.
    pub snapshot: Option<Snapshot>,
    #[serde(default)]
    pub scope: Scope,
    /// The turn builds on what a person did here.
    #[serde(default)]
    pub changed_by_hand: bool,
    /// The last of the task's work that the remote has.
    #[serde(default)]
    pub pushed: Option<Sha>,
}

/// Its output is in a file beside the record.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FailedSetup {
    pub ending: String,
    pub duration_ms: u32,
}

impl TurnState {
    pub fn new(origin: Origin, role: Role) -> Self {
        Self {
            phase: Phase::Leased,
            origin,
            role,
            left_at: None,
        }
    }

    /// The files and folders that were left out of its commit for their size.
    pub fn too_large(&self) -> Vec<&str> {
        self.left_out(UnsavedCause::TooLarge)
    }

    /// Some of its work is only in the worktree, in files that hold a secret, or because the remote refuses it.
    pub fn has_withheld_files(&self) -> bool {
        !self.left_out(UnsavedCause::Secret).is_empty() || self.refused().is_some()
    }

    /// If the remote refuses its work: the commit that the remote does have, and the one that it refuses.
    pub fn refused(&self) -> Option<(&Sha, &Sha)> {
        let Role::Implementer(implementer) = &self.role else {
            return None;
        };
        let snapshot = implementer
            .snapshot
            .as_ref()
            .filter(|it| it.refusal.is_some())?;
        Some((implementer.pushed.as_ref()?, &snapshot.commit))
    }

    fn left_out(&self, cause: UnsavedCause) -> Vec<&str> {
        let Role::Implementer(implementer) = &self.role else {
            return Vec::new();
        };
        let unsaved = implementer.snapshot.iter().flat_map(|it| &it.unsaved);
        let files = unsaved.filter(|it| it.cause() == cause);
        files.map(|it| it.path.as_str()).collect()
    }
}

impl Record {
    /// For an agent's worktree.
    pub fn pinned(holder: &Holder, turn: Option<TurnState>) -> Self {
        Self {
            holder: holder.clone(),
            pinned: true,
            turn,
            checks: None,
        }
    }

    pub fn is_for_agents_of(&self, holder: &Holder) -> bool {
        self.checks.is_none() && self.holder.is_for_node_of(holder)
    }

    pub fn is_leased(&self) -> bool {
        self.turn.as_ref().is_some_and(|t| t.phase == Phase::Leased)
    }
}
