//! What differs between two configurations, setting by setting.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use subcrew_analysis::text::shorten;
use subcrew_proto::{self as pb, Word};

const VALUE_BYTES: usize = 400;

type Settings = BTreeMap<String, String>;

/// Its settings for worktrees, less what was read from the checkout and not from the user's file.
pub fn of_worktrees(config: &pb::Config) -> pb::Workspace {
    pb::Workspace {
        checkout: String::new(),
        shared: Vec::new(),
        ignored: Vec::new(),
        untracked: Vec::new(),
        ..config.workspace.clone().unwrap_or_default()
    }
}

pub fn changes(old: &pb::Config, new: &pb::Config) -> Vec<pb::SettingChange> {
    let (old, new) = (settings(old), settings(new));
    let names = BTreeSet::from_iter(old.keys().chain(new.keys()));
    let changed = names.into_iter().filter(|&it| old.get(it) != new.get(it));
    let shown = |value: Option<&String>| shorten(value.map_or("", |it| it), VALUE_BYTES);
    let change = |name: &String| pb::SettingChange {
        name: name.clone(),
        before: shown(old.get(name)),
        after: shown(new.get(name)),
    };
    changed.map(change).collect()
}

/// By way of JSON, so that no setting can be overlooked.
fn settings(config: &pb::Config) -> Settings {
    let mut all = Settings::new();
    let rest = pb::Config {
        workspace: None,
        agents: Vec::new(),
        ..config.clone()
    };
    list("", &rest, &mut all);
    list("", &of_worktrees(config), &mut all);
    for agent in &config.agents {
        list(&format!("agent.{}.", agent.role().word()), agent, &mut all);
    }
    all
}

fn list(prefix: &str, message: &impl serde::Serialize, all: &mut Settings) {
    let Ok(Value::Object(fields)) = serde_json::to_value(message) else {
        return;
    };
    for (name, value) in fields {
        match value {
            Value::Object(_) => list(&format!("{prefix}{name}."), &value, all),
            value => drop(all.insert(format!("{prefix}{name}"), value.to_string())),
        }
    }
}
