//! Which providers opencode will use for an agent, and their keys and hosts.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fs, io};

use regex::{Captures, regex};
use serde::Deserialize;
use serde_json::{Value, json};
use subcrew_sandbox::{Endpoint, Environment, variable};

use crate::Agent;
use crate::adapter::acp::programs::settings;
use crate::adapter::events::{list, text};
use crate::adapter::own_folder::strings;

/// Each provider with its keys and its hosts. opencode's catalogue has some hundreds more, but it lacks
/// most of these hosts, and is not there before opencode's first run.
const WELL_KNOWN: [(&str, &str, &str); 14] = [
    ("anthropic", "ANTHROPIC_API_KEY", "api.anthropic.com"),
    ("cerebras", "CEREBRAS_API_KEY", "api.cerebras.ai"),
    ("deepinfra", "DEEPINFRA_API_KEY", "api.deepinfra.com"),
    ("deepseek", "DEEPSEEK_API_KEY", "api.deepseek.com"),
    ("github-copilot", "GITHUB_TOKEN", "*.githubcopilot.com"),
    (
        "google",
        "GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GEMINI_API_KEY",
        "generativelanguage.googleapis.com",
    ),
    ("groq", "GROQ_API_KEY", "api.groq.com"),
    ("mistral", "MISTRAL_API_KEY", "api.mistral.ai"),
    ("openai", "OPENAI_API_KEY", "*.openai.com chatgpt.com"),
    ("opencode", "OPENCODE_API_KEY", "opencode.ai"),
    ("opencode-go", "OPENCODE_API_KEY", "opencode.ai"),
    ("openrouter", "OPENROUTER_API_KEY", "openrouter.ai"),
    ("togetherai", "TOGETHER_API_KEY", "api.together.xyz"),
    ("xai", "XAI_API_KEY", "*.x.ai"),
];

/// The user's settings that say how to reach a model. Plugins, MCP servers and permissions stay behind.
const PASSED_ON: [&str; 4] = [
    "disabled_providers",
    "enabled_providers",
    "model",
    "provider",
];

pub(super) struct Providers {
    pub names: Vec<String>,
    /// The user's settings for these providers alone.
    pub config: Value,
    pub keys: Vec<String>,
    pub hosts: Vec<Endpoint>,
    /// The npm packages that speak to them, which opencode fetches unless it has them built in.
    pub packages: Vec<String>,
}

/// A provider in opencode's catalogue.
#[derive(Deserialize)]
struct Listed {
    #[serde(default)]
    env: Vec<String>,
    api: Option<String>,
    npm: Option<String>,
}

/// The provider in a model's name, as in `anthropic/claude-sonnet-4-5`.
pub(super) fn of(model: Option<&str>) -> Option<&str> {
    Some(model?.split_once('/')?.0)
}

pub(super) fn is_well_known(provider: &str) -> bool {
    WELL_KNOWN.iter().any(|(name, ..)| *name == provider)
}

pub(super) fn users_folder(env: &Environment, moved_by: &str, usual: &str) -> PathBuf {
    let usual = Path::new(variable(env, "HOME").unwrap_or("/".as_ref())).join(usual);
    variable(env, moved_by)
        .map_or(usual, Into::into)
        .join("opencode")
}

pub(super) fn login_file(env: &Environment) -> PathBuf {
    users_folder(env, "XDG_DATA_HOME", ".local/share").join("auth.json")
}

pub(super) fn catalogue(env: &Environment) -> PathBuf {
    let cached = users_folder(env, "XDG_CACHE_HOME", ".cache").join("models.json");
    variable(env, "OPENCODE_MODELS_PATH").map_or(cached, Into::into)
}

pub(super) fn user_config(env: &Environment) -> io::Result<Value> {
    let folder = users_folder(env, "XDG_CONFIG_HOME", ".config");
    let names = ["config.json", "opencode.json", "opencode.jsonc"];
    let mut files = Vec::from(names.map(|name| folder.join(name)));
    files.extend(variable(env, "OPENCODE_CONFIG").map(PathBuf::from));
    if let Some(more) = variable(env, "OPENCODE_CONFIG_DIR") {
        files.extend(names[1..].iter().map(|name| Path::new(more).join(name)));
    }
    let mut config = json!({});
    // Where no setting names a model, opencode takes the one that the user chose last.
    let chosen =
        settings::read(&users_folder(env, "XDG_STATE_HOME", ".local/state").join("model.json"));
    if let Some(last) = chosen
        .iter()
        .flat_map(|chosen| list(&chosen["recent"]))
        .next()
    {
        config["model"] =
            format!("{}/{}", text(&last["providerID"]), text(&last["modelID"])).into();
    }
    let mut add = |mut more: Value, folder: &Path| {
        for name in PASSED_ON {
            let mut value = more[name].take();
            insert_files(&mut value, env, folder);
            if !value.is_null() {
                settings::merge(&mut config[name], value);
            }
        }
    };
    for file in files {
        add(settings::read(&file)?, file.parent().unwrap_or(&folder));
    }
    if let Some(content) = variable(env, "OPENCODE_CONFIG_CONTENT") {
        let failed =
            |error| io::Error::other(format!("OPENCODE_CONFIG_CONTENT needs repair: {error}"));
        add(
            settings::parse(&content.to_string_lossy()).map_err(failed)?,
            &folder,
        );
    }
    Ok(config)
}

