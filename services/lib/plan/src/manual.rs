//! Tasks that a person does, and those that only sound like it.

use crate::{Task, draft::Draft};

impl Task {
    /// Takes in the value of a `Kind` field. Returns whether it is a kind.
    pub(crate) fn set_kind(&mut self, value: &str) -> bool {
        let word = value.split(['(', '—', '–', ',']).next().unwrap_or(value);
        match &*word
            .trim_matches(|c: char| !c.is_alphanumeric())
            .to_lowercase()
        {
            "research" => self.research = true,
            "manual" | "human" => self.manual = true,
            "code" | "implementation" => self.for_an_agent = true,
            _ => return false,
        }
        true
    }
}

/// Takes `[manual]` in a title for a mark, and proposes one where the words suggest it. Words alone
/// do not decide: "Let users sort the list by hand" is work for an agent.
pub fn propose(draft: &mut Draft) {
    let in_title = pattern!(
        r"(?i)\bby hand\b|\((?:manual|human)(?: [a-z]+)?\)|^\W*(?:manual|human)\W*:|\bmanual(?:ly)? (?:[a-z0-9-]+ )?(?:test|verif|check|qa\b|valid|confirm|inspect)|\b(?:test|verify|check|confirm|validate|try)\b.*\b(?:manually|on an? (?:real|physical) )"
    );
    let in_text = pattern!(
        r"(?im)(?:^|[.:;] |\bthen |\band |\bmust be )[^\pL\n]*(?:test|verif|check|confirm|try|do|done)[a-z]*\b[^.\n]{0,80}\bby hand\b|^\W*type\W+HITL\b|^\W*(?:owner|assignee)\W+human\b"
    );
    let in_section =
        pattern!(r"(?i)^\PL*(?:manual|human) (?:test|verif|valid|check|qa|steps|tasks)");
    for (task, place) in draft.tasks.iter_mut().zip(&draft.places) {
        if task.converted || task.for_an_agent {
            continue;
        }
        let first = task.text.lines().next().unwrap_or("");
        task.manual |= pattern!(r"(?i)\[manual\](?:$|[^(\[])").is_match(first);
        let denied = || pattern!(r"(?i)\b(?:not|never|instead of|rather than|automate)\b");
        let section = task.phase.as_deref().unwrap_or("");
        let sounds = in_section.is_match(section)
            || in_title.is_match(&task.title) && !denied().is_match(&task.title)
            || (in_text.find(&task.text)).is_some_and(|found| !denied().is_match(found.as_str()));
        if sounds && task.is_open() && !task.manual {
            draft.warnings.push(format!(
                "{place}: task {} sounds like work for a person, but goes to an agent; give it \
                 the line `**Kind:** manual` to be asked instead, or `**Kind:** code` if it is not",
                task.key
            ));
        }
    }
}
