//! The turn of a read-only agent that is no review: the planner, a researcher, a synthesizer or ops.

use anyhow::{Context, Result};
use minijinja::{Value, context};
use subcrew_proto::{self as pb, JobKind};

use crate::{Prompt, Turn};

impl Turn {
    /// Takes the whole turn, from lease to release. Its agent is fresh, so the template says it all.
    pub async fn consult(
        &mut self,
        job: &pb::ConsultJob,
        template: &str,
        values: Value,
    ) -> Result<pb::ConsultReport> {
        let requested = job.turn.as_ref().context("the job names no turn")?;
        let briefing = self.briefing(requested).await?;
        let replied = async {
            let leased = self.lease().await?;
            let values = context! {
                commit => job.commit,
                goal => job.goal,
                instructions => leased.instructions,
                web => self.may_use_web(requested.role()),
                last_reply => job.last_reply,
                fault => job.fault,
                ..context! { ..values, ..briefing }
            };
            let prompt = Prompt {
                whole: self.render(template, &values)?,
                follow_up: None,
                purpose: match job.kind() {
                    JobKind::Plan => Some("plan".into()),
                    JobKind::Answer => Some("answer".into()),
                    _ => None,
                },
            };
            let reply = self.run(requested, &leased, prompt).await?;
            reply.verified(leased).await
        };
        let replied = replied.await;
        let released = self.release().await;
        let (reply, citations) = replied?;
        released?;
        Ok(pb::ConsultReport {
            reply,
            citations,
            plan: None,
        })
    }
}
