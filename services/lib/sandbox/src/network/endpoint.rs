//! A host that a program may, or wants to, reach.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use url::{Host, Url};

use crate::pattern;

const LOCALHOST: &str = "localhost";
const LONGEST_NAME: usize = 253;

/// `name`, `*.name` or `name:port`. Without a port it stands for all.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    name: String,
    port: Option<u16>,
}

impl FromStr for Endpoint {
    /// What is wrong, to follow "which".
    type Err = &'static str;

    /// A URL stands for its host.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const NO_HOST: &str = "is no host name";
        let text = text.trim();
        let (star, text) = text.strip_prefix("*.").map_or(("", text), |it| ("*.", it));
        let url = match text.contains("://") {
            true => Url::parse(text),
            false => Url::parse(&format!("tcp://{text}")),
        };
        let url = url.map_err(|_| NO_HOST)?;
        let name = match Host::parse(url.host_str().ok_or(NO_HOST)?).map_err(|_| NO_HOST)? {
            Host::Ipv4(Ipv4Addr::LOCALHOST | Ipv4Addr::UNSPECIFIED)
            | Host::Ipv6(Ipv6Addr::LOCALHOST | Ipv6Addr::UNSPECIFIED) => LOCALHOST.into(),
            host => host.to_string().trim_end_matches('.').to_owned(),
        };
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._[]:".contains(c);
        if name.is_empty() || name.len() > LONGEST_NAME || !name.chars().all(is_plain) {
            return Err(NO_HOST);
        }
        let mut endpoint = Endpoint {
            name: format!("{star}{name}"),
            port: url.port(),
        };
        if endpoint.is_loopback() {
            let port = url.port_or_known_default();
            endpoint.port = Some(port.ok_or("is this machine, and so needs a port")?);
        }
        Ok(endpoint)
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl Endpoint {
    /// The hosts of the web addresses in a text.
    pub fn in_text(text: &str) -> impl Iterator<Item = Endpoint> {
        pattern!(URL, r"(?i-u)https?://([\w.%:~-]+@)?[\w.:\[\]-]+");
        URL.find_iter(text).flat_map(|url| url.as_str().parse())
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn has_a_web_port(&self) -> bool {
        matches!(self.port, Some(80 | 443))
    }

    pub(crate) fn covers(&self, wanted: &Endpoint) -> bool {
        let is_its_name = match self.name.strip_prefix('*') {
            Some(ending) => wanted.name.ends_with(ending),
            None => self.name == wanted.name,
        };
        is_its_name && self.port.is_none_or(|port| wanted.port == Some(port))
    }

    /// As a person would write it: without the web's usual ports.
    pub(crate) fn short(&self) -> Endpoint {
        let is_telling = |_: &u16| self.is_loopback() || !self.has_a_web_port();
        Endpoint {
            name: self.name.clone(),
            port: self.port.filter(is_telling),
        }
    }

    pub(crate) fn address(&self) -> Option<IpAddr> {
        let address: IpAddr = self.name.trim_matches(['[', ']']).parse().ok()?;
        Some(address.to_canonical())
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.name == LOCALHOST || self.address().is_some_and(|it| it.is_loopback())
    }

    /// Its addresses, if it is on this machine's loopback.
    pub(crate) fn on_loopback(&self) -> Vec<SocketAddr> {
        let Some(port) = self.port.filter(|_| self.is_loopback()) else {
            return Vec::new();
        };
        let usual = vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let addresses = self.address().map_or(usual, |address| vec![address]);
        let addresses = addresses.into_iter();
        addresses.map(|it| SocketAddr::new(it, port)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_are_read_as_people_write_them() {
        for (typed, read) in [
            (" API.Example.com. ", Ok("api.example.com")),
            ("https://me@api.example.com/v1", Ok("api.example.com")),
            ("*.example.com:8443", Ok("*.example.com:8443")),
            ("127.0.0.1:5432", Ok("localhost:5432")),
            ("[::1]:80", Ok("localhost:80")),
            ("http://localhost", Ok("localhost:80")),
            ("localhost", Err("is this machine, and so needs a port")),
            ("*", Err("is no host name")),
            ("a b", Err("is no host name")),
            ("a.example,b.example", Err("is no host name")),
            ("example.com:99999", Err("is no host name")),
        ] {
            let endpoint = typed.parse::<Endpoint>().map(|it| it.to_string());
            assert_eq!(endpoint, read.map(String::from), "{typed}");
        }
    }

    #[test]
    fn an_entry_covers_its_own_host_and_no_lookalike() {
        let covers = |entry: &str, wanted: &str| {
            let [entry, wanted] = [entry, wanted].map(|it| it.parse::<Endpoint>().unwrap());
            entry.covers(&wanted)
        };
        assert!(covers("example.com", "example.com:22"));
        assert!(covers("*.example.com", "a.b.example.com:443"));
        assert!(!covers("*.example.com", "badexample.com:443"));
        assert!(!covers("example.com", "a.example.com:443"));
        assert!(!covers("localhost:1", "localhost:2"));
    }
}
