//! Connecting to a host that is allowed: directly, or through the user's own proxy.

use std::error::Error;
use std::net::SocketAddr;
use std::path::PathBuf;

use hyper::Uri;
use hyper::header::HeaderValue;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use tokio::net::{TcpStream, lookup_host};
use tower_service::Service;

use super::Endpoint;
use super::egress::AllowedBy;
use crate::{Environment, variable};

pub(super) struct Upstream {
    proxies: Matcher,
    login: Option<PathBuf>,
}

pub(super) enum Route {
    /// To the host itself, perhaps through a tunnel.
    Direct(TcpStream),
    /// To the user's proxy, which takes a plain request by its whole URL, with this login.
    Proxy(TcpStream, Option<HeaderValue>),
    /// The host's name leads to this machine.
    Local,
}

impl Upstream {
    /// `from_settings` counts where the environment names no proxy.
    pub fn new(env: &Environment, from_settings: Option<&str>, login: Option<PathBuf>) -> Upstream {
        let value = |name: &str| {
            let value = variable(env, name).or(variable(env, &name.to_uppercase()));
            value.and_then(|value| value.to_str()).unwrap_or_default()
        };
        let all = Some(value("all_proxy")).filter(|it| !it.is_empty());
        let matcher = Matcher::builder()
            .all(all.or(from_settings).unwrap_or_default())
            .http(value("http_proxy"))
            .https(value("https_proxy"))
            .no(value("no_proxy"));
        Upstream {
            proxies: matcher.build(),
            login,
        }
    }

    pub async fn connect(
        &self,
        wanted: &Endpoint,
        allowed_by: AllowedBy,
        is_tunnel: bool,
    ) -> Result<Route, Box<dyn Error + Send + Sync>> {
        let scheme = if is_tunnel { "https" } else { "http" };
        let uri: Uri = format!("{scheme}://{wanted}").parse()?;
        let Some(proxy) = self
            .proxies
            .intercept(&uri)
            .filter(|_| !wanted.is_loopback())
        else {
            // The name is looked up once, so that the address that is judged is the one that is used.
            let mut addresses = wanted.on_loopback();
            if addresses.is_empty() {
                addresses.extend(lookup_host(wanted.to_string()).await?);
            }
            addresses.retain(|address: &SocketAddr| allowed_by.covers(address.ip()));
            return Ok(match addresses.is_empty() {
                true => Route::Local,
                false => Route::Direct(TcpStream::connect(&addresses[..]).await?),
            });
        };
        let mut connector = HttpConnector::new();
        connector.enforce_http(false);
        let login = match &self.login {
            Some(file) => Some(tokio::fs::read_to_string(file).await?.trim().parse()?),
            None => proxy.basic_auth().cloned(),
        };
        let address = proxy.uri().clone();
        Ok(match address.scheme_str() {
            Some("http") if is_tunnel => {
                let mut tunnel = Tunnel::new(address, connector);
                if let Some(login) = login {
                    tunnel = tunnel.with_auth(login);
                }
                Route::Direct(tunnel.call(uri).await?.into_inner())
            }
            Some("http") => Route::Proxy(connector.call(address).await?.into_inner(), login),
            Some("socks5" | "socks5h") => {
                let mut socks = SocksV5::new(address, connector);
                if let Some((user, password)) = proxy.raw_auth() {
                    socks = socks.with_auth(user.into(), password.into());
                }
                Route::Direct(socks.call(uri).await?.into_inner())
            }
            _ => return Err("your own proxy must be an http:// or a socks5:// one".into()),
        })
    }
}
