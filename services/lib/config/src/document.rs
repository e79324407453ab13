//! TOML tables and values that know their name and line, so that every error can give both.

use std::path::Path;

use toml::de::{DeTable, DeValue};

use crate::ConfigError;

#[derive(Clone, Copy)]
pub struct Document<'a> {
    pub path: &'a Path,
    pub text: &'a str,
}

impl<'a> Document<'a> {
    pub fn parse(self) -> Result<DeTable<'a>, ConfigError> {
        match DeTable::parse(self.text) {
            Ok(table) => Ok(table.into_inner()),
            Err(error) => {
                let offset = error.span().map_or(0, |span| span.start);
                let cause = format!("this is not valid TOML: {}", error.message());
                let hint = "write each key once, as key = \"text\", in straight quotes";
                Err(self.error(offset, cause).try_this(hint))
            }
        }
    }

    pub fn top(self, entries: &'a DeTable<'a>) -> Table<'a> {
        Table {
            document: self,
            prefix: String::new(),
            offset: 0,
            entries: Some(entries),
        }
    }

    fn error(self, offset: usize, cause: impl Into<String>) -> ConfigError {
        let before = self.text.bytes().take(offset);
        let line = 1 + before.filter(|byte| *byte == b'\n').count();
        ConfigError::new(self.path, Some(line), cause)
    }
}

pub struct Table<'a> {
    document: Document<'a>,
    /// The table's dotted name and a dot. Empty at the top.
    prefix: String,
    offset: usize,
    /// None for a table that the file leaves out.
    entries: Option<&'a DeTable<'a>>,
}

impl<'a> Table<'a> {
    pub fn error(&self, cause: impl Into<String>) -> ConfigError {
        self.document.error(self.offset, cause)
    }

    pub fn get(&self, key: &str) -> Option<Value<'a>> {
        let value = self.entries?.get(key)?;
        Some(Value {
            document: self.document,
            name: format!("{}{key}", self.prefix),
            offset: value.span().start,
            value: value.get_ref(),
        })
    }

    /// The table under `key`, which is empty if the file has none.
    pub fn table(&self, key: &str) -> Result<Table<'a>, ConfigError> {
        let (offset, entries) = match self.get(key) {
            None => (self.offset, None),
            Some(found) => match found.value {
                DeValue::Table(entries) => (found.offset, Some(entries)),
                _ => return Err(found.mismatch("a table")),
            },
        };
        Ok(Table {
            document: self.document,
            prefix: format!("{}{key}.", self.prefix),
            offset,
            entries,
        })
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        let keys = self.entries.into_iter().flat_map(DeTable::keys);
        keys.map(|key| key.get_ref().as_ref())
    }

    /// The items of the list under `key`, which is empty if the file has none.
    pub fn list(&self, key: &str) -> Result<Vec<Value<'a>>, ConfigError> {
        self.get(key).map_or(Ok(Vec::new()), |value| value.items())
    }

    /// Refuses the first key that is not among `known`.
    pub fn allow(&self, known: &[&str]) -> Result<(), ConfigError> {
        let entries = self.entries.into_iter().flatten();
        let unknown = entries.filter(|(key, _)| !known.contains(&key.get_ref().as_ref()));
        let Some((key, value)) = unknown.min_by_key(|(key, _)| key.span().start) else {
            return Ok(());
        };
        let (prefix, name) = (&self.prefix, key.get_ref().as_ref());
        let mut cause = format!("unknown key `{prefix}{}`", name.escape_debug());
        let nearest = nearest(name, known);
        // Under `[limits]`, `check = 2` means `checks`, and `check = "make"` is out of place.
        let is_command = name == "check" && value.get_ref().is_str();
        let misspelt = strsim::levenshtein(name, nearest) == 1 && !is_command;
        let hint = if crate::KEYS.contains(&name) && !misspelt {
            format!("`{name}` belongs at the top of the file, above the first [table]")
        } else {
            cause += &format!("; the nearest is `{prefix}{nearest}`");
            format!("the keys here are {}", known.join(", "))
        };
        Err(self.document.error(key.span().start, cause).try_this(hint))
    }
}

fn nearest<'k>(name: &str, known: &[&'k str]) -> &'k str {
    let name = name.to_lowercase();
    let likeness = |key: &str| strsim::jaro_winkler(&name, key);
    let best = known
        .iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    best.copied().unwrap_or_default()
}

pub struct Value<'a> {
    document: Document<'a>,
    name: String,
    offset: usize,
    value: &'a DeValue<'a>,
}

