//! The commits that a run's reviewers have judged, with what they were told and what they said.

use subcrew_client::{
    error::{Result, failed},
    session::Session,
};
use subcrew_domain::{PastReview, past_reviews};
use subcrew_proto as pb;
use subcrew_view::{node, text::short, usage};

use crate::{Change, Judged, Known};

/// `config` is the one that they are to be reviewed with now.
pub async fn changes(session: &mut Session, run: &str, config: &pb::Config) -> Result<Vec<Change>> {
    let mut events = Vec::new();
    session
        .read_log(false, |logged| {
            events.extend(logged.event);
            Ok(())
        })
        .await?;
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
