//! What each event does to the rows.

mod graph;
mod unattended;

use prost::Message;
use sqlx::{Sqlite, SqliteConnection, query::Query, sqlite::SqliteArguments};
use subcrew_bus::Logged;
use subcrew_proto::{self as pb, Activity, Role, event::Kind};

use super::signed;

type Statement = Query<'static, Sqlite, SqliteArguments>;

pub async fn entry(connection: &mut SqliteConnection, logged: &Logged) -> sqlx::Result<()> {
    let entry = &logged.entry;
    let count = entry.events.len() as i64;
    let last: i64 = sqlx::query_scalar(
        "INSERT INTO projects (id, seq) VALUES ($1, $2)
         ON CONFLICT (id) DO UPDATE SET seq = projects.seq + $2 RETURNING seq",
    )
    .bind(&entry.project)
    .bind(count)
    .fetch_one(&mut *connection)
    .await?;
    for (seq, (act, event)) in (last - count + 1..).zip(entry.deeds()) {
        // An unknown event keeps its number, so that a version that knows it counts the same.
        let Some(kind) = &event.kind else { continue };
        let place = Place {
            entry,
            act,
            position: signed(logged.position),
            event,
            seq,
        };
        place.record().execute(&mut *connection).await?;
        for statement in place.changes(kind) {
            statement.execute(&mut *connection).await?;
        }
    }
    Ok(())
}

/// An event, and where it stands.
struct Place<'a> {
    entry: &'a pb::Entry,
    act: pb::Act<'a>,
    position: i64,
    event: &'a pb::Event,
    seq: i64,
}

