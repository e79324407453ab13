//! A node's page: its brief, its work commit by commit, its checks, and what happened to it.

use serde::Serialize;
use subcrew_proto::{
    self as pb, Flow, JobKind, Lens, Outcome, Severity, Tone, Verdict, Word, event::Kind,
};

use super::{
    offer::{self, Action, Offer},
    tone,
};
use crate::{
    event::{self, check_in},
    node::label,
    text::{capital, duration, short},
};

#[derive(Serialize)]
pub struct Story {
    run: String,
    offers: Vec<Offer>,
    /// What a remark on a line of its diff becomes: a ruling while it is open, and a revision once it is merged.
    remark: Option<Offer>,
    /// The stages of a change to code, each with its tone once it is reached.
    way: Vec<(String, &'static str, bool)>,
    after: Vec<String>,
    before: Vec<String>,
    files: Vec<String>,
    checks: Vec<Line>,
    evidence: Vec<Line>,
    history: Vec<Line>,
}

#[derive(Default, Serialize)]
struct Line {
    title: String,
    result: String,
    tone: &'static str,
    time_ms: i64,
    text: String,
    output_blob: String,
}

/// `events` are the node's and its asks'.
pub fn of(run: &pb::Run, node: &pb::Node, events: &[pb::LoggedEvent]) -> Story {
    let task = run.tasks.iter().find(|task| task.id == node.id);
    let offers = task.map(|it| offer::for_task(run, it)).unwrap_or_default();
    let is_in_the_branch =
        node.outcome() == Outcome::Success || matches!(node.flow(), Flow::Join | Flow::FinalReview);
    let tell = offers.iter().find(|it| it.action == Action::Tell).cloned();
    let dependents = run
        .tasks
        .iter()
        .filter(|it| it.blocked_by.contains(&node.id));
    let news = |logged: &pb::LoggedEvent| {
        let news = event::tell(logged, logged.event.as_ref()?)?;
        Some(Line {
            title: news.line,
            tone: tone(news.tone),
            time_ms: logged.time_ms,
            text: news.more,
            ..Default::default()
        })
    };
    Story {
        run: run.id.clone(),
        remark: if is_in_the_branch {
            offer::revise(run)
        } else {
            tell
        },
        offers,
        way: way(run, node),
        after: node.blocked_by.clone(),
        before: dependents.map(|it| it.id.clone()).collect(),
        files: node.files.clone(),
        checks: event::each(events)
            .rev()
            .filter_map(|it| check(it.0.time_ms, it.2))
            .collect(),
        evidence: crate::node::view(node)
            .evidence
            .into_iter()
            .map(evidence)
            .collect(),
        history: events.iter().rev().filter_map(news).collect(),
    }
}

fn evidence(line: pb::EvidenceLine) -> Line {
    Line {
        title: line.text,
        tone: tone(if line.bad { Tone::Warn } else { Tone::Idle }),
        output_blob: line.output_blob,
        ..Default::default()
    }
}

fn way(run: &pb::Run, node: &pb::Node) -> Vec<(String, &'static str, bool)> {
    let reached = match node.outcome() {
        _ if node.flow() != Flow::Code || node.no_change => None,
        Outcome::Success => Some(run.stages.len()),
        _ => run.stages().position(|it| it == node.stage()),
    };
    let step = |(place, stage)| {
        let shade = match Some(place).cmp(&reached) {
            std::cmp::Ordering::Less => tone(Tone::Good),
            std::cmp::Ordering::Equal => tone(crate::node::view(node).tone()),
            std::cmp::Ordering::Greater => "",
        };
        (capital(&label(stage)), shade, Some(place) == reached)
    };
    let steps = run.stages().enumerate().filter(|_| reached.is_some());
    steps.map(step).collect()
}

fn check(time_ms: i64, kind: &Kind) -> Option<Line> {
    let line = |title: String, result: String, shade| Line {
        title: capital(&title),
        result,
        tone: tone(shade),
        time_ms,
        ..Default::default()
    };
    if let Some((title, it)) = check_in(kind) {
        let time = duration(it.duration_ms.into());
        let line = match it.passed {
            true => line(title, format!("passed in {time}"), Tone::Good),
            false => line(
                title,
                format!("failed ({}) in {time}", it.ending),
                Tone::Bad,
            ),
        };
        let output_blob = it.output_blob.clone();
        return Some(Line {
            output_blob,
            ..line
        });
    }
    Some(match kind {
        Kind::CheckFinished(it) => {
            let why = if it.reused {
                "this tree had passed before"
            } else {
                "the project has no check"
            };
            line(
                format!("check of {}", short(&it.commit)),
                why.into(),
                Tone::Idle,
            )
        }
        Kind::MergeFailed(it) => {
            let conflicts = format!("conflicts in {}", it.conflicts.join(", "));
            line(
                format!("merge into {}", short(&it.head)),
                conflicts,
                Tone::Bad,
            )
        }
        Kind::MergeAccepted(it) => {
            let why = match it.checked_with.as_str() {
                "" => "needed no check".into(),
                last => format!("checked as part of {}", short(last)),
            };
            line(format!("merge {}", short(&it.commit)), why, Tone::Idle)
        }
        _ => return None,
    })
}

/// The blob of the node's brief, or else its text, as last changed.
pub fn brief<'a>(node: &str, events: &'a [pb::LoggedEvent]) -> (&'a str, &'a str) {
    let own = event::each(events).filter(|it| it.1 == node);
    own.fold(("", ""), |earlier, (.., kind)| match kind {
        Kind::NodeCreated(it) => (&it.brief_blob, &it.body),
        Kind::TaskAmended(it) => (&it.brief_blob, &it.body),
        Kind::NodeEdited(it) => (earlier.0, &it.body),
        _ => earlier,
    })
}

