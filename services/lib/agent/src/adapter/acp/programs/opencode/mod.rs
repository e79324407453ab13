//! opencode.

mod providers;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs, io};

use serde_json::{Map, Value, json};
use subcrew_sandbox::environment::{set, unset};
use subcrew_sandbox::{Environment, process, variable};

use super::{KnownProgram, Prepared, Setup, settings};
use crate::adapter::Package;
use crate::adapter::acp::updates::add_tokens;
use crate::adapter::events::{Progress, count, text};
use crate::adapter::login::Login;
use crate::adapter::start::Start;
use crate::{Access, Agent, Ending, TurnRequest};
use providers::{Providers, users_folder};

/// These would bring the user's plugins, servers and permissions back, or turn subcrew's plugin off.
const LEFT_BEHIND: [&str; 5] = [
    "OPENCODE_CONFIG_CONTENT",
    "OPENCODE_CONFIG_DIR",
    "OPENCODE_DB",
    "OPENCODE_PERMISSION",
    "OPENCODE_PURE",
];

const TURNED_OFF: [&str; 5] = [
    "OPENCODE_DISABLE_CLAUDE_CODE",
    "OPENCODE_DISABLE_EXTERNAL_SKILLS",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_PROJECT_CONFIG",
    "OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER",
];

/// The variables that lead it to the conversation's folder, and the name of each one's part of that.
const FOLDERS: [(&str, &str); 2] = [("XDG_CONFIG_HOME", "config"), ("XDG_DATA_HOME", "data")];

/// It would wait out a rate limit of any length, holding a slot. Longer waits are the scheduler's.
const LONGEST_WAIT: Duration = Duration::from_secs(60);

pub(super) struct Opencode;

impl KnownProgram for Opencode {
    fn package(&self) -> Package {
        Package {
            title: "opencode",
            name: "opencode-ai",
            program: "opencode",
            // The oldest that was tried. 1.17 reports a failed request as a finished turn.
            oldest: "1.18.3",
        }
    }

