//! Word that a lease was lost: the few events of the log that workers watch for.
//!
//! The relay copies them to a stream of their own. Were each worker to read the whole log, the
//! traffic would grow with the square of their number.

use anyhow::Result;
use futures::{StreamExt, stream::BoxStream};
use prost::Message;
use subcrew_proto::{self as pb, event::Kind};

use crate::{
    Bus,
    follow::Follower,
    streams::{RECALLS, RECALLS_PREFIX},
};

#[derive(Clone, PartialEq, Message)]
pub(crate) struct Recall {
    #[prost(string, tag = "1")]
    pub project: String,
    #[prost(uint32, tag = "2")]
    pub job: u32,
    /// This lease of the job is lost, and so are those before it.
    #[prost(uint32, tag = "3")]
    pub lease: u32,
}

impl Recall {
    pub fn of(project: &str, event: &pb::Event) -> Option<Self> {
        let (job, lease) = match event.kind.as_ref()? {
            Kind::JobClaimed(claim) => (claim.job, claim.supersedes),
            // Any other ending is the report of the worker that has the lease.
            Kind::JobEnded(end) if end.cancelled || end.setback.is_some() => (end.job, end.lease),
            _ => return None,
        };
        let project = project.into();
        (lease > 0).then_some(Self {
            project,
            job,
            lease,
        })
    }

    pub fn subject(&self) -> String {
        format!("{RECALLS_PREFIX}{}", self.project)
    }
}

impl Bus {
    /// The recalls from now on, without end.
    pub(crate) async fn recalls(&self) -> Result<BoxStream<'static, Recall>> {
        let after = self.end_of(RECALLS).await?;
        let follower = Follower::new(self, RECALLS, format!("{RECALLS_PREFIX}>"), after);
        let recalls = futures::stream::unfold(follower, async |mut follower| {
            let payload = follower.next().await.1.payload;
            Some((Recall::decode(payload).unwrap_or_default(), follower))
        });
        Ok(recalls.boxed())
    }
}
