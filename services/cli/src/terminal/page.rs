//! Text for people. Whatever goes into a page is made harmless, so no caller has to remember to.

use console::{Style, measure_text_width, truncate_str};
use subcrew_proto as pb;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Good,
    Warning,
    Bad,
    Command,
}

impl From<pb::Tone> for Tone {
    fn from(tone: pb::Tone) -> Self {
        match tone {
            pb::Tone::Unspecified => Self::Plain,
            pb::Tone::Idle => Self::Faint,
            pb::Tone::Busy => Self::Command,
            pb::Tone::Good => Self::Good,
            pb::Tone::Warn => Self::Warning,
            pb::Tone::Bad => Self::Bad,
        }
    }
}

impl Tone {
    fn style(self) -> Style {
        let style = Style::new();
        match self {
            Self::Plain => style,
            Self::Strong => style.bold(),
            Self::Faint => style.dim(),
            Self::Good => style.green(),
            Self::Warning => style.yellow(),
            Self::Bad => style.red(),
            Self::Command => style.cyan(),
        }
    }
}

pub type Cell = (Tone, String);

#[derive(Default)]
pub struct Page {
    spans: Vec<Cell>,
}

impl Page {
    pub fn new() -> Self {
        Self::default()
    }

    /// A page of one plain line.
    pub fn of(line: impl AsRef<str>) -> Self {
        let mut page = Self::new();
        page.text(line);
        page
    }

    /// A plain table under its heads, as wide as the terminal.
    pub fn listing(heads: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let heads = heads.iter().map(|&head| (Tone::Faint, head.into()));
        let plain = |row: Vec<String>| row.into_iter().map(|text| (Tone::Plain, text)).collect();
        let mut all = vec![heads.collect()];
        all.extend(rows.into_iter().map(plain));
        let mut page = Self::new();
        page.table(&all, super::width());
        page
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// Adds to the current line. Line breaks in `text` become spaces.
    pub fn span(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.spans.push((tone, one_line(text.as_ref())));
        self
    }

    /// Ends the current line, or adds an empty one.
    pub fn blank(&mut self) -> &mut Self {
        self.spans.push((Tone::Plain, "\n".into()));
        self
    }

    pub fn line(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.span(tone, text).blank()
    }

    /// Adds a plain line.
    pub fn text(&mut self, line: impl AsRef<str>) -> &mut Self {
        self.line(Tone::Plain, line)
    }

    /// Adds every line of `text`, indented.
    pub fn block(&mut self, indent: usize, text: &str) -> &mut Self {
        self.toned_block(indent, text, |_| Tone::Plain)
    }

    pub fn toned_block(
        &mut self,
        indent: usize,
        text: &str,
        tone: impl Fn(&str) -> Tone,
    ) -> &mut Self {
        for line in text.lines().map(harmless) {
            let indent = if line.is_empty() { 0 } else { indent };
            let indented = " ".repeat(indent) + &line;
            self.spans.push((tone(&line), indented));
            self.blank();
        }
        self
    }

    /// Adds `text` after `label`, with its later lines aligned under its first.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: &str) -> &mut Self {
        let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
        self.span(tone, label)
            .line(Tone::Plain, first)
            .block(measure_text_width(label), rest)
    }

    pub fn warnings(&mut self, warnings: &[impl AsRef<str>]) -> &mut Self {
        for warning in warnings {
            self.labelled(Tone::Warning, "warning: ", warning.as_ref());
        }
        self
    }

    /// Aligns the cells in columns, leaves out columns that are empty, and cuts each row at `width`.
    /// A row of one cell takes no part in the alignment.
    pub fn table(&mut self, rows: &[Vec<Cell>], width: usize) -> &mut Self {
        let mut widths = Vec::new();
        for row in rows.iter().filter(|row| row.len() > 1) {
            widths.resize(widths.len().max(row.len()), 0);
            for (widest, (_, text)) in widths.iter_mut().zip(row) {
                *widest = measure_text_width(&one_line(text)).max(*widest);
            }
        }
        for row in rows {
            let (mut at, mut start) = (0, 0);
            for (column, (tone, text)) in row.iter().enumerate() {
                if !text.is_empty() && start < width {
                    let text = one_line(text);
                    let text = truncate_str(&text, width - start, "…");
                    self.span(Tone::Plain, " ".repeat(start.saturating_sub(at)));
                    self.span(*tone, &text);
                    at = start + measure_text_width(&text);
                }
                start += widths.get(column).filter(|w| **w > 0).map_or(0, |w| w + 2);
            }
            self.blank();
        }
        self
    }

    pub fn append(&mut self, other: Page) -> &mut Self {
        self.spans.extend(other.spans);
        self
    }

    pub fn render(&self, colors: bool) -> String {
        let paint = |(tone, text): &Cell| {
            let style = tone.style().force_styling(colors);
            style.apply_to(text).to_string()
        };
        self.spans.iter().map(paint).collect()
    }

    #[cfg(test)]
    pub fn plain(&self) -> String {
        self.render(false)
    }
}

/// Control characters, and those that make a terminal show text in another order.
pub(super) fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Drops escape sequences, and shows any other unsafe character as a mark.
fn harmless(line: &str) -> String {
    let shown = |c| match c {
        '\t' => c,
        '\r' | '\n' => ' ',
        c if is_unsafe(c) => char::REPLACEMENT_CHARACTER,
        c => c,
    };
    let line = console::strip_ansi_codes(line);
    line.chars().map(shown).collect()
}

fn one_line(text: &str) -> String {
    harmless(text).replace('\t', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(cells: &[&str]) -> Vec<Cell> {
        let cell = |text: &&str| (Tone::Plain, text.to_string());
        cells.iter().map(cell).collect()
    }

    #[test]
    fn no_way_into_a_page_lets_a_control_character_through() {
        let text = "a\u{1b}[2Jb\u{1b}]0;title\u{7}c\rd\u{9b}e\u{202e}f\u{8}\u{1b}";
        let mut page = Page::new();
        page.line(Tone::Bad, text)
            .block(2, text)
            .labelled(Tone::Good, text, text)
            .table(&[row(&[text, text])], 200);
        let shown = page.plain();
        assert!(shown.starts_with("ab"), "{shown:?}");
        assert!(!shown.chars().any(|c| c != '\n' && is_unsafe(c)));
    }

    #[test]
    fn a_table_is_aligned_by_display_width_and_cut_to_fit() {
        let rows = [
            row(&["日本", "", "a long title"]),
            row(&["a note that is long"]),
            row(&["1", "", "short"]),
        ];
        assert_eq!(
            Page::new().table(&rows, 12).plain(),
            "日本  a lon…\na note that…\n1     short\n"
        );
        for width in 1..12 {
            let shown = Page::new().table(&rows, width).plain();
            assert!(shown.lines().all(|line| measure_text_width(line) <= width));
        }
    }
}
