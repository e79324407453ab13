//! A home and a backup from a later version.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use subcrew_tests::world::nats_server;

use super::{BACKUP, HOME, Machine, samples, write::files};

fn newest() -> Machine {
    samples(&nats_server()).last().unwrap()
}

#[test]
fn a_home_of_a_newer_format_is_refused_and_left_as_it_is() {
    let machine = newest();
    let (home, newer) = (machine.world.path(HOME), machine.format() + 1);
    fs::write(home.join("format"), format!("{newer}\n")).unwrap();
    fs::set_permissions(&home, Permissions::from_mode(0o750)).unwrap();
    let state = || {
        let read = |path| (fs::read(&path).unwrap(), path);
        let contents = files(&home).into_iter().map(read);
        let contents: BTreeMap<_, _> = contents.map(|(bytes, path)| (path, bytes)).collect();
        (fs::metadata(&home).unwrap().permissions(), contents)
    };
    let before = state();
    for (line, code) in [
        ("up", 2),
        ("up --foreground", 2),
        ("status", 2),
        ("run plan.md --yes", 2),
        ("issues create One", 1),
        ("gc --all", 2),
        ("doctor", 1),
    ] {
        let refused = machine.subcrew(line).exits(code);
        let refused = refused.says(&format!("has format {newer}, from a newer subcrew"));
        refused.says("upgrade subcrew");
        assert!(state() == before, "{line} has changed the home");
    }
}

#[test]
fn a_backup_of_a_newer_format_is_refused_before_any_server_is_asked() {
    let machine = newest();
    let file = machine.world.path(BACKUP);
    let mut bytes = fs::read(&file).unwrap();
    bytes["subcrew backup ".len()] += 1;
    fs::write(&file, bytes).unwrap();
    let refused = machine.subcrew(&format!("restore /srv/{BACKUP}")).exits(2);
    refused.says("from a newer subcrew; upgrade subcrew");
}
