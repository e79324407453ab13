//! Calls that add, remove and list schedules.

use subcrew_host::Owner;
use subcrew_proto::{self as pb, command::Kind};

use super::{Api, command::Write, writes::start_of};
use crate::{
    access::Caller,
    environments::forget_environment,
    error::{Result, check_length},
};

impl Write<'_> {
    async fn schedule(&self, name: &str) -> Result<Option<pb::ScheduleState>> {
        let mut snapshot = self.api.read(&self.project).await?;
        Ok(snapshot
            .schedules(name)
            .await?
            .pop()
            .filter(|_| !name.is_empty()))
    }

    /// The schedule, once a write to it is answered. If there is none, its environment goes too. The
    /// runs that it started have theirs by then, because the projection has caught up.
    async fn settle_schedule(&self, name: &str) -> Result<Option<pb::ScheduleState>> {
        let schedule = self.schedule(name).await?;
        if let (None, Some(host)) = (&schedule, &self.api.local) {
            forget_environment(host, &Owner::schedule(&self.project, name));
        }
        Ok(schedule)
    }
}

pub async fn add_schedule(
    api: &Api,
    caller: Caller,
    request: pb::AddScheduleRequest,
) -> Result<pb::AddScheduleResponse> {
    let write = Write::new(api, caller, request.write)?;
    let (name, mut start) = (request.name, request.start.unwrap_or_default());
    check_length("the schedule's name", &name)?;
    let environment = std::mem::take(&mut start.environment);
    let add = pb::AddSchedule {
        name: name.clone(),
        cron: request.cron,
        time_zone: request.time_zone,
        branch: request.branch,
        start: Some(pb::StartRun {
            run: String::new(),
            ..start_of(&write, start).await?
        }),
    };
    // It may be due before the answer is back. One that has the name already keeps its environment.
    if write.schedule(&name).await?.is_none() {
        write
            .store_environment(Owner::schedule(&write.project, &name), &environment)
            .await?;
    }
    let answer = write.propose(Kind::AddSchedule(add)).await?;
    let schedule = write.settle_schedule(&name).await?;
    answer?;
    Ok(pb::AddScheduleResponse { schedule })
}

pub async fn remove_schedule(
    api: &Api,
    caller: Caller,
    request: pb::RemoveScheduleRequest,
) -> Result<pb::RemoveScheduleResponse> {
    let write = Write::new(api, caller, request.write)?;
    check_length("the schedule's name", &request.name)?;
    let name = request.name.clone();
    write
        .send(Kind::RemoveSchedule(pb::RemoveSchedule { name }))
        .await?;
    write.settle_schedule(&request.name).await?;
    Ok(pb::RemoveScheduleResponse {})
}

pub async fn list_schedules(
    api: &Api,
    request: pb::ListSchedulesRequest,
) -> Result<pb::ListSchedulesResponse> {
    let schedules = api.read(&request.project).await?.schedules("").await?;
    Ok(pb::ListSchedulesResponse { schedules })
}
