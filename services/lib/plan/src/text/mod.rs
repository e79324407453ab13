//! Markdown as people and agents write it: the pieces that the formats are read with.
//!
//! CommonMark says which lines are code, comments and headings, once `page` has mended what it would read
//! otherwise than a plan's author meant. The rest works on lines, since a task's text is kept byte for byte.

mod commonmark;
pub mod dependencies;
mod fences;
pub mod fields;
pub mod front_matter;
pub mod items;
pub mod layout;
mod page;
pub mod paths;
pub mod prose;
pub mod references;
pub mod stamps;
pub mod statements;
pub mod strict;
pub mod topics;

use std::borrow::Cow;

pub use page::{Kind, Page};
pub use subcrew_analysis::text::{file_name, paragraphs};

use crate::{PlanError, Source, error::Place, limits};

const TITLE_BYTES: usize = 300;

/// Each document's text without a byte-order mark, and with `\n` for line ends.
pub fn normalize_all(source: &Source) -> Result<Vec<Cow<'_, str>>, PlanError> {
    let mut bytes = 0;
    let mut texts = Vec::new();
    for document in &source.documents {
        bytes += document.text.len();
        limits::bytes(bytes, &document.path)?;
        // UTF-16 without a byte-order mark passes for UTF-8, but for these.
        if let Some(at) = document.text.find('\0') {
            let cause = "the text is not UTF-8: it has a NUL byte, as UTF-16 and binary files do";
            return Err(not_text(
                &document.path,
                &document.text.as_bytes()[..at],
                cause,
            ));
        }
        texts.push(normalize(&document.text));
    }
    Ok(texts)
}

pub fn normalize(text: &str) -> Cow<'_, str> {
    let text = text.trim_start_matches('\u{feff}');
    if text.contains('\r') {
        Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"))
    } else {
        Cow::Borrowed(text)
    }
}

/// The error for what follows the `valid` start of a file.
pub fn not_text(file: &str, valid: &[u8], cause: &str) -> PlanError {
    let line = 1 + valid.iter().filter(|&&byte| byte == b'\n').count();
    Place { file, line }.error(cause, "save the file as UTF-8")
}

/// Text as a title: one short line without emphasis. A title of a title is itself.
pub fn title(text: &str) -> String {
    // A cut can leave marks at the end that now read as emphasis.
    let mut title = shorten(text);
    loop {
        match shorten(&title) {
            same if same == title => return title,
            shorter => title = shorter,
        }
    }
}

fn shorten(text: &str) -> String {
    let text = text.trim_start();
    let mut words =
        text[..text.floor_char_boundary(4 * TITLE_BYTES)].replace(char::is_control, " ");
    while words.contains("~~")
        || pattern!(r"(?:^|\s)\*\*[^*/]|[^*/]\*\*(?:$|[\s:.,])").is_match(&words)
    {
        words = words.replace("**", "").replace("~~", "");
    }
    let line = words.split_whitespace().collect::<Vec<_>>().join(" ");
    let line = &line[..line.floor_char_boundary(TITLE_BYTES)];
    let line = pattern!(r"(?:(?:^|\s)[#*]+|\s)+$").replace(line, "");
    line.into_owned()
}

/// At most `bytes` of the text, cut at the end of a line where there is one, and marked as cut.
pub fn clip(text: &str, bytes: usize) -> Cow<'_, str> {
    if text.len() <= bytes {
        return Cow::Borrowed(text);
    }
    let head = &text[..text.floor_char_boundary(bytes)];
    let head = head
        .rfind('\n')
        .filter(|&end| end > bytes / 2)
        .map_or(head, |end| &head[..end]);
    let fences = head
        .lines()
        .filter(|line| line.trim_start().starts_with("```"))
        .count();
    let close = if fences % 2 == 1 { "\n```" } else { "" };
    Cow::Owned(format!("{head}{close}\n[…]"))
}

/// The columns of white space that a line starts with.
pub fn indent(line: &str) -> usize {
    let spaces = line.chars().take_while(|c| c.is_whitespace());
    spaces.map(|c| if c == '\t' { 4 } else { 1 }).sum()
}

/// What follows a list item's bullet or number.
pub fn bullet(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let rest = line
        .strip_prefix(['-', '*', '+', '•', '–', '—', '·', '◦', '−'])
        .or_else(|| {
            let rest = line.trim_start_matches(|c: char| c.is_ascii_digit());
            rest.strip_prefix(['.', ')'])
                .filter(|_| rest.len() < line.len())
        })?;
    (rest.starts_with(char::is_whitespace) || rest.starts_with('[')).then(|| rest.trim_start())
}

/// Whether the line is a horizontal rule.
pub fn is_rule(line: &str) -> bool {
    let line = line.trim();
    let only = |mark| line.starts_with(mark) && line.chars().all(|c| c == mark || c == ' ');
    line.len() >= 3 && ['-', '*', '_'].into_iter().any(only)
}
