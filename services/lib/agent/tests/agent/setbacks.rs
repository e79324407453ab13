//! Turns that come to no reply: outages, dead conversations, stalls and the spend cap.

use std::time::Duration;

use subcrew_agent::Program::{self, Claude, Codex};
use subcrew_agent::{Ending, Meter};
use subcrew_tests::model::{self, Model, Step};

use crate::scene::{Scene, Under, assert_has, take};

const BOTH: [Program; 2] = [Claude, Codex];

trials! {
    async fn a_provider_that_fails_or_is_gone_is_an_outage(program: Program = BOTH) {
        let model = Model::start(|r| Step::Error(r.last_prompt.parse().unwrap()));
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        for status in ["500", "503", "529"] {
            turn.prompt = status.into();
            let ending = take(&turn).await.0.ending;
            assert!(matches!(ending, Ending::Outage(_)), "{status}: {ending:?}");
        }
        drop(model);
        turn.linger = Duration::from_millis(200);
        for under in [Under::Bubblewrap, Under::Nothing] {
            turn.sandbox = scene.sandbox(under);
            let ending = take(&turn).await.0.ending;
            assert!(matches!(ending, Ending::Outage(_)), "{under:?}: {ending:?}");
        }
    }

    async fn codexs_spend_cap_and_upgrade_messages_are_limits() {
        let model = Model::start(|r| Step::Error(r.last_prompt.parse().unwrap()));
        let scene = Scene::new();
        let mut turn = scene.turn(Codex, &model);
        for (status, says) in [("402", "spend cap"), ("426", "upgrade to Plus")] {
            turn.prompt = status.into();
            match take(&turn).await.0.ending {
                Ending::RateLimited { words, .. } => assert_has(&words, says),
                other => panic!("{other:?}"),
            }
        }
    }

    async fn a_conversation_that_cannot_go_on_is_not_resumed(program: Program = BOTH) {
        let model = Model::start(|r| match r.body.to_string() {
            all if all.contains("an overflowing fix") => Step::Overflow,
            all if all.contains("a refused fix") => Step::Refuse,
            all if all.contains("a malformed fix") => Step::Error(400),
            _ => Step::say(format!("{} {}", r.turns, r.last_prompt)),
        });
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        let fresh = Ending::Reply("1 the prompt".into());
        assert_eq!(take(&turn).await.0.ending, fresh);
        for fix in ["an overflowing fix", "a refused fix", "a malformed fix"] {
            turn.follow_up = Some(fix.into());
            match take(&turn).await.0.ending {
                Ending::Crashed(_) if fix == "a malformed fix" => {}
                ending => assert!(matches!(ending, Ending::DeadConversation(_)), "{fix}: {ending:?}"),
            }
            assert_eq!(take(&turn).await.0.ending, fresh, "after {fix}");
        }
    }

    async fn a_stalled_turn_is_ended_and_counted_but_a_quiet_command_is_no_stall(program: Program = BOTH) {
        let model = Model::start(|r| match r.turns {
            1 => r.play([Step::shell("sleep 5"), Step::Hang]),
            _ => Step::say("done"),
        });
        let scene = Scene::new();
        let mut turn = scene.turn(program, &model);
        turn.stall_timeout = Duration::from_secs(4);
        let stalled = take(&turn).await.0;
        assert_eq!((stalled.ending, scene.processes()), (Ending::Stalled(turn.stall_timeout), vec![]));
        assert_eq!(model.requests().len(), 2);

        // Each turn has had one answer of the model's.
        (turn.follow_up, turn.stall_timeout) = (Some("go on".into()), Duration::MAX);
        let next = take(&turn).await.0.usage;
        for usage in [stalled.usage, next] {
            let tokens = (usage.input_tokens, usage.cached_tokens, usage.output_tokens);
            assert_eq!(tokens, (model::INPUT_TOKENS, model::CACHED_TOKENS, model::OUTPUT_TOKENS));
            assert_eq!(usage.cost_usd > Some(0.0), program == Claude);
        }
    }

    async fn a_reply_that_passes_the_allowance_is_kept() {
        let (scene, model) = (Scene::new(), Model::start(|_| Step::say("all done")));
        let mut turn = scene.turn(Claude, &model);
        turn.meter = Meter::with_allowance(Some(1e-7));
        let ended = take(&turn).await.0;
        assert_eq!(ended.ending, Ending::Reply("all done".into()));
        assert!(ended.usage.cost_usd > turn.meter.allowance_usd);
    }
}
