//! Reads a plan's files from disk: the crate's only I/O.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use crate::{Document, MAX_BYTES, PlanError, Source, formats, limits, text};

/// Where the tools keep their plan, seen from a folder that a user may name in its place.
const PLAN_FILES: [&str; 4] = ["tasks.md", "tasks.json", "tasks/tasks.json", "issues.jsonl"];

/// Reads a plan file with its companions, or a folder: one of slices, or one that holds a plan
/// file under its tool's usual name.
pub fn load(path: &Path) -> Result<Source, PlanError> {
    let mut loader = Loader::default();
    match path.is_dir() {
        true => loader.folder(path)?,
        false => loader.plan(path)?,
    }
    let documents = loader.documents;
    Ok(Source { documents })
}

#[derive(Default)]
struct Loader {
    documents: Vec<Document>,
    bytes: usize,
}

impl Loader {
    fn folder(&mut self, path: &Path) -> Result<(), PlanError> {
        let files = markdown_files(path)?;
        if !files.iter().any(|name| formats::is_slice(name)) {
            let mut usual = PLAN_FILES.iter().map(|name| path.join(name));
            let hint =
                "name the plan file itself, or a folder of slices named like 001-first-step.md";
            let none =
                || PlanError::new(path.display(), "this folder holds no plan").with_hint(hint);
            return self.plan(&usual.find(|file| file.is_file()).ok_or_else(none)?);
        }
        for name in files.iter().filter(|name| formats::belongs_to_slices(name)) {
            self.add(&path.join(name), name)?;
        }
        // A feature's folder may hold its PRD, and the slices in `issues` below it.
        let alone = !self.documents.iter().any(|it| formats::is_prd(&it.path));
        let mut above = ["../PRD.md", "../prd.md"].into_iter().filter(|_| alone);
        let prd = above.find(|name| path.join(name).is_file());
        prd.map_or(Ok(()), |name| self.add(&path.join(name), name))
    }

    fn plan(&mut self, path: &Path) -> Result<(), PlanError> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        self.add(path, &name)?;
        for companion in formats::companions(&self.documents[0]) {
            let file = path.with_file_name(companion);
            if !name.eq_ignore_ascii_case(companion) && file.is_file() {
                self.add(&file, companion)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, name: &str) -> Result<(), PlanError> {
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
        let text = String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            text::not_text(name, valid, "the text is not UTF-8")
        })?;
        self.documents.push(Document {
            path: name.to_owned(),
            text,
        });
        Ok(())
    }
}

/// The Markdown files in a folder and in the folders directly inside it, as sorted relative paths.
fn markdown_files(folder: &Path) -> Result<Vec<String>, PlanError> {
    let mut files = Vec::new();
    for (name, path) in entries(folder)? {
        if path.is_dir() {
            let inner = entries(&path)?
                .into_iter()
                .filter(|(_, path)| path.is_file());
            files.extend(inner.map(|(file, _)| format!("{name}/{file}")));
        } else if path.is_file() {
            files.push(name);
        }
    }
    files.retain(|name| name.to_lowercase().ends_with(".md"));
    files.sort();
    Ok(files)
}

fn entries(folder: &Path) -> Result<Vec<(String, PathBuf)>, PlanError> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).map_err(|error| unreadable(folder, &error))? {
        let entry = entry.map_err(|error| unreadable(folder, &error))?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            found.push((name, entry.path()));
        }
    }
    Ok(found)
}

fn unreadable(path: &Path, error: &io::Error) -> PlanError {
    PlanError::new(path.display(), format!("cannot read the plan: {error}"))
        .with_hint("check the path, and that you may read it")
}
