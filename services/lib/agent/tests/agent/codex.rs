//! What is particular to Codex.

use subcrew_agent::Program::Codex;
use subcrew_agent::{Access, Ending};
use subcrew_tests::model::{self, Model, Step};

use crate::sandbox::{CARGO_BUILD, toolchains};
use crate::scene::{ALL, SANDBOXES, Scene, Under, assert_has, take};

trials! {
    async fn a_token_in_the_users_configuration_works_and_stays_off_the_command_line() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Codex, &model);
        let config = scene.read("home/.codex/config.toml").unwrap().replace(
            "env_key = 'CODEX_API_KEY'",
            "experimental_bearer_token = 'from-the-file'\nhttp_headers.X-Team = 'from-the-header'",
        );
        scene.write("home/.codex/config.toml", config);
        let wrapper = ["sh", "-c", "echo \"$@\" > arguments; exec \"$0\" \"$@\""];
        turn.agent.command.splice(..0, wrapper.map(String::from));
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert_eq!(model.requests()[0].key, "from-the-file");
        let arguments = scene.read("subcrew/worktree/arguments").unwrap();
        assert!(arguments.contains("X-Team") && !arguments.contains("from-the"), "{arguments}");
    }

    async fn a_stored_login_works() {
        let (scene, model) = (Scene::outside_tmp(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Codex, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        let config = scene.read("home/.codex/config.toml").unwrap();
        let config = config.replace("env_key = 'CODEX_API_KEY'", "requires_openai_auth = true");
        scene.write("home/.codex/config.toml", config);
        scene.write("home/.codex/auth.json", r#"{"OPENAI_API_KEY": "a-stored-dummy"}"#);
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert_eq!(model.requests()[0].key, "a-stored-dummy");
    }

    async fn a_login_that_it_renews_reaches_the_user(under: Under = SANDBOXES) {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Codex, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        turn.sandbox = scene.sandbox(under);
        turn.env.extend(model.store_expired_codex_login(&scene.path("home")).map(|(k, v)| (k.into(), v.into())));
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("done".into()));
        assert_eq!(model.requests()[0].key, model::RENEWED);
        // With a subscription it would have the user's connectors, as an MCP server.
        assert!(!model.requests()[0].tools.iter().any(|tool| tool.contains("mcp")));
        assert_has(&scene.read("home/.codex/auth.json").unwrap(), model::RENEWED);
    }

    async fn an_implementer_can_build_and_write_what_is_named(under: Under = ALL) {
        let scene = Scene::outside_tmp();
        let build = format!("TMPDIR=$SCENE/shared; {CARGO_BUILD}");
        let model = Model::start(move |r| r.play([Step::shell(&build), Step::say("done")]));
        let mut turn = scene.turn(Codex, &model);
        turn.env.push(("PATH".into(), toolchains()));
        turn.sandbox = scene.sandbox(under);
        turn.sandbox.writable.push(scene.path("shared"));
        for folder in ["shared", "home/.cargo/git"] {
            std::fs::create_dir_all(scene.path(folder)).unwrap();
        }
        let (_, transcript) = take(&turn).await;
        assert!(turn.worktree.join("target/debug/libapp.rlib").exists(), "{transcript}");
        assert_eq!(scene.path("home/.cargo/git/db").exists(), under == Under::Nothing);
    }

    async fn where_its_own_sandbox_cannot_start_it_takes_no_turn() {
        let (scene, model) = (Scene::outside_tmp(), Model::start(|_| Step::say("VERDICT: APPROVE")));
        let mut turn = scene.turn(Codex, &model);
        (turn.access, turn.sandbox) = (Access::ReadOnly, scene.sandbox(Under::Nothing));
        // As in a container.
        let wrapper = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--"];
        turn.agent.command.splice(..0, wrapper.map(String::from));
        let ending = take(&turn).await.0.ending;
        let Ending::Unusable(words) = ending else { panic!("{ending:?}") };
        assert_has(&words, "its own sandbox does not start");
        assert_has(&words, "bwrap: ");
        assert!(model.requests().is_empty());
    }

    async fn a_login_in_the_keyring_is_refused_with_the_remedy() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("done")));
        let mut turn = scene.turn(Codex, &model);
        turn.env.retain(|(_, value)| value != model::KEY);
        scene.write("home/.codex/config.toml", "cli_auth_credentials_store = 'keyring'");
        assert_has(&format!("{:?}", take(&turn).await.0.ending), "cli_auth_credentials_store = ");
    }

    async fn build_tools_can_write_their_folders(under: Under = ALL) {
        const FOLDERS: [&str; 4] = [".gradle/.tmp", ".gradle/workers", ".m2/wrapper", ".local/share/pnpm/.tools"];
        let write = format!("cd; for it in {}; do mkdir -p $it/new && echo wrote; done", FOLDERS.join(" "));
        let model = Model::start(move |r| r.play([Step::shell(&write), Step::say("done")]));
        let scene = Scene::outside_tmp();
        FOLDERS.iter().for_each(|folder| drop(scene.write(&format!("home/{folder}/old"), "")));
        let mut turn = scene.turn(Codex, &model);
        turn.sandbox = scene.sandbox(under);
        assert_has(&take(&turn).await.1, &"    wrote\n".repeat(4));
    }

    async fn a_prompt_past_its_limit_is_handed_over_as_a_file() {
        let model = Model::start(|r| {
            let file = r.last_prompt.rsplit(' ').next().unwrap();
            r.play([Step::shell(format!("wc -c < {file}")), Step::say("done")])
        });
        let scene = Scene::new();
        let mut turn = scene.turn(Codex, &model);
        (turn.access, turn.prompt) = (Access::ReadOnly, "a brief.".repeat(140_000));
        assert_has(&take(&turn).await.1, "    1120000\n");
    }
}
