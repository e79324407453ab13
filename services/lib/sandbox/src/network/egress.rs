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

/// Who has allowed a host: a person by naming it, the project's build by using it, or leave to read the web.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum AllowedBy {
    Person,
    Project,
    Web,
}

impl AllowedBy {
    /// A name that the project uses must not lead to this machine, or to a cloud's metadata service.
    /// Nor may a web site's lead into a private network.
    pub fn covers(self, address: IpAddr) -> bool {
        let is_local = match address.to_canonical() {
            IpAddr::V4(it) => it.is_loopback() || it.is_link_local() || it.octets()[0] == 0,
            IpAddr::V6(it) => {
                let is_metadata = it.segments()[..2] == [0xfd00, 0xec2];
                it.is_loopback() || it.is_unspecified() || it.is_unicast_link_local() || is_metadata
            }
        };
        let is_private = match address.to_canonical() {
            // The second is the range of carriers' and overlay networks.
            IpAddr::V4(it) => it.is_private() || matches!(it.octets(), [100, 64..128, ..]),
            IpAddr::V6(it) => it.is_unique_local(),
        };
        match self {
            AllowedBy::Person => true,
            AllowedBy::Project => !is_local,
            AllowedBy::Web => !is_local && !is_private,
        }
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
            upstream: Upstream::new(
                &launch.env,
                home.proxy.as_deref(),
                network.proxy_login.clone(),
            ),
            network,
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
        } else if self.network.web && is_a_web_site(wanted) && !self.is_known(wanted) {
            AllowedBy::Web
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

/// As far as its name and port tell. The user's own proxy would look up a name of their intranet.
fn is_a_web_site(wanted: &Endpoint) -> bool {
    let is_public = match wanted.address() {
        Some(address) => AllowedBy::Web.covers(address),
        None => {
            let ending = wanted.name().rsplit_once('.').map(|(_, ending)| ending);
            ending.is_some_and(|it| !["internal", "local", "localhost"].contains(&it))
        }
    };
    is_public && wanted.has_a_web_port()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_web_is_public_names_and_addresses_on_its_usual_ports() {
        let is_one = |host: &str| is_a_web_site(&host.parse().unwrap());
        for host in ["docs.example.com:443", "example.com:80", "203.0.113.7:443"] {
            assert!(is_one(host), "{host}");
        }
        let others = "example.com:22 localhost:80 wiki:443 wiki.internal:80 10.0.0.1:80 100.64.0.1:80 \
                      169.254.0.1:80 [fd00::1]:443 [::ffff:192.168.0.1]:80";
        for host in others.split(' ') {
            assert!(!is_one(host), "{host}");
        }
    }
}
