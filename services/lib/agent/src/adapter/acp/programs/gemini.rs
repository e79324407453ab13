//! Gemini CLI.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use regex::regex;
use rustix::fs::OFlags;
use serde_json::{Value, json};
use subcrew_sandbox::environment::set;
use subcrew_sandbox::{Endpoint, Environment, variable};
use walkdir::WalkDir;

use super::{KnownProgram, Prepared, Setup, settings};
use crate::adapter::acp::updates::add_tokens;
use crate::adapter::events::{count, list, text};
use crate::adapter::own_folder::{put, strings};
use crate::adapter::start::Start;
use crate::adapter::{Package, instructions};
use crate::{Access, Agent, TurnRequest, Usage};

/// Google's renewal keeps the refresh token, so a turn can have a copy that is thrown away.
const LOGIN: [&str; 3] = [
    "oauth_creds.json",
    "google_accounts.json",
    "gemini-credentials.json",
];
const KEYS: [&str; 3] = [
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_CLOUD_ACCESS_TOKEN",
];
const ADDRESSES: [&str; 3] = [
    "GOOGLE_GEMINI_BASE_URL",
    "GOOGLE_VERTEX_BASE_URL",
    "CODE_ASSIST_ENDPOINT",
];
const VERTEX: &str = "vertex-ai";
const ACCOUNT: &str = "oauth-personal";

pub(super) struct Gemini;

fn users_home(env: &Environment) -> &Path {
    let home = variable(env, "GEMINI_CLI_HOME").or(variable(env, "HOME"));
    Path::new(home.unwrap_or("/".as_ref()))
}

fn users_file(env: &Environment, name: &str) -> PathBuf {
    users_home(env).join(".gemini").join(name)
}

/// Its own variables in the file in which users are told to keep its key.
fn stored_variables(env: &Environment) -> Environment {
    let files = [users_file(env, ".env"), users_home(env).join(".env")];
    let text = files.iter().find_map(|file| fs::read_to_string(file).ok());
    let line =
        regex!(r#"(?m)^\s*(?:export\s+)?((?:GEMINI|GOOGLE)_\w+)[ \t]*=[ \t]*["']?([^"'#\s]+)"#);
    let lines = line.captures_iter(text.as_deref().unwrap_or_default());
    let lines = lines.filter(|line| variable(env, &line[1]).is_none());
    lines.map(|line| (line[1].into(), line[2].into())).collect()
}

/// It resumes a conversation only if its settings name the kind of login.
fn kind_of_login<'a>(users: &'a Value, env: &Environment) -> &'a str {
    let is_set = |name| variable(env, name).is_some_and(|value| value != "false");
    match users["security"]["auth"]["selectedType"].as_str() {
        Some(kind) => kind,
        None if is_set("GOOGLE_GENAI_USE_VERTEXAI") => VERTEX,
        None if is_set("GOOGLE_GENAI_USE_GCA") => ACCOUNT,
        None if is_set("GOOGLE_GEMINI_BASE_URL") && !is_set("GEMINI_API_KEY") => "gateway",
        None => "gemini-api-key",
    }
}

fn hosts(login: &str, env: &Environment) -> Vec<Endpoint> {
    let value = |name| variable(env, name)?.to_str();
    let region = value("GOOGLE_CLOUD_LOCATION").unwrap_or("us-central1");
    let services = match login {
        VERTEX => format!("aiplatform {region}-aiplatform oauth2"),
        ACCOUNT => "cloudcode-pa oauth2 www".into(),
        _ => "generativelanguage".into(),
    };
    let usual = services
        .split(' ')
        .flat_map(|name| format!("{name}.googleapis.com").parse());
    usual
        .chain(ADDRESSES.into_iter().filter_map(value).flat_map(str::parse))
        .collect()
}

impl KnownProgram for Gemini {
    fn package(&self) -> Package {
        Package {
            title: "Gemini CLI",
            name: "@google/gemini-cli",
            program: "gemini",
            // The oldest that was seen to work. 0.60 does not find a conversation again.
            oldest: "0.72.0",
        }
    }