    fn switches(&self) -> &'static [&'static str] {
        &["acp"]
    }

    fn login_remedy(&self) -> &'static str {
        "Run `opencode auth login`, or start the run with the provider's key set."
    }

    fn provider(&self, agent: &Agent) -> String {
        providers::of(agent.model.as_deref())
            .map_or("opencode".into(), |name| format!("opencode-{name}"))
    }

    /// It knows the prices of the providers in its catalogue, and of no other.
    fn reports_cost(&self, agent: &Agent) -> bool {
        providers::of(agent.model.as_deref()).is_some_and(providers::is_well_known)
    }

    fn default_model(&self, env: &Environment) -> Option<String> {
        providers::user_config(env).ok()?["model"]
            .as_str()
            .map(Into::into)
    }

    fn key_patterns(&self, agent: &Agent, env: &Environment) -> Vec<String> {
        Providers::new(agent, env).map_or(Vec::new(), |providers| providers.keys)
    }

    fn login_texts(&self, env: &Environment) -> Environment {
        providers::login_texts(env)
    }

    fn prepare(&self, turn: &mut TurnRequest, is_sandboxed: bool) -> io::Result<Prepared> {
        let providers = Providers::new(&turn.agent, &turn.env)?;
        turn.sandbox.network.named.extend(providers.hosts);
        let login = Login::share(
            providers::login_file(&turn.env),
            Some(providers.names),
            &turn.state.join("logins"),
        )?;

        // The agent can change what is in these two, and cannot put a link in their place.
        let [config, data] = FOLDERS.map(|(_, part)| turn.folder().join(part).join("opencode"));
        let _ = subcrew_sandbox::remove_folder(&config);
        // With these, it does not fetch the library that plugins may import.
        fs::create_dir_all(config.join("node_modules"))?;
        let lock = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
        fs::write(config.join("package-lock.json"), lock.to_string())?;
        fs::write(config.join("subcrew.js"), include_str!("plugin.js"))?;
        fs::create_dir_all(&data)?;
        let _ = fs::remove_file(data.join("auth.json"));
        std::os::unix::fs::symlink(login.copy(), data.join("auth.json"))?;
        turn.sandbox
            .writable
            .extend([config.clone(), data, login.folder()]);

        let cache = users_folder(&turn.env, "XDG_CACHE_HOME", ".cache");
        if let catalogue = providers::catalogue(&turn.env)
            && catalogue.is_file()
        {
            set(&mut turn.env, "OPENCODE_MODELS_PATH", &catalogue);
            turn.sandbox.readable.push(catalogue);
        }
        // It searches with ripgrep, which it has fetched for the user if they had none.
        if cache.join("bin/rg").is_file() {
            let path = env::split_paths(variable(&turn.env, "PATH").unwrap_or_default());
            let path =
                env::join_paths(path.chain([cache.join("bin")])).map_err(io::Error::other)?;
            set(&mut turn.env, "PATH", path);
        }
        // Whatever it is told, it puts a part of these into its system prompt.
        if turn.access == Access::ReadOnly {
            let folders = [turn.worktree.clone(), turn.worktree.join(".opencode")];
            let files = folders
                .iter()
                .flat_map(|it| ["opencode.json", "opencode.jsonc"].map(|name| it.join(name)));
            turn.sandbox
                .state
                .extend(files.filter(|file| file.is_file()));
        }
        LEFT_BEHIND
            .iter()
            .for_each(|name| unset(&mut turn.env, name));
        let setup = OpencodeSetup {
            config: providers.config,
            keys: providers.keys,
            packages: providers.packages,
            plugin: config.join("subcrew.js"),
            is_sandboxed,
            steps: HashSet::new(),
            failed_status: None,
            has_plugin: false,
        };
        Ok((Box::new(setup), Some(login)))
    }
}

struct OpencodeSetup {
    /// The user's settings that say how to reach a model.
    config: Value,
    keys: Vec<String>,
    packages: Vec<String>,
    plugin: PathBuf,
    is_sandboxed: bool,
    /// The calls to the model that are counted.
    steps: HashSet<String>,
    failed_status: Option<i64>,
    has_plugin: bool,
}

impl OpencodeSetup {
    fn config(&self, turn: &TurnRequest, keys: &[String]) -> Value {
        // Its commands get none of its keys, and the user's own folders back.
        let own = ["OPENCODE_CONFIG", "OPENCODE_SERVER_PASSWORD"].into_iter();
        let hidden = own
            .chain(keys.iter().map(String::as_str))
            .map(|name| (name, None));
        let users = |name| {
            variable(&turn.env, name)
                .filter(|_| !self.is_sandboxed)?
                .to_str()
        };
        let commands_env = hidden.chain(FOLDERS.map(|(name, _)| (name, users(name))));
        let commands_env: Map<_, _> = commands_env
            .map(|(name, value)| (name.into(), value.into()))
            .collect();

        let may_write = turn.access == Access::Write;
        let can_search = process::locate(&["rg".into()], &turn.env, &turn.worktree).is_ok();
        let rule = |is_allowed| if is_allowed { "allow" } else { "deny" };
        let instructions = ["AGENTS.md", "CLAUDE.md"].map(|name| turn.worktree.join(name));
        let instructions = instructions
            .into_iter()
            .find(|file| may_write && file.exists());
        let options = json!({
            "commandsEnv": commands_env,
            "isReadOnly": !may_write,
            "providersPackages": self.packages,
        });
        let mut config = json!({
            "$schema": "https://opencode.ai/config.json",
            "plugin": [[self.plugin, options]],
            "instructions": Vec::from_iter(instructions),
            "permission": {
                "*": "allow",
                "edit": rule(may_write),
                // Without ripgrep, a reviewer has only the shell to search with.
                "bash": rule(may_write || !can_search),
                "glob": rule(can_search),
                "grep": rule(can_search),
                "webfetch": rule(turn.web),
                "websearch": rule(turn.web),
                "question": "deny",
                "skill": "deny",
                "task": "deny",
            },
            // A title would cost a call to the model.
            "agent": {"title": {"disable": true}},
            "autoupdate": false,
            "formatter": false,
            "lsp": false,
            "share": "disabled",
            "snapshot": false,
        });
        settings::merge(&mut config, self.config.clone());
        config
    }
}

