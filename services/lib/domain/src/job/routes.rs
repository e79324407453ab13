//! A node's overrides, set by tags. The role picks a turn's tier, and `route:*` tags may override it; `flow:rounds:*`
//! bounds a task's fixes. What a node does not say itself, it takes from the nearest node above it.

use subcrew_proto::{Program, Role, Tier, Word};

use crate::{Board, board::Node};

const THINKING: [&str; 4] = ["low", "medium", "high", "xhigh"];
const MOST_ROUNDS: u32 = 20;

#[derive(Default)]
pub struct Route {
    pub tier: Option<Tier>,
    pub program: Program,
    pub model: String,
    pub thinking: String,
    pub rounds: Option<u32>,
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
        Some("anthropic") => Program::Claude,
        Some("openai" | "openai-codex") => Program::Codex,
        Some(name) => Program::all().find(|it| it.word() == name).ok_or_else(|| {
            let kinds = Vec::from_iter(Program::all().map(Program::word)).join(", ");
            format!("route:provider:{name} is none of {kinds}")
        })?,
    };
    let model = one("route:model:")?.unwrap_or_default();
    if model.starts_with('-') {
        return Err(format!("route:model:{model} is no model's name"));
    }
    let thinking = one("route:thinking:")?;
    if let Some(level) = thinking.filter(|level| !THINKING.contains(level)) {
        let levels = THINKING.join(", ");
        return Err(format!("route:thinking:{level} is none of {levels}"));
    }
    let rounds = one("flow:rounds:")?.map(|rounds| {
        let number = rounds.parse().ok().filter(|&number| number <= MOST_ROUNDS);
        number.ok_or(format!(
            "flow:rounds:{rounds} is no number from 0 to {MOST_ROUNDS}"
        ))
    });
    Ok(Route {
        tier: tier.transpose()?,
        program,
        model: model.into(),
        thinking: thinking.unwrap_or_default().into(),
        rounds: rounds.transpose()?,
    })
}

/// The node's overrides, with the unset ones inherited from its ancestors.
pub fn effective(board: &Board, node: &Node) -> Route {
    let routes = board.lineage(node.id).filter_map(|above| of(above).ok());
    routes.fold(Route::default(), |mut route, above| {
        // A model's name means nothing to another provider, and would beat a tier that is named below.
        let chosen = route.program != Program::Unspecified || route.tier.is_some();
        if route.model.is_empty() && !chosen {
            route.model = above.model;
        }
        if route.program == Program::Unspecified {
            route.program = above.program;
        }
        if route.thinking.is_empty() {
            route.thinking = above.thinking;
        }
        route.tier = route.tier.or(above.tier);
        route.rounds = route.rounds.or(above.rounds);
        route
    })
}

/// A node routes its own work, never its reviews.
pub fn for_turn(board: &Board, node: &Node, role: Role) -> (Tier, Route) {
    let own = matches!(
        role,
        Role::Implementer | Role::Researcher | Role::Synthesizer
    );
    let route = match own {
        true => effective(board, node),
        false => Route::default(),
    };
    let usual = tiers(role)[0];
    match role == Role::Implementer && node.task().is_some_and(|task| task.escalated) {
        true => (Tier::Strong, route),
        false => (route.tier.unwrap_or(usual), route),
    }
}

/// The tiers that a role's turns have where no route names one, the usual first.
pub fn tiers(role: Role) -> &'static [Tier] {
    match role {
        Role::Implementer => &[Tier::Standard, Tier::Strong],
        Role::Researcher => &[Tier::Standard],
        Role::Ops => &[Tier::Small],
        Role::Planner
        | Role::Synthesizer
        | Role::SpecReviewer
        | Role::QualityReviewer
        | Role::FinalReviewer
        | Role::Unspecified => &[Tier::Strong],
    }
}
