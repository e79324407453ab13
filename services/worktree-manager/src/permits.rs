//! How many checks run at once. Each project has a queue of its own, so none waits for another's checks
//! unless the host has a limit.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, PoisonError},
    task::Poll,
};

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::{assignment::Assignment, fault::unless_cancelled, names::Sha};

/// The failed trees that a project remembers.
const FAILURES: usize = 64;

pub struct Permits {
    host: Semaphore,
    projects: Mutex<HashMap<String, watch::Sender<Queue>>>,
}

#[derive(Default)]
struct Queue {
    last_ticket: u64,
    waiting: VecDeque<u64>,
    running: usize,
    /// The running check lets no other start.
    is_closed: bool,
    failed: VecDeque<Sha>,
}

/// How many checks a job waits for, and how many it runs. Time in which it only waits does not count as work.
#[derive(Clone, Copy, Default)]
pub struct Demand {
    waiting: u32,
    running: u32,
}

impl Demand {
    pub fn only_waits(self) -> bool {
        self.waiting > 0 && self.running == 0
    }
}

impl Assignment {
    /// Waits for something that other checks hold.
    pub async fn wait_for_checks<T>(&self, turn: impl Future<Output = Result<T>>) -> Result<T> {
        let mut turn = std::pin::pin!(unless_cancelled(&self.cancel, turn));
        if let Poll::Ready(done) = futures::poll!(&mut turn) {
            return done;
        }
        self.demand.send_modify(|it| it.waiting += 1);
        let done = turn.await;
        self.demand.send_modify(|it| it.waiting -= 1);
        done
    }
}

/// A place in the queue, and then among the running checks.
pub struct Permit<'a> {
    queue: watch::Sender<Queue>,
    ticket: u64,
    /// Once its check may run.
    granted: Option<(SemaphorePermit<'a>, watch::Sender<Demand>)>,
}

impl Permits {
    pub fn new(on_the_host: Option<usize>) -> Self {
        Self {
            host: Semaphore::new(on_the_host.unwrap_or(Semaphore::MAX_PERMITS)),
            projects: Mutex::default(),
        }
    }

    fn queue(&self, job: &Assignment) -> watch::Sender<Queue> {
        let mut projects = self.projects.lock().unwrap_or_else(PoisonError::into_inner);
        projects
            .entry(job.holder.project.to_string())
            .or_default()
            .clone()
    }

    pub fn has_failures(&self, job: &Assignment) -> bool {
        !self.queue(job).borrow().failed.is_empty()
    }

    /// Waits until fewer than `most` of the project's checks run.
    ///
    /// A `tree` that has failed is checked alone, since another check may have had its port or its database.
    pub async fn take(
        &self,
        job: &Assignment,
        most: usize,
        tree: Option<&Sha>,
    ) -> Result<Permit<'_>> {
        let (queue, mut ticket) = (self.queue(job), 0);
        let is_alone = tree.is_some_and(|tree| queue.borrow().failed.contains(tree));
        let most = if is_alone { 1 } else { most };
        queue.send_modify(|queue| {
            queue.last_ticket += 1;
            ticket = queue.last_ticket;
            queue.waiting.push_back(ticket);
        });
        let mut permit = Permit {
            queue,
            ticket,
            granted: None,
        };
        let turn = async {
            let is_due = |it: &Queue| {
                it.waiting.front() == Some(&ticket) && !it.is_closed && it.running < most
            };
            permit.queue.subscribe().wait_for(is_due).await?;
            permit.queue.send_modify(|queue| {
                queue.waiting.pop_front();
                (queue.running, queue.is_closed) = (queue.running + 1, most == 1);
            });
            Ok(self.host.acquire().await?)
        };
        permit.granted = Some((job.wait_for_checks(turn).await?, job.demand.clone()));
        job.demand.send_modify(|it| it.running += 1);
        Ok(permit)
    }
}

impl Permit<'_> {
    pub fn note_failure(&self, tree: Sha) {
        self.queue.send_modify(|queue| {
            queue.failed.push_front(tree);
            queue.failed.truncate(FAILURES);
        });
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        if let Some((_, demand)) = &self.granted {
            demand.send_modify(|it| it.running -= 1);
        }
        self.queue.send_modify(|queue| {
            match queue.waiting.iter().position(|it| *it == self.ticket) {
                Some(at) => drop(queue.waiting.remove(at)),
                None => (queue.running, queue.is_closed) = (queue.running - 1, false),
            }
        });
    }
}
