//! A night of mishaps, with the real Claude Code and Codex. Only the model is scripted, and the
//! clock jumps ahead whenever there is nothing to do but wait.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use serde_json::Value;
use subcrew_tests::{
    model::{Api, Model, Request, Step, claude, codex},
    world::{World, plan, text, until},
};

use super::standings;

const MINUTE_MS: i64 = 60_000;
const OUTAGE_MS: i64 = 10 * MINUTE_MS;
const TASKS: usize = 10;
/// A conversation that holds this has overflowed.
const FLOOD: &str = "a-flood-of-output";

#[derive(Default)]
struct Night {
    clock: PathBuf,
    ahead_ms: i64,
    /// How many of Claude Code's implementers have been about to reply. Some meet a mishap instead.
    replies: usize,
    is_limited: bool,
    /// The task whose conversation overflows.
    overflowed: usize,
}

impl Night {
    fn skip(&mut self, ms: i64) {
        self.ahead_ms += ms.max(0);
        let next = self.clock.with_extension("next");
        fs::write(&next, self.ahead_ms.to_string()).unwrap();
        fs::rename(next, &self.clock).unwrap();
    }

    fn answer(&mut self, request: &Request) -> Step {
        let is_claude = request.api == Api::Claude;
        let about = |words: &str| request.first_prompt.contains(words);
        match () {
            () if self.ahead_ms < OUTAGE_MS => Step::Error(500),
            () if is_claude && self.is_limited => usage_limit(),
            () if request.body.to_string().contains(FLOOD) => Step::Overflow,
            () if about("You are implementing") => self.implement(request, is_claude),
            () if about("You are the planner") => {
                Step::say("The goal says parts, so call it a part.\nSTATUS: ANSWERED")
            }
            () => {
                let task = (1..=TASKS).find(|n| about(&format!("b/task-{n}.txt")));
                let file = format!("task-{}.txt", task.unwrap());
                let verdict = format!("{file}:1 does it.\nVERDICT: APPROVE");
                request.play([Step::read(file), Step::say(verdict)])
            }
        }
    }

    fn implement(&mut self, request: &Request, is_claude: bool) -> Step {
        let is_its = |n: &usize| {
            request
                .first_prompt
                .contains(&format!("Words of part {n}."))
        };
        let task = (1..=TASKS).find(is_its).unwrap();
        if request.results.is_empty() {
            return Step::shell(format!("echo {:?} >task-{task}.txt", request.api));
        }
        if !is_claude {
            // The fallback has done a task, and Claude's limit resets.
            self.is_limited = false;
            self.skip(60 * MINUTE_MS);
            return Step::say("Done.\nSTATUS: DONE");
        }
        if task == 1 && !request.body.to_string().contains("call it a part") {
            return Step::say("Is it a part or a piece?\nSTATUS: NEEDS_CONTEXT");
        }
        self.replies += 1;
        match self.replies {
            1 => Step::Hang,
            2 => {
                self.is_limited = true;
                usage_limit()
            }
            4 => {
                self.overflowed = task;
                Step::shell(format!("echo {FLOOD}"))
            }
            _ => Step::say("Done.\nSTATUS: DONE"),
        }
    }
}

fn usage_limit() -> Step {
    Step::UsageLimit(SystemTime::now() + Duration::from_secs(30 * 60))
}

fn number(value: &Value) -> i64 {
    text(value).parse().unwrap()
}

