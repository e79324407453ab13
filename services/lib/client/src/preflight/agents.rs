//! The agents' programs: each must be installed, new enough, of its kind, and safe in its roles.

use futures::future::join_all;
use subcrew_agent::{Access, Agent};
use subcrew_proto::{self as pb, Word};
use subcrew_sandbox::Environment;

use crate::error::{Result, usage};

/// One program, and the roles that it has or may take over.
pub struct Examined {
    pub roles: Vec<String>,
    /// Its path, and the version that it names.
    pub found: Result<String>,
}

/// Starts each program of these roles once, with no call to a model.
pub async fn agents(config: &pb::Config, roles: &[pb::Role], is_sandboxed: bool) -> Vec<Examined> {
    let mut programs: Vec<(Agent, Vec<&pb::Agent>)> = Vec::new();
    for configured in config.agents.iter().filter(|it| roles.contains(&it.role())) {
        let agent = Agent {
            model: None,
            ..Agent::configured(configured, pb::Tier::Standard)
        };
        match programs.iter_mut().find(|(program, _)| *program == agent) {
            Some((_, holders)) => holders.push(configured),
            None => programs.push((agent, vec![configured])),
        }
    }
    let allowed = config.workspace.as_ref().map_or(&[][..], |it| &it.env);
    let examined = programs.iter().map(async |(agent, holders)| Examined {
        roles: holders.iter().copied().map(name).collect(),
        found: examine(agent, holders, allowed, is_sandboxed).await,
    });
    join_all(examined).await
}

fn name(holder: &pb::Agent) -> String {
    match holder.is_fallback {
        true => format!("{}'s fallback", holder.role().word()),
        false => holder.role().word(),
    }
}

async fn examine(
    agent: &Agent,
    holders: &[&pb::Agent],
    allowed: &[String],
    is_sandboxed: bool,
) -> Result<String> {
    let environment: Environment = std::env::vars_os().collect();
    let first = name(holders[0]);
    let path = agent.locate(&environment);
    let path = path.map_err(|why| usage!("the {first} has no agent program: {why}"))?;
    let unusable = |role: &str, why| usage!("the {role}'s agent cannot be used: {why}");
    if let Some(reader) = holders.iter().find(|it| it.role() != pb::Role::Implementer) {
        let is_safe = agent.can_have(Access::ReadOnly, is_sandboxed);
        is_safe.map_err(|why| unusable(&name(reader), why))?;
    }
    let version = subcrew_agent::examine(agent, &environment, allowed, is_sandboxed).await;
    Ok(
        match version.map_err(|why| unusable(&first, why))?.as_str() {
            "" => path.display().to_string(),
            version => format!("{version} at {}", path.display()),
        },
    )
}
