//! A user of the deployment's NATS, who chooses every subject, header and byte.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Instant,
};

use serde_json::{Value, json};

use super::Deployment;
use crate::world::PATIENCE;

pub struct NatsClient {
    server: BufReader<TcpStream>,
    pub inbox: String,
}

impl NatsClient {
    pub fn connect(cluster: &Deployment, user: &str) -> Self {
        let mut server = TcpStream::connect(cluster.nats()).unwrap();
        server.set_read_timeout(Some(PATIENCE)).unwrap();
        let password = cluster.password(user);
        let login = json!({"user": user, "pass": password, "verbose": false, "headers": true});
        let inbox = format!("_INBOX.test{}", fastrand::u64(..));
        write!(server, "CONNECT {login}\r\nSUB {inbox} 1\r\n").unwrap();
        let server = BufReader::new(server);
        Self { server, inbox }
    }

    /// Each of `headers` ends its line.
    pub fn publish(&mut self, subject: &str, reply: &str, headers: &str, payload: &[u8]) {
        let head = match headers {
            "" => format!("PUB {subject} {reply} {}\r\n", payload.len()),
            _ => {
                let headers = format!("NATS/1.0\r\n{headers}\r\n");
                let (some, all) = (headers.len(), headers.len() + payload.len());
                format!("HPUB {subject} {reply} {some} {all}\r\n{headers}")
            }
        };
        let message = [head.as_bytes(), payload, b"\r\n"].concat();
        self.server.get_mut().write_all(&message).unwrap();
    }

    /// The next message, with its first line, or the server's next refusal.
    pub fn receive(&mut self) -> String {
        let began = Instant::now();
        loop {
            // The server's pings keep a read from timing out.
            assert!(began.elapsed() < PATIENCE, "no message came");
            let mut line = String::new();
            assert_ne!(self.server.read_line(&mut line).unwrap(), 0);
            match line.split(' ').next().unwrap().trim() {
                "PING" => self.server.get_mut().write_all(b"PONG\r\n").unwrap(),
                "-ERR" => return line,
                "MSG" | "HMSG" => {
                    let length: usize = line.split_whitespace().last().unwrap().parse().unwrap();
                    let mut message = vec![0; length + 2];
                    self.server.read_exact(&mut message).unwrap();
                    return line + &String::from_utf8_lossy(&message);
                }
                _ => {}
            }
        }
    }

    pub fn request(&mut self, subject: &str, headers: &str, payload: &[u8]) -> String {
        self.publish(subject, &self.inbox.clone(), headers, payload);
        self.receive()
    }

    /// A call of the JetStream API.
    pub fn call(&mut self, name: &str, body: &Value) -> Value {
        let reply = self.request(&format!("$JS.API.{name}"), "", body.to_string().as_bytes());
        let json = &reply[reply.find('{').expect(&reply)..];
        serde_json::from_str(json).unwrap()
    }
}
