//! The value of a field such as `Depends on` or `Blocked by`.

use super::references::{Span, lists};

pub struct Listed {
    /// Tasks, and phases as `phase 2`.
    pub spans: Vec<Span>,
    /// The list goes on with something that names no task.
    pub partial: bool,
}

/// What the value waits for. Remarks in brackets count only if they add to the list, or if nothing
/// else names a task.
pub fn listed(value: &str) -> Listed {
    let denial = pattern!(
        r"(?i)\b(?:parallel (?:with|to)|alongside|independent(?:ly)? of|not(?: on)?|(?:un)?blocks|before)[\s:*_`#]+(?:(?:tasks?|issues?|slices?|phases?) #?|T)?\d(?:[^.;()]|\.\d)*"
    );
    let addition = pattern!(r"(?i)\((?:and|plus|also|\+)\s([^()]*)\)");
    let remark = pattern!(r"[(（]([^()（）]*)[)）]");
    let value = denial.replace_all(value, "");
    let value = addition.replace_all(&value, ", $1");
    let outside = read(&remark.replace_all(&value, ""));
    if !outside.spans.is_empty() {
        return outside;
    }
    let remarks = remark.captures_iter(&value);
    Listed {
        spans: remarks.flat_map(|found| read(&found[1]).spans).collect(),
        partial: false,
    }
}

fn read(text: &str) -> Listed {
    let phases = pattern!(
        r"(?i)\b(phase|chunk)s?\s+((?:\d+(?:\.\d+)*[a-z]?|[a-z])\b(?:(?:[\s,&\p{Pd}]|and|to|through){1,6}\d+(?:\.\d+)*[a-z]?\b)*)"
    );
    let mut spans = Vec::new();
    for found in phases.captures_iter(text) {
        let all = found.get_match();
        // In "Task 3 of Phase 2" and "Phase 2 Task 3", the phase only says where the task is.
        let before = text[..all.start()].trim_end();
        let after = text[all.end()..].trim_start_matches([' ', ':', '/']);
        if [" of", " in", " from"]
            .iter()
            .any(|word| before.ends_with(word))
            && !before.ends_with("all of")
            && text.starts_with(['T', 't'])
            || pattern!(r"(?i)^(?:tasks? |T)\d").is_match(after)
        {
            continue;
        }
        let name = |number: &str| format!("{} {number}", &found[1]).to_lowercase();
        let numbers = lists(&found[2], true).into_iter().next();
        let numbers = numbers.map_or(vec![Span::one(&found[2])], |list| list.spans);
        spans.extend(numbers.iter().map(|span| Span {
            first: name(&span.first),
            last: span.last.as_deref().map(name),
        }));
    }
    let text = phases.replace_all(text, "");
    let lists = lists(&text, true);
    let rest = lists.last().map_or("", |list| &text[list.end..]);
    let goes_on = pattern!(r"(?i)^[\s*_`]*(?:,|\+|&|and\b)[\s*_`]*\pL|(?:,|\band) #?\d+\b");
    let explains = pattern!(
        r"(?i)^[\s*_`]*(?:[:\p{Pd}]|, *(?:all of|which|whose|for|to|as|so|since|because|but|both|can|only|then)\b[^0-9]*$)"
    );
    let partial = goes_on.is_match(rest) && !explains.is_match(rest);
    spans.extend(lists.into_iter().flat_map(|list| list.spans));
    Listed { spans, partial }
}

/// Whether the text names tasks and says no more, but for remarks in brackets.
pub fn is_list(text: &str) -> bool {
    let text = text.split('(').next().unwrap_or(text);
    let text = text.trim_matches([' ', '\t', '*', '_', ',', '.']);
    matches!(&lists(text, false)[..], [list] if list.start == 0 && list.end == text.len())
}

/// Whether a field's value says that there is nothing to list.
pub fn says_none(value: &str) -> bool {
    let none = pattern!(
        r"(?i)^[\s*_`(]*(?:(?:none|nothing|no|n/a|nil)(?:\b|_)|(?:[–—-]|\[\s*\])[\s*_`)]*$|なし|无|無|없음|ninguna|nenhuma|aucune|keine|нет)"
    );
    let but = pattern!(r"(?i)^\W*\w+\W+(?:except|other than|apart from|besides|beyond)\b.*\d");
    none.is_match(value) && !but.is_match(value)
}
