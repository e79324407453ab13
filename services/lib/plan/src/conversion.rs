//! What code does when an agent turns a document into the Markdown plan: it copies the lines that the
//! agent points to, and finds what the agent has lost.

use std::{collections::HashSet, ops::Range};

use crate::{
    Document, Options, Source,
    text::{self, Page, bullet, items::checkbox, references::task_heading},
};

/// The most bytes in a document that an agent converts, since its prompt quotes all of them.
pub const MAX_BYTES: usize = 200_000;
/// Starts a converted plan, and makes its reading doubtful until a person has approved it.
pub(crate) const UNAPPROVED: &str =
    "<!-- An agent converted this plan. Delete this line once you have read it and agree. -->";
/// A line is kept if each run of so many of its words is.
const RUN: usize = 3;
const FAULTS_SHOWN: usize = 20;

/// The document with a number before each line.
pub fn numbered(document: &str) -> String {
    let line = |(at, line)| format!("{}| {line}\n", at + 1);
    text::normalize(document)
        .lines()
        .enumerate()
        .map(line)
        .collect()
}

/// The plan that the agent's `reply` stands for, or what is wrong with it.
pub fn complete(document: &str, reply: &str) -> Result<String, String> {
    let document = text::normalize(document);
    let page = Page::new("", &document);
    let mut plan = String::new();
    for line in reply.lines() {
        match pattern!(r"^\s*\{\{\s*lines? (\d+)(?:\s*[-–]\s*(\d+))?\s*\}\}\s*$").captures(line) {
            Some(found) => {
                let number = |at| {
                    found
                        .get(at)
                        .and_then(|it| it.as_str().parse::<usize>().ok())
                };
                let first = number(1).unwrap_or(0);
                let last = number(2).unwrap_or(first);
                if first == 0 || first > last || last > page.len() {
                    return Err(format!("the document has no {}", line.trim()));
                }
                copy(&page, first - 1..last, &mut plan);
            }
            None => plan.extend([line, "\n"]),
        }
        if plan.len() > crate::MAX_BYTES {
            return Err("it copies the same lines too often".into());
        }
    }
    let lost = lost(&page, &plan);
    if lost.is_empty() {
        return Ok(format!("{UNAPPROVED}\n\n{}\n", plan.trim()));
    }
    let quote = |&at: &usize| format!("\n{}| {}", at + 1, text::title(page.line(at)));
    let shown: String = lost.iter().take(FAULTS_SHOWN).map(quote).collect();
    Err(format!(
        "it leaves out or rewords {} of the document's lines, starting with these:{shown}",
        lost.len()
    ))
}

/// The document's headings become bold text, or they would end the task that they are copied into.
fn copy(page: &Page, lines: Range<usize>, plan: &mut String) {
    for at in lines {
        match page.heading(at) {
            Some(heading) => plan.extend(["**", heading.text, "**\n\n"]),
            None => plan.extend([page.line(at), "\n"]),
        }
    }
}

/// Scripts that set no words apart count character by character. A comparison is a word.
fn words(text: &str) -> Vec<String> {
    let word = pattern!(
        r"[\p{Han}\p{Hiragana}\p{Katakana}]|[[\pL\pN]--[\p{Han}\p{Hiragana}\p{Katakana}]]+|[!=<>]="
    );
    word.find_iter(text)
        .map(|it| it.as_str().to_lowercase())
        .collect()
}

/// A line without its bullet, box or number, which the plan may write otherwise.
fn content(line: &str) -> &str {
    let line = line.trim_start().trim_start_matches(['#', '>', ' ']);
    let line = (checkbox(line).map(|it| it.text).or(bullet(line))).unwrap_or(line);
    let number = pattern!(r"(?i)^[*_]*(?:step|phase)\s*\d+[*_]*\s*[:.)–—-]");
    let line = number.find(line).map_or(line, |it| &line[it.end()..]);
    task_heading(line).map_or(line, |(_, title)| title)
}

fn is_ticked(line: &str) -> bool {
    checkbox(line).is_some_and(|it| it.mark == 'x')
}

/// What the plan has as finished: its ticked lines, and its tasks that are not open.
fn finished(plan: &str) -> String {
    let document = Document {
        path: "plan.md".into(),
        text: plan.into(),
    };
    let read = crate::read(
        &Source {
            documents: vec![document],
        },
        &Options::default(),
    );
    let tasks = read
        .iter()
        .flat_map(|plan| &plan.tasks)
        .filter(|it| !it.is_open());
    let ticked = plan.lines().filter(|it| is_ticked(it));
    text::paragraphs(ticked.chain(tasks.map(|it| &*it.text)))
}

/// The lines of the document whose words the plan does not have in their order, or has as work to do
/// where they were ticked.
fn lost(page: &Page, plan: &str) -> Vec<usize> {
    let texts = [words(plan), words(&finished(plan))];
    let [kept, done] = texts.each_ref().map(|words| -> HashSet<&[String]> {
        (1..=RUN).flat_map(|size| words.windows(size)).collect()
    });
    let is_lost = |&at: &usize| {
        let kept = if is_ticked(page.line(at)) {
            &done
        } else {
            &kept
        };
        let words = words(content(page.line(at)));
        let size = words.len().clamp(1, RUN);
        words.windows(size).any(|run| !kept.contains(run))
    };
    page.all().filter(is_lost).collect()
}
