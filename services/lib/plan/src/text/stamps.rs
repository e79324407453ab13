//! The statuses that writers put into a heading or a title.

const WORDS: &str = "done|completed?|finished|implemented|shipped|skipped|cancell?ed|deferred|blocked|\
    future|future work|later|on hold|postponed|paused|superseded|obsolete|out of scope";

/// The status that a heading is stamped with, as in `✅`, `(done)`, `— DEFERRED` or `~~Title~~`. Titles
/// such as "Show a ✅ on each row" and "Mark a task as DONE" have none.
pub fn stamp(heading: &str) -> Option<&str> {
    let stamped = pattern!(format!(
        r"[(\[][^\pL()\[\]]*(?i:(?:already |fully )?({WORDS}))(?:\W*[)\]]|\s*[,:;—–]| \d| (?:in|on|via) (?:PR|#|commit|v?\d))|[:.].*\S\s\p{{Pd}}[^\pL]+(?i:({WORDS}))\W*$|([\pL]*)[^\pL]+({})\W*$",
        WORDS.to_uppercase()
    ));
    let word = stamped.captures(heading).and_then(|found| {
        let before = found.get(3).map_or("", |it| it.as_str());
        let is_title = pattern!(r"^(?:as|to|is|when|on|if|or|and)$").is_match(before);
        [1, 2, 4]
            .iter()
            .find_map(|&at| found.get(at))
            .filter(|_| !is_title)
    });
    let ticked =
        pattern!(r"^[^\pL]*[✅✔✓]|\d\W*[✅✔✓]|[✅✔✓](?:[^\pL]*$|\W*\(|\W*(?i:done|complete))");
    let struck = pattern!(r"(?:^[^\pL]*|[:—–-]\s*)~~.*~~");
    (word.map(|it| it.as_str()))
        .or_else(|| put_off(heading))
        .or(ticked.is_match(heading).then_some("done"))
        .or(struck.is_match(heading).then_some("skipped"))
        .filter(|_| !is_half_done(heading))
}

/// Whether the text takes back its "done", as `NOT DONE`, `50% complete` and `✅ (partial)` do.
pub fn is_half_done(text: &str) -> bool {
    pattern!(
        r"(?i)(?:\b(?:not(?: yet)?|partially|partly|mostly|almost|nearly)|\b\d\d? ?%)\W*(?:done|complete|finished|implemented|shipped)|(?:[✅✔✓]\x{fe0f}?|\b(?:done|completed?))\W*[(,—–-]\s*(?:partial(?:ly)?\W*$|partly|mostly|except|\d\d? ?%)"
    )
    .is_match(text)
}

/// The status in a closing `(deferred)` or the like, which even a sentence does not have by chance.
pub fn put_off(title: &str) -> Option<&str> {
    let found = pattern!(
        r"(?i)[(\[](?:(deferred|postponed)(?: (?:to|until) [^()\[\]]*)?|(on hold|future work|out of scope))[)\]]\W*$"
    )
    .captures(title)?;
    Some(found.get(1).or(found.get(2))?.as_str())
}

/// The status of all that stands below a heading such as "Future work" or "Out of scope".
pub fn shelved(heading: &str) -> Option<&'static str> {
    let found = pattern!(
        r"(?i)^\PL*(?:(out[ -]of[ -]scope|not in scope|non-goals|what we.re not doing)|(?:future|deferred|postponed)(?: (?:work|enhancements|improvements|ideas|phases|steps|tasks|items|features))?|on hold|someday|icebox)\W*(?:\([^()]*\))?$"
    )
    .captures(heading)?;
    Some(found.get(1).map_or("future work", |_| "out of scope"))
}
