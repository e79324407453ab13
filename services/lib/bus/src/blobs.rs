//! Bytes in the object store, under their SHA-256.

use std::time::Duration;

use anyhow::{Context, Result};
use async_nats::jetstream::object_store::InfoErrorKind;
use sha2::{Digest, Sha256};
use tokio::io::AsyncReadExt;

use crate::Bus;

/// The name that `bytes` have as a blob. No bytes have the empty name.
pub fn blob_name(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    hex::encode(Sha256::digest(bytes))
}

impl Bus {
    /// Stores `bytes`, unless they are there already, and returns their name.
    pub async fn put_blob(&self, mut bytes: &[u8]) -> Result<String> {
        let name = blob_name(bytes);
        if !name.is_empty() && self.blobs.info(&name).await.is_err() {
            self.blobs
                .put(name.as_str(), &mut bytes)
                .await
                .context("cannot store a blob")?;
        }
        Ok(name)
    }

    pub async fn has_blob(&self, name: &str) -> Result<bool> {
        match self.blobs.info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(false),
            found => found.map(|_| true).context("cannot look for a blob"),
        }
    }

    pub async fn blob(&self, name: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        if name.is_empty() {
            return Ok(bytes);
        }
        let read = async {
            let mut object = self.blobs.get(name).await?;
            // The client waits for ever on chunks that a racing writer of the same blob has replaced.
            tokio::time::timeout(Duration::from_secs(30), object.read_to_end(&mut bytes)).await??;
            anyhow::Ok(())
        };
        read.await
            .with_context(|| format!("cannot read the blob {name}"))?;
        Ok(bytes)
    }

    pub async fn blob_text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.blob(name).await?).into_owned())
    }
}
