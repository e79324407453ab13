//! What a stream holds now, asked without a consumer.

use std::collections::BTreeMap;

use anyhow::Result;
use async_nats::jetstream::{
    message::StreamMessage,
    stream::{RawMessageError, RawMessageErrorKind},
};
use futures::TryStreamExt;

use crate::{Bus, through_election};

impl Bus {
    /// The position of the stream's last message, or 0.
    pub(crate) async fn end_of(&self, stream: &str) -> Result<u64> {
        let stream = through_election(|| async { Ok(self.jetstream.get_stream(stream).await?) });
        Ok(stream.await?.cached_info().state.last_sequence)
    }

    /// How many messages each subject under `prefix` has, by the rest of its name.
    pub(crate) async fn subjects(
        &self,
        stream: &str,
        prefix: &str,
    ) -> Result<BTreeMap<String, usize>> {
        let stream = self.jetstream.get_stream_no_info(stream).await?;
        let subjects = stream.info_with_subjects(format!("{prefix}>")).await?;
        let rests = subjects.map_ok(|(subject, count)| (subject[prefix.len()..].to_owned(), count));
        Ok(rests.try_collect().await?)
    }

    pub(crate) async fn last_message(
        &self,
        stream: &str,
        subject: &str,
    ) -> Result<Option<StreamMessage>> {
        let stream = self.jetstream.get_stream_no_info(stream).await?;
        if_found(stream.get_last_raw_message_by_subject(subject).await)
    }

    /// The subject's first message past the position `after`.
    pub(crate) async fn next_message(
        &self,
        stream: &str,
        subject: &str,
        after: u64,
    ) -> Result<Option<StreamMessage>> {
        let stream = self.jetstream.get_stream_no_info(stream).await?;
        let first = stream.get_first_raw_message_by_subject(subject, after + 1);
        if_found(first.await)
    }

    pub(crate) async fn message_at(
        &self,
        stream: &str,
        position: u64,
    ) -> Result<Option<StreamMessage>> {
        let stream = self.jetstream.get_stream_no_info(stream).await?;
        if_found(stream.get_raw_message(position).await)
    }
}

fn if_found(message: Result<StreamMessage, RawMessageError>) -> Result<Option<StreamMessage>> {
    match message {
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        message => Ok(Some(message?)),
    }
}
