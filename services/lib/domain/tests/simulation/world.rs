//! One seed's world: its time, what is to happen next, and how often each thing goes wrong.

use std::{collections::BTreeMap, rc::Rc};

use fastrand::Rng;
use subcrew_proto as pb;

use crate::{
    log::{Heard, Log},
    network::{Answer, Network},
    oracle::Oracle,
    scheduler::{Call, Scheduler},
    tally::{self, Seen, Tally},
    workers::Workers,
};

const START_MS: i64 = 1_800_000_000_000;
/// A sound seed needs a small share of either.
const MOST_STEPS: usize = 300_000;
const MOST_VISITS: usize = 100;

pub enum Next {
    // Senders.
    Reply(String, Box<Answer>),
    Repeat(String),
    // The log.
    Append(Call, Rc<pb::Entry>, u64),
    ReadEnd(Call, bool),
    // Schedulers.
    Request(usize, Rc<pb::Command>),
    News(usize, usize),
    Heard(Call, Heard),
    Wake(Call),
    Timer(Call),
    SchedulerStarts(usize),
    // Workers.
    Deliver(usize),
    Finish(usize),
    HostStarts(usize),
    // While the faults last.
    Mishap,
    Person,
    Calm,
}

pub struct World {
    pub rng: Rng,
    /// The true time, which no scheduler knows.
    pub now: i64,
    agenda: BTreeMap<(i64, u64), Next>,
    planned: u64,
    /// By fault, in quarters of its usual rate. A seed that lacks some gets deeper with the others.
    weights: Vec<u32>,
    /// The longest that people leave the runs alone.
    patience_ms: i64,
    /// They often conflict too, so a task that was let through a gate is fixed and meets another.
    pub has_many_migrations: bool,
    /// By tree: how its check fails each time, if it does.
    pub failures: BTreeMap<String, Option<u32>>,
    /// Nothing goes wrong any more.
    pub calm: bool,
    pub tally: Tally,
    pub log: Log,
    pub network: Network,
    pub schedulers: Vec<Scheduler>,
    pub workers: Workers,
    pub oracle: Oracle,
}

impl World {
    pub fn new(seed: u64, print_log: bool) -> Self {
        let mut rng = Rng::with_seed(seed);
        let weights = tally::ALL.iter();
        let weights = weights.map(|_| rng.choice([0, 0, 1, 2, 4, 4, 10]).unwrap());
        Self {
            weights: weights.collect(),
            patience_ms: rng.choice([60, 200, 200, 600]).unwrap(),
            has_many_migrations: rng.u8(..8) == 0,
            now: START_MS,
            agenda: BTreeMap::new(),
            planned: 0,
            failures: BTreeMap::new(),
            calm: false,
            tally: Tally::default(),
            log: Log::new(print_log),
            network: Network::default(),
            schedulers: (0..rng.u8(1..=3))
                .map(|_| Scheduler::new(rng.i64(-2000..2000)))
                .collect(),
            workers: Workers::new(rng.usize(1..=6)),
            oracle: Oracle::default(),
            rng,
        }
    }

    /// Faults, then none and nobody who answers, and then a person who agrees to everything.
    pub fn run(mut self) -> Tally {
        self.start_run();
        self.soon(Next::Mishap);
        self.soon(Next::Person);
        let stormy_ms = self.rng.i64(1000..12_000);
        self.after(stormy_ms, Next::Calm);
        let ended = (0..MOST_VISITS).any(|_| {
            self.come_to_rest();
            self.oracle.check_rest();
            !self.agree_to_everything()
        });
        assert!(ended, "liveness: a run goes on asking");
        self.check_boards();
        self.log.check_proofs(self.oracle.runs.keys());
        self.tally.add(&self.oracle.tally);
        self.tally
    }

    fn come_to_rest(&mut self) {
        for _ in 0..MOST_STEPS {
            let Some(((time, _), next)) = self.agenda.pop_first() else {
                return;
            };
            self.now = time;
            self.step(next);
        }
        panic!("liveness: the work never comes to rest");
    }

    fn step(&mut self, next: Next) {
        match next {
            Next::Reply(id, answer) => self.hear_reply(&id, *answer),
            Next::Repeat(id) => self.transmit(id),
            Next::Append(call, entry, after) => self.store(call, &entry, after),
            Next::ReadEnd(call, failed) => self.read_end(call, failed),
            Next::Request(s, command) => self.hear_request(s, command),
            Next::News(s, entries) => self.hear_news(s, entries),
            Next::Heard(call, heard) if self.awaits(call) => self.hear_log(call.scheduler, heard),
            Next::Wake(call) if self.awaits(call) => self.decide(call.scheduler),
            Next::Timer(call) if self.awaits(call) => self.tick(call.scheduler),
            Next::Heard(..) | Next::Wake(_) | Next::Timer(_) => {}
            Next::SchedulerStarts(s) => self.start_scheduler(s),
            Next::Deliver(ticket) => self.deliver(ticket),
            Next::Finish(worker) => self.finish(worker),
            Next::HostStarts(host) => self.start_host(host),
            Next::Mishap | Next::Person if self.calm => {}
            Next::Mishap => {
                self.trouble_schedulers();
                self.trouble_workers();
                self.trouble_log();
                self.within(400, Next::Mishap);
            }
            Next::Person => {
                self.act_as_person();
                self.within(self.patience_ms, Next::Person);
            }
            Next::Calm => self.calm = true,
        }
    }

    pub fn after(&mut self, ms: i64, next: Next) {
        self.planned += 1;
        self.agenda.insert((self.now + ms, self.planned), next);
    }

    pub fn within(&mut self, most_ms: i64, next: Next) {
        let ms = self.rng.i64(1..=most_ms);
        self.after(ms, next);
    }

    /// After one hop of a sound network.
    pub fn soon(&mut self, next: Next) {
        self.within(8, next);
    }

    pub fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// Whether this goes wrong now, as it usually does one time in `odds`.
    pub fn fault(&mut self, fault: Seen, odds: u32) -> bool {
        let strikes = !self.calm && self.rng.u32(..odds * 4) < self.weights[fault as usize];
        self.tally.count_if(fault, strikes);
        strikes
    }
}
