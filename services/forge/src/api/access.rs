//! Repositories, and who may write to them.

use std::time::{Duration, Instant};

use serde::Deserialize;
use subcrew_proto::ForgeFaultCause as Cause;

use super::{Api, Result, User, encoded, or_default};
use crate::fault::Fault;

/// A stranger's comment stays, and is not worth a request at every poll.
const STRANGER_FOR: Duration = Duration::from_secs(600);

#[derive(Deserialize)]
pub struct Repository {
    pub full_name: String,
    #[serde(default, deserialize_with = "or_default")]
    pub default_branch: String,
    pub parent: Option<Box<Repository>>,
    permissions: Option<Permissions>,
}

#[derive(Deserialize)]
struct Permissions {
    push: bool,
}

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl Repository {
    /// False only if the forge says so.
    pub fn may_push(&self) -> bool {
        self.permissions.as_ref().is_none_or(|it| it.push)
    }
}

impl Api {
    pub async fn repository(&mut self, name: &str) -> Result<Repository> {
        self.http.get(&format!("/repos/{name}")).await
    }

    /// Whether the token posts as this user.
    pub async fn is_me(&mut self, user: &User) -> Result<bool> {
        if self.me.is_none() {
            self.me = Some(match self.http.get::<User>("/user").await {
                Ok(me) => Some(me.login),
                Err(fault) if fault.cause() == Cause::WeakToken && self.is_github() => None,
                Err(fault) => return Err(fault),
            });
        }
        Ok(match self.me.as_ref().and_then(Option::as_ref) {
            Some(me) => me.eq_ignore_ascii_case(&user.login),
            None => user.is_bot(),
        })
    }

    /// Whether this person may write to the repository. Being a member or a collaborator is not enough.
    pub async fn may_write(&mut self, user: &User) -> Result<bool> {
        let (login, repository) = (&user.login, &self.forge.repository);
        if login.is_empty() || user.is_bot() {
            return Ok(false);
        }
        if let Some((_, fault)) = self
            .strangers
            .get(login)
            .filter(|(at, _)| at.elapsed() < STRANGER_FOR)
        {
            return fault.clone().map_or(Ok(false), Err);
        }
        if repository
            .split('/')
            .next()
            .is_some_and(|owner| owner.eq_ignore_ascii_case(login))
        {
            return Ok(true);
        }
        let path = self.path(format!("collaborators/{}/permission", encoded(login)));
        let unknown = match self.http.get::<Access>(&path).await {
            Ok(access) if matches!(&*access.permission, "write" | "admin" | "owner") => {
                return Ok(true);
            }
            Ok(_) => None,
            Err(fault) if fault.cause() == Cause::NotFound => None,
            Err(fault) if fault.cause() == Cause::WeakToken => {
                let needed = if self.is_github() { "write" } else { "admin" };
                let words = format!(
                    "the token cannot tell who may write to {}, so what {login} says does not count; \
                     give the token's user {needed} access there ({})",
                    self.forge.repository, fault.told.words
                );
                Some(Fault::new(Cause::WeakToken, words))
            }
            Err(fault) => return Err(fault),
        };
        self.strangers
            .insert(login.clone(), (Instant::now(), unknown.clone()));
        unknown.map_or(Ok(false), Err)
    }
}
