//! Reads a plan's files from disk: the crate's only I/O.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::{
    Document, Format, MAX_BYTES, PlanError, Source,
    formats::{self, backlog, gsd, kiro, openspec, slices, spec, speckit, taskmaster},
    limits,
    text::{self, Page},
};

/// Where the tools keep their plan, seen from a folder that a user may name in its place.
const PLAN_FILES: [&str; 5] = [
    "tasks.md",
    "tasks.json",
    "tasks/tasks.json",
    "issues.jsonl",
    "prd.json",
];

/// Reads a plan file with its companions, or a folder: one with a file for each task, or one that
/// holds a plan file under its tool's usual name.
pub fn load(path: &Path) -> Result<Source, PlanError> {
    let mut loader = Loader::default();
    match path.is_dir() {
        true => loader.folder(path)?,
        false => loader.plan(path)?,
    }
    let documents = loader.documents;
    Ok(Source { documents })
}

/// Reads one text file, whatever it holds.
pub fn load_document(path: &Path) -> Result<Source, PlanError> {
    let mut loader = Loader::default();
    loader.tasks(path, &name_of(path))?;
    let source = Source {
        documents: loader.documents,
    };
    text::normalize_all(&source)?;
    Ok(source)
}

#[derive(Default)]
struct Loader {
    documents: Vec<Document>,
    bytes: usize,
}

impl Loader {
    fn folder(&mut self, path: &Path) -> Result<(), PlanError> {
        let real = path
            .canonicalize()
            .map_err(|error| unreadable(path, &error))?;
        if name_of(&real) == ".planning" && path.join("phases").is_dir() {
            return self.folder(&path.join("phases"));
        }
        let files = markdown_files(path, 1)?;
        let any = |is: fn(&str) -> bool| files.iter().any(|name| is(name));
        let in_gsd = real.iter().any(|part| part == ".planning");
        let usual = PLAN_FILES
            .iter()
            .map(|name| path.join(name))
            .find(|it| it.is_file());
        if any(gsd::is_numbered_plan) || in_gsd && any(gsd::is_plan) {
            for name in files.iter().filter(|name| gsd::is_plan(name)) {
                self.tasks(&path.join(name), name)?;
            }
            return self.beside_gsd(&real, &files);
        }
        let is_backlog = |name: &String| {
            backlog::is_task(name) && (name.starts_with("tasks/") || !name.contains('/'))
        };
        if files.iter().any(is_backlog)
            && (name_of(&real) == "backlog" || usual.is_none() && !any(slices::is_slice))
        {
            return self.backlog(&real, &files);
        }
        if any(slices::is_slice) {
            return self.slices(path, &files);
        }
        let hint = "name the plan file itself, or a folder with a file for each task, such as 001-first-step.md";
        let none = || PlanError::new(path.display(), "this folder holds no plan").with_hint(hint);
        self.plan(&usual.ok_or_else(none)?)
    }

    fn slices(&mut self, path: &Path, files: &[String]) -> Result<(), PlanError> {
        for name in files.iter().filter(|name| slices::belongs_to_slices(name)) {
            match slices::is_slice(name) {
                true => self.tasks(&path.join(name), name)?,
                false => self.companions(path, [name])?,
            }
        }
        // A feature's folder may hold its PRD, and the slices in `issues` below it.
        let alone = !self.documents.iter().any(|it| slices::is_prd(&it.path));
        let mut above = ["../PRD.md", "../prd.md"].into_iter().filter(|_| alone);
        self.companions(path, above.find(|name| path.join(name).is_file()))
    }

