//! The risks that a reply raises, such as `RISK: public-api text`. One of no known class is `unclear`.

use std::collections::BTreeSet;

use subcrew_proto as pb;

use super::{
    lines::{self, Line},
    nothing::{self, REACH},
    passages::{self, Label},
    tokens::{Is, Kind, Token},
};
use crate::risks::RiskClass;

/// What may stand before "risk" in a label.
const BEFORE: &str = "overall security residual remaining potential possible known main key one \
    open other identified high medium critical";
/// What may stand after it.
const AFTER: &str = "level assessment class classes flag flags note notes identified analysis summary \
    to raise consider and / & concerns";
const SMALL: &str = "low small minimal negligible minor";

#[derive(Clone, Copy, PartialEq)]
pub enum Author {
    /// Whatever it calls a risk counts.
    Reviewer,
    /// Their reports often muse about risks, so only `RISK` in capitals or a class counts.
    Implementer,
    Adviser,
}

/// What a line says of risk.
#[derive(Clone, Default)]
struct Said {
    classes: BTreeSet<RiskClass>,
    /// It has more words than the classes.
    explained: bool,
    /// Its label is in capitals.
    is_formal: bool,
    /// It heads other things too, as "Findings and risks" does, so only a class is a risk below it.
    is_mixed: bool,
}

pub fn raised_risks(reply: &str, author: Author) -> Vec<pb::Risk> {
    let lines = lines::of(reply);
    let item = |heading: &Said, line: &Line| match label(line, author) {
        Some(Label::Statement(own)) => Some(own),
        _ if heading.is_mixed && classes(&line.tokens, line.lead).0.is_empty() => None,
        _ => said(line, line.lead, heading.is_formal, author),
    };
    let who = match author {
        Author::Reviewer => "a reviewer",
        Author::Implementer => "the implementer",
        Author::Adviser => "an agent that was consulted",
    };
    let (mut risks, mut seen) = (Vec::new(), BTreeSet::new());
    for passage in passages::of(&lines, |line| label(line, author), item) {
        let explained = passage.value.explained || passage.lines.len() > 1;
        let words = passages::text(reply, &lines[passage.lines]);
        let classes = passage.value.classes.into_iter();
        let new = classes.filter(|&class| seen.insert((class, words)));
        risks.extend(new.map(|class| pb::Risk {
            class: class.into(),
            why: format!("{who} wrote \"{words}\""),
            explained: explained || class == RiskClass::Unclear,
            ..Default::default()
        }));
    }
    risks
}

fn label(line: &Line, author: Author) -> Option<Label<Said>> {
    let (mut all, mut is_labelled) = (Said::default(), false);
    for at in 0..line.tokens.len() {
        let Some(start) = after_label(line, at) else {
            continue;
        };
        let (rest, is_formal) = (&line.tokens[start..], line.tokens[at].in_capitals);
        let is_bare = rest.len() < REACH && rest.iter().all(Token::is_mark);
        let heads_a_table = line.is_row() && !is_formal && rest.iter().take(REACH).all(is_column);
        if (is_bare || heads_a_table) && !nothing::is_said(line, start) && !is_labelled {
            let heading = Said { is_formal, ..all };
            return Some(Label::Heading(heading));
        }
        is_labelled = true;
        if let Some(said) = said(line, start, is_formal, author) {
            all.classes.extend(said.classes);
            all.explained |= said.explained || at > line.lead;
        }
    }
    match all.classes.is_empty() {
        true if is_labelled => Some(Label::Nothing),
        true => title(line).map(Label::Heading),
        false if line.body.starts_with('"') => Some(Label::Field(all)),
        false => Some(Label::Statement(all)),
    }
}

/// A title with more words than a label has, such as "Risks for the release".
fn title(line: &Line) -> Option<Said> {
    let words = line.tokens.get(line.lead..).filter(|_| line.is_title())?;
    let at = words.iter().position(|word| word.is("risk risks"))?;
    let is_denied = nothing::is_denied(line, line.lead + at) || words[0].is(SMALL);
    (!is_denied).then(|| Said {
        is_mixed: !words[..at].iter().all(|word| word.is(BEFORE)),
        ..Said::default()
    })
}

fn is_column(token: &Token) -> bool {
    token
        .is("| class why reason description details place location where severity mitigation notes")
}

