//! One project's board: its entries, its commands, and its timers.

use std::{mem, time::Duration};

use anyhow::{Context, Result};
use subcrew_bus::{Bus, Logged, Pause, Pool, Request};
use subcrew_domain::{Batch, Board};
use subcrew_proto::{self as pb, answer};
use subcrew_telemetry::{continue_trace, traceparent};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinSet,
};
use tracing::{Instrument, Span};
use uuid::Uuid;

use crate::{
    inbox::{self, Commands, Inbox},
    measures::Measures,
};

/// Tries at one command while the log cannot be reached. Its sender then repeats it.
const TRIES: usize = 7;
/// A host that a job waits for is looked at no less often than this.
const LONGEST_LOOK_MS: i64 = 60_000;
const LOOK_AGAIN_MS: i64 = 1000;

/// The way to a project's task.
pub struct Handle {
    pub news: mpsc::UnboundedSender<News>,
    pub inbox: Inbox,
}

pub enum News {
    Entry(Logged),
    BoardWanted(oneshot::Sender<Board>),
}

impl Handle {
    pub fn board(&self) -> oneshot::Receiver<Board> {
        let (to, board) = oneshot::channel();
        let _ = self.news.send(News::BoardWanted(to));
        board
    }
}

struct Waiting {
    command: pb::Command,
    span: Span,
    answer: Option<Result<pb::Accepted, pb::Refusal>>,
}

impl Waiting {
    fn new(command: pb::Command, span: Span) -> Self {
        Self {
            command,
            span,
            answer: None,
        }
    }
}

/// What became of decisions that were taken on the board.
enum Commit {
    Holds,
    /// Another scheduler was first, or this one's own append got through unheard. The board has caught up.
    Outdated,
    Unknown(anyhow::Error),
}

struct Project {
    bus: Bus,
    id: String,
    board: Board,
    measures: Measures,
    news: mpsc::UnboundedReceiver<News>,
    /// Until when every host that a job waits for is known to be alive.
    hosts_alive_until_ms: i64,
}

pub fn start(bus: Bus, id: String, board: Board, tasks: &mut JoinSet<Result<()>>) -> Handle {
    let (news, news_out) = mpsc::unbounded_channel();
    let (inbox, commands) = inbox::open();
    let project = Project {
        bus,
        id,
        board,
        measures: Measures::default(),
        news: news_out,
        hosts_alive_until_ms: 0,
    };
    tasks.spawn(project.run(commands));
    Handle { news, inbox }
}

impl Project {
    async fn run(mut self, mut commands: Commands) -> Result<()> {
        loop {
            let sleep = self.until_due();
            tokio::select! {
                biased;
                Some(news) = self.news.recv() => self.hear(news)?,
                () = wait(sleep) => self.tick().instrument(tracing::info_span!("tick")).await?,
                requests = commands.next() => match requests.is_empty() {
                    true => return Ok(()),
                    false => self.serve(requests).await?,
                },
            }
        }
    }

    async fn serve(&mut self, mut requests: Vec<Request<pb::Command>>) -> Result<()> {
        let waiting = requests.iter_mut().map(|request| {
            let span = tracing::info_span!("command", actor = request.message.actor);
            Waiting::new(
                mem::take(&mut request.message),
                continue_trace(span, &request.traceparent),
            )
        });
        let mut waiting: Vec<_> = waiting.collect();
        let span = waiting[0].span.clone();
        self.decide(&mut waiting).instrument(span).await?;
        if let Err(error) = self.bus.flush_log(self.board.position()).await {
            tracing::warn!("commands stay unanswered: {error:#}");
            return Ok(());
        }
        for (request, Waiting { answer, span, .. }) in requests.iter().zip(waiting) {
            let Some(answer) = answer else { continue };
            let kind = Some(answer.map_or_else(answer::Kind::Refusal, answer::Kind::Accepted));
            self.bus
                .reply(request, &pb::Answer { kind })
                .instrument(span)
                .await;
        }
        Ok(())
    }

    /// Commands stay unanswered if the log cannot be reached. An error means that it cannot be understood.
    async fn decide(&mut self, waiting: &mut [Waiting]) -> Result<()> {
        let (mut pause, mut faults) = (Pause::default(), 0);
        while faults < TRIES {
            for one in waiting.iter_mut().filter(|one| one.answer.is_none()) {
                one.answer = self.board.answer(&one.command);
            }
            if waiting.iter().all(|one| one.answer.is_some()) {
                break;
            }
            let (mut batch, mut unwritten, now) = (
                Batch::new(&self.board),
                Vec::new(),
                self.bus.clock().now_ms(),
            );
            let host_wait = self.bus.deadlines().host_wait.as_millis();
            for one in waiting.iter_mut().filter(|one| one.answer.is_none()) {
                if batch.is_full() {
                    break;
                }
                let (high, low) = Uuid::new_v4().as_u64_pair();
                (one.command.time_ms, one.command.seed) = (now, high ^ low);
                one.command.host_wait_ms = host_wait.try_into().unwrap_or(u32::MAX);
                if let Some(answer) = batch.add(&one.command, &one.span.in_scope(traceparent)) {
                    unwritten.push((one, answer));
                }
            }
            match self.commit(batch.into_entry()).await? {
                Commit::Holds => {
                    for (one, answer) in unwritten {
                        let position = self.board.position();
                        one.answer = Some(answer.map(|accepted| pb::Accepted {
                            position,
                            ..accepted
                        }));
                    }
                }
                Commit::Outdated => {}
                Commit::Unknown(fault) => {
                    faults += 1;
                    pause.after(fault).await;
                }
            }
        }
        Ok(())
    }

