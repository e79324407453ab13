//! How enum values are spelled in JSON, configuration, variables and text.

use crate::{
    Activity, Advice, AskKind, Disposal, Errand, FixCause, Flow, History, ImplementerStatus,
    JobKind, Lens, Link, Occasion, Outcome, Program, ReviewKind, Role, RunState, SetbackKind,
    Settlement, Severity, Stage, Status, StuckCause, TaskChangeKind, Tier, TokenRole, Verdict,
};
use crate::{FeedbackKind, ForgeFaultCause, PullRequestState};

/// An enum value as people and scripts see it: `STAGE_SPEC_REVIEW` is `spec-review`.
pub trait Word: Copy {
    fn word(self) -> String;
}

macro_rules! words {
    ($($name:ident without $prefix:literal joined by $joint:literal,)*) => {$(
        impl Word for $name {
            fn word(self) -> String {
                self.as_str_name()[$prefix.len()..].to_lowercase().replace('_', $joint)
            }
        }
    )*};
}

words! {
    Activity without "ACTIVITY_" joined by "-",
    AskKind without "ASK_KIND_" joined by "-",
    Advice without "ADVICE_" joined by "_",
    FixCause without "FIX_CAUSE_" joined by "-",
    Disposal without "DISPOSAL_" joined by "-",
    Errand without "ERRAND_" joined by "-",
    FeedbackKind without "FEEDBACK_KIND_" joined by "-",
    ForgeFaultCause without "FORGE_FAULT_CAUSE_" joined by "-",
    PullRequestState without "PULL_REQUEST_STATE_" joined by "-",
    Lens without "LENS_" joined by "-",
    Flow without "FLOW_" joined by "-",
    History without "HISTORY_" joined by "-",
    ImplementerStatus without "IMPLEMENTER_STATUS_" joined by "_",
    JobKind without "JOB_KIND_" joined by "-",
    Link without "LINK_" joined by "-",
    Occasion without "OCCASION_" joined by "-",
    Outcome without "OUTCOME_" joined by "_",
    Program without "PROGRAM_" joined by "-",
    ReviewKind without "REVIEW_KIND_" joined by "-",
    Role without "ROLE_" joined by "-",
    RunState without "RUN_STATE_" joined by "-",
    SetbackKind without "SETBACK_KIND_" joined by "-",
    Settlement without "SETTLEMENT_" joined by "-",
    Severity without "SEVERITY_" joined by "-",
    Stage without "STAGE_" joined by "-",
    Status without "STATUS_" joined by "_",
    StuckCause without "STUCK_CAUSE_" joined by "-",
    TaskChangeKind without "TASK_CHANGE_KIND_" joined by " ",
    Tier without "TIER_" joined by "-",
    TokenRole without "TOKEN_ROLE_" joined by "-",
    Verdict without "VERDICT_" joined by "-",
}
