//! A plain checklist: each outermost checkbox is a task, and they run from top to bottom.

use std::collections::HashSet;

use super::{progress, written};
use crate::{
    PlanError,
    draft::Draft,
    limits,
    order::Basis,
    text::{
        Page,
        fields::fields,
        items::{FlatBullets, items, spans, unwrapped},
    },
};

pub fn read<'a>(page: &Page<'a>) -> Result<Draft<'a>, PlanError> {
    let mut items = items(page);
    items.retain(|item| item.parent.is_none());
    limits::tasks(items.len(), page.path)?;
    let starts: Vec<usize> = items.iter().map(|item| item.line).collect();
    let spans = spans(page, &starts, FlatBullets::Siblings);
    let (mut draft, seats) = written::frame(page, &spans, |_| false);

    let labels: Vec<_> = items
        .iter()
        .map(|item| numbered(item.checkbox.text))
        .collect();
    let mut taken = HashSet::new();
    // Numbers that start again in each section cannot be keys.
    let own_numbers = labels
        .iter()
        .flatten()
        .all(|(number, _)| taken.insert(number.to_string()));
    let mut count = 0;
    for (((item, span), seat), label) in items.iter().zip(spans).zip(seats).zip(labels) {
        count += 1;
        let (key, title) = match label.filter(|_| own_numbers) {
            Some((number, title)) => (number.to_owned(), title),
            None => {
                while own_numbers && taken.contains(&count.to_string()) {
                    count += 1;
                }
                (count.to_string(), item.checkbox.text)
            }
        };
        let mut task = written::task(page, &span, seat, &key, &unwrapped(page, &span, title));
        task.state = written::state(&mut draft, page, item);
        let at = draft.push(task, page.place(item.line))?;
        let fields = fields(page, span.clone());
        written::status(&mut draft, at, page, &fields);
        if written::describe(&mut draft, at, page, span, &fields, Basis::Field)? {
            draft.after[at] = None;
        }
    }
    progress::apply(&mut draft, page);
    Ok(draft)
}

/// The number and the title in `**3. Title**` or `Task 3: Title`.
fn numbered(text: &str) -> Option<(&str, &str)> {
    let found =
        pattern!(r"^[*_]*(?:(?i:task)\s*)?(?:(\d+(?:\.\d+)*[a-z]?)[.:)]|(\d+(?:\.\d+)+|[A-Z]{1,4}-?\d{3}):?)[*_]*\s")
            .captures(text)?;
    Some((
        found.get(1).or(found.get(2))?.as_str(),
        &text[found[0].len()..],
    ))
}
