//! Creating a node, and editing its fields.

use std::collections::BTreeSet;

use subcrew_proto::{self as pb, Outcome, Status, event::Kind};

use super::{links::check_depth, status};
use crate::{
    board::{Activity, Flow, Node, Step},
    draft::{Decided, Draft, USUAL_PRIORITY, invalid, wrong_state},
    graph::protocol::{EXECUTABLE, faults_of, is_binding},
    limits,
};

pub fn create(draft: &mut Draft, create: &pb::CreateNode) -> Decided {
    let priority = match create.priority {
        0 => USUAL_PRIORITY,
        given => given,
    };
    let tags = distinct(create.tags.iter().map(String::as_str).chain([EXECUTABLE]));
    check(&create.title, &tags, priority)?;
    limits::check_room(&draft.board)?;
    let mut run = None;
    if !create.parent.is_empty() {
        let parent = draft.find(&create.parent)?;
        check_depth(draft, &parent, 1)?;
        run = parent.run;
        // What waited for it may have started.
        if run.is_some() && draft.board.lineage(parent.id).any(Node::is_done) {
            return wrong_state(format!(
                "{} is done, and under a run it takes no new children",
                parent.id
            ));
        }
    }
    if let Some(run) = run.map(|run| draft.run_of(run)) {
        let review = run.final_review.map(|id| draft.node(id));
        let reviewing =
            review.is_some_and(|node| !node.is_unstarted() || node.activity != Activity::Idle);
        if run.step != Step::Work || reviewing || run.only_reviews() {
            return wrong_state(format!(
                "run {0} takes new nodes only between its plan's approval and its final review; \
                 after that, `subcrew revise {0} TEXT` adds a task",
                run.id
            ));
        }
    }
    let created = pb::NodeCreated {
        parent: create.parent.clone(),
        title: create.title.clone(),
        body: create.body.clone(),
        tags,
        priority,
        ..Default::default()
    };
    let id = draft.new_node_id();
    draft.record(run, Some(id), Kind::NodeCreated(created))?;
    // One that lacks these tags is still being put together, and is told what it lacks. So is an
    // ask, which is created with a tag that it must lose.
    let node = draft.node(id);
    let has = |prefix| node.tag_values(prefix).next().is_some();
    let is_whole = ["proto:", "kind:", "ctx:"].into_iter().all(has) && !node.is_ask();
    match faults_of(&node, false) {
        faults if run.is_some() && is_whole && !faults.is_empty() => invalid(format!(
            "its run could not take it on: {}",
            faults.join("; ")
        )),
        _ => Ok(()),
    }
}

pub fn edit(draft: &mut Draft, edit: &pb::EditNode) -> Decided {
    let node = draft.find(&edit.node)?;
    let untouched = pb::EditNode {
        node: edit.node.clone(),
        ..Default::default()
    };
    if *edit == untouched {
        return invalid("no fields to update");
    }
    let spec = &node.spec;
    let tags = edit.tags.as_ref().map_or(&spec.tags, |all| &all.tags);
    let tags = tags
        .iter()
        .chain(&edit.add_tags)
        .filter(|tag| !removes(edit, tag));
    let mut edited = pb::NodeEdited {
        title: edit.title.clone().unwrap_or(spec.title.clone()),
        body: edit.body.clone().unwrap_or(spec.body.clone()),
        tags: distinct(tags.map(String::as_str)),
        priority: edit.priority.unwrap_or(spec.priority),
        status: edit.status.unwrap_or(node.status.into()),
        outcome: edit
            .outcome
            .unwrap_or(node.outcome.unwrap_or_default().into()),
    };
    check(&edited.title, &edited.tags, edited.priority)?;
    if edited.status() == Status::Unspecified || Outcome::try_from(edited.outcome).is_err() {
        return invalid("invalid status or outcome");
    }
    if node.run.is_none() {
        return draft.emit(node.id, Kind::NodeEdited(edited));
    }

    // Under a run, a change of status is held to the same rules as its own command.
    check_frozen(&node, &edited)?;
    let wanted = (edited.status(), edited.outcome());
    edited.set_status(node.status);
    edited.set_outcome(node.outcome.unwrap_or_default());
    let unchanged = wanted == (edited.status(), edited.outcome());
    draft.emit(node.id, Kind::NodeEdited(edited))?;
    match wanted {
        _ if unchanged => Ok(()),
        (Status::Closed, outcome) => status::close(draft, &edit.node, outcome),
        (Status::InProgress, _) => status::claim(draft, &edit.node),
        _ => status::open(draft, &edit.node),
    }
}

/// What a run does with a node, and what its reviewers hold it to, is fixed once the run has it.
fn check_frozen(node: &Node, edited: &pb::NodeEdited) -> Decided {
    let binding =
        |tags: &[String]| BTreeSet::from_iter(tags.iter().filter(|tag| is_binding(tag)).cloned());
    let id = node.id;
    match () {
        () if node.flow == Flow::Manual => Ok(()),
        () if binding(&node.spec.tags) != binding(&edited.tags) => wrong_state(format!(
            "{id} is under a run, so its protocol and overlay tags are frozen"
        )),
        () if node.spec.body != edited.body || node.spec.title != edited.title => {
            wrong_state(format!(
                "{id} is under a run, so its title and body are frozen; `subcrew tell {id} TEXT` gives it a ruling"
            ))
        }
        () => Ok(()),
    }
}

fn distinct<'a>(tags: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut seen = BTreeSet::new();
    let tags = tags
        .map(str::trim)
        .filter(|tag| !tag.is_empty() && seen.insert(*tag));
    tags.map(Into::into).collect()
}

fn check(title: &str, tags: &[String], priority: u32) -> Decided {
    match () {
        () if title.trim().is_empty() => invalid("missing title"),
        () if !(1..=5).contains(&priority) => invalid("priority must be 1-5"),
        () => limits::check_tags(tags),
    }
}

/// Space around a tag is no part of it.
pub fn removes(edit: &pb::EditNode, tag: &str) -> bool {
    edit.remove_tags
        .iter()
        .any(|gone| gone.trim() == tag.trim())
}
