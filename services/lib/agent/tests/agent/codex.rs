//! What is particular to Codex.

use subcrew_agent::Program::Codex;
use subcrew_agent::{Access, Ending};
use subcrew_tests::model::{self, Model, Step};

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

    async fn an_implementer_can_write_the_caches() {
        let touch = "touch ~/.cargo/registry/a $SCENE/shared/a /tmp/a && echo written";
        let model = Model::start(move |r| r.play([Step::shell(touch), Step::say("done")]));
        let scene = Scene::outside_tmp();
        scene.write("home/.cargo/config.toml", "");
        let mut turn = scene.turn(Codex, &model);
        turn.sandbox.writable.push(scene.path("shared"));
        assert_has(&take(&turn).await.1, "    written\n");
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
