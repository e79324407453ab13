//! The service on a real NATS server. The test writes the log and plays the runners.

use std::{fs, time::Duration};

use subcrew_bus::{Bus, Worker};
use subcrew_proto::{self as pb, WorktreeStep, event::Kind, worktree_reply};
use subcrew_tests::lone_nats::LoneNats;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::kit::{Project, RUN, agent, until};
use crate::{
    bookmark::{self, Bookmark},
    pool,
};

struct Server {
    bus: Bus,
    _nats: LoneNats,
}

impl Server {
    async fn start() -> Self {
        let nats = LoneNats::start().await;
        let bus = Bus::connect(&nats.url).await.unwrap();
        Self { bus, _nats: nats }
    }

    fn manage(&self, p: &Project, shutdown: &CancellationToken) -> JoinHandle<anyhow::Result<()>> {
        let worker = Worker {
            host: "here".into(),
            slots: 1,
            lease: Duration::from_secs(30),
        };
        let (bus, host) = (self.bus.clone(), p.host.clone());
        tokio::spawn(crate::serve(bus, worker, host, Some(1), shutdown.clone()))
    }

    async fn log(&self, node: &str, kind: Kind) {
        let event = pb::Event {
            run: RUN.into(),
            node: node.into(),
            kind: Some(kind),
        };
        let entry = pb::Entry {
            project: "p".into(),
            command_id: node.into(),
            events: vec![event],
            ..pb::Entry::default()
        };
        let after = self.bus.last_position("p").await.unwrap();
        self.bus.append(&entry, after).await.unwrap();
    }

    async fn claim(&self, job: &pb::Job) {
        let claim = pb::JobClaimed {
            job: job.id,
            lease: job.lease,
            ..pb::JobClaimed::default()
        };
        self.log(&job.node, Kind::JobClaimed(claim)).await;
    }

    async fn end(&self, job: &pb::Job) {
        let end = pb::JobEnded {
            job: job.id,
            ..pb::JobEnded::default()
        };
        self.log(&job.node, Kind::JobEnded(end)).await;
    }

    async fn ask(&self, job: &pb::Job, step: WorktreeStep) -> worktree_reply::Kind {
        let request = pb::WorktreeRequest {
            job: Some(job.clone()),
            step: step.into(),
        };
        let reply = self
            .bus
            .ask_worktree_manager("here", &request, std::time::Duration::MAX);
        reply.await.unwrap()
    }

    /// Claims a node's first turn, and leaves a file in its worktree.
    async fn begin(&self, p: &Project, node: &str) -> pb::Job {
        let job = p.task(node);
        self.claim(&job).await;
        match self.ask(&job, WorktreeStep::Lease).await {
            worktree_reply::Kind::Leased(leased) => agent(&leased, "echo work > c.txt"),
            other => panic!("{other:?}"),
        };
        job
    }

    /// Returns the diff.
    async fn release(&self, job: &pb::Job) -> String {
        match self.ask(job, WorktreeStep::Release).await {
            worktree_reply::Kind::Released(released) => {
                let name = released.work.unwrap().diff_blob;
                self.bus.blob_text(&name).await.unwrap()
            }
            other => panic!("{other:?}"),
        }
    }
}

/// The nodes whose worktrees' records are so, the newest first.
fn nodes(p: &Project, is_so: fn(&pool::Record) -> bool) -> Vec<String> {
    let records = pool::records(&p.host).unwrap().into_iter();
    let records = records.filter(|(_, record)| is_so(record));
    records.map(|(_, r)| r.holder.node.to_string()).collect()
}

tests![
    a_restarted_manager_saves_the_work_of_dead_runners_and_spares_the_living,
    a_run_that_ends_leaves_a_bounded_pool,
    a_manager_goes_on_from_its_bookmark_unless_that_is_of_another_log,
    a_task_gets_the_last_ones_worktree_though_the_log_is_read_late,
    setup_is_ended_when_its_job_ends_or_its_runner_gives_up,
];

