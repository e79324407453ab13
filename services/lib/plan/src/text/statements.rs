//! Sentences and tables about the order of tasks.

use super::{
    dependencies::{listed, says_none},
    fields::Label,
    items::checkbox,
    references::{Span, lists},
};

/// A key that starts before this column of a checkbox's line is the task's own.
const TITLE_COLUMN: usize = 14;

/// What a sentence says about order: `tasks` wait for `on`. An empty side means the task
/// that the sentence is in.
pub struct Statement {
    pub tasks: Vec<Span>,
    pub on: Vec<Span>,
}

/// The statements in a line, such as `(depends on T012, T013)` or `T001 before T002`.
pub fn statements(line: &str) -> Vec<Statement> {
    let verb = pattern!(
        r"(?i)\b(?:(depends? (?:up)?on|dependent on|blocked by|requires|needs|waits? for|depends|deps)|(after|once)|(blocks)|before)\b|→|->"
    );
    // What may stand between a subject and its verb, and between the verb and its object.
    let to_verb = pattern!(
        r"(?i)^(?:\([^()]*\)|[\s*_`:,()–—-]|\[P\]|must|should|can|only|all|both|also|is|are|be|runs?|starts?|comes?|done|completed?|in parallel)*$"
    );
    let to_object =
        pattern!(r"(?i)^[\s*_`:#]*(?:(?:[a-z]+ ){1,3}\(|(?:the )?completion of |both )?$");
    let own = pattern!(
        r"(?i)(?:^|[(\[.;,:–—-]|\bthis(?: task| one)?|\bit|\bwhich)[\s*_]*(?:(?:but|must|should|only|also|is|be|do|run|start|come|done|this)\s+)*$"
    );
    if !line.contains(|c: char| c.is_ascii_digit()) || !verb.is_match(line) {
        return Vec::new();
    }
    let lists = lists(line, false);
    let mut statements = Vec::new();
    for (index, object) in lists.iter().enumerate() {
        let subject = index.checked_sub(1).map(|index| &lists[index]);
        let gap = &line[subject.map_or(0, |list| list.end)..object.start];
        let Some(found) = verb.captures_iter(gap).last() else {
            continue;
        };
        let all = found.get_match();
        let (before, after) = (&gap[..all.start()], &gap[all.end()..]);
        // A test that is blocked "from passing" is still written first.
        if !to_object.is_match(after) || line[object.end..].starts_with(" from passing") {
            continue;
        }
        let (needs, follows) = (found.get(1).is_some(), found.get(2).is_some());
        let object = object.spans.clone();
        // A bare "After Task 5, ..." foretells more often than it orders.
        let orders = || {
            pattern!(r"(?i)(?:[(\[]|\b(?:run|start|come|done|this) )$").is_match(before)
                || after.contains(':')
        };
        // A task's first line starts with its own key, and then tells of that task alone.
        let titled = index == 1 && checkbox(line).is_some() && lists[0].start < TITLE_COLUMN;
        let denied =
            || pattern!(r"(?i)(?:\bnot|n't|\bnever|longer|nothing|none)\s*$").is_match(before);
        match subject
            .filter(|_| to_verb.is_match(before))
            .map(|list| list.spans.clone())
        {
            Some(tasks) if needs || follows => statements.push(Statement { tasks, on: object }),
            Some(on) => statements.push(Statement { tasks: object, on }),
            None if needs && !denied() && (subject.is_none() || own.is_match(before))
                || follows && orders() && own.is_match(before)
                || titled && (needs && !denied() || all.as_str() == "once") =>
            {
                statements.push(Statement {
                    tasks: Vec::new(),
                    on: object,
                });
            }
            None if found.get(3).is_some() && own.is_match(before) => {
                statements.push(Statement {
                    tasks: object,
                    on: Vec::new(),
                });
            }
            None => {}
        }
    }
    statements
}

/// Reads a page's tables of tasks that have a column such as `Depends on`, line by line.
#[derive(Default)]
pub struct Tables {
    /// That column, within such a table.
    column: Option<usize>,
}

impl Tables {
    pub fn row(&mut self, line: &str) -> Option<Statement> {
        let Some(row) = line.trim_start().strip_prefix('|') else {
            self.column = None;
            return None;
        };
        let mut cells = row.split('|').map(str::trim);
        let first = cells.next()?;
        let Some(column) = self.column else {
            if pattern!(r"(?i)^[*_]*(?:tasks?(?: ?(?:id|#))?|id|#)[*_]*$").is_match(first) {
                self.column = cells.position(|cell| Label::of(cell) == Some(Label::DependsOn));
            }
            return None;
        };
        let on = listed(cells.nth(column).filter(|cell| !says_none(cell))?).spans;
        let tasks = lists(first, true).into_iter().next()?.spans;
        (!on.is_empty()).then_some(Statement { tasks, on })
    }
}
