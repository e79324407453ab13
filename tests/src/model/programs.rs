//! The pinned agent programs, and the environment that keeps them on loopback.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{Api, KEY};

static INSTALLED: LazyLock<PathBuf> = LazyLock::new(|| {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR"));
    let installer = tests.join("agents/install.sh");
    // Test processes that run side by side take turns.
    let turn = File::open(&installer).expect("the installer");
    turn.lock().expect("a lock on the installer");
    let status = Command::new("sh").arg(&installer).status();
    assert!(
        status.is_ok_and(|status| status.success()),
        "{} failed",
        installer.display()
    );
    tests.with_file_name("target/agents/bin")
});

/// The full path of the pinned Claude Code, which is installed if need be.
pub fn claude() -> PathBuf {
    INSTALLED.join("claude")
}

/// The full path of the pinned Codex, which is installed if need be.
pub fn codex() -> PathBuf {
    INSTALLED.join("codex")
}

/// The `command` of the pinned opencode or Gemini CLI, which is installed if need be.
pub fn acp_command(api: Api) -> Vec<String> {
    let path = |name| INSTALLED.join(name).display().to_string();
    match api {
        Api::Opencode => vec![path("opencode"), "acp".into()],
        Api::Gemini => vec![path("node"), path("gemini"), "--acp".into()],
        other => panic!("{other:?} does not speak ACP"),
    }
}

pub(super) fn acp_environment(url: &str, home: &Path) -> Vec<(String, String)> {
    let model = serde_json::json!({"cost": {"input": 1, "output": 2}});
    let provider = serde_json::json!({
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": format!("{url}/v1"), "apiKey": "{env:SCRIPTED_API_KEY}"},
        "models": {"usual": model, "chosen": model},
    });
    let opencode = format!(
        "// As people write it.\r\n{{\"model\": \"scripted/usual\", \"provider\": {{\"scripted\": {provider},}}, /* \"a\" */}}"
    );
    // With no model named, Gemini CLI asks one which to use.
    let gemini = r#"{"model": {"name": "usual"}, "general": {"maxAttempts": 1}}"#;
    for (name, text) in [
        (".config/opencode/opencode.jsonc", &*opencode),
        (".gemini/settings.json", gemini),
    ] {
        let path = home.join(name);
        fs::create_dir_all(path.parent().expect("a folder")).expect("a home folder");
        fs::write(path, text).expect("the program's settings");
    }
    let variables = [
        ("HOME", &*home.to_string_lossy()),
        ("SCRIPTED_API_KEY", KEY),
        ("GEMINI_API_KEY", KEY),
        ("GOOGLE_GEMINI_BASE_URL", url),
        // Whatever else the programs try to reach, this server refuses.
        ("HTTPS_PROXY", url),
        ("HTTP_PROXY", url),
        ("NO_PROXY", "127.0.0.1,localhost"),
    ];
    variables.map(|(k, v)| (k.into(), v.into())).into()
}

pub(super) fn environment(url: &str, home: &Path, claude_login: &str) -> Vec<(String, String)> {
    // Codex's default model calls tools only through JavaScript; one that it does not know, plainly.
    let config = format!(
        "model = 'scripted'\n\
         model_provider = 'scripted'\n\
         analytics.enabled = false\n\
         [model_providers.scripted]\n\
         name = 'scripted'\n\
         base_url = '{url}/v1'\n\
         env_key = 'CODEX_API_KEY'\n\
         request_max_retries = 0\n\
         stream_max_retries = 0\n"
    );
    fs::create_dir_all(home.join(".codex")).expect("a home folder");
    fs::write(home.join(".codex/config.toml"), config).expect("Codex's configuration");
    let variables = [
        ("HOME", &*home.to_string_lossy()),
        (claude_login, KEY),
        ("ANTHROPIC_BASE_URL", url),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("CLAUDE_CODE_MAX_RETRIES", "0"),
        ("CODEX_API_KEY", KEY),
        // Whatever else the programs try to reach, this server refuses.
        ("HTTPS_PROXY", url),
        ("HTTP_PROXY", url),
        ("NO_PROXY", "127.0.0.1,localhost"),
    ];
    variables.map(|(k, v)| (k.into(), v.into())).into()
}

pub(super) fn store_expired_codex_login(url: &str, home: &Path) {
    let config = home.join(".codex/config.toml");
    let text = fs::read_to_string(&config).expect("Codex's configuration");
    let text = text.replace("env_key = 'CODEX_API_KEY'", "requires_openai_auth = true");
    fs::write(
        config,
        format!("chatgpt_base_url = '{url}/backend'\n{text}"),
    )
    .expect("the same");
    let expired =
        ["{}", r#"{"exp": 1}"#, "unsigned"].map(|part| BASE64_URL_SAFE_NO_PAD.encode(part));
    let expired = expired.join(".");
    let login = serde_json::json!({
        "auth_mode": "chatgpt",
        "tokens": {"id_token": expired, "access_token": expired, "refresh_token": KEY, "account_id": "a"},
        "last_refresh": "2020-01-01T00:00:00Z",
    });
    fs::write(home.join(".codex/auth.json"), login.to_string()).expect("Codex's login");
}
