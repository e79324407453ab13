//! Calls that add, remove and list schedules.

use subcrew_host::Owner;
use subcrew_proto::{command::Kind, *};

use super::{Api, command::Write, writes::start_command};
use crate::error::{Result, check_length};

impl Write {
    async fn schedule(&self, name: &str) -> Result<Option<ScheduleState>> {
        Ok(self.read().await?.schedules(Some(name)).await?.pop())
    }
}

pub async fn add_schedule(
    write: Write,
    request: AddScheduleRequest,
) -> Result<AddScheduleResponse> {
    let (name, mut start) = (request.name, request.start.unwrap_or_default());
    check_length("the schedule's name", &name)?;
    let environment = std::mem::take(&mut start.environment);
    let add = AddSchedule {
        name: name.clone(),
        cron: request.cron,
        time_zone: request.time_zone,
        branch: request.branch,
        search: request.search,
        start: Some(StartRun {
            run: String::new(),
            ..start_command(&write, start).await?
        }),
    };
    let work = async {
        // One that has the name already keeps its environment.
        if write.schedule(&name).await?.is_none() {
            let owner = Owner::schedule(&write.project, &name);
            write.store_environment(owner, &environment).await?;
        }
        write.send(Kind::AddSchedule(add)).await
    };
    write.then_sweep(work).await?;
    let schedule = write.schedule(&name).await?;
    Ok(AddScheduleResponse { schedule })
}

pub async fn remove_schedule(
    write: Write,
    request: RemoveScheduleRequest,
) -> Result<RemoveScheduleResponse> {
    check_length("the schedule's name", &request.name)?;
    let remove = Kind::RemoveSchedule(RemoveSchedule { name: request.name });
    write.then_sweep(write.send(remove)).await?;
    Ok(RemoveScheduleResponse {})
}

pub async fn list_schedules(
    api: &Api,
    request: ListSchedulesRequest,
) -> Result<ListSchedulesResponse> {
    let schedules = api.read(&request.project).await?.schedules(None).await?;
    Ok(ListSchedulesResponse { schedules })
}
