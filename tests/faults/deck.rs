//! The faults of a round, as its seed deals them.

use std::time::Duration;

use fastrand::Rng;

use crate::cluster::{CONTROL_SERVICES, CONTROLS, HOST_SERVICES, HOSTS, NATS, POSTGRES, REMOTE};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Blow {
    Kill,
    Stop,
    Partition,
    FullDisk,
    PowerCut,
}

#[derive(Clone, Copy, Debug)]
pub enum Target {
    /// On one of these machines.
    Service(&'static str, [&'static str; 2]),
    /// What the tally calls it, and the machines of that kind.
    Machine(&'static str, &'static [&'static str]),
    /// The NATS server that leads the log or the queues when the fault strikes.
    Leader,
}

#[derive(Debug)]
pub struct Fault {
    pub blow: Blow,
    pub target: Target,
    /// Chooses among the target's machines or streams.
    pub pick: usize,
    pub lasts: Duration,
    /// Until the next one.
    pub gap: Duration,
}

/// One of each kind, and two of those that a host's disk and network make.
fn kinds(cuts_power: bool) -> Vec<(Blow, Target)> {
    let host = Target::Machine("a host", &HOSTS);
    let control = Target::Machine("a control machine", &CONTROLS);
    let nats = Target::Machine("a NATS server", &NATS);
    let postgres = Target::Machine("Postgres", &[POSTGRES]);
    let remote = Target::Machine("the git remote", &[REMOTE]);
    if cuts_power {
        let machines = [host, host, control, nats, Target::Leader, postgres];
        return machines.map(|it| (Blow::PowerCut, it)).into();
    }
    let controls = CONTROL_SERVICES.map(|service| Target::Service(service, CONTROLS));
    let workers = HOST_SERVICES.map(|service| Target::Service(service, HOSTS));
    let programs = [&controls[..], &workers, &[Target::Leader, postgres]].concat();
    let cut = [host, host, control, Target::Leader, postgres, remote];
    let filled = [host, host, nats, postgres, remote];
    let all = [
        (Blow::Kill, &programs[..]),
        (Blow::Kill, &[remote]),
        (Blow::Stop, &programs),
        (Blow::Partition, &cut),
        (Blow::FullDisk, &filled),
    ];
    let each =
        |(blow, targets): (Blow, &[Target])| Vec::from_iter(targets.iter().map(|&it| (blow, it)));
    all.map(each).concat()
}

/// Every kind comes up before any comes again.
pub fn deal(seed: u64, count: usize, cuts_power: bool) -> Vec<Fault> {
    let mut rng = Rng::with_seed(seed);
    let mut faults = Vec::new();
    while faults.len() < count {
        let mut deck = kinds(cuts_power);
        rng.shuffle(&mut deck);
        faults.extend(deck.into_iter().map(|(blow, target)| {
            let lasts_ms = match rng.u8(..30) {
                // Long enough for NATS and its clients to give a silent connection up.
                0 => 35_000..40_000,
                // Longer than a lease.
                1..=8 => 4500..8000,
                _ => 200..3000,
            };
            Fault {
                blow,
                target,
                pick: rng.u16(..).into(),
                lasts: Duration::from_millis(rng.u64(lasts_ms)),
                gap: Duration::from_millis(rng.u64(200..2000)),
            }
        }));
    }
    faults.truncate(count);
    faults
}

impl Fault {
    /// As the tally names it.
    pub fn kind(&self) -> String {
        let blow = match self.blow {
            Blow::Kill => "kill -9",
            Blow::Stop => "SIGSTOP",
            Blow::Partition => "partition",
            Blow::FullDisk => "full disk",
            Blow::PowerCut => "power cut",
        };
        let target = match self.target {
            Target::Service(name, _) | Target::Machine(name, _) => name,
            Target::Leader => "the stream leader",
        };
        format!("{blow}: {target}")
    }
}
