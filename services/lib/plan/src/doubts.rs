//! Signs that a Markdown document has been read as something that it is not.

use std::{collections::HashSet, ops::Range};

use crate::{
    Format, Task,
    conversion::UNAPPROVED,
    draft::Draft,
    formats::phases,
    status::Status,
    text::{
        Kind, Page, bullet,
        fields::{Label, entries, labelled},
        front_matter, indent,
        items::{checkbox, items},
        layout::{Section, is_general, is_phase, lineage, outside, sections},
        title,
        topics::{Topic, topics},
    },
};

/// So many checkboxes under a label such as "Tasks" are the plan, however much else is written.
const CONVINCING: usize = 10;

pub fn raise(draft: &mut Draft, page: &Page, format: Format) {
    if matches!(format, Format::Phases | Format::Markdown)
        || format == Format::Cursor && draft.tasks.len() == 1
    {
        of_the_whole(draft, page, format);
    }
    let spans = std::mem::take(&mut draft.spans);
    if spans.is_empty() {
        return;
    }
    let topics = topics(page);
    let around: Vec<usize> = outside(page.all(), &spans).into_iter().flatten().collect();
    let known: HashSet<String> = draft
        .tasks
        .iter()
        .flat_map(|it| it.groups.clone())
        .collect();
    let mut doubt = |line, text: &str| draft.doubt(page.place(line), text);
    if let Some(&line) = around
        .iter()
        .find(|&&at| page.line(at).trim() == UNAPPROVED)
    {
        doubt(
            line,
            "an agent converted this plan, and no person has approved it",
        );
    }
    if let Some(&line) = around.iter().find(|&&at| {
        page.kind(at) != Kind::Code
            && page.line(at).trim_end() == "todos:"
            && bullet(page.line(at + 1)).is_some()
    }) {
        doubt(
            line,
            "these todos are left out; Cursor's front matter must start the file",
        );
    }
    let by_boxes = matches!(format, Format::Checklist | Format::Kiro);
    let is_criterion = |span: &&Range<usize>| topics[span.start].is_criteria();
    if let Some(span) = spans.iter().find(is_criterion).filter(|_| by_boxes) {
        doubt(
            span.start,
            "checkboxes under a heading of criteria, such as this one, are read as tasks",
        );
    }
    let is_left_out = |&&at: &&usize| {
        let open = page
            .prose(at)
            .and_then(checkbox)
            .filter(|it| it.mark == ' ');
        topics[at].may_be_work() && open.is_some_and(|it| phases::label(it.text).is_none())
    };
    if let [&line, _, ..] = Vec::from_iter(around.iter().filter(is_left_out).take(2))[..] {
        doubt(
            line,
            "this list of checkboxes is in no task, so it is left out",
        );
    }
    if format != Format::Phases
        && format != Format::Speckit
        && let Some(line) = idle_phase(page, &spans, format)
    {
        doubt(
            line,
            "this heading has work under it but no task, so it is left out",
        );
    }

    if format == Format::Phases
        && let Some(&line) = around.iter().find(|&&at| {
            is_stray_step(page, &known, at) || at > spans[0].start && orders_work(page, at)
        })
    {
        doubt(
            line,
            "this looks like one more phase or step, but it is left out",
        );
    }

    let labelled = spans
        .iter()
        .filter(|span| topics[span.start] == Topic::Work);
    if format == Format::Checklist && labelled.count() >= CONVINCING.max(spans.len() / 2) {
        return;
    }
    if format == Format::Checklist
        && let Some(line) = second_list(page, &spans, &topics)
    {
        doubt(
            line,
            "this list has no checkboxes, so it is left out of the tasks",
        );
    }
    // A plan of phases sets the scene at length. A checklist has little but its items.
    let (parts, least) = match format {
        Format::Checklist => (2, 500),
        Format::Phases => (5, 2000),
        _ => return,
    };
    let shown = around.iter().filter(|&&at| page.kind(at) != Kind::Hidden);
    let rest: usize = shown.map(|&at| page.line(at).len()).sum();
    let within: usize = spans.iter().map(|it| page.slice(it.clone()).len()).sum();
    if rest > least && within * parts < within + rest {
        let share = 100 * rest / (within + rest);
        doubt(
            spans[0].start,
            &format!("{share}% of the text lies outside the tasks, which start here"),
        );
    }
}

