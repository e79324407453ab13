//! What the heading or label above a line says that the line is.

use super::{Page, bullet, indent, items::checkbox, layout::is_phase, references};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Unknown,
    /// Things to do.
    Work,
    /// What is true once the work is done.
    Criteria,
    /// Criteria that a person checks.
    ManualChecks,
    /// What must be so before the work starts.
    Given,
    /// Tests, questions, ideas for later: lists that stand beside a plan's tasks.
    Aside,
}

impl Topic {
    pub fn is_criteria(self) -> bool {
        matches!(self, Self::Criteria | Self::ManualChecks)
    }

    pub fn may_be_work(self) -> bool {
        matches!(self, Self::Unknown | Self::Work)
    }

    pub fn of(name: &str) -> Self {
        if name.len() > 100 {
            return Self::Unknown;
        }
        let name = name.trim_start_matches(|c: char| !c.is_alphabetic());
        let name = name.split(['(', ':', '：']).next().unwrap_or(name);
        let name = name.trim_end_matches(|c: char| !c.is_alphabetic());
        let name = name.to_lowercase();
        let manual =
            pattern!(r"^(?:manual|human) (?:[a-z/]+ )?(?:verif|valid|test|check|qa)|^manual$");
        let criteria = pattern!(
            r"crit[eéè]r(?:ia|ios|es)|kriterien|критерии|验收|驗收|成功标准|完了条件|受け入れ|(?:완료|성공) (?:조건|기준)|definition of done|^(?:done when|dod|how to (?:verify|test)|success metrics|expected (?:results?|outcomes?|behaviou?r))$|^(?:(?:automated|final|overall|end-to-end|phase|post-implementation|testing (?:&|and)) )?(?:verification|verify|validation|acceptance|test plan|проверка|验证|検証)(?: (?:checklist|checks|steps|plan|tests|(?:&|and) testing))?$"
        );
        let work = pattern!(
            r"^(?:(?:implementation|remaining|proposed|planned|required|detailed|open|main|code|key) )?(?:tasks?(?: list)?|steps|to[ -]?dos?|changes(?: required| to .*)?|work(?: items)?|action items|deliverables|implementation|plan|phases|tareas|tarefas|задачи|任务)$"
        );
        let aside = pattern!(
            r"\b(?:test(?:s|ing)|check(?:list|point|s)|verification|validation|review|before|questions|decisions|risks|notes|future|later|scope|follow-?ups?|rollback|metrics|requirements|goals|gates?|sign-?off|status|progress)\b"
        );
        let given = pattern!(
            r"\b(?:prerequisites|preconditions|pre-?flight|before (?:you )?(?:start|begin))"
        );
        match () {
            () if manual.is_match(&name) => Self::ManualChecks,
            () if criteria.is_match(&name) => Self::Criteria,
            () if work.is_match(&name) => Self::Work,
            () if given.is_match(&name) => Self::Given,
            () if aside.is_match(&name) => Self::Aside,
            () => Self::Unknown,
        }
    }

    /// A part of the criteria is criteria, whatever it is called.
    fn within(self, outer: Self) -> Self {
        match self {
            Self::Unknown => outer,
            Self::Aside | Self::Given if outer.is_criteria() => outer,
            own => own,
        }
    }
}

/// One for each line.
pub fn topics(page: &Page) -> Vec<Topic> {
    let mut headings: Vec<(usize, Topic)> = Vec::new();
    let (mut section, mut current) = (Topic::Unknown, Topic::Unknown);
    // A label that is a list's item speaks only for what is indented below it.
    let mut item: Option<(usize, Topic)> = None;
    let (mut label, mut has_phases) = (0, false);
    let topic = |at| {
        let Some(line) = page.prose(at).filter(|_| !page.is_blank(at)) else {
            return current;
        };
        item = item.filter(|&(depth, _)| indent(line) > depth);
        // A task's steps often follow its prerequisites with no label of their own.
        let is_past = || section != current && at > label + 2 && page.is_blank(at - 1);
        if current == Topic::Given && (is_past() || super::items::is_step(line)) {
            current = Topic::Unknown;
        }
        if let Some(heading) = page.heading(at) {
            headings.retain(|&(level, _)| level < heading.level);
            let outer = headings.last().map_or(Topic::Unknown, |&(_, topic)| topic);
            // Below a heading of criteria, phases that have been named before are only checked.
            let is_checked = outer.is_criteria() && has_phases;
            has_phases |= is_phase(heading.text) && !outer.is_criteria();
            let is_unit = is_phase(heading.text) && !is_checked
                || super::items::is_step(heading.text) && !outer.is_criteria()
                || references::task_heading(heading.text).is_some();
            section = match is_unit || heading.level == 1 && headings.is_empty() && at < 5 {
                true => Topic::Unknown,
                false => Topic::of(heading.text).within(outer),
            };
            headings.push((heading.level, section));
            current = section;
        } else if checkbox(line).is_none() {
            let text = bullet(line).unwrap_or(line).trim();
            let is_label = text.trim_end_matches(['*', '_']).ends_with([':', '：'])
                || text.starts_with("**") && text.ends_with("**");
            match bullet(line) {
                Some(_) if is_label && item.is_none() => {
                    item = Some((indent(line), Topic::of(text).within(current)));
                }
                None if is_label && indent(line) == 0 => {
                    (label, current) = (at, Topic::of(text).within(section))
                }
                _ => {}
            }
        }
        item.map_or(current, |(_, topic)| topic)
    };
    page.all().map(topic).collect()
}
