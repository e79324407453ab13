//! What was struck, and what was done meanwhile.

use std::{collections::BTreeMap, fmt, fs, path::Path};

const FILE: &str = "tally.json";

#[derive(Default)]
pub struct Tally(BTreeMap<String, usize>);

impl Tally {
    pub fn count(&mut self, what: &str, more: usize) {
        *self.0.entry(what.into()).or_default() += more;
    }

    pub fn add_all(&mut self, other: Self) {
        for (what, more) in other.0 {
            self.count(&what, more);
        }
    }

    pub fn save(&self, folder: &Path) {
        fs::write(folder.join(FILE), serde_json::to_vec(&self.0).unwrap()).unwrap();
    }

    pub fn load(folder: &Path) -> Self {
        Self(serde_json::from_slice(&fs::read(folder.join(FILE)).unwrap()).unwrap())
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut rows = self.0.iter();
        rows.try_for_each(|(what, count)| writeln!(f, "{count:6} {what}"))
    }
}
