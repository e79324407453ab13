//! One line as words, places and marks, without its colours, bold and backticks.

use regex::regex;

use super::severity;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Word,
    /// A file and a line, such as `src/a.py:12`.
    Place,
    /// One character of punctuation, or an emoji.
    Mark,
}

pub struct Token {
    pub kind: Kind,
    /// In lower case.
    pub text: String,
    pub in_capitals: bool,
    pub in_backticks: bool,
    /// No space stands before it.
    pub is_attached: bool,
    /// Bold or italic text ends with it.
    pub ends_emphasis: bool,
}

/// Tests of a token, and of a neighbour that the line may lack.
pub trait Is {
    /// `words` are parted by spaces.
    fn is(&self, words: &str) -> bool;
    fn is_among(&self, marks: &str) -> bool;
}

impl Is for Token {
    fn is(&self, words: &str) -> bool {
        crate::text::among(words, &self.text)
    }

    fn is_among(&self, marks: &str) -> bool {
        self.is_mark() && marks.contains(&self.text)
    }
}

impl Is for Option<&Token> {
    fn is(&self, words: &str) -> bool {
        self.is_some_and(|token| token.is(words))
    }

    fn is_among(&self, marks: &str) -> bool {
        self.is_some_and(|token| token.is_among(marks))
    }
}

impl Token {
    pub fn is_mark(&self) -> bool {
        self.kind == Kind::Mark
    }

    pub fn is_number(&self) -> bool {
        self.text.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// A place, or what looks like the name of a file.
    pub fn names_a_file(&self) -> bool {
        let ending = self.text.rsplit_once('.').map(|(_, ending)| ending);
        let is_extension = |ending: &str| {
            (1..=5).contains(&ending.len()) && ending.bytes().all(|b| b.is_ascii_alphabetic())
        };
        self.kind == Kind::Place || ending.is_some_and(is_extension) && !self.is("e.g i.e")
    }
}

#[derive(Clone, Copy)]
struct Letter {
    value: char,
    in_backticks: bool,
    ends_emphasis: bool,
}

fn letters(line: &str) -> Vec<Letter> {
    let colour = regex!(r"\x1b\[[0-9;]*m");
    let line = colour.replace_all(line, "");
    let backticks_pair_up = line.matches('`').count().is_multiple_of(2);
    let (mut letters, mut in_backticks) = (Vec::<Letter>::new(), false);
    for value in line.chars() {
        match (value, letters.last_mut()) {
            ('`', _) => in_backticks ^= backticks_pair_up,
            ('*', Some(last)) => last.ends_emphasis = true,
            ('*' | '\u{feff}' | '\u{fe0f}' | '\u{200b}', _) => {}
            _ => letters.push(Letter {
                value: match value {
                    '：' => ':',
                    '’' => '\'',
                    _ => value,
                },
                in_backticks,
                ends_emphasis: false,
            }),
        }
    }
    letters
}

pub fn of(line: &str) -> Vec<Token> {
    let letters = letters(line);
    let (mut tokens, mut start) = (Vec::new(), 0);
    while let Some(first) = letters.get(start) {
        if first.value.is_whitespace() {
            start += 1;
            continue;
        }
        let (length, kind) = measure(&letters[start..]);
        let own = &letters[start..start + length];
        let text: String = own.iter().map(|letter| letter.value).collect();
        let is_attached = start > 0 && !letters[start - 1].value.is_whitespace();
        let token = |kind, text: &str| Token {
            kind,
            text: text.to_lowercase(),
            in_capitals: !text.contains(char::is_lowercase),
            in_backticks: first.in_backticks,
            is_attached,
            ends_emphasis: own[length - 1].ends_emphasis,
        };
        match text.trim_matches('_') {
            "" => {}
            word if severity::is_compound(word) => {
                for (i, part) in word.split(['/', '-', '_']).enumerate() {
                    tokens.extend((i > 0).then(|| token(Kind::Mark, "/")));
                    tokens.push(token(Kind::Word, part));
                }
            }
            word => tokens.push(token(kind, word)),
        }
        start += length;
    }
    tokens
}

/// The length and the kind of the token that `letters` begin with. Names such as `high-level`,
/// `logging.CRITICAL` and `Level::HIGH` are one word.
fn measure(letters: &[Letter]) -> (usize, Kind) {
    let at = |i: usize| letters.get(i).map_or(' ', |letter| letter.value);
    let in_word = |i| at(i).is_alphanumeric() || at(i) == '_';
    if !in_word(0) {
        return (1, Kind::Mark);
    }
    let mut end = 0;
    loop {
        end += match at(end) {
            _ if in_word(end) => 1,
            '.' if at(end + 1).is_alphanumeric() => 2,
            '/' | '\\' | '-' | '\'' if in_word(end + 1) => 2,
            ':' if at(end + 1) == ':' && in_word(end + 2) => 3,
            _ => break,
        }
    }
    let number_after = |mark: usize, marks: &str| {
        let first = mark + 1 + usize::from(at(mark + 1) == 'L');
        let digits = (first..).take_while(|&i| at(i).is_ascii_digit());
        marks.contains(at(mark)).then(|| digits.last()).flatten()
    };
    let word: String = letters[..end].iter().map(|letter| letter.value).collect();
    let is_count = severity::of_word(&word.to_lowercase()).is_some();
    let (mut kind, mut marks) = (Kind::Word, ":#");
    while let Some(last) = number_after(end, marks).filter(|_| !is_count) {
        (end, kind, marks) = (last + 1, Kind::Place, ":-–");
    }
    // As in `HIGH-a.py:1`.
    let is_severity = |name: &&str| {
        !name.contains(char::is_lowercase) && severity::of_word(&name.to_lowercase()).is_some()
    };
    match word.split('-').next().filter(is_severity) {
        Some(name) if kind == Kind::Place => (name.len(), Kind::Word),
        _ => (end, kind),
    }
}