    /// `folder` is `backlog`, or one that holds task files itself.
    fn backlog(&mut self, folder: &Path, files: &[String]) -> Result<(), PlanError> {
        let is_whole = files.iter().any(|name| name.starts_with("tasks/"));
        let mut own = Vec::from_iter(files.iter().filter(|name| match name.split_once('/') {
            Some((inner, _)) => is_whole && matches!(inner, "tasks" | "completed"),
            None => !is_whole,
        }));
        own.retain(|name| {
            !pattern!(r"(?i)(?:^|/)(?:readme\.md$|(?:doc|decision)-\d)").is_match(name)
        });
        own.sort_by_key(|name| !backlog::is_task(name));
        for name in own {
            self.tasks(&folder.join(name), name)?;
        }
        match is_whole {
            true => self.beside_backlog(folder, &["archive/tasks"]),
            false => self.beside_backlog(&folder.join(".."), &["completed", "archive/tasks"]),
        }
    }

    fn beside_backlog(&mut self, root: &Path, finished: &[&str]) -> Result<(), PlanError> {
        if !root.join("tasks").is_dir() {
            return Ok(());
        }
        for folder in finished.iter().filter(|name| root.join(name).is_dir()) {
            let files = markdown_files(&root.join(folder), 0)?;
            self.names(files.iter().map(|name| format!("../{folder}/{name}")));
        }
        self.companions(root, [backlog::CONFIG])
    }

    fn beside_gsd(&mut self, folder: &Path, files: &[String]) -> Result<(), PlanError> {
        let is_read = |name: &&String| gsd::is_summary(name) || gsd::is_background(name);
        self.companions(folder, files.iter().filter(is_read))?;
        if let Some(phases) = folder.parent().filter(|it| name_of(it) == "phases") {
            let all = markdown_files(phases, 1)?.into_iter();
            self.names(
                all.filter(|it| gsd::is_summary(it))
                    .map(|it| format!("../{it}")),
            );
        }
        match folder.ancestors().find(|it| name_of(it) == ".planning") {
            Some(planning) => self.companions(planning, gsd::PROJECT_FILES),
            None => Ok(()),
        }
    }

    fn plan(&mut self, path: &Path) -> Result<(), PlanError> {
        let name = name_of(path);
        self.tasks(path, &name)?;
        // A pipe has nothing beside it.
        let real = path.canonicalize().ok().filter(|it| it.is_file());
        let folder = std::path::absolute(path).ok().filter(|_| real.is_some());
        let Some(folder) = folder.and_then(|it| it.parent()?.canonicalize().ok()) else {
            return Ok(());
        };
        let text = text::normalize(&self.documents[0].text).into_owned();
        let page = Page::new(&name, &text);
        let format = formats::detect(&page, &[]);
        let is_tasks = name.eq_ignore_ascii_case("tasks.md");
        let mut beside = match format {
            Format::Gsd => return self.beside_gsd(&folder, &markdown_files(&folder, 0)?),
            Format::Backlog => {
                return self.beside_backlog(&folder.join(".."), &["completed", "archive/tasks"]);
            }
            Format::Speckit => speckit::COMPANIONS.to_vec(),
            Format::Taskmaster => vec![taskmaster::STATE],
            // What lies beside it may yet show that it is Kiro's, and so may --format.
            _ if matches!(format, Format::Kiro | Format::Openspec) || is_tasks => {
                kiro::COMPANIONS.to_vec()
            }
            _ => Vec::new(),
        };
        beside.retain(|companion| !name.eq_ignore_ascii_case(companion));
        let is_change = folder.join(openspec::COMPANIONS[0]).is_file()
            || folder.join(".openspec.yaml").is_file();
        if (is_tasks || format == Format::Openspec) && is_change {
            beside.extend(openspec::COMPANIONS);
            beside.sort_unstable();
            beside.dedup();
            if folder.join("specs").is_dir() {
                let specs = markdown_files(&folder.join("specs"), 4)?;
                self.companions(&folder, specs.iter().map(|name| format!("specs/{name}")))?;
            }
        }
        self.companions(&folder, beside)?;
        for (_, named) in spec::named(&page)
            .into_iter()
            .filter(|_| formats::names_a_spec(format))
        {
            if let Some(file) = find_spec(&folder, &named.replace("%20", " "))
                .filter(|it| Some(it) != real.as_ref())
            {
                self.companion(&file, format!("{}{named}", spec::PREFIX))?;
            }
        }
        Ok(())
    }

