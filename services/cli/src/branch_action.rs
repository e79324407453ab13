//! Requests a merge, a discard or a hand-over of a run's branch, and waits for it.

use subcrew_proto::{self as pb, Errand, event::Kind};

use crate::{
    error::{Error, Result},
    follow::Watch,
    project::Repository,
    session::{Client, Session},
    signals, variables,
};

/// An action that failed is `Ok` too: its `fault` says why.
pub async fn run(
    session: &mut Session,
    run: &str,
    errand: Errand,
    onto: &str,
) -> Result<pb::ErrandEnded> {
    request(session, run, errand, onto, "").await
}

/// `arrived` is a commit of the run whose changes `onto` has in other commits, or empty.
pub async fn request(
    session: &mut Session,
    run: &str,
    errand: Errand,
    onto: &str,
    arrived: &str,
) -> Result<pb::ErrandEnded> {
    // Only a merge runs the project's check, and a cluster's hosts have their own environments.
    let environment = match errand {
        Errand::Merge if session.is_local() => variables::for_checks(&Repository::here()?, ""),
        _ => Vec::new(),
    };
    let request = pb::RunErrandRequest {
        write: session.write(),
        run: run.into(),
        errand: errand.into(),
        onto: onto.into(),
        arrived: arrived.into(),
        environment,
    };
    let begun = session.call(request, Client::run_errand).await?;
    let mut watch = Watch::after(&begun.run, begun.seq);
    let ended = async {
        loop {
            let (_, events) = watch.next(session).await?;
            for kind in events.into_iter().filter_map(|logged| logged.event?.kind) {
                match kind {
                    Kind::ErrandEnded(ended) if ended.job == begun.job => return Ok(ended),
                    _ => {}
                }
            }
        }
    };
    let interrupted = Error::interrupted("Interrupted. The services go on with their part.")
        .hint("the same command takes it up again");
    signals::interruptible(ended, interrupted).await
}
