//! Whether a line gives something a severity, or merely has a word such as "high" in it.

use subcrew_proto::Severity::{self, Critical, High, Low, Medium};

use super::{
    fixes,
    lines::Line,
    nothing::{self, REACH},
    passages::Label,
    tokens::{Is, Kind, Token},
};

/// What a severity is said of.
pub const NOUNS: &str = "severity priority finding findings issue issues problem problems bug bugs \
    concern concerns defect defects flaw flaws fault faults vulnerability vulnerabilities hole \
    regression regressions crash leak gap omission injection bypass";
/// What is high or low without being a finding.
const RATINGS: &str = "confidence certainty quality coverage cohesion complexity readability \
    maintainability effort likelihood risk risks";
/// What a heading may say beside the severity, as in "Critical issues (must fix)".
const IN_HEADINGS: &str = "severity priority findings issues problems bugs concerns found must \
    should fix before merge merging blocks nice to have or and";

/// What follows "high" or "critical" where that is a variable or an adjective.
const AFTER_A_NAME: &str = "is are was gets holds starts stays becomes moves priority level value \
    bound index test path paths section";
/// What follows "HIGH" where that is a name in the code.
const AFTER_A_CONSTANT: &str = "constant enum variant member variable label case branch threshold";
/// What ends a heading that names a group of findings, as in "High impact issues".
const GROUPS: &str = "findings issues problems bugs concerns defects vulnerabilities items \
    suggestions impact risk";

/// How freely a word is taken for a severity.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// One of the words that reviewers are told to use: in capitals, also in the midst of a sentence.
    Anywhere,
    /// Where a label stands: first, after the place, or set off by brackets, bars or dashes.
    AsLabel,
    /// It has other meanings, as P1 has in a plan.
    First,
}

pub fn of_word(word: &str) -> Option<(Severity, Use)> {
    Some(match word {
        "critical" | "blocker" => (Critical, Use::Anywhere),
        "high" => (High, Use::Anywhere),
        "medium" => (Medium, Use::Anywhere),
        "low" => (Low, Use::Anywhere),
        "blockers" | "blocking" | "crit" | "fatal" | "showstopper" => (Critical, Use::AsLabel),
        "major" | "severe" | "serious" | "important" | "must-fix" => (High, Use::AsLabel),
        "high-risk" | "high-impact" => (High, Use::AsLabel),
        "medium-risk" | "medium-impact" => (Medium, Use::AsLabel),
        "moderate" | "med" | "should-fix" => (Medium, Use::AsLabel),
        "minor" | "nit" | "nits" | "nitpick" | "trivial" | "non-blocking" => (Low, Use::AsLabel),
        "p0" | "sev0" | "sev1" => (Critical, Use::First),
        "p1" | "sev2" => (High, Use::First),
        "p2" | "sev3" | "bug" | "defect" | "warning" => (Medium, Use::First),
        "p3" | "p4" => (Low, Use::First),
        _ => return None,
    })
}

/// Such as "HIGH/MEDIUM", "high-severity" and "HIGH_SEVERITY".
pub fn is_compound(word: &str) -> bool {
    let is_part = |part: &str| {
        let part = part.to_lowercase();
        of_word(&part).is_some() || matches!(&*part, "severity" | "priority")
    };
    let is_joined = word.contains(['/', '-']) && !word.contains('_') || word.ends_with("_SEVERITY");
    is_joined && word.split(['/', '-', '_']).all(is_part)
}

/// One or more severities in a row, as in "CRITICAL, HIGH or MEDIUM", by their tokens.
struct Mention {
    start: usize,
    end: usize,
    /// The gravest.
    severity: Severity,
    usage: Use,
    is_list: bool,
}

fn mention(tokens: &[Token], start: usize) -> Option<Mention> {
    let two_words = match &tokens[start..] {
        [must, fix, ..] if must.is("must") && fix.is("fix") => Some(High),
        [should, fix, ..] if should.is("should") && fix.is("fix") => Some(Medium),
        _ => None,
    };
    let found = two_words.map(|severity| (severity, Use::First));
    let word = &tokens[start];
    let failure = (word.in_capitals && word.is("error fail")).then_some((High, Use::First));
    let initial = match (&tokens[..start], &tokens[start + 1..]) {
        ([.., open], [close, place, ..])
            if open.is("[") && close.is("]") && place.kind == Kind::Place =>
        {
            let initials = [("c", Critical), ("h", High), ("m", Medium)];
            initials.into_iter().find(|(letter, _)| word.is(letter))
        }
        _ => None,
    };
    let initial = initial.map(|(_, severity)| (severity, Use::AsLabel));
    let (severity, usage) = found.or(failure).or(initial).or(of_word(&word.text))?;
    let mut mention = Mention {
        start,
        end: start + 1 + usize::from(two_words.is_some()),
        severity,
        usage,
        is_list: false,
    };
    loop {
        let rest = tokens[mention.end..].iter().take(2);
        let joins = |word: &&Token| word.is(", / or and nor to then before above over");
        let next = mention.end + rest.take_while(joins).count();
        let word = tokens.get(next).filter(|_| next > mention.end);
        let Some((severity, _)) = word.and_then(|word| of_word(&word.text)) else {
            return Some(mention);
        };
        mention.severity = mention.severity.max(severity);
        (mention.end, mention.is_list) = (next + 1, true);
    }
}

