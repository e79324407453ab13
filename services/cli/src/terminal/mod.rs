//! All output: results to stdout, progress to stderr.
//!
//! Text gets out only as a [`Page`] or as JSON, and both make control characters harmless.

mod input;
pub mod live;
mod page;

use std::io::{self, IsTerminal, Write};

use console::Term;
use subcrew_client::notice::Notice;

use crate::error::{Error, Exit, Kind, Result, failed};
pub use input::{ask, ask_text, forget_typed, is_attended};
pub use page::{Cell, Page, Tone};

/// A result, for scripts and for people.
pub struct Shown {
    pub json: serde_json::Value,
    pub page: Page,
}

impl Shown {
    pub fn new(json: serde_json::Value, page: Page) -> Self {
        Self { json, page }
    }

    pub fn line(json: serde_json::Value, line: impl AsRef<str>) -> Self {
        Self::new(json, Page::of(line))
    }

    pub fn print(&self, as_json: bool) -> Result<()> {
        match as_json {
            true => print_json(&self.json),
            false => print(&self.page),
        }
    }
}

/// Writes a result. A closed pipe leaves the command's exit code as it is.
pub fn print(page: &Page) -> Result<()> {
    unless_closed(stream(page))
}

pub fn print_line(line: impl AsRef<str>) -> Result<()> {
    print(&Page::of(line))
}

/// Writes part of a result that has no end of its own. A closed pipe ends the command.
pub fn stream(page: &Page) -> Result<()> {
    write(&page.render(console::colors_enabled()))
}

pub fn print_json(document: &serde_json::Value) -> Result<()> {
    unless_closed(write(&escaped(&format!("{document:#}\n"))))
}

pub fn stream_json(line: &serde_json::Value) -> Result<()> {
    write(&escaped(&format!("{line}\n")))
}

/// Writes a document that must reach a file byte for byte.
pub fn print_document(text: &str) -> Result<()> {
    if io::stdout().is_terminal() {
        print(Page::new().block(0, text))
    } else {
        unless_closed(write(text))
    }
}

/// Writes progress. Work goes on even if nobody reads it.
pub fn note(page: &Page) {
    let text = page.render(console::colors_enabled_stderr());
    live::above(|| drop(io::stderr().write_all(text.as_bytes())));
}

pub fn say(text: impl AsRef<str>) {
    note(Page::new().block(0, text.as_ref()));
}

pub fn warn(text: impl AsRef<str>) {
    note(Page::new().warnings(&[text]));
}

pub fn show_notice(notice: Notice, text: &str) {
    match notice {
        Notice::Heading => note(Page::new().line(Tone::Strong, text)),
        Notice::Info => say(text),
        Notice::Warning => warn(text),
    }
}

pub fn error_page(error: &Error) -> Page {
    let mut page = Page::new();
    match error.kind {
        Kind::ClosedPipe => &mut page,
        Kind::Interrupted => page.blank().block(0, &error.cause),
        Kind::Usage | Kind::Lookup | Kind::Failed => {
            page.labelled(Tone::Bad, "error: ", &error.cause)
        }
    };
    for hint in &error.hints {
        page.labelled(Tone::Command, "hint: ", hint);
    }
    page
}

/// The columns that a result's line may take.
pub fn width() -> usize {
    let size = Term::stdout().size_checked();
    size.map_or(usize::MAX, |(_, columns)| columns.into())
}

fn write(text: &str) -> Result<()> {
    let mut stdout = io::stdout().lock();
    let written = stdout.write_all(text.as_bytes());
    written.and_then(|()| stdout.flush()).map_err(|error| {
        if error.kind() == io::ErrorKind::BrokenPipe {
            Error::closed_pipe()
        } else {
            failed!("cannot write the output: {error}")
        }
    })
}

pub fn unless_closed(written: Result<()>) -> Result<()> {
    match written {
        Err(error) if error.exit() == Exit::Done => Ok(()),
        written => written,
    }
}

/// JSON escapes only the control characters below the space, and terminals obey others too.
fn escaped(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c > ' ' && page::is_unsafe(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_error_shows_its_whole_chain_and_its_hints() {
        let error = anyhow::anyhow!("really").context("disk full\nreally");
        let error = super::Error::from(error.context("cannot save"));
        assert_eq!(
            super::error_page(&error.hint("make room")).plain(),
            "error: cannot save: disk full\n       really\nhint: make room\n"
        );
    }

    #[test]
    fn json_keeps_its_value_and_shows_no_control_character() {
        let value = serde_json::json!("a\u{1b}[2J\u{9b}\u{7f}\u{202e}é");
        let text = super::escaped(&value.to_string());
        assert_eq!(text, r#""a\u001b[2J\u009b\u007f\u202eé""#);
        assert_eq!(text.parse::<serde_json::Value>().ok(), Some(value));
    }
}
