//! People's and agents' text: matching it, and fitting it into titles, trailers and digests.

use regex::Regex;

pub(crate) fn pattern(source: &str) -> Regex {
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

/// Whether `word` is one of `words`, which are parted by spaces.
pub(crate) fn among(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// A path without its folders.
pub fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `cart` for `src/cart.py`, `tests/test_cart.py`, `cart_test.go` and `cart.test.ts`.
pub fn stem(path: &str) -> &str {
    let stem = file_name(path).split('.').next().unwrap_or_default();
    stem.trim_start_matches("test_").trim_end_matches("_test")
}

/// The parts that are not empty, as paragraphs.
pub fn paragraphs(parts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut text = String::new();
    for part in parts.into_iter().filter(|part| !part.as_ref().is_empty()) {
        if !text.is_empty() {
            text.push_str("\n\n");
        }
        text.push_str(part.as_ref());
    }
    text
}

/// The size to which the largest are cut so that all fit in `room`. The smaller ones stay whole.
pub fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (done, &size) in sizes.iter().enumerate() {
        match room / (sizes.len() - done) {
            share if share < size => return share,
            _ => room -= size,
        }
    }
    usize::MAX
}
