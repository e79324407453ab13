//! What stands between subcrew and a forge, and can make the way to it fail.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mishap {
    #[default]
    None,
    /// Every connection is closed unanswered.
    Down,
    /// Every request is refused as by GitHub's secondary rate limit, for a second.
    RateLimit,
    /// The next request whose first line starts and ends so is carried out, but never answered.
    LostAnswer(&'static str, &'static str),
}

#[derive(Default)]
struct State {
    port: u16,
    mishap: Mishap,
    lost_answers: usize,
}

pub struct Relay {
    pub url: String,
    state: Arc<Mutex<State>>,
}

const LIMITED: &str = "HTTP/1.1 403 Forbidden\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 55\r\n\r\n\
    {\"message\":\"You have exceeded a secondary rate limit.\"}";

impl Relay {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let relay = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let state = state.clone();
                thread::spawn(move || pass_on(client, &state));
            }
        });
        relay
    }

    pub(super) fn lead_to(&self, port: u16) {
        self.state.lock().unwrap().port = port;
    }

    pub fn set(&self, mishap: Mishap) {
        self.state.lock().unwrap().mishap = mishap;
    }

    pub fn lost_answers(&self) -> usize {
        self.state.lock().unwrap().lost_answers
    }
}

/// One request a connection.
fn pass_on(mut client: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut request = BufReader::new(client.try_clone()?);
    let lines = request.by_ref().lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let Some(first) = head.first() else {
        return Ok(());
    };
    let (port, loses) = {
        let mut state = state.lock().unwrap();
        let call = first.trim_end_matches(" HTTP/1.1");
        let loses = match state.mishap {
            Mishap::None => false,
            Mishap::Down => return Ok(()),
            Mishap::RateLimit => return client.write_all(LIMITED.as_bytes()),
            Mishap::LostAnswer(start, end) => call.starts_with(start) && call.ends_with(end),
        };
        if loses {
            state.mishap = Mishap::None;
        }
        (state.port, loses)
    };
    let mut server = TcpStream::connect(("127.0.0.1", port))?;
    write!(server, "{}\r\nConnection: close\r\n\r\n", head.join("\r\n"))?;
    let mut to_server = server.try_clone()?;
    let sending = thread::spawn(move || io::copy(&mut request, &mut to_server));
    if loses {
        io::copy(&mut server, &mut io::sink())?;
        state.lock().unwrap().lost_answers += 1;
        // Until the client is gone.
        return sending.join().unwrap().map(drop);
    }
    io::copy(&mut server, &mut client)?;
    client.shutdown(Shutdown::Both)
}