/// Replaces each `{file:path}` with the file's text, which the sandbox would hide. opencode names one
/// that cannot be read.
fn insert_files(value: &mut Value, env: &Environment, folder: &Path) {
    match value {
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|value| insert_files(value, env, folder)),
        Value::String(text) => {
            let insert = |found: &Captures| {
                let path = match found[1].strip_prefix("~/").zip(variable(env, "HOME")) {
                    Some((rest, home)) => Path::new(home).join(rest),
                    None => folder.join(&found[1]),
                };
                fs::read_to_string(path).map_or(found[0].into(), |text| text.trim().to_owned())
            };
            *text = regex!(r"\{file:([^}]+)\}").replace_all(text, insert).into();
        }
        _ => {}
    }
}

pub(super) fn login_texts(env: &Environment) -> Environment {
    let mut texts = Environment::new();
    for value in [user_config(env), settings::read(&login_file(env))] {
        strings("", &value.unwrap_or_default(), &mut texts);
    }
    // The tokens of a subscription, under names that do not say so.
    for (name, _) in texts
        .iter_mut()
        .filter(|(name, _)| name == "access" || name == "refresh")
    {
        name.push("_token");
    }
    texts
}

impl Providers {
    pub fn new(agent: &Agent, env: &Environment) -> io::Result<Providers> {
        let mut config = user_config(env)?;
        if let Some(model) = &agent.model {
            config["model"] = model.as_str().into();
        }
        let names = match of(config["model"].as_str()) {
            Some(name) => BTreeSet::from([name.to_owned()]),
            None => available(&config, env),
        };
        if let Some(Value::Object(configured)) = config.get_mut("provider") {
            configured.retain(|name, _| names.contains(name));
        }
        config["enabled_providers"] = json!(names);

        let (mut keys, mut addresses, mut packages) = (Vec::new(), Vec::new(), Vec::new());
        let mut listed: HashMap<String, Listed> = HashMap::new();
        if !names.iter().all(|name| is_well_known(name)) {
            let catalogue = fs::read(catalogue(env)).unwrap_or_default();
            listed = serde_json::from_slice(&catalogue).unwrap_or_default();
        }
        let reference = regex!(r"\{env:(\w+)\}|\$\{(\w+)\}");
        for name in &names {
            for (_, its_keys, hosts) in WELL_KNOWN.iter().filter(|(known, ..)| known == name) {
                keys.extend(its_keys.split(' ').map(String::from));
                addresses.extend(hosts.split(' ').map(String::from));
            }
            if let Some(listed) = listed.remove(name) {
                keys.extend(listed.env);
                addresses.extend(listed.api);
                packages.extend(listed.npm);
            }
            let own = &config["provider"][name];
            packages.extend(own["npm"].as_str().map(String::from));
            keys.extend(list(&own["env"]).map(|key| text(key).to_owned()));
            keys.extend(
                reference
                    .captures_iter(&own.to_string())
                    .map(|found| found.extract::<1>().1[0].to_owned()),
            );
            addresses
                .extend([&own["api"], &own["options"]["baseURL"]].map(|it| text(it).to_owned()));
        }
        let value = |found: &Captures| {
            let value = variable(env, found.extract::<1>().1[0]);
            value.unwrap_or_default().to_string_lossy().into_owned()
        };
        let hosts = addresses
            .iter()
            .flat_map(|address| reference.replace_all(address, value).parse());
        Ok(Providers {
            names: names.into_iter().collect(),
            hosts: hosts.collect(),
            config,
            keys,
            packages,
        })
    }
}

/// The providers among which opencode chooses when nothing names a model.
fn available(config: &Value, env: &Environment) -> BTreeSet<String> {
    let logins = settings::read(&login_file(env)).unwrap_or_default();
    let named = [&config["provider"], &logins]
        .into_iter()
        .filter_map(Value::as_object);
    // A general token, such as GitHub's, does not show that the user means it for a model.
    let is_set = |key: &str| key.ends_with("_API_KEY") && variable(env, key).is_some();
    let with_keys = WELL_KNOWN
        .iter()
        .filter(|(_, keys, _)| keys.split(' ').any(is_set));
    let mut names: BTreeSet<String> = named.flat_map(|it| it.keys().cloned()).collect();
    names.extend(with_keys.map(|(name, ..)| (*name).into()));
    // Its own free models need no login.
    if names.is_empty() {
        names.insert("opencode".into());
    }
    let enabled = &config["enabled_providers"];
    names.retain(|name| enabled.is_null() || list(enabled).any(|it| it == name));
    names
}
