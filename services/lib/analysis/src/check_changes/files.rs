//! The repository before and after a change. Each text is read once, and only if a rule asks for it.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    rc::Rc,
};

use globset::GlobBuilder;
use subcrew_proto as pb;

use crate::risks::is_test;
pub use crate::text::file_name as name;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Before,
    After,
}

type Texts = BTreeMap<(Side, String), Option<Rc<str>>>;

pub struct Files<'a> {
    base: BTreeSet<String>,
    /// Each changed path, and whether it is there afterwards.
    changed: BTreeMap<String, bool>,
    read: &'a dyn Fn(Side, &str) -> Option<String>,
    texts: RefCell<Texts>,
}

impl<'a> Files<'a> {
    pub fn new(
        base: BTreeSet<String>,
        edits: &[pb::FileEdit],
        read: &'a dyn Fn(Side, &str) -> Option<String>,
    ) -> Self {
        let old = edits.iter().map(|edit| (edit.old_path.clone(), false));
        let new = edits.iter().map(|edit| (edit.path.clone(), !edit.deleted));
        let mut changed = BTreeMap::new();
        changed.extend(old.chain(new).filter(|(path, _)| !path.is_empty()));
        Self {
            base,
            changed,
            read,
            texts: RefCell::default(),
        }
    }

    pub fn changed(&self) -> impl Iterator<Item = &String> {
        self.changed.keys()
    }

    /// The files before the change that a shell's glob stands for.
    pub fn matching(&self, written: &str) -> Vec<String> {
        let Ok(glob) = GlobBuilder::new(written).literal_separator(true).build() else {
            return Vec::new();
        };
        let glob = glob.compile_matcher();
        let prefix = written
            .split(['*', '?', '[', '{'])
            .next()
            .unwrap_or_default();
        let from = self.base.range(prefix.to_owned()..);
        let paths = from.take_while(|path| path.starts_with(prefix));
        paths.filter(|path| glob.is_match(path)).cloned().collect()
    }

    pub fn is_changed(&self, path: &str) -> bool {
        self.changed.contains_key(path)
    }

    pub fn has(&self, side: Side, path: &str) -> bool {
        let changed = self.changed.get(path).filter(|_| side == Side::After);
        changed.copied().unwrap_or_else(|| self.base.contains(path))
    }

    pub fn text(&self, side: Side, path: &str) -> Option<Rc<str>> {
        let side = match self.changed.contains_key(path) {
            true => side,
            false => Side::Before,
        };
        let read = || (self.read)(side, path).map(Rc::from);
        let mut texts = self.texts.borrow_mut();
        let text = self
            .has(side, path)
            .then(|| texts.entry((side, path.into())).or_insert_with(read));
        text?.clone()
    }

    /// Where there were no tests, new settings can hide none: the project is being set up.
    pub fn had_tests_in(&self, folder: &str) -> bool {
        let prefix = inside(folder, "");
        let from = self.base.range(prefix.clone()..);
        let mut paths = from.take_while(|path| path.starts_with(&prefix));
        paths.any(|path| is_test(path) || path.ends_with(".rs") || path.ends_with("_spec.rb"))
    }
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// A folder, and each above it up to the root.
pub fn upwards(start: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(start), |at| (!at.is_empty()).then(|| folder(at)))
}

pub fn inside(folder: &str, name: &str) -> String {
    match folder {
        "" => name.into(),
        _ => format!("{folder}/{name}"),
    }
}
