//! The one table of how each ask can be settled, and of what each settlement does.
//!
//! It is here because the rules, the projection and every client read it. `apply` does too, so a row
//! may be added, but a change to one would change what old logs mean.

use crate::{AskKind, AskOpened, RunStarted, Settlement, StuckCause};

/// All that an ask's offers depend on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Offers {
    pub kind: AskKind,
    pub cause: StuckCause,
    /// A person or an outside agent created the ask, and not its run.
    pub hand_made: bool,
    /// Its run began with a goal, so the planner can write the plan again.
    pub has_goal: bool,
}

/// What a settlement does to the node that waits. Any text becomes a ruling on that node.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    AcceptPlan,
    /// The planner writes the plan again, with the text as feedback.
    ReturnPlan,
    RaiseBudget,
    CancelRun,
    LiftGate,
    /// With a text, the work goes back to be changed. Without one, the node fails.
    RequestChanges,
    /// The agent that asked goes on with the answer.
    AnswerAgent,
    /// No agent has judged the work, so the same job runs again.
    RepeatJob,
    /// The planner may order one more round of research.
    AllowResearch,
    /// The next turn commits the files that were too large.
    AllowLargeFiles,
    /// The node gets one more round of fixes, beyond its limit.
    AnotherRound,
    /// A task that a person had taken goes back to its implementer.
    GiveBack,
    FailNode,
    /// The ask closes, and so releases the nodes that it blocks.
    Release,
    /// The ask itself fails, so the nodes that it blocks do not start.
    FailAsk,
}

impl AskOpened {
    pub fn offers(&self, run: &RunStarted) -> Offers {
        Offers {
            kind: self.kind(),
            cause: self.cause(),
            hand_made: self.hand_made,
            has_goal: !run.goal.is_empty(),
        }
    }
}

impl Offers {
    /// The settlements that the ask accepts, in the order in which to show them.
    #[rustfmt::skip]
    pub fn table(self) -> &'static [(Settlement, Effect)] {
        use {Effect::*, Settlement::{Answer, Approve, Deny}, StuckCause as Cause};
        match self.kind {
            AskKind::Plan if self.has_goal => &[(Approve, AcceptPlan), (Answer, ReturnPlan), (Deny, CancelRun)],
            AskKind::Plan => &[(Approve, AcceptPlan), (Deny, CancelRun)],
            AskKind::Budget => &[(Approve, RaiseBudget), (Deny, CancelRun)],
            AskKind::Gate => &[(Approve, LiftGate), (Deny, RequestChanges)],
            AskKind::Question if self.hand_made => &[(Approve, Release), (Answer, Release), (Deny, FailAsk)],
            AskKind::Question => &[(Answer, AnswerAgent), (Deny, FailNode)],
            AskKind::Stuck => match self.cause {
                Cause::Setbacks | Cause::NoVerdict | Cause::Unusable => {
                    &[(Approve, RepeatJob), (Answer, RepeatJob), (Deny, FailNode)]
                }
                Cause::ResearchBudget => &[(Approve, AllowResearch), (Answer, RepeatJob), (Deny, FailNode)],
                Cause::TooLarge => &[(Approve, AllowLargeFiles), (Answer, AnotherRound), (Deny, FailNode)],
                Cause::Taken => &[(Approve, GiveBack), (Answer, GiveBack), (Deny, FailNode)],
                Cause::RoundLimit | Cause::NoChange | Cause::Blocked | Cause::Escalated | Cause::NoStatus
                | Cause::RedBase | Cause::Unspecified => {
                    &[(Approve, AnotherRound), (Answer, AnotherRound), (Deny, FailNode)]
                }
            },
            AskKind::Unspecified => &[],
        }
    }

    pub fn settlements(self) -> impl Iterator<Item = Settlement> {
        self.table().iter().map(|&(settlement, _)| settlement)
    }

    /// None if the ask cannot be settled in this way.
    pub fn effect(self, settlement: Settlement) -> Option<Effect> {
        let row = self.table().iter().find(|row| row.0 == settlement);
        row.map(|&(_, effect)| effect)
    }
}
