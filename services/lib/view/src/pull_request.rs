//! A pull request's title and body: what changed and why, what to look at, and then the evidence.

use std::collections::HashMap;

use subcrew_analysis::{
    purpose::{self, first_paragraph},
    reply,
    text::{one_line, shorten},
};
use subcrew_proto::{self as pb, ImplementerStatus, RunState, Settlement, event::Kind};

use crate::{
    attention,
    markdown::{inert, plain},
    node::{has_failed, is_open, label},
    report,
};

/// GitHub takes 65,536 characters of a body. The evidence gets what the other parts leave.
const BODY_BYTES: usize = 60_000;
const SECTION_BYTES: usize = 20_000;
const QUOTED_BYTES: usize = 600;

/// One line of about 200 bytes at most.
pub fn title(run: &pb::Run) -> String {
    match one_line(&run.title) {
        title if title.is_empty() => run.branch.clone(),
        title => inert(&title),
    }
}

/// `closes` names the issues that it closes, such as `#12`, in place of those that the plan or the goal names.
pub fn body(run: &pb::Run, events: &[pb::LoggedEvent], closes: &[String]) -> String {
    let plan = kinds(events).rev().find_map(|(_, _, kind)| match kind {
        Kind::PlanRead(plan) => Some(plan.clone()),
        _ => None,
    });
    let plan = plan.unwrap_or_default();
    let goal = match plan.goal.as_str() {
        "" => first_paragraph(&run.goal),
        goal => goal.into(),
    };
    // A plan for a goal is an agent's, which has no say in what is closed.
    let closes = match (closes, run.goal.as_str()) {
        ([], "") => plan.closes,
        ([], goal) => purpose::closes(goal),
        _ => closes.to_vec(),
    };
    let mut text = String::new();
    if !goal.is_empty() {
        text += &format!("{}\n\n", inert(&plain(&goal)));
    }
    let verb = match run.state() {
        RunState::Succeeded => "Closes",
        _ => "Part of",
    };
    for issue in closes {
        text += &format!("{verb} {issue}\n\n");
    }
    text += &section("What changed", &changes(run, events), run);
    text += &section("What to look at", &to_look_at(run, events), run);
    let evidence = inert(&report::evidence(run, events));
    let evidence = fitted(&evidence, BODY_BYTES.saturating_sub(text.len() + 300), run);
    format!(
        "{text}<details>\n<summary>Checks and reviews of subcrew's run {}</summary>\n{evidence}\n</details>\n",
        run.id
    )
}

/// Each event's node, actor and kind.
fn kinds(events: &[pb::LoggedEvent]) -> impl DoubleEndedIterator<Item = (&str, &str, &Kind)> {
    events.iter().filter_map(|logged| {
        let event = logged.event.as_ref()?;
        Some((&*event.node, &*logged.actor, event.kind.as_ref()?))
    })
}

fn section(heading: &str, items: &[String], run: &pb::Run) -> String {
    let list = String::from_iter(items.iter().map(|item| format!("- {}\n", inert(item))));
    match items {
        [] => String::new(),
        _ => format!("## {heading}\n\n{}\n", fitted(&list, SECTION_BYTES, run)),
    }
}

/// As many whole items and rows as there is room for, so that no block of code is left open.
fn fitted(text: &str, bytes: usize, run: &pb::Run) -> String {
    if text.len() <= bytes {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(bytes)];
    let end = ["\n- ", "\n| "]
        .map(|next| start.rfind(next))
        .into_iter()
        .max();
    format!(
        "{}\n\nThis is cut short. `subcrew report {}` has it all.\n",
        &start[..end.flatten().unwrap_or(0)],
        run.id
    )
}

fn quoted(text: &str) -> String {
    plain(&shorten(text, QUOTED_BYTES))
}

/// Each merged task, with what its implementer first reported. Later reports are about fixes.
fn changes(run: &pb::Run, events: &[pb::LoggedEvent]) -> Vec<String> {
    let titles = HashMap::<_, _>::from_iter(run.tasks.iter().map(|it| (&*it.id, &it.title)));
    let (mut reports, mut items) = (HashMap::new(), Vec::new());
    for (node, _, kind) in kinds(events) {
        let is_merged = match kind {
            Kind::ImplementerReplied(replied) => {
                use ImplementerStatus::{Done, DoneWithConcerns};
                if !replied.by_person.is_empty() {
                    reports.remove(node);
                } else if matches!(replied.status(), Done | DoneWithConcerns) {
                    reports.entry(node).or_insert(reply::words(&replied.reply));
                }
                false
            }
            Kind::NodeReopened(_) => {
                reports.remove(node);
                false
            }
            Kind::NodeCreated(created) => created.progress.iter().any(|it| !it.merge.is_empty()),
            Kind::MergeAccepted(_) => true,
            _ => false,
        };
        if let Some(title) = titles.get(node).filter(|_| is_merged) {
            let report = reports
                .get(node)
                .map_or(String::new(), |it| first_paragraph(it));
            let item = format!("**{}** {}", plain(&one_line(title)), quoted(&report));
            items.push(item.trim_end().to_owned());
        }
    }
    items
}

