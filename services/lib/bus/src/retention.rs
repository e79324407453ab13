//! Which blobs are still needed once old runs' transcripts and diffs are given up.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};
use futures::StreamExt;
use prost::Message;
use subcrew_proto::event::Kind;

use crate::{Bus, through_election, wire::MAX_PAYLOAD};

const NAME_BYTES: usize = 64;

#[derive(Default)]
struct Run {
    has_ended: bool,
    last_event_ms: i64,
    /// Its transcripts and diffs. No job reads them: a reviewer gets a new diff from git.
    records: Vec<String>,
}

/// Every text in an encoded message that could be a blob's name, so that no new field is overlooked.
fn names_in(encoded: &[u8]) -> impl Iterator<Item = String> {
    let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
    let fields = encoded.windows(1 + NAME_BYTES);
    let names = fields.filter(move |it| it[0] == NAME_BYTES as u8 && it[1..].iter().all(is_digit));
    names.map(|it| String::from_utf8_lossy(&it[1..]).into_owned())
}

impl Bus {
    /// Those that the log names up to `end`, but for the transcripts and diffs of runs that have ended
    /// and had no event since `before_ms`. Large commands, which are blobs too, are named by nothing.
    pub async fn needed_blobs(&self, end: u64, before_ms: i64) -> Result<HashSet<String>> {
        let (mut needed, mut runs) = (HashSet::new(), HashMap::<_, Run>::new());
        let (mut log, mut position) = (self.follow_log(0), 0);
        while position < end {
            let logged = log.next().await.context("the log has ended")?;
            let entry = logged.entry;
            position = logged.position;
            if entry.encoded_len() > MAX_PAYLOAD / 2 {
                let record = through_election(|| self.record_at(position)).await?;
                needed.insert(record.context("an entry is gone")?.blob);
            }
            for mut event in entry.events {
                let key = (entry.project.clone(), event.run.clone());
                let run = runs.entry(key).or_default();
                run.last_event_ms = entry.time_ms;
                let mut note = |name: &mut String| run.records.push(std::mem::take(name));
                match &mut event.kind {
                    None => anyhow::bail!("the log has an event of a newer subcrew; upgrade it"),
                    Some(Kind::JobEnded(ended)) => note(&mut ended.transcript_blob),
                    Some(Kind::ReviewFinished(review)) => note(&mut review.diff_blob),
                    Some(Kind::ImplementerReplied(replied)) => {
                        (replied.work.iter_mut()).for_each(|work| note(&mut work.diff_blob));
                    }
                    Some(Kind::RunStateChanged(now)) => run.has_ended = now.state().has_ended(),
                    Some(Kind::RunReopened(_)) => run.has_ended = false,
                    Some(_) => {}
                }
                needed.extend(names_in(&event.encode_to_vec()));
            }
        }
        let runs = runs.into_values();
        let kept = runs.filter(|run| !run.has_ended || run.last_event_ms >= before_ms);
        needed.extend(kept.flat_map(|run| run.records));
        Ok(needed)
    }
}
