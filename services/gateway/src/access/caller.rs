//! What a caller may do.

use std::sync::Arc;

use subcrew_projection::Issued;
use subcrew_proto::{self as pb, TokenRole, Word};

use super::needs::Permission;
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub enum Caller {
    /// The bearer of the gateway's own token.
    Admin,
    /// The bearer of a token that was valid at the log position `seen`.
    Bearer { issued: Arc<Issued>, seen: u64 },
}

impl Caller {
    fn token(&self) -> Option<&pb::Token> {
        match self {
            Self::Admin => None,
            Self::Bearer { issued, .. } => Some(&issued.token),
        }
    }

    /// The node to whose subtree the schedulers hold its commands. Empty: none.
    pub fn scope(&self) -> &str {
        self.token().map_or("", |token| &token.node)
    }

    /// Those that it is limited to. Empty: it has all.
    pub fn projects(&self) -> &[String] {
        self.token().map_or(&[], |token| &token.projects)
    }

    /// Whether it may use every one of `projects`. An empty list stands for all projects.
    pub fn covers(&self, projects: &[String]) -> bool {
        let own = self.projects();
        own.is_empty() || !projects.is_empty() && projects.iter().all(|it| own.contains(it))
    }

    /// Who the log says it is. Only the gateway's own token is believed about a name.
    pub fn actor(&self, claimed: String) -> String {
        match self.token() {
            None if claimed.is_empty() => "admin".into(),
            None => claimed,
            Some(token) if !token.node.is_empty() => format!("agent:{}", token.node),
            Some(token) if claimed.starts_with("agent:") => format!("agent:{}", token.owner),
            Some(token) => format!("user:{}", token.owner),
        }
    }

    /// In the projects that it may use.
    pub fn may_steer(&self) -> bool {
        self.allow(Permission::Steer, None).is_ok()
    }

    pub(super) fn allow(&self, need: Permission, project: Option<&str>) -> Result<()> {
        let Some(token) = self.token() else {
            return Ok(());
        };
        let is_foreign = project.is_some_and(|project| !self.covers(&[project.into()]));
        if !token.node.is_empty() {
            let why = match need {
                _ if is_foreign => "is of another project",
                Permission::Read | Permission::Work => return Ok(()),
                Permission::Steer => {
                    "cannot start or steer a run, or settle an ask; a person does that"
                }
                Permission::Grant => "cannot make other tokens",
                Permission::Administer | Permission::Cluster => "is no admin's",
            };
            let node = &token.node;
            return Err(Error::Denied(format!(
                "out of scope: the token for {node} {why}"
            )));
        }
        let least = match need {
            Permission::Read => TokenRole::Viewer,
            Permission::Work | Permission::Steer | Permission::Grant => TokenRole::Operator,
            Permission::Administer | Permission::Cluster => TokenRole::Admin,
        };
        let why = match token.role() {
            role if role < least => {
                let (role, least) = (role.word(), least.word());
                format!("has the role {role}, and this needs {least}")
            }
            _ if is_foreign => "is not for this project".into(),
            _ if matches!(need, Permission::Cluster) && !token.projects.is_empty() => {
                "is limited to projects, and this concerns all".into()
            }
            _ => return Ok(()),
        };
        Err(Error::Denied(format!(
            "the token {} of {} {why}; ask an admin for another",
            token.id, token.owner
        )))
    }
}
