mod manual;
mod reading;
mod refusals;
mod templates;

use std::fs;

use tempfile::TempDir;

use crate::{ConfigError, Settings, load};

fn folder_with(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn read(text: &str) -> Result<Settings, ConfigError> {
    let folder = folder_with(&[("subcrew.toml", text)]);
    load(&folder.path().join("subcrew.toml"), "")
}
