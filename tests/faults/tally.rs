//! What was struck, and what was done meanwhile.

use std::{collections::BTreeMap, fmt, fs, path::Path, time::SystemTime};

use serde_json::Value;
use subcrew_tests::world::text;

use crate::{
    cluster::HOSTS,
    user::{User, of_type},
};

const FILE: &str = "tally.json";

/// A fault as it struck.
pub struct Strike {
    pub kind: String,
    pub victim: String,
    pub time: SystemTime,
    pub met_a_process: bool,
    pub met_a_fault: bool,
}

/// The workers that held a job at `time`, as "SERVICE@HOST".
fn holders(log: &[Value], time: SystemTime) -> impl Iterator<Item = &str> {
    let is_earlier = |it: &&Value| humantime::parse_rfc3339(text(&it["time"])).unwrap() <= time;
    let mut held = BTreeMap::new();
    for event in log.iter().take_while(is_earlier) {
        let job = event["data"]["job"].as_u64();
        match text(&event["type"]) {
            "job_claimed" => held.insert(job, text(&event["actor"])),
            "job_ended" => held.remove(&job),
            _ => None,
        };
    }
    held.into_values()
}

#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn count(&mut self, what: &str, more: usize) {
        *self.0.entry(what.into()).or_default() += more;
    }

    pub fn count_work(&mut self, user: &User, events: &[Value]) {
        let count = |kind| of_type(events, kind).count();
        let acknowledged = user.acknowledged.lock().unwrap().len();
        let ended = || of_type(events, "job_ended").map(|event| &event["data"]);
        let once_claimed = ended().filter(|it| it["lease"].as_u64() > Some(0)).count();
        let set_back = ended().filter(|it| !it["setback"].is_null()).count();
        let stuck =
            of_type(events, "ask_opened").filter(|it| it["data"]["kind"] == "ASK_KIND_STUCK");
        self.count("commands acknowledged", acknowledged);
        self.count("runs", count("run_started"));
        self.count("tasks merged", count("merge_accepted"));
        self.count("jobs", count("job_requested"));
        self.count("jobs that failed and were tried again", set_back);
        self.count("leases superseded", count("job_claimed") - once_claimed);
        self.count("stuck tasks that a user had tried again", stuck.count());
    }

    /// `logs` has each project's events.
    pub fn count_strikes(&mut self, strikes: &[Strike], logs: &[Vec<Value>]) {
        for strike in strikes {
            let holders = logs.iter().flat_map(|log| holders(log, strike.time));
            let holders: Vec<_> = holders.collect();
            self.count("faults", 1);
            self.count(&strike.kind, 1);
            self.count(
                "faults while a job was under way",
                (!holders.is_empty()).into(),
            );
            self.count(
                "faults while an agent, a check or git ran",
                strike.met_a_process.into(),
            );
            self.count("faults while another lasted", strike.met_a_fault.into());
            if HOSTS.iter().any(|host| strike.victim.ends_with(host)) {
                let is_busy = holders.iter().any(|it| it.ends_with(&strike.victim));
                self.count("faults of a worker or a host", 1);
                self.count(
                    "faults of a worker or a host that held a job",
                    is_busy.into(),
                );
            }
        }
    }

    pub fn add_all(&mut self, other: Self) {
        for (what, more) in other.0 {
            self.count(&what, more);
        }
    }

    pub fn save(&self, folder: &Path) {
        fs::write(folder.join(FILE), serde_json::to_vec(&self.0).unwrap()).unwrap();
    }

    pub fn load(folder: &Path) -> Self {
        Self(serde_json::from_slice(&fs::read(folder.join(FILE)).unwrap()).unwrap())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = self.0.iter();
        rows.try_for_each(|(what, count)| writeln!(f, "{count:6} {what}"))
    }
}
