//! A reply's lines, with what Markdown makes of each: an item, a heading, a row, or code.

use std::ops::Range;

use super::{
    nothing,
    tokens::{self, Is, Kind, Token},
};

/// Fences of these kinds hold a review as often as they hold code.
const PROSE_FENCES: [&str; 9] = [
    "", "text", "txt", "plain", "md", "markdown", "json", "yaml", "yml",
];
/// The names under which the parts of one finding are listed.
const FIELDS: &str = "severity priority file path line lines location where title issue problem \
    description detail details message text impact why reason fix suggestion recommendation";

pub struct Line<'a> {
    /// Where the reply has it, without its line end.
    pub span: Range<usize>,
    pub text: &'a str,
    /// Without its indentation and the marks of a block quote.
    pub body: &'a str,
    /// Its body without a bullet or a number.
    pub content: &'a str,
    pub tokens: Vec<Token>,
    /// The first token after any bullet, number or emoji.
    pub lead: usize,
    pub indent: usize,
    /// How many `#` it begins with.
    pub heading: usize,
    /// The line that opens the fence that it belongs to.
    pub fence: Option<usize>,
    /// It stands in a listing of some programming language.
    pub is_code: bool,
    pub first_place: Option<usize>,
    /// The last "but" or "except" that takes something back.
    pub objection: Option<usize>,
}

pub fn of(reply: &str) -> Vec<Line<'_>> {
    let (mut lines, mut start) = (Vec::new(), 0);
    let mut open: Option<(usize, bool)> = None;
    for piece in reply.split_inclusive('\n') {
        for text in piece.trim_end_matches(['\n', '\r']).split('\r') {
            let offset = text.as_ptr().addr() - piece.as_ptr().addr();
            let mut line = Line::new(start + offset, text);
            let language = fence_language(text);
            if let Some(language) = &language {
                line.tokens.clear();
                (line.lead, line.first_place, line.objection) = (0, None, None);
                open = open.or(Some((lines.len(), !PROSE_FENCES.contains(&&**language))));
            }
            (line.fence, line.is_code) = open.map_or((None, false), |(at, is)| (Some(at), is));
            if language.is_some() && line.fence != Some(lines.len()) {
                open = None;
            }
            lines.push(line);
        }
        start += piece.len();
    }
    lines
}

/// What a line that opens or closes a fence calls its content.
fn fence_language(text: &str) -> Option<String> {
    let text = text.trim();
    let name = text.strip_prefix("```").or(text.strip_prefix("~~~"))?;
    let name = name.trim_start_matches(['`', '~', ' ']);
    let is_name = name
        .chars()
        .all(|c| c.is_alphanumeric() || "+#-".contains(c));
    is_name.then(|| name.to_lowercase())
}

impl<'a> Line<'a> {
    fn new(start: usize, text: &'a str) -> Self {
        let (tokens, body) = (tokens::of(text), unquoted(text));
        let hashes = body.len() - body.trim_start_matches('#').len();
        Self {
            span: start..start + text.len(),
            text,
            body: body.trim_end(),
            content: unlisted(body.trim_end()),
            lead: lead(&tokens),
            indent: text.len() - body.len(),
            heading: if body[hashes..].starts_with(' ') {
                hashes
            } else {
                0
            },
            fence: None,
            is_code: false,
            first_place: tokens.iter().position(|token| token.kind == Kind::Place),
            objection: nothing::objection(&tokens),
            tokens,
        }
    }

    pub fn is_item(&self) -> bool {
        self.content.len() < self.body.len()
    }

    pub fn is_row(&self) -> bool {
        self.body.starts_with('|')
    }

    /// A heading, or a line that serves as one: all of it is bold, or it ends with a colon.
    pub fn is_title(&self) -> bool {
        let is_bold = self.body.starts_with("**") && self.body.ends_with("**");
        !self.is_code
            && (self.heading > 0 || is_bold || self.body.ends_with(':') && !self.is_item())
    }

    pub fn has_words(&self) -> bool {
        self.lead < self.tokens.len()
    }

    /// It begins with one of these words and a colon.
    pub fn is_labelled(&self, words: &str) -> bool {
        let mut rest = self.tokens[self.lead..].iter().take(3);
        rest.next().is(words) && rest.find(|next| !next.is("\"")).is(":")
    }

    pub fn is_field(&self) -> bool {
        self.is_labelled(FIELDS)
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_start_matches(|c: char| c.is_whitespace() || c == '>')
}

fn unlisted(body: &str) -> &str {
    let numbered = body.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match numbered.len() < body.len() {
        true => numbered.strip_prefix(['.', ')']),
        false => body.strip_prefix(['-', '*', '+', '•']),
    };
    let rest = rest.filter(|rest| rest.starts_with([' ', '\t']));
    rest.map_or(body, str::trim_start)
}

fn lead(tokens: &[Token]) -> usize {
    let is_ornament = |i: usize| {
        let (token, next) = (&tokens[i], tokens.get(i + 1));
        let is_closed = next.is_among(".):]|(-–—[");
        let is_counted = next.is_some_and(|next| next.is_number() || next.is("#"));
        token.is_mark()
            || is_closed && (token.is_number() && token.text != "0" || token.is("x"))
            || is_counted && token.is("finding issue")
    };
    (0..tokens.len()).take_while(|&i| is_ornament(i)).count()
}