/// Where the text begins, if the token at `at` is the word "risk" of a label.
fn after_label(line: &Line, at: usize) -> Option<usize> {
    let tokens = &line.tokens;
    let word = Some(&tokens[at]).filter(|word| word.is("risk risks"))?;
    let before = tokens[..at].iter().rev().take(2);
    let first = at - before.take_while(|token| token.is(BEFORE)).count();
    let after = tokens[at + 1..].iter().take(2);
    let is_added = |token: &&Token| token.is(AFTER) || token.is_number() && token.text != "0";
    let end = at + 1 + after.take_while(is_added).count();

    let next = tokens[end..].iter().take(2).find(|token| !token.is("\""));
    let has_colon = next.is(":");
    let is_set_off = next.is_none_or(|next| next.is_among(":=-–—|])([") || word.ends_emphasis);
    let follows_a_break = tokens[..first].last().is_some_and(|last| {
        last.kind == Kind::Place || last.is_among(".;|\"[(-–—") && !last.in_backticks
    });
    let is_label = match (word.in_capitals, first == line.lead) {
        (true, true) => is_set_off || !line.is_code || class(tokens, end).is_some(),
        (true, false) => has_colon || is_set_off && follows_a_break || class(tokens, end).is_some(),
        (false, _) if line.is_code => has_colon && classes(tokens, end).1 > end,
        (false, true) => is_set_off,
        (false, false) => has_colon && !word.in_backticks && !nothing::is_denied(line, first),
    };
    (is_label && (has_colon || !nothing::is_denied(line, first))).then_some(end)
}

/// The class that is named at `at`, and where its name ends.
fn class(tokens: &[Token], at: usize) -> Option<(RiskClass, usize)> {
    let word = tokens.get(at)?.text.replace('_', "-");
    let two = || RiskClass::named(&format!("{word}-{}", tokens.get(at + 1)?.text));
    let one = RiskClass::named(&word).map(|class| (class, at + 1));
    one.or_else(|| Some((two()?, at + 2)))
}

/// The classes that a text begins with, and where the last of them ends.
fn classes(tokens: &[Token], start: usize) -> (BTreeSet<RiskClass>, usize) {
    let (mut classes, mut end, mut at) = (BTreeSet::new(), start, start);
    while at < tokens.len().min(start + 2 * REACH) {
        match class(tokens, at) {
            Some((class, next)) => {
                classes.insert(class);
                (end, at) = (next, next);
            }
            None if tokens[at].is_mark() || tokens[at].is("and") => at += 1,
            None => break,
        }
    }
    (classes, end)
}

/// The risk that the line tells of from `start` on, unless it says that there is none.
fn said(line: &Line, start: usize, is_formal: bool, author: Author) -> Option<Said> {
    let (mut classes, end) = classes(&line.tokens, start);
    let rest = &line.tokens[end..];
    let explained = !rest.iter().all(Token::is_mark);
    // "auth: none" is an entry of a checklist, but "RISK: auth: no change in the tests" is a risk.
    let takes_it_back = points_at_a_danger(rest);
    let is_none = nothing::is_said(line, end)
        && !takes_it_back
        && (classes.is_empty() || explained && !is_formal && is_brief(rest));
    if classes.is_empty() {
        let is_heard = is_formal || author == Author::Reviewer;
        if !is_heard || is_played_down(line, start, is_formal) && !takes_it_back {
            return None;
        }
        classes.insert(RiskClass::Unclear);
    }
    (!is_none).then_some(Said {
        classes,
        explained,
        is_formal,
        is_mixed: false,
    })
}

/// As in "None. The route at a.py:1 has no auth check", where the reason says more than the "none".
fn points_at_a_danger(rest: &[Token]) -> bool {
    let dangers = "auth unauthenticated password secret drop drops delete deletes truncates overwrites \
        breaks bypass bypasses leaks";
    rest.iter().any(|token| token.kind == Kind::Place) && rest.iter().any(|token| token.is(dangers))
}

fn is_brief(rest: &[Token]) -> bool {
    let words = Vec::from_iter(rest.iter().filter(|token| !token.is_mark()).take(3));
    matches!(words[..], [_])
        || matches!(words[..], [_, last] if last.is("affected applicable touched"))
}

/// "RISK: low" is no risk, but "RISK: low, anyone can read it" is one. A remark that is not in the
/// form that reviewers are given may also explain itself, or say "no changes to auth".
fn is_played_down(line: &Line, start: usize, is_formal: bool) -> bool {
    let rest = &line.tokens[start..];
    let rest = &rest[rest
        .iter()
        .take(REACH)
        .take_while(|t| t.is_mark() || t.is("very"))
        .count()..];
    let [first, rest @ ..] = rest else {
        return true;
    };
    if is_formal || line.objection.is_some_and(|at| at > start) {
        return first.is(SMALL) && rest.iter().all(Token::is_mark);
    }
    let sentence = rest
        .iter()
        .take(REACH)
        .take_while(|token| !token.is_among(".;"));
    let sentence = Vec::from_iter(sentence);
    let is_untouched = |token: &&Token| token.is("change changes changed affected touched applies");
    let denies_a_change = sentence.first().is_some_and(is_untouched)
        || sentence.last().is_some_and(is_untouched)
            && !sentence
                .iter()
                .any(|token| token.is("on for when before after if"));
    first.is(SMALL) && nothing::ends_a_clause(rest) || first.is("no nothing") && denies_a_change
}
