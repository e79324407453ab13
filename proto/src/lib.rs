//! The messages of subcrew's log, queues and gRPC API, generated from `subcrew/v1/*.proto`.
//!
//! Its only rules are two tables that every side reads: job kinds, and what an ask offers.
//! It has no I/O unless the `grpc` feature adds the client and server.

mod acts;
mod forge;
mod jobs;
mod names;
mod offers;

#[allow(clippy::all, clippy::unwrap_used)]
mod generated {
    include!(concat!(env!("OUT_DIR"), "/subcrew.v1.rs"));
    include!(concat!(env!("OUT_DIR"), "/json.rs"));
}

pub use acts::Act;
pub use generated::*;
pub use jobs::Pool;
pub use names::Word;
pub use offers::{Effect, Offers};

/// The metadata key of a status which says that a reference fits several nodes.
pub const AMBIGUOUS: &str = "subcrew-ambiguous";

/// The encoded file descriptors, for gRPC reflection.
pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));

/// A node's priority, from 1 to 5, where 0 stands for the usual one.
pub const fn priority_or_usual(priority: u32) -> u32 {
    if priority == 0 { 3 } else { priority }
}

/// The largest gRPC message, in either direction.
pub const MAX_MESSAGE_BYTES: usize = 128 << 20;

/// Where a hand-over's commit has its [`HandOver`], as JSON.
pub const HAND_OVER_FILE: &str = ".subcrew/handoff.json";
/// The largest such file.
pub const MAX_HAND_OVER_BYTES: usize = 64 << 20;
/// Where a hand-over's commit, or that of a task's hand-off, has its note for people.
pub const HAND_OVER_NOTE: &str = ".subcrew/HANDOFF.md";

impl Config {
    /// The agent that holds `role`.
    pub fn agent(&self, role: Role) -> Option<&Agent> {
        (self.agents.iter()).find(|agent| agent.role() == role && !agent.is_fallback)
    }

    /// The agent that holds `role` while that one is rate-limited or down.
    pub fn fallback(&self, role: Role) -> Option<&Agent> {
        (self.agents.iter()).find(|agent| agent.role() == role && agent.is_fallback)
    }
}

impl Evidence {
    /// As JSON has it.
    pub fn new_tests_word(&self) -> Option<&'static str> {
        Some(match self.new_tests.as_ref()?.passed {
            true => "pass-without-code",
            false => "fail-without-code",
        })
    }

    pub fn old_tests_word(&self) -> Option<&'static str> {
        Some(match self.old_tests.as_ref()?.passed {
            true => "pass",
            false => "fail",
        })
    }
}

impl Program {
    /// Every kind of agent.
    pub fn all() -> impl Iterator<Item = Program> {
        (1..).map_while(|number| Program::try_from(number).ok())
    }
}

impl Finding {
    /// The reviewer's words, led by the severity unless they name it.
    pub fn line(&self) -> String {
        match self.names_severity {
            true => self.text.clone(),
            false => format!("{} {}", self.severity().word().to_uppercase(), self.text),
        }
    }
}

impl RunStarted {
    /// The branch that the run's base was on. Empty: none.
    pub fn branch(&self) -> &str {
        match &self.source {
            Some(source) if self.base_branch.is_empty() => &source.branch,
            _ => &self.base_branch,
        }
    }

    /// The stages of the run's tasks, also for a run that did not record them.
    pub fn task_stages(&self) -> Vec<Stage> {
        use Stage::{Check, Gate, Implement, Merge, QualityReview, SpecReview};
        match self.stages.is_empty() {
            // Old logs mean this list, so a new stage never goes here.
            true => vec![Implement, Check, SpecReview, QualityReview, Gate, Merge],
            false => self.stages().collect(),
        }
    }
}

impl MergeAccepted {
    pub fn second_parent(&self) -> &str {
        match self.base.as_str() {
            "" => &self.reviewed,
            base => base,
        }
    }
}

impl RunState {
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Cancelled)
    }
}

impl Unsaved {
    pub fn is_secret(&self) -> bool {
        matches!(
            self.cause(),
            UnsavedCause::Secret | UnsavedCause::SecretInHistory
        )
    }
}

impl JobEnded {
    /// What the job used, less what [`UsageRecorded`] events have told already.
    pub fn unrecorded_usage(&self) -> Usage {
        let usage = self.usage.unwrap_or_default();
        match self.usage_recorded {
            true => Usage {
                duration_ms: usage.duration_ms,
                ..Usage::default()
            },
            false => usage,
        }
    }
}

impl Setback {
    pub fn new(kind: SetbackKind, words: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            words: words.into(),
            ..Self::default()
        }
    }
}

impl From<report::Result> for Report {
    fn from(result: report::Result) -> Self {
        Self {
            result: Some(result),
            ..Self::default()
        }
    }
}
