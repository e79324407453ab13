//! Bytes in the object store, under their SHA-256.
//!
//! The store only grows, and a name can have several copies: racing writers each leave one, and any
//! worker can store what it likes under any name. A reader takes the first copy that fits the name.

use anyhow::{Context, Result, ensure};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::{
    Bus,
    streams::{BLOBS, CHUNKS_PREFIX, COPIES_PREFIX},
    through_election,
};

const CHUNK: usize = 128 << 10;

/// The name that `bytes` have as a blob. No bytes have the empty name.
pub fn blob_name(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    hex::encode(Sha256::digest(bytes))
}

/// Each message on this subject describes one copy.
fn copies_of(name: &str) -> String {
    format!("{COPIES_PREFIX}{}", URL_SAFE.encode(name))
}

impl Bus {
    /// Stores `bytes`, unless they are there already, and returns their name.
    pub async fn put_blob(&self, bytes: &[u8]) -> Result<String> {
        let name = blob_name(bytes);
        let is_there = || async { anyhow::Ok(self.read_blob(&name).await?.is_some()) };
        let put = || async {
            if !is_there().await? {
                // First, so that whatever the server has, the mirror has too.
                if let Some(mirror) = &self.mirror {
                    mirror.add_blob(bytes.to_vec()).await?;
                }
                self.write_blob(&name, bytes).await?;
                // Another writer can get between two chunks.
                ensure!(bytes.len() <= CHUNK || is_there().await?, "it was changed");
            }
            Ok(())
        };
        if !name.is_empty() {
            let stored = through_election(put).await;
            stored.context("cannot store a blob")?;
        }
        Ok(name)
    }

    /// The client's own `put` purges an earlier copy, which a racing writer may just have stored and
    /// a reader looked up. This leaves it.
    async fn write_blob(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let copy = uuid::Uuid::new_v4().simple().to_string();
        for chunk in bytes.chunks(CHUNK) {
            self.put(format!("{CHUNKS_PREFIX}{copy}"), chunk.to_vec())
                .await?;
        }
        let info = serde_json::json!({
            "name": name,
            "bucket": BLOBS.strip_prefix("OBJ_"),
            "nuid": copy,
            "size": bytes.len(),
            "chunks": bytes.len().div_ceil(CHUNK),
            "digest": format!("SHA-256={}", URL_SAFE.encode(hex::decode(name)?)),
        });
        self.put(copies_of(name), info.to_string()).await
    }

    /// Whether anything is stored under this name.
    pub async fn has_blob(&self, name: &str) -> Result<bool> {
        if name.is_empty() {
            return Ok(false);
        }
        let copies = copies_of(name);
        let last = through_election(|| self.last_message(BLOBS, &copies)).await;
        Ok(last.context("cannot look for a blob")?.is_some())
    }

    pub(crate) async fn blob_names(&self) -> Result<Vec<String>> {
        let subjects = through_election(|| self.subjects(BLOBS, COPIES_PREFIX)).await?;
        let name = |encoded| String::from_utf8(URL_SAFE.decode(encoded).ok()?).ok();
        Ok(subjects.into_keys().filter_map(name).collect())
    }

    pub async fn blob(&self, name: &str) -> Result<Vec<u8>> {
        if name.is_empty() {
            return Ok(Vec::new());
        }
        let read = through_election(|| self.read_blob(name)).await;
        read.and_then(|found| found.context("it is not there, or is damaged"))
            .with_context(|| format!("cannot read the blob {name}"))
    }

    /// The client's own `get` trusts the last copy. It also makes a consumer, on which a whole cluster
    /// must agree, and which may be given to a server that has just died.
    pub(crate) async fn read_blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let (copies, mut after) = (copies_of(name), 0);
        while let Some(copy) = self.next_message(BLOBS, &copies, after).await? {
            let info = serde_json::from_slice(&copy.payload).unwrap_or_default();
            let bytes = self.read_copy(&info).await?;
            if blob_name(&bytes) == name {
                return Ok(Some(bytes));
            }
            after = copy.sequence;
        }
        Ok(None)
    }

    /// As much of a copy as there is.
    async fn read_copy(&self, info: &Value) -> Result<Vec<u8>> {
        let Some(copy) = info["nuid"].as_str().filter(|it| crate::is_token(it, 64)) else {
            return Ok(Vec::new());
        };
        let subject = format!("{CHUNKS_PREFIX}{copy}");
        let (mut bytes, mut after) = (Vec::new(), 0);
        for _ in 0..info["chunks"].as_u64().unwrap_or(0) {
            let Some(chunk) = self.next_message(BLOBS, &subject, after).await? else {
                break;
            };
            bytes.extend_from_slice(&chunk.payload);
            after = chunk.sequence;
        }
        Ok(bytes)
    }

    pub async fn blob_text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.blob(name).await?).into_owned())
    }
}
