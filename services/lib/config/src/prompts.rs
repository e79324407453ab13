//! `prompts`: a folder of templates that replace the built-in ones.

use std::{collections::BTreeMap, fs, io, path::Path};

use crate::{ConfigError, document::Table, read_text, workspace::expand_home};

/// The text of each `*.md` file, by the file's name in lower case.
pub fn read(top: &Table, folder: &Path) -> Result<BTreeMap<String, String>, ConfigError> {
    let mut templates = BTreeMap::new();
    let Some(value) = top.get("prompts") else {
        return Ok(templates);
    };
    let folder = folder.join(expand_home(&value)?);
    let unreadable = |path: &Path, error: io::Error| {
        let error = value.error(format!("leads to {}: {error}", path.display()));
        error.try_this("name a folder of UTF-8 *.md files, relative to this file")
    };
    for entry in fs::read_dir(&folder).map_err(|error| unreadable(&folder, error))? {
        let entry = entry.map_err(|error| unreadable(&folder, error))?;
        let name = entry.file_name().to_string_lossy().to_lowercase();
        // Editors and file managers leave hidden companions, such as `._implementer.md`.
        if name.starts_with('.') || !name.ends_with(".md") {
            continue;
        }
        let path = entry.path();
        let text = read_text(&path).map_err(|error| unreadable(&path, error))?;
        if templates.insert(name.clone(), text).is_some() {
            let error = value.error(format!("has two files named {name:?} but for letter case"));
            return Err(error.try_this("remove one of them"));
        }
    }
    Ok(templates)
}
