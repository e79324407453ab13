//! A sandbox's way out: a proxy that lets through the hosts that are allowed, and names the others.

mod egress;
mod endpoint;
mod known;
mod proxy;
mod registries;
mod upstream;

use std::net::SocketAddr;
use std::path::PathBuf;

use crate::Environment;
use crate::environment::set;
use crate::home::add_java_property;
pub(crate) use egress::EgressFilter;
pub use endpoint::Endpoint;
pub use known::KnownHosts;
pub(crate) use proxy::{forward, serve};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    /// The sandbox leaves the network alone.
    pub open: bool,
    /// Any site on the public web may be reached.
    pub web: bool,
    /// A file with the `Proxy-Authorization` for the user's own proxy. It is read at each connection.
    pub proxy_login: Option<PathBuf>,
    /// What a person has named. Only these may be on this machine.
    pub named: Vec<Endpoint>,
    /// What the project's own build is known to use, beside the hosts in `known`.
    pub project: Vec<Endpoint>,
    pub known: Option<KnownHosts>,
    pub learning: Learning,
}

/// What becomes of a host that is not known yet.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Learning {
    /// It is refused, unless it is the registry of one of the project's package managers.
    #[default]
    No,
    /// Like `No`, but the base's build is still finding its hosts, so a request waits a little. That build
    /// has ended once the file of known hosts has this note.
    Awaited(String),
    /// The program is the user's own code, so the host is let through and remembered.
    All,
    /// Like `All`, but only once the program has reached this host or a known one.
    StartingAt(Endpoint),
}

/// Has every tool use the proxy, for all but the sandbox's own loopback.
pub(crate) fn use_proxy(env: &mut Environment, proxy: SocketAddr) {
    env.retain(|(name, _)| {
        let name = name.to_string_lossy().to_lowercase();
        !(name.ends_with("_proxy") || name.ends_with("_noproxy"))
    });
    let machine = rustix::system::uname();
    let own = &format!(
        "localhost,127.0.0.1,::1,0.0.0.0,127.0.0.0/8,{}",
        machine.nodename().to_string_lossy()
    );
    for name in ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"] {
        set(env, name, format!("http://{proxy}"));
    }
    set(env, "YARN_HTTPS_PROXY", format!("http://{proxy}"));
    set(env, "no_proxy", own);
    set(env, "NO_PROXY", own);
    set(env, "NODE_USE_ENV_PROXY", "1");
    for scheme in ["http", "https"] {
        let (host, port) = (proxy.ip().to_string(), proxy.port().to_string());
        add_java_property(env, &format!("{scheme}.proxyHost"), &host);
        add_java_property(env, &format!("{scheme}.proxyPort"), &port);
    }
    // Maven's own client.
    add_java_property(env, "aether.connector.http.useSystemProperties", "true");
}
