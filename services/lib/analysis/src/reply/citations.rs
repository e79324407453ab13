//! The places that a reply cites.

use regex::regex;
use subcrew_proto as pb;

const MOST_CITATIONS: usize = 1000;

/// Every `path:line` and `path:line-line` in a reply, with nothing verified yet but `in_change`.
///
/// Paths may hold spaces and brackets, so the `changed` ones are recognised as they are spelled.
pub fn citations(reply: &str, changed: &[&str]) -> Vec<pb::Citation> {
    let line_numbers = regex!(r"[`*]*:L?([0-9]{1,9})(?:[-–]L?([0-9]{1,9}))?\b");
    let in_path = |c: char| c.is_alphanumeric() || "_-./@+~".contains(c);
    let mut cited = Vec::new();
    for found in line_numbers.captures_iter(reply).take(MOST_CITATIONS) {
        let before = &reply[..found.get_match().start()];
        let ends_here = |path: &&&str| {
            let rest = before.strip_suffix(**path);
            rest.is_some_and(|rest| !rest.strip_suffix("./").unwrap_or(rest).ends_with(in_path))
        };
        let known = changed.iter().filter(ends_here).max_by_key(|p| p.len());
        let token = &before[before.trim_end_matches(in_path).len()..];
        let path = known.copied().unwrap_or(token.trim_start_matches("./"));
        let line = |group| found.get(group).and_then(|n| n.as_str().parse().ok());
        let first = line(1).unwrap_or(0);
        let citation = pb::Citation {
            path: path.into(),
            first,
            last: line(2).unwrap_or(first),
            in_change: known.is_some(),
            ..pb::Citation::default()
        };
        if (1..4096).contains(&path.len()) && !cited.contains(&citation) {
            cited.push(citation);
        }
    }
    cited
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn citations_name_changed_files_as_they_are_spelled() {
        let changed = ["a.py", "app/[id]/my page.tsx"];
        let reply = "See `./a.py:3-5`, (app/[id]/my page.tsx:7), lib/a.py:9 and **a.py**:3-5.";
        let found: Vec<_> = citations(reply, &changed)
            .into_iter()
            .map(|c| (c.path, c.first, c.last, c.in_change))
            .collect();
        let expected = [
            ("a.py".to_owned(), 3, 5, true),
            ("app/[id]/my page.tsx".to_owned(), 7, 7, true),
            ("lib/a.py".to_owned(), 9, 9, false),
        ];
        assert_eq!(found, expected);
    }
}
