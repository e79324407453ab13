//! What a program has printed, as short pieces of text with their colours.

use std::fmt::Write;

use anstream::adapter::WinconBytes;
use anstyle::{Color, Effects, Style};
use serde::Serialize;

/// A piece ends with the line that takes it past this, so that the page can draw only the last ones.
const PIECE_BYTES: usize = 400;

#[derive(Debug, PartialEq, Serialize)]
pub struct Piece {
    text: String,
    /// CSS, made of numbers alone.
    style: String,
}

/// It remembers the colour, and a character or an escape that is cut in two.
#[derive(Default)]
pub struct Terminal(WinconBytes);

impl Terminal {
    pub fn read(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut pieces = Vec::<Piece>::new();
        for (style, text) in self.0.extract_next(bytes) {
            let style = css(style);
            // A progress bar's states come one below the other.
            for line in text
                .replace("\r\n", "\n")
                .replace('\r', "\n")
                .split_inclusive('\n')
            {
                match pieces.last_mut() {
                    Some(last) if last.style == style && last.text.len() < PIECE_BYTES => {
                        last.text += line
                    }
                    _ => pieces.push(Piece {
                        text: line.into(),
                        style: style.clone(),
                    }),
                }
            }
        }
        pieces
    }
}

/// Backgrounds are left out, and so is whatever would hide a text.
fn css(style: Style) -> String {
    let mut css = style
        .get_fg_color()
        .map(|it| format!("color:{};", colour(it)))
        .unwrap_or_default();
    for (effect, rule) in [
        (Effects::BOLD, "font-weight:600"),
        (Effects::ITALIC, "font-style:italic"),
        (Effects::UNDERLINE, "text-decoration:underline"),
    ] {
        if style.get_effects().contains(effect) {
            let _ = write!(css, "{rule};");
        }
    }
    css
}

/// The page has the eight named ones. Others are mixed with its text's, so that they can be read on its ground.
fn colour(colour: Color) -> String {
    let step = |n: u8| if n == 0 { 0 } else { 55 + 40 * n };
    let [red, green, blue] = match colour {
        Color::Ansi(named) => return format!("var(--ansi-{})", named as u8 % 8),
        Color::Ansi256(it) => match it.0 {
            n @ ..16 => return format!("var(--ansi-{})", n % 8),
            n @ ..232 => [(n - 16) / 36, (n - 16) / 6 % 6, (n - 16) % 6].map(step),
            n => [8 + 10 * (n - 232); 3],
        },
        Color::Rgb(it) => [it.0, it.1, it.2],
    };
    format!("color-mix(in srgb,rgb({red} {green} {blue}) 60%,var(--text))")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_become_colours_or_nothing_even_when_they_are_cut_in_two() {
        let mut terminal = Terminal::default();
        let mut pieces = terminal.read(b"\x1b]0;title\x07\x1b[2Kok\r\n\x1b[3");
        pieces.extend(terminal.read("1mrouge é\x1b[0m\x1b(B.".as_bytes()));
        let pieces = Vec::from_iter(pieces.iter().map(|it| (&*it.text, &*it.style)));
        assert_eq!(
            pieces,
            [("ok\n", ""), ("rouge é", "color:var(--ansi-1);"), (".", "")]
        );
    }
}