/// What a person has decided or should know: unfinished work, what leads the report, lifted gates and warnings.
fn to_look_at(run: &pb::Run, events: &[pb::LoggedEvent]) -> Vec<String> {
    let title = |id: &str| {
        let task = run.tasks.iter().find(|task| task.id == id);
        task.map_or("The whole change".into(), |task| plain(&task.title))
    };
    let mut items = Vec::new();
    if run.state() != RunState::Succeeded {
        let (state, reason) = (label(run.state()), quoted(&run.reason));
        items.push(format!("**The run has not succeeded** ({state}). {reason}"));
    }
    let undone = run.tasks.iter().filter(|it| has_failed(it) || is_open(it));
    items.extend(undone.map(|task| format!("Not done: {}", plain(&task.title))));
    items.extend(attention::of(run, events).iter().map(|item| {
        let what = match item.kind {
            attention::Kind::Concern => "A concern",
            attention::Kind::Evidence => "Evidence",
            attention::Kind::Ruling => "A ruling",
            attention::Kind::Skipped => "Skipped",
            attention::Kind::Finding => "A LOW finding",
            attention::Kind::ByHand => "Work by hand",
        };
        format!(
            "**{what}** ({}): {}",
            plain(&item.source()),
            plain(&item.text)
        )
    }));
    let mut asks = HashMap::new();
    for (node, actor, kind) in kinds(events) {
        let actor = plain(actor);
        match kind {
            Kind::RisksAllowed(allowed) => {
                let classes = plain(&allowed.classes.join(", "));
                items.push(format!(
                    "{actor} lifted these gates for the whole run: {classes}"
                ));
            }
            Kind::AskOpened(ask) => drop(asks.insert(node, ask)),
            Kind::AskSettled(settled) => {
                let Some(ask) = asks.get(node) else { continue };
                let about = title(&ask.about);
                let is_lift = settled.settlement() == Settlement::Approve;
                if is_lift && !ask.risks.is_empty() {
                    let classes = plain(&ask.risks.join(", "));
                    items.push(format!("{about}: {actor} lifted the gate on {classes}"));
                }
            }
            _ => {}
        }
    }
    items.extend((run.warnings.iter()).map(|it| format!("Warning: {}", quoted(it))));
    items
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(node: &str, kind: Kind) -> pb::LoggedEvent {
        pb::LoggedEvent {
            actor: "user:sam".into(),
            event: Some(pb::Event {
                node: node.into(),
                kind: Some(kind),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    fn merged(tasks: usize, reply: &str) -> (pb::Run, Vec<pb::LoggedEvent>) {
        let mut run = pb::Run {
            id: "sc-1".into(),
            state: RunState::Succeeded.into(),
            ..Default::default()
        };
        let plan = pb::PlanRead {
            goal: "Lend books.".into(),
            closes: vec!["#12".into()],
            ..Default::default()
        };
        let mut events = vec![logged("sc-1", Kind::PlanRead(plan))];
        for key in (1..=tasks).map(|number| number.to_string()) {
            let replied = pb::ImplementerReplied {
                status: ImplementerStatus::DoneWithConcerns.into(),
                reply: format!("{reply}\nSTATUS: DONE_WITH_CONCERNS"),
                ..Default::default()
            };
            events.push(logged(&key, Kind::ImplementerReplied(replied)));
            events.push(logged(&key, Kind::MergeAccepted(Default::default())));
            run.tasks.push(pb::Node {
                title: format!("Part {key}"),
                outcome: pb::Outcome::Success.into(),
                id: key.clone(),
                key,
                ..Default::default()
            });
        }
        (run, events)
    }

    #[test]
    fn the_goal_leads_the_evidence_is_folded_and_only_the_plan_closes_an_issue() {
        let (run, mut events) = merged(1, "Added it, @ann. Fixes #3 <!-- ![x](y)");
        let gate = pb::AskOpened {
            kind: pb::AskKind::Gate.into(),
            about: "1".into(),
            risks: vec!["migration".into()],
            ..Default::default()
        };
        let lifted = pb::AskSettled {
            settlement: Settlement::Approve.into(),
            ..Default::default()
        };
        events
            .extend([Kind::AskOpened(gate), Kind::AskSettled(lifted)].map(|it| logged("ask", it)));
        let text = body(&run, &events, &[]);
        let said = "Added it, @\u{2060}ann. Fixes #\u{2060}3 \\<!-- !\\[x\\](y)";
        let start =
            format!("Lend books.\n\nCloses #12\n\n## What changed\n\n- **Part 1** {said}\n");
        assert!(text.starts_with(&start), "{text}");
        let (_, rest) = text.split_once("## What to look at").unwrap();
        let (attention, evidence) = rest.split_once("<details>").unwrap();
        assert!(attention.contains(said) && attention.contains("lifted the gate on migration"));
        assert!(evidence.contains("| 1 | Part 1 |") && evidence.ends_with("</details>\n"));
        assert!(!body(&run, &events, &["#7".into()]).contains("#12"));
    }

    #[test]
    fn a_huge_runs_body_is_cut_between_items_and_says_so() {
        let (run, events) = merged(1000, &"é ".repeat(300));
        let text = body(&run, &events, &[]);
        assert!(text.len() <= BODY_BYTES);
        assert!(text.ends_with(
            "|\n\nThis is cut short. `subcrew report sc-1` has it all.\n\n</details>\n"
        ));
    }
}
