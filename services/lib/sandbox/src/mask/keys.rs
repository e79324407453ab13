//! The kinds of key that can be told by their look, whoever owns them.

use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use regex::bytes::{Regex, RegexBuilder};

/// How far a stream is read before a token, or a private key's block, counts as ended.
const LONGEST_TOKEN: usize = 1 << 10;
const LONGEST_BLOCK: usize = 16 << 10;
/// The most that stands between two lines of a block, or before its first.
const LONGEST_GAP: usize = 256;
/// A shorter run of base64 in a block is a word of its headers, or its last few bytes.
const SHORTEST_LINE: usize = 20;

/// What marks a key as made up, in lower case. The last two are from GitHub's and Google's manuals.
const EXAMPLES: [&str; 9] = [
    "example",
    "placeholder",
    "redacted",
    "your-",
    "your_",
    "xxxxxx",
    "0000000000",
    "16c7e42f292c6912e7710c838347ae178b4a",
    "dagmwka4jsxz-hjgw7isln_3nambgewqe",
];

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Token,
    /// Its start turns up by chance, so it counts only as a word of its own.
    Word,
    /// The key is what follows a name.
    Setting,
    /// Lines of base64, which source code may quote, indent or join.
    Block,
}

struct Kind {
    name: &'static str,
    form: Form,
    starts: &'static [&'static str],
    /// The pattern of what follows the start. A group, if it has one, is the key.
    rest: &'static str,
}

macro_rules! kinds {
    ($($name:literal, $form:ident, $starts:expr, $rest:expr;)*) => {
        &[$(Kind { name: $name, form: Form::$form, starts: &$starts, rest: $rest }),*]
    };
}

/// What may stand between the lines of a block.
macro_rules! gap {
    () => {
        r#"(?:\\+[nrt]|[\s"'`,;+\\#*>-])"#
    };
}

const KINDS: &[Kind] = kinds! {
    "a private key", Block, ["-----BEGIN "], concat!(
        "[A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----", gap!(), "*",
        r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*", gap!(), "+)*",
        "([A-Za-z0-9+/]{40,}=*(?:", gap!(), "+[A-Za-z0-9+/]{20,}=*)*)"
    );
    "an AWS access key", Word, ["AKIA"], "[A-Z0-9]{16}";
    "an AWS access key", Word, ["ASIA"], "[A-Z2-7]{16}";
    "an AWS secret key", Setting, ["aws_secret_access_key", "AWS_SECRET_ACCESS_KEY"],
        r#"[\\"' ]*[=:][\\"' ]*([A-Za-z0-9+/]{40})"#;
    "an Azure storage key", Setting, ["AccountKey="], "([A-Za-z0-9+/]{86}==)";
    "a GitHub token", Token, ["ghp_", "gho_", "ghu_", "ghs_", "ghr_"], "[A-Za-z0-9]{36,}";
    "a GitHub token", Token, ["github_pat_"], "[A-Za-z0-9]{22}_[A-Za-z0-9]{59}";
    "a GitLab token", Token, ["glpat-", "gldt-", "glrt-", "glptt-"], r"[\w-]{20,}";
    "a Slack token", Token, ["xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-"], r"(?:\d+-)+[A-Za-z0-9]{16,}";
    "a Slack token", Token, ["xapp-"], r"\d-[A-Z0-9]+-\d+-[a-z0-9]{32,}";
    "a Slack webhook", Token, ["hooks.slack.com/services/"], "T[A-Z0-9]{8,}/B[A-Z0-9]{8,}/[A-Za-z0-9]{24}";
    "a Stripe key", Token, ["sk_live_", "rk_live_"], "[A-Za-z0-9]{24,}";
    "a Google API key", Word, ["AIza"], r"[\w-]{35}";
    "a Google client secret", Token, ["GOCSPX-"], r"[\w-]{28}";
    "a Google access token", Token, ["ya29."], r"[\w-]{60,}";
    "an Anthropic key", Token, ["sk-ant-"], r"[a-z]+\d\d-[\w-]{40,}";
    "an OpenAI key", Word, ["sk-proj-", "sk-svcacct-", "sk-admin-"], r"[\w-]{48,}";
    "an OpenAI key", Word, ["sk-"], "[A-Za-z0-9]{48}";
    "an OpenRouter key", Token, ["sk-or-v1-"], "[a-f0-9]{64}";
    "a Hugging Face token", Word, ["hf_"], "[A-Za-z]{34}";
    "an npm token", Word, ["npm_"], "[A-Za-z0-9]{36}";
    "a PyPI token", Token, ["pypi-AgE"], r"[\w-]{50,}";
    "a RubyGems key", Token, ["rubygems_"], "[a-f0-9]{48}";
    "a Docker token", Token, ["dckr_pat_"], r"[\w-]{27,}";
    "a DigitalOcean token", Token, ["dop_v1_", "doo_v1_"], "[a-f0-9]{64}";
    "a SendGrid key", Word, ["SG."], r"[\w-]{22}\.[\w-]{43}";
    "a Shopify token", Token, ["shpat_", "shpca_", "shpss_"], "[a-fA-F0-9]{32}";
    "a Vault token", Token, ["hvs."], r"[\w-]{90,}";
    "an age key", Token, ["AGE-SECRET-KEY-1"], "[A-Z0-9]{58}";
};

