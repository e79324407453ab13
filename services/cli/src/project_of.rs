//! Finds the project of a run or a node that a command names, wherever the command is given.

use std::env;

use crate::{
    error::{Result, usage},
    project::Repository,
    session::Session,
    terminal,
};

/// If the project has a checkout on this machine, the command goes on there. Says whether it is in one.
async fn enter(reference: &str) -> Result<(Session, bool)> {
    let (session, elsewhere) = Session::open_for(reference).await?;
    let Some(found) = elsewhere else {
        return Ok((session, true));
    };
    let has_entered = session.is_local() && env::set_current_dir(&found.checkout).is_ok();
    let place = if has_entered {
        found.checkout
    } else {
        found.remote
    };
    terminal::say(format!("{reference} is in the project {place}."));
    Ok((session, has_entered))
}

pub async fn session(reference: &str) -> Result<Session> {
    Ok(enter(reference).await?.0)
}

/// For a command that needs the project's repository too.
pub async fn checkout(reference: &str) -> Result<(Session, Repository)> {
    match enter(reference).await? {
        (session, true) => Ok((session, Repository::here()?)),
        (session, false) => Err(usage!("this needs a checkout of {}", session.remote())
            .hint("change to one, and give the command again")),
    }
}
