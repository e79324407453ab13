//! A scheduler's loop, step for step as in `services/scheduler/src/project.rs`. Wherever that one
//! awaits, anything else may happen to this one.

use std::{mem, rc::Rc};

use subcrew_domain::{Batch, Board};
use subcrew_proto::{self as pb, command::Kind};

use crate::{
    log::Heard,
    network::{Answer, LATE_MS, SCHEDULER},
    tally::Seen::*,
    workers::LEASE_MS,
    world::{Next, World},
};

const TRIES: usize = 7;
const LONGEST_SLEEP_MS: i64 = 60_000;

/// One wait of one scheduler. What comes for an earlier one is not heard.
#[derive(Clone, Copy)]
pub struct Call {
    pub scheduler: usize,
    number: u64,
}

#[derive(Default)]
pub enum Step {
    #[default]
    Idle,
    Appending(Rc<pb::Entry>),
    /// For the log's end, or in a pause.
    Waiting,
    CatchingUp(u64),
    Down,
}

#[derive(Default)]
pub struct Scheduler {
    pub skew_ms: i64,
    pub snapshot: Option<Vec<u8>>,
    calls: u64,
    pub process: Process,
}

/// What a crash wipes out.
#[derive(Default)]
pub struct Process {
    pub step: Step,
    pub board: Board,
    /// How many of the log's entries have come, and how many of those it has looked at.
    pub heard: usize,
    pub taken: usize,
    inbox: Vec<Rc<pb::Command>>,
    waiting: Vec<(Rc<pb::Command>, Option<Answer>)>,
    /// By their place in `waiting`: answers that hold only if the board was current.
    unwritten: Vec<(usize, Answer)>,
    faults: usize,
    hosts_alive_until_ms: i64,
}

impl Scheduler {
    pub fn new(skew_ms: i64) -> Self {
        Self {
            skew_ms,
            ..Self::default()
        }
    }
}

impl World {
    /// Moves a scheduler on to its next wait.
    pub fn enter(&mut self, s: usize, step: Step) -> Call {
        let scheduler = &mut self.schedulers[s];
        scheduler.process.step = step;
        scheduler.calls += 1;
        Call {
            scheduler: s,
            number: scheduler.calls,
        }
    }

    pub fn awaits(&self, call: Call) -> bool {
        self.schedulers[call.scheduler].calls == call.number
    }

    fn clock(&self, s: usize) -> i64 {
        self.now + self.schedulers[s].skew_ms
    }

    pub fn hear_request(&mut self, s: usize, command: Rc<pb::Command>) {
        let process = &mut self.schedulers[s].process;
        let overtaken = process.inbox.iter().any(|other| other.id > command.id);
        self.tally.count_if(CommandOvertaken, overtaken);
        match process.step {
            Step::Down => {}
            Step::Idle => {
                process.inbox.push(command);
                self.go_round(s);
            }
            _ => process.inbox.push(command),
        }
    }

    pub fn hear_news(&mut self, s: usize, entries: usize) {
        let process = &mut self.schedulers[s].process;
        process.heard = process.heard.max(entries);
        match process.step {
            Step::Idle => self.go_round(s),
            Step::CatchingUp(end) => self.catch_up(s, end),
            _ => {}
        }
    }

    /// The news holds its own entries too, which the board has already.
    fn take_news(&mut self, s: usize, until: u64) {
        let process = &mut self.schedulers[s].process;
        while process.taken < process.heard && process.board.position() < until {
            let (position, entry) = &self.log.entries[process.taken];
            process.board.absorb(*position, entry).unwrap();
            process.taken += 1;
        }
    }

    fn catch_up(&mut self, s: usize, end: u64) {
        self.take_news(s, end);
        match self.schedulers[s].process.board.position() < end {
            true => drop(self.enter(s, Step::CatchingUp(end))),
            false => self.decide(s),
        }
    }

    /// News comes first, then a timer, then commands.
    pub fn go_round(&mut self, s: usize) {
        self.take_news(s, u64::MAX);
        let (call, now) = (self.enter(s, Step::Idle), self.clock(s));
        let process = &mut self.schedulers[s].process;
        let awaited = !process.board.awaited_hosts(now).is_empty();
        let hosts = awaited.then_some(process.hosts_alive_until_ms);
        let due = process.board.next_due(now).into_iter().chain(hosts).min();
        match due.map(|due| (due - now).clamp(0, LONGEST_SLEEP_MS)) {
            Some(0) => self.tick(s),
            _ if !process.inbox.is_empty() => {
                let commands = mem::take(&mut process.inbox);
                self.serve(s, commands);
            }
            Some(ms) => self.after(ms, Next::Timer(call)),
            None => {}
        }
    }

