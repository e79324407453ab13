//! Words an agent's events for people. Text is masked before it is shortened, so that no part of
//! a secret stays.

use crate::excerpt::Excerpt;
use subcrew_sandbox::Mask;

const CALL_LIMIT: usize = 2000;
const RESULT_LINES: usize = 8;
const RESULT_WIDTH: usize = 200;

pub(super) struct Transcript {
    mask: Mask,
    text: String,
}

impl Transcript {
    pub fn new(mask: &Mask) -> Transcript {
        Transcript {
            mask: mask.clone(),
            text: String::new(),
        }
    }

    pub fn said(&mut self, words: &str) {
        if !words.trim().is_empty() {
            self.text += &format!("{}\n", self.mask.text(words).trim_end());
        }
    }

    pub fn called(&mut self, tool: &str, subject: &str) {
        let call = self.mask.text(&format!("{tool} {subject}"));
        let call = Excerpt::of(call.trim(), CALL_LIMIT);
        self.text += &format!("> {}\n", call.replace('\n', "\n> "));
    }

    pub fn got(&mut self, result: &str) {
        let result = self.mask.text(result);
        let mut lines = result.trim_end().lines();
        for line in lines.by_ref().take(RESULT_LINES) {
            let shown = &line[..line.floor_char_boundary(RESULT_WIDTH)];
            let cut = if shown.len() < line.len() { "..." } else { "" };
            self.text += &format!("    {shown}{cut}\n");
        }
        if let more @ 1.. = lines.count() {
            self.text += &format!("    ... {more} more\n");
        }
    }

    /// Something that the program, not the model, has to say.
    pub fn noted(&mut self, note: &str) {
        self.text += &format!("[{}]\n", self.mask.text(note).trim());
    }

    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.text).into_bytes()
    }
}
