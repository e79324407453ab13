//! `[agent]` and `[roles.<role>]`, and the `fallback` under each.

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

const KEYS: &[&str] = &["kind", "command", "model", "models"];

/// The agent of every role, and after those the fallbacks.
pub fn read(top: &Table, folder: &Path) -> Result<Vec<pb::Agent>, ConfigError> {
    let keys = [KEYS, &["fallback"]].concat();
    let shared_table = top.table("agent")?;
    web(Role::Unspecified, &shared_table)?;
    shared_table.allow(&keys)?;
    let shared = overlay(fresh(Program::Claude), &shared_table, folder)?;
    let roles = top.table("roles")?;
    let names = ROLES.map(Role::word);
    roles.allow(&names.each_ref().map(String::as_str))?;
    let (mut agents, mut fallbacks) = (Vec::new(), Vec::new());
    for role in ROLES {
        let table = roles.table(&role.word())?;
        let web = web(role, &table)?;
        table.allow(&[&keys[..], &["web"]].concat())?;
        let agent = overlay(shared.clone(), &table, folder)?;
        require_command(&agent, table.get("kind").or(shared_table.get("kind")))?;
        let fallback = match table.get("fallback") {
            Some(_) => fallback(&agent, &table, folder)?,
            None => fallback(&shared, &shared_table, folder)?,
        };
        let fallback = fallback.filter(|fallback| *fallback != agent);
        let role = role.into();
        fallbacks.extend(fallback.map(|fallback| pb::Agent {
            role,
            is_fallback: true,
            ..fallback
        }));
        agents.push(pb::Agent { role, web, ..agent });
    }
    Ok([agents, fallbacks].concat())
}

/// What `fallback` leaves out is as for the `first` agent, which `table` describes.
fn fallback(
    first: &pb::Agent,
    table: &Table,
    folder: &Path,
) -> Result<Option<pb::Agent>, ConfigError> {
    let Some(value) = table
        .get("fallback")
        .filter(|it| it.boolean() != Some(false))
    else {
        return Ok(None);
    };
    let hint = "give it another `kind`, `command` or `model`, as in fallback.kind = \"codex\"";
    let table = table.table("fallback").map_err(|it| it.try_this(hint))?;
    table.allow(KEYS)?;
    let agent = overlay(first.clone(), &table, folder)?;
    require_command(&agent, table.get("kind"))?;
    match agent == *first {
        true => Err(value.error("is the same agent as the first").try_this(hint)),
        false => Ok(Some(agent)),
    }
}

fn require_command(agent: &pb::Agent, kind: Option<Value>) -> Result<(), ConfigError> {
    let example = match agent.program() {
        Program::Command => r#"["python3", "/abs/agent.py"]"#,
        Program::Acp => r#"["opencode", "acp"]"#,
        _ => return Ok(()),
    };
    let Some(kind) = kind.filter(|_| agent.command.is_empty()) else {
        return Ok(());
    };
    let error = kind.error(format!(
        "= {:?} needs a `command` beside it",
        agent.program().word()
    ));
    Err(error.try_this(format!("add one, as in command = {example}")))
}

/// A page can steer an agent, so the web is closed to those that write or judge the work.
fn web(role: Role, table: &Table) -> Result<bool, ConfigError> {
    match table.get("web") {
        None => Ok(false),
        Some(value) if role != Role::Researcher => Err(value
            .error("is only for researchers")
            .try_this("put it under [roles.researcher]")),
        Some(value) => value
            .boolean()
            .ok_or_else(|| value.error("must be true or false")),
    }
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
