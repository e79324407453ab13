//! A job's turns at its host's checks. The time in which it only waits for one does not count as work.

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::{assignment::Assignment, fault::unless_cancelled};

/// How many checks a job wants to run, and how many of those do.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    wanted: u32,
    running: u32,
}

impl Demand {
    pub fn only_waits(self) -> bool {
        self.wanted > 0 && self.running == 0
    }
}

pub struct Permit<'a> {
    demand: &'a watch::Sender<Demand>,
    held: Option<SemaphorePermit<'a>>,
}

impl Assignment {
    /// `permits` has one for each check that may run at once.
    pub async fn permit<'a>(&'a self, permits: &'a Semaphore) -> Result<Permit<'a>> {
        let (demand, held) = (&self.demand, permits.try_acquire().ok());
        demand.send_modify(|it| {
            it.wanted += 1;
            it.running += u32::from(held.is_some());
        });
        let mut permit = Permit { demand, held };
        if permit.held.is_none() {
            let acquire = async { Ok(permits.acquire().await?) };
            permit.held = Some(unless_cancelled(&self.cancel, acquire).await?);
            demand.send_modify(|it| it.running += 1);
        }
        Ok(permit)
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.demand.send_modify(|it| {
            it.wanted -= 1;
            it.running -= u32::from(self.held.is_some());
        });
    }
}
