use std::env;

use subcrew_proto::{self as pb, Program, Role, SandboxMode};

use super::{folder_with, read};
use crate::{Settings, load};

const FULL: &str = r#"
check = """
make lint &&
make test"""
setup = "npm ci"
copy = [".env", "./config/x/../local.json"]
cache = ["build/"]
remote = "ssh://git.example/project"

[limits]
agents = 2
fix_rounds = 0
merge_rounds = 5
crash_retries = 1_0
backoff = "250ms"
turn_timeout = "1h 30m"
check_timeout = "2M"

[sandbox]
mode = "Required"
writable = ["/abs/cache", "~/.cache/tool"]
"#;

fn agent(settings: &Settings, role: Role) -> (Program, String, [&str; 3]) {
    let agent = settings.config.agent(role).unwrap();
    let models = [
        &*agent.strong_model,
        &agent.standard_model,
        &agent.small_model,
    ];
    (agent.program(), agent.command.join(" "), models)
}

#[test]
fn a_check_alone_gets_every_default() {
    let settings = read("check = false").unwrap();
    let config = &settings.config;
    assert_eq!((&*config.check, &settings.remote), ("", &None));
    let limits = pb::Limits {
        checks: 0,
        agents: 4,
        fix_rounds: 3,
        merge_rounds: 3,
        crash_retries: 3,
        backoff_ms: 5_000,
        turn_timeout_ms: 2_700_000,
        starts_per_minute: 0,
        spend_usd: 0.0,
        stall_timeout_ms: 0,
    };
    assert_eq!(config.limits, Some(limits));
    let workspace = config.workspace.as_ref().unwrap();
    assert_eq!(
        (workspace.sandbox(), workspace.check_timeout_ms),
        (SandboxMode::Required, 1_800_000)
    );
    for role in (1..).map_while(|number| Role::try_from(number).ok()) {
        let claude = (Program::Claude, String::new(), ["opus", "sonnet", "haiku"]);
        assert_eq!(agent(&settings, role), claude);
    }
}

#[test]
fn every_key_reaches_the_configuration() {
    let Settings { config, remote, .. } = read(FULL).unwrap();
    assert_eq!(config.check, "make lint &&\nmake test");
    assert_eq!(remote.unwrap(), "ssh://git.example/project");
    let limits = pb::Limits {
        checks: 0,
        agents: 2,
        fix_rounds: 0,
        merge_rounds: 5,
        crash_retries: 10,
        backoff_ms: 250,
        turn_timeout_ms: 5_400_000,
        starts_per_minute: 0,
        spend_usd: 0.0,
        stall_timeout_ms: 0,
    };
    assert_eq!(config.limits, Some(limits));
    let workspace = config.workspace.unwrap();
    assert_eq!(
        (&*workspace.setup, workspace.check_timeout_ms),
        ("npm ci", 120_000)
    );
    assert_eq!(workspace.copy, [".env", "config/local.json"]);
    assert!(
        ["target/", "build/"]
            .iter()
            .all(|kept| workspace.cache.contains(&kept.to_string()))
    );
    assert_eq!(workspace.sandbox(), SandboxMode::Required);
    let tool = env::home_dir().unwrap().join(".cache/tool");
    assert_eq!(workspace.writable, ["/abs/cache", tool.to_str().unwrap()]);
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    assert_eq!(read(&windows).unwrap(), read(FULL).unwrap());
}

#[test]
fn a_role_inherits_from_the_agent_unless_it_changes_the_kind() {
    let settings = read(
        r#"
        check = false
        [agent]
        command = "/opt/claude"
        model = "all"
        models = { small = "tiny" }
        [roles.implementer]
        kind = "claude"
        models.strong = "big"
        [roles.planner]
        model = "own"
        [roles.spec-reviewer]
        kind = "codex"
        [roles.ops]
        kind = "command"
        command = ["ops", "", "a/b"]
        "#,
    )
    .unwrap();
    for (role, program, command, models) in [
        (
            Role::Researcher,
            Program::Claude,
            "/opt/claude",
            ["all", "all", "tiny"],
        ),
        (
            Role::Implementer,
            Program::Claude,
            "/opt/claude",
            ["big", "all", "tiny"],
        ),
        (Role::Planner, Program::Claude, "/opt/claude", ["own"; 3]),
        (Role::SpecReviewer, Program::Codex, "", [""; 3]),
        (Role::Ops, Program::Command, "ops  a/b", [""; 3]),
    ] {
        assert_eq!(agent(&settings, role), (program, command.into(), models));
    }
}

