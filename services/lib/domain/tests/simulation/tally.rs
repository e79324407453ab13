//! How often each fault and each state of interest came about. A fault that never does tests nothing.

use std::fmt;

macro_rules! counted {
    ($($name:ident)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Seen { $($name),* }
        pub const ALL: &[Seen] = &[$(Seen::$name),*];
    };
}

counted! {
    // The network.
    CommandLost CommandLate CommandDoubled CommandOvertaken
    ReplyLost ReplyLate ReplyDoubled
    // The log.
    AppendLost AppendLate AckLost NewsLate LogOutage
    // Schedulers.
    SchedulerStalled SchedulerCrashed CrashedInAppend StartedByReplay StartedFromSnapshot
    ClockJumpedAhead ClockJumpedBack LogTimeWentBack LiveHostTakenForDead
    RaceLost StoredUnheard StaleAnswerWithheld RepeatAnswered GaveUp
    // Queues and workers.
    TicketLate TicketDoubled DeliveryLost DeliveryForgotten TicketAckLost WorkerFellSilent
    WorkerCrashed HostCrashed HostGoneForGood HostDrained HeldOnDrainedHost HostReleased
    StaleReportRefused UsageRecorded UsageAfterItsJob StoppedAtCap Outage FellBack
    Setback SenselessReport OddReply OddWork OddReview RedCheck Conflict RedMerge UncheckedMerge
    NoChangeClaimed RedBase BrokenTree
    // What the log shows.
    Entry Command JoinedCommand Job LeaseSuperseded JobCalledOff TakenFromDeadHost BackOffEnded
    Merge BatchMerged BatchRed TasksSideBySide RunsSideBySide AgentsAtLimit
    FixRound LastFix PlannerRuled RiskOfPlanner RoundLimitReached VoidReview Expanded Lens AdoptedByHand ScheduleFired
    NoChangeConfirmed Flake RedBaseAsk BaseMended
    PlanAsk QuestionAsk GateBeforeStart GateAfterReview StuckAsk BudgetAsk RiskMerged
    RiskOfImplementer RiskOfApproval RiskOfObjection RiskOfVoidReview RiskOfLens RetriedWithRisk
    Approved Answered Denied Paused Retried Skipped Errand AgentRefused
    Told ToldUnderWay Amended BriefChanged CheckChanged Revised Taken MergedByHand
    Synced SyncTaskMerged BranchApproved
    RunSucceeded RunFailed RunCancelled RunReopened WaitedForPerson
}

pub struct Tally([u64; ALL.len()]);

impl Default for Tally {
    fn default() -> Self {
        Self([0; ALL.len()])
    }
}

impl Tally {
    pub fn count(&mut self, seen: Seen) {
        self.count_if(seen, true);
    }

    pub fn count_if(&mut self, seen: Seen, it_did: bool) {
        self.0[seen as usize] += u64::from(it_did);
    }

    pub fn add(&mut self, other: &Self) {
        for (sum, count) in self.0.iter_mut().zip(other.0) {
            *sum += count;
        }
    }

    pub fn unseen(&self) -> Vec<Seen> {
        let all = ALL.iter().copied();
        all.filter(|&seen| self.0[seen as usize] == 0).collect()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut counts = ALL.iter().zip(self.0);
        counts.try_for_each(|(seen, count)| writeln!(f, "{count:>10} {seen:?}"))
    }
}
