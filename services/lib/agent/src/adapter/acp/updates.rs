//! What an agent tells of a turn while it runs: its words, its tool calls and its cost.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, SessionUpdate, ToolCall, ToolCallContent, ToolCallId,
    ToolCallStatus, ToolKind,
};

use crate::adapter::events::Progress;
use crate::excerpt::Excerpt;
use crate::{Seen, Usage};

/// A longer message keeps its start and its end. No reply comes near it.
const LONGEST_MESSAGE: usize = 4 << 20;

pub(super) struct Updates {
    worktree: PathBuf,
    /// The message that is arriving.
    message: Excerpt,
    message_id: Option<acp::MessageId>,
    last_message: String,
    /// The tool calls under way, and whether the transcript has each.
    calls: HashMap<ToolCallId, (ToolCall, bool)>,
    read: BTreeSet<String>,
    has_called: bool,
}

impl Updates {
    pub fn new(worktree: &Path) -> Updates {
        Updates {
            worktree: worktree.canonicalize().unwrap_or_else(|_| worktree.into()),
            message: Excerpt::new(LONGEST_MESSAGE),
            message_id: None,
            last_message: String::new(),
            calls: HashMap::new(),
            read: BTreeSet::new(),
            has_called: false,
        }
    }

    pub fn take(&mut self, update: SessionUpdate, progress: &mut Progress) {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                progress.answered = true;
                if std::mem::replace(&mut self.message_id, chunk.message_id) != self.message_id {
                    self.end_message(progress);
                }
                if let ContentBlock::Text(content) = chunk.content {
                    self.message.push(content.text.as_bytes());
                }
            }
            SessionUpdate::ToolCall(call) => {
                (progress.answered, self.has_called) = (true, true);
                self.end_message(progress);
                self.follow(call, false, progress);
            }
            SessionUpdate::ToolCallUpdate(update) => {
                let id = update.tool_call_id;
                let (mut call, is_shown) =
                    (self.calls.remove(&id)).unwrap_or((ToolCall::new(id, ""), false));
                call.update(update.fields);
                self.follow(call, is_shown, progress);
            }
            SessionUpdate::UsageUpdate(update) => {
                // It is the whole conversation's. A model whose price the agent does not know costs 0.
                let cost = update.cost.filter(|cost| cost.currency == "USD");
                // Some count from zero again in each process.
                let is_first =
                    progress.answered && progress.totals.cost_usd == progress.earlier.cost_usd;
                let has_fallen = |cost: &acp::Cost| {
                    cost.amount > 0.0 && Some(cost.amount) < progress.earlier.cost_usd
                };
                if is_first && cost.as_ref().is_some_and(has_fallen) {
                    (progress.earlier.cost_usd, progress.totals.cost_usd) = (None, None);
                }
                let so_far = progress.totals.cost_usd.unwrap_or(0.0);
                if let Some(cost) = cost.filter(|cost| cost.amount > so_far) {
                    progress.totals.cost_usd = Some(cost.amount);
                }
            }
            _ => {}
        }
    }

    fn follow(&mut self, call: ToolCall, was_shown: bool, progress: &mut Progress) {
        // A call that is pending may not have its arguments yet.
        let is_shown = call.status != ToolCallStatus::Pending;
        if is_shown && !was_shown {
            let paths = call
                .locations
                .iter()
                .filter_map(|it| self.relative(&it.path));
            let paths = Vec::from_iter(paths.filter(|path| !call.title.contains(path)));
            let subject = format!("{} {}", call.title, paths.join(" "));
            progress
                .transcript
                .called(&format!("{:?}", call.kind), &subject);
        }
        if matches!(
            call.status,
            ToolCallStatus::Completed | ToolCallStatus::Failed
        ) {
            self.ended(&call, progress);
        } else {
            self.calls
                .insert(call.tool_call_id.clone(), (call, is_shown || was_shown));
        }
        progress.commands = self.calls.len();
    }

    fn ended(&mut self, call: &ToolCall, progress: &mut Progress) {
        for content in &call.content {
            if let ToolCallContent::Content(acp::Content {
                content: ContentBlock::Text(content),
                ..
            }) = content
            {
                progress.transcript.got(&content.text);
            }
        }
        if (call.kind, call.status) == (ToolKind::Read, ToolCallStatus::Completed) {
            let paths = Vec::from_iter(
                call.locations
                    .iter()
                    .filter_map(|it| self.relative(&it.path)),
            );
            self.read.extend(paths);
        }
    }

    /// The name in the worktree of a file that is really there.
    fn relative(&self, path: &Path) -> Option<String> {
        let real = self.worktree.join(path).canonicalize().ok()?;
        let name = real.strip_prefix(&self.worktree).ok()?.to_str()?;
        real.is_file().then(|| name.into())
    }

    fn end_message(&mut self, progress: &mut Progress) {
        let message = std::mem::replace(&mut self.message, Excerpt::new(LONGEST_MESSAGE)).text();
        if !message.trim().is_empty() {
            progress.transcript.said(&message);
            self.last_message = message;
        }
    }

    /// The last message. Those before a tool call only say what the agent is about to do.
    pub fn reply(&mut self, progress: &mut Progress) -> String {
        self.end_message(progress);
        std::mem::take(&mut self.last_message)
    }

    pub fn kind(&self, call: &acp::ToolCallUpdate) -> ToolKind {
        let announced = self
            .calls
            .get(&call.tool_call_id)
            .map(|(call, _)| call.kind);
        call.fields.kind.or(announced).unwrap_or(ToolKind::Other)
    }

    /// The protocol names files, and no ranges. An agent that has used tools and named no file may read in
    /// a way that it does not report, unless it `is_known` not to.
    pub fn seen(&self, is_known: bool) -> Option<Vec<Seen>> {
        let can_tell = is_known || !self.has_called || !self.read.is_empty();
        can_tell.then(|| self.read.iter().cloned().map(Seen::whole).collect())
    }
}

pub(super) fn add_usage(totals: &mut Usage, usage: &acp::Usage) {
    let [cached, written, thought] = [
        usage.cached_read_tokens,
        usage.cached_write_tokens,
        usage.thought_tokens,
    ]
    .map(Option::unwrap_or_default);
    // Agents differ in whether their input includes what was cached. Their total tells.
    let apart = [usage.input_tokens, usage.output_tokens, cached, written];
    let input = match usage.total_tokens >= apart.into_iter().fold(0, u64::saturating_add) {
        true => usage.input_tokens.saturating_add(written),
        false => usage.input_tokens.saturating_sub(cached),
    };
    add_tokens(
        totals,
        [input, cached, usage.output_tokens.saturating_add(thought)],
    );
}

/// Adds fresh input, cached input and output.
pub(super) fn add_tokens(totals: &mut Usage, [input, cached, output]: [u64; 3]) {
    totals.input_tokens = totals.input_tokens.saturating_add(input);
    totals.cached_tokens = totals.cached_tokens.saturating_add(cached);
    totals.output_tokens = totals.output_tokens.saturating_add(output);
}
