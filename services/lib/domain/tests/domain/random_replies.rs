//! What holds of the reader of replies for any text. Each seed draws one text for each property.

use std::{
    env,
    time::{Duration, Instant},
};

use fastrand::Rng;
use subcrew_analysis::reply::{Author, citations, findings, raised_risks, said_status, words};

use crate::replies::{FINDINGS, FINDINGS_IN_PROSE, HARMLESS, RISKS, RISKS_IN_PROSE};

/// What the reader looks for, and characters whose width or letter case is awkward.
const PIECES: &str = "\n¦\n¦\n\n¦\r\n¦\r¦\t¦ ¦  ¦```¦```python\n¦~~~¦`¦*¦**¦_¦#¦### ¦- ¦1. ¦> ¦|¦:¦: ¦::¦,¦.¦;¦-¦/¦—¦(¦)¦[¦]¦\
    {¦}¦\"¦'¦=¦0¦12¦HIGH¦high¦LOW¦Critical¦MEDIUM¦P1¦must fix¦severity¦findings¦RISK¦Risks¦auth¦public api¦\
    none¦None¦no ¦not ¦but ¦is fixed¦a.py:1¦a.py¦File: ¦VERDICT: APPROVE¦STATUS: DONE¦é¦İ¦ß¦任务¦：¦🔴¦⚠️¦\
    \u{feff}¦\u{a0}¦\u{2028}¦\u{1b}¦\u{1b}[0m¦\0";

fn noise(rng: &mut Rng, most: usize) -> String {
    let pieces = Vec::from_iter(PIECES.split('¦'));
    let piece = |rng: &mut Rng| match rng.u8(..24) {
        0 => rng.choice(HARMLESS).unwrap().to_string(),
        1 => rng.choice(FINDINGS_IN_PROSE).unwrap().1.into(),
        2 => rng.choice(RISKS_IN_PROSE).unwrap().1.into(),
        3 => rng.char(..).into(),
        _ => rng.choice(&pieces).unwrap().to_string(),
    };
    (0..rng.usize(..=most)).map(|_| piece(rng)).collect()
}

/// The line with some of the reviewer's own words after it, and a reply that has it amid noise.
fn planted(rng: &mut Rng, form: &str) -> (String, String) {
    let own = ["", " so w * h, `a`  and __b__", " **kwargs\tis é"];
    let can_go_on = form.ends_with(char::is_lowercase);
    let line = form.to_owned() + rng.choice(own).filter(|_| can_go_on).unwrap_or_default();
    let end = rng.choice(["\n", "\r\n", "\n\n"]).unwrap();
    let indent = rng.choice(["", "", "  ", "\t", "> "]).unwrap();
    let reply = [&noise(rng, 40), end, indent, &line, end, &noise(rng, 40)].concat();
    (
        line.trim_start_matches(['-', '*', '>', ' ', '1', '.'])
            .into(),
        reply,
    )
}

fn a_planted_finding_is_never_lost(rng: &mut Rng) {
    let (severity, form) = rng.choice(FINDINGS).unwrap();
    let (line, reply) = planted(rng, form);
    let found = findings(&reply);
    // A graver heading may stand above it, and then its own label stays in the text.
    let kept = found
        .iter()
        .any(|one| one.severity() >= *severity && one.line().contains(&line));
    assert!(kept, "{line:?} is lost in {reply:?}: {found:#?}");
}

fn a_planted_risk_is_never_lost(rng: &mut Rng) {
    let (classes, form) = rng.choice(RISKS).unwrap();
    let (line, reply) = planted(rng, form);
    let author = rng.choice([Author::Reviewer, Author::Implementer]).unwrap();
    let found = raised_risks(&reply, author);
    for class in classes.split(' ') {
        let kept = found
            .iter()
            .any(|one| one.class == class && one.why.contains(&line));
        assert!(kept, "{line:?} is lost in {reply:?}: {found:#?}");
    }
}

