//! The Agent Client Protocol, with the real opencode and Gemini CLI. The end-to-end tests have each
//! implement, fix and review.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde_json::json;
use subcrew_agent::{Access, Ending, Program, TurnRequest};
use subcrew_tests::model::Api::{self, Gemini, Opencode};
use subcrew_tests::model::{self, Model, Step};
use subcrew_tests::web::{ANSWER, Web};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::scene::{Scene, Under, WORKTREE, assert_has, take};

fn turn(scene: &Scene, api: Api, model: &Model) -> TurnRequest {
    let mut turn = scene.scripted("");
    (turn.agent.program, turn.agent.command) = (Program::Acp, model::acp_command(api));
    let variables = model.acp_environment(&scene.path("home")).into_iter();
    turn.env
        .extend(variables.map(|(name, value)| (name.into(), value.into())));
    turn
}

trials! {
    async fn a_cancelled_turn_is_counted_as_it_runs_and_can_be_resumed(api: Api = [Opencode, Gemini]) {
        let model = Arc::new(Model::start(|r| match r.turns {
            1 => r.play([Step::shell("setsid sleep 600 >/dev/null 2>&1 &"), Step::Hang]),
            _ => r.play([Step::shell("true"), Step::Error(401)]),
        }));
        let scene = Scene::new();
        let mut turn = turn(&scene, api, &model);
        turn.prompt = "/init stays text".into();
        let (cancel, (unread, _)) = (CancellationToken::new(), mpsc::channel(1));
        let stop = async {
            turn.meter.usage().wait_for(|usage| usage.output_tokens > 0).await.unwrap();
            let model = model.clone();
            tokio::task::spawn_blocking(move || model.wait_for(|it| !it.results.is_empty())).await.unwrap();
            cancel.cancel();
            std::future::pending().await
        };
        let ended = tokio::select! {
            ended = subcrew_agent::run(turn.clone(), unread, &cancel) => ended,
            never = stop => never,
        };
        assert_eq!((ended.ending, scene.processes()), (Ending::Cancelled, vec![]));
        assert_eq!(ended.blocked, Default::default());
        assert!(model.requests()[0].last_prompt.ends_with("/init stays text"));

        (turn.follow_up, turn.timeout) = (Some("go on".into()), Duration::from_secs(60));
        let (resumed, transcript) = take(&turn).await;
        let Ending::LoginFailed(words) = resumed.ending else { panic!("{resumed:?} {transcript}") };
        assert_has(&words, "or start the run with");
        assert_eq!(model.requests().pop().unwrap().last_prompt, "go on");
        for usage in [ended.usage, resumed.usage] {
            let tokens = (usage.input_tokens, usage.cached_tokens, usage.output_tokens);
            assert_eq!(tokens, (model::INPUT_TOKENS, model::CACHED_TOKENS, model::OUTPUT_TOKENS));
        }
        assert!(!transcript.contains("sleep 600"), "{transcript}");
    }

    async fn opencode_uses_its_stored_login_reads_the_web_and_does_not_wait_for_a_reset() {
        let reset = SystemTime::now() + Duration::from_secs(4000);
        let model = Model::start(move |r| {
            let fetch = Step::tool("webfetch", json!({"url": "http://docs.test/page"}));
            r.play([fetch, Step::Read("../../home/.local/share/opencode/opencode.db".into()), Step::UsageLimit(reset)])
        });
        let (scene, proxy) = (Scene::new(), Web::start());
        let mut turn = turn(&scene, Opencode, &model);
        (turn.access, turn.web) = (Access::ReadOnly, true);
        turn.env.push(("HTTP_PROXY".into(), proxy.url().into()));
        let config = "home/.config/opencode/opencode.jsonc";
        scene.write(config, scene.read(config).unwrap().replace("apiKey", "unused"));
        scene.write("home/.local/share/opencode/auth.json", r#"{"scripted": {"type": "api", "key": "a-stored-dummy"}}"#);
        scene.write("home/.local/share/opencode/opencode.db", "another project");
        let (ended, transcript) = take(&turn).await;
        let Ending::RateLimited { resets_at: Some(told), .. } = ended.ending else { panic!("{ended:?} {transcript}") };
        assert!(told.duration_since(reset - Duration::from_secs(1)).unwrap() < Duration::from_secs(60));
        let last = model.requests().pop().unwrap();
        assert_eq!((&*last.key, &*last.results[0]), ("a-stored-dummy", ANSWER));
        assert!(last.tools.contains(&"websearch".into()) && !last.results[1].contains("another project"));
    }

    async fn gemini_cli_uses_its_stored_key_has_its_web_tools_and_meets_an_outage() {
        let model = Model::start(|r| r.play([Step::read("a.txt"), Step::read("missing.txt"), Step::Error(503)]));
        let scene = Scene::new();
        let mut turn = turn(&scene, Gemini, &model);
        (turn.access, turn.web) = (Access::ReadOnly, true);
        turn.env.retain(|(_, value)| value != model::KEY);
        scene.write("home/.gemini/.env", "# Mine.\r\nexport GEMINI_API_KEY=\"a-stored-dummy\"\r\n");
        scene.write(&format!("{WORKTREE}/a.txt"), "a\n");
        let (ended, transcript) = take(&turn).await;
        assert!(matches!(ended.ending, Ending::Outage(_)), "{ended:?} {transcript}");
        assert_eq!(Vec::from_iter(ended.seen.unwrap().into_iter().map(|it| it.path)), ["a.txt"]);
        let last = model.requests().pop().unwrap();
        assert_eq!(last.key, "a-stored-dummy");
        assert!(["google_web_search", "web_fetch"].iter().all(|tool| last.tools.contains(&tool.to_string())));
    }

    async fn a_program_that_subcrew_does_not_know_is_kept_from_writing_by_the_sandbox() {
        let model = Model::start(|r| {
            let (write, shell) = (Step::write("b.txt", "b\n"), Step::shell("touch c.txt"));
            r.play([Step::read("a.txt"), write, shell, Step::say("VERDICT: APPROVE")])
        });
        let scene = Scene::new();
        scene.write(&format!("{WORKTREE}/a.txt"), "a\n");
        // opencode under another name, and so with its own defaults: it writes without asking.
        let mut turn = turn(&scene, Opencode, &model);
        let other = scene.path("other");
        std::os::unix::fs::symlink(&turn.agent.command[0], &other).unwrap();
        turn.agent.command[0] = other.display().to_string();
        turn.env.push(("OPENCODE_DISABLE_MODELS_FETCH".into(), "1".into()));
        (turn.access, turn.allowed) = (Access::ReadOnly, vec!["SCRIPTED_API_KEY".into()]);
        turn.sandbox.readable.push(scene.path("home/.config/opencode/opencode.jsonc"));
        turn.sandbox.network.named.push(model.url().parse().unwrap());
        let (ended, transcript) = take(&turn).await;
        assert_eq!(ended.ending, Ending::Reply("VERDICT: APPROVE".into()), "{transcript}");
        assert_has(&transcript, "Read-only file system");
        assert_eq!(std::fs::read_dir(&turn.worktree).unwrap().count(), 1);
        assert_eq!(Vec::from_iter(ended.seen.unwrap().into_iter().map(|it| it.path)), ["a.txt"]);
        assert!(ended.usage.output_tokens > 0);

        let asked = model.requests().len();
        turn.sandbox = scene.sandbox(Under::Nothing);
        let Ending::Unusable(words) = take(&turn).await.0.ending else { panic!() };
        assert_has(&words, "only a sandbox");
        assert_eq!(model.requests().len(), asked);
    }

    async fn one_that_cannot_resume_gets_the_whole_prompt_and_one_that_says_nothing_of_reads_is_not_held_to_them() {
        // A stand-in, for both real programs can do these things.
        let script = r#"
            say() { echo "{\"jsonrpc\": \"2.0\", $1}"; }
            update() { say "\"method\": \"session/update\", \"params\": {\"sessionId\": \"s\", \"update\": {$1}}"; }
            echo 'a banner'
            read -r _; say '"id": 1, "result": {"protocolVersion": 1}'
            read -r _; say '"id": 2, "result": {"sessionId": "s"}'
            read -r prompt; echo "$prompt" >>prompts
            update '"sessionUpdate": "from_the_future"'
            update '"sessionUpdate": "tool_call", "toolCallId": "c", "title": "a page", "kind": "fetch"'
            say '"id": "p", "method": "session/request_permission", "params": {"sessionId": "s", "toolCall": {"toolCallId": "c"}, "options": [{"optionId": "yes", "name": "", "kind": "allow_once"}, {"optionId": "no", "name": "", "kind": "reject_once"}]}'
            read -r answer; echo "$answer" >answer
            update '"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "do"}'
            update '"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "ne"}'
            say '"id": 3, "result": {"stopReason": "end_turn", "usage": {"inputTokens": 9, "cachedReadTokens": 4, "outputTokens": 1, "totalTokens": 10}}'
        "#;
        let scene = Scene::new();
        let mut turn = scene.scripted(script);
        (turn.agent.program, turn.follow_up) = (Program::Acp, Some("a fix".into()));
        for (web, answer) in [(false, "\"no\""), (true, "\"yes\"")] {
            turn.web = web;
            let ended = take(&turn).await.0;
            assert_eq!((ended.ending, ended.seen), (Ending::Reply("done".into()), None));
            assert_eq!((ended.usage.input_tokens, ended.usage.cached_tokens), (5, 4));
            assert_has(&scene.read(&format!("{WORKTREE}/answer")).unwrap(), answer);
        }
        assert_eq!(scene.read(&format!("{WORKTREE}/prompts")).unwrap().matches("the prompt").count(), 2);
    }

    async fn a_cost_that_restarts_is_counted_and_a_conversation_that_never_loads_is_given_up() {
        // A stand-in, for neither real program has these faults.
        let script = r#"
            say() { echo "{\"jsonrpc\": \"2.0\", $1}"; }
            update() { say "\"method\": \"session/update\", \"params\": {\"sessionId\": \"s\", \"update\": {$1}}"; }
            read -r _; say '"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}'
            read -r open
            case $open in *session/load*) cost=0.25; test ! -e hangs || sleep 1000 ;; *) cost=0.5 ;; esac
            say '"id": 2, "result": {"sessionId": "s"}'
            read -r _
            update '"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "done"}'
            update '"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": {"currency": "USD", "amount": '$cost'}'
            say '"id": 3, "result": {"stopReason": "end_turn"}'
        "#;
        let scene = Scene::new();
        let mut turn = scene.scripted(script);
        (turn.agent.program, turn.follow_up) = (Program::Acp, Some("a fix".into()));
        for cost in [0.5, 0.25] {
            assert_eq!(take(&turn).await.0.usage.cost_usd, Some(cost));
        }
        scene.write(&format!("{WORKTREE}/hangs"), "");
        turn.stall_timeout = Duration::from_secs(1);
        assert!(matches!(take(&turn).await.0.ending, Ending::Stalled(_)));
        turn.stall_timeout = Duration::from_secs(100);
        assert_eq!(take(&turn).await.0.usage.cost_usd, Some(0.5));
    }
}
