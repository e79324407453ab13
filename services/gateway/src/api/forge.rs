//! Calls that concern a forge, and the forge service's own reads.

use futures::StreamExt;
use subcrew_bus::NO_FORGE_SERVICE;
use subcrew_host::Owner;
use subcrew_proto::{command::Kind, *};

use super::{Api, check_project, command::Write};
use crate::error::{Error, Result};

/// A message this small is never stored as a blob, which a token must not be.
const MOST_VARIABLE_BYTES: usize = 256 << 10;
const READS_AT_ONCE: usize = 8;

pub async fn inspect_forge(
    api: &Api,
    request: InspectForgeRequest,
) -> Result<InspectForgeResponse> {
    check_project(&request.project)?;
    let forge = request.forge.unwrap_or_default();
    forge.check().map_err(Error::Invalid)?;
    let mut environment = request.environment;
    environment.sort_by_key(|it| it.name.len() + it.value.len());
    let mut room = api.local.as_ref().map_or(0, |_| MOST_VARIABLE_BYTES);
    let variables = environment.into_iter().map_while(|it| {
        room = room.checked_sub(it.name.len() + it.value.len() + 16)?;
        Some(forge_question::Variable {
            name: it.name,
            value: it.value,
        })
    });
    let question = ForgeQuestion {
        forge: Some(forge),
        issue: request.issue,
        variables: variables.collect(),
    };
    match api.bus.ask_forge(&question).await.map_err(Error::bus)? {
        None => Err(Error::WrongState(NO_FORGE_SERVICE.into())),
        answer => Ok(InspectForgeResponse { answer }),
    }
}

pub async fn propose_run(write: Write, request: ProposeRunRequest) -> Result<ProposeRunResponse> {
    let run = write.read().await?.resolve_run(&request.run).await?;
    let propose = ProposeRun {
        run: run.clone(),
        spec: request.spec,
    };
    let work = async {
        (write.store_environment(Owner::forge(&run), &request.environment)).await?;
        write.send(Kind::ProposeRun(propose)).await
    };
    write.then_sweep(work).await?;
    Ok(ProposeRunResponse { run })
}

impl Api {
    /// Gives the forge service, which has no database, a run and a page of its events. Runs without end.
    pub async fn answer_forge(&self) -> anyhow::Result<()> {
        let answer = |request: subcrew_bus::Request<WatchRunRequest>| async move {
            match self.page_of_run(&request.message).await {
                Ok(page) => self.bus.reply(&request, &page).await,
                // It asks again.
                Err(error) => tracing::warn!("cannot read a run for the forge service: {error}"),
            }
        };
        let requests = self.bus.run_reads().await?;
        requests.for_each_concurrent(READS_AT_ONCE, answer).await;
        anyhow::bail!("the connection to NATS is closed")
    }

    async fn page_of_run(&self, request: &WatchRunRequest) -> Result<WatchRunResponse> {
        let mut snapshot = self.read(&request.project).await?;
        Ok(WatchRunResponse {
            events: (snapshot.run_events(&request.run, request.after_seq())).await?,
            run: Some(snapshot.run(&request.run).await?),
        })
    }
}
