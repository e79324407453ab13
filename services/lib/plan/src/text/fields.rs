//! Labelled parts of a task's text, such as `**Files:**` or `## Blocked by`.

use std::ops::Range;

use super::{
    Page, bullet,
    dependencies::is_list,
    indent, is_rule,
    items::{checkbox, is_step},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    Files,
    DependsOn,
    Risk,
    Kind,
    Status,
    Optional,
    Priority,
    Acceptance,
    Requirements,
    Stories,
}

impl Label {
    pub fn of(name: &str) -> Option<Self> {
        if name.len() > 40 {
            return None;
        }
        let name = name
            .trim_matches(['*', '_', ':', ' '])
            .to_lowercase()
            .replace(['-', '_'], " ");
        Some(match name.as_str() {
            "files"
            | "file"
            | "file(s)"
            | "files to modify"
            | "files to create"
            | "files to change"
            | "files touched"
            | "files changed"
            | "files affected"
            | "affected files"
            | "files to create/modify"
            | "files to modify/create"
            | "files to create or modify" => Self::Files,
            "depends on" | "depends" | "dependencies" | "dependency" | "deps" | "blocked by"
            | "prerequisites" | "prerequisite" => Self::DependsOn,
            "risk" | "risks" => Self::Risk,
            "kind" => Self::Kind,
            "status" => Self::Status,
            "priority" => Self::Priority,
            "optional" => Self::Optional,
            "acceptance"
            | "acceptance criteria"
            | "done when"
            | "definition of done"
            | "success criteria" => Self::Acceptance,
            "requirements"
            | "requirement"
            | "validates"
            | "要件"
            | "需求"
            | "验证"
            | "検証"
            | "요구사항"
            | "requisitos"
            | "требования" => Self::Requirements,
            "user stories addressed" | "user stories" | "user stories covered" => Self::Stories,
            _ => return None,
        })
    }
}

pub struct Field<'a> {
    pub label: Label,
    pub line: usize,
    /// The label is bold and starts its line, as the Markdown plan writes it, so this is no chance
    /// wording.
    pub formal: bool,
    /// What follows the label on its line.
    pub value: &'a str,
    /// The lines below that belong to it.
    pub below: Range<usize>,
}

impl<'a> Field<'a> {
    /// The value or, if there is none, the entries below it, each with its line.
    pub fn entries(&self, page: &Page<'a>) -> Vec<(usize, &'a str)> {
        if !self.value.is_empty() && !self.value.ends_with([',', ':']) {
            // The lines right below go on with the list only if they are plainly more of it.
            let more = self.below.clone().map_while(|at| {
                let line = page.prose(at)?;
                let entry = bullet(line).unwrap_or(line).trim();
                let file = pattern!(r"(?i)^(?:(?:create|modify|test|delete): *)?`");
                let belongs = match self.label {
                    Label::DependsOn => is_list(entry),
                    Label::Files => bullet(line).is_some() && file.is_match(entry),
                    _ => false,
                };
                belongs.then_some((at, entry))
            });
            let value = self.value.strip_suffix(" and").unwrap_or(self.value);
            return [(self.line, value)].into_iter().chain(more).collect();
        }
        let lines = self
            .below
            .clone()
            .filter_map(|at| Some((at, page.prose(at)?)));
        let listed = lines.clone().any(|(_, line)| bullet(line).is_some());
        // Other lines in a list only explain the entry above.
        let entries = lines.filter_map(|(at, line)| {
            let entry = checkbox(line).map(|found| found.text).or(bullet(line));
            Some((at, entry.or((!listed).then_some(line))?.trim()))
        });
        let all = [(self.line, self.value)].into_iter().chain(entries);
        let table_rule = |text: &str| pattern!(r"^\|[\s|:-]*$").is_match(text);
        all.filter(|(_, text)| !text.is_empty() && !is_rule(text) && !table_rule(text))
            .collect()
    }
}

