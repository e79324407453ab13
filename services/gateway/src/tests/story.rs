//! Events in the order in which schedulers write them, and a projection to apply them to.

use subcrew_bus::Logged;
use subcrew_projection::{
    Projection, Snapshot,
    database::{Database, Sql},
};
use subcrew_proto::{self as pb, event::Kind};
use tempfile::TempDir;

pub const PROJECT: &str = "demo";
pub const RUN: &str = "sc-00000001";
pub const TASK: &str = "sc-aa000001";
pub const ASK: &str = "sc-bb000001";

pub fn on(node: &str, kind: Kind) -> pb::Event {
    pb::Event {
        run: RUN.into(),
        node: node.into(),
        kind: Some(kind),
    }
}

pub fn in_run(run: &str, events: Vec<pb::Event>) -> Vec<pb::Event> {
    let moved = |event| pb::Event {
        run: run.into(),
        ..event
    };
    events.into_iter().map(moved).collect()
}

fn created(id: &str, key: &str, flow: pb::Flow) -> pb::Event {
    let created = pb::NodeCreated {
        title: format!("Title of {id}"),
        key: key.into(),
        flow: flow.into(),
        files: vec!["a \"b\".py".into()],
        ..Default::default()
    };
    on(id, Kind::NodeCreated(created))
}

pub fn start(run: &str) -> Vec<pb::Event> {
    let started = pb::RunStarted {
        base: "base".into(),
        ..Default::default()
    };
    let events = vec![
        created(run, "", pb::Flow::Root),
        on(run, Kind::RunStarted(started)),
        state(pb::RunState::Running),
    ];
    in_run(run, events)
}

pub fn state(state: pb::RunState) -> pb::Event {
    on(
        RUN,
        Kind::RunStateChanged(pb::RunStateChanged {
            state: state.into(),
            ..Default::default()
        }),
    )
}

pub fn task(id: &str, key: &str) -> pb::Event {
    created(id, key, pb::Flow::Code)
}

pub fn edge(node: &str, blocker: &str) -> pb::Event {
    on(
        node,
        Kind::EdgeAdded(pb::EdgeAdded {
            blocker: blocker.into(),
        }),
    )
}

pub fn stage(stage: pb::Stage, round: u32) -> pb::Event {
    on(
        TASK,
        Kind::StageEntered(pb::StageEntered {
            stage: stage.into(),
            round,
        }),
    )
}

pub fn claimed(job: u32, lease: u32, role: pb::Role) -> pb::Event {
    let claimed = pb::JobClaimed {
        job,
        lease,
        role: role.into(),
        ..Default::default()
    };
    on(TASK, Kind::JobClaimed(claimed))
}

pub fn ended(job: u32, lease: u32, transcript_blob: &str) -> pb::Event {
    let transcript_blob = transcript_blob.into();
    let ended = pb::JobEnded {
        job,
        lease,
        transcript_blob,
        ..Default::default()
    };
    on(TASK, Kind::JobEnded(ended))
}

pub fn ask(id: &str, about: &str, question: &str) -> Vec<pb::Event> {
    let opened = pb::AskOpened {
        kind: pb::AskKind::Question.into(),
        about: about.into(),
        question: question.into(),
        risks: vec!["auth".into()],
        ..Default::default()
    };
    vec![
        created(id, "", pb::Flow::Ask),
        on(id, Kind::AskOpened(opened)),
        edge(about, id),
    ]
}

pub fn closed(node: &str, outcome: pb::Outcome, reason: &str) -> pb::Event {
    let closed = pb::NodeClosed {
        outcome: outcome.into(),
        reason: reason.into(),
        withdrawn: false,
    };
    on(node, Kind::NodeClosed(closed))
}

/// The entry of the `number`th command, made at `number` seconds.
pub fn entry(project: &str, number: u64, events: Vec<pb::Event>) -> pb::Entry {
    pb::Entry {
        joined: Vec::new(),
        project: project.into(),
        command_id: format!("command-{number}"),
        actor: "tester".into(),
        time_ms: number as i64 * 1000,
        events,
        ..Default::default()
    }
}

pub fn is_on_postgres() -> bool {
    module_path!().contains("postgres")
}

/// That of a new database.
pub fn database_url(folder: &TempDir) -> String {
    if is_on_postgres() {
        return subcrew_tests::postgres::shared().database();
    }
    format!(
        "sqlite://{}/new folder/projection.db",
        folder.path().display()
    )
}

/// A projection, and the entries that it was given.
pub struct Story {
    pub projection: Projection,
    pub log: Vec<Logged>,
    pub url: String,
    _folder: TempDir,
}

impl Story {
    pub async fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let url = database_url(&folder);
        Self {
            projection: Projection::open(&url).await.unwrap(),
            log: Vec::new(),
            url,
            _folder: folder,
        }
    }

    /// Has a run with one task.
    pub async fn started() -> Self {
        let mut story = Self::new().await;
        story.tell(start(RUN)).await;
        story.tell([task(TASK, "1")]).await;
        story
    }

    pub async fn tell(&mut self, events: impl Into<Vec<pb::Event>>) {
        self.tell_in(PROJECT, events.into()).await;
    }

    pub async fn tell_in(&mut self, project: &str, events: Vec<pb::Event>) {
        let position = self.log.len() as u64 + 1;
        let entry = entry(project, position, events);
        let batch = [Logged { position, entry }];
        self.projection.apply(&batch).await.unwrap();
        self.log.extend(batch);
    }

    /// Changes the database behind the projection's back.
    pub async fn meddle(&self, sql: &'static str) {
        let database = Database::open(&self.url).await.unwrap();
        let mut transaction = database.write().await.unwrap();
        transaction.execute(Sql::new(sql)).await.unwrap();
        transaction.commit().await.unwrap();
        database.close().await;
    }

    pub async fn now(&self) -> Snapshot {
        self.projection.snapshot(PROJECT).await.unwrap()
    }

    pub async fn run(&self) -> pb::Run {
        self.now().await.run(RUN).await.unwrap()
    }

    pub async fn task(&self) -> pb::Node {
        self.now().await.node(TASK).await.unwrap()
    }
}
