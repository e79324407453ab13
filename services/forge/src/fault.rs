//! Why something could not be done, and how long to wait before it is tried again.

use std::time::Duration;

use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, ForgeFaultCause};

const WORDS_BYTES: usize = 2000;
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// The most of a wait that a forge asks for. GitHub's limits are by the hour.
const LONGEST_ASKED_WAIT: Duration = Duration::from_secs(65 * 60);

#[derive(Clone, Debug)]
pub struct Fault {
    pub told: pb::ForgeFault,
    /// How long the forge has asked to be left alone.
    pub asked_wait: Duration,
    /// False if it only hides some feedback, so that a watch goes on at its usual pace.
    pub holds_up: bool,
}

impl Fault {
    pub fn new(cause: ForgeFaultCause, words: impl AsRef<str>) -> Self {
        Self {
            told: pb::ForgeFault::new(cause, shorten(words.as_ref(), WORDS_BYTES)),
            asked_wait: Duration::ZERO,
            holds_up: true,
        }
    }

    pub fn cause(&self) -> ForgeFaultCause {
        self.told.cause()
    }

    /// After `earlier` faults in a row, for work that is otherwise looked at every `poll`.
    pub fn wait(&self, earlier: u32, poll: Duration) -> Duration {
        let doubled = poll.min(FIRST_WAIT) * (1 << earlier.min(10));
        let own = doubled.min(30 * poll).min(LONGEST_WAIT);
        own.max(self.asked_wait.min(LONGEST_ASKED_WAIT))
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::new(ForgeFaultCause::Git, format!("{error:#}"))
    }
}

impl From<subcrew_git::NotASha> for Fault {
    fn from(error: subcrew_git::NotASha) -> Self {
        anyhow::Error::from(error).into()
    }
}