    /// Adds a file that holds tasks. No byte of one may be guessed at.
    fn tasks(&mut self, path: &Path, name: &str) -> Result<(), PlanError> {
        let text = String::from_utf8(self.read(path)?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            text::not_text(name, valid, "the text is not UTF-8")
        })?;
        let path = name.to_owned();
        self.documents.push(Document { path, text });
        Ok(())
    }

    /// Adds those of the files that exist.
    fn companions(
        &mut self,
        folder: &Path,
        names: impl IntoIterator<Item: AsRef<str>>,
    ) -> Result<(), PlanError> {
        for name in names {
            let file = folder.join(name.as_ref());
            if file.is_file() {
                self.companion(&file, name.as_ref().into())?;
            }
        }
        Ok(())
    }

    /// What is not text becomes U+FFFD, of which the reader warns.
    fn companion(&mut self, file: &Path, path: String) -> Result<(), PlanError> {
        let text = String::from_utf8_lossy(&self.read(file)?).replace('\0', "\u{fffd}");
        self.documents.push(Document { path, text });
        Ok(())
    }

    /// Adds files of which it only matters that they exist.
    fn names(&mut self, paths: impl Iterator<Item = String>) {
        let text = String::new;
        self.documents
            .extend(paths.map(|path| Document { path, text: text() }));
    }

    fn read(&mut self, path: &Path) -> Result<Vec<u8>, PlanError> {
        let failed = |error| unreadable(path, &error);
        let file = File::open(path).map_err(failed)?;
        let size = usize::try_from(file.metadata().map_err(failed)?.len()).unwrap_or(usize::MAX);
        limits::bytes(self.bytes.saturating_add(size), path.display())?;
        // A pipe does not know its size, so the read is bounded too.
        let mut bytes = Vec::with_capacity(size);
        file.take(MAX_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .map_err(failed)?;
        self.bytes += bytes.len();
        limits::bytes(self.bytes, path.display())?;
        Ok(bytes)
    }
}

/// The file that a plan in `folder` means by `named`: seen from that folder or one above it. Its text goes to
/// agents, so it must be Markdown within the plan's repository, wherever links lead.
fn find_spec(folder: &Path, named: &str) -> Option<PathBuf> {
    let repository = folder.ancestors().find(|it| it.join(".git").exists());
    // Without one, the project is taken to start where it does for `docs/superpowers/plans`.
    let near = || {
        folder
            .ancestors()
            .take(4)
            .filter(|it| it.parent().is_some())
            .last()
    };
    let top = repository.or_else(near)?;
    let above = folder.ancestors().take_while(|it| it.starts_with(top));
    let tried = above
        .map(|it| it.join(named))
        .chain([folder.join("../specs").join(named)]);
    let mut files = tried.filter_map(|it| it.canonicalize().ok());
    files.find(|it| it.starts_with(top) && it.is_file() && name_of(it).ends_with(".md"))
}

fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into()
}

/// The Markdown files in a folder and up to `depth` folders below it, as sorted relative paths.
fn markdown_files(folder: &Path, depth: usize) -> Result<Vec<String>, PlanError> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, &error))? {
        let path = entry.map_err(|error| unreadable(folder, &error))?.path();
        let name = name_of(&path);
        if name.starts_with('.') {
            continue;
        }
        if depth > 0 && path.is_dir() {
            let inner = markdown_files(&path, depth - 1)?;
            files.extend(inner.iter().map(|file| format!("{name}/{file}")));
        } else if name.to_lowercase().ends_with(".md") && path.is_file() {
            files.push(name);
        }
    }
    files.sort();
    Ok(files)
}

fn unreadable(path: &Path, error: &io::Error) -> PlanError {
    PlanError::new(path.display(), format!("cannot read the plan: {error}"))
        .with_hint("check the path, and that you may read it")
}
