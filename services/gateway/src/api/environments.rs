//! Writes that bring their caller's environment.

use std::{sync::Arc, time::Duration};

use subcrew_host::Owner;
use subcrew_proto::{Accepted, RunState, command::Kind, start_run_request::Variable};

use super::command::Write;
use crate::{
    environments::Environments,
    error::{Error, Result},
};

/// If it still holds the environments when it is dropped, it asks for a sweep after the given time. By
/// then a command that got no answer can no longer take effect.
struct DelayedSweep(Option<Arc<Environments>>, Duration);

impl Drop for DelayedSweep {
    fn drop(&mut self) {
        if let (Some(environments), wait) = (self.0.take(), self.1) {
            tokio::spawn(async move {
                tokio::time::sleep(wait).await;
                environments.sweep_soon();
            });
        }
    }
}

impl Write {
    /// Does `work`, which may store environments, and then removes those that nothing needs. They are
    /// stored before the command is sent, because a job may start before the answer is back.
    pub(super) async fn then_sweep<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let Some(environments) = &self.api.local else {
            return work.await;
        };
        let _alone = environments.changing.lock().await;
        let wait = self.api.bus.deadlines().scheduler_wait;
        // The client may leave at any moment.
        let mut later = DelayedSweep(Some(environments.clone()), wait);
        let done = work.await;
        if !matches!(done, Err(Error::Unavailable(_))) && environments.sweep().await.is_ok() {
            later.0 = None;
        }
        done
    }

    /// A client that sends no environment leaves the owner with the one it has, or the service's.
    pub(super) async fn store_environment(
        &self,
        owner: Owner,
        variables: &[Variable],
    ) -> Result<()> {
        match &self.api.local {
            Some(local) if !variables.is_empty() => local.store(owner, variables.to_vec()).await,
            _ => Ok(()),
        }
    }

    /// Sends a command that may let `run` go on after its end, and then with these variables. A run that
    /// has not ended keeps its own.
    pub(super) async fn send_reopening(
        &self,
        run: &str,
        variables: &[Variable],
        kind: Kind,
    ) -> Result<Accepted> {
        let Some(environments) = &self.api.local else {
            return self.send(kind).await;
        };
        let work = async {
            // The run may end between the look at its state and the command.
            let _kept = environments.keep(Owner::run(run));
            let state = self.read().await?.state(run).await?;
            if state.is_some_and(RunState::has_ended) {
                self.store_environment(Owner::run(run), variables).await?;
            }
            let accepted = self.send(kind).await?;
            self.after(&accepted).await.and(Ok(accepted))
        };
        self.then_sweep(work).await
    }
}
