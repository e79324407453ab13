//! What no command line can carry, sent with grpcurl.

use std::{fs, io::Write};

use serde_json::{Value, json};
use subcrew_tests::{
    deployed::tool,
    world::{Cluster, Outcome, Started, World, text},
};

use super::{MIB, filler, log};

/// A gateway, and the world's project there.
pub struct Gateway<'a> {
    pub world: &'a World,
    pub address: String,
    pub token: String,
    pub project: String,
}

impl<'a> Gateway<'a> {
    /// It takes two calls, and makes one issue.
    pub fn of(world: &'a World) -> Self {
        world.subcrew(&["issues", "create", "First"]).exits(0);
        let projects = world
            .subcrew(&["admin", "projects", "--json"])
            .exits(0)
            .json();
        let (address, token) = match world.env.get("SUBCREW_SERVER") {
            Some(url) => (
                url.replace("http://", ""),
                world.env["SUBCREW_TOKEN"].clone(),
            ),
            None => ["address", "token"]
                .map(|name| text(&world.contact()[name]).to_owned())
                .into(),
        };
        Self {
            world,
            address,
            token,
            project: text(&projects["projects"][0]["id"]).into(),
        }
    }

    fn start(&self, method: &str, mut request: Value) -> Started {
        request["write"] = json!({"project": self.project});
        let mut body = tempfile::NamedTempFile::new().unwrap();
        body.write_all(&serde_json::to_vec(&request).unwrap())
            .unwrap();
        let bearer = format!("authorization: Bearer {}", self.token);
        let options = [
            "-plaintext",
            "-max-msg-sz",
            "16000000",
            "-H",
            &bearer,
            "-d",
            "@",
        ];
        let mut command = self.world.command(tool("grpcurl"), &options);
        command.args([&self.address, &format!("subcrew.v1.{method}")]);
        command.stdin(body.reopen().unwrap());
        Started::new(command)
    }

    fn call(&self, method: &str, request: Value) -> Outcome {
        self.start(method, request).wait()
    }

    /// The bytes of the blobs, on disk.
    fn blobs(&self) -> u64 {
        let streams = "state/nats/store/jetstream/$G/streams";
        let folder = self.world.path(streams).join("OBJ_subcrew_blobs/msgs");
        let files = fs::read_dir(folder).unwrap().flatten();
        let blocks = files.filter(|file| file.path().extension().is_some_and(|end| end == "blk"));
        blocks.map(|file| file.metadata().unwrap().len()).sum()
    }

    /// Each request is refused as invalid with its words, and neither the log nor a blob is written.
    #[track_caller]
    fn refuses(&self, cases: Vec<(&str, Value, &str)>) {
        let before = (log(self.world), self.blobs());
        for (method, request, words) in cases {
            self.call(method, request)
                .says("Code: InvalidArgument")
                .says(words);
            assert_eq!(self.blobs(), before.1, "{words}");
        }
        assert!(log(self.world) == before.0);
    }
}

const CREATE: &str = "IssueService/CreateIssue";
const POST: &str = "IssueService/CreateMessage";
const START: &str = "SubcrewService/StartRun";

/// The largest message is posted through the web board, in `wire`.
#[test]
fn a_body_and_a_message_may_have_4_mib() {
    let world = World::new();
    let gateway = Gateway::of(&world);
    let first = world.subcrew(&["issues", "list", "--json"]).json()[0]["id"].take();
    let create = |bytes| json!({"create": {"title": "Large", "body": filler(bytes)}});
    let post = |bytes| json!({"post": {"topic": "large", "body": filler(bytes)}});
    let edit = json!({"edit": {"node": first, "body": filler(4 * MIB + 1)}});
    let untag = json!({"edit": {"node": first, "remove_tags": vec!["a"; 1001]}});
    gateway.refuses(vec![
        (CREATE, create(4 * MIB + 1), "the body is over 4 MiB"),
        ("IssueService/UpdateIssue", edit, "the body is over 4 MiB"),
        ("IssueService/UpdateIssue", untag, "at most 1000 tags"),
        (POST, post(4 * MIB + 1), "the message is over 4 MiB"),
    ]);
    let created = gateway.call(CREATE, create(4 * MIB)).exits(0).json();
    assert_eq!(text(&created["issue"]["body"]).len(), 4 * MIB);
}

