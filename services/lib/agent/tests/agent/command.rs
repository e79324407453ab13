//! The `command` agent.

use std::time::Duration;

use subcrew_agent::{Access, Ending};
use subcrew_sandbox::Mask;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::scene::{Scene, WORKTREE, assert_has, take};

async fn ending(script: &str) -> Ending {
    take(&Scene::new().scripted(script)).await.0.ending
}

/// The same for a program that is ended as soon as it falls silent with a result.
async fn ending_at_once(script: &str) -> Ending {
    let scene = Scene::new();
    let mut turn = scene.scripted(script);
    turn.linger = Duration::ZERO;
    take(&turn).await.0.ending
}

trials! {
    async fn the_exit_code_tells_endings_apart() {
        assert_eq!(ending("cat; echo log >&2").await, Ending::Reply("the prompt".into()));
        let limited = Ending::RateLimited { resets_at: None, words: "later".into() };
        assert_eq!(ending("echo later >&2; exit 75").await, limited);
        let crashed = Ending::Crashed("the agent exited with code 1: STATUS: DONE\nboom".into());
        assert_eq!(ending("echo STATUS: DONE; echo boom >&2; exit 1").await, crashed);
    }

    async fn words_on_stderr_alone_are_shown_but_are_no_result() {
        let Ending::Reply(reply) = ending("echo STATUS: DONE >&2").await else { panic!() };
        assert_has(&reply, "STATUS: DONE\n(The agent wrote this to stderr");
    }

    async fn a_missing_program_is_named_with_the_remedy() {
        let scene = Scene::new();
        let mut turn = scene.scripted("");
        turn.agent.command = vec!["./agent".into()];
        let Ending::Crashed(cause) = take(&turn).await.0.ending else { panic!() };
        assert_has(&cause, "`./agent` is not an executable file; set the agent's `command`");
    }

    async fn a_result_counts_though_the_agent_hangs() {
        let ending = ending_at_once("printf 'fine\\r\\nVERDICT: APPROVE\\r\\n\\n'; sleep 600").await;
        assert_eq!(ending, Ending::Reply("fine\r\nVERDICT: APPROVE\r\n\n".into()));
    }

    async fn a_result_in_bold_counts_though_the_agent_hangs() {
        let ending = ending_at_once("echo '**Verdict:** `REJECT`'; sleep 600").await;
        assert_eq!(ending, Ending::Reply("**Verdict:** `REJECT`\n".into()));
    }

    async fn a_line_of_progress_is_no_result() {
        let ending = ending_at_once("echo STATUS: running the tests; sleep 0.1; echo STATUS: DONE").await;
        assert_eq!(ending, Ending::Reply("STATUS: running the tests\nSTATUS: DONE\n".into()));
    }

    async fn a_large_prompt_is_delivered_or_may_be_ignored() {
        let scene = Scene::new();
        for (script, reply) in [("head -c 200000 /dev/zero >&2; wc -c", "2000000\n"), ("echo", "\n")] {
            let mut turn = scene.scripted(script);
            turn.prompt = "é".repeat(1_000_000);
            assert_eq!(take(&turn).await.0.ending, Ending::Reply(reply.into()));
        }
    }

    async fn a_flood_of_bytes_keeps_its_start_and_its_end() {
        let scene = Scene::new();
        let script = "printf 'start\\377'; head -c 100000000 /dev/zero; printf '\\376\\nSTATUS: DONE'";
        let (sender, mut transcript) = mpsc::channel::<bytes::Bytes>(1);
        let count = async {
            let mut size = 0;
            while let Some(chunk) = transcript.recv().await {
                size += chunk.len();
            }
            size
        };
        let never = CancellationToken::new();
        let run = subcrew_agent::run(scene.scripted(script), sender, &never);
        let (ended, size) = tokio::join!(run, count);
        let Ending::Reply(reply) = ended.ending else { panic!() };
        assert!(reply.starts_with("start\u{fffd}") && reply.ends_with("\u{fffd}\nSTATUS: DONE"));
        assert!(reply.len() <= 256 << 10);
        assert_eq!(size, 100_000_020);
    }

    async fn secrets_are_masked_in_the_reply_and_the_transcript() {
        let scene = Scene::new();
        let file = b"STRIPE=sk_live_51Habcdef\n";
        scene.write(&format!("{WORKTREE}/.env"), file);
        let mut turn = scene.scripted("cat .env; cat .env >&2");
        turn.mask = Mask::new(&turn.env, &[file.into()]);
        let (ended, transcript) = take(&turn).await;
        assert_eq!(ended.ending, Ending::Reply("STRIPE=[masked]\n".into()));
        assert_eq!(transcript, "STRIPE=[masked]\n".repeat(2));
    }

    async fn only_a_writer_can_write(access: Access = [Access::Write, Access::ReadOnly]) {
        let scene = Scene::new();
        let mut turn = scene.scripted("touch new; echo tried");
        turn.access = access;
        turn.sandbox.writable.push(scene.path(WORKTREE));
        assert_eq!(take(&turn).await.0.ending, Ending::Reply("tried\n".into()));
        assert_eq!(scene.path(WORKTREE).join("new").exists(), access == Access::Write);
    }
}
