//! Bytes in the object store, under their SHA-256.

use anyhow::{Context, Result, ensure};
use async_nats::{
    HeaderMap, header::NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, jetstream::object_store::InfoErrorKind,
};
use base64::{Engine, engine::general_purpose::URL_SAFE};
use sha2::{Digest, Sha256};

use crate::{Bus, streams::BLOBS, through_election};

const CHUNK: usize = 128 << 10;

/// The name that `bytes` have as a blob. No bytes have the empty name.
pub fn blob_name(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return String::new();
    }
    hex::encode(Sha256::digest(bytes))
}

impl Bus {
    /// Stores `bytes`, unless they are there already, and returns their name.
    pub async fn put_blob(&self, bytes: &[u8]) -> Result<String> {
        let name = blob_name(bytes);
        let put = || async {
            if !self.look_for_blob(&name).await? {
                self.write_blob(&name, bytes).await?;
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
            let subject = format!("$O.{BLOBS}.C.{copy}");
            self.jetstream
                .publish(subject, chunk.to_vec().into())
                .await?
                .await?;
        }
        let info = serde_json::json!({
            "name": name,
            "bucket": BLOBS,
            "nuid": copy,
            "size": bytes.len(),
            "chunks": bytes.len().div_ceil(CHUNK),
            "digest": format!("SHA-256={}", URL_SAFE.encode(hex::decode(name)?)),
        });
        let subject = format!("$O.{BLOBS}.M.{}", URL_SAFE.encode(name));
        // The loser of a race fails here, and finds the winner's copy when it tries again.
        let mut first = HeaderMap::new();
        first.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, "0");
        self.jetstream
            .publish_with_headers(subject, first, info.to_string().into())
            .await?
            .await?;
        Ok(())
    }

    pub async fn has_blob(&self, name: &str) -> Result<bool> {
        let found = through_election(|| self.look_for_blob(name)).await;
        found.context("cannot look for a blob")
    }

    async fn look_for_blob(&self, name: &str) -> Result<bool> {
        use InfoErrorKind::{InvalidName, NotFound};
        match self.blobs.info(name).await {
            Err(error) if matches!(error.kind(), NotFound | InvalidName) => Ok(false),
            found => Ok(found.map(|_| true)?),
        }
    }

    pub async fn blob(&self, name: &str) -> Result<Vec<u8>> {
        if name.is_empty() {
            return Ok(Vec::new());
        }
        let read = through_election(|| self.read_blob(name)).await;
        read.and_then(|found| found.context("it is not there"))
            .with_context(|| format!("cannot read the blob {name}"))
    }

    /// The client's own `get` makes a consumer, on which a whole cluster must agree, and which may
    /// be given to a server that has just died.
    async fn read_blob(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let info = match self.blobs.info(name).await {
            Err(error) if error.kind() == InfoErrorKind::NotFound => return Ok(None),
            found => found?,
        };
        let stream = format!("OBJ_{BLOBS}");
        let stream = self.jetstream.get_stream_no_info(stream).await?;
        let subject = format!("$O.{BLOBS}.C.{}", info.nuid);
        let (mut bytes, mut from) = (Vec::new(), 1);
        for _ in 0..info.chunks {
            let chunk = stream.get_first_raw_message_by_subject(&subject, from);
            let chunk = chunk.await?;
            bytes.extend_from_slice(&chunk.payload);
            from = chunk.sequence + 1;
        }
        ensure!(blob_name(&bytes) == name, "it has been changed");
        Ok(Some(bytes))
    }

    pub async fn blob_text(&self, name: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.blob(name).await?).into_owned())
    }
}
