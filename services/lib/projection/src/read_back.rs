//! The issues that writes answer with. Writes that were stored together are read back together.

use std::sync::{Mutex, MutexGuard, PoisonError};

use subcrew_proto as pb;
use tokio::sync::oneshot;

use super::{Projection, issues::IDS};
use crate::error::Result;

#[derive(Default)]
pub struct Queue {
    waiting: Mutex<Vec<Wanted>>,
    /// Whoever has it reads for those who wait.
    turn: tokio::sync::Mutex<()>,
}

struct Wanted {
    project: String,
    id: String,
    position: u64,
    to: oneshot::Sender<pb::Issue>,
}

impl Queue {
    fn waiting(&self) -> MutexGuard<'_, Vec<Wanted>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Projection {
    /// The issue as of the entry at `position`, or of a later one.
    pub async fn issue_after(&self, project: &str, id: &str, position: u64) -> Result<pb::Issue> {
        self.reach(position).await?;
        let (to, mut answer) = oneshot::channel();
        self.read_backs.waiting().push(Wanted {
            project: project.into(),
            id: id.into(),
            position,
            to,
        });
        loop {
            tokio::select! {
                biased;
                answer = &mut answer => return match answer {
                    Ok(issue) => Ok(issue),
                    // The call that was to read it has failed, or its client has left.
                    Err(_) => Ok(self.snapshot_from(project, position).await?.issue(id).await?),
                },
                _turn = self.read_backs.turn.lock() => self.read_for_all(project).await?,
            }
        }
    }

    async fn read_for_all(&self, project: &str) -> Result<()> {
        let wanted: Vec<_> = {
            let mut waiting = self.read_backs.waiting();
            let own = waiting.extract_if(.., |it| it.project == project);
            own.take(IDS).collect()
        };
        let Some(position) = wanted.iter().map(|it| it.position).max() else {
            return Ok(());
        };
        let ids: Vec<_> = wanted.iter().map(|it| it.id.as_str()).collect();
        let mut snapshot = self.snapshot_from(project, position).await?;
        let issues = snapshot.these_issues(&ids).await?;
        for Wanted { id, to, .. } in wanted {
            if let Some(issue) = issues.iter().find(|issue| issue.id == id) {
                let _ = to.send(issue.clone());
            }
        }
        Ok(())
    }
}
