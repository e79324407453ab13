//! The start and the end of a stream of any length, in bounded memory.

const GAP: &str = "\n[... left out ...]\n";

pub(crate) struct Excerpt {
    /// How much of each end is kept.
    half: usize,
    bytes: Vec<u8>,
}

impl Excerpt {
    /// An excerpt whose text has at most `limit` bytes.
    pub fn new(limit: usize) -> Excerpt {
        Excerpt {
            half: (limit - GAP.len()) / 2,
            bytes: Vec::new(),
        }
    }

    pub fn of(text: &str, limit: usize) -> String {
        let mut excerpt = Excerpt::new(limit);
        excerpt.push(text.as_bytes());
        excerpt.text()
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
        // More stays than `text` shows, so that it cuts there too, and the seam is in its gap.
        let end = 2 * self.half;
        if self.bytes.len() > 4 * end {
            self.bytes.drain(end..self.bytes.len() - end);
        }
    }

    /// The last line that is not blank.
    pub fn last_line(&self) -> &[u8] {
        let mut lines = self.bytes.trim_ascii_end().rsplit(|byte| *byte == b'\n');
        lines.next().unwrap_or_default().trim_ascii_start()
    }

    pub fn text(&self) -> String {
        let text = String::from_utf8_lossy(&self.bytes);
        if text.len() <= 2 * self.half + GAP.len() {
            return text.into_owned();
        }
        let start = &text[..text.floor_char_boundary(self.half)];
        let end = &text[text.ceil_char_boundary(text.len() - self.half)..];
        [start, GAP, end].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_both_ends_within_the_limit() {
        for filler in [&b"abc"[..], "é€".as_bytes(), b"\xff\xfe"] {
            let mut excerpt = Excerpt::new(100);
            excerpt.push(b"start");
            (0..1000).for_each(|_| excerpt.push(filler));
            excerpt.push(b"\n end \r\n\n");
            let text = excerpt.text();
            assert!(text.len() <= 100 && excerpt.bytes.len() <= 400);
            assert!(text.starts_with("start") && text.contains(GAP));
            assert_eq!(excerpt.last_line(), b"end");
        }
        assert_eq!(Excerpt::of(&"x".repeat(100), 100), "x".repeat(100));
    }
}
