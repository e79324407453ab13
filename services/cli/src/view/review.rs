//! The review of a branch, with each finding under the line that it is about.

use subcrew_client::view::review::{Review, place};
use subcrew_proto::{RunState, Severity, Verdict, Word};

use super::{ask::commands, short};
use crate::terminal::{Page, Tone};

/// `line_at` gives a line of a file in the reviewed commit.
pub fn review(review: &Review, line_at: impl Fn(&str, u32) -> Option<String>) -> Page {
    let (mut page, run) = (Page::new(), &review.run);
    if let Some(check) = review.check.as_ref().filter(|check| !check.passed) {
        page.line(Tone::Bad, format!("The check fails ({}):", check.ending))
            .block(4, &check.excerpt)
            .blank();
    }
    for one in &review.reviews {
        for finding in &one.findings {
            let tone = match finding.severity() {
                Severity::Low => Tone::Warning,
                _ => Tone::Bad,
            };
            if let Some((path, number)) = place(one, finding) {
                page.line(Tone::Strong, format!("{path}:{number}"));
                if let Some(line) = line_at(&path, number) {
                    page.line(Tone::Faint, format!("{number:>6} | {line}"));
                }
            }
            page.toned_block(2, &finding.line(), |_| tone).blank();
        }
        if one.findings.is_empty() && one.verdict() != Verdict::Approve {
            page.line(Tone::Strong, format!("The {} review:", one.kind().word()))
                .block(2, one.reply.trim())
                .blank();
        }
    }
    for fact in review
        .evidence()
        .into_iter()
        .flat_map(subcrew_view::evidence::lines)
    {
        let tone = if fact.bad { Tone::Warning } else { Tone::Plain };
        page.labelled(tone, "Evidence: ", &fact.text);
    }
    for risk in &review.risks {
        let label = format!("Risk ({}): ", risk.class);
        page.labelled(
            Tone::Warning,
            &label,
            format!("{} {}", risk.path, risk.why).trim(),
        );
    }
    let commit = short(&run.reviews);
    match (run.state(), review.reason()) {
        (RunState::Succeeded, _) if review.check.is_none() => page.line(
            Tone::Good,
            format!("Approved: {commit} has passed both reviews. The project has no check."),
        ),
        (RunState::Succeeded, _) => page.line(
            Tone::Good,
            format!("Approved: {commit} has passed the check and both reviews."),
        ),
        (_, Some(reason)) => page.line(Tone::Bad, format!("Rejected {commit}: {reason}.")),
        (_, None) => page.line(Tone::Bad, format!("The review of {commit} was cancelled.")),
    };
    page.append(commands(vec![(
        format!("subcrew show {}/1", run.id),
        "the check's output and the whole reviews",
    )]));
    page
}
