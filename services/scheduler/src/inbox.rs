//! The commands that wait for one project, up to a limit.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use prost::Message;
use subcrew_bus::{Bus, Request};
use subcrew_proto::{self as pb, answer};
use tokio::sync::mpsc;

const MOST_COMMANDS: usize = 10_000;
/// The command that passes this is still let in, so none is too large to be decided.
const MOST_MIB: usize = 64;
const COMMANDS_AT_ONCE: usize = 256;

pub struct Inbox {
    commands: mpsc::Sender<Request<pb::Command>>,
    bytes: Arc<AtomicUsize>,
}

/// The project's end of its inbox.
pub struct Commands {
    commands: mpsc::Receiver<Request<pb::Command>>,
    bytes: Arc<AtomicUsize>,
}

pub fn open() -> (Inbox, Commands) {
    let (sender, receiver) = mpsc::channel(MOST_COMMANDS);
    let bytes = Arc::<AtomicUsize>::default();
    let inbox = Inbox {
        commands: sender,
        bytes: bytes.clone(),
    };
    let commands = Commands {
        commands: receiver,
        bytes,
    };
    (inbox, commands)
}

impl Inbox {
    /// Lets the command wait its turn, or tells its sender that too many do.
    pub async fn take(&self, bus: &Bus, request: Request<pb::Command>) {
        let limit = match self.commands.try_reserve() {
            Err(mpsc::error::TrySendError::Closed(())) => return,
            Err(mpsc::error::TrySendError::Full(())) => MOST_COMMANDS.to_string(),
            Ok(_) if self.bytes.load(Relaxed) >= MOST_MIB << 20 => format!("{MOST_MIB} MiB of"),
            Ok(place) => {
                self.bytes.fetch_add(request.message.encoded_len(), Relaxed);
                return place.send(request);
            }
        };
        let kind = Some(answer::Kind::Busy(pb::Refusal {
            code: pb::RefusalCode::Busy.into(),
            message: format!(
                "the scheduler is busy: {limit} commands wait for this project, \
                 which is the limit; wait, and try again"
            ),
            ..Default::default()
        }));
        bus.reply(&request, &pb::Answer { kind }).await;
    }
}

impl Commands {
    /// Those that are next, or none once the inbox is gone. It loses none if it is cancelled.
    pub async fn next(&mut self) -> Vec<Request<pb::Command>> {
        let mut requests = Vec::new();
        self.commands
            .recv_many(&mut requests, COMMANDS_AT_ONCE)
            .await;
        let sizes = requests.iter().map(|request| request.message.encoded_len());
        self.bytes.fetch_sub(sizes.sum(), Relaxed);
        requests
    }
}
