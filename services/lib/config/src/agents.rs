//! `[agent]` and `[roles.<role>]`.

use std::path::{Path, PathBuf};

use subcrew_proto::{self as pb, Program, Role, Word};

use crate::{
    ConfigError,
    document::{Table, Value},
    workspace::expand_home,
};

const ROLES: [Role; 8] = [
    Role::Planner,
    Role::Researcher,
    Role::Synthesizer,
    Role::Implementer,
    Role::SpecReviewer,
    Role::QualityReviewer,
    Role::FinalReviewer,
    Role::Ops,
];

/// The agent of every role.
pub fn read(top: &Table, folder: &Path) -> Result<Vec<pb::Agent>, ConfigError> {
    let shared_table = top.table("agent")?;
    let shared = overlay(fresh(Program::Claude), &shared_table, folder)?;
    let roles = top.table("roles")?;
    let names = ROLES.map(Role::word);
    roles.allow(&names.each_ref().map(String::as_str))?;
    let agents = ROLES.into_iter().map(|role| {
        let table = roles.table(&role.word())?;
        let mut agent = overlay(shared.clone(), &table, folder)?;
        agent.set_role(role);
        if agent.program() == Program::Command
            && agent.command.is_empty()
            && let Some(kind) = table.get("kind").or_else(|| shared_table.get("kind"))
        {
            let error = kind.error("= \"command\" needs a `command` beside it");
            return Err(error.try_this("add one, as in command = [\"python3\", \"/abs/agent.py\"]"));
        }
        Ok(agent)
    });
    agents.collect()
}

fn fresh(program: Program) -> pb::Agent {
    let [strong_model, standard_model, small_model] = match program {
        Program::Claude => ["opus", "sonnet", "haiku"].map(String::from),
        _ => Default::default(),
    };
    pb::Agent {
        program: program.into(),
        strong_model,
        standard_model,
        small_model,
        ..pb::Agent::default()
    }
}

fn overlay(mut agent: pb::Agent, table: &Table, folder: &Path) -> Result<pb::Agent, ConfigError> {
    table.allow(&["kind", "command", "model", "models"])?;
    let words = Vec::from_iter(Program::all().map(Program::word));
    let kinds = Vec::from_iter(words.iter().map(String::as_str).zip(Program::all()));
    let kind = table.get("kind").map(|kind| kind.choice(&kinds));
    // One program's path and models mean nothing to another.
    if let Some(program) = kind.transpose()?.filter(|kind| *kind != agent.program()) {
        agent = fresh(program);
    }
    if let Some(value) = table.get("command") {
        agent.command = command(&value, folder)?;
    }
    if agent.program() == Program::Command
        && let Some(value) = table.get("model").or_else(|| table.get("models"))
    {
        let error = value.error("has no effect on a `command` agent");
        return Err(error.try_this("remove it; the program can choose a model by SUBCREW_TIER"));
    }
    let models = table.table("models")?;
    models.allow(&["strong", "standard", "small"])?;
    for (tier, model) in [
        ("strong", &mut agent.strong_model),
        ("standard", &mut agent.standard_model),
        ("small", &mut agent.small_model),
    ] {
        if let Some(value) = models.get(tier).or_else(|| table.get("model")) {
            *model = value.word()?;
        }
    }
    Ok(agent)
}

fn command(value: &Value, folder: &Path) -> Result<Vec<String>, ConfigError> {
    let hint = "list the program and each argument, as in [\"python3\", \"/abs/agent.py\"]";
    if let Ok(text) = value.text() {
        if text.contains(char::is_whitespace) {
            let error = value.error("is a string with spaces, and no shell splits it");
            return Err(error.try_this(hint));
        }
        return Ok(vec![program(value, folder)?]);
    }
    let items = value.items()?;
    let Some((first, arguments)) = items.split_first() else {
        return Err(value.error("is empty").try_this(hint));
    };
    let mut command = vec![program(first, folder)?];
    for argument in arguments {
        command.push(argument.text()?.into());
    }
    Ok(command)
}

/// Agents start in a worktree, where a relative path would name a file that they can rewrite.
fn program(value: &Value, folder: &Path) -> Result<String, ConfigError> {
    let program = expand_home(value)?;
    if !program.contains('/') {
        return Ok(program);
    }
    let path: PathBuf = folder.join(program).components().collect();
    Ok(path.display().to_string())
}
