//! Lists in pages. A page token says where the last page ended, so later entries shift nothing.

use crate::error::{Error, Result};

/// An item's place in its list's order: two numbers and a text, of which a list uses what it needs.
pub(crate) type Key = (i64, i64, String);

#[derive(Default)]
pub struct Page {
    /// 0: none.
    limit: u32,
    pub(crate) after: Option<Key>,
}

impl Page {
    pub fn new(limit: u32, token: &str) -> Result<Self> {
        let key = || serde_json::from_slice(&hex::decode(token).ok()?).ok();
        let invalid = "the page token is no `next_page_token`; leave it out for the first page";
        let after = match token {
            "" => None,
            _ => Some(key().ok_or_else(|| Error::Invalid(invalid.into()))?),
        };
        Ok(Self { limit, after })
    }

    /// How many items to find: one more than fit, to learn whether another page follows.
    pub(crate) fn rows_to_fetch(&self) -> i64 {
        match self.limit {
            0 => i64::MAX,
            limit => i64::from(limit) + 1,
        }
    }

    /// The items that fit, and the next page's token if there are more.
    pub(crate) fn cut<T>(&self, mut found: Vec<(Key, T)>) -> (Vec<T>, String) {
        let (limit, mut token) = (self.limit as usize, String::new());
        if limit > 0 && found.len() > limit {
            found.truncate(limit);
            token = hex::encode(serde_json::json!(found[limit - 1].0).to_string());
        }
        (found.into_iter().map(|(_, item)| item).collect(), token)
    }

    /// The first number of the last page's end, or `start`.
    pub(crate) fn after_number(&self, start: i64) -> i64 {
        self.after.as_ref().map_or(start, |key| key.0)
    }
}

pub(crate) fn numbered<T>(number: i64, item: T) -> (Key, T) {
    ((number, 0, String::new()), item)
}