/// The fields in these lines. Code has none.
pub fn fields<'a>(page: &Page<'a>, lines: Range<usize>) -> Vec<Field<'a>> {
    let mut fields: Vec<Field> = Vec::new();
    for line in lines.clone() {
        let Some(text) = page.prose(line) else {
            continue;
        };
        let heading = page.heading(line).map(|heading| heading.text);
        let found = match heading.and_then(Label::of) {
            Some(label) => vec![(label, "")],
            None if text.starts_with('>') => {
                let quoted = labels(text.trim_start_matches(['>', ' '])).into_iter();
                quoted
                    .filter(|(label, _)| matches!(label, Label::Status | Label::DependsOn))
                    .collect()
            }
            None if text.starts_with('|') => {
                let row = pattern!(r"(?i)^\|[\s*]*status[\s*:]*\|([^|]+)\|\s*$").captures(text);
                let value = row.and_then(|it| it.get(1));
                Vec::from_iter(value.map(|it| (Label::Status, it.as_str().trim())))
            }
            None => labels(heading.or(bullet(text)).unwrap_or(text.trim_start())),
        };
        let formal = text.starts_with("**") || text.starts_with("__");
        let below = line + 1..lines.end;
        let field = |(label, value)| Field {
            label,
            line,
            formal,
            value,
            below: below.clone(),
        };
        fields.extend(found.into_iter().map(field));
    }
    let mut limit = lines.end;
    for field in fields.iter_mut().rev() {
        field.below.end = limit.max(field.below.start);
        field.below = page.trim(field.below.start..end(page, field));
        // A list of criteria may have items that read like fields.
        if !is_list_item(page, field) {
            limit = field.line;
        }
    }
    fields
}

/// Whether the field is one item of a list, with its value on its line.
fn is_list_item(page: &Page, field: &Field) -> bool {
    !field.value.is_empty() && bullet(page.line(field.line)).is_some()
}

/// The labels that a line starts with, each with its value.
fn labels(mut text: &str) -> Vec<(Label, &str)> {
    let mut found = Vec::new();
    // A status may follow labels that are the writer's own.
    if text.starts_with("**") && label(text).is_none() {
        let status = pattern!(r"\s\*\*Status(?::\*\*|\*\*:)").find(text);
        text = status.map_or(text, |it| text[it.start()..].trim_start());
    }
    while let Some((label, rest)) = label(text) {
        let next = pattern!(r"\s\*\*[A-Za-z ]{4,12}(?::\*\*|\*\*:)").find_iter(rest);
        let next = next
            .map(|next| next.start())
            .find(|&at| self::label(rest[at..].trim_start()).is_some());
        let (value, more) = rest.split_at(next.unwrap_or(rest.len()));
        let value = value.trim().trim_end_matches(['|', '·', '\\']).trim_end();
        let italic = text.starts_with('_');
        found.push((
            label,
            if italic {
                value.trim_end_matches('_')
            } else {
                value
            },
        ));
        text = more.trim_start();
    }
    found
}

fn label(text: &str) -> Option<(Label, &str)> {
    let colon = text
        .char_indices()
        .take(40)
        .find(|(_, c)| matches!(c, ':' | '：'));
    let Some((at, colon)) = colon else {
        return Some((
            Label::of(text.trim_end()).filter(|_| text.starts_with("**"))?,
            "",
        ));
    };
    let (name, rest) = (&text[..at], &text[at + colon.len_utf8()..]);
    let closed = name.ends_with(['*', '_']) || !name.starts_with(['*', '_']);
    Some((
        Label::of(name)?,
        if closed {
            rest
        } else {
            rest.trim_start_matches(['*', '_'])
        },
    ))
}

/// The first line that no longer belongs to the field.
fn end(page: &Page, field: &Field) -> usize {
    let own = page.line(field.line);
    let (depth, in_list) = (indent(own), bullet(own).is_some());
    let section = page.heading(field.line).map(|heading| heading.level);
    let mut started = !field.value.is_empty();
    let ends = |&at: &usize| {
        let Some(line) = page.prose(at).filter(|_| !page.is_blank(at)) else {
            return false;
        };
        if let Some(heading) = page.heading(at) {
            return section.is_none_or(|level| heading.level <= level);
        }
        if in_list {
            return indent(line) <= depth || !field.value.is_empty() && bullet(line).is_some();
        }
        let step = is_step(line);
        let criteria = field.label == Label::Acceptance;
        let gap = std::mem::replace(&mut started, true) && page.is_blank(at - 1);
        is_rule(line)
            || step
            || section.is_none()
                && (line.starts_with("**")
                    && line.contains(':')
                    && (criteria || !line.contains('`'))
                    || !criteria && checkbox(line).is_some() && gap
                    || gap && bullet(line).is_none() && indent(line) <= depth
                    || gap && !criteria && !line.contains(['`', '/']))
    };
    field.below.clone().find(ends).unwrap_or(field.below.end)
}

/// The entries of all the fields with this label, each with its line.
pub fn entries<'a>(page: &Page<'a>, fields: &[Field<'a>], label: Label) -> Vec<(usize, &'a str)> {
    let labelled = fields.iter().filter(|field| field.label == label);
    labelled.flat_map(|field| field.entries(page)).collect()
}

/// The fields in these lines that have this label.
pub fn labelled<'a>(page: &Page<'a>, lines: Range<usize>, label: Label) -> Vec<Field<'a>> {
    let mut fields = fields(page, lines);
    fields.retain(|field| field.label == label);
    fields
}
