//! How long services wait for each other. Tests shorten these times.

use std::time::Duration;

use crate::Bus;

#[derive(Clone, Copy, Debug)]
pub struct Deadlines {
    /// How long a fix waits for the host that holds its conversation, even if that host seems dead.
    pub host_wait: Duration,
    /// How long workers have to be heard again after an outage of NATS.
    pub outage_grace: Duration,
    /// How long a gateway's caller waits for a scheduler to answer.
    pub scheduler_wait: Duration,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self {
            host_wait: Duration::from_secs(10),
            outage_grace: Duration::from_secs(20),
            scheduler_wait: Duration::from_secs(30),
        }
    }
}

impl Bus {
    pub fn with_deadlines(self, deadlines: Deadlines) -> Self {
        Self { deadlines, ..self }
    }

    pub fn deadlines(&self) -> Deadlines {
        self.deadlines
    }

    /// How long to wait for the server before asking again. Several tries fit into the grace after an outage.
    pub(crate) fn silence(&self) -> Duration {
        (self.deadlines.outage_grace / 6).min(Duration::from_secs(3))
    }
}
