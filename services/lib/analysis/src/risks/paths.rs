//! What a path says of its file: that it is a test, a lock file, or of a risk class.

use std::{collections::BTreeSet, sync::LazyLock};

use globset::{GlobBuilder, GlobSet};
use subcrew_proto as pb;

use super::{
    RiskClass::{self, Auth, ExternalContract, Migration},
    of_file,
};
use crate::glob;

const BUILT_IN: &[(RiskClass, &str)] = &[
    (Migration, "**/migrations/**"),
    (Migration, "**/db/{migrate,migration}/**"),
    (Migration, "**/migration/src/**"),
    (Migration, "**/migrations.{rs,py,go,js,ts,sql}"),
    (Migration, "**/alembic/versions/**"),
    (Migration, "**/schema.{sql,prisma}"),
    (Auth, "**/auth/**"),
    (
        Auth,
        "**/{authn,authz,authentication,authorization,oauth,oauth2}/**",
    ),
    (
        Auth,
        "**/{auth,authn,authz,oauth,oauth2,jwt}.{rs,py,go,js,jsx,ts,tsx}",
    ),
    (ExternalContract, "**/*.proto"),
    (ExternalContract, "**/openapi.*"),
    (ExternalContract, "**/{swagger,asyncapi}.{json,yaml,yml}"),
    (ExternalContract, "**/*.{thrift,avsc,wsdl}"),
    (ExternalContract, "**/schema.{graphql,gql}"),
];
const TEST_FOLDERS: &[&str] = &["**/{test,tests,__tests__,testdata,e2e}/**"];
const TEST_NAMES: &[&str] = &[
    "**/{test_*,*_test,tests,conftest}.py",
    "**/*_test.go",
    "**/{test,tests,*_test,*_tests}.rs",
    "**/{test,*.test,*.spec}.{js,jsx,mjs,cjs,ts,tsx}",
    "**/{test_*,*_test}.sh",
];
/// What only shows or tells how something is done.
const ILLUSTRATIONS: &[&str] = &["examples/**", "{doc,docs}/**/*.{md,mdx,rst}"];
const LOCK_FILES: &[&str] = &[
    "**/*.{lock,lockb}",
    "**/{package-lock.json,npm-shrinkwrap.json,pnpm-lock.yaml,go.sum,go.work.sum}",
];

fn constant<'a>(patterns: impl IntoIterator<Item = &'a &'a str>) -> GlobSet {
    let build = |pattern| {
        GlobBuilder::new(pattern)
            .literal_separator(true)
            .case_insensitive(true)
            .build()
    };
    let globs: Result<Vec<_>, _> = patterns.into_iter().map(|pattern| build(pattern)).collect();
    let set = globs.and_then(GlobSet::new);
    set.expect("the patterns are constants, and the tests compile them")
}

pub fn is_test(path: &str) -> bool {
    static SET: LazyLock<GlobSet> = LazyLock::new(|| constant(TEST_FOLDERS));
    SET.is_match(path) || is_named_as_test(path)
}

pub fn is_named_as_test(path: &str) -> bool {
    static SET: LazyLock<GlobSet> = LazyLock::new(|| constant(TEST_NAMES));
    SET.is_match(path)
}

pub fn is_lock_file(path: &str) -> bool {
    static SET: LazyLock<GlobSet> = LazyLock::new(|| constant(LOCK_FILES));
    SET.is_match(path)
}

/// Why a valid glob would silently guard nothing.
fn matches_nothing(pattern: &str) -> Option<&'static str> {
    let path = pattern.strip_prefix("./").unwrap_or(pattern);
    let mut escaped = pattern.split('\\').skip(1);
    Some(match () {
        () if pattern.trim().is_empty() => "is empty",
        () if pattern.trim() != pattern => "begins or ends with a space",
        () if pattern.starts_with('!') => "is a negation, and patterns can only add gates",
        () if escaped.any(|rest| !rest.starts_with(['[', ']', '{', '}'])) => {
            "has a backslash in place of /"
        }
        () if path.split('/').any(|part| matches!(part, "." | ".." | "~"))
            || path.contains("//") =>
        {
            "is no plain path in the repository"
        }
        () => return None,
    })
}

/// A project's own patterns. The built-in ones always hold beside them.
#[derive(Default)]
pub struct Patterns {
    /// One for each glob of the set.
    own: Vec<(RiskClass, String)>,
    set: GlobSet,
}

impl Patterns {
    /// As in `.gitignore`, a pattern with no folder in it holds at any depth, and one that names a
    /// folder holds for all that is in it.
    pub fn new(own: &[pb::GatePattern]) -> Result<Self, String> {
        let (mut globs, mut gates) = (Vec::new(), Vec::new());
        for gate in own {
            let class = RiskClass::parse(&gate.class)?;
            let written = gate.pattern.trim_end_matches('/');
            let path = match written.strip_prefix("./").or(written.strip_prefix('/')) {
                Some(rooted) => rooted.into(),
                None if written.contains('/') => written.into(),
                None => format!("**/{written}"),
            };
            let fault = |why: &str| format!("the pattern {:?} {why}", gate.pattern);
            if let Some(why) = matches_nothing(written) {
                return Err(fault(why));
            }
            let compiled = glob::compile(&path);
            globs
                .extend(compiled.map_err(|error| fault(&format!("is no glob: {}", error.kind())))?);
            gates.resize(globs.len(), (class, gate.pattern.clone()));
        }
        Ok(Self {
            own: gates,
            set: GlobSet::new(globs).map_err(|error| error.to_string())?,
        })
    }

    /// Each class that the path is of, with a pattern that says so.
    fn matches(&self, path: &str, is_new: bool) -> Vec<(RiskClass, &str)> {
        static SET: LazyLock<GlobSet> =
            LazyLock::new(|| constant(BUILT_IN.iter().map(|(_, pattern)| pattern)));
        static SHOWN: LazyLock<GlobSet> = LazyLock::new(|| constant(ILLUSTRATIONS));
        if is_lock_file(path) || is_new && is_test(path) {
            return Vec::new();
        }
        let own = self.set.matches(path).into_iter().map(|i| &self.own[i]);
        let mut found: Vec<_> = own.map(|(class, pattern)| (*class, &**pattern)).collect();
        if !is_test(path) && !SHOWN.is_match(path) {
            found.extend(SET.matches(path).into_iter().map(|i| BUILT_IN[i]));
        }
        found
    }

    pub(super) fn risks_of(&self, edit: &pb::FileEdit) -> Vec<pb::Risk> {
        let mut found = self.matches(&edit.path, edit.old_path.is_empty());
        if !edit.old_path.is_empty() {
            found.extend(self.matches(&edit.old_path, false));
        }
        let mut classes = BTreeSet::new();
        found.retain(|&(class, _)| classes.insert(class));
        let risk = |(class, pattern)| of_file(class, edit, format!("its path matches {pattern}"));
        found.into_iter().map(risk).collect()
    }

    /// A task's stated risks, and those that its declared files show before it has started.
    pub fn shown(&self, stated: &[String], files: &[String]) -> Vec<String> {
        let mut classes = stated.to_vec();
        for file in files {
            let path = file.trim_start_matches("./");
            // A folder stands for a file in it.
            let inside = if path.ends_with('/') { "_" } else { "" };
            for (class, _) in self.matches(&format!("{path}{inside}"), true) {
                if !classes.iter().any(|known| known == class.name()) {
                    classes.push(class.into());
                }
            }
        }
        classes
    }
}