    fn switches(&self) -> &'static [&'static str] {
        &["--acp", "--experimental-acp"]
    }

    fn login_remedy(&self) -> &'static str {
        "Run `gemini` and sign in with Google, or start the run with GEMINI_API_KEY set: the sandbox hides your keyring."
    }

    fn default_model(&self, env: &Environment) -> Option<String> {
        let users = settings::read(&users_file(env, "settings.json")).ok()?;
        let named = variable(env, "GEMINI_MODEL").and_then(|model| model.to_str());
        named.or(users["model"]["name"].as_str()).map(Into::into)
    }

    fn key_patterns(&self, _: &Agent, _: &Environment) -> Vec<String> {
        KEYS.map(String::from).into()
    }

    fn login_texts(&self, env: &Environment) -> Environment {
        let mut texts = stored_variables(env);
        strings(
            "",
            &settings::read(&users_file(env, LOGIN[0])).unwrap_or_default(),
            &mut texts,
        );
        texts
    }

    fn prepare(&self, turn: &mut TurnRequest, _: bool) -> io::Result<Prepared> {
        let users = settings::read(&users_file(&turn.env, "settings.json"))?;
        turn.env.extend(stored_variables(&turn.env));
        let login = kind_of_login(&users, &turn.env);
        turn.sandbox.network.named.extend(hosts(login, &turn.env));
        if login == VERTEX {
            let home = Path::new(variable(&turn.env, "HOME").unwrap_or_default());
            let usual = home.join(".config/gcloud/application_default_credentials.json");
            let named = variable(&turn.env, "GOOGLE_APPLICATION_CREDENTIALS");
            turn.sandbox.readable.push(named.map_or(usual, Into::into));
        }

        // The agent can change what is in it, and cannot put a link in its place.
        let mut setup = GeminiSetup {
            folder: turn.folder().join(".gemini"),
            counted: HashSet::new(),
            read_up_to: HashMap::new(),
        };
        fs::create_dir_all(&setup.folder)?;
        turn.sandbox.writable.push(setup.folder.clone());
        // What the conversation's earlier turns used is not this one's.
        setup.look(&mut Usage::default());
        for name in LOGIN {
            if let Ok(content) = fs::read(users_file(&turn.env, name)) {
                put(&setup.folder.join(name), &content)?;
            }
        }
        put(
            &setup.folder.join("settings.json"),
            own_settings(turn, &users, login).to_string().as_bytes(),
        )?;
        // In a folder that it does not trust, it reads none of the project's instructions.
        if turn.access == Access::Write {
            let named = &users["context"]["fileName"];
            let names = Vec::from_iter(
                list(named)
                    .chain([named])
                    .filter_map(Value::as_str)
                    .chain(["GEMINI.md"]),
            );
            let projects = instructions::gather(
                &turn.worktree,
                |path| names.iter().any(|name| path.ends_with(name)),
                |_, _| true,
            );
            let own = fs::read_to_string(users_file(&turn.env, "GEMINI.md")).unwrap_or_default();
            put(
                &setup.folder.join("GEMINI.md"),
                format!("{own}\n{projects}").as_bytes(),
            )?;
        }
        let folder = turn.folder();
        set(&mut turn.env, "GEMINI_CLI_HOME", folder);
        Ok((Box::new(setup), None))
    }
}

