//! Which model takes a turn: the role picks the tier, and a node's `route:*` tags may override it.

use subcrew_proto::{Program, Role, Tier};

use crate::board::Node;

#[derive(Default)]
pub struct Route {
    pub tier: Option<Tier>,
    pub program: Program,
    pub model: String,
}

/// What the node's tags ask for, or what is wrong with them. Other `route:*` tags mean nothing here.
pub fn of(node: &Node) -> Result<Route, String> {
    let one = |prefix: &'static str| match node.tag_values(prefix).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [value] => Ok(Some(value)),
        _ => Err(format!("it has more than one {prefix}* tag")),
    };
    let tier = one("route:tier:")?.map(|tier| match tier {
        "strong" => Ok(Tier::Strong),
        "standard" => Ok(Tier::Standard),
        "small" => Ok(Tier::Small),
        _ => Err(format!(
            "route:tier:{tier} is none of strong, standard, small"
        )),
    });
    let program = match one("route:provider:")? {
        None => Program::Unspecified,
        Some("claude" | "anthropic") => Program::Claude,
        Some("codex" | "openai" | "openai-codex") => Program::Codex,
        Some(other) => {
            return Err(format!(
                "route:provider:{other} is neither claude nor codex"
            ));
        }
    };
    let model = one("route:model:")?.unwrap_or_default();
    if model.starts_with('-') {
        return Err(format!("route:model:{model} is no model's name"));
    }
    Ok(Route {
        tier: tier.transpose()?,
        program,
        model: model.into(),
    })
}

/// A node routes its own work, never its reviews.
pub fn for_turn(node: &Node, role: Role) -> (Tier, Route) {
    let own = matches!(
        role,
        Role::Implementer | Role::Researcher | Role::Synthesizer
    );
    let route = of(node).ok().filter(|_| own).unwrap_or_default();
    let usual = match role {
        Role::Implementer | Role::Researcher => Tier::Standard,
        Role::Ops => Tier::Small,
        _ => Tier::Strong,
    };
    (route.tier.unwrap_or(usual), route)
}
