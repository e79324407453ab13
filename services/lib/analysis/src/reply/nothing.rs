//! The plain ways of saying that there is nothing: "none", "no findings", "I found no HIGH issue".
//!
//! Each is a short list of words. A sentence with any other word in it says something.

use super::{
    lines::Line,
    severity::{self, NOUNS},
    tokens::{Is, Kind, Token},
};

/// How many tokens such a phrase may have. The bound keeps reading linear.
pub const REACH: usize = 24;

const NONE: &str = "none nothing zero 0 n/a nil null false absent";
const AFTER_NONE: &str = "found identified detected noted seen observed remaining remain open left \
    to report flag raise raised note of at all this that level in the change changes were was are \
    here significant new other known applicable affected touched changed i could can see find or \
    and apply applies needed risk risks class classes listed need needs a person's consent";
const NEGATIONS: &str = "no not none nothing zero 0 without neither nor never cannot below rather";
const BEFORE_A_COUNT: &str = "found find see saw have has and but so with is are were there's";
const AFTER_NEGATION: &str = "any a an the other further new more remaining open outstanding real \
    is are was were be of at as in to or and , / i we it that them these which would could find \
    found see saw have has identify rate rated rise rises rising reach reaches warrant warrants \
    above than level anything security correctness longer with";

/// The last word that takes back what was said, unless only something minor follows it.
pub fn objection(tokens: &[Token]) -> Option<usize> {
    let objects = "but except however although though yet besides apart aside unless";
    let is_minor = |token: &Token| token.is("low minor nit nits");
    let other_than = |i: usize| i > 0 && tokens[i].is("than") && tokens[i - 1].is("other");
    let mut after_minor = (0..tokens.len())
        .rev()
        .take_while(|&i| !is_minor(&tokens[i]));
    after_minor.find(|&i| tokens[i].is(objects) || other_than(i))
}

/// From `start` on, the line says "none", and does not take it back.
pub fn is_said(line: &Line, start: usize) -> bool {
    let tokens = &line.tokens[start..];
    let marks = tokens
        .iter()
        .take(REACH)
        .take_while(|token| token.is_mark());
    let (marks, words) = tokens.split_at(marks.count());
    let is_empty_list = marks.windows(2).any(|two| two[0].is("[") && two[1].is("]"));
    let Some(first) = words.first().filter(|_| !is_empty_list) else {
        return is_empty_list || marks.last().is_among("-–—");
    };
    let belongs = |&i: &usize| match words[i].kind {
        Kind::Place => i > 2 && words[i - 1].is("in"),
        _ => is_about_findings(&words[i]) || words[i].is(AFTER_NONE),
    };
    let length = 1 + (1..words.len().min(REACH)).take_while(belongs).count();
    let (phrase, rest) = words.split_at(length);
    // "No change in a.py" and "No, it is not checked" say that something is wrong.
    let is_whole = match &*first.text {
        "no" if length == 1 => rest.iter().all(Token::is_mark),
        "no" => phrase
            .iter()
            .any(|word| is_about_findings(word) || word.is("risk risks")),
        "not" => phrase.get(1).is("found applicable affected touched"),
        _ => first.is(NONE),
    };
    is_whole && ends_a_clause(rest) && line.objection.is_none_or(|at| at < start)
}

/// What stands before these tokens is whole, as "None" is not in "None, if passed, crashes it".
pub fn ends_a_clause(rest: &[Token]) -> bool {
    let [mark, rest @ ..] = rest else { return true };
    let next = rest.first();
    match &*mark.text {
        "," => !next.is("if when which as"),
        "-" => !next.is(">"),
        "(" => {
            let mut after = rest
                .iter()
                .take(2 * REACH)
                .skip_while(|token| !token.is(")"));
            after.nth(1).is_none_or(Token::is_mark)
        }
        _ => mark.is_mark() && !mark.is_among("=→/+[<"),
    }
}

/// The word at `at` is what a "no" or "not" before it denies.
pub fn is_denied(line: &Line, at: usize) -> bool {
    let before = &line.tokens[at.saturating_sub(REACH)..at];
    let is_negation = |token: &Token| token.is(NEGATIONS) || token.text.ends_with("n't");
    let is_between = |token: &&Token| is_about_findings(token) || token.is(AFTER_NEGATION);
    let between = before.iter().rev().take_while(is_between).count();
    let (before, between) = before.split_at(before.len() - between);
    // "No, CRITICAL" and "no security, CRITICAL" deny nothing, and nor does what the code returns.
    let is_in_a_list = |i: usize| i > 0 && severity::of_word(&between[i - 1].text).is_some();
    let is_one_phrase = (0..between.len()).all(|i| !between[i].is(",") || is_in_a_list(i));
    let is_a_value = match before {
        [.., word] if word.is("none") && between.is_empty() => true,
        [.., verb, word] if word.is("none nothing zero 0") => {
            !verb.is_mark() && !is_about_findings(verb) && !verb.is(BEFORE_A_COUNT)
        }
        _ => false,
    };
    before.last().is_some_and(is_negation) && is_one_phrase && !is_a_value
}

fn is_about_findings(token: &Token) -> bool {
    token.is(NOUNS) || severity::of_word(&token.text).is_some()
}
