//! People's and agents' text, kept as text in Markdown and on a forge.

/// One line that Markdown shows as it is.
pub fn plain(text: &str) -> String {
    let mut plain = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|~&".contains(c) {
            plain.push('\\');
        }
        plain.push(if c.is_control() { ' ' } else { c });
    }
    plain
}

/// Markdown that mentions nobody, and names no issue for a forge to close. It looks the same, because
/// what breaks up a mention or a reference is invisible.
pub fn inert(markdown: &str) -> String {
    const WORD_JOINER: char = '\u{2060}';
    let mut inert = String::new();
    let mut rest = markdown.chars().peekable();
    while let Some(c) = rest.next() {
        inert.push(c);
        let ends_with = |end: &str| {
            let last = inert.get(inert.len().saturating_sub(end.len())..);
            last.is_some_and(|last| last.eq_ignore_ascii_case(end))
        };
        let starts_a_number = ["#", "!", "gh-", "/issues/", "/pull/", "/pulls/"];
        let would_act = match rest.peek() {
            Some(next) if c == '@' => !next.is_whitespace(),
            Some(next) => next.is_ascii_digit() && starts_a_number.into_iter().any(ends_with),
            None => false,
        };
        inert.extend(would_act.then_some(WORD_JOINER));
    }
    inert
}
