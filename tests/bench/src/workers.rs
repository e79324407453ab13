//! How busy one scheduler keeps many simulated workers.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use subcrew_bus::{Bus, Pool};
use tokio::time::{Instant, sleep, sleep_until};

use crate::{
    block_on,
    figures::row,
    simulated::{start_run, start_worker},
    site,
};

const WORKERS: [usize; 2] = [100, 1000];
/// A turn takes between a half and one and a half of this.
const TURN: Duration = Duration::from_secs(10);
/// Until the first tasks have reached their second review.
const WARM_UP: Duration = Duration::from_secs(35);
const WINDOW: Duration = Duration::from_secs(25);
const WORKERS_A_PROJECT: usize = 50;

pub fn measure() {
    for workers in WORKERS {
        let mut world = site::small();
        let mut cluster = site::cluster(&mut world);
        cluster.services.remove("planner@control");
        let busy = block_on(busy(&cluster.nats_url, workers));
        let what = format!("{workers} workers: in a turn, on average");
        row(&what, "", busy, workers as f64);
    }
}

async fn busy(url: &str, workers: usize) -> f64 {
    let turns = Arc::new(Mutex::new(Vec::new()));
    for pool in [Pool::Planner, Pool::Worktree] {
        start_worker(url, (pool, "shared".into(), 256), async || {}).await;
    }
    for number in 0..workers {
        // A third would just feed the reviewers. With more, none of those lacks work.
        let pool = match number % 20 {
            0..9 => Pool::Implementer,
            _ => Pool::Reviewer,
        };
        let turns = turns.clone();
        let turn = move || {
            let start = Instant::now();
            let end = start + TURN.mul_f64(0.5 + fastrand::f64());
            turns.lock().unwrap().push((start, end));
            sleep_until(end)
        };
        start_worker(url, (pool, format!("host-{number}"), 1), turn).await;
    }
    let bus = Bus::connect(url).await.unwrap();
    for project in 0..workers / WORKERS_A_PROJECT {
        let (tasks, agents) = (WORKERS_A_PROJECT * 5, WORKERS_A_PROJECT as u32 * 4);
        start_run(&bus, &format!("project-{project}"), tasks, agents).await;
    }
    sleep(WARM_UP).await;
    let from = Instant::now();
    sleep(WINDOW).await;
    let turns = turns.lock().unwrap();
    let within = |&(start, end): &(Instant, Instant)| end.min(from + WINDOW) - start.max(from);
    let busy: Duration = turns.iter().map(within).sum();
    busy.div_duration_f64(WINDOW)
}
