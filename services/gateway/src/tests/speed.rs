//! A benchmark: `just bench-rebuild`.

use std::time::Instant;

use futures::{StreamExt, stream};
use subcrew_bus::Logged;
use subcrew_projection::BATCH;
use subcrew_proto::{self as pb, Outcome, Role, Stage, event::Kind};

use super::story::*;

/// A run whose tasks each take four jobs, with an entry for each claim and each report.
fn log(tasks: u32) -> Vec<Logged> {
    let mut entries = vec![start(RUN)];
    for number in 0..tasks {
        let node = format!("sc-{:08x}", number.wrapping_mul(2_654_435_761));
        let own = |event| pb::Event {
            node: node.clone(),
            ..event
        };
        let mut next = vec![task(&node, &number.to_string())];
        for job in 4 * number + 1..4 * number + 5 {
            let requested = Kind::JobRequested(pb::JobRequested {
                job,
                ..Default::default()
            });
            next.extend([own(stage(Stage::Implement, 0)), on(&node, requested)]);
            entries.extend([next, vec![own(claimed(job, job, Role::Implementer))]]);
            next = vec![own(ended(job, job, ""))];
        }
        next.push(closed(&node, Outcome::Success, ""));
        entries.push(next);
    }
    let logged = |(position, events)| {
        let entry = entry(PROJECT, position, events);
        Logged { position, entry }
    };
    (1..).zip(entries).map(logged).collect()
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn building_and_rebuilding() {
    let (story, log) = (Story::new().await, log(2900));
    let events: usize = log.iter().map(|logged| logged.entry.events.len()).sum();
    let (entries, began) = (log.len() as u64, Instant::now());
    for batch in log.chunks(BATCH) {
        story.projection.apply(batch).await.unwrap();
    }
    let (built, began) = (began.elapsed(), Instant::now());
    let mut rebuild = story.projection.rebuild(stream::iter(log).boxed());
    while rebuild.position < entries {
        rebuild.step(entries).await.unwrap();
    }
    let (rebuilt, began) = (began.elapsed(), Instant::now());
    assert_eq!(rebuild.finish().await.unwrap(), [""; 0]);
    println!(
        "{events} events in {entries} entries: built in {built:.1?}, rebuilt in {rebuilt:.1?}, \
         compared in {:.1?}",
        began.elapsed()
    );
}
