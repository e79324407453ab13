//! One project's board: its entries, its commands one at a time, and its timers.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use subcrew_bus::{Bus, Logged, Pause, Pool, Request, unix_ms};
use subcrew_domain::Board;
use subcrew_proto::{self as pb, answer};
use subcrew_telemetry::{continue_trace, traceparent};
use tokio::{sync::mpsc, task::JoinSet};
use tracing::Instrument;
use uuid::Uuid;

use crate::measures::Measures;

const WAITING_COMMANDS: usize = 10_000;
/// Tries at one command while the log cannot be reached. Its sender then repeats it.
const TRIES: usize = 7;
/// The clock that sleeping counts by stands still while a laptop is suspended.
const LONGEST_SLEEP_MS: i64 = 60_000;

#[derive(Clone)]
pub struct Inbox {
    pub entries: mpsc::UnboundedSender<Logged>,
    pub commands: mpsc::Sender<Request<pb::Command>>,
}

struct Project {
    bus: Bus,
    id: String,
    board: Board,
    measures: Measures,
    entries: mpsc::UnboundedReceiver<Logged>,
    /// Until when every host that a job waits for is known to be alive.
    hosts_alive_until_ms: i64,
}

pub fn start(bus: Bus, id: String, tasks: &mut JoinSet<Result<()>>) -> Inbox {
    let (entries, entries_out) = mpsc::unbounded_channel();
    let (commands, commands_out) = mpsc::channel(WAITING_COMMANDS);
    let project = Project {
        bus,
        id,
        board: Board::default(),
        measures: Measures::default(),
        entries: entries_out,
        hosts_alive_until_ms: 0,
    };
    tasks.spawn(project.run(commands_out));
    Inbox { entries, commands }
}

fn now_ms() -> i64 {
    unix_ms(SystemTime::now())
}

impl Project {
    async fn run(mut self, mut commands: mpsc::Receiver<Request<pb::Command>>) -> Result<()> {
        loop {
            let sleep = self.until_due();
            tokio::select! {
                biased;
                Some(logged) = self.entries.recv() => self.absorb(&logged)?,
                () = wait(sleep) => self.tick().instrument(tracing::info_span!("tick")).await?,
                request = commands.recv() => {
                    let Some(request) = request else { return Ok(()) };
                    let span = tracing::info_span!("command", actor = request.message.actor);
                    let span = continue_trace(span, &request.traceparent);
                    self.serve(request).instrument(span).await?;
                }
            }
        }
    }

    async fn serve(&mut self, mut request: Request<pb::Command>) -> Result<()> {
        if let Some(kind) = self.decide(&mut request.message).await? {
            let answer = pb::Answer { kind: Some(kind) };
            self.bus.reply(&request, &answer).await;
        }
        Ok(())
    }

    /// No answer means that the log cannot be reached. An error means that it cannot be understood.
    async fn decide(&mut self, command: &mut pb::Command) -> Result<Option<answer::Kind>> {
        let (mut pause, mut faults) = (Pause::default(), 0);
        while faults < TRIES {
            if let Some(answer) = self.board.answer(command) {
                return Ok(Some(
                    answer.map_or_else(answer::Kind::Refusal, answer::Kind::Accepted),
                ));
            }
            command.time_ms = now_ms();
            let (high, low) = Uuid::new_v4().as_u64_pair();
            command.seed = high ^ low;
            let position = self.board.position();
            let unwritten = match subcrew_domain::decide(&self.board, command) {
                Ok(events) if events.is_empty() => {
                    Ok(answer::Kind::Accepted(self.board.answer_unchanged(command)))
                }
                Err(refusal) => Ok(answer::Kind::Refusal(refusal)),
                Ok(events) => match self.append(command, events).await {
                    Ok(logged) => {
                        self.take_in(&logged, true)?;
                        continue;
                    }
                    Err(error) => Err(error),
                },
            };
            // An answer that appends nothing holds only if the board was current.
            let fault = match (self.bus.last_position(&self.id).await, unwritten) {
                (Ok(last), _) if last > position => {
                    self.catch_up(last).await?;
                    continue;
                }
                (Ok(_), Ok(answer)) => return Ok(Some(answer)),
                (Ok(_), Err(fault)) | (Err(fault), _) => fault,
            };
            faults += 1;
            pause.after(fault).await;
        }
        Ok(None)
    }

    async fn append(&self, command: &pb::Command, events: Vec<pb::Event>) -> Result<Logged> {
        let entry = pb::Entry {
            project: self.id.clone(),
            command_id: command.id.clone(),
            actor: command.actor.clone(),
            time_ms: command.time_ms,
            traceparent: traceparent(),
            events,
        };
        let position = self.bus.append(&entry, self.board.position()).await?;
        Ok(Logged { position, entry })
    }

    async fn catch_up(&mut self, position: u64) -> Result<()> {
        while self.board.position() < position {
            let logged = self.entries.recv().await.context("the log has ended")?;
            self.absorb(&logged)?;
        }
        Ok(())
    }

    fn absorb(&mut self, logged: &Logged) -> Result<()> {
        self.take_in(logged, false)
    }

    /// `own`: this scheduler has just appended it.
    fn take_in(&mut self, Logged { position, entry }: &Logged, own: bool) -> Result<()> {
        if *position > self.board.position() {
            self.measures.take_in(entry, own);
        }
        let absorbed = self.board.absorb(*position, entry);
        absorbed.with_context(|| format!("project {}, log entry {position}", self.id))
    }

    fn until_due(&self) -> Option<Duration> {
        let now = now_ms();
        let awaited = !self.board.awaited_hosts(now).is_empty();
        let hosts = awaited.then_some(self.hosts_alive_until_ms);
        let due = self.board.next_due(now).into_iter().chain(hosts).min()?;
        let ms = due.saturating_sub(now).clamp(0, LONGEST_SLEEP_MS);
        Some(Duration::from_millis(ms as u64))
    }

    async fn tick(&mut self) -> Result<()> {
        let now = now_ms();
        let mut dead_hosts = Vec::new();
        self.hosts_alive_until_ms = now + LONGEST_SLEEP_MS;
        for host in self.board.awaited_hosts(now) {
            // A host is not given up for dead because NATS is out of reach.
            let until = self.bus.alive_until(Pool::Implementer, &host).await;
            let until = until.map_or(now + 1000, unix_ms);
            if until <= now {
                dead_hosts.push(host);
            }
            self.hosts_alive_until_ms = self.hosts_alive_until_ms.min(until.max(now + 100));
        }
        let mut command = pb::Command {
            project: self.id.clone(),
            id: Uuid::new_v4().to_string(),
            actor: "scheduler".into(),
            kind: Some(pb::command::Kind::Tick(pb::Tick { dead_hosts })),
            ..Default::default()
        };
        self.decide(&mut command).await.map(drop)
    }
}

async fn wait(time: Option<Duration>) {
    match time {
        Some(time) => tokio::time::sleep(time).await,
        None => std::future::pending().await,
    }
}
