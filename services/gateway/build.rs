//! Lists the SQL migrations. sqlx's own macro for this would compile sqlx, TLS and SQLite a second time.

use std::{env, error::Error, fs, path::Path};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=migrations");
    let out = env::var("OUT_DIR")?;
    for (folder, list) in [
        ("migrations", "shared.rs"),
        ("migrations/postgres", "postgres.rs"),
    ] {
        fs::write(Path::new(&out).join(list), migrations(folder)?)?;
    }
    Ok(())
}

/// An array of the version, the description and the text of each `VERSION_DESCRIPTION.sql`, in order.
fn migrations(folder: &str) -> Result<String, Box<dyn Error>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".sql") {
            let (version, description) = name
                .split_once('_')
                .ok_or("a migration's name must be VERSION_DESCRIPTION.sql")?;
            let text = fs::read_to_string(entry.path())?;
            found.push((version.parse::<i64>()?, description.replace('_', " "), text));
        }
    }
    found.sort();
    Ok(format!("{found:?}"))
}
