//! How a plan names its tasks: in headings, in lists and ranges, and in sentences.

const TASK: &str =
    "(?i:tasks?|tareas?|tarefas?|tâches?|aufgaben?|задач[аи]|任务|任務|タスク|작업|태스크)";
/// What comes before the digits of a key: `AUTH-1`, `T001`, `A.1`.
const LETTERS: &str = r"(?:[A-Za-z]+-|[A-Za-z]{1,2}\.?)?";

/// The key and the title in a heading such as `Task 1.2: Title` or `T001 Title`.
pub fn task_heading(text: &str) -> Option<(&str, &str)> {
    let found = pattern!(format!(
        r"^[^\pL\pN]*(?:[xX]\]\s*[*_]*)?(?:\d[0-9.]*\s+)?(?:{TASK}\s*#?(?:`([^`\s]+)`|({LETTERS}\d+(?:[.-]\d+)*[A-Za-z]?)\b|\s([A-Z])[:：.])|(T\d{{3,}}[a-z]?)\b)"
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
struct List {
    spans: Vec<Span>,
    start: usize,
    end: usize,
}

/// A number counts as a key after the word for a task, later in such a list or, if `bare`, at the
/// start of the text.
fn lists(text: &str, bare: bool) -> Vec<List> {
    let key = pattern!(format!(
        r"(?:{TASK}|(?i:issues?|slices?|items?))[\s*_]*#?(?:`([^`\s]+)`|({LETTERS}\d+(?:\.\d+)*[A-Za-z]?|\b[A-Z]\b))|\b([Tt]\d{{2,}}(?:\.\d+)*[A-Za-z]?)|\b([A-Z]?\d+(?:\.\d+)*[a-z]?)"
    ));
    let range = pattern!(r"(?i)^[\s*_`]*(?:[–—−~〜-]|\.{2,3}|…|to|through|thru)[\s*_`#]*$");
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
            _ if found.get(4).is_none() || bare && near && separator.is_match(gap) => {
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

/// The keys in the value of a field such as `Depends on`. Remarks in brackets count only if
/// nothing else names a task.
pub fn listed(value: &str) -> Vec<Span> {
    let remark = pattern!(r"[(（]([^()（）]*)[)）]");
    let spans = |text: &str| {
        lists(text, true)
            .into_iter()
            .flat_map(|list| list.spans)
            .collect()
    };
    let outside: Vec<Span> = spans(&remark.replace_all(value, ""));
    if !outside.is_empty() {
        return outside;
    }
    remark
        .captures_iter(value)
        .flat_map(|found| -> Vec<Span> { spans(&found[1]) })
        .collect()
}

/// Whether a field's value says that there is nothing to list.
pub fn says_none(value: &str) -> bool {
    pattern!( r"(?i)^[\s*_`(]*(?:(?:none|nothing|no|n/a|nil)(?:\b|_)|(?:[–—-]|\[\s*\])[\s*_`)]*$|なし|无|無|없음|ninguna|nenhuma|aucune|keine|нет)"
    )
    .is_match(value)
}

/// What a sentence says about order: `tasks` wait for `on`. No `tasks` means the one it is in.
pub struct Statement {
    pub tasks: Vec<Span>,
    pub on: Vec<Span>,
}

/// The statements in a line, such as `(depends on T012, T013)` or `T001 before T002`.
pub fn statements(line: &str) -> Vec<Statement> {
    let verb = pattern!(
        r"(?i)\b(?:(depends? (?:up)?on|dependent on|blocked by|requires|waits? for)|(after)|blocks|before)\b|→|->"
    );
    // What may stand between a subject and its verb, and between the verb and its object.
    let to_verb = pattern!(
        r"(?i)^(?:\([^()]*\)|[\s*_`:,()–—-]|\[P\]|must|should|can|only|all|both|also|is|are|be|runs?|starts?|comes?|done|completed?|in parallel)*$"
    );
    let to_object =
        pattern!(r"(?i)^[\s*_`:]*(?:(?:[a-z]+ ){1,3}\(|(?:the )?completion of |both )?$");
    let own = pattern!(
        r"(?i)(?:^|[(.;,:–—-]|\bthis(?: task| one)?|\bit)[\s*_]*(?:(?:but|must|should|only|also|is|be|do|run|start|come|done|this)\s+)*$"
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
        let Some(all) = found.get(0) else { continue };
        let (before, after) = (&gap[..all.start()], &gap[all.end()..]);
        // A test that is blocked "from passing" is still written first.
        if !to_object.is_match(after) || line[object.end..].starts_with(" from passing") {
            continue;
        }
        let (needs, follows) = (found.get(1).is_some(), found.get(2).is_some());
        let object = object.spans.clone();
        // A bare "After Task 5, ..." foretells more often than it orders.
        let orders = || pattern!(r"(?i)(?:\(|\b(?:run|start|come|done|this) )$").is_match(before);
        let denied =
            || pattern!(r"(?i)(?:\bnot|n't|\bnever|longer|nothing|none)\s*$").is_match(before);
        match subject
            .filter(|_| to_verb.is_match(before))
            .map(|list| list.spans.clone())
        {
            Some(tasks) if needs || follows => statements.push(Statement { tasks, on: object }),
            Some(on) => statements.push(Statement { tasks: object, on }),
            None if needs && !denied() && (subject.is_none() || own.is_match(before))
                || follows && orders() && own.is_match(before) =>
            {
                statements.push(Statement {
                    tasks: Vec::new(),
                    on: object,
                });
            }
            None => {}
        }
    }
    statements
}
