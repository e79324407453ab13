//! Commands and their replies. As on the bus, a sender repeats its command under the same id, to any
//! scheduler, until it has an answer.

use std::{collections::BTreeMap, rc::Rc};

use subcrew_proto::{self as pb, command::Kind};

use crate::{
    tally::Seen::{self, *},
    world::{Next, World},
};

pub type Answer = Result<pb::Accepted, pb::Refusal>;

pub const PERSON: &str = "person";
pub const AGENT: &str = "agent";
pub const SCHEDULER: &str = "scheduler";
pub const TIMEOUT_MS: i64 = 200;
/// Past every time-out and lease.
pub const LATE_MS: i64 = 2500;

#[derive(Clone, Copy)]
pub enum Sender {
    Person,
    /// An outside agent that works for a person, and tries what only they may do.
    Agent,
    Host,
    Worker(usize),
}

#[derive(Default)]
pub struct Network {
    commands: u64,
    unanswered: BTreeMap<String, (Rc<pb::Command>, Sender)>,
}

impl Network {
    /// Ids sort by age.
    pub fn command(&mut self, actor: &str, kind: Kind) -> Rc<pb::Command> {
        self.commands += 1;
        Rc::new(pb::Command {
            project: "p".into(),
            id: format!("{:06}", self.commands),
            actor: actor.into(),
            by_agent: actor == AGENT,
            kind: Some(kind),
            ..Default::default()
        })
    }

    /// The copies that are on their way still arrive.
    pub fn silence(&mut self, dead: usize) {
        self.unanswered
            .retain(|_, (_, sender)| !matches!(*sender, Sender::Worker(worker) if worker == dead));
    }
}

impl World {
    pub fn send(&mut self, sender: Sender, kind: Kind) {
        let actor = match sender {
            Sender::Person => PERSON,
            Sender::Agent => AGENT,
            Sender::Host | Sender::Worker(_) => "worker",
        };
        let command = self.network.command(actor, kind);
        let id = command.id.clone();
        self.network
            .unanswered
            .insert(id.clone(), (command, sender));
        self.transmit(id);
    }

    pub fn transmit(&mut self, id: String) {
        let Some((command, _)) = self.network.unanswered.get(&id).cloned() else {
            return;
        };
        for ms in self.delays([CommandLost, CommandLate, CommandDoubled]) {
            let scheduler = self.rng.usize(..self.schedulers.len());
            self.after(ms, Next::Request(scheduler, command.clone()));
        }
        self.after(TIMEOUT_MS, Next::Repeat(id));
    }

    pub fn reply(&mut self, command: &pb::Command, answer: Answer) {
        match &answer {
            Ok(accepted) => self.oracle.check_acknowledged(&command.id, accepted),
            Err(_) => self.oracle.note_refused(command),
        }
        for ms in self.delays([ReplyLost, ReplyLate, ReplyDoubled]) {
            let answer = Box::new(answer.clone());
            self.after(ms, Next::Reply(command.id.clone(), answer));
        }
    }

    pub fn hear_reply(&mut self, id: &str, answer: Answer) {
        match self.network.unanswered.remove(id) {
            Some((_, Sender::Worker(worker))) => self.hear_as_worker(worker, answer),
            Some((_, Sender::Agent)) => self.tally.count_if(AgentRefused, answer.is_err()),
            _ => {}
        }
    }

    /// When each copy of a message arrives.
    fn delays(&mut self, [lost, late, doubled]: [Seen; 3]) -> Vec<i64> {
        if self.fault(lost, 25) {
            return Vec::new();
        }
        let longest = if self.fault(late, 25) { LATE_MS } else { 8 };
        let mut delays = vec![self.rng.i64(1..=longest)];
        if self.fault(doubled, 12) {
            let longest = self.rng.choice([8, LATE_MS]).unwrap();
            delays.push(self.rng.i64(1..=longest));
        }
        delays
    }
}