#[test]
fn ten_tasks_finish_unasked_through_an_outage_a_usage_limit_an_overflow_and_a_stall() {
    let mut world = World::new();
    let clock = world.path("clock");
    world.set("SUBCREW_CLOCK_AHEAD_FILE", clock.to_str().unwrap());
    let night = Arc::new(Mutex::new(Night {
        clock,
        ..Night::default()
    }));
    let scripted = night.clone();
    let model = Model::start(move |request| scripted.lock().unwrap().answer(request));
    (world.env).extend(model.subscription_environment(&world.path("home")));
    let config = format!(
        "check = 'true'\nlimits.agents = 2\nlimits.stall_timeout = '8s'\nagent.command = {:?}\n\
         agent.fallback = {{ kind = 'codex', command = {:?} }}\n\
         prices.scripted = {{ input = 1, output = 10 }}",
        claude(),
        codex()
    );
    world.write("subcrew.toml", &config);
    world.write("plan.md", &plan(TASKS, true));
    world.detach();

    let is_over = || night.lock().unwrap().ahead_ms >= OUTAGE_MS;
    until("the outage is over", || {
        let run = world.status();
        assert_eq!(run["state"], "running", "{run}");
        let tasks = || run["tasks"].as_array().unwrap().iter();
        let is_busy = tasks().any(|it| it["activity"] == "working" || it["activity"] == "queued");
        if !is_busy && let Some(retry) = world.events("retry_scheduled").pop() {
            let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
            let mut night = night.lock().unwrap();
            let wait = number(&retry["data"]["due_ms"]) - now.as_millis() as i64 - night.ahead_ms;
            night.skip(wait);
        }
        is_over()
    });
    // Past both providers' cool-downs.
    night.lock().unwrap().skip(MINUTE_MS);
    let run = world.wait(0);
    assert_eq!(standings(&run), ["success"; TASKS]);
    assert!(world.events("ask_opened").is_empty());
    assert!(
        world.events("round_started").is_empty(),
        "no mishap is the task's fault"
    );

    let ended = world.events("job_ended");
    let setbacks = |kind: &str, words: &str| {
        let all = ended.iter().map(|ended| &ended["data"]["setback"]);
        let is_it = |it: &&Value| it["kind"] == kind && text(&it["words"]).contains(words);
        all.filter(is_it).count()
    };
    assert!(
        setbacks("SETBACK_KIND_OUTAGE", "API Error: 500") > 4,
        "more than a crash's retries"
    );
    assert!(setbacks("SETBACK_KIND_RATE_LIMIT", "limit") > 0);
    assert!(setbacks("SETBACK_KIND_CRASH", "no sign of life") > 0);
    assert_eq!(setbacks("SETBACK_KIND_CRASH", "Prompt is too long"), 1);
    let authors = (1..=TASKS).map(|n| world.file(&run, &format!("task-{n}.txt")));
    let by_codex = authors.filter(|author| author == "Codex").count();
    assert!((1..TASKS / 2).contains(&by_codex), "{by_codex}");
    let brief = format!("Words of part {}.", night.lock().unwrap().overflowed);
    let mut requests = model.requests();
    requests.retain(|it| {
        it.first_prompt.contains("You are implementing") && it.first_prompt.contains(&brief)
    });
    let replacement = requests.last().unwrap();
    assert_eq!((replacement.api, replacement.turns), (Api::Claude, 1));
    for words in ["<hand-off>", "An earlier turn was interrupted"] {
        assert!(
            replacement.first_prompt.contains(words),
            "{}",
            replacement.first_prompt
        );
    }

    the_usage_adds_up(&world, &run);
    world.write("plan.md", &plan(2, false));
    let preview = world.subcrew(&["run", "plan.md"]).exits(3);
    preview
        .says("Estimate: $0.0")
        .says("10 merged tasks in 1 earlier run");
}

fn the_usage_adds_up(world: &World, run: &Value) {
    for (by, names) in [
        (
            "role",
            &["planner", "implementer", "final-reviewer", "checks"][..],
        ),
        ("model", &["sonnet", "opus", "scripted"]),
        ("run", &[text(&run["run"])]),
    ] {
        let usage = world
            .subcrew(&["usage", "--by", by, "--json"])
            .exits(0)
            .json();
        let rows = usage["rows"].as_array().unwrap();
        assert!(rows.iter().all(|row| row["name"] != "unknown"), "{usage}");
        for name in names {
            assert!(
                rows.iter().any(|row| row["name"] == *name),
                "{name}: {usage}"
            );
        }
        for field in ["input_tokens", "cached_tokens", "output_tokens", "cost_usd"] {
            let sum: f64 = rows.iter().filter_map(|row| row[field].as_f64()).sum();
            for total in [&usage["total"][field], &run["usage"][field]] {
                assert!(
                    (sum - total.as_f64().unwrap()).abs() < 1e-9,
                    "{field}: {usage}"
                );
            }
        }
        assert_eq!(
            (
                &usage["total"]["unpriced_turns"],
                &usage["total"]["waiting_ms"]
            ),
            (&0.into(), &0.into())
        );
    }
    world
        .subcrew(&["usage", "--since", "1h"])
        .exits(0)
        .says("implementer");
    world
        .subcrew(&["usage", "--since", "2999-01-01"])
        .exits(0)
        .says("Nothing was used.");
    world
        .subcrew(&["usage", "--since", "soon"])
        .exits(2)
        .says("as in 12h");
}

#[test]
fn a_command_agent_falls_back_to_another_which_is_ended_when_it_stalls() {
    let world = World::new();
    let script = world.spool("agent.sh");
    world.configure(&format!(
        "check = 'true'\nlimits.stall_timeout = '3s'\nagent.fallback.command = ['sh', {script:?}, 'spare']"
    ));
    world.agent("implementer*) [ $# = 1 ] || exit 75; [ -e $SPOOL/hanging ] || hang; implement ;;");
    // Long enough for the fallback to start, whatever the machine's load.
    let config = fs::read_to_string(world.path("repo/subcrew.toml")).unwrap();
    world.write("subcrew.toml", &config.replace("10ms", "2s"));
    world.run(0);
    let events = world.subcrew(&["show", "1"]);
    events
        .says("met a rate limit")
        .says("no sign of life for 3s");
}
