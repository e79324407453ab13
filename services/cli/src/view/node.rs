//! A node's whole story, as `show` tells it.

use std::collections::HashMap;

use subcrew_proto::{self as pb, Verdict, Word, event::Kind};
use subcrew_view::{
    event::{check_in, tell},
    evidence,
    usage::spending,
};

use super::{counted, duration, short, status::state};
use crate::terminal::{Page, Tone};

/// The end of a red check's output.
const OUTPUT_LINES: usize = 60;

/// Texts from the object store, by name.
#[derive(Default)]
pub struct Blobs(pub HashMap<String, String>);

impl Blobs {
    /// The blobs that the story shows, each with how many of its last bytes it needs.
    pub fn wanted(events: &[pb::LoggedEvent]) -> Vec<(&str, usize)> {
        let brief = brief(events).map(|(blob, _)| blob);
        let diff = latest_work(events).map(|work| work.diff_blob.as_str());
        let whole = brief.into_iter().chain(diff).map(|name| (name, usize::MAX));
        let checks = kinds(events).filter_map(check_in).map(|(_, check)| check);
        let red = checks.filter(|check| !check.passed);
        let trials = kinds(events).filter_map(|kind| evidence::in_event(kind)?.old_tests.as_ref());
        let failed = trials.filter(|it| !it.passed).map(|it| &it.output_blob);
        let outputs = red.map(|check| &check.output_blob).chain(failed);
        let all = whole.chain(outputs.map(|name| (name.as_str(), 32 << 10)));
        all.filter(|(name, _)| !name.is_empty()).collect()
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|text| text.trim_end())
    }
}

fn kinds(events: &[pb::LoggedEvent]) -> impl DoubleEndedIterator<Item = &Kind> {
    events
        .iter()
        .filter_map(|e| e.event.as_ref()?.kind.as_ref())
}

/// The brief's blob and the node's body, as last amended. Its own creation comes before that of any ask about it.
fn brief(events: &[pb::LoggedEvent]) -> Option<(&str, &str)> {
    kinds(events).fold(None, |earlier, kind| match kind {
        Kind::NodeCreated(it) if earlier.is_none() => Some((&it.brief_blob, &it.body)),
        Kind::TaskAmended(it) => Some((&it.brief_blob, &it.body)),
        _ => earlier,
    })
}

fn latest_work(events: &[pb::LoggedEvent]) -> Option<&pb::Work> {
    kinds(events).rev().find_map(|kind| match kind {
        Kind::ImplementerReplied(replied) => replied.work.as_ref(),
        _ => None,
    })
}

pub fn node(node: &pb::Node, events: &[pb::LoggedEvent], blobs: &Blobs) -> Page {
    let mut page = Page::new();
    match node.key.as_str() {
        "" => page.line(Tone::Strong, &node.title),
        key => page.line(Tone::Strong, format!("Task {key}: {}", node.title)),
    };
    let is_root = node.id == node.run;
    let place = match node.run.as_str() {
        "" => format!("Node {}, in no run", node.id),
        run if is_root => format!("Run {run}"),
        run => format!("Node {} of run {run}", node.id),
    };
    page.span(Tone::Plain, place);
    if node.stage() != pb::Stage::Unspecified {
        let (tone, word) = state(node);
        page.span(Tone::Plain, ": ").span(tone, word);
    }
    let fixes = (node.rounds > 0).then(|| format!("fixes: {}", node.rounds));
    for fact in fixes.into_iter().chain(spending(node.usage)) {
        page.span(Tone::Plain, format!(", {fact}"));
    }
    page.blank().block(0, &node.detail);

    let brief = brief(events).map(|(blob, body)| blobs.text(blob).unwrap_or(body));
    if let Some(brief) = brief.filter(|brief| !brief.is_empty()) {
        let head = if is_root { "Goal" } else { "Brief" };
        page.blank().line(Tone::Strong, head).block(2, brief);
    }
    let mut history = History {
        page: Page::new(),
        node,
        blobs,
        claim: None,
        round: 0,
    };
    events.iter().for_each(|logged| history.tell(logged));
    if !history.page.is_empty() {
        page.blank()
            .line(Tone::Strong, "History")
            .append(history.page);
    }
    if let Some(work) = latest_work(events) {
        let diff = blobs.text(&work.diff_blob).filter(|diff| !diff.is_empty());
        page.blank()
            .line(Tone::Strong, format!("Diff at {}", short(&work.commit)))
            .toned_block(0, diff.unwrap_or("(no change)"), diff_tone);
    }
    page
}

