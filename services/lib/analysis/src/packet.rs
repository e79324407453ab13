//! Packets: forum messages that begin with a label, such as `RESULT:`. Runs and outside agents post them.

pub const START: &str = "START";
pub const RESULT: &str = "RESULT";
pub const QUESTION: &str = "QUESTION";
pub const ANSWER: &str = "ANSWER";
/// How much of an agent's words a packet or an ask quotes. `show` has them whole. A reviewer's are
/// never cut.
pub const QUOTE_BYTES: usize = 6000;

/// Whether the message is a packet with this label, and not just a sentence that begins with the word.
pub fn is(label: &str, message: &str) -> bool {
    let rest = message.strip_prefix(label);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '\n', '\r']))
}

pub fn may_be_an_answer(message: &str) -> bool {
    !is(QUESTION, message) && !is(START, message)
}
