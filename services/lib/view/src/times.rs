//! Where a run's time went: work, apart from waiting and from outages.
//!
//! Each node has its own stretches of time, so whatever happens side by side counts for each.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use subcrew_proto::{self as pb, JobKind, Role, SetbackKind, Stage, WaitCause, Word, event::Kind};

use crate::{
    node::{heading, label},
    text::duration,
    wait,
};

/// The columns of a [`Row`], in the order of [`Use`].
pub const HEADS: [&str; 4] = ["work", "waiting", "for a person", "outages"];
/// The row of planning, the base's check and publishing.
pub const THE_RUN: &str = "The run itself";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Use {
    Work,
    /// For a worker, a limit, another task's files, or the next try.
    Waiting,
    /// For an ask, or in a pause.
    Person,
    /// Its host or its agent's provider was down, or the provider had it wait.
    Outage,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Span {
    pub kind: Use,
    /// Who worked, or why nobody did.
    pub what: String,
    pub host: String,
    pub start_ms: i64,
    pub end_ms: i64,
    /// It has not ended yet.
    pub open: bool,
    /// It was work that came to no result.
    pub cut_short: bool,
    #[serde(skip)]
    stage: Stage,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Row {
    pub name: String,
    /// Empty where no time went.
    pub cells: [String; 4],
}

impl Row {
    pub fn of<'a>(name: &str, spans: impl IntoIterator<Item = &'a Span>) -> Self {
        let mut sums = [0; 4];
        for span in spans {
            sums[span.kind as usize] += span.end_ms - span.start_ms;
        }
        let cell = |ms| if ms > 0 { duration(ms) } else { String::new() };
        let (name, cells) = (name.into(), sums.map(cell));
        Self { name, cells }
    }
}

/// What a stretch of time lasts as long as.
#[derive(Clone, Copy, PartialEq)]
enum Cause<'a> {
    Job(u32),
    Ask(&'a str),
    Hold,
}

#[derive(Default)]
struct Track<'a> {
    ended: Vec<Span>,
    open: Vec<(Cause<'a>, Span)>,
    stage: Stage,
    /// Its last job that was claimed: who works on it, and where.
    worker: (String, &'a str),
    last_setback: SetbackKind,
    /// The time of its last event.
    last_ms: i64,
}

pub struct Times<'a> {
    tracks: HashMap<&'a str, Track<'a>>,
}

impl<'a> Times<'a> {
    /// `events` are all of the run's. As with its totals, only a running run's time goes on until `now_ms`.
    pub fn of(run: &pb::Run, events: &'a [pb::LoggedEvent], now_ms: i64) -> Self {
        let mut tracks = HashMap::<&str, Track>::new();
        let (mut asks, mut jobs) = (HashMap::new(), HashMap::new());
        for (logged, node, kind) in crate::event::each(events) {
            match kind {
                Kind::AskOpened(ask) => drop(asks.insert(node, ask.about.as_str())),
                Kind::JobRequested(job) => drop(jobs.insert(job.job, job.kind())),
                Kind::RunStateChanged(to) if to.state().has_ended() => {
                    (tracks.values_mut()).for_each(|it| it.end(Cause::Hold, logged.time_ms));
                }
                _ => {}
            }
            let (about, now) = (asks.get(node).copied(), logged.time_ms);
            let track = tracks.entry(about.unwrap_or(node)).or_default();
            match (about, kind) {
                (Some(_), Kind::AskOpened(ask)) => {
                    let what = format!("{} ask", ask.kind().word());
                    track.end(Cause::Hold, now);
                    track.begin(Cause::Ask(node), Use::Person, &what, now);
                }
                (Some(_), Kind::NodeClosed(_)) => track.end(Cause::Ask(node), now),
                (Some(_), _) => {}
                (None, kind) => track.take_in(kind, &jobs, now),
            }
        }
        let is_running = run.state() == pb::RunState::Running;
        for track in tracks.values_mut() {
            for (_, span) in &mut track.open {
                // A pause lets the jobs that are under way finish.
                let goes_on = is_running || span.kind == Use::Work && !run.state().has_ended();
                span.end_ms = if goes_on { now_ms } else { run.updated_ms }.max(span.start_ms);
            }
        }
        Self { tracks }
    }

    pub fn spans(&self, node: &str) -> impl Iterator<Item = &Span> {
        self.tracks.get(node).into_iter().flat_map(Track::spans)
    }

    /// The run's own row, and one for each task that has taken any time.
    pub fn by_task(&self, run: &pb::Run) -> Vec<Row> {
        let tasks = run.tasks.iter().map(|task| (heading(task), &task.id));
        let all = [(THE_RUN.into(), &run.id)].into_iter().chain(tasks);
        let all = all.filter(|(_, id)| self.spans(id).next().is_some());
        all.map(|(name, id)| Row::of(&name, self.spans(id)))
            .collect()
    }

    /// A row for each stage, and the total.
    pub fn by_stage(&self) -> Vec<Row> {
        let all = || self.tracks.values().flat_map(Track::spans);
        let mut stages = BTreeMap::<Stage, Vec<&Span>>::new();
        all().for_each(|span| stages.entry(span.stage).or_default().push(span));
        let rows = stages.into_iter().map(|(stage, spans)| match stage {
            Stage::Unspecified => Row::of(&THE_RUN.to_lowercase(), spans),
            stage => Row::of(&label(stage), spans),
        });
        rows.chain([Row::of("total", all())]).collect()
    }
}

impl<'a> Track<'a> {
    fn spans(&self) -> impl Iterator<Item = &Span> {
        self.ended.iter().chain(self.open.iter().map(|it| &it.1))
    }

    fn take_in(&mut self, kind: &'a Kind, jobs: &HashMap<u32, JobKind>, now: i64) {
        match kind {
            Kind::NodeCreated(it) if it.flow() != pb::Flow::Root => self.stage = Stage::Pending,
            Kind::RunStarted(_) => self.stage = Stage::Unspecified,
            Kind::StageEntered(entered) => {
                self.stage = entered.stage();
                // It restates what the same entry has brought about.
                for (_, span) in self.open.iter_mut().filter(|it| it.1.start_ms == now) {
                    span.stage = self.stage;
                }
            }
            Kind::JobRequested(job) => {
                self.end(Cause::Hold, now);
                self.begin(Cause::Job(job.job), Use::Waiting, "waits for a worker", now);
            }
            Kind::JobClaimed(claim) => {
                if claim.supersedes != 0 {
                    self.lose(claim.job, self.last_ms);
                }
                let who = match claim.role() {
                    Role::Unspecified => label(jobs.get(&claim.job).copied().unwrap_or_default()),
                    role => label(role),
                };
                self.worker = (who, &claim.host);
                self.work(claim.job, now);
            }
            Kind::JobWaited(it) if it.waits => {
                let what = wait::of_cause(WaitCause::OtherChecks).0;
                self.begin(Cause::Job(it.job), Use::Waiting, what, now);
            }
            Kind::JobWaited(it) => self.work(it.job, now),
            Kind::JobEnded(ended) => self.end_job(ended, now),
            Kind::NodeHeldUp(held) => match held.wait.as_ref().map(pb::Wait::cause) {
                Some(WaitCause::Paused | WaitCause::SpendCap) => {
                    self.begin(Cause::Hold, Use::Person, &held.reason, now)
                }
                _ => self.begin(Cause::Hold, Use::Waiting, &held.reason, now),
            },
            Kind::RetryScheduled(_) => {
                let kind = match self.last_setback {
                    SetbackKind::RateLimit | SetbackKind::Outage => Use::Outage,
                    _ => Use::Waiting,
                };
                self.begin(
                    Cause::Hold,
                    kind,
                    crate::event::setback(self.last_setback),
                    now,
                );
            }
            Kind::RetryDue(_) | Kind::NodeClosed(_) | Kind::NodeReopened(_) => {
                self.end(Cause::Hold, now)
            }
            _ => {}
        }
        self.last_ms = now;
    }

    fn end_job(&mut self, ended: &pb::JobEnded, now: i64) {
        let (cause, setback) = (Cause::Job(ended.job), ended.setback.as_ref());
        self.last_setback = setback.map(pb::Setback::kind).unwrap_or_default();
        match setback {
            Some(it) if it.silent_since_ms > 0 => {
                self.lose(ended.job, it.silent_since_ms.max(self.last_ms).min(now))
            }
            // No agent was started.
            Some(it) if it.kind() == SetbackKind::Throttled => {
                self.change(cause, |span| span.kind = Use::Waiting)
            }
            _ if setback.is_some() || ended.cancelled => self.cut_short(cause),
            _ => {}
        }
        self.end(cause, now);
    }

    /// Nothing has been heard of the job's host since `silent_ms`.
    fn lose(&mut self, job: u32, silent_ms: i64) {
        self.cut_short(Cause::Job(job));
        self.begin(Cause::Job(job), Use::Outage, "its host was down", silent_ms);
    }

    fn cut_short(&mut self, cause: Cause) {
        self.change(cause, |span| span.cut_short = span.kind == Use::Work);
    }

    fn work(&mut self, job: u32, now: i64) {
        let (who, host) = self.worker.clone();
        self.begin(Cause::Job(job), Use::Work, &who, now);
        self.change(Cause::Job(job), |span| span.host = host.into());
    }

    fn change(&mut self, cause: Cause, change: impl FnOnce(&mut Span)) {
        if let Some((_, span)) = self.open.iter_mut().find(|it| it.0 == cause) {
            change(span);
        }
    }

    fn begin(&mut self, cause: Cause<'a>, kind: Use, what: &str, now: i64) {
        self.end(cause, now);
        let span = Span {
            kind,
            what: what.into(),
            host: String::new(),
            start_ms: now,
            end_ms: now,
            open: true,
            cut_short: false,
            stage: self.stage,
        };
        self.open.push((cause, span));
    }

    fn end(&mut self, cause: Cause, now: i64) {
        for (_, mut span) in self.open.extract_if(.., |it| it.0 == cause) {
            // Two schedulers' clocks may differ.
            (span.end_ms, span.open) = (now.max(span.start_ms), false);
            if span.end_ms > span.start_ms || span.kind == Use::Work {
                self.ended.push(span);
            }
        }
    }
}
