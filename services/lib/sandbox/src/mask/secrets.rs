//! Which values count as secrets.

use std::collections::BTreeSet;

use crate::{Environment, pattern};

/// Shorter values turn up in ordinary text by chance.
const SHORTEST: usize = 8;
/// A copied file that is larger holds data, not settings.
const LARGEST_FILE: usize = 1 << 20;
/// What people put where no secret is needed; hiding these would mangle ordinary words.
const PLACEHOLDERS: [&str; 8] = [
    "password",
    "postgres",
    "changeme",
    "development",
    "localhost",
    "disabled",
    "required",
    "undefined",
];

pattern!(
    SECRET_NAME,
    r"(?i-u)secret|passw(or)?d|passphrase|credential|(token|key)($|[_.-])|(^|[_.-])(pass|pw|pwd|pat|auth|authorization|salt|dsn|cookie|keys|headers)$|(db|pg|admin|root|user|mail|smtp)pass$|^(bw|op)_session|auth_config$|^bundle_\w+__(com|org|net|io|dev)$"
);
pattern!(
    HARMLESS_NAME,
    r"(?i-u)^git_config_key_|^pwd$|_(file|path|dir|helper|name|type)$|credential-providers?$"
);
pattern!(
    PASSWORD,
    r#"://[^/@: ]*:([^/ ]+)@|(?i-u:password|passwd|\bpwd|token|secret|api_?key)=["']?([^\s"'&;$][^\s"'&;]*)"#
);
pattern!(
    SETTING,
    r#"^(?:export +)?["']?([!#-&(-<>-~]+?)["']?[ \t]*(=|: )[ \t]*(?:"(.*?)",?|'(.*?)',?|["']?(.*?))(?:[ \t]+#.*)?$"#
);
pattern!(LONG_WORD, r"[A-Za-z0-9]{20}");
pattern!(KEY_LINE, r#"^([A-Za-z0-9+/]{40,}=*)["']?$"#);

pub(crate) fn is_secret_name(name: &str) -> bool {
    SECRET_NAME.is_match(name) && !HARMLESS_NAME.is_match(name)
}

pub(crate) fn has_password(value: &str) -> bool {
    PASSWORD.is_match(value)
}

/// The text with no user or password in its web addresses. A token often stands as the user, or at
/// the start of the path.
pub(crate) fn without_logins(text: &str) -> String {
    pattern!(LOGIN, r#"(?i)(https?://)[^/ "']+@"#);
    pattern!(
        IN_PATH,
        r#"(?i)(https?://[^/ "']+/)(t/[^/ "']+|[a-z0-9]{16,})/"#
    );
    let text = LOGIN.replace_all(text, "$1");
    IN_PATH.replace_all(&text, "${1}withheld/").into()
}

pub(super) fn find(env: &Environment, files: &[Vec<u8>]) -> BTreeSet<Vec<u8>> {
    let mut found = Found::default();
    for (name, value) in env {
        found.setting(&name.to_string_lossy(), &value.to_string_lossy());
    }
    for file in files.iter().filter(|file| file.len() <= LARGEST_FILE) {
        let text = String::from_utf8_lossy(file);
        for line in text.trim_start_matches('\u{feff}').lines() {
            found.line(line.trim());
        }
    }
    found.0
}

#[derive(Default)]
struct Found(BTreeSet<Vec<u8>>);

impl Found {
    fn line(&mut self, line: &str) {
        if let Some(key) = KEY_LINE.captures(line) {
            self.add(&key[1]);
        } else if let Some(setting) = SETTING.captures(line) {
            let value = (3..=5).find_map(|group| setting.get(group));
            let value = value.map_or("", |value| value.as_str());
            self.setting(&setting[1], value);
            // People keep secrets under any name in such files.
            if &setting[2] == "=" && !is_ordinary(value) {
                self.add(value);
            }
        }
    }

    fn setting(&mut self, name: &str, value: &str) {
        for found in PASSWORD.captures_iter(value) {
            self.add(found.extract::<1>().1[0]);
        }
        if is_secret_name(name) && !is_path(value) {
            // Tools number and indent the lines that they show.
            value.lines().for_each(|line| self.add(line.trim()));
        }
    }

    fn add(&mut self, value: &str) {
        let placeholder = PLACEHOLDERS.iter().any(|p| p.eq_ignore_ascii_case(value));
        if value.len() >= SHORTEST && !placeholder {
            self.0.insert(value.into());
        }
    }
}

fn is_path(value: &str) -> bool {
    value.starts_with(['/', '~', '.']) && std::path::Path::new(value).exists()
}

fn is_ordinary(value: &str) -> bool {
    if value.contains('/') {
        return !LONG_WORD.is_match(value);
    }
    let mixed = value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    value.len() < if mixed { 12 } else { 16 }
}