/// One commit of a node's work, or one that it has reviewed. A report is a version with no commit.
#[derive(Default)]
pub struct Version<'a> {
    pub commit: &'a str,
    pub label: String,
    pub diff_blob: &'a str,
    pub reply: &'a str,
    pub reviews: Vec<Review<'a>>,
}

pub struct Review<'a> {
    pub by: String,
    pub verdict: String,
    pub tone: &'static str,
    pub reply: &'a str,
    pub findings: Vec<Finding<'a>>,
}

#[derive(Clone, Serialize)]
pub struct Finding<'a> {
    severity: String,
    tone: &'static str,
    by: String,
    pub text: &'a str,
    /// Its review does not count.
    pub void: bool,
}

/// `events` are the node's own and, for the final review, those of its lenses, in the order of the log.
pub fn versions(events: &[pb::LoggedEvent]) -> Vec<Version<'_>> {
    let (mut versions, mut round, mut is_retried) = (Vec::<Version>::new(), 0, false);
    for (_, _, kind) in event::each(events) {
        let (commit, label) = match kind {
            Kind::ImplementerReplied(pb::ImplementerReplied { work: Some(it), .. }) => {
                match round {
                    0 if is_retried => (it.commit.as_str(), "Afresh".into()),
                    0 => (it.commit.as_str(), "First try".into()),
                    round => (it.commit.as_str(), format!("Fix {round}")),
                }
            }
            Kind::ReviewFinished(it) => (it.commit.as_str(), "At".into()),
            Kind::Consulted(it) if it.kind() != JobKind::Answer => ("", "Report".into()),
            Kind::StageEntered(it) => {
                round = it.round;
                continue;
            }
            Kind::NodeReopened(_) => {
                is_retried = true;
                continue;
            }
            _ => continue,
        };
        let known = versions.iter().position(|it| it.commit == commit);
        let new = || Version {
            commit,
            label,
            ..Default::default()
        };
        let mut version = known.map_or_else(new, |place| versions.remove(place));
        match kind {
            Kind::ImplementerReplied(it) => {
                version.reply = &it.reply;
                version.diff_blob = it.work.as_ref().map_or("", |work| &work.diff_blob);
            }
            Kind::Consulted(it) => version.reply = &it.reply,
            Kind::ReviewFinished(it) => {
                if version.diff_blob.is_empty() {
                    version.diff_blob = &it.diff_blob;
                }
                version.reviews.push(review(it));
            }
            _ => {}
        }
        versions.push(version);
    }
    versions
}

fn review(review: &pb::ReviewFinished) -> Review<'_> {
    let mut by = format!("{} review", capital(&review.kind().word()));
    match review.lens() {
        _ if review.merged => by += ", all lenses together",
        Lens::Unspecified => {}
        lens => by += &format!(" of {}", lens.word()),
    }
    let void = !review.void_reason.is_empty();
    let (verdict, shade) = match review.verdict() {
        _ if void => (
            format!("does not count: {}", review.void_reason),
            Tone::Idle,
        ),
        Verdict::Approve => ("approves".into(), Tone::Good),
        Verdict::Escalate => ("wants a person to decide".into(), Tone::Warn),
        Verdict::Reject | Verdict::Unspecified => ("rejects".into(), Tone::Bad),
    };
    let mut findings = Vec::new();
    // A merged review only repeats its lenses' findings.
    for finding in review.findings.iter().filter(|_| !review.merged) {
        findings.push(Finding {
            severity: capital(&finding.severity().word()),
            tone: tone(match finding.severity() {
                _ if void => Tone::Idle,
                Severity::Low | Severity::Unspecified => Tone::Idle,
                Severity::Medium => Tone::Warn,
                Severity::High | Severity::Critical => Tone::Bad,
            }),
            by: if void {
                format!("{by}, which does not count")
            } else {
                by.clone()
            },
            text: &finding.text,
            void,
        });
    }
    Review {
        by,
        verdict,
        tone: tone(shade),
        reply: &review.reply,
        findings,
    }
}
