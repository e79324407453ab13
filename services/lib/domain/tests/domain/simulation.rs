//! Seeded runs over random graphs, with workers that crash, lie, repeat themselves and report late,
//! and people who steer and meddle at any moment. `SUBCREW_SEEDS=a..b` picks the seeds.

mod meddling;
mod oracle;
mod results;

use fastrand::Rng;
use prost::Message;
use subcrew_domain::{Board, proof};
use subcrew_proto::{self as pb, Settlement, command::Kind as Command};

use crate::kit::*;
use oracle::Oracle;

const WILD_STEPS: usize = 400;
const CALM_STEPS: usize = 5000;

struct Simulation {
    rng: Rng,
    crew: Crew,
    oracle: Oracle,
    /// Every job that a worker was given and has not reported on, stale or not.
    held: Vec<pb::Job>,
    sent: Vec<pb::Command>,
    /// Everyone behaves, so the run must come to its end.
    calm: bool,
}

#[test]
fn nothing_is_merged_without_its_check_and_both_approvals_and_replay_gives_the_same_board() {
    let seeds = std::env::var("SUBCREW_SEEDS").unwrap_or("0..300".into());
    let (from, to) = seeds.split_once("..").unwrap();
    let seeds = from.parse::<u64>().unwrap()..to.parse().unwrap();
    let mut merges = 0;
    for seed in seeds.clone() {
        let merged = std::panic::catch_unwind(|| simulate(seed));
        merges += merged.unwrap_or_else(|_| panic!("SUBCREW_SEEDS={seed}..{}", seed + 1));
    }
    let runs = seeds.count();
    assert!(
        runs < 100 || merges > runs,
        "only {merges} merges in {runs} runs"
    );
}

fn simulate(seed: u64) -> usize {
    let mut rng = Rng::with_seed(seed);
    let tasks = random_tasks(&mut rng);
    let (agents, cap) = (rng.u32(1..5), if rng.u8(..4) == 0 { 10.0 } else { 0.0 });
    let mut start = limited(|limits| (limits.agents, limits.spend_usd) = (agents, cap));
    start.accept_plan = rng.bool();
    let mut sim = Simulation {
        crew: Crew::started(start, &tasks),
        oracle: Oracle::new(agents as usize, cap),
        held: Vec::new(),
        sent: Vec::new(),
        calm: false,
        rng,
    };
    sim.oracle.watch(&sim.crew.log);
    for _ in 0..WILD_STEPS {
        sim.step();
    }
    sim.calm = true;
    let ended = (0..CALM_STEPS).any(|_| {
        sim.step();
        sim.oracle.ended
    });
    assert!(ended, "the run is still {}", sim.crew.state());

    let events = sim.crew.log.iter().flat_map(|entry| &entry.events);
    assert!(
        proof::prove(events, &sim.crew.branch()).holds(),
        "the branch has no proof"
    );

    let (mut replayed, snapshot_at) = (Board::default(), sim.rng.usize(..sim.crew.log.len()));
    for (i, entry) in sim.crew.log.iter().enumerate() {
        if i == snapshot_at {
            replayed = serde_json::from_slice(&serde_json::to_vec(&replayed).unwrap()).unwrap();
        }
        let stored = pb::Entry::decode(entry.encode_to_vec().as_slice()).unwrap();
        replayed.absorb(i as u64 + 1, &stored).unwrap();
    }
    assert!(replayed == sim.crew.board, "replay gives another board");
    sim.oracle.merges()
}

fn random_tasks(rng: &mut Rng) -> Vec<pb::plan_report::Task> {
    let phased = rng.u8(..4) == 0;
    let mut tasks: Vec<_> = (0..rng.usize(1..8))
        .map(|i| pb::plan_report::Task {
            key: i.to_string(),
            files: (0..rng.usize(0..3))
                .map(|_| rng.char('a'..='f').to_string())
                .collect(),
            blocked_by: (0..i)
                .filter(|_| rng.u8(..4) == 0)
                .map(|b| b.to_string())
                .collect(),
            risks: (rng.u8(..8) == 0)
                .then(|| "auth".into())
                .into_iter()
                .collect(),
            finished: rng.u8(..10) == 0,
            research: rng.u8(..10) == 0,
            phase: if phased && i > 2 {
                "Two".into()
            } else {
                String::new()
            },
            ..Default::default()
        })
        .collect();
    if !phased {
        rng.shuffle(&mut tasks);
    }
    tasks
}