fn diff_tone(line: &str) -> Tone {
    match line.as_bytes().first() {
        Some(b'+') => Tone::Good,
        Some(b'-') => Tone::Bad,
        Some(b'@') => Tone::Command,
        _ => Tone::Plain,
    }
}

struct History<'a> {
    page: Page,
    node: &'a pb::Node,
    blobs: &'a Blobs,
    /// The job under way.
    claim: Option<&'a pb::JobClaimed>,
    round: u32,
}

impl<'a> History<'a> {
    fn entry(&mut self, tone: Tone, line: impl AsRef<str>, text: &str) {
        let line = format!("  {}", line.as_ref());
        self.page.line(tone, line).block(6, text.trim_end());
    }

    fn tell(&mut self, logged: &'a pb::LoggedEvent) {
        let Some(event) = &logged.event else { return };
        let Some(kind) = &event.kind else { return };
        if let Some((name, result)) = check_in(kind) {
            self.check(&name, result);
        }
        match kind {
            Kind::StageEntered(entered) => self.round = entered.round,
            Kind::JobClaimed(claim) => {
                if let Some(lost) = self.claim.replace(claim) {
                    self.turn(lost, "lost with its worker".into());
                }
            }
            Kind::JobEnded(ended) => self.job_ended(ended),
            Kind::ImplementerReplied(replied) if replied.by_person.is_empty() => {
                let commit = replied.work.as_ref().map_or("", |work| short(&work.commit));
                self.entry(
                    Tone::Plain,
                    format!("  reply, at {commit}:"),
                    &replied.reply,
                );
            }
            Kind::CheckFinished(finished) => {
                let name = format!("check of {}", short(&finished.commit));
                if finished.reused {
                    self.entry(Tone::Good, format!("{name}: this tree had passed"), "");
                } else if finished.result.is_none() {
                    self.entry(Tone::Faint, format!("{name}: the project has none"), "");
                }
                for fact in evidence::in_event(kind)
                    .into_iter()
                    .flat_map(evidence::lines)
                {
                    self.fact(&fact);
                }
            }
            Kind::CheckRepeated(_) | Kind::RetryScheduled(_) => {}
            Kind::ReviewFinished(review) => self.review(review),
            Kind::Consulted(consulted) => self.consulted(consulted),
            Kind::JoinStarted(_) => self.entry(Tone::Plain, "nothing was left to change", ""),
            Kind::PlanAccepted(accepted) if !accepted.seen => {
                self.entry(Tone::Plain, "the plan was accepted unseen", "");
            }
            Kind::ReportDelivered(delivered) => {
                self.entry(Tone::Good, "report:", &delivered.report)
            }
            Kind::AskOpened(ask) => {
                let line = format!("ask {} ({}):", event.node, ask.kind().word());
                self.entry(Tone::Warning, line, &ask.question);
            }
            Kind::WorkSubmitted(work) => {
                for risk in &work.risks {
                    let line = format!("risk ({}) in {}: {}", risk.class, risk.path, risk.why);
                    self.entry(Tone::Warning, line, "");
                }
            }
            Kind::NodeClosed(closed) if event.node == self.node.id => {
                let line = format!("closed: {}", closed.outcome().word());
                self.entry(Tone::Plain, line, &closed.reason);
            }
            // An ask about the node closes too, which its settlement has said.
            Kind::NodeClosed(_) => {}
            _ => {
                if let Some(news) = tell(logged, event) {
                    self.entry(news.tone.into(), news.line, &news.more);
                }
            }
        }
    }