/// Each start, with the index of its kind.
static STARTS: LazyLock<Vec<(&str, usize)>> = LazyLock::new(|| {
    let kinds = KINDS.iter().enumerate();
    let starts = kinds.flat_map(|(index, kind)| kind.starts.iter().map(move |it| (*it, index)));
    starts.collect()
});

static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostLongest)
        .build(STARTS.iter().map(|(start, _)| start))
        .expect("the starts are few")
});

/// The kind of the first well-known key in `text`, such as "a GitHub token".
pub fn well_known_key(text: &[u8]) -> Option<&'static str> {
    find(text).next().map(|(_, kind)| kind)
}

/// Where the keys in `text` are, and their kinds. Each line of a private key counts as one.
pub(super) fn find(text: &[u8]) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    starts(text).flat_map(move |(start, index)| {
        let kind = &KINDS[index];
        let parts = match key_at(text, start, index) {
            Some(key) if kind.form == Form::Block => lines(text, key),
            key => Vec::from_iter(key),
        };
        let real = parts
            .into_iter()
            .filter(|it| !is_example(&text[it.clone()]));
        real.map(|key| (key, kind.name))
    })
}

/// Where a tail of `text` starts that more bytes could make into a key, or into a longer one.
pub(super) fn unfinished(text: &[u8]) -> usize {
    let from = text.len().saturating_sub(LONGEST_BLOCK);
    let text = &text[from..];
    let is_open = |(start, index): &(Range<usize>, usize)| {
        let rest = &text[start.end..];
        let is_one_line = || rest.len() < LONGEST_TOKEN && !rest.contains(&b'\n');
        if KINDS[*index].form != Form::Block {
            return is_one_line();
        }
        let key = key_at(text, start.clone(), *index);
        let after = key.map_or(rest, |key| &text[key.end..]);
        after.len() < LONGEST_GAP && !after.windows(8).any(|it| it == b"-----END")
    };
    let begins_one = |at: &usize| {
        let mut starts = STARTS.iter();
        starts.any(|(start, _)| start.as_bytes().starts_with(&text[*at..]))
    };
    let longest = FINDER.max_pattern_len();
    let open = starts(text).find(is_open).map(|(start, _)| start.start);
    let begun = || (text.len().saturating_sub(longest)..text.len()).find(begins_one);
    from + open.or_else(begun).unwrap_or(text.len())
}

fn starts(text: &[u8]) -> impl Iterator<Item = (Range<usize>, usize)> {
    let found = FINDER.find_iter(text);
    let found = found.map(|start| (start.range(), STARTS[start.pattern().as_usize()].1));
    found.filter(|(start, index)| match text[..start.start] {
        _ if KINDS[*index].form != Form::Word => true,
        [] | [.., b'\\', b'n' | b'r' | b't'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    })
}

fn key_at(text: &[u8], start: Range<usize>, index: usize) -> Option<Range<usize>> {
    // Most programs never meet a key, and so compile no pattern.
    static PATTERNS: [OnceLock<Regex>; KINDS.len()] = [const { OnceLock::new() }; KINDS.len()];
    let kind = &KINDS[index];
    let pattern = PATTERNS[index].get_or_init(|| {
        let mut pattern = RegexBuilder::new(&format!("^{}", kind.rest));
        pattern
            .unicode(false)
            .build()
            .expect("the pattern is valid")
    });
    let rest = &text[start.end..text.len().min(start.end + LONGEST_BLOCK)];
    let found = pattern.captures(rest)?;
    let key = match found.get(1) {
        Some(key) => start.end + key.start()..start.end + key.end(),
        None => start.start..start.end + found.get(0)?.end(),
    };
    let goes_on = text.get(key.end).is_some_and(u8::is_ascii_alphanumeric);
    (!goes_on || matches!(kind.form, Form::Token | Form::Block)).then_some(key)
}

/// The runs of base64 in a block, without the `n` of a `\n` or the `+` of a diff.
fn lines(text: &[u8], block: Range<usize>) -> Vec<Range<usize>> {
    let (mut lines, mut at) = (Vec::new(), block.start);
    let is_gap = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte);
    for run in text[block].split(is_gap) {
        let escaped = usize::from(text[at - 1] == b'\\');
        let signs = run.iter().skip(escaped).take_while(|byte| **byte == b'+');
        let line = at + escaped + signs.count()..at + run.len();
        lines.extend((line.len() >= SHORTEST_LINE).then_some(line));
        at += run.len() + 1;
    }
    lines
}

