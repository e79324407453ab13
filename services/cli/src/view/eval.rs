//! What `eval` says before it starts, and its result as a page and as JSON.

use std::time::Duration;

use serde_json::{Value, json};
use subcrew_eval::{Change, Judged, Judging, Known, Outcome, Score, Tally};
use subcrew_proto::{self as pb, Word};
use subcrew_view::usage::{dollars, spending};

use super::{counted, duration, json};
use crate::terminal::{Page, Tone};

const LABELS: &str = "model-labelled";

pub fn outlook(judging: &Judging) -> String {
    let (changes, turns) = (counted(judging.changes(), "change"), 2 * judging.changes());
    let cap = match judging.cap_usd() {
        Some(cap) => format!("It stops at {}.", dollars(cap)),
        None => "No limits.spend_usd caps the cost.".into(),
    };
    format!(
        "Reviewing {changes} takes up to {turns} turns, and one more for each void review. {cap}"
    )
}

pub fn progress(change: &Change, judged: &Judged) -> String {
    format!("{}: {}", change.name, verdict(judged))
}

fn verdict(judged: &Judged) -> String {
    let word = judged.outcome.word().replace('-', " ");
    match judged.objection() {
        Some(review) => format!("{word} by the {} review", review.kind().word()),
        None => word,
    }
}

/// `run` is the past run, if the changes are its commits.
pub fn result(score: &Score, run: Option<&str>, took: Duration) -> (Value, Page) {
    let (mut json, mut page) = match run {
        Some(run) => comparison(score, run),
        None => of_the_set(score),
    };
    for (change, check) in score.red_checks() {
        let line = format!(
            "The check of {} fails here ({}), so no reviewer saw it:",
            change.name, check.ending
        );
        page.line(Tone::Bad, line).block(4, &check.excerpt);
    }
    let (done, took_ms) = (score.changes.len(), took.as_millis() as i64);
    if done < score.planned {
        page.line(
            Tone::Warning,
            format!("Only {done} of {} changes were reviewed.", score.planned),
        );
    }
    page.text(format!(
        "Void reviews: {} of {}",
        score.void_reviews(),
        score.turns()
    ))
    .text(format!(
        "Used: {}; {} in all",
        used(score.usage),
        duration(took_ms)
    ));
    json["planned"] = score.planned.into();
    json["turns"] = score.turns().into();
    json["void_reviews"] = score.void_reviews().into();
    json["usage"] = json::usage(Some(score.usage));
    json["duration_ms"] = took_ms.into();
    json["changes"] = score
        .changes
        .iter()
        .map(|(it, now)| change(it, now))
        .collect();
    (json, page)
}

fn used(usage: pb::Usage) -> String {
    let mut parts = spending(Some(usage));
    parts.extend(usage.cost_usd.is_none().then(|| "no cost reported".into()));
    parts.push(format!(
        "{} of reviewers' time",
        duration(usage.duration_ms as i64)
    ));
    parts.join(", ")
}

fn of_the_set(score: &Score) -> (Value, Page) {
    let (kinds, defects, clean) = (score.kinds(), score.defects(), score.clean());
    let row = |name: &str, it: &Tally| {
        vec![
            name.into(),
            format!("{} of {}", it.stopped, it.changes),
            it.flagged.to_string(),
        ]
    };
    let rows = kinds.iter().map(|(kind, it)| row(kind, it));
    let mut page = Page::listing(
        &["KIND", "STOPPED", "FLAGGED BY EVIDENCE"],
        rows.chain([row("clean", &clean)]),
    );
    for (change, judged) in &score.changes {
        match (&change.known, judged.outcome) {
            (Known::Defect { kind, what }, Outcome::Approved) => {
                page.blank()
                    .line(Tone::Bad, format!("Missed {} ({kind}):", change.name))
                    .block(4, what);
            }
            (Known::Clean, _) if let Some(review) = judged.objection() => {
                page.blank()
                    .line(Tone::Warning, format!("Refused {} (clean):", change.name))
                    .block(4, &reasons(review));
            }
            _ => {}
        }
    }
    page.blank()
        .line(
            Tone::Faint,
            format!(
                "The set is {LABELS}: a model wrote these changes, and said which are defects."
            ),
        )
        .line(
            Tone::Strong,
            format!(
                "Defects stopped: {} of {}",
                defects.stopped, defects.changes
            ),
        )
        .line(
            Tone::Strong,
            format!(
                "Clean changes refused: {} of {}",
                clean.stopped, clean.changes
            ),
        );
    let tally =
        |it: &Tally| json!({"changes": it.changes, "stopped": it.stopped, "flagged": it.flagged});
    let json = json!({
        "labels": LABELS,
        "defects": tally(&defects),
        "kinds": Value::from_iter(kinds.iter().map(|(&kind, it)| (kind, tally(it)))),
        "clean": tally(&clean),
    });
    (json, page)
}

fn comparison(score: &Score, run: &str) -> (Value, Page) {
    let (agree, judged) = score.agreements();
    let cost = |it: &Judged| it.usage.cost_usd.map_or("-".into(), dollars);
    let row = |(change, then, now): (&Change, &Judged, &Judged)| {
        vec![
            change.name.clone(),
            verdict(then),
            verdict(now),
            cost(then),
            cost(now),
        ]
    };
    let mut page = Page::listing(
        &["COMMIT", "THEN", "NOW", "COST THEN", "COST NOW"],
        score.compared().map(row),
    );
    for (change, then, now) in score.compared() {
        let (head, review) = match (then.objection(), now.objection()) {
            (Some(review), None) if now.outcome == Outcome::Approved => {
                ("was stopped then, and is approved now", review)
            }
            (None, Some(review)) => ("was approved then, and is stopped now", review),
            _ => continue,
        };
        page.blank()
            .line(Tone::Warning, format!("{} {head}:", change.name))
            .block(4, &reasons(review));
    }
    page.blank()
        .line(
            Tone::Strong,
            format!(
                "The verdicts agree on {} of {}.",
                agree,
                counted(judged, "commit")
            ),
        )
        .text(format!("Used then: {}", used(score.past_usage())));
    let json = json!({"run": run, "agree": agree, "compared": judged, "past_usage": json::usage(Some(score.past_usage()))});
    (json, page)
}

fn reasons(review: &pb::ReviewFinished) -> String {
    match review.findings.as_slice() {
        [] => review.reply.trim().into(),
        findings => Vec::from_iter(findings.iter().map(pb::Finding::line)).join("\n"),
    }
}

fn change(change: &Change, now: &Judged) -> Value {
    let mut json = judged(now);
    json["name"] = change.name.clone().into();
    match &change.known {
        Known::Clean => json["kind"] = "clean".into(),
        Known::Defect { kind, what } => (json["kind"], json["defect"]) = (json!(kind), json!(what)),
        Known::Reviewed(then) => {
            (json["commit"], json["then"]) = (json!(change.commit), judged(then))
        }
    }
    json
}

fn judged(judged: &Judged) -> Value {
    let review = |it: &pb::ReviewFinished| json!({"review": it.kind().word(), "verdict": it.verdict().word(), "void": json::or_null(&it.void_reason), "reply": it.reply});
    json!({
        "outcome": judged.outcome.word(),
        "evidence": json::evidence(judged.evidence()),
        "reviews": judged.reviews.iter().map(review).collect::<Value>(),
        "usage": json::usage(Some(judged.usage)),
    })
}
