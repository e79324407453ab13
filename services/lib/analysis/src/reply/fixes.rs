//! Where a line says that something is fixed, as in "The earlier HIGH finding is now resolved".

use super::{
    severity::NOUNS,
    tokens::{Is, Token},
};

/// These take a fix back wherever they stand in the line.
const OBJECTIONS: &str = "but however although except yet still partly partially unresolved";
/// These do so only up to the end of the clause that tells of the fix. After it they describe the code.
const DOUBTS: &str = "not never only until once if unless when after before provided remains";

/// For each token, whether what it speaks of is said to be fixed.
pub fn told(tokens: &[Token]) -> Vec<bool> {
    let ends_a_sentence = |token: &Token| token.is_among(".;!?") && !token.in_backticks;
    let sentences = tokens.split_inclusive(ends_a_sentence);
    let mut fixed = Vec::with_capacity(tokens.len());
    if !(0..tokens.len()).any(|at| objects(tokens, at)) {
        for sentence in sentences {
            let start = fixed.len();
            fixed.resize(start + fixed_part(sentence).unwrap_or(0), true);
            fixed.resize(start + sentence.len(), false);
        }
    }
    // With no doubt anywhere, the rest of the line tells how it was fixed.
    if fixed.contains(&true) && !tokens.iter().any(doubts) {
        fixed.fill(true);
    }
    fixed.resize(tokens.len(), false);
    fixed
}

/// The line repeats a finding and ends with its state, as in "HIGH a.py:1 leaks — resolved".
pub fn is_ticked_off(tokens: &[Token]) -> bool {
    let last = tokens.iter().rposition(|token| !token.is_mark());
    let is_state = |at: usize| {
        matches!(&tokens[..=at], [.., mark, state]
            if mark.is_among("-–—→|✅") && state.is("resolved fixed addressed"))
    };
    let is_asked = tokens.last().is("?");
    last.is_some_and(is_state) && !is_asked && !(0..tokens.len()).any(|at| objects(tokens, at))
}

fn doubts(token: &Token) -> bool {
    token.is(DOUBTS) || token.text.ends_with("n't")
}

/// "A new bug" does, but "a new regression test", "no new issues" and "the tests still pass" do not.
fn objects(tokens: &[Token], at: usize) -> bool {
    let is = |at: usize, words| tokens.get(at).is(words);
    let is_a_fault = |at| is(at, NOUNS) && !is(at + 1, "test tests");
    let is_denied = || at > 0 && is(at - 1, "no any without");
    match () {
        () if is(at, "still") => !is(at + 1, "pass passes green"),
        () if is(at, "new another") => (is_a_fault(at + 1) || is_a_fault(at + 2)) && !is_denied(),
        () => is(at, OBJECTIONS),
    }
}

/// Where the clause ends in which the sentence tells of a fix, unless it casts doubt on that.
fn fixed_part(sentence: &[Token]) -> Option<usize> {
    let is_fixed = |two: &[Token]| {
        two[0].is("is are was were been now fully correctly properly both")
            && two[1].is("fixed resolved addressed mended gone")
            || two[0].is("fixes resolves addresses") && two[1].is("the both a")
    };
    let ends_so = || {
        let last = sentence.iter().rposition(|token| !token.is_mark())?;
        let is_demanded = sentence[..last].last().is("be");
        (sentence[last].is("fixed resolved addressed") && !is_demanded).then_some(last)
    };
    let at = sentence.windows(2).position(is_fixed).or_else(ends_so)?;
    let rest = sentence[at..].iter();
    let end = at + rest.take_while(|token| !token.is_among(",:-–—(")).count();
    // The next clause may begin with a condition, as in "is resolved, once it has a test".
    (!sentence.iter().take(end + 2).any(doubts)).then_some(end)
}
