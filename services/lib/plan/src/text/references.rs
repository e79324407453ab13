//! How a plan names its tasks: in headings, lists and ranges.

const TASK: &str =
    "(?i:tasks?|tareas?|tarefas?|tâches?|aufgaben?|задач[аи]|任务|任務|タスク|작업|태스크)";
/// What comes before the digits of a key: `AUTH-1`, `T001`, `A.1`.
const LETTERS: &str = r"(?:[A-Za-z]+-|[A-Za-z]{1,2}\.?)?";

/// The key and the title in a heading such as `Task 1.2: Title` or `T001 Title`.
pub fn task_heading(text: &str) -> Option<(&str, &str)> {
    let found = pattern!(format!(
        r"^[^\pL\pN]*(?:[xX]\]\s*[*_]*)?(?:\d[0-9.]*\s+)?(?:{TASK}\s*#?(?:`([^`\s]+)`|({LETTERS}\d+(?:[.-]\d+)*[A-Za-z]?)\b|\s([A-Z])[:：.])|(T-?\d{{3,}}[a-z]?)\b|(T\d\d?)(?:[:：]| \p{{Pd}} ))"
    ))
    .captures(text)?;
    let key = found.iter().skip(1).flatten().next()?.as_str();
    let rest = &text[found.get(0)?.end()..];
    let separator = pattern!(r"^(?:\*\*|__)?\s*(?:[:：)]|[.|–—−-]+(?:\s|$)|[–—])?(?:\*\*\s)?");
    let title = &rest[separator.find(rest).map_or(0, |found| found.end())..];
    (!rest.starts_with(['\'', '’'])).then_some((key, title.trim()))
}

/// One key, or the keys from `first` to `last`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: String,
    pub last: Option<String>,
}

impl Span {
    pub fn one(key: impl Into<String>) -> Self {
        Self {
            first: key.into(),
            last: None,
        }
    }
}

/// Keys that follow each other, as in `Tasks 1, 3-5 and 8`, and where they are in the text.
pub(super) struct List {
    pub spans: Vec<Span>,
    pub start: usize,
    pub end: usize,
}

/// Whether the words around a plain number make it a key, as in `(depends on 1.3)` and
/// `2 depends on 1`, but not in `depends on 3 services`.
fn is_key_by_its_verb(before: &str, after: &str) -> bool {
    const NEAR: usize = 40;
    let starts_line = before.len() < NEAR && pattern!(r"^[\s*_`#+-]*$").is_match(before);
    let before = &before[before.ceil_char_boundary(before.len().saturating_sub(NEAR))..];
    let after = &after[..after.floor_char_boundary(NEAR)];
    let verb = pattern!(r"(?i)(?:depend(?:s|ent)? (?:up)?on|blocked by|[(\[]after)[\s*_`#:]*$");
    let ends = pattern!(
        r"(?i)^[*_`]*(?:\s*(?:$|[(),;&\]—]|\.(?:\s|$)|\p{Pd}\s*\d)| (?:and|to|through|for|being)\b)"
    );
    let subject = pattern!(r"(?i)^(?:[\d.,\s*_`:\p{Pd}]|and|is|are)*(?:depends? on|blocked by)");
    verb.is_match(before) && ends.is_match(after) || starts_line && subject.is_match(after)
}

/// A number counts as a key after the word for a task, later in such a list, beside a verb of
/// dependence or, if `bare`, at the start of the text.
pub(super) fn lists(text: &str, bare: bool) -> Vec<List> {
    let key = pattern!(format!(
        r"(?:{TASK}|(?i:issues?|slices?|items?))[\s*_]*#?(?:`([^`\s]+)`|({LETTERS}\d+(?:\.\d+)*[A-Za-z]?|\b[A-Z]\b))|\b((?:T-?|t\d)\d+(?:\.\d+)*[A-Za-z]?)|\b([A-Z]?\d+(?:\.\d+)*[a-z]?)"
    ));
    let range = pattern!(r"(?i)^[\s*_`]*(?:[\p{Pd}−~～]|\.{2,3}|…|to|through|thru)[\s*_`#]*$");
    let separator = pattern!(r#"(?i)^[\s*_`,;&+/、，#\[\]"']*(?:and|or)?[\s*_`#\["']*$"#);
    let mut lists: Vec<List> = Vec::new();
    for found in key.captures_iter(text) {
        let (Some(all), Some(key)) = (found.get(0), found.iter().skip(1).flatten().next()) else {
            continue;
        };
        if text[all.end()..].starts_with(|c: char| c.is_ascii_alphanumeric()) {
            continue;
        }
        let (key, end) = (key.as_str().to_owned(), all.end());
        // Whatever joins two keys is short, and a long gap would be read again for each number.
        let gap = &text[lists.last().map_or(0, |list| list.end)..all.start()];
        let near = gap.len() < 16;
        match lists.last_mut() {
            Some(list) if near && range.is_match(gap) => {
                list.end = end;
                if let Some(span) = list.spans.last_mut() {
                    span.last = Some(key);
                }
            }
            Some(list) if near && separator.is_match(gap) => {
                list.end = end;
                list.spans.push(Span::one(key));
            }
            _ if found.get(4).is_none()
                || bare && near && separator.is_match(gap)
                || is_key_by_its_verb(&text[..all.start()], &text[end..]) =>
            {
                lists.push(List {
                    spans: vec![Span::one(key)],
                    start: all.start(),
                    end,
                });
            }
            _ => {}
        }
    }
    lists
}
