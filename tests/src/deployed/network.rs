//! Loopback addresses that one test has to itself, so that it can use fixed ports.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    time::Duration,
};

/// `127.A.B.0/24`, for as long as this lives.
pub struct Network {
    prefix: String,
    _claim: TcpListener,
}

impl Network {
    pub fn reserve() -> Self {
        // Starting from the process's id keeps clear of what a killed test has left behind.
        let first = 1 + std::process::id() % 250;
        let claim = |second| {
            let prefix = format!("127.{first}.{second}");
            let _claim = TcpListener::bind(format!("{prefix}.254:7449")).ok()?;
            Some(Self { prefix, _claim })
        };
        (0..=255).find_map(claim).expect("a free loopback network")
    }

    pub fn address(&self, host: usize) -> String {
        assert!((1..254).contains(&host));
        format!("{}.{host}", self.prefix)
    }
}

/// The status and the body at an `http://` address, or nothing if there is no answer.
pub fn get(url: &str) -> Option<(u16, String)> {
    let (address, path) = url.strip_prefix("http://")?.split_once('/')?;
    let mut stream = TcpStream::connect(address).ok()?;
    stream
        .set_read_timeout(Some(Duration::from_secs(30)))
        .ok()?;
    let request = format!("GET /{path} HTTP/1.0\r\nHost: {address}\r\n\r\n");
    stream.write_all(request.as_bytes()).ok()?;
    let mut response = String::new();
    stream.read_to_string(&mut response).ok()?;
    let (head, body) = response.split_once("\r\n\r\n")?;
    Some((head.split(' ').nth(1)?.parse().ok()?, body.into()))
}