/// The heading of a phase or a step that holds no task, where its neighbours do or none does.
fn idle_phase(page: &Page, spans: &[Range<usize>], format: Format) -> Option<usize> {
    let sections = sections(page, spans);
    let home = |span: &Range<usize>| sections.partition_point(|it| it.body.start <= span.start) - 1;
    let busy: HashSet<usize> = spans
        .iter()
        .flat_map(|it| lineage(&sections, home(it)))
        .collect();
    let is_due = |&at: &usize| {
        let Section { title, body, .. } = &sections[at];
        let is_group = format == Format::Openspec && pattern!(r"^\d+\. ").is_match(title);
        let is_filled = || !page.trim(body.clone()).is_empty();
        phases::is_due(title) || is_group && !phases::is_chapter(title) && is_filled()
    };
    let units = || (1..sections.len()).filter(is_due);
    let parents = units().filter(|at| busy.contains(at));
    let parents: HashSet<usize> = parents.map(|at| sections[at].parent).collect();
    let idle = units().find(|at| {
        let beside = parents.contains(&sections[*at].parent);
        !busy.contains(at) && (beside || parents.is_empty() && format == Format::Checklist)
    });
    idle.map(|at| sections[at].body.start - 1)
}

/// Whether the line starts work in a form that gives no task: `## Final step`, `## Steps 3 and 4`, or a
/// bold `**Step 3: Docs**` with a number that no task has.
fn is_stray_step(page: &Page, known: &HashSet<String>, at: usize) -> bool {
    let unnumbered = pattern!(r"(?i)^\W*(?:(?:final|last) (?:phase|step)\b|(?:phases|steps) \d)");
    let line = page.prose(at).unwrap_or("").trim_end();
    let is_new = || {
        phases::label(line).is_some_and(|it| {
            let word = it.split(' ').next().unwrap_or("");
            !known.contains(&it) && (0..=2).any(|first| known.contains(&format!("{word} {first}")))
        })
    };
    match page.heading(at) {
        Some(heading) => unnumbered.is_match(heading.text),
        None => line.starts_with("**") && line.ends_with("**") && phases::is_due(line) && is_new(),
    }
}

/// Whether the line is a heading such as `## Update the docs`.
fn orders_work(page: &Page, at: usize) -> bool {
    let verb = pattern!(
        r"(?i)^\PL*(?:add|create|delete|implement|migrate|refactor|remove|rename|update|wire|write) \S"
    );
    page.heading(at)
        .is_some_and(|it| verb.is_match(it.text) && !phases::is_chapter(it.text))
}

/// The start of a list outside the tasks that is called work, is numbered as steps are or, beside
/// few tasks, has a section to itself.
fn second_list(page: &Page, spans: &[Range<usize>], topics: &[Topic]) -> Option<usize> {
    sections(page, spans).iter().find_map(|section| {
        let runs = outside(section.body.clone(), spans);
        let stands_alone =
            section.level > 1 && spans.len() < CONVINCING && runs == [section.body.clone()];
        let lines = runs.into_iter().flatten();
        let mut items = lines.filter(|&at| {
            let line = page.prose(at).unwrap_or("");
            let numbered = line.starts_with(|c: char| c.is_ascii_digit());
            let is_work = topics[at] == Topic::Work
                || (numbered || stands_alone)
                    && topics[at] == Topic::Unknown
                    && !is_general(&section.title);
            indent(line) == 0 && bullet(line).is_some() && is_work
        });
        items.next().filter(|_| items.next().is_some())
    })
}

/// A plan that has been carried out, or put off, may say so only at its top or in its closing criteria.
fn of_the_whole(draft: &mut Draft, page: &Page, format: Format) {
    if !draft.tasks.iter().all(Task::is_open) {
        return;
    }
    let top = page.all().filter(|&at| page.heading(at).is_some()).nth(2);
    let is_phase = |&at: &usize| {
        page.heading(at)
            .is_some_and(|it| it.level > 1 && is_phase(it.text))
    };
    let top = top
        .into_iter()
        .chain(page.all().find(is_phase))
        .chain(draft.spans.first().map(|it| it.start))
        .min();
    let fields = labelled(page, 0..top.unwrap_or(page.len()), Label::Status);
    let stated = entries(page, &fields, Label::Status).first().copied();
    let stated = stated.or(front_matter::word(page, "status").map(|word| (0, word)));
    let boxes = items(page);
    if let Some((line, word)) = stated
        && matches!(Status::of(word), Some(Status::Done | Status::Skipped))
    {
        draft.doubt(
            page.place(line),
            "the plan's status says that it is over, but its tasks are open",
        );
    } else if let Some((line, word)) = stated
        && matches!(Status::of(word), Some(Status::Blocked | Status::NotReady))
    {
        let text = format!(
            "the plan has the status {:?}, but its tasks will run",
            title(word)
        );
        draft.warn(page.place(line), text);
    } else if format != Format::Markdown
        && boxes.len() > 1
        && boxes.iter().all(|item| item.checkbox.mark == 'x')
    {
        draft.doubt(
            page.place(boxes[0].line),
            "every checkbox is ticked, but the tasks are open",
        );
    }
}
