//! What a script sees, and what it can answer.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::Value;

/// Which program is asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Claude,
    Codex,
    Opencode,
    Gemini,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub api: Api,
    pub model: String,
    /// The conversation's first prompt, without what the program adds to it.
    pub first_prompt: String,
    /// The prompt of the turn under way.
    pub last_prompt: String,
    /// The conversation's prompts so far: 1 in a fresh one, more in a resumed one.
    pub turns: usize,
    /// The results of this turn's tool calls so far.
    pub results: Vec<String>,
    /// The names of the tools that the program offers.
    pub tools: Vec<String>,
    /// The login for the proxy, if this server is asked as one with a login, and else the key.
    pub key: String,
    pub body: Value,
}

impl Request {
    /// Plays a turn: the step after the tool calls that are done, and then the last one again.
    pub fn play(&self, steps: impl IntoIterator<Item = Step>) -> Step {
        let steps = steps.into_iter().take(self.results.len() + 1);
        steps.last().expect("a turn has a step")
    }

    pub(super) fn new(api: Api, key: String, body: Value) -> Request {
        Request {
            api,
            model: text(&body["model"]),
            first_prompt: String::new(),
            last_prompt: String::new(),
            turns: 0,
            results: Vec::new(),
            tools: list(&body["tools"]).map(|t| text(&t["name"])).collect(),
            key,
            body,
        }
    }

    pub(super) fn add_prompt(&mut self, prompt: String) {
        if self.turns == 0 {
            self.first_prompt.clone_from(&prompt);
        }
        self.last_prompt = prompt;
        self.turns += 1;
        self.results.clear();
    }
}

/// The model's next move. Paths are relative to the agent's folder, or absolute.
#[derive(Clone, Debug)]
pub enum Step {
    /// Ends the turn with this reply.
    Say(String),
    Shell(String),
    Read(String),
    /// Claude Code refuses to write over a file that it has not read; `Shell` does not.
    Write {
        path: String,
        content: String,
    },
    /// Any tool, by the program's own name for it.
    Tool {
        name: String,
        input: Value,
    },
    /// An HTTP error, such as 401, 429 or 500.
    Error(u16),
    /// A subscription's usage limit, which resets at this time.
    UsageLimit(SystemTime),
    /// The conversation no longer fits the model's context.
    Overflow,
    /// The provider's safeguards will not go on with the conversation.
    Refuse,
    /// Never answers.
    Hang,
}

impl Step {
    pub fn say(reply: impl Into<String>) -> Step {
        Step::Say(reply.into())
    }

    pub fn shell(command: impl Into<String>) -> Step {
        Step::Shell(command.into())
    }

    pub fn read(path: impl Into<String>) -> Step {
        Step::Read(path.into())
    }

    pub fn write(path: impl Into<String>, content: impl Into<String>) -> Step {
        let (path, content) = (path.into(), content.into());
        Step::Write { path, content }
    }

    pub fn tool(name: impl Into<String>, input: Value) -> Step {
        let name = name.into();
        Step::Tool { name, input }
    }
}

/// A string, or the text of a list of content blocks.
pub(super) fn text(content: &Value) -> String {
    match content.as_str() {
        Some(text) => text.into(),
        None => list(content).map(|block| text(&block["text"])).collect(),
    }
}

pub(super) fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

pub(super) fn seconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |d| d.as_secs())
}