fn is_example(key: &[u8]) -> bool {
    let key = String::from_utf8_lossy(key).to_ascii_lowercase();
    // Azure's storage emulator has the same key everywhere.
    key.starts_with("eby8vdm02xnocqflquwj") || EXAMPLES.iter().any(|sign| key.contains(sign))
}

/// The keys are made at run time, so that no scanner takes this file for a leak.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::Mask;

    fn of(alphabet: &str, length: usize) -> String {
        alphabet.chars().cycle().take(length).collect()
    }

    fn mixed(length: usize) -> String {
        of("q7Rk2Zp9Lm4Tb", length)
    }

    fn block(kind: &str, between: &str) -> String {
        let fence = |word| format!("-----{word} {kind} KEY-----");
        [fence("BEGIN"), mixed(64), mixed(30), fence("END")].join(between)
    }

    #[test]
    fn tells_each_kind_and_masks_it_wherever_a_stream_is_cut() {
        let (upper, hex) = (of("Q7RK2ZP", 16), |length| of("3fa91c7", length));
        let slack = format!("T{upper}/B{upper}/{}", mixed(24));
        let mut seen = Vec::new();
        for (start, rest) in [
            ("AKIA", upper.clone()),
            ("ASIA", upper.clone()),
            ("aws_secret_access_key = ", mixed(40)),
            ("AccountKey=", mixed(86) + "=="),
            ("ghp_", mixed(36)),
            ("github_pat_", mixed(22) + "_" + &mixed(59)),
            ("glpat-", mixed(20)),
            ("xoxb-", format!("2718281828-3141592653-{}", mixed(24))),
            ("xapp-", format!("1-{upper}-2718281828-{}", hex(64))),
            ("hooks.slack.com/services/", slack),
            ("sk_live_", mixed(24)),
            ("AIza", mixed(35)),
            ("GOCSPX-", mixed(28)),
            ("ya29.", mixed(120)),
            ("sk-ant-", format!("api03-{}", mixed(95))),
            ("sk-proj-", mixed(156)),
            ("sk-", mixed(48)),
            ("sk-or-v1-", hex(64)),
            ("hf_", of("qRkZpLm", 34)),
            ("npm_", mixed(36)),
            ("pypi-AgE", mixed(150)),
            ("rubygems_", hex(48)),
            ("dckr_pat_", mixed(27)),
            ("dop_v1_", hex(64)),
            ("SG.", mixed(22) + "." + &mixed(43)),
            ("shpat_", hex(32)),
            ("hvs.", mixed(95)),
            ("AGE-SECRET-KEY-1", of("Q7RK2ZP", 58)),
        ] {
            let text = format!("a \"{start}{rest}\"\n");
            seen.push(well_known_key(text.as_bytes()).expect(start));
            let masked = Mask::default().text(&text);
            assert!(masked.ends_with("[masked]\"\n"), "{masked}");
            assert_eq!(in_pieces(&text), masked);
        }
        assert_eq!(seen, Vec::from_iter(KINDS[1..].iter().map(|it| it.name)));
    }

    fn in_pieces(text: &str) -> String {
        let mut stream = Mask::default().stream();
        let mut masked: Vec<u8> = text.bytes().flat_map(|it| stream.push(&[it])).collect();
        masked.extend(stream.finish());
        String::from_utf8(masked).unwrap()
    }

    #[test]
    fn finds_a_private_key_however_it_is_quoted() {
        for between in ["\n", "\r\n", "\\n", "\n+", "\\n\" +\n    \"", " "] {
            let text = block("RSA PRIVATE", between);
            assert_eq!(well_known_key(text.as_bytes()), Some("a private key"));
            let masked = text.replace(&mixed(64), "[masked]");
            assert_eq!(in_pieces(&text), masked.replace(&mixed(30), "[masked]"));
        }
    }

    #[test]
    fn leaves_examples_and_look_alikes_alone() {
        for text in [
            format!("AKIA{}", "IOSFODNN7EXAMPLE"),
            format!("ghp_{}", of("x", 36)),
            format!("ghp_{}", mixed(20)),
            format!("sk_test_{}", mixed(24)),
            format!("task-{}", mixed(48)),
            format!("{0}AIza{0}", mixed(35)),
            format!("AKIA{}", of("Q7RK2ZP", 17)),
            "npm_package_version sk-ant-api03-... xoxb-your-token".into(),
            block("PUBLIC", "\n"),
            block("PRIVATE", "\") || text.contains(\""),
        ] {
            assert_eq!(well_known_key(text.as_bytes()), None, "{text}");
        }
    }
}
