//! A scheduler for which too many commands wait.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Instant,
};

use base64::{Engine, engine::general_purpose::URL_SAFE};
use prost::Message;
use ring::digest::{SHA256, digest};
use serde_json::json;
use subcrew_tests::world::{Cluster, PATIENCE, World, until};

use super::grpc::Gateway;

const LIMIT: usize = 10_000;
/// Those that are being decided no longer wait.
const AT_ONCE: usize = 256;

/// As a command it asks nothing, and is refused. As an entry of the log it holds no event.
#[derive(Message)]
struct Empty {
    #[prost(string, tag = "1")]
    project: String,
    #[prost(string, tag = "2")]
    command_id: String,
    /// A command's actor.
    #[prost(string, tag = "3")]
    ballast: String,
}

/// A client of the test's own NATS, whose replies come to the subject `replies`.
struct Nats(BufReader<TcpStream>);

impl Nats {
    fn connect(url: &str) -> Self {
        let mut stream = TcpStream::connect(url.trim_start_matches("nats://")).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let greeting = "CONNECT {\"verbose\":false,\"headers\":true}\r\nSUB replies 1\r\n";
        stream.write_all(greeting.as_bytes()).unwrap();
        Self(BufReader::new(stream))
    }

    fn request(&mut self, subject: &str, headers: &str, payload: &[u8]) {
        let headers = format!("NATS/1.0\r\n{headers}\r\n");
        let (head, all) = (headers.len(), headers.len() + payload.len());
        let line = format!("HPUB {subject} replies {head} {all}\r\n{headers}");
        let message = [line.as_bytes(), payload, b"\r\n"].concat();
        self.0.get_mut().write_all(&message).unwrap();
    }

    fn reply(&mut self) -> String {
        let began = Instant::now();
        loop {
            // The server's pings keep a read from timing out.
            assert!(began.elapsed() < PATIENCE, "no reply came");
            let mut line = String::new();
            assert_ne!(self.0.read_line(&mut line).unwrap(), 0);
            if line.starts_with("PING") {
                self.0.get_mut().write_all(b"PONG\r\n").unwrap();
            } else if line.contains("MSG replies ") {
                let length: usize = line.split_whitespace().last().unwrap().parse().unwrap();
                let mut message = vec![0; length + 2];
                self.0.read_exact(&mut message).unwrap();
                return String::from_utf8_lossy(&message).into();
            }
        }
    }
}

#[test]
fn a_busy_scheduler_says_so_and_decides_every_command_that_it_let_wait() {
    let words = "the scheduler is busy: 10000 commands wait for this project";
    overload(&[0; LIMIT + AT_ONCE + 1], LIMIT, words);
}

#[test]
fn a_few_large_commands_make_a_scheduler_busy_too() {
    let words = "the scheduler is busy: 64 MiB of commands wait for this project";
    let sizes = [&[0; AT_ONCE][..], &[512 << 10; 129]].concat();
    overload(&sizes, sizes.len() - 1, words);
}

/// Sends commands of these `sizes` to a scheduler that is held up.
fn overload(sizes: &[usize], admitted: usize, words: &str) {
    let mut world = World::new();
    let cluster = Cluster::start(&mut world);
    let project = Gateway::of(&world).project;
    let subject = format!("subcrew.log.{project}");
    let empty = |id: &str, size| {
        Empty {
            project: project.clone(),
            command_id: id.into(),
            ballast: "x".repeat(size),
        }
        .encode_to_vec()
    };
    let entry = empty("stored", 0);

    // The scheduler decides nothing until it has read this entry, whose blob is not there yet.
    let mut nats = Nats::connect(&cluster.nats_url);
    let hash = digest(&SHA256, &entry);
    let blob = hex::encode(hash);
    nats.request(&subject, &format!("Subcrew-Blob: {blob}\r\n"), b"");
    nats.reply();
    let sent = sizes.len();
    for &size in sizes {
        nats.request("subcrew.commands", "", &empty("sent", size));
    }
    assert!(nats.reply().contains(words));
    let hasty = world.start(&["issues", "create", "Second"]);
    until("the command line says why it waits", || {
        hasty.stderr().contains(words)
    });

    nats.request("$O.subcrew_blobs.C.late", "", &entry);
    let info = json!({
        "name": blob, "bucket": "subcrew_blobs", "nuid": "late", "size": entry.len(), "chunks": 1,
    });
    let about = format!("$O.subcrew_blobs.M.{}", URL_SAFE.encode(&blob));
    nats.request(&about, "", info.to_string().as_bytes());
    // One reply is read, and two more are the blob's.
    let replies: Vec<_> = (0..sent + 1).map(|_| nats.reply()).collect();
    let count = |words| replies.iter().filter(|reply| reply.contains(words)).count();
    let decided = count("does not know the command");
    assert!(decided >= admitted, "{decided}");
    assert_eq!(1 + count(words) + decided, sent);
    hasty.wait().exits(0);
    assert_eq!(world.events("node_created").len(), 2);
}
