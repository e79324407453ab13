//! What befalls a scheduler: its clock jumps, or it crashes and starts from the log or its snapshot.

use std::mem;

use subcrew_domain::Board;

use crate::{
    network::LATE_MS,
    scheduler::{Process, Step},
    tally::Seen::*,
    world::{Next, World},
};

impl World {
    pub fn trouble_schedulers(&mut self) {
        let s = self.rng.usize(..self.schedulers.len());
        for (fault, sign) in [(ClockJumpedAhead, 1), (ClockJumpedBack, -1)] {
            if self.fault(fault, 25) {
                let longest = self.rng.choice([1000, 30_000, 3_600_000]).unwrap();
                self.schedulers[s].skew_ms += sign * self.rng.i64(1..longest);
            }
        }
        if matches!(self.schedulers[s].process.step, Step::Down) {
            return;
        }
        if self.one_in(15) {
            let scheduler = &mut self.schedulers[s];
            scheduler.snapshot = Some(serde_json::to_vec(&scheduler.process.board).unwrap());
        }
        if self.fault(SchedulerCrashed, 15) {
            let lost = mem::take(&mut self.schedulers[s].process);
            let in_append = matches!(lost.step, Step::Appending(_));
            self.tally.count_if(CrashedInAppend, in_append);
            self.enter(s, Step::Down);
            self.within(LATE_MS / 3, Next::SchedulerStarts(s));
        }
    }

    /// It takes commands at once, while its replay is still to come.
    pub fn start_scheduler(&mut self, s: usize) {
        let mut process = Process::default();
        if let Some(snapshot) = self.schedulers[s].snapshot.take() {
            self.tally.count(StartedFromSnapshot);
            process.board = serde_json::from_slice(&snapshot).unwrap();
            let position = process.board.position();
            check_same(&process.board, &self.log.replay(position), "a snapshot");
            // A board may be ahead of the position that its snapshot goes on from.
            let held = self.log.entries.partition_point(|&(at, _)| at <= position);
            process.taken = held.saturating_sub(self.rng.usize(..3));
        } else {
            self.tally.count(StartedByReplay);
        }
        self.schedulers[s].process = process;
        self.send_news(s);
        self.go_round(s);
    }

    pub fn check_boards(&self) {
        let replayed = self.log.replay(u64::MAX);
        for scheduler in &self.schedulers {
            check_same(&scheduler.process.board, &replayed, "a scheduler");
        }
    }
}

fn check_same(board: &Board, replayed: &Board, whose: &str) {
    if board != replayed {
        let (ours, theirs) = (format!("{board:#?}"), format!("{replayed:#?}"));
        let mut lines = ours
            .lines()
            .map(str::trim)
            .zip(theirs.lines().map(str::trim));
        let (ours, theirs) = lines.find(|(one, other)| one != other).unwrap_or_default();
        panic!("replay: {whose} has `{ours}` where a replay has `{theirs}`");
    }
}