#[test]
fn a_runs_title_goal_configuration_plan_and_answers_have_their_limits() {
    let world = World::new();
    world.agent("'implementer 1 0') printf 'Which?\\nSTATUS: NEEDS_CONTEXT\\n' ;;");
    let run = world.run(3);
    let gateway = Gateway::of(&world);
    let start = |changes: Value| {
        let mut start = json!({
            "remote": world.path("repo/.git"), "base": run["base"],
            "config": {"limits": {"agents": 1}},
        });
        start
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        start
    };
    let plan = |text: String| json!({"documents": [{"path": "plan.md", "text": text}]});
    let titled = |bytes| start(json!({"title": filler(bytes), "plan": plan("- [ ] a".into())}));
    let goal = |bytes| start(json!({"goal": filler(bytes)}));
    let configured = |bytes| {
        let config = json!({"limits": {"agents": 1}, "check": filler(bytes)});
        start(json!({"plan": plan("- [ ] b".into()), "config": config}))
    };
    let schedule = json!({"name": "a", "cron": "@daily", "branch": "main", "start": goal(MIB + 1)});
    let answer = |bytes| json!({"ask": run["asks"][0]["id"], "settlement": "SETTLEMENT_DENY", "text": filler(bytes)});
    let allow = json!({"classes": [filler(4 * MIB)]});
    gateway.refuses(vec![
        (START, titled(4097), "the title is over 4 KiB"),
        (START, goal(MIB + 1), "the goal is over 1 MiB"),
        (START, configured(4 * MIB), "configuration is over 4 MiB"),
        (
            START,
            start(json!({"plan": plan(filler(32 * MIB + 1))})),
            "the plan is over 32 MiB",
        ),
        (
            "SubcrewService/AddSchedule",
            schedule,
            "the goal is over 1 MiB",
        ),
        (
            "SubcrewService/SettleAsk",
            answer(MIB + 1),
            "the text is over 1 MiB",
        ),
        (
            "SubcrewService/AllowRisks",
            allow,
            "the command is over 4 MiB",
        ),
    ]);
    gateway
        .call("SubcrewService/SettleAsk", answer(MIB))
        .exits(0);
    // Schedules hold what a start does, and start nothing before they are due.
    for (name, start) in [
        ("a", titled(4096)),
        ("b", goal(MIB)),
        ("c", configured(4 * MIB - 1024)),
    ] {
        let add = json!({"name": name, "cron": "0 0 29 2 *", "time_zone": "UTC", "branch": "main", "start": start});
        gateway.call("SubcrewService/AddSchedule", add).exits(0);
    }
}

#[test]
fn a_hand_over_without_its_commits_message_is_refused() {
    let world = World::new();
    let gateway = Gateway::of(&world);
    let head = world.git(&["rev-parse", "HEAD"]);
    let file = json!({"base": head, "head": head, "tasks": [{"key": "1", "text": "Do."}]});
    let start = json!({
        "remote": world.path("repo/.git"), "base": head, "inherited_head": head,
        "config": {"limits": {"agents": 1}},
        "plan": {"format": "handoff", "documents": [{"text": file.to_string()}]},
    });
    let before = log(&world);
    gateway
        .call(START, start)
        .says("needs the message of its commit");
    assert_eq!(log(&world), before);
}

#[test]
fn calls_past_the_rate_are_refused_and_the_command_line_waits_its_turn() {
    let mut world = World::new();
    world.set("SUBCREW_RATE_LIMIT", "1");
    let _cluster = Cluster::start(&mut world);
    let gateway = Gateway::of(&world);
    let (mut accepted, mut refused) = (0, 0);
    while refused == 0 {
        let create = |_| gateway.start(CREATE, json!({"create": {"title": "One"}}));
        for call in Vec::from_iter((0..8).map(create)) {
            let outcome = call.wait();
            if outcome.code == Some(0) {
                accepted += 1;
            } else {
                outcome
                    .says("Code: ResourceExhausted")
                    .says("is 1 calls a second");
                refused += 1;
            }
        }
    }
    assert!(2 + accepted >= 5, "five seconds' calls pass at once");
    let listed = world
        .subcrew(&["issues", "list", "--all", "--json"])
        .exits(0)
        .json();
    assert_eq!(listed.as_array().unwrap().len(), 1 + accepted);
}

#[test]
#[ignore = "it takes a minute in a debug build: `just largest`"]
fn the_largest_plan_and_hand_over_are_taken() {
    let world = World::new();
    let mut tasks = format!("- [ ] {}\n", filler(600)).repeat(50_000);
    tasks += &"\n".repeat(32 * MIB - tasks.len());
    world.write("plan.md", &tasks);
    let checked = world.subcrew(&["plan", "check", "plan.md"]);
    checked.exits(0).says("50000 tasks");

    let gateway = Gateway::of(&world);
    let head = world.git(&["rev-parse", "HEAD"]);
    let start = |bytes, inherited: &str| {
        json!({
            "remote": world.path("repo/.git"), "base": head, "config": {"limits": {"agents": 1}},
            "inherited_head": inherited, "hand_over_message": format!("Subcrew-Head: {inherited}"),
            "plan": {"documents": [{"path": "plan.md", "text": filler(bytes)}]},
        })
    };
    let words = "the hand-over's file is over 64 MiB";
    gateway.refuses(vec![(START, start(64 * MIB + 1, &head), words)]);
    gateway.call(START, start(32 * MIB, "")).exits(0);
    gateway.call(START, start(64 * MIB, &head)).exits(0);
}
