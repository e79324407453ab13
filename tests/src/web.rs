//! A web server on loopback that records what it is asked. It also serves as a user's own proxy, and
//! then answers for every host itself.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

/// What it answers, unless it is told otherwise.
pub const ANSWER: &str = "the listener's answer";

pub struct Web {
    pub port: u16,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Web {
    pub fn start() -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let web = Web {
            port: listener.local_addr().unwrap().port(),
            requests: Arc::default(),
        };
        let requests = web.requests.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let requests = requests.clone();
                thread::spawn(move || answer(&client, &requests));
            }
        });
        web
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Each request so far, with its headers.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn answer(mut client: &TcpStream, requests: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let mut lines = BufReader::new(client).lines().map_while(Result::ok);
    loop {
        let request = Vec::from_iter(lines.by_ref().take_while(|line| !line.is_empty())).join("\n");
        requests.lock().unwrap().push(request.clone());
        if !request.starts_with("CONNECT") {
            let length = ANSWER.len();
            return write!(
                client,
                "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {length}\r\n\r\n{ANSWER}"
            );
        }
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    }
}
