//! What a plan, a task or a report says that it is for.

use regex::regex;

const LONGEST: usize = 1000;
const MOST_ISSUES: usize = 20;

/// The lines that are not in a fenced block of code. A block counts as an empty line.
fn outside_code(text: &str) -> impl Iterator<Item = &str> {
    let mut is_code = false;
    text.lines().map(move |line| {
        let is_fence = regex!(r"^\s*(```|~~~)").is_match(line);
        is_code ^= is_fence;
        if is_code || is_fence { "" } else { line }
    })
}

/// The first paragraph of plain sentences, on one line: no heading, field, list, table or code.
pub fn first_paragraph(text: &str) -> String {
    let other = regex!(r"^(\s|$|[#>|<]|[-*+] |\d+[.)] |---|[*_]+[^*_]+(:[*_]+|[*_]+:))");
    let lines = outside_code(text).skip_while(|line| other.is_match(line));
    let lines = lines.take_while(|line| !other.is_match(line));
    let words = lines.flat_map(|line| line.split(|c: char| c.is_whitespace() || c.is_control()));
    let paragraph = Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ");
    if paragraph.len() <= LONGEST {
        return paragraph;
    }
    let start = &paragraph[..paragraph.floor_char_boundary(LONGEST)];
    match start.rfind(". ") {
        Some(end) => start[..=end].into(),
        None => format!("{start}…"),
    }
}

/// What a plan's introduction labels as its goal, or else its first paragraph.
pub fn goal(introduction: &str) -> String {
    let label = regex!(r"(?im)^(#+ *goals? *$|[*_]*goals?[*_]*:[*_]*)");
    let start = label.find(introduction).map_or(0, |label| label.end());
    first_paragraph(introduction[start..].trim_start())
}

/// The issues of each sentence such as "Closes #12" or "Fixes owner/name#3, #4".
pub fn closes(text: &str) -> Vec<String> {
    let sentence = regex!(
        r"(?i)(?:^[-*_>\s]*|[.;(]\s*)(?:closes|fixes|resolves)[*_:\s]+((?:(?:[\w.-]+/[\w.-]+)?#[0-9]+(?:,? and |, *)?)+)"
    );
    let lists = outside_code(text).flat_map(|line| sentence.captures_iter(line));
    let mut issues = Vec::new();
    for list in lists {
        for issue in regex!(r"(?:[\w.-]+/[\w.-]+)?#[0-9]+").find_iter(&list[1]) {
            if issues.len() < MOST_ISSUES && !issues.iter().any(|it| it == issue.as_str()) {
                issues.push(issue.as_str().to_owned());
            }
        }
    }
    issues
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_is_found_among_headings_fields_lists_and_code() {
        let task = "### Task 1: X\n**Files:**\n- Create: `a`\n\n```\ncode\n```\nAdd it,\nso that it works.\n- A step";
        assert_eq!(first_paragraph(task), "Add it, so that it works.");
        assert_eq!(first_paragraph("# Only\n- a list"), "");
        let plan = "Read this first.\n\n**Goal:** Lend books.\n**Architecture:** One table.";
        assert_eq!(goal(plan), "Lend books.");
        assert_eq!(goal("## Goal\n\nLend books.\n\nMore."), "Lend books.");
    }

    #[test]
    fn only_a_sentence_that_begins_so_closes_an_issue() {
        let plan = "Lend books. Closes #12.\n**Fixes:** a/b#3, #4 and #12\nTask 2 fixes #5\n```\nCloses #6\n```";
        assert_eq!(closes(plan), ["#12", "a/b#3", "#4"]);
    }
}
