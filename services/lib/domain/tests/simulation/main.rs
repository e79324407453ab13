//! The rules under faults: schedulers, workers and people on a simulated clock and network, all drawn
//! from one seed. `SUBCREW_SEEDS=a..b` picks the seeds, and a single one prints its log.
#![allow(clippy::unwrap_used)]

mod git;
mod log;
mod meddling;
mod network;
mod oracle;
mod people;
mod plans;
mod restarts;
mod results;
mod scheduler;
mod steering;
mod tally;
mod workers;
mod world;

use std::{
    env,
    ops::Range,
    panic,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    thread,
};

use tally::Tally;
use world::World;

const USUAL_SEEDS: Range<u64> = 0..200;

#[test]
fn the_invariants_hold_and_every_run_ends_whatever_goes_wrong() {
    let seeds = env::var("SUBCREW_SEEDS").map_or(USUAL_SEEDS, |seeds| {
        let (from, to) = seeds.split_once("..").expect("SUBCREW_SEEDS is FROM..TO");
        from.parse().unwrap()..to.parse().unwrap()
    });
    assert!(!seeds.is_empty(), "{seeds:?} holds no seed");
    let tally = simulate(&seeds).unwrap_or_else(|(seed, fault)| {
        let alone = format!("just simulate {seed}..{}", seed + 1);
        panic!("\nseed {seed}: {fault}\n`{alone}` runs it alone, and prints its log")
    });
    println!("seeds {seeds:?}\n{tally}");
    if seeds.end - seeds.start >= USUAL_SEEDS.end {
        let unseen = tally.unseen();
        assert!(unseen.is_empty(), "no seed came to {unseen:?}");
    }
}

/// Seeds are handed out in order and each is finished, so the one that fails is always the lowest.
fn simulate(seeds: &Range<u64>) -> Result<Tally, (u64, String)> {
    let (next, alone) = (AtomicU64::new(seeds.start), seeds.end - seeds.start == 1);
    let share = || {
        let mut tally = Tally::default();
        loop {
            let seed = next.fetch_add(1, Relaxed);
            if seed >= seeds.end {
                return Ok(tally);
            }
            match panic::catch_unwind(|| World::new(seed, alone).run()) {
                Ok(seen) => tally.add(&seen),
                Err(panic) => {
                    next.fetch_max(seeds.end, Relaxed);
                    let words = panic.downcast_ref::<&str>().map(|&words| words.into());
                    let words = words.or(panic.downcast_ref::<String>().cloned());
                    return Err((seed, words.unwrap_or_default()));
                }
            }
        }
    };
    let shares: Vec<_> = thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let threads: Vec<_> = (0..cores).map(|_| scope.spawn(share)).collect();
        threads.into_iter().map(|one| one.join().unwrap()).collect()
    });
    if let Some(first) = shares.iter().filter_map(|one| one.as_ref().err()).min() {
        return Err(first.clone());
    }
    let mut tally = Tally::default();
    shares.iter().flatten().for_each(|share| tally.add(share));
    Ok(tally)
}
