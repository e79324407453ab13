//! Job queues, hosts and the workers' loop, as in `services/lib/bus`: a ticket is delivered until a
//! worker has heard that its job is over.

use std::{collections::BTreeMap, mem};

use subcrew_proto::{self as pb, RefusalCode, command::Kind};

use crate::{
    network::{Answer, LATE_MS, Sender},
    tally::Seen::*,
    world::{Next, World},
};

pub const LEASE_MS: i64 = 700;
/// Mostly past its deadline.
const LONG_FIX_MS: i64 = 30_000;

struct Ticket {
    job: u32,
    bound: Option<usize>,
    deliveries: u64,
    acked: bool,
}

struct Worker {
    ticket: usize,
    host: usize,
    /// Once its claim is answered.
    job: Option<pb::Job>,
}

#[derive(Default)]
struct Host {
    down_since: Option<i64>,
    /// It finishes its jobs and takes no more, as with a full disk too.
    is_drained: bool,
    /// The tickets that wait for it to come back.
    backlog: Vec<usize>,
}

impl Host {
    fn takes_jobs(&self) -> bool {
        self.down_since.is_none() && !self.is_drained
    }
}

#[derive(Default)]
pub struct Workers {
    hosts: Vec<Host>,
    tickets: Vec<Ticket>,
    busy: BTreeMap<usize, Worker>,
    started: usize,
}

impl Workers {
    pub fn new(hosts: usize) -> Self {
        Self {
            hosts: (0..hosts).map(|_| Host::default()).collect(),
            ..Self::default()
        }
    }

    pub fn alive_until(&self, host: &str, now: i64) -> i64 {
        let host = &self.hosts[host.parse::<usize>().unwrap()];
        match host.is_drained {
            true => 0,
            false => host.down_since.unwrap_or(now) + LEASE_MS,
        }
    }

    pub fn held_leases(&self, host: &str) -> Vec<u32> {
        let its = self
            .busy
            .values()
            .filter(|one| host.parse() == Ok(one.host));
        its.filter_map(|one| Some(one.job.as_ref()?.lease))
            .collect()
    }
}

impl World {
    pub fn relay(&mut self, request: &pb::JobRequested) {
        for _ in 0..=u8::from(self.fault(TicketDoubled, 12)) {
            let longest = if self.fault(TicketLate, 25) {
                LATE_MS
            } else {
                20
            };
            self.within(longest, Next::Deliver(self.workers.tickets.len()));
            self.workers.tickets.push(Ticket {
                job: request.job,
                bound: request.host.parse().ok(),
                deliveries: 0,
                acked: false,
            });
        }
    }

    pub fn deliver(&mut self, ticket: usize) {
        let Ticket { job, bound, .. } = self.workers.tickets[ticket];
        if self.workers.tickets[ticket].acked {
            return;
        }
        let host = bound.unwrap_or(self.rng.usize(..self.workers.hosts.len()));
        if !self.workers.hosts[host].takes_jobs() {
            return match bound {
                Some(_) => self.workers.hosts[host].backlog.push(ticket),
                None => self.within(50, Next::Deliver(ticket)),
            };
        }
        // A server that crashes may forget that it made a delivery.
        let forgotten =
            self.workers.tickets[ticket].deliveries > 0 && self.fault(DeliveryForgotten, 4);
        self.workers.tickets[ticket].deliveries += u64::from(!forgotten);
        if self.fault(DeliveryLost, 40) {
            return self.after(LEASE_MS, Next::Deliver(ticket));
        }
        let claim = pb::ClaimJob {
            job,
            host: host.to_string(),
            message: ticket as u64 + 1,
            delivery: self.workers.tickets[ticket].deliveries,
        };
        self.workers.started += 1;
        let (worker, job) = (self.workers.started, None);
        self.workers
            .busy
            .insert(worker, Worker { ticket, host, job });
        self.send(Sender::Worker(worker), Kind::ClaimJob(claim));
    }

    pub fn hear_as_worker(&mut self, id: usize, answer: Answer) {
        let worker = self.workers.busy.get_mut(&id).unwrap();
        let (ticket, host, reported) = (worker.ticket, worker.host, worker.job.is_some());
        match answer {
            Ok(accepted) if !reported => {
                let job = accepted.job.expect("a claim brings its job");
                // Merges are the slowest, so that others queue behind them.
                let longest = match job.kind {
                    Some(pb::job::Kind::Merge(_)) => 600,
                    _ => self.rng.choice([10, 50, 150]).unwrap(),
                };
                worker.job = Some(job);
                // Its progress acks are lost, so another worker gets the ticket while it goes on.
                if self.fault(WorkerFellSilent, 20) {
                    self.within(LEASE_MS, Next::Deliver(ticket));
                    self.within(LEASE_MS, Next::Finish(id));
                } else if self.workers.tickets[ticket].bound.is_some() && self.drains(host, 2) {
                    self.within(LONG_FIX_MS, Next::Finish(id));
                } else {
                    self.within(longest, Next::Finish(id));
                }
            }
            Err(refusal) if refusal.code() == RefusalCode::Superseded => {
                self.tally.count_if(StaleReportRefused, reported);
                self.let_go(id);
            }
            _ => {
                self.workers.tickets[ticket].acked |= !self.fault(TicketAckLost, 20);
                self.let_go(id);
            }
        }
    }

    /// A real worker stops once the log shows that its lease is lost. This one never notices.
    pub fn finish(&mut self, id: usize) {
        let Some(job) = self.workers.busy.get(&id).and_then(|one| one.job.clone()) else {
            return;
        };
        let report = pb::ReportJob {
            job: job.id,
            lease: job.lease,
            report: Some(self.report(&job)),
        };
        self.send(Sender::Worker(id), Kind::ReportJob(report));
    }

    fn let_go(&mut self, id: usize) {
        let ticket = self.workers.busy.remove(&id).unwrap().ticket;
        if self
            .workers
            .busy
            .values()
            .all(|other| other.ticket != ticket)
        {
            self.after(LEASE_MS, Next::Deliver(ticket));
        }
    }

    fn kill(&mut self, id: usize) {
        self.network.silence(id);
        self.let_go(id);
    }

    /// For good, so never the one host that always comes back.
    fn drains(&mut self, host: usize, odds: u32) -> bool {
        let strikes = host > 0 && self.fault(HostDrained, odds);
        self.workers.hosts[host].is_drained |= strikes;
        strikes
    }

    pub fn trouble_workers(&mut self) {
        if let Some(&id) = self.rng.choice(self.workers.busy.keys())
            && self.fault(WorkerCrashed, 15)
        {
            self.kill(id);
        }
        let host = self.rng.usize(..self.workers.hosts.len());
        self.drains(host, 20);
        if self.workers.hosts[host].down_since.is_some() || !self.fault(HostCrashed, 20) {
            return;
        }
        self.workers.hosts[host].down_since = Some(self.now);
        let its = self.workers.busy.iter().filter(|(_, one)| one.host == host);
        for id in its.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.kill(id);
        }
        // One host always comes back, or nothing could end.
        if host == 0 || !self.fault(HostGoneForGood, 2) {
            self.within(LATE_MS, Next::HostStarts(host));
        }
    }

    pub fn start_host(&mut self, host: usize) {
        for ticket in mem::take(&mut self.workers.hosts[host]).backlog {
            self.soon(Next::Deliver(ticket));
        }
        if self.fault(HostReleased, 2) {
            let host = host.to_string();
            self.send(
                Sender::Host,
                Kind::ReleaseHost(pb::ReleaseHost {
                    host,
                    last_alive_ms: 0,
                }),
            );
        }
    }
}