impl Setup for OpencodeSetup {
    fn start(&self, turn: &TurnRequest) -> io::Result<Start> {
        let mut start = Start::new(turn, &self.keys, String::new());
        let config = self.config(turn, &start.keys).to_string();
        let config = start.file(turn, &config)?;
        start.set("OPENCODE_CONFIG", config);
        TURNED_OFF.iter().for_each(|name| start.set(name, "1"));
        // It also serves its API on a port, which without bubblewrap any user of the machine can reach.
        start.set("OPENCODE_SERVER_PASSWORD", uuid::Uuid::new_v4().to_string());
        let patience = turn.command_timeout.as_millis().to_string();
        start.set_default("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", patience);
        if turn.web {
            start.set_default("OPENCODE_ENABLE_EXA", "1");
        }
        // Through `env`, because the sandbox finds the user's toolchains by these variables.
        let argv = &mut start.launch.argv;
        argv[0] = turn
            .agent
            .locate_from(&turn.env, &turn.worktree)
            .map_err(io::Error::other)?
            .into();
        argv.retain(|argument| argument != "--pure");
        let folders =
            FOLDERS.map(|(name, part)| format!("{name}={}", turn.folder().join(part).display()));
        argv.splice(
            ..0,
            ["/usr/bin/env".into()]
                .into_iter()
                .chain(folders.map(Into::into)),
        );
        Ok(start)
    }

    /// Its own messages give the usage of a turn's last call alone, and are silent while it waits.
    fn notified(
        &mut self,
        method: &str,
        params: &Value,
        progress: &mut Progress,
    ) -> Result<(), Ending> {
        match method {
            "_subcrew/step" if self.steps.insert(text(&params["id"]).into()) => {
                self.failed_status = None;
                let tokens = |name| count(params["tokens"].pointer(name).unwrap_or_default());
                let both = |first, second| tokens(first).saturating_add(tokens(second));
                let used = [
                    both("/input", "/cache/write"),
                    tokens("/cache/read"),
                    both("/output", "/reasoning"),
                ];
                add_tokens(&mut progress.totals, used);
                if let Some(cost) = params["cost"].as_f64().filter(|cost| *cost > 0.0) {
                    *progress.totals.cost_usd.get_or_insert(0.0) += cost;
                }
            }
            "_subcrew/ready" => self.has_plugin = true,
            "_subcrew/retry" => {
                let words = text(&params["message"]);
                let next = UNIX_EPOCH.checked_add(Duration::from_millis(count(&params["next"])));
                if next > Some(SystemTime::now() + LONGEST_WAIT) {
                    return Err(Ending::RateLimited {
                        resets_at: next,
                        words: words.into(),
                    });
                }
                progress
                    .transcript
                    .noted(&format!("a request failed ({words}); trying again"));
            }
            "_subcrew/error" => self.failed_status = params["status"].as_i64(),
            _ => {}
        }
        Ok(())
    }

    fn is_ready(&self) -> Result<(), Ending> {
        let words = "this opencode has not loaded subcrew's plugin, without which it would run the project's own, \
                     and count too little; use a version that subcrew's manual names";
        self.has_plugin
            .then_some(())
            .ok_or(Ending::Unusable(words.into()))
    }

    fn failed_status(&self) -> Option<i64> {
        self.failed_status
    }
}
