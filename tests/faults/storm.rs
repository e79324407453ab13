//! Striking faults, and mending each when its time is up.

use std::{
    fs::File,
    io::Write,
    thread,
    time::{Duration, Instant, SystemTime},
};

use rustix::process::Signal;

use crate::{
    cluster::{Cluster, NATS},
    deck::{Blow, Fault, Target},
    tally::{Strike, Tally},
};

const STEP: Duration = Duration::from_millis(25);
/// How long a fault that is due waits for work to strike. Then it strikes a cluster that is stalled.
const AIM: Duration = Duration::from_secs(2);
/// How long the last faults may go on.
const TAIL: Duration = Duration::from_secs(6);

struct Lasting {
    blow: Blow,
    /// A program or a machine.
    victim: String,
    until: Instant,
}

pub struct Storm<'a> {
    cluster: &'a mut Cluster,
    tally: &'a mut Tally,
    active: Vec<Lasting>,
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
    pub fn blow_over(&mut self, mut faults: Vec<Fault>) -> Vec<Strike> {
        let (mut due, mut strikes) = (Instant::now(), Vec::new());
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
                strikes.push(Strike {
                    kind: fault.kind(),
                    victim: victim.clone(),
                    time: SystemTime::now(),
                    met_a_process: is_at_work,
                    met_a_fault: !self.active.is_empty(),
                });
                self.strike(&fault, victim);
                due = Instant::now() + fault.gap;
            }
        }
        for fault in &mut self.active {
            fault.until = fault.until.min(Instant::now() + TAIL);
        }
        while !self.active.is_empty() {
            self.tend();
        }
        strikes
    }

    /// Lets a moment pass, mends what is due, and starts what has ended.
    pub fn tend(&mut self) {
        thread::sleep(STEP);
        let over = self.active.extract_if(.., |it| it.until <= Instant::now());
        for fault in Vec::from_iter(over) {
            self.mend(fault);
        }
        for name in self.cluster.supervise() {
            self.note(&format!("{name} ended by itself, and was started again"));
            self.tally.count(&format!("{name} ended by itself"), 1);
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

    fn strike(
        &mut self,
        &Fault {
            blow, lasts, pick, ..
        }: &Fault,
        victim: String,
    ) {
        self.note(&format!("{blow:?} {victim}, for {lasts:?}"));
        match blow {
            Blow::Kill => self.cluster.kill(&victim),
            Blow::Stop => self.cluster.signal(&victim, Signal::STOP),
            Blow::Partition => self.cluster.machines[&*victim].cut_off(),
            Blow::FullDisk => self.cluster.machines[&*victim].fill_disk(),
            Blow::PowerCut => self.cluster.cut_power(&victim, pick as u64),
        }
        self.active.push(Lasting {
            blow,
            victim,
            until: Instant::now() + lasts,
        });
    }

    fn mend(&mut self, Lasting { blow, victim, .. }: Lasting) {
        self.note(&format!("{blow:?} {victim} is over"));
        match blow {
            Blow::Kill => self.cluster.revive(&victim),
            Blow::Stop => self.cluster.signal(&victim, Signal::CONT),
            Blow::Partition => self.cluster.machines[&*victim].reconnect(),
            Blow::FullDisk => self.cluster.machines[&*victim].free_disk(),
            Blow::PowerCut => {
                let programs = self.cluster.programs_on(&victim);
                programs.iter().for_each(|it| self.cluster.revive(it));
            }
        }
        // NATS turns its storage off when a write fails, until it is restarted.
        if blow == Blow::FullDisk && NATS.contains(&&*victim) {
            self.cluster.kill(&victim);
            self.cluster.revive(&victim);
        }
    }

    fn note(&mut self, line: &str) {
        let now = humantime::format_rfc3339_millis(SystemTime::now());
        writeln!(self.journal, "{now} {line}").unwrap();
    }
}
