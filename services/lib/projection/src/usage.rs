//! Where a project's money and time went. It is added up from the events, so it covers every run
//! that the log has, whichever version wrote it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use subcrew_proto::{self as pb, JobKind, Role, UsageGrouping, Word, event::Kind};

use super::Snapshot;

/// By role and by model, these rows hold the time that is no agent's.
const CHECKS: &str = "checks";
const PEOPLE: &str = "people";
/// The model of a turn whose agent chose it, or reported no usage.
const UNKNOWN: &str = "unknown";
/// The numbers are an agent's claim, and an absurd one must not overflow a sum.
const MOST_TOKENS: u64 = 1 << 40;

impl Snapshot {
    pub async fn usage(
        &mut self,
        by: UsageGrouping,
        since_ms: i64,
        now_ms: i64,
    ) -> sqlx::Result<pb::GetUsageResponse> {
        let mut ledger = Ledger {
            by,
            since_ms,
            ..Ledger::default()
        };
        let mut after = 0;
        while let page = self.events(after).await?
            && let Some(last) = page.last()
        {
            after = last.seq;
            for logged in &page {
                (logged.event.iter()).for_each(|event| ledger.take_in(event, logged.time_ms));
            }
        }
        let mut rows = ledger.finish(now_ms);
        if by == UsageGrouping::Run {
            let mut places = HashMap::new();
            for row in &mut rows {
                let sql = "SELECT title, runs.created_seq FROM runs
                           JOIN nodes ON nodes.project = $1 AND nodes.id = $2
                           WHERE runs.project = $1 AND runs.id = $2";
                let run = self.row(sql, &row.name).await?;
                row.title = run.get("title")?;
                places.insert(row.name.clone(), run.get::<i64>("created_seq")?);
            }
            rows.sort_by_key(|row| -places[&row.name]);
        }
        Ok(pb::GetUsageResponse {
            total: Some(total(&rows)),
            rows,
        })
    }
}

#[derive(Default)]
struct Ledger {
    by: UsageGrouping,
    since_ms: i64,
    rows: BTreeMap<String, pb::UsageRow>,
    /// The jobs that have not ended, by number.
    jobs: HashMap<u32, Job>,
    /// By run.
    waits: HashMap<String, Wait>,
}

#[derive(Default)]
struct Job {
    run: String,
    kind: JobKind,
    /// Its latest claim, and when that came.
    claim: Option<(pb::JobClaimed, i64)>,
    model: String,
    /// It waits for its host's other checks.
    waits: bool,
}

#[derive(Default)]
struct Wait {
    asks: BTreeSet<String>,
    is_paused: bool,
    /// When the run last began to wait, while it does.
    since_ms: Option<i64>,
}

impl Ledger {
    fn take_in(&mut self, event: &pb::Event, time_ms: i64) {
        let run = &event.run;
        let is_counted = time_ms >= self.since_ms;
        match &event.kind {
            Some(Kind::JobRequested(requested)) => {
                let job = self.jobs.entry(requested.job).or_default();
                (job.run, job.kind) = (run.clone(), requested.kind());
            }
            Some(Kind::JobClaimed(claimed)) => {
                let Some(superseded) = self.jobs.remove(&claimed.job) else {
                    return;
                };
                self.add_time(&superseded, time_ms);
                let job = Job {
                    claim: Some((claimed.clone(), time_ms)),
                    model: String::new(),
                    waits: false,
                    ..superseded
                };
                self.jobs.insert(claimed.job, job);
            }
            Some(Kind::JobWaited(waited)) => {
                let Some(mut job) = self.jobs.remove(&waited.job) else {
                    return;
                };
                self.add_time(&job, time_ms);
                job.claim = job.claim.map(|(claim, _)| (claim, time_ms));
                job.waits = waited.waits;
                self.jobs.insert(waited.job, job);
            }
            Some(Kind::UsageRecorded(used)) => {
                let is_its = |job: &&mut Job| job.claim.iter().any(|it| it.0.lease == used.lease);
                if let Some(job) = self.jobs.values_mut().find(is_its) {
                    job.model.clone_from(&used.model);
                }
                if is_counted {
                    let row = self.agents_row(run, used.role(), &used.model);
                    add_usage(row, used.usage.unwrap_or_default());
                }
            }
            Some(Kind::JobEnded(ended)) => {
                let job = self.jobs.remove(&ended.job).unwrap_or_default();
                let is_throttled = |it: &pb::Setback| it.kind() == pb::SetbackKind::Throttled;
                // No agent was started.
                if ended.setback.as_ref().is_some_and(is_throttled) {
                    return;
                }
                // The time for which its host was down is nobody's work.
                let silent_ms = ended.setback.as_ref().map(|it| it.silent_since_ms);
                self.add_time(&job, silent_ms.filter(|&ms| ms > 0).unwrap_or(time_ms));
                if let Some((claim, _)) = job.claim.as_ref().filter(|_| job.kind.needs_agent())
                    && is_counted
                {
                    let row = self.agents_row(run, claim.role(), &job.model);
                    add_usage(row, ended.unrecorded_usage());
                    let usage = ended.usage.unwrap_or_default();
                    let has_worked =
                        usage.output_tokens > 0 || ended.usage.is_some() && ended.setback.is_none();
                    row.unpriced_turns += u32::from(has_worked && usage.cost_usd.is_none());
                }
            }
            Some(Kind::AskOpened(_)) => self.change_wait(run, time_ms, |wait| {
                _ = wait.asks.insert(event.node.clone())
            }),
            Some(Kind::NodeClosed(_)) => {
                self.change_wait(run, time_ms, |wait| _ = wait.asks.remove(&event.node))
            }
            Some(Kind::RunPaused(_)) => self.change_wait(run, time_ms, |it| it.is_paused = true),
            Some(Kind::RunResumed(_) | Kind::RunEnding(_)) => {
                self.change_wait(run, time_ms, |wait| wait.is_paused = false)
            }
            _ => {}
        }
    }

