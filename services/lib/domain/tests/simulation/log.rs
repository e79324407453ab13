//! The log's server: conditional appends that may be lost, late or stored unheard, and its followers.

use std::rc::Rc;

use prost::Message;
use subcrew_domain::{Board, proof};
use subcrew_proto::{self as pb, event::Kind};

use crate::{
    git,
    network::{LATE_MS, TIMEOUT_MS},
    scheduler::Call,
    tally::Seen::*,
    world::{Next, World},
};

/// What a scheduler hears back.
pub enum Heard {
    Stored(u64),
    /// The append was turned down or timed out. It may be stored all the same, or yet be.
    Failed,
    End {
        position: u64,
        failed: bool,
    },
    OutOfReach,
}

pub struct Log {
    pub entries: Vec<(u64, pb::Entry)>,
    out_until: i64,
    print: bool,
}

impl Log {
    pub fn new(print: bool) -> Self {
        Self {
            entries: Vec::new(),
            out_until: 0,
            print,
        }
    }

    fn end(&self) -> u64 {
        self.entries.last().map_or(0, |&(position, _)| position)
    }

    pub fn replay(&self, until: u64) -> Board {
        let mut board = Board::default();
        for (position, entry) in self.entries.iter().take_while(|(at, _)| *at <= until) {
            board.absorb(*position, entry).unwrap();
        }
        board
    }

    /// `subcrew verify` must agree with the oracle.
    pub fn check_proofs<'a>(&self, runs: impl Iterator<Item = &'a String>) {
        for run in runs {
            let events = self.entries.iter().flat_map(|(_, entry)| &entry.events);
            let events = events.filter(|event| event.run == *run);
            let branch = events.clone().filter_map(|event| match &event.kind {
                Some(Kind::MergeAccepted(merge)) => Some(proof::Commit {
                    sha: merge.commit.clone(),
                    tree: git::tree(&merge.commit),
                    parents: vec![merge.previous_head.clone(), merge.second_parent().into()],
                }),
                Some(Kind::BaseSynced(sync))
                    if ![&sync.base, &sync.previous_head].contains(&&sync.commit) =>
                {
                    Some(proof::Commit {
                        sha: sync.commit.clone(),
                        tree: git::tree(&sync.commit),
                        parents: vec![sync.previous_head.clone(), sync.base.clone()],
                    })
                }
                _ => None,
            });
            let proof = proof::prove(events, &branch.collect::<Vec<_>>());
            let (faults, findings) = (&proof.faults, &proof.findings);
            assert!(proof.holds(), "proof: {run} has {faults:?}, {findings:?}");
        }
    }
}

impl World {
    pub fn append(&mut self, call: Call, entry: Rc<pb::Entry>, after: u64) {
        if self.fault(AppendLost, 40) {
            self.time_out(call, Heard::Failed);
        } else if self.fault(AppendLate, 40) {
            self.time_out(call, Heard::Failed);
            self.within(3 * TIMEOUT_MS, Next::Append(call, entry, after));
        } else {
            self.soon(Next::Append(call, entry, after));
        }
    }

    fn time_out(&mut self, call: Call, heard: Heard) {
        self.after(TIMEOUT_MS / 2, Next::Heard(call, heard));
    }

    pub fn store(&mut self, call: Call, entry: &pb::Entry, after: u64) {
        if self.now < self.log.out_until {
            return self.time_out(call, Heard::Failed);
        }
        if after != self.log.end() {
            self.tally.count(RaceLost);
            return self.soon(Next::Heard(call, Heard::Failed));
        }
        // Other projects' entries lie between.
        let position = after + self.rng.u64(1..4);
        let entry = pb::Entry::decode(&entry.encode_to_vec()[..]).unwrap();
        if self.log.print {
            for (act, event) in entry.deeds() {
                let (id, actor, kind) = (act.command_id, act.actor, event.kind.as_ref().unwrap());
                println!("{position} {id} {actor} {} {kind:?}", event.node);
            }
        }
        self.oracle.read(position, &entry);
        for event in &entry.events {
            match &event.kind {
                Some(Kind::JobRequested(request)) => self.relay(request),
                Some(Kind::ScheduleFired(fired)) => self.tire_of_schedule(&fired.name),
                _ => {}
            }
        }
        self.log.entries.push((position, entry));
        (0..self.schedulers.len()).for_each(|s| self.send_news(s));
        self.tally.count_if(StoredUnheard, !self.awaits(call));
        match self.fault(AckLost, 25) {
            true => self.time_out(call, Heard::Failed),
            false => self.soon(Next::Heard(call, Heard::Stored(position))),
        }
    }

    pub fn send_news(&mut self, scheduler: usize) {
        let longest = if self.fault(NewsLate, 6) { 400 } else { 12 };
        self.within(longest, Next::News(scheduler, self.log.entries.len()));
    }

    pub fn read_end(&mut self, call: Call, failed: bool) {
        if self.now < self.log.out_until {
            return self.time_out(call, Heard::OutOfReach);
        }
        let position = self.log.end();
        self.soon(Next::Heard(call, Heard::End { position, failed }));
    }

    pub fn trouble_log(&mut self) {
        if self.fault(LogOutage, 120) {
            self.log.out_until = self.now + self.rng.i64(0..LATE_MS);
        }
    }
}
