//! What the log shows of each node, as a Markdown list: checks, reviews, gates, rulings and the merge.

use std::collections::{BTreeSet, HashMap};

use subcrew_analysis::{check_output, text::shorten};
use subcrew_proto::{self as pb, AskKind, Outcome, Settlement, Verdict, Word, event::Kind};

use crate::{
    markdown::plain,
    text::{duration, short},
};

/// Of a review's citations, and of the risks in a diff. `show` has them all.
const LISTED: usize = 8;
const QUOTED_BYTES: usize = 400;

#[derive(Default)]
pub struct Evidence<'a> {
    items: HashMap<&'a str, Vec<String>>,
    classes: HashMap<&'a str, BTreeSet<&'a str>>,
    asks: HashMap<&'a str, &'a pb::AskOpened>,
}

fn quoted(text: &str) -> String {
    plain(&shorten(text.trim(), QUOTED_BYTES))
}

fn with_details(mut item: String, details: impl ExactSizeIterator<Item = String>) -> String {
    let more = details.len().saturating_sub(LISTED);
    let more = (more > 0).then(|| format!("and {more} more"));
    for detail in details.take(LISTED).chain(more) {
        item += &format!("\n  - {detail}");
    }
    item
}

/// A reviewer's words, each as a detail of `item`. As code they need no escapes, and stay text.
fn with_words(mut item: String, all: impl Iterator<Item = String>) -> String {
    for words in all {
        let longest = words.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let shown = |line: &str| line.replace(|c: char| c.is_control() && c != '\t', " ");
        item += &match words.lines().map(shown).collect::<Vec<_>>()[..] {
            [ref line] => {
                let (ticks, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
                format!("\n  - {ticks}{gap}{line}{gap}{ticks}")
            }
            ref lines => {
                let fence = "`".repeat(longest.max(2) + 1);
                format!("\n  - {fence}\n    {}\n    {fence}", lines.join("\n    "))
            }
        };
    }
    item
}

fn risk(risk: &pb::Risk) -> String {
    quoted(&format!("{} {}", risk.class, risk.path)) + ": " + &quoted(&risk.why)
}

fn check(result: &pb::CheckResult) -> String {
    match result.passed {
        true => format!("passed in {}", duration(result.duration_ms.into())),
        false => format!("failed ({})", quoted(&result.ending)),
    }
}

/// Names the flake by the errors in its output, which usually name the test.
fn flake(flake: &pb::CheckFlaked) -> String {
    let endings: Vec<_> = flake.failures.iter().map(check).collect();
    let item = format!(
        "**A flake:** the check of `{}` {}, and then passed on the same code",
        short(&flake.commit),
        endings.join(", ")
    );
    let errors: BTreeSet<_> = flake
        .failures
        .iter()
        .flat_map(|failure| check_output::errors(&failure.excerpt))
        .collect();
    with_details(item, errors.iter().map(|line| quoted(line)))
}

fn review(review: &pb::ReviewFinished) -> String {
    let cited = review
        .citations
        .iter()
        .filter(|cited| cited.exists && !cited.unread);
    let places: BTreeSet<_> = cited.map(|cited| (&cited.path, cited.first)).collect();
    let places = places
        .iter()
        .take(LISTED)
        .map(|(path, line)| format!("{}:{line}", quoted(path)));
    let verdict = match (review.verdict(), places.collect::<Vec<_>>().join(", ")) {
        _ if !review.void_reason.is_empty() => {
            format!("did not count ({})", quoted(&review.void_reason))
        }
        (Verdict::Approve, places) if places.is_empty() => "approved".into(),
        (Verdict::Approve, places) => format!("approved, citing {places}"),
        (Verdict::Escalate, _) => "escalated".into(),
        (Verdict::Reject | Verdict::Unspecified, _) => "rejected".into(),
    };
    let (kind, commit) = (review.kind().word(), short(&review.commit));
    with_words(
        format!("The {kind} review of `{commit}`: {verdict}"),
        review.findings.iter().map(pb::Finding::line),
    )
}

impl<'a> Evidence<'a> {
    pub fn of(events: &'a [pb::LoggedEvent]) -> Self {
        let mut evidence = Self::default();
        for logged in events {
            if let Some(pb::Event {
                run,
                node,
                kind: Some(kind),
            }) = &logged.event
            {
                if let Kind::AskOpened(ask) = kind {
                    evidence.asks.insert(node, ask);
                }
                let ask = evidence.asks.get(node.as_str()).copied();
                let about = ask.map_or(node, |ask| &ask.about);
                let classes = classes(kind).into_iter().map(String::as_str);
                evidence.classes.entry(about).or_default().extend(classes);
                let actor = plain(&logged.actor);
                let item = match ask {
                    Some(ask) => of_ask(ask, kind, &actor),
                    // The run's own event says that.
                    None if matches!(kind, Kind::NodeReopened(_)) && node == run => None,
                    None => of_node(kind, &actor),
                };
                evidence.items.entry(about).or_default().extend(item);
            }
        }
        evidence
    }

    /// Empty, or a list with a blank line before it.
    pub fn list(&self, node: &str) -> String {
        let items = self.items.get(node).into_iter().flatten();
        match items.map(|item| format!("- {item}\n")).collect::<String>() {
            list if list.is_empty() => list,
            list => format!("\n{list}"),
        }
    }

    /// The risk classes that a node has shown, whether they held it up or were lifted beforehand.
    pub fn gates(&self, node: &str) -> String {
        let classes = self.classes.get(node).into_iter().flatten();
        classes.copied().collect::<Vec<_>>().join(", ")
    }
}

fn classes(kind: &Kind) -> Vec<&String> {
    match kind {
        Kind::NodeCreated(created) => created.risks.iter().collect(),
        Kind::NodeAdopted(adopted) => adopted.risks.iter().collect(),
        Kind::WorkSubmitted(work) => work.risks.iter().map(|risk| &risk.class).collect(),
        Kind::RisksRaised(raised) => raised.risks.iter().map(|risk| &risk.class).collect(),
        Kind::ReviewFinished(review) => review
            .risks
            .iter()
            .chain(&review.gate)
            .map(|risk| &risk.class)
            .collect(),
        _ => Vec::new(),
    }
}

fn of_ask(ask: &pb::AskOpened, kind: &Kind, actor: &str) -> Option<String> {
    let classes = plain(&ask.risks.join(", "));
    let Kind::AskSettled(settled) = kind else {
        let is_gate = matches!(kind, Kind::AskOpened(_)) && ask.kind() == AskKind::Gate;
        return is_gate.then(|| format!("Stopped at a gate: {classes}"));
    };
    let verb = match (ask.kind(), settled.settlement()) {
        (AskKind::Plan, Settlement::Approve) => return None,
        (AskKind::Gate, Settlement::Approve) => {
            return Some(format!("Gate lifted by {actor}: {classes}"));
        }
        (_, Settlement::Approve) => "Approved",
        (_, Settlement::Answer) => "Answered",
        (_, Settlement::Deny | Settlement::Unspecified) => "Denied",
    };
    let question = quoted(ask.question.trim().lines().next().unwrap_or_default());
    let text = Some(quoted(&settled.text)).filter(|text| !text.is_empty());
    Some(with_details(
        format!("{verb} by {actor}: {question}"),
        text.into_iter(),
    ))
}

fn of_node(kind: &Kind, actor: &str) -> Option<String> {
    Some(match kind {
        Kind::RunStarted(started) => match started.config.as_ref()?.check.as_str() {
            "" => "The project has no check".into(),
            check => format!("The check: {}", quoted(check)),
        },
        Kind::PlanAccepted(accepted) if accepted.seen => {
            format!("The plan, with the risks that it showed, was approved by {actor}")
        }
        Kind::PlanAccepted(_) => "The plan was accepted unseen, which lifts no gate".into(),
        Kind::RisksAllowed(allowed) => format!(
            "Allowed for the whole run by {actor}: {}",
            plain(&allowed.classes.join(", "))
        ),
        Kind::NodeCreated(created) if created.origin() == pb::Origin::Revision => {
            format!("Added by {actor}")
        }
        Kind::NodeCreated(created) => {
            let merge =
                Some(&created.progress.as_ref()?.merge).filter(|merge| !merge.is_empty())?;
            format!(
                "Merged as {} before the hand-over; its reviews are in the other installation's log",
                plain(short(merge))
            )
        }
        Kind::RoundStarted(started) => format!("**Fix {}**", started.round),
        Kind::WorkSubmitted(work) if !work.risks.is_empty() => with_details(
            format!("Risks in `{}`", short(&work.commit)),
            work.risks.iter().map(risk),
        ),
        Kind::RisksRaised(raised) => {
            let said = |risk: &pb::Risk| format!("{}: {}", risk.class, risk.why);
            with_words("Risks raised".into(), raised.risks.iter().map(said))
        }
        Kind::CheckFinished(finished) => {
            let result = match &finished.result {
                _ if finished.reused => "the same tree had passed".into(),
                result => check(result.as_ref()?),
            };
            let facts = crate::evidence::in_event(kind).map(crate::evidence::lines);
            with_details(
                format!("The check of `{}`: {result}", short(&finished.commit)),
                facts.unwrap_or_default().iter().map(|it| plain(&it.text)),
            )
        }
        Kind::CheckFlaked(flaked) => flake(flaked),
        Kind::BaseCheckAbandoned(_) => "The base could not be checked".into(),
        Kind::NoChangeConfirmed(_) => "It needed no change, so nothing was merged".into(),
        Kind::ReviewFinished(finished) => review(finished),
        Kind::MergeFailed(failed) => match &failed.check {
            Some(result) => format!("The check of the merge: {}", check(result)),
            None => format!(
                "The merge had conflicts in {}",
                quoted(&failed.conflicts.join(", "))
            ),
        },
        Kind::MergeAccepted(merge) => {
            let checked = match (&merge.check, merge.checked_with.as_str()) {
                (Some(result), _) => format!("; its check {}", check(result)),
                (None, "") => String::new(),
                (None, last) => format!(", and checked as part of `{}`", short(last)),
            };
            format!("Merged as `{}`{checked}", short(&merge.commit))
        }
        Kind::RulingGiven(given) => {
            let what = if given.by_agent { "Advice" } else { "A ruling" };
            format!("{what} by {actor}: {}", quoted(&given.text))
        }
        Kind::ConfigChanged(changed) if changed.new_check => {
            format!(
                "The check from now on, set by {actor}: {}",
                quoted(&changed.config.as_ref()?.check)
            )
        }
        Kind::RunAmended(amended) => {
            let pb::Amendment { tasks, settings } = amended.amendment.as_ref()?;
            let tasks = tasks
                .iter()
                .map(|it| format!("task {}: {}", it.key, it.kind().word()));
            let changes = Vec::from_iter(tasks.chain(settings.iter().map(|it| it.name.clone())));
            with_details(
                format!("Amended by {actor}"),
                changes.iter().map(|it| quoted(it)),
            )
        }
        Kind::ImplementerReplied(replied) if !replied.by_person.is_empty() => {
            let commit = short(&replied.work.as_ref()?.commit);
            format!(
                "`{commit}` was written by hand, by {}",
                plain(&replied.by_person)
            )
        }
        Kind::BaseSynced(synced) => {
            let checked = synced
                .check
                .iter()
                .map(|it| format!("; its check {}", check(it)));
            let (base, commit) = (short(&synced.base), short(&synced.commit));
            format!(
                "The head is `{commit}`, on the base `{base}`{}",
                String::from_iter(checked)
            )
        }
        Kind::RunReopened(_) => format!("Opened again by {actor}"),
        Kind::NodeReopened(_) => format!("Started afresh by {actor}"),
        Kind::NodeClosed(closed)
            if closed.outcome() != Outcome::Success && !closed.reason.is_empty() =>
        {
            format!(
                "Closed ({}): {}",
                closed.outcome().word(),
                quoted(&closed.reason)
            )
        }
        _ => return None,
    })
}
