//! The scripts that a command names.

use std::{fs::File, io::Read, path::Path};

const ENDINGS: [&str; 12] = [
    "bash", "cjs", "js", "lua", "mjs", "mts", "php", "pl", "py", "rb", "sh", "ts",
];

/// Whether a file is a script, or would be if it existed.
pub fn is_script(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    let mut start = [0; 2];
    ENDINGS.iter().any(|known| ending == *known)
        || path.is_file()
            && File::open(path).is_ok_and(|mut file| file.read_exact(&mut start).is_ok())
            && start == *b"#!"
}

/// The words of a shell line that name existing scripts, as seen from `dir`. Nothing is expanded.
pub fn scripts_in<'a>(line: &'a str, dir: &Path) -> Vec<&'a str> {
    let quoted = ['"', '\''].into_iter();
    let quoted = quoted.flat_map(|quote| line.split(quote).skip(1).step_by(2));
    let words = line.split(|c: char| c.is_whitespace() || "\"'`;&|()".contains(c));
    let mut found: Vec<_> = words.chain(quoted).collect();
    found.retain(|word| dir.join(word).is_file() && is_script(&dir.join(word)));
    found.sort_unstable();
    found.dedup();
    found
}
