//! Follows a run, or a project's log.

use subcrew_proto as pb;
use tonic::Streaming;

use crate::{
    error::Result,
    session::{Client, Session},
};

/// A run and its events, each once, across lost connections.
pub struct Watch {
    pub run: String,
    /// Whoever follows it goes on until the forge service has no more to do for the run.
    pub on_forge: bool,
    after_seq: Option<u64>,
    stream: Option<Streaming<pb::WatchRunResponse>>,
}

impl Session {
    /// A run, and all its events so far.
    pub async fn history(&mut self, run: &str) -> Result<(pb::Run, Vec<pb::LoggedEvent>)> {
        Watch::from_start(run).next(self).await
    }

    /// Gives `take` each event of the project, once. With `follow` it goes on with new ones.
    pub async fn read_log(
        &mut self,
        follow: bool,
        mut take: impl FnMut(pb::LoggedEvent) -> Result<()>,
    ) -> Result<()> {
        let mut after_seq = 0;
        loop {
            let request = pb::ReadEventsRequest {
                run: String::new(),
                project: self.project(),
                after_seq,
                follow,
            };
            let mut batches = self.call(request, Client::read_events).await?;
            let lost = loop {
                match batches.message().await {
                    Ok(Some(batch)) => {
                        for logged in batch.events {
                            after_seq = logged.seq;
                            take(logged)?;
                            self.progressed();
                        }
                    }
                    Ok(None) if !follow => return Ok(()),
                    lost => break lost.err(),
                }
            };
            self.recover(lost).await?;
        }
    }
}

impl Watch {
    /// Brings the events from now on.
    pub fn new(run: &str) -> Self {
        Self {
            run: run.into(),
            on_forge: false,
            after_seq: None,
            stream: None,
        }
    }

    pub fn from_start(run: &str) -> Self {
        Self::after(run, 0)
    }

    pub fn after(run: &str, seq: u64) -> Self {
        Self {
            after_seq: Some(seq),
            ..Self::new(run)
        }
    }

    /// All of a new run, and what is still to come of one that was attached to.
    pub fn of(started: &pb::StartRunResponse) -> Self {
        match started.attached {
            true => Self::new(&started.run),
            false => Self::from_start(&started.run),
        }
    }

    pub async fn next(&mut self, session: &mut Session) -> Result<(pb::Run, Vec<pb::LoggedEvent>)> {
        let mut all = Vec::new();
        loop {
            let mut stream = match self.stream.take() {
                Some(stream) => stream,
                None => {
                    let request = pb::WatchRunRequest {
                        project: session.project(),
                        run: self.run.clone(),
                        after_seq: self.after_seq,
                    };
                    session.call(request, Client::watch_run).await?
                }
            };
            match stream.message().await {
                Ok(Some(pb::WatchRunResponse { run, events })) => {
                    let run = run.unwrap_or_default();
                    if !events.is_empty() {
                        session.progressed();
                    }
                    self.run.clone_from(&run.id);
                    let seq = events.last().map_or(run.seq, |last| last.seq);
                    self.after_seq = Some(seq);
                    self.stream = Some(stream);
                    all.extend(events);
                    // A long backlog comes in pages.
                    if seq >= run.seq {
                        return Ok((run, all));
                    }
                }
                lost => session.recover(lost.err()).await?,
            }
        }
    }

    /// Drops what was sent before a write of this command, so that the next run shows the write.
    pub fn refresh(&mut self) {
        self.stream = None;
    }
}
