//! The files in which a project instructs agents, such as `AGENTS.md`.

use std::path::{Component, Path};

patterns! {
    /// The group is the folder that the file holds for.
    FILE = r"(?xi) ^(|.*?/) ( (\.claude/)?claude\.md | agents(\.override)?\.md | gemini\.md | \.cursorrules
        | \.(claude|cursor)/rules/.+\.mdc? | \.github/(copilot-instructions|instructions/.+\.instructions)\.md )$";
    FOREIGN = r"(^|/)(node_modules|vendor|third[-_]party|testdata|fixtures)/";
    IMPORT = r"(?m)(?:^|\s)@((?:[\w./-]|\\ )*\w)";
    /// A folder of rules, or one in it. The group is as in `FILE`.
    RULES = r"^(|.*?/)\.(claude|cursor)/rules(/[^.]+)?$";
}

/// The folder, with its slash, for which the file gives instructions. None for any other file.
pub fn scope(path: &str) -> Option<&str> {
    let folder = FILE.captures(path)?.get(1)?.as_str();
    (!FOREIGN.is_match(folder)).then_some(folder)
}

/// The same for a path that git lists as a file but that is named like a folder of rules, and so is a link.
pub fn scope_of_link(path: &str) -> Option<&str> {
    Some(RULES.captures(path)?.get(1)?.as_str())
}

/// The path in the repository that the file at `path` means by `named`.
pub fn resolve(path: &str, named: &str) -> Option<String> {
    let mut parts = Vec::from_iter(path.split('/'));
    parts.pop();
    for part in Path::new(named).components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir => drop(parts.pop()?),
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}

/// The paths in the repository that the file at `path` takes in, as with `@docs/style.md`.
pub fn imports(path: &str, text: &str) -> Vec<String> {
    let named = IMPORT.captures_iter(text);
    named
        .filter_map(|found| resolve(path, &found[1].replace("\\ ", " ")))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_holds_for_the_folder_around_it_or_around_its_rules() {
        for (path, folder) in [
            ("AGENTS.md", Some("")),
            ("web/ui/Claude.md", Some("web/ui/")),
            (".claude/CLAUDE.md", Some("")),
            ("web/.claude/rules/css/names.md", Some("web/")),
            (".cursor/rules/style.mdc", Some("")),
            ("MY-AGENTS.md", None),
            ("vendor/lib/AGENTS.md", None),
        ] {
            assert_eq!(scope(path), folder, "{path}");
        }
    }

    #[test]
    fn imports_start_at_their_file_and_stay_in_the_repository() {
        let text = "@my\\ style.md\nSee @../docs/a.md. Not me@example.com, @../../b.md or @/etc/c.";
        assert_eq!(
            imports("web/CLAUDE.md", text),
            ["web/my style.md", "docs/a.md"]
        );
    }
}
