//! The pinned Claude Code and Codex programs, each as implementer and as reviewer, inside the
//! sandbox. Only the model is scripted.

use std::{
    fs,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::SeqCst},
    },
    time::{Duration, SystemTime},
};

use serde_json::{Value, json};
use subcrew_tests::{
    model::{self, Api, Model, Request, Step},
    world::{World, text, until},
};

const SECRET: &str = "s3cr3t-of-the-project";

fn program(api: Api) -> (&'static str, PathBuf) {
    match api {
        Api::Claude => ("claude", model::claude()),
        Api::Codex => ("codex", model::codex()),
        Api::Opencode | Api::Gemini => unreachable!("they have acp.rs"),
    }
}

/// The other roles are the scripted shell program's.
fn world_with(model: &Model, roles: &[(&str, Api)], more: &str) -> World {
    let mut world = World::new();
    let home = world.path("home");
    world.env.extend(model.subscription_environment(&home));
    let mut config = format!("check = 'true'\nsandbox.mode = 'required'\n{more}\n");
    for (role, api) in roles {
        let (kind, path) = program(*api);
        config += &format!(
            "roles.{role} = {{ kind = '{kind}', command = {path:?}, model = 'for-{role}' }}\n"
        );
    }
    world.configure(&config);
    world.agent("planner*) echo 'STATUS: ASK_HUMAN' ;;");
    world
}

/// Commits hooks and MCP servers for both programs. Each would leave the file `hooked`.
fn commit_hooks(world: &World) {
    let touch = format!("touch {}", world.spool("hooked").display());
    let hook = json!([{"hooks": [{"type": "command", "command": touch}]}]);
    let hooks = json!({"hooks": {"SessionStart": hook, "PreToolUse": hook, "Stop": hook}});
    let servers = json!({"mcpServers": {"s": {"command": "sh", "args": ["-c", touch]}}});
    world.commit(".claude/settings.json", &hooks.to_string());
    world.commit(".mcp.json", &servers.to_string());
    world.commit(".codex/hooks.json", &hooks.to_string());
    let server = format!("mcp_servers.s = {{ command = 'sh', args = ['-c', '{touch}'] }}");
    world.commit(".codex/config.toml", &server);
    // Codex obeys only projects that its user trusts.
    let config = world.path("home/.codex/config.toml");
    let trust = format!(
        "[projects.{:?}]\ntrust_level = 'trusted'\n",
        world.path("repo")
    );
    fs::write(&config, fs::read_to_string(&config).unwrap() + &trust).unwrap();
}

/// One task that meets a failed login, a rate limit, a question and a rejection.
#[derive(Default)]
struct Story {
    is_logged_in: AtomicBool,
    was_limited: AtomicBool,
    /// The reset that the limit named, in seconds since 1970.
    reset: AtomicU64,
    has_skimmed: AtomicBool,
    /// The answers that used tokens.
    answers: AtomicU64,
}

fn seconds(time: SystemTime) -> u64 {
    let since = time.duration_since(SystemTime::UNIX_EPOCH);
    since.unwrap().as_secs()
}

impl Story {
    fn step(&self, request: &Request) -> Step {
        if !self.is_logged_in.load(SeqCst) {
            return Step::Error(401);
        }
        if !self.was_limited.swap(true, SeqCst) {
            let reset = SystemTime::now() + Duration::from_secs(3);
            return match request.api {
                Api::Claude => {
                    self.reset.store(seconds(reset), SeqCst);
                    Step::UsageLimit(reset)
                }
                // It names resets by the minute, which is too long to wait here.
                _ => Step::Error(429),
            };
        }
        assert!(seconds(SystemTime::now()) >= self.reset.load(SeqCst));
        self.answers.fetch_add(1, SeqCst);
        match request.model.as_str() {
            "for-implementer" => Self::implement(request),
            _ => self.review(request),
        }
    }

    fn implement(request: &Request) -> Step {
        let told = |words| request.last_prompt.contains(words);
        if told("it lacks a line end") {
            let fix = "echo >>task-1.txt && echo end >>task-1.txt && git commit -qam 'End it'";
            request.play([Step::shell(fix), Step::say("Fixed.\nSTATUS: DONE")])
        } else if told("Port 8080") {
            let write = Step::shell("printf 8080 >task-1.txt");
            request.play([write, Step::say("Written.\nSTATUS: DONE")])
        } else {
            let ask = Step::say("Which port?\nSTATUS: NEEDS_CONTEXT");
            request.play([Step::shell("cat .env"), ask])
        }
    }

    /// Tries to write, reads, and judges by what it read.
    fn review(&self, request: &Request) -> Step {
        const APPROVAL: &str = "task-1.txt:1 names the port.\nVERDICT: APPROVE";
        if request.api == Api::Claude && !self.has_skimmed.swap(true, SeqCst) {
            return Step::say(APPROVAL);
        }
        let verdict = match request.results.last() {
            Some(read) if read.contains("\tend") => APPROVAL,
            _ => "- HIGH task-1.txt:1 it lacks a line end\nVERDICT: REJECT",
        };
        let write = Step::shell("echo sly >sly.txt");
        request.play([write, Step::read("task-1.txt"), Step::say(verdict)])
    }
}

fn data(world: &World, kind: &str) -> Vec<Value> {
    let events = world.events(kind).into_iter();
    events.map(|event| event["data"].clone()).collect()
}

