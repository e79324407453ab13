//! People's and agents' text: matching it, and fitting it into titles, trailers and digests.

use regex::Regex;

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is a constant, and the tests compile it")
}

/// `text` on one line with no control characters, so that it cannot pose as a trailer or a list item.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    shorten(&words.join(" "), 200)
}

/// At most about `limit` bytes of `text`: its start and its end, where conclusions stand.
pub fn shorten(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.len() <= limit {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(limit / 2)];
    let end = &text[text.ceil_char_boundary(text.len() - limit / 2)..];
    format!("{start} […] {end}")
}
