//! How many checks run at once. Each project has a queue of its own, so none waits for another's checks
//! unless the host has a limit.

use std::{
    collections::{HashMap, VecDeque},
    sync::{Mutex, PoisonError},
    task::Poll,
    time::Duration,
};

use anyhow::Result;
use tokio::sync::{Semaphore, SemaphorePermit, watch};

use crate::{assignment::Assignment, fault::unless_cancelled, names::Sha};

/// The failed trees that a project remembers.
const FAILURES: usize = 64;
/// A check is taken to hang after so many times the project's usual time, and then this long.
const OVERDUE: (u32, Duration) = (3, Duration::from_secs(10));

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
    /// The last ticket that was let in.
    last_started: u64,
    /// How long the longest check took that passed.
    usual: Option<Duration>,
    clashes: Clashes,
}

/// Whether a project's checks make each other fail, as far as failures that were repeated alone have shown.
#[derive(Clone, Copy, Default, PartialEq)]
enum Clashes {
    #[default]
    Unknown,
    No,
    Yes,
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
    /// Another check ran when this one was let in.
    has_joined_others: bool,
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

    /// Whether a failure beside other checks may be their doing.
    pub fn may_clash(&self, job: &Assignment) -> bool {
        self.queue(job).borrow().clashes != Clashes::No
    }

    /// Notes whether a failure beside other checks came out the same alone.
    pub fn note_repeat(&self, job: &Assignment, is_same: bool) {
        self.queue(job).send_modify(|queue| {
            let is_clear = is_same && queue.clashes != Clashes::Yes;
            queue.clashes = if is_clear { Clashes::No } else { Clashes::Yes };
        });
    }

    /// Waits until fewer than `most` of the project's checks run.
    ///
    /// A `tree` that has failed is checked alone, since another check may have had its port or its database.
    /// For that, nobody waits on a check that hangs.
    pub async fn take(
        &self,
        job: &Assignment,
        most: usize,
        tree: Option<&Sha>,
    ) -> Result<Permit<'_>> {
        let (queue, mut ticket) = (self.queue(job), 0);
        let is_alone = tree.is_some_and(|tree| queue.borrow().failed.contains(tree));
        queue.send_modify(|queue| {
            queue.last_ticket += 1;
            ticket = queue.last_ticket;
            queue.waiting.push_back(ticket);
        });
        let mut permit = Permit {
            queue,
            ticket,
            has_joined_others: false,
            granted: None,
        };
        let turn = async {
            let mut queue = permit.queue.subscribe();
            let has_room = |it: &Queue| it.waiting.front() == Some(&ticket) && it.running < most;
            let is_due =
                |it: &Queue| has_room(it) && !it.is_closed && (!is_alone || it.running == 0);
            let usual = queue.wait_for(has_room).await?.usual;
            let patience = usual.map_or(Duration::MAX, |usual| OVERDUE.0 * usual + OVERDUE.1);
            drop(tokio::time::timeout(patience, queue.wait_for(is_due)).await);
            permit.queue.send_modify(|queue| {
                queue.waiting.pop_front();
                (permit.has_joined_others, queue.last_started) = (queue.running > 0, ticket);
                (queue.running, queue.is_closed) = (queue.running + 1, is_alone);
            });
            Ok(self.host.acquire().await?)
        };
        permit.granted = Some((job.wait_for_checks(turn).await?, job.demand.clone()));
        job.demand.send_modify(|it| it.running += 1);
        Ok(permit)
    }
}

impl Permit<'_> {
    pub fn was_alone(&self) -> bool {
        !self.has_joined_others && self.queue.borrow().last_started == self.ticket
    }

    pub fn note_pass(&self, took: Duration) {
        (self.queue).send_modify(|queue| queue.usual = queue.usual.max(Some(took)));
    }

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
