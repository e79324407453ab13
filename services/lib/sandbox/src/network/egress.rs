//! Which hosts one sandbox may reach.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::registries::Registries;
use super::upstream::Upstream;
use super::{Endpoint, KnownHosts, Learning, Network};
use crate::home::Home;
use crate::process::Launch;
use crate::{Kind, Sandbox};

/// How long a request waits for its host to be learned. Package managers give up after 30 seconds.
const PATIENCE: Duration = Duration::from_secs(12);
const BETWEEN_LOOKS: Duration = Duration::from_millis(50);
/// A program that tries more hosts than this is told no at once, and the rest are not named.
const MOST_REFUSED: usize = 20;

pub(crate) struct EgressFilter {
    network: Network,
    pub(super) upstream: Upstream,
    registries: Registries,
    /// With [`Learning::StartingAt`]: the program has started there.
    has_started: AtomicBool,
    refused: Mutex<BTreeSet<Endpoint>>,
}

/// Who has allowed a host: a person by naming it, or the project's build by using it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AllowedBy {
    Person,
    Project,
}

impl AllowedBy {
    /// A name that the project uses must not lead to this machine, or to a cloud's metadata service.
    pub fn covers(self, address: IpAddr) -> bool {
        let is_local = match address.to_canonical() {
            IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.octets()[0] == 0,
            IpAddr::V6(it) => {
                let is_metadata = it.segments()[..2] == [0xfd00, 0xec2];
                it.is_loopback() || it.is_unspecified() || it.is_unicast_link_local() || is_metadata
            }
        };
        self == AllowedBy::Person || !is_local
    }
}

impl EgressFilter {
    pub fn new(launch: &Launch, sandbox: &Sandbox, home: &Home, kind: Kind) -> EgressFilter {
        let mut network = sandbox.network.clone();
        network.named.extend(home.mirrors.iter().cloned());
        if let (Some(known), Learning::All) = (&network.known, &network.learning) {
            // Only so that they are shown with the others.
            let _ = known.add(home.mirrors.iter().cloned());
        }
        EgressFilter {
            network,
            upstream: Upstream::new(&launch.env, home.proxy.as_deref()),
            registries: Registries::new(launch, sandbox, kind),
            has_started: AtomicBool::new(false),
            refused: Mutex::default(),
        }
    }

    /// The servers on this machine's loopback that the program may reach.
    pub fn on_loopback(&self) -> BTreeSet<SocketAddr> {
        let named = self.network.named.iter();
        named.flat_map(Endpoint::on_loopback).collect()
    }

    pub fn refused(&self) -> MutexGuard<'_, BTreeSet<Endpoint>> {
        self.refused.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn refuse(&self, wanted: &Endpoint) {
        let mut refused = self.refused();
        if refused.len() < MOST_REFUSED {
            refused.insert(wanted.short());
        }
    }

    pub(super) async fn admit(&self, wanted: &Endpoint) -> Option<AllowedBy> {
        let is_local = wanted.is_loopback()
            || wanted
                .address()
                .is_some_and(|it| !AllowedBy::Project.covers(it));
        let allowed_by = if self.network.named.iter().any(|it| it.covers(wanted)) {
            AllowedBy::Person
        } else if !is_local && (self.is_known(wanted) || self.learn(wanted).await) {
            AllowedBy::Project
        } else {
            return None;
        };
        self.has_started.store(true, Ordering::Relaxed);
        Some(allowed_by)
    }

    fn is_known(&self, wanted: &Endpoint) -> bool {
        let learned = self.network.known.iter().flat_map(KnownHosts::read);
        let mut all = self.network.project.iter().cloned().chain(learned);
        all.any(|host| host.covers(wanted))
    }

    async fn learn(&self, wanted: &Endpoint) -> bool {
        let Some(known) = &self.network.known else {
            return false;
        };
        let awaited = match &self.network.learning {
            Learning::StartingAt(first)
                if first != wanted && !self.has_started.load(Ordering::Relaxed) =>
            {
                return false;
            }
            Learning::All | Learning::StartingAt(_) => {
                if let Err(error) = known.add([wanted.clone()]) {
                    tracing::warn!("cannot remember the host {wanted}: {error}");
                }
                return true;
            }
            Learning::Awaited(note) => Some(note),
            Learning::No => None,
        };
        let is_settled = |refused: &BTreeSet<Endpoint>| {
            refused.len() == MOST_REFUSED || refused.contains(&wanted.short())
        };
        if is_settled(&self.refused()) {
            return false;
        }
        let deadline = Instant::now() + PATIENCE;
        self.registries.ask(wanted, known, PATIENCE).await;
        while !self.is_known(wanted)
            && awaited.is_some_and(|note| !known.has_note(note))
            && Instant::now() < deadline
        {
            sleep(BETWEEN_LOOKS).await;
        }
        self.is_known(wanted)
    }
}