impl Place<'_> {
    /// A statement in which $1 is the project and $2 the run.
    fn run(&self, sql: &'static str) -> Statement {
        sqlx::query(sql)
            .bind(&self.entry.project)
            .bind(&self.event.run)
    }

    /// A statement in which $1 is the project and $2 the node.
    fn node(&self, sql: &'static str) -> Statement {
        sqlx::query(sql)
            .bind(&self.entry.project)
            .bind(&self.event.node)
    }

    fn record(&self) -> Statement {
        self.node(
            "INSERT INTO events (project, node, run, seq, position, time_ms, actor, event)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)",
        )
        .bind(&self.event.run)
        .bind(self.seq)
        .bind(self.position)
        .bind(self.entry.time_ms)
        .bind(self.act.actor)
        .bind(self.event.encode_to_vec())
    }

    fn changes(&self, kind: &Kind) -> Vec<Statement> {
        match kind {
            Kind::RunStarted(started) => vec![
                self.run_started(started),
                self.run("UPDATE nodes SET run = $2 WHERE project = $1 AND id = $2"),
            ],
            Kind::PlanRead(plan) => vec![
                self.run("UPDATE nodes SET title = $3 WHERE project = $1 AND id = $2 AND $3 <> ''")
                    .bind(&plan.title),
                self.run(
                    "UPDATE runs SET warnings = $3, plan_blob = $4 WHERE project = $1 AND id = $2",
                )
                .bind(json(&plan.warnings))
                .bind(&plan.source_blob),
            ],
            Kind::ReportDelivered(delivered) => vec![
                self.run("UPDATE runs SET report = $3 WHERE project = $1 AND id = $2")
                    .bind(&delivered.report),
            ],
            Kind::RunEnding(ending) => vec![self.reason(&ending.reason)],
            Kind::RunReopened(_) => vec![
                self.reason(""),
                self.run_finished(&pb::RunFinished::default()),
            ],
            Kind::RunStateChanged(changed) => vec![
                self.run(
                    "UPDATE runs SET state = $3, waits_on = $4, since_ms = $5
                     WHERE project = $1 AND id = $2",
                )
                .bind(changed.state)
                .bind(&changed.reason)
                .bind(self.entry.time_ms),
            ],
            Kind::BranchPublished(published) => vec![
                self.run("UPDATE runs SET branch = $3 WHERE project = $1 AND id = $2")
                    .bind(&published.branch),
            ],
            Kind::MergeAccepted(merge) => vec![
                self.run("UPDATE runs SET head = $3 WHERE project = $1 AND id = $2")
                    .bind(&merge.commit),
            ],
            Kind::NodeCreated(created) => self.node_created(created),
            Kind::NodeEdited(edited) => self.node_edited(edited),
            Kind::NodeAdopted(adopted) => vec![self.node_adopted(adopted)],
            Kind::ParentChanged(changed) => vec![self.parent_changed(changed)],
            Kind::StatusChanged(changed) => vec![self.status_changed(changed)],
            Kind::EdgeAdded(edge) => self.edge_added(edge),
            Kind::EdgeRemoved(edge) => self.edge_removed(edge),
            Kind::MessagePosted(message) => self.message_posted(message),
            Kind::TokenIssued(token) => vec![self.token_issued(token)],
            Kind::StageEntered(entered) => vec![self.stage_entered(entered)],
            Kind::NodeClosed(closed) => vec![
                self.outcome(closed),
                self.node("UPDATE asks SET closed_by = $3 WHERE project = $1 AND id = $2")
                    .bind(self.act.command_id),
            ],
            Kind::NodeReopened(_) => vec![self.outcome(&pb::NodeClosed::default())],
            Kind::JobRequested(job) if job.errand() != pb::Errand::Unspecified => {
                vec![self.errand_requested(job)]
            }
            Kind::NodeHeldUp(held) => vec![self.activity(Activity::HeldUp, Some(&held.reason), 0)],
            Kind::JobRequested(_) => vec![self.activity(Activity::Queued, Some(""), 0)],
            Kind::JobClaimed(claimed) => self.job_claimed(claimed),
            Kind::JobEnded(ended) => self.job_ended(ended),
            Kind::RetryScheduled(retry) => {
                vec![self.activity(Activity::BackingOff, None, retry.due_ms)]
            }
            Kind::RetryDue(_) => vec![self.activity(Activity::Unspecified, Some(""), 0)],
            Kind::AskOpened(ask) => vec![self.ask_opened(ask), self.end_hold(&ask.about)],
            Kind::ReviewFinished(review) => vec![self.gate(&review.gate)],
            Kind::RunLocated(located) => vec![self.run_located(located)],
            Kind::RisksAllowed(allowed) => self.risks_allowed(allowed),
            Kind::RunFinished(finished) => vec![self.run_finished(finished)],
            Kind::ScheduleAdded(added) => vec![self.schedule_added(added)],
            Kind::ScheduleRemoved(removed) => vec![self.schedule_removed(removed)],
            Kind::ScheduleFired(fired) => vec![self.schedule_fired(fired)],
            _ => Vec::new(),
        }
    }

    fn run_started(&self, started: &pb::RunStarted) -> Statement {
        self.run(
            "INSERT INTO runs (project, id, created_seq, started_ms, base, head, goal, schedule)
             VALUES ($1, $2, $3, $4, $5, $5, $6, $7) ON CONFLICT DO NOTHING",
        )
        .bind(self.seq)
        .bind(self.entry.time_ms)
        .bind(&started.base)
        .bind(&started.goal)
        .bind(&started.schedule)
    }

    fn reason(&self, reason: &str) -> Statement {
        self.run("UPDATE runs SET reason = $3 WHERE project = $1 AND id = $2")
            .bind(reason)
    }

    fn stage_entered(&self, entered: &pb::StageEntered) -> Statement {
        self.node(
            "UPDATE nodes SET stage = $3, rounds = $4, since_ms = $5 WHERE project = $1 AND id = $2",
        )
        .bind(entered.stage)
        .bind(i64::from(entered.round))
        .bind(self.entry.time_ms)
    }

    fn outcome(&self, closed: &pb::NodeClosed) -> Statement {
        self.node(
            "UPDATE nodes SET outcome = $3, detail = $4, withdrawn = $5, updated_ms = $6,
                 activity = 0, retry_at_ms = 0, gate = '[]'
             WHERE project = $1 AND id = $2",
        )
        .bind(closed.outcome)
        .bind(&closed.reason)
        .bind(closed.withdrawn)
        .bind(self.entry.time_ms)
    }

    /// Without `detail`, the node keeps the one it has. A closed node keeps its reason.
    fn activity(&self, activity: Activity, detail: Option<&str>, retry_at_ms: i64) -> Statement {
        self.node(
            "UPDATE nodes SET activity = $3, detail = COALESCE($4, detail), retry_at_ms = $5
             WHERE project = $1 AND id = $2 AND outcome = 0",
        )
        .bind(i32::from(activity))
        .bind(detail)
        .bind(retry_at_ms)
    }

    fn job_claimed(&self, claimed: &pb::JobClaimed) -> Vec<Statement> {
        let mut changes = vec![self.activity(Activity::Working, Some(""), 0)];
        if claimed.role != i32::from(Role::Unspecified) {
            changes.push(self.end_turns(claimed.job, 0, ""));
            let turn = self.node(
                "INSERT INTO turns (project, node, lease, job, role, round)
                 SELECT $1, $2, $3, $4, $5, rounds FROM nodes WHERE project = $1 AND id = $2
                 ON CONFLICT DO NOTHING",
            );
            let (lease, job) = (i64::from(claimed.lease), i64::from(claimed.job));
            changes.push(turn.bind(lease).bind(job).bind(claimed.role));
        }
        changes
    }

    fn job_ended(&self, ended: &pb::JobEnded) -> Vec<Statement> {
        let words = ended.setback.as_ref().map_or("", |setback| &setback.words);
        let mut changes = vec![
            self.activity(Activity::Unspecified, Some(words), 0),
            self.end_turns(ended.job, ended.lease, &ended.transcript_blob),
        ];
        changes.extend(ended.usage.as_ref().map(|usage| self.add_usage(usage)));
        changes
    }

    /// Ends the job's turns. The transcript is that of `lease`.
    fn end_turns(&self, job: u32, lease: u32, transcript_blob: &str) -> Statement {
        self.node(
            "UPDATE turns SET ended = TRUE,
                 transcript_blob = CASE WHEN lease = $4 THEN $5 ELSE transcript_blob END
             WHERE project = $1 AND node = $2 AND job = $3",
        )
        .bind(i64::from(job))
        .bind(i64::from(lease))
        .bind(transcript_blob)
    }

    fn add_usage(&self, usage: &pb::Usage) -> Statement {
        // The numbers are an agent's claim, and an absurd one must not overflow a sum.
        let capped = |number: u64| signed(number.min(1 << 40));
        self.node(
            "UPDATE nodes SET input_tokens = input_tokens + $3, cached_tokens = cached_tokens + $4,
                 output_tokens = output_tokens + $5, duration_ms = duration_ms + $6,
                 cost_usd = COALESCE(cost_usd + $7, cost_usd, $7)
             WHERE project = $1 AND id = $2",
        )
        .bind(capped(usage.input_tokens))
        .bind(capped(usage.cached_tokens))
        .bind(capped(usage.output_tokens))
        .bind(capped(usage.duration_ms))
        .bind(usage.cost_usd)
    }

    /// An ask that was made by hand is opened again if it is retried.
    fn ask_opened(&self, ask: &pb::AskOpened) -> Statement {
        self.node(
            "INSERT INTO asks (project, id, run, created_seq, about, kind, question, risks)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
             ON CONFLICT (project, id) DO UPDATE
             SET created_seq = $4, about = $5, question = $7, closed_by = NULL",
        )
        .bind(&self.event.run)
        .bind(self.seq)
        .bind(&ask.about)
        .bind(ask.kind)
        .bind(&ask.question)
        .bind(json(&ask.risks))
    }
}

fn json(list: &[String]) -> String {
    serde_json::Value::from(list).to_string()
}
