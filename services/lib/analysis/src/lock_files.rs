//! The addresses from which a project's lock files and tool settings say that its packages come.

use regex::regex;

/// Their names, in any folder.
pub const NAMES: [&str; 17] = [
    ".cargo/config.toml",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "Cargo.lock",
    "Gemfile.lock",
    "Pipfile.lock",
    "bun.lock",
    "gradle-wrapper.properties",
    "maven-wrapper.properties",
    "package-lock.json",
    "pdm.lock",
    "pnpm-lock.yaml",
    "poetry.lock",
    "requirements*.txt",
    "uv.lock",
    "yarn.lock",
];

/// The start of the address, up to its path, from which a line of `file` has something fetched. Such
/// files also link to sponsors and to notes, and nothing is fetched from those.
pub fn source<'a>(file: &str, line: &'a str) -> Option<&'a str> {
    let source = regex!(
        r#"(?xi) (?<key> resolved | tarball | registry(server)? | index | remote | source | url | find-links | \B-[if] | \s@ )
               ["']? \s* [:=]? \s* ["']? ((git|sparse)\+)? (?<address> https?\\?://[^/\s"']+ )"#
    );
    let found = source
        .captures(line)
        .filter(|_| !line.trim_start().starts_with(['#', ';']))?;
    let is_sponsor = file.ends_with("package-lock.json") && &found["key"] != "resolved";
    Some(found.name("address").filter(|_| !is_sponsor)?.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_fetched_counts() {
        for (file, line, counts) in [
            (
                "package-lock.json",
                r#" "resolved": "https://a.example/x.tgz","#,
                true,
            ),
            (
                "package-lock.json",
                r#" "url": "https://a.example/sponsors""#,
                false,
            ),
            (
                "package-lock.json",
                r#" "funding": "https://a.example/""#,
                false,
            ),
            (
                "yarn.lock",
                r#"  resolved "https://a.example/x.tgz#1""#,
                true,
            ),
            (
                "pnpm-lock.yaml",
                "  deprecated: see https://a.example/notes",
                false,
            ),
            (
                "uv.lock",
                r#"sdist = { url = "https://a.example/x.tar.gz" }"#,
                true,
            ),
            (
                "Cargo.lock",
                r#"source = "git+https://a.example/x#1""#,
                true,
            ),
            (
                "Cargo.lock",
                r#"source = "registry+https://a.example/index""#,
                false,
            ),
            (
                "requirements.txt",
                "--extra-index-url https://a.example/simple\r",
                true,
            ),
            ("requirements.txt", "-i https://a.example/simple", true),
            ("requirements.txt", "x @ git+https://a.example/x", true),
            ("requirements.txt", "# url: https://a.example/why", false),
            (".npmrc", "@team:registry=https://a.example/", true),
        ] {
            assert_eq!(
                source(file, line),
                counts.then_some("https://a.example"),
                "{line}"
            );
        }
    }
}
