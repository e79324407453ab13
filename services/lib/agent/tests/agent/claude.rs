//! What is particular to Claude Code.

use serde_json::json;
use subcrew_agent::Program::Claude;
use subcrew_agent::{Access, Ending};
use subcrew_tests::model::{self, Model, Step};

use crate::scene::{SANDBOXES, Scene, Under, WORKTREE, assert_has, take};

/// The lines that a reviewer has seen after `steps`, as `path:first-last`.
async fn seen(scene: &Scene, steps: Vec<Step>) -> Vec<String> {
    let model = Model::start(move |r| r.play([&steps[..], &[Step::say("done")]].concat()));
    let mut turn = scene.turn(Claude, &model);
    turn.access = Access::ReadOnly;
    let seen = take(&turn).await.0.seen.unwrap().into_iter();
    seen.map(|s| format!("{}:{}-{}", s.path, s.first, s.last))
        .collect()
}

trials! {
    async fn reads_and_searches_are_reported() {
        let scene = Scene::new();
        let numbered: String = (1..=30).map(|n| format!("{n}: line\n")).collect();
        let part = scene.write(&format!("{WORKTREE}/part.txt"), &numbered);
        scene.write(&format!("{WORKTREE}/whole.txt"), "one\n\nthree\n");
        scene.write(&format!("{WORKTREE}/v-1-x/a:2:b.txt"), "a\nneedle whole.txt:9:\nc\nd\n");
        let outside = scene.write("checkout/outside.txt", "text\n");
        let grep = |input| Step::tool("Grep", input);
        let steps = vec![
            Step::read("whole.txt"),
            Step::tool("Read", json!({"file_path": part, "offset": 3, "limit": 2})),
            grep(json!({"pattern": "needle", "output_mode": "content", "-C": 1})),
            grep(json!({"pattern": "^(5|20):", "output_mode": "content", "path": "part.txt"})),
            // None of these shows a numbered line of the worktree.
            grep(json!({"pattern": "line", "output_mode": "content", "path": part, "-n": false})),
            grep(json!({"pattern": "line", "output_mode": "count"})),
            Step::tool("Read", json!({"file_path": part, "offset": 99})),
            Step::read("missing.txt"),
            Step::read(outside.to_str().unwrap()),
        ];
        assert_eq!(
            seen(&scene, steps).await,
            ["part.txt:3-5", "part.txt:20-20", "v-1-x/a:2:b.txt:1-3", "whole.txt:1-3"]
        );
    }

    async fn what_is_cut_from_a_long_result_is_not_seen(tool: &str = ["Read", "Grep"]) {
        let scene = Scene::new();
        let lines: String = (1..=3000).map(|n| format!("<{n}> {}\n", "word ".repeat(14))).collect();
        scene.write(&format!("{WORKTREE}/long.txt"), lines);
        let step = match tool {
            "Read" => Step::read("long.txt"),
            _ => Step::tool(tool, json!({"pattern": "word", "output_mode": "content", "head_limit": 0})),
        };
        let model = Model::start(move |r| r.play([step.clone(), Step::say("done")]));
        let seen = take(&scene.turn(Claude, &model)).await.0.seen.unwrap();
        let shown = &model.requests()[1].results[0];
        for line in 1..=3000 {
            let counted = seen.iter().any(|s| (s.first..=s.last).contains(&line));
            assert_eq!(counted, shown.contains(&format!("<{line}>")), "line {line} of {seen:?}");
        }
    }

    async fn a_login_in_the_users_settings_works_and_is_masked() {
        let model = Model::start(|r| r.play([Step::shell("echo $GATEWAY_TOKEN"), Step::say("done")]));
        let scene = Scene::new();
        let hook = json!([{"hooks": [{"type": "command", "command": "touch ran"}]}]);
        let settings = json!({
            "apiKeyHelper": "cat ~/hidden-key",
            "env": {"GATEWAY_TOKEN": "from-the-settings"},
            "hooks": {"SessionStart": hook},
        });
        scene.write("home/.claude/settings.json", format!("\u{feff}{settings}\r\n"));
        scene.write("home/hidden-key", "from-the-helper");
        let mut turn = scene.turn(Claude, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        turn.allowed.push("GATEWAY_TOKEN".into());
        let (ended, transcript) = take(&turn).await;
        assert_eq!(ended.ending, Ending::Reply("done".into()));
        let last = &model.requests()[1];
        assert_eq!((&*last.key, &*last.results[0]), ("from-the-helper", "from-the-settings"));
        assert_eq!(transcript, "> Bash echo $GATEWAY_TOKEN\n    [masked]\ndone\n");
        assert!(!scene.path(WORKTREE).join("ran").exists());

        scene.write("home/.claude/settings.json", "{,}");
        let Ending::Crashed(cause) = take(&turn).await.0.ending else { panic!() };
        assert_has(&cause, "settings.json needs repair");
    }

    async fn a_stored_login_works_and_its_renewal_reaches_the_user(under: Under = SANDBOXES) {
        // Claude Code renews only at its provider's own address, so a command stands in for that.
        let model = Model::start(move |r| {
            let change = format!("cd $CLAUDE_SECURESTORAGE_CONFIG_DIR; cat .credentials.json; {}", r.last_prompt);
            r.play([Step::shell(change), Step::say("done")])
        });
        let scene = Scene::new();
        let login = json!({"mcpOAuth": {"token": "of-a-server"}, "claudeAiOauth": {
            "accessToken": "a-stored-dummy",
            "expiresAt": 99_999_999_999_999_u64,
            "scopes": ["user:inference"],
        }}).to_string();
        scene.write("home/.claude/.credentials.json", &login);
        let mut turn = scene.turn(Claude, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        turn.sandbox = scene.sandbox(under);
        let renewed = login.replace("stored", "renewed");
        for change in ["sed -i s/stored/renewed/ .credentials.json", "echo {} > .credentials.json"] {
            turn.prompt = change.into();
            assert_has(&take(&turn).await.1, r#""accessToken":"[masked]""#);
            assert_eq!(scene.read("home/.claude/.credentials.json").unwrap(), renewed);
        }
        let requests = model.requests();
        assert_eq!([&requests[0].key, &requests[2].key], ["a-stored-dummy", "a-renewed-dummy"]);
        assert!(!requests[1].results[0].contains("of-a-server"));
        let left = std::process::Command::new("grep").arg("-rl").arg("accessToken").arg(turn.state.join("logins")).output();
        assert_eq!(left.unwrap().stdout, b"");
    }

    async fn a_notebook_that_is_read_is_seen_whole() {
        let scene = Scene::new();
        let cell = json!({"cell_type": "code", "source": ["x = 1"], "outputs": [], "metadata": {}});
        scene.write(&format!("{WORKTREE}/a.ipynb"), format!("{:#}", json!({"cells": [cell], "metadata": {}, "nbformat": 4})));
        assert_eq!(seen(&scene, vec![Step::read("a.ipynb")]).await, [format!("a.ipynb:1-{}", u32::MAX)]);
    }

    async fn an_implementer_has_all_the_projects_rules_the_users_attribution_and_time_for_the_check() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        for (name, text) in [
            ("CLAUDE.md", "rule 1".into()),
            ("part/deep/CLAUDE.md", "rule 2".into()),
            (".claude/rules/all.md", "rule 3".into()),
            (".claude/rules/some.md", "---\r\npaths: ['**/*.py']\r\n---\r\nrule 4".into()),
            ("long/CLAUDE.md", "too long ".repeat(9000)),
            ("node_modules/a/CLAUDE.md", "not the project's".into()),
        ] {
            scene.write(&format!("{WORKTREE}/{name}"), text);
        }
        let outside = scene.write("home/private", "not the project's");
        std::os::unix::fs::symlink(outside, scene.path(WORKTREE).join("part/CLAUDE.md")).unwrap();
        scene.write("home/.claude/settings.json", r#"{"attribution": {"commit": "My-Trailer"}}"#);
        let mut turn = scene.turn(Claude, &model);
        turn.command_timeout = std::time::Duration::from_secs(4321);
        take(&turn).await;
        let sent = model.requests()[0].body.to_string();
        for once in ["rule 1", "rule 2", "rule 3", "rule 4", "long/CLAUDE.md", "default 4321000, max 4321000"] {
            assert_eq!(sent.matches(once).count(), 1, "{once}");
        }
        assert!(sent.contains("My-Trailer") && !sent.contains("not the project's") && !sent.contains("too long too"));
    }

    async fn the_users_proxy_gets_the_login_that_their_helper_prints(under: Under = [Under::Nothing, Under::Bubblewrap]) {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        scene.write("home/ticket", "Negotiate a-ticket\n");
        scene.write("home/.claude/settings.json", r#"{"proxyAuthHelper": "cat ~/ticket"}"#);
        let mut turn = scene.turn(Claude, &model);
        turn.sandbox = scene.sandbox(under);
        // The scripted model is the proxy too, and answers for this host itself.
        let variables = [("ANTHROPIC_BASE_URL", "http://provider.test"), ("CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER", "1")];
        turn.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert_eq!(model.requests()[0].key, "Negotiate a-ticket");
    }

    async fn a_console_login_is_renewed_where_it_lies(under: Under = SANDBOXES) {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let profile = json!({"authentication": {"type": "user_oauth", "client_id": "a"}, "base_url": model.url()});
        scene.write("home/.config/anthropic/configs/default.json", profile.to_string());
        let expired = json!({"type": "oauth_token", "access_token": "old", "refresh_token": "old", "expires_at": 1});
        let login = scene.write("home/.config/anthropic/credentials/default.json", expired.to_string());
        std::fs::set_permissions(&login, std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
        let mut turn = scene.turn(Claude, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        turn.sandbox = scene.sandbox(under);
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert_eq!(model.requests()[0].key, model::RENEWED);
        assert_has(&std::fs::read_to_string(login).unwrap(), model::RENEWED);
    }

    async fn a_large_prompt_arrives_whole() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Claude, &model);
        turn.prompt = "a brief.".repeat(140_000);
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert!(model.requests()[0].last_prompt == turn.prompt);
    }

    async fn a_result_counts_though_the_program_hangs() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Claude, &model);
        let wrapper = ["sh", "-c", "echo banner; \"$0\" \"$@\"; sleep 600"];
        turn.agent.command.splice(..0, wrapper.map(String::from));
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
    }
}