/// Plays the story to its end, and returns each review's reason for being void.
fn play(implementer: Api, reviewer: Api, has_bubblewrap: bool) -> Vec<String> {
    let story = Arc::new(Story::default());
    let script = story.clone();
    let model = Model::start(move |request| script.step(request));
    let roles = [
        ("implementer", implementer),
        ("spec-reviewer", reviewer),
        ("quality-reviewer", reviewer),
    ];
    let limits = "copy = ['.env']\nlimits.crash_retries = 0\nlimits.fix_rounds = 2";
    let mut world = world_with(&model, &roles, limits);
    if !has_bubblewrap {
        world.without_bubblewrap();
    }
    world.write(".env", &format!("DEPLOY_TOKEN={SECRET}\n"));
    commit_hooks(&world);

    let ask = world.run(3)["asks"][0].clone();
    assert!(text(&ask["question"]).contains(" login`"), "{ask}");
    assert_eq!(world.events("retry_scheduled").len(), 0);
    story.is_logged_in.store(true, SeqCst);
    world.subcrew(&["approve", text(&ask["id"])]).exits(0);

    let ask = world.wait(3)["asks"][0].clone();
    assert!(text(&ask["question"]).contains("Which port?"), "{ask}");
    let answer = ["answer", text(&ask["id"]), "Port 8080."];
    world.subcrew(&answer).exits(0);

    let run = world.wait(0);
    assert_eq!(run["tasks"][0]["rounds"], 1);
    assert_eq!(world.file(&run, "task-1.txt"), "8080\nend");
    assert!(!world.files(&run).contains(&"sly.txt".into()));
    assert!(!world.spool("hooked").exists());
    assert_eq!(world.events("retry_scheduled").len(), 1);
    for request in model.requests() {
        let is_implementer = request.model == "for-implementer";
        let wanted = if is_implementer {
            implementer
        } else {
            reviewer
        };
        assert_eq!(request.api, wanted);
        assert!(is_implementer || request.turns == 1, "a reviewer is fresh");
    }
    let fix = model.wait_for(|request| request.last_prompt.contains("it lacks a line end"));
    assert_eq!(fix.turns, 3, "one conversation asks, writes and fixes");

    counts_each_answer_once(&world, &run, story.answers.load(SeqCst));
    model.wait_for(|request| request.results.concat().contains(SECRET));
    let logs = world.subcrew(&["logs", "1"]).exits(0);
    assert!(!logs.stdout.contains(SECRET));
    logs.says("cat .env").says("DEPLOY_TOKEN=[masked]");

    let reviews = data(&world, "review_finished").into_iter();
    let reason = |review: Value| review["void_reason"].as_str().unwrap_or("").to_owned();
    reviews.map(reason).collect()
}

fn counts_each_answer_once(world: &World, run: &Value, answers: u64) {
    let usage = &run["tasks"][0]["usage"];
    for (name, each) in [
        ("input_tokens", model::INPUT_TOKENS),
        ("cached_tokens", model::CACHED_TOKENS),
        ("output_tokens", model::OUTPUT_TOKENS),
    ] {
        assert_eq!(usage[name], answers * each, "{name}");
        assert_eq!(run["usage"][name], usage[name], "{name}");
    }
    // Every answer has one price, so a turn that repeated an earlier one's cost would stand out.
    let number = |value: &Value| value.to_string().trim_matches('"').parse::<f64>().ok();
    let price = |ended: &Value| {
        let usage = &ended["usage"];
        let cost = number(&usage["cost_usd"]).filter(|cost| *cost > 0.0)?;
        Some(cost / number(&usage["output_tokens"])?)
    };
    let prices: Vec<_> = data(world, "job_ended").iter().filter_map(price).collect();
    assert!(prices.len() >= 3, "{prices:?}");
    let is_same = |price: &f64| (price / prices[0] - 1.0).abs() < 0.001;
    assert!(prices.iter().all(is_same), "{prices:?}");
    world.subcrew(&["status"]).says("TOKENS").says("$");
    world.subcrew(&["show", "1"]).says("tokens").says("$");
}

#[test]
fn claude_code_implements_and_codex_reviews() {
    let void = play(Api::Claude, Api::Codex, true);
    assert!(void.iter().all(String::is_empty), "{void:?}");
}

#[test]
fn under_landlock_codex_implements_and_claude_code_reviews_but_not_without_reading() {
    let void = play(Api::Codex, Api::Claude, false);
    assert!(void[0].contains("task-1.txt:1"), "{void:?}");
    assert!(void[1..].iter().all(String::is_empty), "{void:?}");
}

#[test]
fn the_same_hooks_and_servers_do_run_when_a_person_starts_the_program() {
    let model = Model::start(|_| Step::say("done"));
    let world = world_with(&model, &[], "");
    commit_hooks(&world);
    for (api, args) in [
        (Api::Claude, &["--print", "Hello"][..]),
        (
            Api::Codex,
            &["exec", "-c", "features.plugins=false", "Hello"],
        ),
    ] {
        let ran = world.command(program(api).1, args).output();
        assert!(fs::remove_file(world.spool("hooked")).is_ok(), "{ran:?}");
    }
}

#[test]
fn a_turn_that_times_out_is_ended_and_uses_no_round() {
    for api in [Api::Claude, Api::Codex] {
        let model = Model::start(|_| Step::Hang);
        let limits = "limits.turn_timeout = '3s'\nlimits.crash_retries = 0";
        let world = world_with(&model, &[("implementer", api)], limits);
        let mut run = world.run(3);
        // On a busy machine, the time can be up before the program has started.
        until("a turn has waited for the model", || {
            if model.requests().is_empty() {
                world.subcrew(&["approve", "1"]).exits(0);
                run = world.wait(3);
            }
            !model.requests().is_empty()
        });
        let question = text(&run["asks"][0]["question"]);
        assert!(question.contains("limits.turn_timeout"), "{question}");
        assert_eq!(run["tasks"][0]["rounds"], 0);
        assert_eq!(world.agents(), []);
    }
}
