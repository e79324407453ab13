//! Which of the files that a turn leaves behind are work, and how much work may be.

use std::{borrow::Cow, path::Path, sync::LazyLock};

use globset::{Glob, GlobSet};

use crate::{
    ownership,
    text::{among, file_name},
};

/// A larger file, or more new files than this, is committed only once a person has allowed it.
pub const LARGEST_FILE: u64 = 10 << 20;
pub const MOST_NEW_FILES: usize = 1000;
pub const MOST_NEW_BYTES: u64 = 100 << 20;

/// What tools and editors leave anywhere, as patterns of a `.gitignore`.
pub const DEBRIS: &[&str] = &[
    "__pycache__/",
    "node_modules",
    ".venv",
    "CMakeFiles/",
    "CMakeCache.txt",
    "*.egg-info/",
    ".pytest_cache/",
    ".mypy_cache/",
    ".ruff_cache/",
    ".hypothesis/",
    ".ipynb_checkpoints/",
    ".tox/",
    ".nox/",
    "htmlcov/",
    ".gradle/",
    ".next/",
    ".nuxt/",
    ".nyc_output/",
    ".parcel-cache/",
    ".pnpm-store/",
    ".svelte-kit/",
    ".terraform/",
    ".turbo/",
    "*.pyc",
    ".coverage",
    ".eslintcache",
    "*.tsbuildinfo",
    "npm-debug.log",
    "yarn-error.log",
    "nohup.out",
    ".DS_Store",
    ".*.sw[nop]",
    "*.orig",
    "*.rej",
];

/// What test runners write, as such patterns. Among fixtures, a file of such a name may be work.
pub const REPORTS: &[&str] = &[
    "coverage.xml",
    "junit.xml",
    "lcov.info",
    "**/coverage/*.json",
    "**/coverage/clover.xml",
    "lcov-report/",
    "playwright-report/",
    "test-results/",
];

/// A folder that holds one of these is an environment or a build's, whatever its name.
pub const CACHE_MARKERS: &[&str] = &["CACHEDIR.TAG", "conda-meta", "pyvenv.cfg"];

/// A folder with one of these is the top of a project, where build tools keep their caches.
pub const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "go.mod",
    "package.json",
    "pom.xml",
    "pyproject.toml",
    "setup.py",
];

/// Below these, a folder with the name of a cache or of build output is ordinary source.
const SOURCE_FOLDERS: &str = "src source app docs";
/// Tests keep their input here, which may look like any debris.
pub const FIXTURE_FOLDERS: &[&str] = &["fixtures", "__fixtures__", "testdata"];

const OUTPUT_FOLDERS: &str = "_build .build .cache .dart_tool .output bin build coverage deps dist \
    log logs obj out playwright-report target test-results tmp vendor";
const OUTPUT_ENDINGS: &str = "a bak cache class db dll dylib exe gcda gcno jar lcov lock log map o \
    obj out pid profraw pyd pyo so sqlite sqlite3 tmp war whl";
const OUTPUT_NAMES: &str = "coverage.xml junit.xml lcov.info package-lock.json pnpm-lock.yaml";
/// What tools download or generate lies in these, whatever its kind.
const GENERATED_FOLDERS: &str = ".build .cache .dart_tool _build deps generated target tmp vendor";
/// Build tools write these, and people do too.
const WEB_CODE: &str = "cjs css html js mjs";
const OTHER_CODE: &str = "c cc cpp cs dart ex exs go h hpp java jsx kt lua php ps1 py rb rs scala scss \
    sh sql svelte swift ts tsx vue";

fn ending(path: &str) -> &str {
    file_name(path)
        .rsplit_once('.')
        .map_or("", |(_, ending)| ending)
}

pub fn is_code(path: &str) -> bool {
    among(WEB_CODE, ending(path)) || among(OTHER_CODE, ending(path))
}

/// Whether a change to this file may change which packages a Python environment should have.
pub fn states_python_requirements(path: &str) -> bool {
    let manifests = ["pyproject.toml", "setup.py", "setup.cfg"];
    path.contains("requirements") && path.ends_with(".txt")
        || manifests.iter().any(|it| path.ends_with(it))
}

fn is_fixture(path: &str) -> bool {
    path.split('/').any(|part| FIXTURE_FOLDERS.contains(&part))
}

/// The path's parts, up to the first folder of source.
fn outside_source(path: &str) -> impl Iterator<Item = &str> {
    (path.split('/')).take_while(|part| !among(SOURCE_FOLDERS, part))
}

pub fn has_debris_name(path: &str) -> bool {
    static NAMES: LazyLock<GlobSet> = LazyLock::new(|| {
        let globs = DEBRIS.iter().map(|it| Glob::new(it.trim_end_matches('/')));
        let globs = globs.collect::<Result<Vec<_>, _>>();
        globs.and_then(GlobSet::new).expect("they are constants")
    });
    NAMES.is_match(file_name(path))
}

