//! Replies, and the comment on an issue. Each is looked for before it is posted, since a crash may have
//! come between posting and reporting.

use subcrew_analysis::reply;
use subcrew_proto::{self as pb, ForgeFaultCause as Cause, event, forge_report::Kind};
use subcrew_view::forge::comments;

use super::{Pass, Result};
use crate::api::Comment;

impl Pass<'_> {
    /// Anyone can write a mark, so the author counts too.
    async fn find_own(&mut self, comments: &[Comment], mark: &str) -> Result<Option<u64>> {
        for comment in comments.iter().filter(|it| it.body.starts_with(mark)) {
            if self.api.is_me(&comment.user).await? {
                return Ok(Some(comment.id));
            }
        }
        Ok(None)
    }

    pub(super) async fn reply(&mut self) -> Result<bool> {
        let (number, mut changed) = (self.published.number, false);
        let existing = self.api.all_comments(number).await?;
        let (_, events) = self.read_run().await;
        for reply in &self.work.replies {
            let feedback = reply.feedback.clone().unwrap_or_default();
            if self
                .find_own(&existing, &comments::reply_mark(&feedback))
                .await?
                .is_none()
            {
                let text = comments::reply(reply, &self.published.commit, answer(&events, reply));
                self.api
                    .post_comment(number, feedback.thread, &text)
                    .await?;
            }
            let feedback = Some(feedback);
            changed |= self
                .report(Kind::Answered(pb::FeedbackAnswered { feedback }))
                .await?;
        }
        Ok(changed)
    }

    pub(super) async fn post_progress(&mut self) -> Result<bool> {
        let (run, mut posted) = (
            &self.work.run,
            self.work.progress.clone().unwrap_or_default(),
        );
        let issue = self.work.issue.as_ref().map_or(0, |issue| issue.number);
        let text = comments::progress(run, &posted.progress.clone().unwrap_or_default());
        let done = async {
            if posted.comment == 0 {
                let existing = self.api.conversation(issue).await?;
                match self
                    .find_own(&existing, &comments::progress_mark(run))
                    .await?
                {
                    Some(id) => posted.comment = id,
                    None => {
                        return self
                            .api
                            .post_comment(issue, 0, &text)
                            .await
                            .map(|id| posted.comment = id);
                    }
                }
            }
            self.api.edit_comment(posted.comment, &text).await
        };
        match done.await {
            // Someone has deleted the comment or the issue, and does not want it back.
            Err(fault) if fault.cause() == Cause::NotFound => {}
            done => done?,
        }
        self.report(Kind::Progress(posted)).await
    }
}

/// What the task's implementer last said of the item, or else its whole last report.
fn answer<'a>(events: &'a [pb::LoggedEvent], reply: &pb::run_work::Reply) -> &'a str {
    let events = events
        .iter()
        .rev()
        .filter_map(|logged| logged.event.as_ref());
    let mut reports = events.filter_map(|event| match &event.kind {
        Some(event::Kind::ImplementerReplied(it)) if event.node == reply.task => Some(&*it.reply),
        _ => None,
    });
    let of_item = reports
        .clone()
        .find_map(|report| reply::item_answer(report, reply.item));
    of_item
        .or(reports.next().map(reply::words))
        .unwrap_or_default()
}
