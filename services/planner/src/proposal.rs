//! Plans in agents' replies. An error is the fault that goes back to the agent.

use std::collections::{HashMap, HashSet};

use subcrew_plan::{Format, Plan, TaskState};
use subcrew_proto::{self as pb, plan_source::Document};

use crate::source;

const FILE: &str = "proposal.md";
const MOST_FAULTS: usize = 10;

/// A reply, without its status, as a Markdown plan.
pub fn source(words: &str) -> pb::PlanSource {
    let text = format!("{}\n", unfenced(words).unwrap_or(words).trim());
    // With no headings for its tasks it may still be a list of them.
    let is_list = !text.contains("# Task") && text.contains("- [ ] ");
    let format = if is_list {
        Format::Checklist
    } else {
        Format::Markdown
    };
    pb::PlanSource {
        documents: vec![Document {
            path: FILE.into(),
            text,
        }],
        format: format.to_string(),
        ..Default::default()
    }
}

/// Models like to hand over a whole document in a code fence, where it would have no headings. Words may
/// follow the fence, and if the status was inside it, it is not closed.
fn unfenced(words: &str) -> Option<&str> {
    let (before, fenced) = words.split_once("```")?;
    let (language, inside) = fenced.split_once('\n')?;
    let is_markdown = matches!(
        language.trim_start_matches('`').trim(),
        "" | "md" | "markdown"
    );
    let fences = inside
        .lines()
        .filter(|line| line.trim_start().starts_with("```"));
    let (inside, after) = match fences.count() % 2 {
        0 => (inside, ""),
        _ => inside.rsplit_once("\n```")?,
    };
    let is_all = !before.contains('#') && !after.lines().any(|line| line.starts_with('#'));
    (is_markdown && is_all).then_some(inside)
}

/// The plan in `words`. Its author has one more try, so the error names as many faults as can be found:
/// the reader stops at the first, and goes on once that line is blank.
pub fn read(words: &str) -> Result<Plan, String> {
    let mut source = source(words);
    let mut faults = Vec::new();
    while faults.len() < MOST_FAULTS {
        let fault = match source::parse(source.clone()) {
            Ok(plan) if faults.is_empty() => return Ok(plan),
            Err(fault) if !faults.contains(&fault.text) => fault,
            _ => break,
        };
        faults.push(fault.text);
        let text = &mut source.documents[0].text;
        match fault.line.and_then(|number| without_line(text, number)) {
            Some(rest) => *text = rest,
            None => break,
        }
    }
    Err(faults.join("\n"))
}

/// None for a heading, without which other lines would seem to be at fault.
fn without_line(text: &str, number: usize) -> Option<String> {
    let mut lines: Vec<_> = text.lines().collect();
    let line = lines.get_mut(number.checked_sub(1)?)?;
    (!std::mem::take(line).starts_with('#')).then(|| lines.join("\n"))
}

/// A research split. Its tasks only read, so none waits for another unless it says so.
pub fn research(words: &str) -> Result<Plan, String> {
    let mut plan = read(words)?;
    for task in &mut plan.tasks {
        (task.research, task.state) = (true, TaskState::Open);
        task.blocked_by.clone_from(&task.depends_on);
        task.files.clear();
    }
    Ok(plan)
}

/// The parts of a task that owns `files`.
pub fn parts(words: &str, files: &[String]) -> Result<Plan, String> {
    let mut plan = read(words)?;
    for part in &mut plan.tasks {
        if part.files.is_empty() && !part.research {
            part.files = files.into();
        }
    }
    Ok(plan)
}

/// The plan with the order and the files that `words` propose. All that its author stated stays.
pub fn reordered(mut plan: Plan, words: &str) -> Result<Plan, String> {
    let proposal = read(words)?;
    if let Some(task) = proposal.tasks.iter().find(|t| !t.is_open()) {
        return Err(format!("it marks task {} as finished", task.key));
    }
    let mut proposed: HashMap<_, _> = proposal.tasks.iter().map(|t| (&t.key, t)).collect();
    // The tests that were moved behind their code, and that the loop has yet to reach.
    let moved = plan
        .tasks
        .iter()
        .filter(|task| !task.moved_behind.is_empty());
    let mut later_tests: HashSet<_> = moved.map(|task| task.key.clone()).collect();
    for task in &mut plan.tasks {
        later_tests.remove(&task.key);
        task.blocked_by.clone_from(&task.depends_on);
        add(&mut task.blocked_by, &task.moved_behind);
        if task.is_open() {
            let new = proposed.remove(&task.key);
            let new = new.ok_or_else(|| format!("it leaves out task {}", task.key))?;
            add(&mut task.blocked_by, &new.blocked_by);
            add(&mut task.files, &new.files);
        }
        task.blocked_by.retain(|key| !later_tests.contains(key));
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
    fn a_new_order_leaves_a_failing_test_behind_its_code() {
        let plan =
            "### Task 1: Write the failing test\n\n### Task 2: Add it\n**Depends on:** Task 1";
        let proposal =
            "### Task 1: A\n**Depends on:** none\n\n### Task 2: B\n**Depends on:** Task 1";
        let plan = reordered(read(plan).unwrap(), proposal).unwrap();
        let order = plan
            .tasks
            .iter()
            .map(|task| (&*task.key, task.blocked_by.join(",")));
        assert_eq!(Vec::from_iter(order), [("2", "".into()), ("1", "2".into())]);
    }

    #[test]
    fn a_plan_reads_the_same_in_a_fence() {
        for fenced in [
            format!("Here it is:\n\n```markdown\n{PLAN}\n```"),
            format!("````\n{PLAN}\n````"),
            format!("```md\n{PLAN}\n```\nI hope that this helps."),
            format!("```markdown\n{PLAN}"),
        ] {
            assert_eq!(source(&fenced), source(PLAN));
        }
        assert_eq!(source(PLAN).documents[0].text.trim_end(), PLAN);
    }

    #[test]
    fn a_plan_goes_back_with_all_its_faults() {
        let plan = "### Task 1: A\n**Depends on:** Task 9\n\n### Task 2: B\n**Risk:** scary\n\n\
            ### Task 3: C\n**Depends on:** Task 8\n";
        let faults = read(plan).unwrap_err();
        assert_eq!(faults.lines().count(), 3, "{faults}");
        for fault in ["md:2: ", "task 9", "scary", "md:8: ", "task 8"] {
            assert!(faults.contains(fault), "{faults}");
        }
        assert_eq!(read("No idea.").unwrap_err().lines().count(), 1);
    }

    #[test]
    fn a_checklist_is_a_plan_as_the_fault_of_an_empty_one_says() {
        assert!(read("No idea.").unwrap_err().contains("`- [ ] Title`"));
        assert_eq!(read("# P\n- [ ] A\n- [ ] B").unwrap().tasks.len(), 2);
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
