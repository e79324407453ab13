//! Tells a worker, from the log, that a job is no longer its own.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, stream::BoxStream};
use subcrew_proto::{self as pb, event::Kind};
use tokio::sync::watch;

use crate::Logged;

/// The newest lease of each watched job, by project and job. A job that has ended has `u32::MAX`.
type Newest = HashMap<(String, u32), watch::Sender<u32>>;

#[derive(Default)]
pub struct Leases(Mutex<Newest>);

pub struct Watch(watch::Receiver<u32>);

impl Leases {
    /// Call this before claiming, so that no event slips in between.
    pub fn watch(&self, ticket: &pb::Ticket) -> Watch {
        let mut newest = self.newest();
        newest.retain(|_, sender| !sender.is_closed());
        let sender = newest.entry((ticket.project.clone(), ticket.job));
        Watch(sender.or_default().subscribe())
    }

    pub async fn follow(&self, mut log: BoxStream<'static, Logged>) {
        while let Some(Logged { entry, .. }) = log.next().await {
            for event in &entry.events {
                let (job, lease) = match &event.kind {
                    Some(Kind::JobClaimed(claimed)) => (claimed.job, claimed.lease),
                    Some(Kind::JobEnded(ended)) => (ended.job, u32::MAX),
                    _ => continue,
                };
                if let Some(sender) = self.newest().get(&(entry.project.clone(), job)) {
                    sender.send_replace(lease);
                }
            }
        }
    }

    fn newest(&self) -> MutexGuard<'_, Newest> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch {
    /// Returns once the job has ended or has a lease later than `lease`.
    pub async fn lost(mut self, lease: u32) {
        let _ = self.0.wait_for(|newest| *newest > lease).await;
    }
}