#[test]
fn the_program_and_the_prompts_are_found_beside_the_file() {
    let text = "check = false\nprompts = 'words'\nagent.command = ['./bin/agent', './as-is']";
    let folder = folder_with(&[
        ("conf/crew.toml", text),
        ("conf/words/Implementer.MD", "\u{feff}Do\r\nit\r\n"),
        ("conf/words/._implementer.md", "hidden"),
        ("conf/words/notes.txt", "not a template"),
    ]);
    let settings = load(&folder.path().join("conf/crew.toml"), "").unwrap();
    let command = format!("{}/conf/bin/agent ./as-is", folder.path().display());
    assert_eq!(agent(&settings, Role::Ops).1, command);
    let prompts = [("implementer.md".to_owned(), "Do\nit\n".to_owned())];
    assert_eq!(settings.config.prompts, prompts.into());
}

#[test]
fn caps_and_gates_are_read() {
    for (written, dollars) in [("20", 20.0), ("0.5", 0.5), ("1_000.25", 1000.25)] {
        let text = format!(
            "check = false\n[limits]\nstarts_per_minute = 6\nspend_usd = {written}\n\
             [gates]\npublic-api = ['a/', '*.h']"
        );
        let config = read(&text).unwrap().config;
        let limits = config.limits.unwrap();
        assert_eq!((limits.starts_per_minute, limits.spend_usd), (6, dollars));
        let gates = config.gates.iter().map(|gate| [&gate.class, &gate.pattern]);
        assert_eq!(
            Vec::from_iter(gates),
            [["public-api", "a/"], ["public-api", "*.h"]]
        );
    }
}

#[test]
fn a_fallback_is_shared_unless_a_role_has_its_own_or_none() {
    let text = "check = false\n[agent.fallback]\nkind = 'codex'\n[roles]\nops.fallback = false\n\
                planner.fallback.model = 'other'\nresearcher.kind = 'codex'";
    let config = read(text).unwrap().config;
    let fallback = |role| {
        let agent = config.fallback(role)?;
        Some((agent.program(), agent.strong_model.as_str()))
    };
    use subcrew_proto::Program::{Claude, Codex};
    assert_eq!(fallback(Role::Implementer), Some((Codex, "")));
    assert_eq!(fallback(Role::Planner), Some((Claude, "other")));
    assert_eq!([Role::Ops, Role::Researcher].map(fallback), [None, None]);
    assert_eq!(config.agent(Role::Implementer).unwrap().program(), Claude);
}

#[test]
fn prices_are_read_and_cached_input_costs_as_much_unless_it_is_given() {
    let text = "check = false\n[prices]\n'a-1.5' = { input = 1.25, cached = 0, output = 10 }\n\
                b = { input = 2, output = 3 }";
    let prices = read(text).unwrap().config.prices;
    let read = ["a-1.5", "b"].map(|it| (prices[it].input, prices[it].cached, prices[it].output));
    assert_eq!(read, [(1.25, 0.0, 10.0), (2.0, 2.0, 3.0)]);
}

#[test]
fn a_forge_is_named_without_a_login() {
    let keys =
        "check = false\n[forge]\nkind = 'Forgejo'\nrepository = 'o/r'\nrounds = 2\npoll = '1m'";
    let forge = read(&format!("{keys}\nurl = 'https://git.example/'"))
        .unwrap()
        .forge;
    let expected = crate::ForgeSettings {
        kind: pb::ForgeKind::Gitea,
        url: "https://git.example".into(),
        repository: "o/r".into(),
        rounds: 2,
        poll_ms: 60_000,
    };
    assert_eq!(forge, expected);
    let refusal = read(&format!("{keys}\nurl = 'https://u:secret@git.example'")).unwrap_err();
    assert!(
        refusal.hint().unwrap().contains("no login") && !refusal.to_string().contains("secret")
    );
}
