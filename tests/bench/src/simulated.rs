//! Workers that run the real loop on the real bus, and invent their results.

use std::time::Duration;

use futures::StreamExt;
use subcrew_bus::{Bus, Pool, Worker};
use subcrew_proto::{self as pb, command, job::Kind, report::Result as Done};
use tokio_util::sync::CancellationToken;

/// Starts a worker on a connection of its own, which awaits `turn` before each report.
pub async fn start_worker<Turn>(
    url: &str,
    (pool, host, slots): (Pool, String, usize),
    turn: impl Fn() -> Turn + Send + Sync + 'static,
) where
    Turn: Future<Output = ()> + Send + 'static,
{
    let bus = Bus::connect(url).await.unwrap();
    // Runners take no job unless their host's worktree-manager answers.
    let requests = bus.worktree_requests(&host).await.unwrap();
    tokio::spawn(requests.for_each(async |_| {}));
    let lease = Duration::from_secs(30);
    let handler = move |job, _| {
        let turn = turn();
        async move {
            turn.await;
            Ok(result(job).into())
        }
    };
    let (worker, never) = (Worker { host, slots, lease }, CancellationToken::new());
    tokio::spawn(async move { bus.work(pool, worker, never, handler).await.unwrap() });
}

/// Starts a run of independent tasks.
pub async fn start_run(bus: &Bus, project: &str, tasks: usize, agents: u32) {
    let start = pb::StartRun {
        run: format!("sc-{:08x}", fastrand::u32(..)),
        remote: "/simulated".into(),
        base: sha(),
        config: Some(pb::Config {
            check: "true".into(),
            limits: Some(pb::Limits {
                agents,
                turn_timeout_ms: 3_600_000,
                ..Default::default()
            }),
            ..Default::default()
        }),
        // All that the simulated planner needs to know.
        plan_blob: format!("{tasks} {}", sha()),
        accept_plan: true,
        ..Default::default()
    };
    let started = bus.command(project, "bench", command::Kind::StartRun(start));
    started.await.unwrap();
}

fn sha() -> String {
    format!("{:040x}", fastrand::u128(..))
}

fn result(job: pb::Job) -> Done {
    let passed = pb::CheckResult {
        passed: true,
        ..Default::default()
    };
    match job.kind.unwrap() {
        Kind::ReadPlan(read) => Done::Plan(plan(&read.source_blob)),
        Kind::Implement(_) => Done::Implement(pb::ImplementReport {
            reply: "I wrote the part, and its tests pass.\nSTATUS: DONE".into(),
            work: Some(pb::Work {
                commit: sha(),
                tree: sha(),
                base_tree: sha(),
                descends_from_base: true,
                ..Default::default()
            }),
            edits: vec![pb::FileEdit {
                path: format!("task-{}.txt", job.key),
                ..Default::default()
            }],
        }),
        Kind::Check(_) => Done::Check(passed),
        Kind::Review(_) => Done::Review(pb::ReviewReport {
            diff_blob: String::new(),
            reply: "I read task.txt:1.\nVERDICT: APPROVE".into(),
            citations: vec![pb::Citation {
                exists: true,
                in_change: true,
                ..Default::default()
            }],
            tree_changed: false,
        }),
        Kind::Merge(merge) => {
            let built = |follower: pb::merge_job::Follower| pb::merge_report::Follower {
                node: follower.node,
                reviewed: follower.commit,
                commit: sha(),
                tree: sha(),
            };
            Done::Merge(pb::MergeReport {
                head: merge.head,
                commit: sha(),
                tree: sha(),
                check: Some(passed),
                conflicts: Vec::new(),
                followers: merge.followers.into_iter().map(built).collect(),
            })
        }
        Kind::Publish(_) => Done::Publish(pb::PublishReport {}),
        other => panic!("no simulated run has the job {other:?}"),
    }
}

fn plan(source: &str) -> pb::PlanReport {
    let tasks: usize = source.split(' ').next().unwrap().parse().unwrap();
    let task = |n| pb::plan_report::Task {
        key: format!("{n}"),
        title: format!("Part {n}"),
        text: "What is wanted, and how to tell that it is done. ".repeat(4),
        files: vec![format!("task-{n}.txt")],
        ..Default::default()
    };
    pb::PlanReport {
        tasks: (1..=tasks).map(task).collect(),
        ..Default::default()
    }
}
