//! The copy of a stored login that sandboxed turns share.
//!
//! A renewal makes the old token worthless, so it is carried over at once, in either direction. The
//! copy is removed when the last turn ends. After a crash, the next turn carries over what is left.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::OFlags;
use serde_json::Value;

use super::own_folder::put;

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const LARGEST: u64 = 1 << 20;

pub(super) struct Login {
    users: PathBuf,
    /// The parts of the file that the turn needs. None: all of it.
    fields: Option<Vec<String>>,
    /// Holds a lock, the login as both last had it, and the copy's folder.
    state: PathBuf,
    /// Every turn that uses the copy holds this lock, shared.
    in_use: File,
}

impl Login {
    pub fn share(users: PathBuf, fields: Option<Vec<String>>, all: &Path) -> io::Result<Login> {
        let parts = users.iter().skip(1).map(|part| part.to_string_lossy());
        let which = BuildHasherDefault::<DefaultHasher>::new().hash_one(&fields);
        let state = all.join(format!(
            "login+{}+{which:x}",
            Vec::from_iter(parts).join("+")
        ));
        let mut private = fs::DirBuilder::new();
        private
            .recursive(true)
            .mode(0o700)
            .create(state.join("copy"))?;
        let in_use = File::create(state.join("in-use"))?;
        let login = Login {
            users,
            fields,
            state,
            in_use,
        };
        let _turn = login.take_turn()?;
        let is_first = login.in_use.try_lock().is_ok();
        login.in_use.lock_shared()?;
        login.sync()?;
        // An earlier agent may have spoilt it.
        if is_first || !login.copy().exists() {
            login.copy_in(login.read(&login.users).ok())?;
        }
        Ok(login)
    }

    pub fn folder(&self) -> PathBuf {
        self.state.join("copy")
    }

    pub fn copy(&self) -> PathBuf {
        self.folder()
            .join(self.users.file_name().unwrap_or_default())
    }

    pub async fn keep_synced(&self) {
        loop {
            tokio::time::sleep(BETWEEN_LOOKS).await;
            // What fails now is tried again, and reported at the end.
            let _ = self.take_turn().and_then(|_turn| self.sync());
        }
    }

    fn take_turn(&self) -> io::Result<File> {
        let lock = File::create(self.state.with_file_name("lock"))?;
        lock.lock().and(Ok(lock))
    }

    fn last(&self) -> PathBuf {
        self.state.join("last")
    }

    /// The part of a file that is the login.
    fn read(&self, path: &Path) -> io::Result<Value> {
        // An agent could put a link or a pipe in the copy's place.
        let flags = match path == self.users {
            true => OFlags::empty(),
            false => OFlags::NOFOLLOW | OFlags::NONBLOCK,
        };
        let mut options = File::options();
        let file = options
            .read(true)
            .custom_flags(flags.bits() as i32)
            .open(path)?;
        let whole: Value = serde_json::from_reader(io::BufReader::new(file.take(LARGEST)))?;
        let part = |field: &String| Some((field.clone(), whole.get(field)?.clone()));
        Ok(match &self.fields {
            Some(fields) => Value::Object(fields.iter().filter_map(part).collect()),
            None => whole,
        })
    }

    fn sync(&self) -> io::Result<()> {
        let users = match self.read(&self.users) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return self.copy_in(None),
            // The user's own session may be writing it.
            Err(_) => return Ok(()),
            Ok(users) => users,
        };
        if self.read(&self.last()).ok().as_ref() != Some(&users) {
            return self.copy_in(Some(users));
        }
        match self.read(&self.copy()) {
            Ok(copy) if copy != users && has_the_tokens_of(&users, &copy) => self.copy_out(copy),
            _ => Ok(()),
        }
    }

    fn copy_in(&self, login: Option<Value>) -> io::Result<()> {
        for path in [self.copy(), self.last()] {
            match &login {
                Some(login) => put(&path, login.to_string().as_bytes())?,
                None => drop(fs::remove_file(path)),
            }
        }
        Ok(())
    }

    fn copy_out(&self, renewed: Value) -> io::Result<()> {
        let mut whole: Value = serde_json::from_slice(&fs::read(&self.users)?)?;
        match (&self.fields, &mut whole, renewed.clone()) {
            (Some(_), Value::Object(whole), Value::Object(renewed)) => whole.extend(renewed),
            (_, whole, renewed) => *whole = renewed,
        }
        // In place, because the file may be a link, or mounted into a container.
        let (text, mut file) = (
            whole.to_string(),
            File::options().write(true).open(&self.users)?,
        );
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)?;
        file.sync_all()?;
        put(&self.last(), renewed.to_string().as_bytes())
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        let leave = |_turn: File| {
            self.sync()?;
            self.in_use.unlock()?;
            match self.in_use.try_lock() {
                Ok(()) => self.copy_in(None).and(self.in_use.unlock()),
                Err(_) => Ok(()),
            }
        };
        if let Err(error) = self.take_turn().and_then(leave) {
            tracing::warn!(
                "cannot store a renewed login in {}: {error}",
                self.users.display()
            );
        }
    }
}

/// A login that has lost a token or a key was not renewed, and must not replace the user's.
fn has_the_tokens_of(old: &Value, new: &Value) -> bool {
    let Value::Object(fields) = old else {
        return false;
    };
    fields.iter().all(|(name, value)| {
        let is_token = ["token", "key", "access", "refresh"]
            .iter()
            .any(|it| name.to_lowercase().ends_with(it));
        match value {
            Value::Object(_) => has_the_tokens_of(value, &new[name]),
            Value::String(_) if is_token => new[name].as_str().is_some_and(|it| !it.is_empty()),
            _ => new.is_object(),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_parts_are_shared_and_a_renewal_keeps_the_others() {
        let folder = tempfile::tempdir().unwrap();
        let users = folder.path().join("auth.json");
        fs::write(&users, r#"{"a":{"key":"old"},"b":{"key":"private"}}"#).unwrap();
        let fields = Some(vec!["a".into(), "absent".into()]);
        let login = Login::share(users.clone(), fields, &folder.path().join("logins")).unwrap();
        assert_eq!(
            fs::read_to_string(login.copy()).unwrap(),
            r#"{"a":{"key":"old"}}"#
        );
        fs::write(login.copy(), r#"{"a":{"key":"new"},"b":{"key":"planted"}}"#).unwrap();
        drop(login);
        let renewed = r#"{"a":{"key":"new"},"b":{"key":"private"}}"#;
        assert_eq!(fs::read_to_string(users).unwrap(), renewed);
    }
}
