//! Striking faults, and mending each when its time is up.

use std::{
    fs::File,
    io::Write,
    thread,
    time::{Duration, Instant},
};

use rustix::process::Signal;

use crate::{
    cluster::{Cluster, NATS},
    deck::{Blow, Fault, Target},
    tally::Tally,
};

const STEP: Duration = Duration::from_millis(25);
/// How long a fault that is due waits for work to strike. Then it strikes a cluster that is stalled.
const AIM: Duration = Duration::from_secs(2);
/// How long the last faults may go on.
const TAIL: Duration = Duration::from_secs(6);

struct Struck {
    blow: Blow,
    /// A program or a machine.
    victim: String,
    until: Instant,
}

pub struct Storm<'a> {
    cluster: &'a mut Cluster,
    tally: &'a mut Tally,
    active: Vec<Struck>,
    journal: File,
}

impl<'a> Storm<'a> {
    pub fn new(cluster: &'a mut Cluster, tally: &'a mut Tally) -> Self {
        Self {
            journal: File::create(cluster.logs.join("faults.log")).unwrap(),
            cluster,
            tally,
            active: Vec::new(),
        }
    }

    /// Strikes them all, and returns once all are mended. One whose victim is busy lets others pass.
    pub fn blow_over(&mut self, mut faults: Vec<Fault>) {
        let mut due = Instant::now();
        while !faults.is_empty() {
            self.tend();
            if Instant::now() < due {
                continue;
            }
            let is_at_work = !self.cluster.offspring().is_empty();
            if !is_at_work && due.elapsed() < AIM {
                continue;
            }
            let mut aimed = faults.iter().enumerate();
            let aimed = aimed.find_map(|(index, fault)| Some((index, self.victim(fault)?)));
            if let Some((index, victim)) = aimed {
                let fault = faults.remove(index);
                self.tally.count("faults", 1);
                self.tally.count(&fault.kind(), 1);
                let (in_flight, overlaps) = (is_at_work.into(), (!self.active.is_empty()).into());
                self.tally
                    .count("faults while an agent, a check or git ran", in_flight);
                self.tally.count("faults while another lasted", overlaps);
                self.strike(&fault, victim);
                due = Instant::now() + fault.gap;
            }
        }
        for struck in &mut self.active {
            struck.until = struck.until.min(Instant::now() + TAIL);
        }
        while !self.active.is_empty() {
            self.tend();
        }
    }

    /// Lets a moment pass, mends what is due, and starts what has ended.
    pub fn tend(&mut self) {
        thread::sleep(STEP);
        let over = self.active.extract_if(.., |it| it.until <= Instant::now());
        for struck in Vec::from_iter(over) {
            self.mend(struck);
        }
        for name in self.cluster.supervise() {
            self.note(&format!("{name} ended by itself, and was started again"));
            // A server may give up on a full disk. A service has to wait for what it needs.
            self.tally.count(
                "services that ended by themselves",
                name.contains('@').into(),
            );
        }
    }

    fn victim(&self, fault: &Fault) -> Option<String> {
        let is_free = |victim: &String| self.active.iter().all(|it| it.victim != *victim);
        let mut all: Vec<String> = match fault.target {
            Target::Service(service, on) => on.map(|name| format!("{service}@{name}")).into(),
            Target::Machine(_, all) => all.iter().map(|&name| name.into()).collect(),
            Target::Leader => {
                let stream = ["SUBCREW_LOG", "SUBCREW_LOG", "SUBCREW_JOBS"][fault.pick % 3];
                let mut servers = NATS.map(String::from).into_iter().filter(is_free);
                return servers.find(|it| self.cluster.leads(it, stream));
            }
        };
        let first = fault.pick % all.len();
        all.rotate_left(first);
        all.into_iter().find(is_free)
    }

    fn strike(&mut self, &Fault { blow, lasts, .. }: &Fault, victim: String) {
        self.note(&format!("{blow:?} {victim}, for {lasts:?}"));
        match blow {
            Blow::Kill => self.cluster.kill(&victim),
            Blow::Stop => self.cluster.signal(&victim, Signal::STOP),
            Blow::Partition => self.cluster.machines[&*victim].cut_off(),
            Blow::FullDisk => self.cluster.machines[&*victim].fill_disk(),
        }
        self.active.push(Struck {
            blow,
            victim,
            until: Instant::now() + lasts,
        });
    }

    fn mend(&mut self, Struck { blow, victim, .. }: Struck) {
        self.note(&format!("{blow:?} {victim} is over"));
        match blow {
            Blow::Kill => self.cluster.revive(&victim),
            Blow::Stop => self.cluster.signal(&victim, Signal::CONT),
            Blow::Partition => self.cluster.machines[&*victim].reconnect(),
            Blow::FullDisk => self.cluster.machines[&*victim].free_disk(),
        }
        // NATS turns its storage off when a write fails, until it is restarted.
        if blow == Blow::FullDisk && NATS.contains(&&*victim) {
            self.cluster.kill(&victim);
            self.cluster.revive(&victim);
        }
    }

    fn note(&mut self, line: &str) {
        let now = humantime::format_rfc3339_millis(std::time::SystemTime::now());
        writeln!(self.journal, "{now} {line}").unwrap();
    }
}