/// What a task says that it writes, from the repository's root.
pub struct Declared<'a>(Cow<'a, [String]>);

impl<'a> Declared<'a> {
    /// `directory` is the project's folder.
    pub fn new(files: &'a [String], directory: &str) -> Self {
        Self(ownership::from_root(directory, files))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        (self.0.iter()).map(|file| Path::new(file.trim_start_matches("./")))
    }

    /// The task names the file, a folder above it, or a glob that matches it.
    pub fn covers(&self, path: &str) -> bool {
        ownership::names(&self.0, path)
    }

    /// What is left of `path` below the deepest path that the task names. Empty: it names `path` itself.
    fn below<'p>(&self, path: &'p str) -> &'p str {
        let rests = self
            .paths()
            .filter_map(|named| Path::new(path).strip_prefix(named).ok()?.to_str());
        rests.min_by_key(|rest| rest.len()).unwrap_or(path)
    }

    /// Whether a folder that had no tracked file may be taken for debris, if it looks so.
    pub fn may_be_debris(&self, folder: &str) -> bool {
        !is_fixture(folder) && !self.paths().any(|named| named.starts_with(folder))
    }

    /// Whether a file that git ignores may be something that the implementer meant to deliver.
    pub fn may_be_work(&self, path: &str) -> bool {
        let rest = self.below(path);
        let names_its_kind =
            |glob: &String| is_code(glob) && ownership::names(std::slice::from_ref(glob), path);
        if rest.is_empty() || self.0.iter().any(names_its_kind) {
            return true;
        }
        let (folders, name) = rest.rsplit_once('/').unwrap_or(("", rest));
        let is_under = |names| outside_source(folders).any(|it| among(names, it));
        let is_handwritten = among(OTHER_CODE, ending(name))
            && !name.ends_with(".d.ts")
            && !rest.contains("build/lib")
            && !folders
                .split('/')
                .rev()
                .skip(1)
                .any(|it| among(GENERATED_FOLDERS, it))
            && !is_under("tmp");
        let is_output = among(OUTPUT_ENDINGS, ending(name))
            || among(OUTPUT_NAMES, name)
            || !is_handwritten && is_under(OUTPUT_FOLDERS);
        !has_debris_name(path) && (!is_output || is_fixture(path))
    }

    /// Source code that the task names by itself. Without it the task cannot be done.
    pub fn is_required(&self, path: &str) -> bool {
        is_code(path) && self.below(path).is_empty()
    }
}

/// Whether a filter's name says that files without it would be committed in the clear.
pub fn is_encrypting(filter: &str) -> bool {
    let filter = filter.to_lowercase();
    let mut signs = ["crypt", "sops", "secret", "agebox", "git-age", "vault"].into_iter();
    filter == "age" || signs.any(|sign| filter.contains(sign))
}

/// Whether a filter's name or its command says that what it makes of a file is unreadable. Any other
/// filter may keep the file somewhere in the clear, as Git LFS does.
pub fn hides_secrets(filter: &str, command: &str) -> bool {
    let mut words = [filter, command]
        .into_iter()
        .flat_map(|it| it.split([' ', '/']));
    words.any(|word| is_encrypting(word) || matches!(word, "gpg" | "gpg2" | "openssl"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignored_file_is_work_unless_a_tool_made_it() {
        let files = [
            "web/".into(),
            "build/".into(),
            "./run.log".into(),
            "out/*.js".into(),
        ];
        let declared = Declared::new(&files, "apps/shop");
        for path in [
            "web/lib/jars.ts",
            "data/cities.json",
            ".env",
            "src/build/mod.rs",
            "bin/release.sh",
            "internal/log/log.go",
            "pkg/target/t.go",
            "out/a.js",
            "tests/fixtures/server.log",
            "build/config.js",
            "apps/shop/run.log",
        ] {
            assert!(declared.may_be_work(path), "{path}");
        }
        for path in [
            "web/dist/index.js",
            "web/dist/index.d.ts",
            "coverage/lcov-report/index.html",
            "debug.log",
            "pkg/build/lib/a.py",
            "vendor/jars/a.go",
            "src/a.o",
            "tests/fixtures/.DS_Store",
            "Cargo.lock",
        ] {
            assert!(!declared.may_be_work(path), "{path}");
        }
    }

    #[test]
    fn a_fixture_and_a_folder_of_declared_files_are_no_debris() {
        let files = ["target/list.txt".into()];
        let declared = Declared::new(&files, "");
        assert!(declared.may_be_debris("crates/a/target"));
        assert!(!declared.may_be_debris("target"));
        assert!(!declared.may_be_debris("test/fixtures/a/node_modules"));
    }
}
