//! Plans in agents' replies. An error is the fault that goes back to the agent.

use std::collections::HashMap;

use subcrew_plan::{Format, Plan, TaskState};
use subcrew_proto::{self as pb, plan_source::Document};

use crate::source;

/// A reply, without its status, as a Markdown plan.
pub fn source(words: &str) -> pb::PlanSource {
    pb::PlanSource {
        documents: vec![Document {
            path: "proposal.md".into(),
            text: format!("{}\n", unfenced(words).unwrap_or(words).trim()),
        }],
        format: Format::Markdown.to_string(),
        ..Default::default()
    }
}

/// Models like to hand over a whole document in a code fence, where it would have no headings.
fn unfenced(words: &str) -> Option<&str> {
    let (before, fenced) = words.split_once("```")?;
    let (language, inside) = fenced.split_once('\n')?;
    let is_markdown = matches!(
        language.trim_start_matches('`').trim(),
        "" | "md" | "markdown"
    );
    let inside = inside.strip_suffix("```")?.trim_end_matches('`');
    (is_markdown && !before.contains('#')).then_some(inside)
}

/// A research split. Its tasks only read, so none waits for another unless it says so.
pub fn research(words: &str) -> Result<Plan, String> {
    let mut plan = source::read(source(words))?;
    for task in &mut plan.tasks {
        (task.research, task.state) = (true, TaskState::Open);
        task.blocked_by.clone_from(&task.depends_on);
        task.files.clear();
    }
    Ok(plan)
}

/// The parts of a task that owns `files`.
pub fn parts(words: &str, files: &[String]) -> Result<Plan, String> {
    let mut plan = source::read(source(words))?;
    for part in &mut plan.tasks {
        if part.files.is_empty() && !part.research {
            part.files = files.into();
        }
    }
    Ok(plan)
}

/// The plan with the order and the files that `words` propose. All that its author stated stays.
pub fn reordered(mut plan: Plan, words: &str) -> Result<Plan, String> {
    let proposal = source::read(source(words))?;
    if let Some(task) = proposal.tasks.iter().find(|t| t.state != TaskState::Open) {
        return Err(format!("it marks task {} as finished", task.key));
    }
    let mut proposed: HashMap<_, _> = proposal.tasks.iter().map(|t| (&t.key, t)).collect();
    for task in &mut plan.tasks {
        task.blocked_by.clone_from(&task.depends_on);
        if task.state == TaskState::Open {
            let new = proposed.remove(&task.key);
            let new = new.ok_or_else(|| format!("it leaves out task {}", task.key))?;
            add(&mut task.blocked_by, &new.blocked_by);
            add(&mut task.files, &new.files);
        }
    }
    match proposed.keys().min() {
        Some(key) => Err(format!("its task {key} is not an open task of the plan")),
        None => Ok(plan),
    }
}

fn add(list: &mut Vec<String>, more: &[String]) {
    for entry in more {
        if !list.contains(entry) {
            list.push(entry.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAN: &str = "# P\n\n### Task 1: A\n**Files:** `a`\n\n```\ncode\n```\n\n### Task 2: B\nb\n\n\
        ### Task 3: C\n**Depends on:** Task 2\n\n```\ncode\n```";

    #[test]
    fn a_plan_reads_the_same_in_a_fence() {
        for fenced in [
            format!("Here it is:\n\n```markdown\n{PLAN}\n```"),
            format!("````\n{PLAN}\n````"),
        ] {
            assert_eq!(source(&fenced), source(PLAN));
        }
        assert_eq!(source(PLAN).documents[0].text.trim_end(), PLAN);
    }

    #[test]
    fn researchers_wait_only_for_what_they_name() {
        let tasks = research(PLAN).unwrap().tasks;
        let waits: Vec<_> = tasks.iter().map(|t| t.blocked_by.join(",")).collect();
        assert_eq!(waits, ["", "", "2"]);
        assert!(tasks.iter().all(|task| task.research));
    }

    #[test]
    fn a_new_order_keeps_what_the_author_stated_and_covers_just_the_open_tasks() {
        let written = source::read(source(PLAN)).unwrap();
        let propose = |keys: &[u32]| {
            let free =
                |n| format!("### Task `{n}`: X\n**Depends on:** none\n**Files:** `f{n}.rs`\n");
            reordered(written.clone(), &keys.iter().map(free).collect::<String>())
        };
        let tasks = propose(&[1, 2, 3]).unwrap().tasks;
        assert_eq!(tasks[0].files, ["a", "f1.rs"]);
        assert_eq!(tasks[0].text, written.tasks[0].text);
        assert_eq!(tasks[1].blocked_by, [""; 0]);
        assert_eq!(tasks[2].blocked_by, ["2"]);
        assert_eq!(propose(&[1, 3]).unwrap_err(), "it leaves out task 2");
        assert!(propose(&[1, 2, 3, 4]).unwrap_err().contains("task 4"));
    }
}
