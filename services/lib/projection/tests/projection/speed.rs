//! A benchmark: `just bench-rebuild`.

use std::time::Instant;

use futures::{StreamExt, stream};
use subcrew_projection::BATCH;

use super::story::*;

/// Runs of two tasks each, from their start to their branch.
fn work(crew: &mut Crew, runs: u32) {
    for run in 0..runs {
        start(crew, &format!("sc-{run:08x}"), &two());
        crew.completes("1");
        crew.completes("2");
        crew.passes_final_review();
        crew.publishes();
    }
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn building_and_rebuilding() {
    let mut story = Story::of(Crew::default()).await;
    work(&mut story.crew, 500);
    let log = story.pending();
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
