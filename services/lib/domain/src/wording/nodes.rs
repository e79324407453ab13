//! The titles and bodies of the nodes that a run adds, and briefs for those made by hand.

use subcrew_analysis::{
    packet::QUOTE_BYTES,
    text::{one_line, paragraphs, shorten},
};
use subcrew_proto::{self as pb, Outcome, Word};

use super::name;
use crate::{Board, board::Node};

const OVERVIEW_BYTES: usize = 100_000;

pub(super) fn node(title: String, body: String) -> pb::NodeCreated {
    pb::NodeCreated {
        title,
        body,
        ..Default::default()
    }
}

pub fn final_review(overview: &str) -> pb::NodeCreated {
    let body = format!(
        "{overview}Review the whole change, from the run's base to its head.\n\n\
         **Acceptance:**\n- The tasks together do what the plan set out to do.\n\
         - No finding is above LOW.\n"
    );
    node("Final review".into(), body)
}

/// Its brief is that of the final review.
pub fn lens(review: &Node, lens: pb::Lens) -> pb::NodeCreated {
    pb::NodeCreated {
        lens: lens.into(),
        brief_blob: review.spec.brief_blob.clone(),
        ..node(
            format!("Final review: {}", lens.word()),
            review.spec.body.clone(),
        )
    }
}

/// A graph that was built by hand, for its final review.
pub fn overview(root: &Node, nodes: &[&Node]) -> String {
    let section = |level, node: &Node| {
        format!(
            "{level} {}\n\n{}\n\n",
            one_line(&node.spec.title),
            node.spec.body.trim()
        )
    };
    let tasks = nodes.iter().filter(|node| {
        let divided = node.outcome == Some(Outcome::Expanded) && !node.is_done();
        (divided || !node.is_closed()) && !node.is_ask()
    });
    let tasks: String = tasks.map(|node| section("##", node)).collect();
    shorten(&(section("#", root) + &tasks), OVERVIEW_BYTES) + "\n\n"
}

/// A planned node's text is its brief. One that was made by hand needs its surroundings too.
pub fn brief(board: &Board, node: &Node) -> String {
    let spec = &node.spec;
    if !node.is_hand_made() {
        return spec.body.clone();
    }
    let mut brief = format!("# {}\n\n{}\n", one_line(&spec.title), spec.body.trim());
    if !node.posted.is_empty() {
        brief += &format!("\n## What was posted about it\n\n{}\n", node.posted);
    }
    if !spec.files.is_empty() {
        brief += &format!(
            "\n## The files that it owns\n\n- {}\n",
            spec.files.join("\n- ")
        );
    }
    if board.joins(node) {
        brief += "\nThis task joins the work of others, which is already in place. Change only what is \
                  needed for the acceptance criteria to hold. If they hold as it is, change nothing.\n";
    }
    let root = board.root_of(node.id);
    let whole = node.edges.parent.filter(|&id| id != root.id);
    if let Some(whole) = whole.map(|id| &board.node(id).spec) {
        let bearing = match node.is_synth() {
            true => "Its acceptance criteria must hold too, once this task is done.",
            false => {
                "Its constraints, names and interfaces bind this part. The rest of what it asks for \
                 belongs to the other parts."
            }
        };
        let (title, body) = (one_line(&whole.title), whole.body.trim());
        brief += &format!(
            "\n## The task that this one is a part of\n\n{bearing}\n\n<whole>\n{title}\n\n{body}\n</whole>\n"
        );
    }
    let (title, body) = (one_line(&root.spec.title), root.spec.body.trim());
    brief + &format!("\n## Why it exists\n\nIt is one part of: {title}\n\n{body}\n")
}

pub fn hand_made_question(ask: &Node) -> String {
    let parts = [&*ask.spec.title, ask.spec.body.trim(), &ask.posted];
    shorten(&paragraphs(parts), QUOTE_BYTES)
}

pub fn manual_task(node: &Node, run: &crate::board::Run) -> String {
    let (key, title) = (one_line(&node.spec.key), one_line(&node.spec.title));
    let work = match run.head == run.base {
        true => String::new(),
        false => format!("The work so far is in commit {}.", run.head),
    };
    paragraphs([
        &format!("Task {key} is for a person: {title}"),
        &shorten(node.spec.body.trim(), QUOTE_BYTES),
        &work,
        "Approve once it is done, or answer to tell the tasks that wait for it what came of it.",
    ])
}

/// Its brief is that of the task that was divided.
pub fn join(divided: &Node) -> pb::NodeCreated {
    let (title, text) = (one_line(&divided.spec.title), divided.spec.body.trim());
    let body = format!(
        "# {title}\n\n{text}\n\n**Acceptance:** the parts together meet all of the above.\n"
    );
    pb::NodeCreated {
        brief_blob: divided.spec.brief_blob.clone(),
        phase: divided.spec.phase.clone(),
        path_length: divided.spec.path_length,
        ..node(format!("Join the parts of {}", name(divided)), body)
    }
}

pub fn fix(review: &Node, findings: &str) -> pb::NodeCreated {
    let title = format!("Fix the findings of {}", name(review));
    let body = format!(
        "# {title}\n\n\
         Several tasks were implemented one by one and merged. A reviewer then read the change as a \
         whole, and rejected it:\n\n<review>\n{findings}\n</review>\n\n\
         You may change any file that a finding concerns.\n\n\
         **Acceptance:**\n\
         - Every CRITICAL, HIGH and MEDIUM finding is fixed, with a test where it is about \
         behaviour. LOW ones are optional.\n\
         - Nothing else changes.\n"
    );
    node(title, body)
}

pub fn synthesis(goal: &str) -> pb::NodeCreated {
    let body = format!(
        "Write one report from the researchers' findings on this:\n\n{goal}\n\n\
         **Acceptance:**\n- It answers every research question, and names what is still unknown.\n\
         - Each claim has its citation or URL.\n"
    );
    node("Synthesis of the research".into(), body)
}

pub fn phase_end(phase: &str) -> pb::NodeCreated {
    let named = if phase.is_empty() {
        "the first tasks".into()
    } else {
        one_line(phase)
    };
    let body = format!(
        "Summarise the state of the work at the end of {named}.\n\n\
         **Acceptance:** one paragraph, from which the next phase's agents can go on.\n"
    );
    pb::NodeCreated {
        phase: phase.into(),
        ..node(format!("Summary of {named}"), body)
    }
}
