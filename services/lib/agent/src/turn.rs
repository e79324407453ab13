//! What a turn is given, and what comes of it.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Agent, Meter};
use subcrew_sandbox::{Blocked, Environment, Mask, Sandbox};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Write,
    ReadOnly,
}

/// Not `Debug`: its environment holds secrets.
#[derive(Clone)]
pub struct TurnRequest {
    pub agent: Agent,
    pub access: Access,
    /// It may search and read the web.
    pub web: bool,
    /// A UUID.
    pub conversation: String,
    /// Stands alone: it is all that a fresh agent gets.
    pub prompt: String,
    /// Sent in place of `prompt` when the adapter really resumes the conversation.
    pub follow_up: Option<String>,
    pub worktree: PathBuf,
    /// Whole. The adapter withholds its secrets, but for the provider's key and those that are `allowed`.
    pub env: Environment,
    pub allowed: Vec<String>,
    pub lock: PathBuf,
    /// A folder on this host for what adapters remember about conversations.
    pub state: PathBuf,
    /// The adapter adds the worktree, as `access` allows, and its program's own state.
    pub sandbox: Sandbox,
    pub timeout: Duration,
    /// How long the program may show no sign of life.
    pub stall_timeout: Duration,
    /// The same, if it is longer, while one of the agent's commands runs.
    pub command_timeout: Duration,
    pub meter: Meter,
    /// How long the program may stay, silent, once it has given its result.
    pub linger: Duration,
    pub mask: Mask,
}

impl TurnRequest {
    /// What a sandboxed program has in place of the user's own folder of it.
    pub(crate) fn folder(&self) -> PathBuf {
        self.state.join(format!("{}.folder", self.conversation))
    }
}

/// How a turn ended. All text in it is masked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Reply(String),
    RateLimited {
        resets_at: Option<SystemTime>,
        words: String,
    },
    /// The provider is down, or cannot be reached.
    Outage(String),
    /// The conversation has overflowed or was refused. The next turn starts a fresh one.
    DeadConversation(String),
    /// The agent's words, and the remedy.
    LoginFailed(String),
    /// The program is too old, is of another kind, or cannot have the role: the cause, and the remedy.
    Unusable(String),
    /// The cause, and the agent's last words.
    Crashed(String),
    TimedOut,
    /// It showed no sign of life for this long.
    Stalled(Duration),
    /// Its meter stopped it, or it stopped at its allowance.
    OverBudget,
    Cancelled,
}

/// What one turn used, without the earlier turns of its conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    /// Input that was not read from the provider's cache.
    pub input_tokens: u64,
    /// Input that was.
    pub cached_tokens: u64,
    pub output_tokens: u64,
    pub cost_usd: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        let input = self.input_tokens.saturating_add(self.cached_tokens);
        input.saturating_add(self.output_tokens)
    }
}

/// Lines `first..=last` of a file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Seen {
    /// Relative to the worktree.
    pub path: String,
    pub first: u32,
    pub last: u32,
}

impl Seen {
    /// All of a file, for a read that tells no lines.
    pub(crate) fn whole(path: String) -> Seen {
        Seen {
            path,
            first: 1,
            last: u32::MAX,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ended {
    pub ending: Ending,
    pub usage: Usage,
    /// Lines that the agent read or found by search; `None` when the adapter cannot tell.
    pub seen: Option<Vec<Seen>>,
    pub blocked: Blocked,
}

impl From<Ending> for Ended {
    fn from(ending: Ending) -> Ended {
        Ended {
            ending,
            usage: Usage::default(),
            seen: None,
            blocked: Blocked::default(),
        }
    }
}
