//! The scripts that a command names.

use std::{fs::File, io::Read, path::Path};

const ENDINGS: [&str; 12] = [
    "bash", "cjs", "js", "lua", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts",
];

pub(crate) fn has_script_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS.iter().any(|known| ending == *known)
}

/// Whether a file is a script, or would be if it existed.
pub fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    has_script_ending(path)
        || path.is_file()
            && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
            && start == *b"#!"
}

/// What may be paths in a shell line: its words, and what it quotes.
pub(crate) fn words(line: &str) -> impl Iterator<Item = &str> {
    let quoted = ['"', '\''].into_iter();
    let quoted = quoted.flat_map(|quote| line.split(quote).skip(1).step_by(2));
    let words = line.split(|c: char| c.is_whitespace() || "\"'`;&|()".contains(c));
    words.chain(quoted)
}

/// The words of a shell line that name existing scripts, as seen from `dir`. Nothing is expanded.
pub fn scripts_in<'a>(line: &'a str, dir: &Path) -> Vec<&'a str> {
    let mut found: Vec<_> = words(line).collect();
    found.retain(|word| dir.join(word).is_file() && is_script(&dir.join(word)));
    found.sort_unstable();
    found.dedup();
    found
}
