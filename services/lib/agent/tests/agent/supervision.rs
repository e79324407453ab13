//! Nothing that a launch starts outlives it.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use subcrew_sandbox::Mask;
use subcrew_sandbox::process::{self, Exit};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Child;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::scene::Under::{self, Nothing};
use crate::scene::{ALL, Scene, WORKTREE, assert_has, run};

/// Leaves an orphan in a session of its own that ignores SIGTERM, and prints a line once it runs.
const STUBBORN: &str =
    "(setsid sh -c \"trap '' TERM; echo ready; exec sleep 600 >/dev/null\" &) | head -n 1";

type Running = JoinHandle<std::io::Result<Exit>>;

/// Starts `script`, and returns once it has printed something.
async fn start(scene: &Scene, under: Under, script: &str) -> (Running, CancellationToken) {
    let (launch, cancel) = (scene.launch(under, script), CancellationToken::new());
    let (sender, mut output) = mpsc::channel(1);
    let token = cancel.clone();
    let run = async move {
        process::run(launch, None, &Mask::default(), sender, &token)
            .await
            .map(|ran| ran.exit)
    };
    let running = tokio::spawn(run);
    output.recv().await.unwrap();
    (running, cancel)
}

async fn start_service(scene: &Scene, under: Under) -> Child {
    let script = format!("{STUBBORN}; sleep 600");
    let mut service = scene.service(under, &script).spawn().unwrap();
    let mut lines = BufReader::new(service.stdout.as_mut().unwrap()).lines();
    assert_eq!(lines.next_line().await.unwrap().unwrap(), "ready");
    service
}

fn signal(pid: i32, signal: Signal) {
    kill_process(Pid::from_raw(pid).unwrap(), signal).unwrap();
}

fn keeper(scene: &Scene) -> i32 {
    let mut all = scene.processes().into_iter();
    all.find(|(_, name)| name == "subcrew-keeper").unwrap().0
}

trials! {
    async fn output_is_merged_and_masked(under: Under = ALL) {
        let scene = Scene::new();
        let script = "cat; echo a $API_KEY; echo b >&2; echo c $CARGO_PKG_NAME; exit 3";
        let mut launch = scene.launch(under, script);
        launch.env.push(("API_KEY".into(), "s3cr3t-value".into()));
        assert_eq!(run(launch).await, (Exit::Code(3), "a [masked]\nb\nc\n".into()));
    }

    async fn a_program_that_signals_its_group_spares_its_keeper() {
        let scene = Scene::new();
        assert_eq!(run(scene.launch(Nothing, "kill -9 0")).await.0, Exit::Signal(9));
    }

    async fn programs_are_looked_up_in_the_launchs_path() {
        let scene = Scene::new();
        let mut launch = scene.launch(Nothing, "true");
        launch.env = vec![("PATH".into(), scene.path("home").into())];
        let (mask, never) = (Mask::default(), CancellationToken::new());
        let exit = process::run(launch, None, &mask, mpsc::channel(1).0, &never).await;
        assert_eq!(exit.unwrap_err().to_string(), "`sh` was not found in PATH");
    }

    async fn the_tree_ends_with_its_program(under: Under = ALL) {
        let scene = Scene::new();
        assert_eq!(run(scene.launch(under, STUBBORN)).await, (Exit::Code(0), "ready\n".into()));
        assert_eq!(scene.processes(), []);
    }

    async fn a_cancel_warns_and_then_kills(under: Under = ALL) {
        let scene = Scene::new();
        let script = format!("trap ': > warned; exit' TERM; {STUBBORN}; sleep 600 & wait");
        let (running, cancel) = start(&scene, under, &script).await;
        cancel.cancel();
        assert_eq!(running.await.unwrap().unwrap(), Exit::Cancelled);
        assert!(scene.path(WORKTREE).join("warned").exists());
        assert_eq!(scene.processes(), []);
    }

    async fn a_time_out_ends_a_flood_that_nobody_reads(under: Under = ALL) {
        let scene = Scene::new();
        let launch = scene.launch(under, &format!("{STUBBORN}; trap '' TERM; yes"));
        let (limit, never) = (Some(Duration::from_millis(200)), CancellationToken::new());
        let (sender, _stalled) = mpsc::channel(1);
        let exit = process::run(launch, limit, &Mask::default(), sender, &never).await;
        assert_eq!(exit.unwrap().exit, Exit::TimedOut);
        assert_eq!(scene.processes(), []);
    }

    async fn the_tree_ends_when_the_service_is_killed(under: Under = ALL) {
        let scene = Scene::new();
        start_service(&scene, under).await.kill().await.unwrap();
        std::fs::File::open(scene.path("subcrew/lock")).unwrap().lock().unwrap();
        assert!(scene.processes().iter().all(|(_, name)| name == "subcrew-keeper"));
    }

    async fn end_all_ends_the_tree_of_a_frozen_service_and_keeper() {
        let scene = Scene::new();
        let service = start_service(&scene, Nothing).await;
        signal(service.id().unwrap() as i32, Signal::STOP);
        signal(keeper(&scene), Signal::STOP);
        process::end_all(&scene.path("subcrew/lock")).await.unwrap();
        assert!(scene.processes().iter().all(|(_, name)| name == "subcrew-keeper"));
    }

    async fn what_a_killed_keeper_left_is_found(by: &str = ["end_all", "the_next_launch"]) {
        let scene = Scene::new();
        let mut service = start_service(&scene, Nothing).await;
        signal(service.id().unwrap() as i32, Signal::STOP);
        signal(keeper(&scene), Signal::KILL);
        service.kill().await.unwrap();
        assert_ne!(scene.processes(), []);
        match by {
            "end_all" => process::end_all(&scene.path("subcrew/lock")).await.unwrap(),
            _ => assert_eq!(run(scene.launch(Nothing, "true")).await.0, Exit::Code(0)),
        }
        assert_eq!(scene.processes(), []);
    }

    async fn a_launch_outlives_the_tree_of_its_killed_keeper(under: Under = ALL) {
        let scene = Scene::new();
        let (running, _) = start(&scene, under, &format!("{STUBBORN}; sleep 600")).await;
        signal(keeper(&scene), Signal::KILL);
        assert_has(&running.await.unwrap().unwrap_err().to_string(), "keeper was killed");
        assert_eq!(scene.processes(), []);
    }

    async fn a_reused_pid_is_not_signalled() {
        let scene = Scene::new();
        process::end_all(&scene.path("subcrew/lock")).await.unwrap();
        let mut sleep = tokio::process::Command::new("sleep");
        let mut bystander = sleep.arg("600").kill_on_drop(true).spawn().unwrap();
        let lock = scene.write("subcrew/lock", format!("{} old\n", bystander.id().unwrap()));
        process::end_all(&lock).await.unwrap();
        assert_eq!(bystander.try_wait().unwrap(), None);
    }

    async fn launches_under_one_lock_take_turns() {
        let scene = Scene::new();
        let (first, cancel) = start(&scene, Nothing, "echo ready; sleep 600").await;
        let (limit, never) = (Some(Duration::from_millis(200)), CancellationToken::new());
        let second = scene.launch(Nothing, "true");
        let exit = process::run(second, limit, &Mask::default(), mpsc::channel(1).0, &never).await;
        assert_eq!(exit.unwrap().exit, Exit::TimedOut);
        cancel.cancel();
        assert_eq!(run(scene.launch(Nothing, "true")).await.0, Exit::Code(0));
        assert_eq!(first.await.unwrap().unwrap(), Exit::Cancelled);
    }
}
