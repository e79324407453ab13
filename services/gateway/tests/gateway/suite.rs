mod access;
mod database;
mod reads;
mod rig;
mod transcripts;
mod writes;

fn is_on_postgres() -> bool {
    module_path!().ends_with("postgres")
}

/// The URL of a new database.
fn database_url(folder: &tempfile::TempDir) -> String {
    match is_on_postgres() {
        true => subcrew_tests::postgres::shared().database(),
        false => format!("sqlite://{}/new folder/rows.db", folder.path().display()),
    }
}
