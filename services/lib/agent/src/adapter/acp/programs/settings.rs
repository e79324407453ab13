//! Users' settings files: JSON, with comments and trailing commas.

use std::path::Path;
use std::{fs, io};

use regex::regex;
use serde_json::{Map, Value};

/// A file that is missing or blank has no settings.
pub(super) fn read(path: &Path) -> io::Result<Value> {
    let text = match fs::read_to_string(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read,
    };
    let failed = |error| io::Error::other(format!("{} needs repair: {error}", path.display()));
    text.and_then(|text| parse(&text)).map_err(failed)
}

pub(super) fn parse(text: &str) -> io::Result<Value> {
    let comment = regex!(r#"("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/"#);
    let last_comma = regex!(r#"("(?:\\.|[^"\\])*")|,(\s*[}\]])"#);
    let text = comment.replace_all(text.trim_start_matches('\u{feff}'), "$1");
    Ok(Value::Object(
        match last_comma.replace_all(&text, "$1$2").trim_end() {
            "" => Map::new(),
            text => serde_json::from_str(text)?,
        },
    ))
}

/// Lays `upper` over `lower`, field by field.
pub(super) fn merge(lower: &mut Value, upper: Value) {
    match (lower, upper) {
        (Value::Object(lower), Value::Object(upper)) => {
            for (name, value) in upper {
                merge(lower.entry(name).or_insert(Value::Null), value);
            }
        }
        (_, Value::Null) => {}
        (lower, upper) => *lower = upper,
    }
}
