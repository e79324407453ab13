//! Finds the secrets in a stream of any length.

use super::Mask;

/// It has no `Debug`, so that no log can show the value.
pub struct Secret {
    pub value: Vec<u8>,
    /// Such as "a GitHub token". A value that the mask was given has none.
    pub kind: Option<&'static str>,
    pub line: u64,
}

pub struct Search {
    mask: Mask,
    held: Vec<u8>,
    /// The line that `held` begins in.
    line: u64,
}

impl Mask {
    pub fn search(&self) -> Search {
        Search {
            mask: self.clone(),
            held: Vec::new(),
            line: 1,
        }
    }

    /// The secrets in a short text.
    pub fn find(&self, text: &[u8]) -> Vec<Secret> {
        let mut search = self.search();
        search.held.extend_from_slice(text);
        search.finish()
    }
}

impl Search {
    pub fn push(&mut self, chunk: &[u8]) -> Vec<Secret> {
        self.held.extend_from_slice(chunk);
        self.take(self.mask.unfinished(&self.held))
    }

    pub fn finish(&mut self) -> Vec<Secret> {
        self.take(self.held.len())
    }

    fn take(&mut self, until: usize) -> Vec<Secret> {
        let (mut secrets, mut counted) = (Vec::new(), 0);
        for (range, kind) in self.mask.ranges(&self.held, until) {
            self.line += line_ends(&self.held[counted..range.start]);
            counted = range.start;
            secrets.push(Secret {
                value: self.held[range].into(),
                kind,
                line: self.line,
            });
        }
        self.line += line_ends(&self.held[counted..until]);
        self.held.drain(..until);
        secrets
    }
}

fn line_ends(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
