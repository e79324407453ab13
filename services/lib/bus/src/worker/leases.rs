//! Tells a worker that a job is no longer its own.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use futures::{StreamExt, stream::BoxStream};
use subcrew_proto as pb;
use tokio::sync::watch;

use crate::recalls::Recall;

/// The newest lease that each watched job has lost, by project and job.
type Newest = HashMap<(String, u32), watch::Sender<u32>>;

#[derive(Default)]
pub struct Leases(Mutex<Newest>);

pub struct Watch(watch::Receiver<u32>);

impl Leases {
    /// Call this before claiming, so that no recall slips in between.
    pub fn watch(&self, ticket: &pb::Ticket) -> Watch {
        let mut newest = self.newest();
        newest.retain(|_, sender| !sender.is_closed());
        let sender = newest.entry((ticket.project.clone(), ticket.job));
        Watch(sender.or_default().subscribe())
    }

    pub async fn follow(&self, mut recalls: BoxStream<'static, Recall>) {
        while let Some(recall) = recalls.next().await {
            if let Some(sender) = self.newest().get(&(recall.project, recall.job)) {
                // Two relays may pass them on in either order.
                sender.send_modify(|newest| *newest = recall.lease.max(*newest));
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
        let _ = self.0.wait_for(|newest| *newest >= lease).await;
    }
}
