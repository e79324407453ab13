//! What is particular to Codex.

use subcrew_agent::Program::Codex;
use subcrew_agent::SandboxMode::{self, Off, Required};
use subcrew_agent::{Access, Ending};
use subcrew_tests::model::{self, Model, Step};

use crate::sandbox::{CARGO_BUILD, toolchains};
use crate::scene::{Scene, assert_has, take};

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

    async fn an_implementer_can_build_and_write_what_is_named(mode: SandboxMode = [Required, Off]) {
        let scene = Scene::outside_tmp();
        // Without subcrew's sandbox, /tmp is the machine's.
        let build = CARGO_BUILD.replace("/tmp/dep", &scene.path("shared/dep").to_string_lossy());
        let model = Model::start(move |r| r.play([Step::shell(&build), Step::say("done")]));
        let mut turn = scene.turn(Codex, &model);
        turn.env.push(("PATH".into(), toolchains()));
        turn.sandbox.writable.push(scene.path("shared"));
        turn.sandbox.mode = mode;
        let (_, transcript) = take(&turn).await;
        assert!(turn.worktree.join("target/debug/libapp.rlib").exists(), "{transcript}");
        assert!(scene.path("home/.cargo/git/db").exists());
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
