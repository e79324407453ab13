//! People start, answer and steer at any moment. They go by the log, which has moved on by the time
//! that their command arrives.

use subcrew_proto::{self as pb, AskKind, RunState, Settlement, command::Kind};

use crate::{git, network::Sender, plans, results::FLAGGED, tally::Seen::*, world::World};

const MOST_RUNS: usize = 3;
const SCHEDULE: &str = "often";

impl World {
    pub fn start_run(&mut self) {
        let start = plans::start(&mut self.rng);
        self.send(Sender::Person, Kind::StartRun(start));
    }

    pub fn act_as_person(&mut self) {
        let (runs, asks) = (&self.oracle.runs, &self.oracle.asks);
        let Some((run, state)) = self.rng.choice(runs) else {
            return;
        };
        let (run, state, has_room) = (run.clone(), state.state, runs.len() < MOST_RUNS);
        let ask = self.rng.choice(asks.keys()).cloned();
        let node = self.some_node(&run);
        let job = self.rng.choice(self.oracle.jobs.keys()).map_or(1, |&id| id);
        let command = match (self.rng.u32(..230), ask) {
            (0..90, Some(ask)) => self.settlement(ask),
            (90..130, _) if state == RunState::Paused => Kind::ResumeRun(pb::ResumeRun { run }),
            (130..133, _) => Kind::PauseRun(pb::PauseRun { run }),
            (133, _) => Kind::CancelRun(pb::CancelRun { run }),
            (134..155, _) => Kind::RetryNode(pb::RetryNode { node }),
            (155..160, _) => Kind::SkipNode(pb::SkipNode { node }),
            (160..162, _) => Kind::RetryJob(pb::RetryJob { job }),
            (162..164, _) => Kind::CancelJob(pb::CancelJob { job }),
            (164..166, _) => {
                let [one, other] = plans::SHOWN_RISKS;
                let classes = vec![self.rng.choice([one, other, FLAGGED]).unwrap().into()];
                Kind::AllowRisks(pb::AllowRisks { run, classes })
            }
            (166..169, _) => Kind::RunErrand(pb::RunErrand {
                run,
                errand: self.rng.i32(1..=3),
                onto: git::base(),
                ..Default::default()
            }),
            (169..172, _) if has_room => Kind::StartRun(plans::start(&mut self.rng)),
            (172, _) if has_room && self.one_in(3) => Kind::AddSchedule(pb::AddSchedule {
                name: SCHEDULE.into(),
                cron: "* * * * *".into(),
                time_zone: "UTC".into(),
                start: Some(plans::start(&mut self.rng)),
                branch: "main".into(),
                search: None,
            }),
            (175..200, _) => self.meddling(&run, node),
            (200.., _) => self.steering(run, node),
            _ => return,
        };
        match self.one_in(10) {
            true => self.send(Sender::Agent, command),
            false => self.send(Sender::Person, command),
        }
    }

    /// Half the time one that has failed or waits, if there is any.
    pub fn some_node(&mut self, run: &str) -> String {
        let nodes = &self.oracle.runs[run].nodes;
        let held_up = nodes
            .iter()
            .filter(|&id| self.oracle.nodes[id].is_held_up());
        let held_up = self.rng.choice(held_up.collect::<Vec<_>>());
        let held_up = held_up.filter(|_| self.rng.bool());
        held_up.or(self.rng.choice(nodes)).unwrap().clone()
    }

    fn settlement(&mut self, ask: String) -> Kind {
        let mut settle = self.agreement(ask);
        match self.rng.u8(..12) {
            0 => settle.set_settlement(Settlement::Deny),
            1 => (settle.settlement, settle.text) = (Settlement::Deny.into(), "not so".into()),
            2 => (settle.settlement, settle.text) = (Settlement::Answer.into(), "like so".into()),
            3..6 => settle.unseen = true,
            _ => {}
        }
        Kind::SettleAsk(settle)
    }

    fn agreement(&self, ask: String) -> pb::SettleAsk {
        let (settlement, text) = match self.oracle.asks[&ask].kind() {
            AskKind::Question => (Settlement::Answer, "go on"),
            _ => (Settlement::Approve, ""),
        };
        pb::SettleAsk {
            ask,
            settlement: settlement.into(),
            text: text.into(),
            unseen: false,
        }
    }

    /// Says whether anything waited.
    pub fn agree_to_everything(&mut self) -> bool {
        let asks = self.oracle.asks.keys();
        let asks = asks.map(|ask| Kind::SettleAsk(self.agreement(ask.clone())));
        let paused = self.oracle.runs.iter();
        let paused = paused.filter(|(_, run)| run.state == RunState::Paused);
        let resumes = paused.map(|(id, _)| Kind::ResumeRun(pb::ResumeRun { run: id.clone() }));
        let commands: Vec<_> = asks.chain(resumes).collect();
        let waited = !commands.is_empty();
        self.tally.count_if(WaitedForPerson, waited);
        for command in commands {
            self.send(Sender::Person, command);
        }
        waited
    }

    /// A schedule would keep the world from ever coming to rest.
    pub fn tire_of_schedule(&mut self, name: &str) {
        if self.calm {
            let remove = pb::RemoveSchedule { name: name.into() };
            self.send(Sender::Person, Kind::RemoveSchedule(remove));
        }
    }
}