    /// Counts what is still under way up to now. The dearest row comes first.
    fn finish(mut self, now_ms: i64) -> Vec<pb::UsageRow> {
        for job in std::mem::take(&mut self.jobs).into_values() {
            self.add_time(&job, now_ms);
        }
        for run in Vec::from_iter(self.waits.keys().cloned()) {
            self.change_wait(&run, now_ms, |wait| {
                (wait.asks, wait.is_paused) = Default::default()
            });
        }
        let mut rows = Vec::from_iter(self.rows.into_values());
        let cost = |row: &pb::UsageRow| row.cost_usd.unwrap_or(0.0);
        rows.sort_by(|a, b| (cost(b).total_cmp(&cost(a))).then(b.agents_ms.cmp(&a.agents_ms)));
        rows
    }

    /// `name` is the row's unless the rows are runs.
    fn row(&mut self, run: &str, name: &str) -> &mut pb::UsageRow {
        let name = if self.by == UsageGrouping::Run {
            run
        } else {
            name
        };
        self.rows
            .entry(name.into())
            .or_insert_with(|| pb::UsageRow {
                name: name.into(),
                ..Default::default()
            })
    }

    fn agents_row(&mut self, run: &str, role: Role, model: &str) -> &mut pb::UsageRow {
        match (self.by, model) {
            (UsageGrouping::Model, "") => self.row(run, UNKNOWN),
            (UsageGrouping::Model, model) => self.row(run, model),
            _ => self.row(run, &role.word()),
        }
    }

    /// The part of a stretch of time that counts, if any does.
    fn counted(&self, from_ms: i64, to_ms: i64) -> Option<u64> {
        // Two schedulers' clocks may differ.
        (to_ms >= self.since_ms).then(|| (to_ms - from_ms.max(self.since_ms)).max(0) as u64)
    }

    fn add_time(&mut self, job: &Job, until_ms: i64) {
        let Some((claim, claimed_ms)) = job.claim.as_ref().filter(|_| !job.waits) else {
            return;
        };
        let Some(ms) = self.counted(*claimed_ms, until_ms) else {
            return;
        };
        if job.kind.needs_agent() {
            let row = self.agents_row(&job.run, claim.role(), &job.model);
            row.turns += 1;
            row.agents_ms += ms;
        } else if !matches!(
            job.kind,
            JobKind::ReadPlan | JobKind::Publish | JobKind::HandOver
        ) {
            self.row(&job.run, CHECKS).checks_ms += ms;
        }
    }

    fn change_wait(&mut self, run: &str, time_ms: i64, change: impl FnOnce(&mut Wait)) {
        let wait = self.waits.entry(run.into()).or_default();
        change(wait);
        if wait.is_paused || !wait.asks.is_empty() {
            wait.since_ms.get_or_insert(time_ms);
        } else if let Some(since_ms) = wait.since_ms.take()
            && let Some(ms) = self.counted(since_ms, time_ms)
        {
            self.row(run, PEOPLE).waiting_ms += ms;
        }
    }
}

fn add_usage(row: &mut pb::UsageRow, usage: pb::Usage) {
    row.input_tokens += usage.input_tokens.min(MOST_TOKENS);
    row.cached_tokens += usage.cached_tokens.min(MOST_TOKENS);
    row.output_tokens += usage.output_tokens.min(MOST_TOKENS);
    if let Some(usd) = usage.cost_usd.filter(|usd| usd.is_finite()) {
        *row.cost_usd.get_or_insert(0.0) += usd;
    }
}

fn total(rows: &[pb::UsageRow]) -> pb::UsageRow {
    let sum = |of: fn(&pb::UsageRow) -> u64| rows.iter().map(of).sum();
    pb::UsageRow {
        name: "total".into(),
        title: String::new(),
        turns: rows.iter().map(|row| row.turns).sum(),
        input_tokens: sum(|row| row.input_tokens),
        cached_tokens: sum(|row| row.cached_tokens),
        output_tokens: sum(|row| row.output_tokens),
        cost_usd: rows
            .iter()
            .filter_map(|row| row.cost_usd)
            .reduce(|a, b| a + b),
        unpriced_turns: rows.iter().map(|row| row.unpriced_turns).sum(),
        agents_ms: sum(|row| row.agents_ms),
        checks_ms: sum(|row| row.checks_ms),
        waiting_ms: sum(|row| row.waiting_ms),
    }
}
