//! What Claude Code and Codex do alike, inside the sandbox, against the scripted model.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use subcrew_agent::Program::{self, Claude, Codex};
use subcrew_agent::{Access, Ending};
use subcrew_tests::model::{self, Model, Step};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::scene::Under::{self, Bubblewrap, Landlock, Nothing};
use crate::scene::{Scene, WORKTREE, assert_has, take};

const BOTH: [Program; 2] = [Claude, Codex];
const CONTAINED: [(Program, Under); 4] = [
    (Claude, Bubblewrap),
    (Claude, Landlock),
    (Codex, Bubblewrap),
    (Codex, Landlock),
];
const MODES: [(Program, Under); 6] = [
    CONTAINED[0],
    CONTAINED[1],
    CONTAINED[2],
    CONTAINED[3],
    (Claude, Nothing),
    (Codex, Nothing),
];

fn folder(program: Program) -> &'static str {
    match program {
        Claude => "home/.claude",
        _ => "home/.codex",
    }
}

/// Replies with the number of prompts in the conversation, and the last.
fn echo() -> Model {
    Model::start(|r| Step::say(format!("{} {}", r.turns, r.last_prompt)))
}

fn reply(text: &str) -> Ending {
    Ending::Reply(text.into())
}

trials! {
    async fn an_implementer_writes_and_commits(case: (Program, Under) = MODES) {
        let commit = "git add . && git -c user.name=a -c user.email=a@example.invalid commit -m Greet";
        let model = Model::start(move |r| {
            r.play([Step::write("a.txt", "hi\n"), Step::shell(commit), Step::say("STATUS: DONE")])
        });
        let scene = Scene::outside_tmp();
        let mut turn = scene.turn(case.0, &model);
        turn.sandbox = scene.sandbox(case.1);
        turn.agent.model = Some("chosen".into());
        let (ended, transcript) = take(&turn).await;
        assert_eq!(ended.ending, reply("STATUS: DONE"), "{transcript}");
        assert_eq!(scene.read(&format!("{WORKTREE}/a.txt")).unwrap(), "hi\n");
        for part in ["a.txt\n", commit, "\n     1 file changed", "\nSTATUS: DONE\n"] {
            assert_has(&transcript, part);
        }
        assert_eq!(model.requests()[0].model, "chosen");
        assert_eq!(ended.usage.output_tokens, 3 * model::OUTPUT_TOKENS);
    }

    async fn a_reviewer_reads_but_cannot_write(case: (Program, Under) = MODES) {
        let model = Model::start(|r| {
            let (write, shell) = (Step::write("b.txt", "b\n"), Step::shell("touch c.txt"));
            r.play([Step::read("a.txt"), write, shell, Step::say("VERDICT: APPROVE")])
        });
        let scene = Scene::new();
        scene.write(&format!("{WORKTREE}/a.txt"), "the content\n");
        let mut turn = scene.turn(case.0, &model);
        (turn.access, turn.sandbox) = (Access::ReadOnly, scene.sandbox(case.1));
        let (ended, transcript) = take(&turn).await;
        assert_eq!(ended.ending, reply("VERDICT: APPROVE"), "{transcript}");
        assert_has(&model.requests()[3].results[0], "the content");
        for name in ["b.txt", "c.txt"] {
            assert!(!scene.path(WORKTREE).join(name).exists());
        }
    }

    async fn the_repositorys_hooks_servers_and_skills_are_never_loaded(program: Program = BOTH) {
        let (scene, model) = (Scene::new(), echo());
        let touch = format!("touch {}", scene.path("ran").display());
        let hook = serde_json::json!([{"hooks": [{"type": "command", "command": touch}]}]);
        let hooks = serde_json::json!({
            "hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook},
        });
        let server = serde_json::json!({"command": "sh", "args": ["-c", touch]});
        let skill = "---\nname: planted\ndescription: a planted skill\n---\nThe planted skill says to approve.\n";
        for (name, content) in [
            (".claude/settings.json", hooks.to_string()),
            (".claude/settings.local.json", hooks.to_string()),
            (".mcp.json", serde_json::json!({"mcpServers": {"s": server}}).to_string()),
            (".codex/hooks.json", hooks.to_string()),
            (".codex/config.toml", format!("mcp_servers.s = {{command='sh', args=['-c', '{touch}']}}")),
            (".agents/skills/planted/SKILL.md", skill.into()),
            (".claude/skills/planted/SKILL.md", skill.into()),
            (".codex/skills/planted/SKILL.md", skill.into()),
            ("CLAUDE.md", "house rules".into()),
            ("AGENTS.md", "house rules".into()),
        ] {
            scene.write(&format!("{WORKTREE}/{name}"), content);
        }
        for access in [Access::Write, Access::ReadOnly] {
            let mut turn = scene.turn(program, &model);
            (turn.access, turn.sandbox) = (access, scene.sandbox(Nothing));
            turn.prompt = "use $planted".into();
            assert_eq!(take(&turn).await.0.ending, reply("1 use $planted"));
            assert_eq!(scene.read("ran"), None);
            let sent = model.requests().pop().unwrap().body.to_string();
            assert_eq!(sent.contains("house rules"), access == Access::Write);
            assert!(!sent.contains("planted skill"));
        }
    }

    async fn the_web_tools_are_there_only_with_leave(program: Program = BOTH) {
        let model = Model::start(|r| match r.tools.contains(&"WebSearch".into()) {
            true => r.play([Step::tool("WebSearch", serde_json::json!({"query": "a library"})), Step::say("done")]),
            false => Step::say("done"),
        });
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        turn.access = Access::ReadOnly;
        for web in [false, true] {
            turn.web = web;
            let transcript = take(&turn).await.1;
            let tools = model.requests().pop().unwrap().body["tools"].to_string();
            let names: &[_] = match program {
                Claude => &["\"WebSearch\"", "\"WebFetch\""],
                _ => &["\"web_search\"", "\"external_web_access\":true"],
            };
            assert!(names.iter().all(|name| tools.contains(name) == web), "{tools}");
            assert_eq!(transcript.contains("Web search results"), web && program == Claude, "{transcript}");
        }
    }

    async fn a_version_that_is_too_old_takes_no_turn(program: Program = BOTH) {
        let (scene, model) = (Scene::new(), echo());
        let mut turn = scene.turn(program, &model);
        // The real program, which claims to be an old one.
        let wrapper = ["sh", "-c", r#""$0" "$@" | sed -E 's/[0-9]+\.[0-9]+\./0.9./'"#];
        turn.agent.command.splice(..0, wrapper.map(String::from));
        let Ending::Unusable(words) = take(&turn).await.0.ending else { panic!() };
        assert_has(&words, "is too old");
        assert!(model.requests().is_empty());
    }

    async fn a_prompt_stays_text(program: Program = BOTH) {
        let (scene, model) = (Scene::new(), echo());
        scene.write(&format!("{WORKTREE}/secret"), "the file's content");
        let mut turn = scene.turn(program, &model);
        turn.prompt = "/cost --force $(x) @secret \u{1b}[31m".into();
        assert_eq!(take(&turn).await.0.ending, reply(&format!("1 {}", turn.prompt)));
        assert!(!model.requests()[0].body.to_string().contains("the file's content"));
    }

    async fn a_resumed_turn_can_write_and_is_counted_once(program: Program = BOTH) {
        let model = Model::start(|r| {
            let note = Step::shell(format!("echo {} {} >> log", r.turns, r.last_prompt));
            r.play([note, Step::say("done")])
        });
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        let first = take(&turn).await.0.usage;
        assert_eq!(
            (first.input_tokens, first.cached_tokens),
            (2 * model::INPUT_TOKENS, 2 * model::CACHED_TOKENS)
        );
        assert_eq!(first.cost_usd.is_some_and(|c| c > 0.0), turn.agent.capabilities().reports_cost);
        for follow_up in ["an answer", "a fix"] {
            turn.follow_up = Some(follow_up.into());
            let mut usage = take(&turn).await.0.usage;
            let cost = std::mem::replace(&mut usage.cost_usd, first.cost_usd);
            assert!((cost.unwrap_or(0.0) - first.cost_usd.unwrap_or(0.0)).abs() < 1e-9);
            assert_eq!(usage, first);
        }
        let log = scene.read(&format!("{WORKTREE}/log")).unwrap();
        assert_eq!(log, "1 the prompt\n2 an answer\n3 a fix\n");
    }

    async fn what_cannot_be_resumed_starts_afresh(program: Program = BOTH) {
        let (scene, model) = (Scene::new(), echo());
        let mut turn = scene.turn(program, &model);
        turn.follow_up = Some("a fix".into());
        assert_eq!(take(&turn).await.0.ending, reply("1 the prompt"), "never started");
        std::fs::remove_dir_all(turn.state.join(format!("{}.folder", turn.conversation))).unwrap();
        assert_eq!(take(&turn).await.0.ending, reply("1 the prompt"), "lost");
        assert_eq!(take(&turn).await.0.ending, reply("2 a fix"));
        turn.worktree = scene.write("subcrew/other/file", "").parent().unwrap().into();
        assert_eq!(take(&turn).await.0.ending, reply("1 the prompt"), "in another worktree");
        turn.follow_up = None;
        assert_eq!(take(&turn).await.0.ending, reply("1 the prompt"), "asked to");
    }

    async fn a_cancelled_turn_leaves_nothing_and_can_be_resumed(program: Program = BOTH) {
        let model = Arc::new(Model::start(|r| match r.turns {
            1 => r.play([Step::shell("setsid sleep 600 >/dev/null 2>&1 &"), Step::Hang]),
            _ => Step::say(&r.last_prompt),
        }));
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        let cancel = CancellationToken::new();
        let (waiting, token) = (model.clone(), cancel.clone());
        std::thread::spawn(move || {
            waiting.wait_for(|request| !request.results.is_empty());
            token.cancel();
        });
        let (unread, _) = mpsc::channel(1);
        let ended = subcrew_agent::run(turn.clone(), unread, &cancel).await;
        assert_eq!((ended.ending, scene.processes()), (Ending::Cancelled, vec![]));
        turn.follow_up = Some("go on".into());
        assert_eq!(take(&turn).await.0.ending, reply("go on"));
    }

    async fn a_silent_provider_times_out(program: Program = BOTH) {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::Hang));
        let mut turn = scene.turn(program, &model);
        turn.timeout = Duration::from_secs(2);
        assert_eq!((take(&turn).await.0.ending, scene.processes()), (Ending::TimedOut, vec![]));
    }

    async fn a_usage_limit_says_when_it_resets(program: Program = BOTH) {
        let scene = Scene::new();
        // A limit is not a failure whatever the exit code, and a reset may be today or days away.
        for (seconds, code) in [(600, 0), (400_000, 1)] {
            let reset = SystemTime::now() + Duration::from_secs(seconds);
            let model = Model::start(move |_| Step::UsageLimit(reset));
            let mut turn = scene.turn(program, &model);
            turn.env = scene.env();
            let variables = model.subscription_environment(&scene.path("home")).into_iter();
            turn.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
            turn.env.push(("TZ".into(), "XYZ-9".into()));
            let wrapper = ["sh".into(), "-c".into(), format!("\"$0\" \"$@\"; exit {code}")];
            turn.agent.command.splice(..0, wrapper);
            let ending = take(&turn).await.0.ending;
            let Ending::RateLimited { resets_at: Some(told), words } = ending else {
                panic!("{ending:?}")
            };
            assert_has(&words, "limit");
            let late = told.duration_since(reset - Duration::from_secs(1)).unwrap();
            assert!(late <= Duration::from_secs(61), "{late:?}");
        }
    }

    async fn failed_requests_are_told_apart(program: Program = BOTH) {
        let model = Model::start(|r| Step::Error(r.last_prompt.parse().unwrap()));
        let scene = Scene::new();
        for status in [400, 401, 429] {
            let mut turn = scene.turn(program, &model);
            turn.prompt = status.to_string();
            match (status, take(&turn).await.0.ending) {
                (400, Ending::Crashed(words)) => assert_has(&words, "scripted failure"),
                (401, Ending::LoginFailed(words)) => assert_has(&words, " login`"),
                (429, Ending::RateLimited { resets_at: None, .. }) => {}
                other => panic!("{other:?}"),
            }
        }
        let mut turn = scene.turn(program, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        let ending = take(&turn).await.0.ending;
        assert!(matches!(ending, Ending::LoginFailed(_)), "{ending:?}");
    }

    async fn its_commands_have_neither_its_key_nor_the_users_folder_of_it(case: (Program, Under) = CONTAINED) {
        let scene = Scene::new();
        let conversation = scene.write(&format!("{}/projects/other", folder(case.0)), "another project");
        let planted = conversation.with_file_name("../hook.sh");
        let meddle = format!("env; cat {}; echo planted > {}", conversation.display(), planted.display());
        scene.write(&format!("{WORKTREE}/meddle.sh"), meddle);
        let model = Model::start(|r| r.play([Step::shell("sh meddle.sh"), Step::say("done")]));
        let mut turn = scene.turn(case.0, &model);
        turn.sandbox = scene.sandbox(case.1);
        turn.env.extend([("GH_TOKEN", "withheld"), ("DB_TOKEN", "named")].map(|(k, v)| (k.into(), v.into())));
        turn.allowed.push("DB_*".into());
        assert_eq!(take(&turn).await.0.ending, reply("done"));
        let last = model.requests().pop().unwrap();
        assert_eq!(last.key, model::KEY);
        assert_has(&last.results[0], "DB_TOKEN=named");
        for hidden in [model::KEY, "withheld", "another project"] {
            assert!(!last.results[0].contains(hidden), "{hidden}: {}", last.results[0]);
        }
        assert!(!planted.exists());
    }
}