    /// Appends the entry, if there is one, and finds out whether the board was current.
    async fn commit(&mut self, entry: Option<pb::Entry>) -> Result<Commit> {
        let (before, mut fault) = (self.board.position(), None);
        if let Some(entry) = entry {
            match self.bus.append(&entry, before).await {
                Ok(position) => {
                    self.take_in(&Logged { position, entry }, true)?;
                    return Ok(Commit::Holds);
                }
                Err(error) => fault = Some(error),
            }
        }
        Ok(match (self.bus.last_position(&self.id).await, fault) {
            (Ok(last), _) if last > before => {
                while self.board.position() < last {
                    let news = self.news.recv().await.context("the log has ended")?;
                    self.hear(news)?;
                }
                Commit::Outdated
            }
            (Ok(_), None) => Commit::Holds,
            (Ok(_), Some(fault)) | (Err(fault), _) => Commit::Unknown(fault),
        })
    }

    fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Entry(logged) => self.take_in(&logged, false)?,
            News::BoardWanted(to) => drop(to.send(self.board.clone())),
        }
        Ok(())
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
        let now = self.bus.clock().now_ms();
        let awaited = !self.board.awaited_hosts(now).is_empty();
        let hosts = awaited.then_some(self.hosts_alive_until_ms);
        let due = self.board.next_due(now).into_iter().chain(hosts).min()?;
        let ms = due.saturating_sub(now).max(0);
        Some(Duration::from_millis(ms as u64).min(self.bus.clock().longest_sleep()))
    }

    async fn tick(&mut self) -> Result<()> {
        let now = self.bus.clock().now_ms();
        let mut tick = pb::Tick::default();
        self.hosts_alive_until_ms = now + LONGEST_LOOK_MS;
        for host in self.board.awaited_hosts(now) {
            let until = self.look_at(host, now, &mut tick).await;
            let until = until.inspect_err(|error| {
                tracing::debug!("cannot tell whether a fix's host is alive: {error:#}");
                self.bus.unsettle();
            });
            let until = until.unwrap_or(now + LOOK_AGAIN_MS);
            self.hosts_alive_until_ms = self.hosts_alive_until_ms.min(until.max(now + 100));
        }
        let hosts = tick.dead_hosts.join(", ");
        let command = pb::Command {
            project: self.id.clone(),
            id: Uuid::new_v4().to_string(),
            actor: "scheduler".into(),
            kind: Some(pb::command::Kind::Tick(tick)),
            ..Default::default()
        };
        self.decide(&mut [Waiting::new(command, Span::current())])
            .await?;
        if !hosts.is_empty() {
            tracing::debug!(hosts, "only the fixes that its workers hold stay on a host");
        }
        Ok(())
    }

    /// Names `host` in `tick` if it takes no jobs, with those that it is finishing. Says when to look again.
    async fn look_at(&self, host: String, now: i64, tick: &mut pb::Tick) -> Result<i64> {
        let clock = self.bus.clock();
        let until = clock.ms(self.bus.alive_until(Pool::Implementer, &host).await?);
        if until > now {
            tracing::debug!(host, "a fix stays on its host, which takes jobs");
            return Ok(until);
        }
        let mut held = self.bus.held_jobs(Pool::Implementer, &host).await?;
        // A host is not given up for dead because NATS was out of reach.
        if !self.bus.is_settled() {
            tracing::debug!(
                host,
                "a fix stays on its host, as NATS has just had an outage"
            );
            return Ok(now + LOOK_AGAIN_MS);
        }
        held.retain(|(job, until)| job.project == self.id && clock.ms(*until) > now);
        tick.dead_hosts.push(host);
        tick.held_leases
            .extend(held.iter().map(|(job, _)| job.lease));
        let first_silent = held.into_iter().map(|(_, until)| until).min();
        Ok(first_silent.map_or(now, |until| clock.ms(until)))
    }
}

async fn wait(time: Option<Duration>) {
    match time {
        Some(time) => tokio::time::sleep(time).await,
        None => std::future::pending().await,
    }
}