impl<'a> Value<'a> {
    /// `predicate` follows the value's name.
    pub fn error(&self, predicate: impl AsRef<str>) -> ConfigError {
        let cause = format!("`{}` {}", self.name, predicate.as_ref());
        self.document.error(self.offset, cause)
    }

    fn mismatch(&self, wanted: &str) -> ConfigError {
        let found = match self.value {
            DeValue::String(_) => "a string",
            DeValue::Integer(_) => "a number",
            DeValue::Float(_) => "a fraction",
            DeValue::Boolean(_) => "a boolean",
            DeValue::Datetime(_) => "a date",
            DeValue::Array(_) => "a list",
            DeValue::Table(_) => "a table",
        };
        self.error(format!("must be {wanted}, not {found}"))
    }

    pub fn boolean(&self) -> Option<bool> {
        self.value.as_bool()
    }

    pub fn text(&self) -> Result<&'a str, ConfigError> {
        match self.value.as_str() {
            // No command line, path or variable can hold one.
            Some(text) if text.contains('\0') => Err(self.error("has a NUL character")),
            Some(text) => Ok(text),
            None => Err(self.mismatch("a string in quotes")),
        }
    }

    /// A string that is not blank.
    pub fn word(&self) -> Result<String, ConfigError> {
        match self.text()? {
            text if text.trim().is_empty() => Err(self.error("is empty")),
            text => Ok(text.into()),
        }
    }

    pub fn items(&self) -> Result<Vec<Value<'a>>, ConfigError> {
        let DeValue::Array(items) = self.value else {
            return Err(self.mismatch("a list such as [\"a\", \"b\"]"));
        };
        let items = items.iter().map(|item| Value {
            document: self.document,
            name: self.name.clone(),
            offset: item.span().start,
            value: item.get_ref(),
        });
        Ok(items.collect())
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, ConfigError> {
        let text = self.text()?;
        let mut all = choices.iter();
        let found = all.find(|(word, _)| word.eq_ignore_ascii_case(text));
        found.map(|(_, choice)| *choice).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            let error = self.error(format!("cannot be {text:?}"));
            error.try_this(format!("use one of {}", words.join(", ")))
        })
    }

    pub fn count(&self, least: u32) -> Result<u32, ConfigError> {
        const MOST: u32 = 1_000_000;
        let DeValue::Integer(number) = self.value else {
            return Err(self.mismatch("a whole number"));
        };
        let count = u32::from_str_radix(number.as_str(), number.radix()).ok();
        count
            .filter(|count| (least..=MOST).contains(count))
            .ok_or_else(|| self.error(format!("must be from {least} to {MOST}, not {number}")))
    }

    /// A number from 0 to a million.
    pub fn amount(&self) -> Result<f64, ConfigError> {
        let amount = self.number()?.filter(|amount| (0.0..=1e6).contains(amount));
        amount.ok_or_else(|| self.error("must be from 0 to 1000000"))
    }

    pub fn dollars(&self) -> Result<f64, ConfigError> {
        let hint =
            "write US dollars with no sign or quotes, as in 20 or 7.50; leave it out for no cap";
        let amount = self.number().map_err(|error| error.try_this(hint))?;
        let amount = amount.filter(|&amount| amount > 0.0 && amount <= 1e6);
        amount.ok_or_else(|| {
            self.error("must be above 0, and at most 1000000")
                .try_this(hint)
        })
    }

    /// None for a whole number that is negative or huge.
    fn number(&self) -> Result<Option<f64>, ConfigError> {
        match self.value {
            DeValue::Float(number) => Ok(number.as_str().parse().ok()),
            DeValue::Integer(number) => Ok(u32::from_str_radix(number.as_str(), number.radix())
                .ok()
                .map(f64::from)),
            _ => Err(self.mismatch("a number")),
        }
    }

    /// A duration in milliseconds.
    pub fn duration(&self, least_ms: u32) -> Result<u32, ConfigError> {
        const MOST_MS: u128 = 30 * 24 * 3600 * 1000;
        let hint = "write a number and a unit in quotes, as in \"500ms\", \"30s\" or \"1h 30m\"";
        let text = self.text().map_err(|error| error.try_this(hint))?;
        // To the parser "1M" is a month, which nobody means here.
        let parsed = humantime::parse_duration(&text.to_lowercase());
        let fault = match parsed.map(|duration| duration.as_millis()) {
            Ok(ms) if (least_ms.into()..=MOST_MS).contains(&ms) => return Ok(ms as u32),
            Ok(_) => format!("must be from {least_ms}ms to 30 days, not {text:?}"),
            Err(error) => format!("= {text:?} is not a duration: {error}"),
        };
        Err(self.error(fault).try_this(hint))
    }
}