/// What the line says of severity. Of several findings on a line, the gravest speaks for all.
pub fn label(line: &Line) -> Option<Label<Severity>> {
    let mut mentions = Vec::new();
    let mut at = 0;
    while at < line.tokens.len() {
        let found = mention(&line.tokens, at);
        at = found.as_ref().map_or(at + 1, |found| found.end);
        mentions.extend(found);
    }
    let Some(first) = mentions.first() else {
        return by_emoji(line).map(Label::Statement);
    };
    if mentions.len() == 1 && fixes::is_ticked_off(&line.tokens) {
        return None;
    }
    let leads = first.start == line.lead;
    let is_ornament = |token: &Token| {
        token.is_mark() && !token.is_among(".!-–—]")
            || token.is(IN_HEADINGS)
            || of_word(&token.text).is_some()
    };
    let rest = &line.tokens[first.end..];
    if leads && !line.is_code && (rest.iter().all(is_ornament) || names_a_group(line, rest)) {
        return (!line.is_row()).then_some(Label::Heading(first.severity));
    }
    let reading = Reading {
        line,
        is_minor: leads && first.severity == Low,
        is_fixed: fixes::told(&line.tokens),
        names_a_file: line.tokens.iter().any(Token::names_a_file),
    };
    let counted = mentions.iter().filter(|mention| reading.counts(mention));
    match counted.map(|mention| mention.severity).max() {
        Some(severity) if line.is_field() => Some(Label::Field(severity)),
        Some(severity) if leads && first.end + 1 == line.tokens.len() => {
            Some(Label::Field(severity))
        }
        Some(severity) => Some(Label::Statement(severity)),
        None => (leads && reading.is_answered_with_none(first)).then_some(Label::Nothing),
    }
}

fn by_emoji(line: &Line) -> Option<Severity> {
    let leads_with = |marks| line.tokens[..line.lead].iter().any(|t| t.is_among(marks));
    match () {
        () if line.is_code || !line.has_words() || nothing::is_said(line, line.lead) => None,
        () if leads_with("🔴🚨⛔🛑❌") => Some(High),
        () => (leads_with("🟠🟡⚠") && line.first_place.is_some()).then_some(Medium),
    }
}

/// `rest` is what follows the severity that the line begins with.
fn names_a_group(line: &Line, rest: &[Token]) -> bool {
    let words = match rest {
        [words @ .., colon] if colon.is(":") => words,
        _ => rest,
    };
    let is_plain = |word: &Token| word.kind == Kind::Word && !word.names_a_file();
    line.is_title()
        && matches!(words, [last] | [_, last] if last.is(GROUPS))
        && words.iter().all(is_plain)
}

struct Reading<'a> {
    line: &'a Line<'a>,
    /// It is a LOW finding, whose own text may speak of other severities.
    is_minor: bool,
    /// By token.
    is_fixed: Vec<bool>,
    names_a_file: bool,
}