async fn a_restarted_manager_saves_the_work_of_dead_runners_and_spares_the_living() {
    let p = Project::new();
    let (server, shutdown) = (Server::start().await, CancellationToken::new());
    let killed = server.manage(&p, &shutdown);
    let living = server.begin(&p, "living").await;
    let ended = server.begin(&p, "ended").await;
    let superseded = server.begin(&p, "superseded").await;
    killed.abort();
    assert!(killed.await.is_err());
    server.end(&ended).await;
    server
        .log("ended", Kind::NodeClosed(pb::NodeClosed::default()))
        .await;
    server
        .claim(&pb::Job {
            lease: 9,
            ..superseded
        })
        .await;

    let manager = server.manage(&p, &shutdown);
    until(|| nodes(&p, pool::Record::is_leased) == ["living"]).await;
    until(|| nodes(&p, |record| record.pinned) == ["superseded", "living"]).await;
    let saved = "git show refs/subcrew/sc-1/ended/2:c.txt refs/subcrew/sc-1/superseded/3:c.txt";
    assert_eq!(p.user(saved), "work\nwork");
    // The runner of a job that was called off still comes.
    assert!(server.release(&ended).await.contains("+work"));

    // So does one that stops along with the manager.
    shutdown.cancel();
    assert!(server.release(&living).await.contains("+work"));
    manager.await.unwrap().unwrap();
}

async fn a_run_that_ends_leaves_a_bounded_pool() {
    let p = Project::new();
    let server = Server::start().await;
    server.manage(&p, &CancellationToken::new());
    for n in 0..10 {
        server.end(&server.begin(&p, &format!("n{n}")).await).await;
    }
    let state = pb::RunState::Cancelled.into();
    server
        .log(
            RUN,
            Kind::RunStateChanged(pb::RunStateChanged {
                state,
                ..Default::default()
            }),
        )
        .await;
    until(|| nodes(&p, |_| true).len() == 8 && nodes(&p, |record| record.pinned).is_empty()).await;
    assert_eq!(p.user("git for-each-ref refs/subcrew | wc -l").trim(), "10");
}

async fn setup_is_ended_when_its_job_ends_or_its_runner_gives_up() {
    let mut p = Project::new();
    p.workspace().setup = "echo > ../started; sleep 600".into();
    let server = Server::start().await;
    server.manage(&p, &CancellationToken::new());
    let started = p.host.project_dir("p").join("worktrees/started");
    for by_log in [true, false] {
        let job = p.task("n");
        server.claim(&job).await;
        let (reply, ()) = tokio::join!(server.ask(&job, WorktreeStep::Lease), async {
            until(|| fs::remove_file(&started).is_ok()).await;
            match by_log {
                true => server.end(&job).await,
                false => drop(server.ask(&job, WorktreeStep::Release).await),
            }
        });
        assert!(
            matches!(reply, worktree_reply::Kind::Setback(_)),
            "{reply:?}"
        );
        assert!(nodes(&p, pool::Record::is_leased).is_empty());
    }
}

async fn a_task_gets_the_last_ones_worktree_though_the_log_is_read_late() {
    let p = Project::new();
    let (server, shutdown) = (Server::start().await, CancellationToken::new());
    server.manage(&p, &shutdown);
    let first = server.begin(&p, "first").await;
    server.release(&first).await;
    let second = p.task("second");
    let late = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        let closed = Kind::NodeClosed(pb::NodeClosed::default());
        server.log("first", closed).await;
        server.claim(&second).await;
    };
    tokio::join!(server.ask(&second, WorktreeStep::Lease), late);
    assert_eq!(nodes(&p, |_| true), ["second"]);
}

async fn a_manager_goes_on_from_its_bookmark_unless_that_is_of_another_log() {
    let p = Project::new();
    let (server, other) = (Server::start().await, Server::start().await);
    let killed = server.manage(&p, &CancellationToken::new());
    let (living, ended) = (
        server.begin(&p, "living").await,
        server.begin(&p, "ended").await,
    );
    for _ in 0..bookmark::EVERY {
        server.log("one", Kind::NodeReady(pb::NodeReady {})).await;
        other.log("other", Kind::NodeReady(pb::NodeReady {})).await;
    }
    until(|| fs::read(p.host.bookmark()).is_ok_and(|bytes| bytes.ends_with(b"}"))).await;
    killed.abort();
    assert!(killed.await.is_err());
    let position = async |bus| Bookmark::load(&p.host, bus).await.map(|it| it.position);
    assert_eq!(position(&server.bus).await, Some(bookmark::EVERY));
    assert_eq!(position(&other.bus).await, None);

    server.end(&ended).await;
    server.manage(&p, &CancellationToken::new());
    until(|| nodes(&p, pool::Record::is_leased) == ["living"]).await;
    assert!(server.release(&living).await.contains("+work"));
}
