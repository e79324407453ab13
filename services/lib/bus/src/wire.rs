//! A protobuf message as a NATS message: with trace context, and through a blob if it is too big.

use anyhow::Result;
use async_nats::HeaderMap;
use bytes::Bytes;
use prost::Message;
use subcrew_telemetry::TRACEPARENT;

use crate::Bus;

/// In place of a payload: the blob that holds it.
pub const BLOB: &str = "Subcrew-Blob";
/// Half of what a server takes by default, which must hold the headers too.
pub const MAX_PAYLOAD: usize = 512 << 10;

impl Bus {
    pub(crate) async fn pack(&self, message: &impl Message) -> Result<(HeaderMap, Bytes)> {
        let mut headers = HeaderMap::new();
        headers.insert(TRACEPARENT, subcrew_telemetry::traceparent());
        let payload = message.encode_to_vec();
        if payload.len() <= MAX_PAYLOAD {
            return Ok((headers, payload.into()));
        }
        headers.insert(BLOB, self.put_blob(&payload).await?);
        Ok((headers, Bytes::new()))
    }

    pub(crate) async fn unpack<M: Message + Default>(
        &self,
        message: &async_nats::Message,
    ) -> Result<M> {
        let (headers, payload) = (message.headers.as_ref(), message.payload.clone());
        self.unpack_parts(headers, payload).await
    }

    pub(crate) async fn unpack_parts<M: Message + Default>(
        &self,
        headers: Option<&HeaderMap>,
        payload: Bytes,
    ) -> Result<M> {
        Ok(match headers.and_then(|all| all.get(BLOB)) {
            None => M::decode(payload)?,
            Some(blob) => M::decode(self.blob(blob.as_str()).await?.as_slice())?,
        })
    }
}

pub(crate) fn header<'a>(message: &'a async_nats::Message, name: &str) -> &'a str {
    let value = message.headers.as_ref().and_then(|all| all.get(name));
    value.map_or("", |value| value.as_str())
}
