//! A disk that can lose its power: ext4 on a loop device, whose image holds only what has reached it.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use fastrand::Rng;

use crate::machine::sh;

pub struct Disk {
    folder: PathBuf,
    image: PathBuf,
    /// In place of the kernel's id of this boot.
    pub boot_id: PathBuf,
    boots: AtomicU32,
}

impl Disk {
    /// Takes the folder's place, with all that it holds.
    pub fn over(folder: &Path) -> Self {
        let disk = Self {
            folder: folder.into(),
            image: folder.with_extension("image"),
            boot_id: folder.with_extension("boot"),
            boots: AtomicU32::new(0),
        };
        let (folder, image) = (folder.display(), disk.image.display());
        sh(&format!(
            "mkdir -p {folder}; truncate -s 400M {image}
             mkfs.ext4 -q -b 4096 -J size=4 -E lazy_itable_init=0,lazy_journal_init=0 -d {folder} {image}"
        ));
        disk.boot();
        sh(&format!("rmdir {folder}/lost+found; chmod 1777 {folder}"));
        disk
    }

    fn boot(&self) {
        let (folder, image) = (self.folder.display(), self.image.display());
        sh(&format!("mount -o loop {image} {folder}"));
        let boots = self.boots.fetch_add(1, Relaxed);
        fs::write(&self.boot_id, format!("boot {boots}")).unwrap();
    }

    /// As the kernel does by itself now and then.
    pub fn flush(&self) {
        sh(&format!("sync -f {}", self.folder.display()));
    }

    /// Goes back to the image as it is now, which lacks all that was not flushed. No process may be using it.
    pub fn cut_power(&self) {
        let (folder, image) = (self.folder.display(), self.image.display());
        sh(&format!(
            "until before=$(stat -c %y {image}) && cp --sparse=always {image} {image}.cut &&
                 [ \"$before\" = \"$(stat -c %y {image})\" ]; do :; done
             umount --lazy {folder}; mv {image}.cut {image}"
        ));
        self.boot();
    }
}

fn files(path: &Path) -> Vec<PathBuf> {
    match path.symlink_metadata().unwrap() {
        it if it.is_dir() => {
            let entries = fs::read_dir(path).unwrap();
            entries.flat_map(|it| files(&it.unwrap().path())).collect()
        }
        it => Vec::from_iter((it.is_file() && it.len() > 0).then(|| path.into())),
    }
}

/// Cuts one file of a home short, empties it, or gives it a wrong byte. Returns which, and the file.
pub fn damage_a_file(home: &Path, rng: &mut Rng) -> Option<(&'static str, PathBuf)> {
    // By the home's own entries, or nearly every file would be one of git's.
    let entries = fs::read_dir(home).ok()?.map(|it| it.unwrap().path());
    let mut entries = Vec::from_iter(entries.filter(|it| !it.ends_with("set-aside")));
    entries.extend(["nats", "nats", "nats", "mirror", "mirror", "hosts"].map(|it| home.join(it)));
    entries.retain(|it| it.exists() && !files(it).is_empty());
    entries.sort();
    let entry = rng.choice(entries)?;
    let file = rng.choice(files(&entry))?;
    let mut bytes = fs::read(&file).unwrap();
    let place = rng.usize(..bytes.len());
    let (how, ()) = match rng.u8(..3) {
        0 => ("cut short", bytes.truncate(place)),
        1 => ("emptied", bytes.clear()),
        _ => ("a wrong byte", bytes[place] ^= rng.u8(1..)),
    };
    fs::write(&file, bytes).unwrap();
    Some((how, file.strip_prefix(home).unwrap().into()))
}