/// Of the user's settings, only those that say how to reach a model.
fn own_settings(turn: &TurnRequest, users: &Value, login: &str) -> Value {
    let mut tools = vec![
        "activate_skill",
        "ask_user",
        "enter_plan_mode",
        "invoke_agent",
    ];
    if turn.access == Access::ReadOnly {
        tools.extend(["replace", "run_shell_command", "write_file"]);
    }
    if !turn.web {
        tools.extend(["google_web_search", "web_fetch"]);
    }
    let shell = json!({"enableInteractiveShell": false, "inactivityTimeout": turn.command_timeout.as_secs()});
    let mut own = json!({
        "advanced": {"ignoreLocalEnv": true},
        // By itself it retries for minutes, holding a slot; longer waits are the scheduler's.
        "general": {"enableAutoUpdate": false, "maxAttempts": users["general"]["maxAttempts"].as_u64().unwrap_or(3)},
        "hooksConfig": {"enabled": false},
        "privacy": {"usageStatisticsEnabled": false},
        "security": {"auth": {"selectedType": login}},
        "skills": {"enabled": false},
        "tools": {"exclude": tools, "shell": shell},
    });
    for name in ["billing", "model", "modelConfigs"]
        .into_iter()
        .filter(|name| !users[name].is_null())
    {
        own[name] = users[name].clone();
    }
    own
}

struct GeminiSetup {
    folder: PathBuf,
    /// The model's messages whose tokens are counted.
    counted: HashSet<String>,
    read_up_to: HashMap<PathBuf, u64>,
}

impl GeminiSetup {
    /// Adds the tokens that a record of the conversation has gained.
    fn count_in(&mut self, path: &Path, totals: &mut Usage) -> io::Result<()> {
        // An agent could put a link or a pipe in its place.
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
        let mut file = BufReader::new(File::options().read(true).custom_flags(flags).open(path)?);
        let read = self.read_up_to.entry(path.into()).or_default();
        file.seek(SeekFrom::Start(*read))?;
        let mut line = Vec::new();
        while io::Read::take(&mut file, 16 << 20).read_until(b'\n', &mut line)? > 0
            && line.ends_with(b"\n")
        {
            *read += line.len() as u64;
            let record: Value =
                serde_json::from_slice(&std::mem::take(&mut line)).unwrap_or_default();
            let [input, cached, output, thoughts] = ["input", "cached", "output", "thoughts"]
                .map(|name| count(&record["tokens"][name]));
            let tokens = [
                input.saturating_sub(cached),
                cached,
                output.saturating_add(thoughts),
            ];
            // A message is recorded again whenever one of its tool calls gets on.
            if tokens != [0; 3] && self.counted.insert(text(&record["id"]).into()) {
                add_tokens(totals, tokens);
            }
        }
        Ok(())
    }
}

impl Setup for GeminiSetup {
    fn start(&self, turn: &TurnRequest) -> io::Result<Start> {
        let mut start = Start::new(turn, &KEYS.map(String::from), String::new());
        // That keeps it from the repository's settings, hooks, servers and agents.
        start.set("GEMINI_CLI_TRUST_WORKSPACE", "false");
        start.set("GEMINI_CLI_NO_RELAUNCH", "1");
        start.set("GEMINI_SANDBOX", "false");
        start.set("NO_BROWSER", "1");
        // Bash runs this before each of the agent's commands. A script that launches the program needs the keys.
        let unset = format!("[ -z \"$GEMINI_CLI\" ] || unset {}\n", KEYS.join(" "));
        let unset = start.file(turn, &unset)?;
        start.set("BASH_ENV", unset);
        Ok(start)
    }

    fn forgets_a_cancelled_turn(&self) -> bool {
        true
    }

    /// After each call to the model it tells only how full the context is.
    fn look(&mut self, totals: &mut Usage) {
        let entries = WalkDir::new(self.folder.join("tmp"))
            .follow_root_links(false)
            .max_depth(4);
        for entry in entries.into_iter().flatten() {
            if entry.file_type().is_file()
                && entry.path().extension().is_some_and(|it| it == "jsonl")
            {
                // If none can be read, the turn's result gives its usage.
                let _ = self.count_in(entry.path(), totals);
            }
        }
    }
}

impl Drop for GeminiSetup {
    /// The conversation's folder stays, and must keep no login.
    fn drop(&mut self) {
        for name in LOGIN {
            let _ = fs::remove_file(self.folder.join(name));
        }
    }
}
