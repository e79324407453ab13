//! The commits that a run's reviewers have judged, with what they were told and what they said.

use subcrew_client::{
    error::{Result, failed},
    session::Session,
};
use subcrew_domain::{PastReview, past_reviews};
use subcrew_proto::{self as pb, event::Kind};
use subcrew_view::{node, text::short, usage};

use crate::{Change, Judged, Known};

/// `config` is the one that they are to be reviewed with now. If it has no check, it gets the run's.
pub async fn changes(
    session: &mut Session,
    run: &str,
    config: &mut pb::Config,
) -> Result<Vec<Change>> {
    let mut events = Vec::new();
    session
        .read_log(false, |logged| {
            events.extend(logged.event);
            Ok(())
        })
        .await?;
    let own = events
        .iter()
        .rev()
        .filter(|it| it.run == run)
        .find_map(|it| match &it.kind {
            Some(Kind::RunStarted(started)) => started.config.as_ref(),
            Some(Kind::ConfigChanged(changed)) => changed.config.as_ref(),
            _ => None,
        });
    if let Some(own) = own.filter(|_| config.check.is_empty()) {
        let (from, to) = (
            own.workspace.clone().unwrap_or_default(),
            config.workspace.get_or_insert_default(),
        );
        (to.setup, to.copy, to.cache, to.directory) =
            (from.setup, from.copy, from.cache, from.directory);
        config.check.clone_from(&own.check);
    }
    let past =
        past_reviews(&events, run).map_err(|error| failed!("cannot read the log: {error}"))?;
    let mut changes = Vec::new();
    for PastReview {
        task,
        job,
        reviews,
        usage,
    } in past
    {
        let turn = job.turn.unwrap_or_default();
        let (own, plan) = (
            text(session, &turn.brief_blob).await?,
            text(session, &turn.overview_blob).await?,
        );
        let briefing = pb::Briefing {
            brief: subcrew_turn::whole_brief(config, &turn, &own, &plan)?,
            goal: turn.goal,
            rulings: turn.rulings,
            concerns: job.concerns,
        };
        changes.push(Change {
            name: format!("{} at {}", node::name(&task), short(&job.commit)),
            title: task.title,
            base: turn.base,
            commit: job.commit,
            briefing,
            known: Known::Reviewed(Box::new(Judged::of(job.check, reviews, usage::sum(usage)))),
        });
    }
    Ok(changes)
}

async fn text(session: &mut Session, blob: &str) -> Result<String> {
    Ok(match blob {
        "" => String::new(),
        blob => String::from_utf8_lossy(&session.blob(blob, usize::MAX).await?).into(),
    })
}