fn what_is_kept_is_the_replys_own_bytes_in_their_order(rng: &mut Rng) {
    let reply = noise(rng, 200);
    let mut rest = &*reply;
    for finding in findings(&reply) {
        let split = rest.split_once(&finding.text);
        rest = split
            .unwrap_or_else(|| panic!("{finding:?} is not in {reply:?}"))
            .1;
    }
    for risk in raised_risks(&reply, Author::Reviewer) {
        let quoted = risk
            .why
            .split_once('"')
            .and_then(|(_, rest)| rest.strip_suffix('"'));
        assert!(
            reply.contains(quoted.unwrap()),
            "{risk:?} is not in {reply:?}"
        );
    }
    assert!(reply.contains(words(&reply)));
    assert!(said_status(&reply).is_some() || words(&reply) == reply.trim());
    for cited in citations(&reply, &["a.py"]) {
        assert!(reply.contains(&cited.path), "{cited:?} is not in {reply:?}");
    }
}

fn harmless_paragraphs_stay_harmless_together(rng: &mut Rng) {
    let paragraphs = (0..rng.usize(1..8)).map(|_| *rng.choice(HARMLESS).unwrap());
    let reply = Vec::from_iter(paragraphs).join("\n\n");
    let reply = reply.replace('\n', rng.choice(["\n", "\r\n"]).unwrap());
    let mut found = findings(&reply);
    found.retain(|finding| finding.severity() > subcrew_proto::Severity::Low);
    let risks = raised_risks(&reply, Author::Reviewer);
    assert!(
        found.is_empty() && risks.is_empty(),
        "{reply}\n{found:#?}\n{risks:#?}"
    );
}

/// A text 16 times as long may take 64 times as long, where quadratic time would take 256. Each try
/// is a chance to be measured while nothing else wants the processor.
fn reading_takes_linear_time(rng: &mut Rng) {
    let [first, second] = [(); 2].map(|()| noise(rng, 4) + rng.choice([" ", "\n", "x"]).unwrap());
    let text = |bytes: usize| {
        first.repeat(bytes / first.len() + 1) + &second.repeat(bytes / second.len() + 1)
    };
    let time = |reply: &str| {
        let start = Instant::now();
        std::hint::black_box((
            findings(reply),
            raised_risks(reply, Author::Reviewer),
            words(reply),
        ));
        start.elapsed()
    };
    let (short, long) = (text(1 << 10), text(16 << 10));
    let is_linear = (0..20).any(|_| time(&long) < 64 * time(&short));
    assert!(is_linear, "{first:?} and then {second:?}, each repeated");
}

fn try_seed(seed: u64) {
    let rng = &mut Rng::with_seed(seed);
    a_planted_finding_is_never_lost(rng);
    a_planted_risk_is_never_lost(rng);
    what_is_kept_is_the_replys_own_bytes_in_their_order(rng);
    harmless_paragraphs_stay_harmless_together(rng);
    if seed.is_multiple_of(200) {
        reading_takes_linear_time(rng);
    }
}

#[test]
fn the_properties_hold_for_the_first_seeds() {
    (0..1000).for_each(try_seed);
}

#[test]
#[ignore = "`just fuzz-replies` runs it"]
fn fuzz() {
    let number = |name| env::var(name).unwrap().parse::<u64>().unwrap();
    let end = Instant::now() + Duration::from_secs(number("SUBCREW_FUZZ_SECONDS"));
    let first = number("SUBCREW_FUZZ_SEED");
    let seeds = (first..).take_while(|_| Instant::now() < end);
    let tried = seeds.inspect(|&seed| {
        let passed = std::panic::catch_unwind(|| try_seed(seed)).is_ok();
        assert!(passed, "`just fuzz-replies 1 {seed}` repeats this");
    });
    println!("{} seeds from {first} on pass", tried.count());
}