    pub fn tick(&mut self, s: usize) {
        let now = self.clock(s);
        let (mut tick, mut alive_until) = (pb::Tick::default(), now + LONGEST_SLEEP_MS);
        for host in self.schedulers[s].process.board.awaited_hosts(now) {
            // The host's beat is stamped by another clock.
            let mut until = self.workers.alive_until(&host, self.now);
            let wronged = self.now < until && until <= now;
            self.tally.count_if(LiveHostTakenForDead, wronged);
            if until <= now {
                let held = self.workers.held_leases(&host);
                self.tally
                    .count_if(HeldOnDrainedHost, until == 0 && !held.is_empty());
                if !held.is_empty() {
                    until = now + LEASE_MS;
                }
                tick.dead_hosts.push(host);
                tick.held_leases.extend(held);
            }
            alive_until = alive_until.min(until.max(now + 100));
        }
        self.schedulers[s].process.hosts_alive_until_ms = alive_until;
        let tick = self.network.command(SCHEDULER, Kind::Tick(tick));
        self.serve(s, vec![tick]);
    }

    fn serve(&mut self, s: usize, commands: Vec<Rc<pb::Command>>) {
        let process = &mut self.schedulers[s].process;
        process.waiting = commands.into_iter().map(|one| (one, None)).collect();
        process.faults = 0;
        if !self.fault(SchedulerStalled, 150) {
            return self.decide(s);
        }
        let call = self.enter(s, Step::Waiting);
        self.within(LATE_MS, Next::Wake(call));
    }

    pub fn decide(&mut self, s: usize) {
        let now = self.clock(s);
        let process = &mut self.schedulers[s].process;
        if process.faults == TRIES {
            self.tally.count(GaveUp);
            return self.answer_all(s);
        }
        let first_look = matches!(process.step, Step::Idle);
        for (command, answer) in process.waiting.iter_mut().filter(|one| one.1.is_none()) {
            *answer = process.board.answer(command);
            let repeat = first_look && answer.is_some();
            self.tally.count_if(RepeatAnswered, repeat);
        }
        if process.waiting.iter().all(|one| one.1.is_some()) {
            return self.answer_all(s);
        }
        let mut batch = Batch::new(&process.board);
        process.unwritten.clear();
        for (i, (command, answer)) in process.waiting.iter_mut().enumerate() {
            if answer.is_none() && !batch.is_full() {
                let command = Rc::make_mut(command);
                (command.time_ms, command.seed) = (now, self.rng.u64(..));
                let answer = batch.add(command, "");
                process.unwritten.extend(answer.map(|answer| (i, answer)));
            }
        }
        let after = process.board.position();
        match batch.into_entry().map(Rc::new) {
            Some(entry) => {
                let call = self.enter(s, Step::Appending(entry.clone()));
                self.append(call, entry, after);
            }
            None => self.ask_for_end(s, false),
        }
    }

    fn ask_for_end(&mut self, s: usize, failed: bool) {
        let call = self.enter(s, Step::Waiting);
        self.soon(Next::ReadEnd(call, failed));
    }

    pub fn hear_log(&mut self, s: usize, heard: Heard) {
        let process = &mut self.schedulers[s].process;
        match (heard, &process.step) {
            (Heard::Stored(position), Step::Appending(entry)) => {
                process.board.absorb(position, entry).unwrap();
                self.hold(s);
            }
            (Heard::Failed, _) => self.ask_for_end(s, true),
            (Heard::End { position, .. }, _) if position > process.board.position() => {
                let withheld = !process.unwritten.is_empty();
                self.tally.count_if(StaleAnswerWithheld, withheld);
                self.catch_up(s, position);
            }
            (Heard::End { failed: false, .. }, _) => self.hold(s),
            _ => {
                process.faults += 1;
                let call = self.enter(s, Step::Waiting);
                self.within(50, Next::Wake(call));
            }
        }
    }

    /// The board was current, so what was decided on it holds.
    fn hold(&mut self, s: usize) {
        let process = &mut self.schedulers[s].process;
        let position = process.board.position();
        for (i, answer) in process.unwritten.drain(..) {
            process.waiting[i].1 = Some(answer.map(|accepted| pb::Accepted {
                position,
                ..accepted
            }));
        }
        self.decide(s);
    }

    fn answer_all(&mut self, s: usize) {
        for (command, answer) in mem::take(&mut self.schedulers[s].process.waiting) {
            if let Some(answer) = answer.filter(|_| command.actor != SCHEDULER) {
                self.reply(&command, answer);
            }
        }
        self.go_round(s);
    }
}