impl Drop for Simulation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.crew
                .events()
                .for_each(|(node, event)| println!("{node} {event:?}"));
        }
    }
}

impl Simulation {
    /// Whether to misbehave, one time in `odds`.
    fn wild(&mut self, odds: u32) -> bool {
        !self.calm && self.rng.u32(..odds) == 0
    }

    fn send(&mut self, kind: Command) -> Result<pb::Accepted, pb::Refusal> {
        let command = self.crew.command(kind);
        let answer = self.crew.deliver(&command);
        if answer.as_ref().is_ok_and(|accepted| !accepted.unchanged) {
            self.sent.push(command);
        }
        answer
    }

    fn step(&mut self) {
        let node = self.rng.choice(self.oracle.nodes()).unwrap();
        match self.rng.u32(..100) {
            0..6 if !self.calm => self.meddle(),
            0..40 => self.claim(),
            40..80 => self.report(),
            80..86 => self.settle(),
            86 if self.wild(4) => {
                drop(self.send(Command::PauseRun(pb::PauseRun { run: ROOT.into() })))
            }
            86 | 87 => drop(self.send(Command::ResumeRun(pb::ResumeRun { run: ROOT.into() }))),
            88..93 => {
                let dead: &[_] = if self.wild(3) { &["a"] } else { &[] };
                self.crew.tick(self.rng.i64(0..600_000), dead);
            }
            93..96 => {
                if let Some(command) = self.rng.choice(&self.sent).cloned() {
                    let entries = self.crew.log.len();
                    let _ = self.crew.deliver(&command);
                    assert_eq!(self.crew.log.len(), entries, "a repeat was done again");
                }
            }
            96 if self.wild(2) => {
                drop(self.send(Command::ReleaseHost(pb::ReleaseHost { host: "a".into() })))
            }
            97 if self.wild(1) => drop(self.send(Command::RetryNode(pb::RetryNode { node }))),
            98 if self.wild(3) => drop(self.send(Command::SkipNode(pb::SkipNode { node }))),
            99 if self.wild(40) => {
                drop(self.send(Command::CancelRun(pb::CancelRun { run: ROOT.into() })))
            }
            _ => {}
        }
        self.oracle.watch(&self.crew.log);
    }

    fn claim(&mut self) {
        let again = self.wild(6);
        let jobs: Vec<_> = self.oracle.jobs(again).collect();
        let Some(job) = self.rng.choice(jobs) else {
            return;
        };
        let claim = pb::ClaimJob {
            job,
            host: self.rng.choice(["a", "b"]).unwrap().into(),
            message: u64::from(self.wild(8)),
            delivery: self.rng.u64(1..4),
        };
        if let Ok(accepted) = self.send(Command::ClaimJob(claim)) {
            self.held.extend(accepted.job);
        }
    }

    fn report(&mut self) {
        if self.held.is_empty() {
            return;
        }
        let job = self.held.swap_remove(self.rng.usize(..self.held.len()));
        if self.wild(10) {
            self.held.push(job.clone());
        }
        let done = self.result(&job);
        let report = pb::ReportJob {
            job: job.id,
            lease: job.lease,
            report: Some(pb::Report {
                usage: Some(pb::Usage {
                    cost_usd: Some(0.5),
                    ..Default::default()
                }),
                ..done.clone().into()
            }),
        };
        if self.send(Command::ReportJob(report)).is_ok() {
            self.oracle.reported(&job, &done);
        }
    }

    fn settle(&mut self) {
        let Some(ask) = self.rng.choice(self.oracle.asks.clone()) else {
            return;
        };
        let usual = self
            .rng
            .choice([Settlement::Approve, Settlement::Answer])
            .unwrap();
        let settle = pb::SettleAsk {
            ask,
            settlement: if self.wild(12) {
                Settlement::Deny
            } else {
                usual
            }
            .into(),
            text: self.rng.choice(["", "go on"]).unwrap().into(),
            unseen: self.rng.bool(),
        };
        let _ = self.send(Command::SettleAsk(settle));
    }
}