    fn job_ended(&mut self, ended: &pb::JobEnded) {
        if let Some(claim) = self.claim.take() {
            let time = ended.usage.map(|usage| duration(usage.duration_ms as i64));
            let called_off = ended.cancelled.then(|| "cancelled".into());
            let queued = (ended.queued_ms >= 1000)
                .then(|| format!("after {} in the queue", duration(ended.queued_ms as i64)));
            let facts = called_off
                .into_iter()
                .chain(time)
                .chain(queued)
                .chain(spending(ended.usage));
            self.turn(claim, facts.collect::<Vec<_>>().join(", "));
        }
        if let Some(setback) = &ended.setback {
            let line = format!("{}:", subcrew_view::event::setback(setback.kind()));
            self.entry(Tone::Warning, line, &setback.words);
        }
    }

    /// Other jobs than agents' turns are told by their results.
    fn turn(&mut self, claim: &pb::JobClaimed, facts: String) {
        if claim.role() == pb::Role::Unspecified {
            return;
        }
        let line = format!(
            "{} turn, round {}: {facts}",
            claim.role().word(),
            self.round
        );
        self.entry(Tone::Command, line.trim_end_matches([':', ' ']), "");
        if claim.role() == pb::Role::Implementer {
            let pb::Node { run, id, .. } = self.node;
            let line = format!("  transit ref: refs/subcrew/{run}/{id}/{}", claim.lease);
            self.entry(Tone::Faint, line, "");
        }
    }

    fn check(&mut self, name: &str, result: &pb::CheckResult) {
        let time = duration(result.duration_ms.into());
        if result.passed {
            return self.entry(Tone::Good, format!("{name}: passed in {time}"), "");
        }
        let output = self.blobs.text(&result.output_blob).unwrap_or_default();
        let lines: Vec<_> = output.lines().collect();
        let left_out = lines.len().saturating_sub(OUTPUT_LINES);
        let cut = if left_out > 0 {
            "; its output ends:"
        } else {
            ""
        };
        let line = format!("{name}: failed in {time} ({}){cut}", result.ending);
        self.entry(Tone::Bad, line, &lines[left_out..].join("\n"));
    }

    fn fact(&mut self, fact: &pb::EvidenceLine) {
        let output = self.blobs.text(&fact.output_blob).filter(|_| fact.bad);
        let lines = Vec::from_iter(output.unwrap_or_default().lines());
        let end = lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n");
        let tone = if fact.bad { Tone::Warning } else { Tone::Plain };
        self.entry(tone, format!("  evidence: {}", fact.text), &end);
    }

    fn consulted(&mut self, consulted: &pb::Consulted) {
        let found = consulted.citations.iter().filter(|cited| cited.exists);
        let (tone, line) = match found.count() {
            _ if consulted.advice() == pb::Advice::Unusable => (
                Tone::Warning,
                format!("  reply, not used, as {}:", consulted.fault),
            ),
            0 => (Tone::Plain, "  reply:".into()),
            count => {
                let citations = counted(count, "citation");
                (
                    Tone::Plain,
                    format!("  reply, with {citations} found in the commit:"),
                )
            }
        };
        self.entry(tone, line, &consulted.reply);
    }

    fn review(&mut self, review: &pb::ReviewFinished) {
        let (kind, commit) = (review.kind().word(), short(&review.commit));
        let (tone, verdict) = match (review.void_reason.as_str(), review.verdict()) {
            ("", Verdict::Approve) => (Tone::Good, Verdict::Approve.word()),
            ("", verdict) => (Tone::Bad, verdict.word()),
            (why, _) => (Tone::Warning, format!("does not count: {why}")),
        };
        let line = format!("{kind} review of {commit}: {verdict}");
        self.entry(tone, line, &review.reply);
    }
}
