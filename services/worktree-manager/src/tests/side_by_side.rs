//! Checks that run at once, and the caches that worktrees take from each other.

use subcrew_proto::report;
use tokio_util::sync::CancellationToken;

use super::kit::{Project, agent, until};

fn project() -> Project {
    let mut project = Project::new();
    project.config.limits.get_or_insert_default().agents = 4;
    project
}

async fn a_hanging_check_holds_up_neither_its_project_nor_another() {
    let mut project = project();
    let hangs = project.dir.path().join("hangs");
    project.config.check = format!("[ -e {hangs:?} ] || {{ touch {hangs:?}; sleep 1000; }}");
    let (job, cancel) = (
        project.check_job("a", &project.base),
        CancellationToken::new(),
    );
    let others = async {
        until(|| hangs.exists()).await;
        assert!(project.check("b", &project.base).await.passed);
        let mut elsewhere = project.check_job("c", &project.base);
        elsewhere.project = "other".into();
        elsewhere
            .config
            .as_mut()
            .unwrap()
            .limits
            .as_mut()
            .unwrap()
            .checks = 1;
        let done = project.work(&elsewhere, CancellationToken::new()).await;
        assert!(matches!(done, report::Result::Check(result) if result.passed));
        cancel.cancel();
    };
    tokio::join!(project.work(&job, cancel.clone()), others);
}

async fn a_check_that_has_failed_beside_another_is_repeated_alone() {
    let mut project = project();
    let [port, taken, clashed] = ["port", "taken", "clashed"].map(|it| project.dir.path().join(it));
    // The first holds the port until another has failed on it, and for a moment more.
    project.config.check = format!(
        "mkdir {port:?} || {{ touch {clashed:?}; exit 1; }}; touch {taken:?}
         until [ -e {clashed:?} ]; do sleep 0.02; done; sleep 0.5; rmdir {port:?}"
    );
    let work = project.implement("b", "echo b >b.txt").await;
    let second = async {
        until(|| taken.exists()).await;
        [
            project.check("b", &work.commit).await.passed,
            project.check("b", &work.commit).await.passed,
        ]
    };
    let (first, second) = tokio::join!(project.check("a", &project.base), second);
    assert!(first.passed && second == [false, true]);
}

async fn an_implementer_gets_the_bases_build_as_older_than_its_sources() {
    let mut project = Project::made_by("git init -qb trunk; touch Cargo.toml");
    let builds = project.dir.path().join("builds");
    project.config.check = format!(
        "mkdir -p target/incremental .venv; touch target/.rustc_info.json .venv/a
         [ -e target/built ] || {{ touch target/built; echo cold >>{builds:?}; }}"
    );
    project.workspace().cache.push(".venv/".into());
    let with_base = |mut job: subcrew_proto::Job| {
        job.reach
            .get_or_insert_default()
            .base
            .clone_from(&project.base);
        job
    };
    let [a, b, base] = [
        project.task("a"),
        project.task("b"),
        project.check_job("c", &project.base),
    ]
    .map(with_base);
    let (a, b, _) = tokio::join!(
        project.lease(&a),
        project.lease(&b),
        project.work(&base, CancellationToken::new())
    );
    for leased in [a, b] {
        agent(
            &leased,
            "test a.txt -nt target/built; test -e target/built; test ! -e .venv; test ! -e target/incremental",
        );
    }
    assert_eq!(std::fs::read_to_string(builds).unwrap(), "cold\n");
}

async fn a_repeat_does_not_wait_for_a_check_that_hangs() {
    let mut project = project();
    let hangs = project.dir.path().join("hangs");
    project.config.check =
        format!("test ! -e red && if [ -e slow ]; then touch {hangs:?}; sleep 1000; fi");
    let slow = project.implement("a", "echo a >slow").await;
    let red = project.implement("b", "echo b >red").await;
    assert!(project.check("c", &project.base).await.passed);
    let (job, cancel) = (
        project.check_job("a", &slow.commit),
        CancellationToken::new(),
    );
    let others = async {
        until(|| hangs.exists()).await;
        for _ in 0..2 {
            assert!(!project.check("b", &red.commit).await.passed);
        }
        cancel.cancel();
    };
    tokio::join!(project.work(&job, cancel.clone()), others);
}

tests!(
    a_repeat_does_not_wait_for_a_check_that_hangs,
    a_hanging_check_holds_up_neither_its_project_nor_another,
    a_check_that_has_failed_beside_another_is_repeated_alone,
    an_implementer_gets_the_bases_build_as_older_than_its_sources,
);