impl Reading<'_> {
    fn counts(&self, mention: &Mention) -> bool {
        let (line, tokens) = (self.line, &self.line.tokens);
        let (word, next) = (&tokens[mention.start], tokens.get(mention.end));
        let is_first = mention.start == line.lead;
        let has_text = self.has_text(mention);
        if self.is_answered_with_none(mention) || self.is_a_rating(mention) {
            return false;
        }
        if nothing::is_denied(line, mention.start) {
            let makes_exception =
                |at: usize| at > mention.end && !tokens[at].is("but though although");
            let follows_a_count =
                matches!(&tokens[..mention.start], [.., colon, _] if colon.is(":"));
            return line.objection.is_some_and(makes_exception)
                || next.is_some_and(|next| next.kind == Kind::Place)
                || has_text
                    && (follows_a_count || line.first_place.is_some_and(|at| at < mention.start));
        }
        if self.has_a_key(mention) {
            return true;
        }
        let is_shouted = word.in_capitals && mention.usage != Use::First;
        let opens_a_finding = is_shouted
            && !mention.is_list
            && (has_text || is_first && next.is_some_and(|next| !next.is_mark()));
        let is_label = self.is_opened(mention) && self.is_closed(mention);
        match () {
            () if opens_a_finding && (is_first || !word.in_backticks) => true,
            () if line.is_code => is_label && line.first_place.is_some(),
            () if is_first && is_label => true,
            () if self.is_settled(mention) || mention.usage == Use::First => false,
            () => {
                is_label
                    || is_first && self.begins_a_finding(mention)
                    || self.stands_beside_the_place(mention)
                    || !word.in_backticks && self.is_claimed_in_prose(mention)
            }
        }
    }

    /// A place or a colon follows it.
    fn has_text(&self, mention: &Mention) -> bool {
        let next = self.line.tokens.get(mention.end);
        next.is_some_and(|next| next.kind == Kind::Place || next.is(":"))
    }

    /// It speaks of a finding that was there before, and is fixed.
    fn is_settled(&self, mention: &Mention) -> bool {
        let before = &self.line.tokens[..mention.start];
        let is_named =
            self.after_nouns(mention) > mention.end && before.last().is("the both all a two");
        let is_earlier =
            |word: &Token| word.is("earlier previous previously prior former original");
        self.is_fixed[mention.start] && (is_named || before.iter().rev().take(4).any(is_earlier))
    }

    /// As in "Critical SQL injection in a.py:1", or the same as a title with no place.
    fn begins_a_finding(&self, mention: &Mention) -> bool {
        let (line, word) = (self.line, &self.line.tokens[mention.start]);
        let goes_on_as_a_name = line.tokens.get(mention.end).is_none_or(|next| {
            next.is_mark() || next.is(AFTER_A_NAME) || next.is(RATINGS) && !next.is("risk risks")
        });
        let stands_out = line.heading > 0 || line.content.starts_with("**");
        // "Important" mostly begins a remark.
        let is_plain = !mention.is_list && !word.in_backticks && !word.is("important");
        let is_about_the_change = self.names_a_file || stands_out;
        mention.severity > Low && is_plain && is_about_the_change && !goes_on_as_a_name
    }

    /// As in "a.py:1 high crashes" and "- high crashes at a.py:1", where it is not the code's own word.
    fn stands_beside_the_place(&self, mention: &Mention) -> bool {
        let (line, word) = (self.line, &self.line.tokens[mention.start]);
        let is_beside = |place: usize| {
            place + 1 == mention.start || mention.start == line.lead && line.is_item()
        };
        let goes_on_as_a_name = line.tokens.get(mention.end).is_none_or(|next| {
            next.is_mark() || next.is(AFTER_A_NAME) || next.is(RATINGS) && !word.in_capitals
        });
        let is_plain = mention.usage == Use::Anywhere && !mention.is_list && !word.in_backticks;
        is_plain && line.first_place.is_some_and(is_beside) && !goes_on_as_a_name
    }

    /// Where the words that the severity is said of end, as in "HIGH severity issues".
    fn after_nouns(&self, mention: &Mention) -> usize {
        let rest = self.line.tokens[mention.end..].iter().take(REACH);
        let is_noun = |token: &&Token| token.is(NOUNS) || token.is("/ security risk");
        mention.end + rest.take_while(is_noun).count()
    }

    /// As in "HIGH: none". After a place, that may as well be what the code returns.
    fn is_answered_with_none(&self, mention: &Mention) -> bool {
        let (line, end) = (self.line, self.after_nouns(mention));
        let verbs = line.tokens[end..].iter().take(2);
        let verbs = verbs
            .take_while(|next| next.is("are were and found"))
            .count();
        let says_none = nothing::is_said(line, end + verbs);
        let goes_on = line.tokens.get(end).is_among(",.;)]");
        says_none && !goes_on && line.first_place.is_none_or(|place| place > mention.start)
    }

    /// The word before it, past a colon or quotes, and where that stands.
    fn key(&self, mention: &Mention) -> Option<(usize, &Token)> {
        let before = self.line.tokens[..mention.start].iter().enumerate().rev();
        let mut before = before.take(6);
        before.find(|(_, token)| {
            !token.is(": = \" ' is") && (!token.is_mark() || token.text.len() == 1)
        })
    }

    /// As in "Confidence: HIGH" and "Coverage: high, as a.py:1 shows", but not "Coverage: HIGH - none".
    fn is_a_rating(&self, mention: &Mention) -> bool {
        let tokens = &self.line.tokens;
        let (is_shouted, rest) = (tokens[mention.start].in_capitals, &tokens[mention.end..]);
        let rates = |(_, key): (usize, &Token)| {
            key.is("confidence certainty risk risks")
                || key.is(RATINGS) && (!is_shouted || rest.len() < 2)
        };
        let is_before_its_noun = rest.first().is("confidence certainty")
            && rest
                .get(1)
                .is_none_or(|then| then.is_mark() || then.is("that in"));
        self.key(mention).is_some_and(rates) && !self.has_text(mention) || is_before_its_noun
    }

    /// As in `Severity: high` and `"priority": "P1"`.
    fn has_a_key(&self, mention: &Mention) -> bool {
        self.key(mention).is_some_and(|(at, key)| {
            key.is("severity sev") && !key.in_backticks
                || key.is("severity priority level impact") && at == self.line.lead
        })
    }

    /// What stands before it is what stands before a label.
    fn is_opened(&self, mention: &Mention) -> bool {
        let tokens = &self.line.tokens;
        let (word, before) = (&tokens[mention.start], &tokens[..mention.start]);
        let is_last = self.line.tokens.len() <= mention.end + 1;
        match before {
            _ if mention.start == self.line.lead => true,
            _ if mention.is_list && (!word.in_capitals || is_last) => false,
            [.., last] if last.kind == Kind::Place => true,
            [.., last] if last.in_backticks || !last.is_mark() => false,
            // A comparison, as in "low > high".
            [.., name, sign] if sign.is_among("<>") && !name.is_mark() && !word.is_attached => {
                name.names_a_file()
            }
            [.., name, bracket] if bracket.is_among("[(<") => {
                !bracket.is_attached || name.is_mark() || name.names_a_file()
            }
            [.., name, colon] if colon.is(":") => !is_last || name.is_mark() || name.names_a_file(),
            [.., quote] if quote.is_among("\"'") => {
                matches!(&tokens[mention.end..], [_, colon, list, ..] if colon.is(":") && list.is("["))
            }
            [.., last] => !last.is_among("=/+"),
            [] => true,
        }
    }

    /// What stands after it is what stands after a label.
    fn is_closed(&self, mention: &Mention) -> bool {
        let (tokens, end) = (&self.line.tokens, self.after_nouns(mention));
        let is_first = mention.start == self.line.lead;
        match &tokens[end..] {
            [] => true,
            [stop] if stop.is_among(".!") => true,
            [next, ..] if next.is(",") => {
                let is_beside = |place| is_first || place + 2 == mention.start;
                self.line.first_place.is_some_and(is_beside)
            }
            [next, ..] if next.is("(") => !next.is_attached || is_first,
            [next, ..] => {
                next.is_among(":])|>-–—→\"") || next.names_a_file() || tokens[end - 1].ends_emphasis
            }
        }
    }

    /// As in "a critical bug", "2 high" and "which is CRITICAL".
    fn is_claimed_in_prose(&self, mention: &Mention) -> bool {
        let tokens = &self.line.tokens;
        let (word, next) = (&tokens[mention.start], tokens.get(mention.end));
        let last = mention.start.checked_sub(1).map(|at| &tokens[at]);
        let nouns = &tokens[mention.end..self.after_nouns(mention)];
        // Many programs have priorities of their own.
        let names_a_fault = nouns
            .iter()
            .any(|noun| !noun.is("/ security priority risk"));
        let is_counted = last.is_some_and(|last| last.is_number() || last.is("one two three"))
            && next.is_none_or(|next| next.is(", . and"));
        let before = &tokens[mention.start.saturating_sub(4)..mention.start];
        let is_a_default =
            before.iter().any(|word| word.is("default defaults")) && last.is("is to of default");
        let is_a_value = is_a_default
            || last.is_some_and(|last| last.is_among("\"'=") || last.is("priority level"))
            || next.is("= level priority");
        // A LOW finding may name a constant, or say what it would be or was.
        let is_an_aside = self.is_minor && (next.is(AFTER_A_CONSTANT) || last.is("be from was"));
        let is_judged = matches!(before, [.., this, is] if this.is("this which") && is.is("is"))
            || before.iter().any(|word| word.is("rate rated")) && last.is("as it this");
        let is_a_verdict =
            is_judged && mention.usage == Use::Anywhere && next.is_none_or(Token::is_mark);
        // As in "a critical SQL injection".
        let describes_a_fault = last.is("a one another")
            && matches!(&tokens[mention.end..], [kind, noun, ..]
                if !kind.is_mark() && !kind.is(AFTER_A_NAME) && noun.is(NOUNS) && !noun.is("priority"));
        let stands_out = word.in_capitals && mention.usage == Use::Anywhere || word.is("blocker");
        let is_claimed = is_counted && !self.is_minor || is_a_verdict || stands_out && !is_a_value;
        names_a_fault || describes_a_fault || !mention.is_list && !is_an_aside && is_claimed
    }
}
