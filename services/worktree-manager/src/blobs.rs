//! Bytes that must be in the object store before the answer that names them is sent.

use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub struct Blobs(Mutex<Vec<Vec<u8>>>);

impl Blobs {
    /// Returns the name that the bytes will have.
    pub fn add(&self, bytes: Vec<u8>) -> String {
        let name = subcrew_bus::blob_name(&bytes);
        self.list().push(bytes);
        name
    }

    pub fn take(&self) -> Vec<Vec<u8>> {
        std::mem::take(&mut self.list())
    }

    fn list(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
