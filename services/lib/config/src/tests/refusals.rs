use super::{folder_with, read};
use crate::load;

/// `expected` is the start of the line number, the cause and, after `|`, the hint.
#[track_caller]
fn refuses(text: &str, expected: &str) {
    let error = read(text).unwrap_err();
    let shown = format!("{error} | {}", error.hint().unwrap_or_default());
    let (_, shown) = shown.split_once("subcrew.toml:").unwrap();
    assert!(shown.starts_with(expected), "{shown}");
}

#[track_caller]
fn refuses_after_check(text: &str, expected: &str) {
    refuses(&format!("check = false\n{text}"), expected);
}

#[test]
fn a_check_is_a_command_or_false() {
    refuses("", "1: `check` is missing | give the command");
    refuses("\ncheck = true", "2: `check` = true names no command");
    refuses("check = ' '", "1: `check` is empty");
    refuses(
        "check = ['make']",
        "1: `check` must be a string in quotes, not a list",
    );
    refuses("check = \"a\\u0000\"", "1: `check` has a NUL");
    refuses(
        "[limits]\ncheck = 'make'",
        "2: unknown key `limits.check` | `check` belongs at the top",
    );
}

#[test]
fn an_unknown_key_names_its_line_and_the_nearest() {
    refuses(
        "\u{feff}# é\r\nchek = 'make'",
        "2: unknown key `chek`; the nearest is `check`",
    );
    for (text, key, nearest) in [
        ("\n[limit]", "limit", "limits"),
        ("\nSETUP = 'x'", "SETUP", "setup"),
        (
            "[limits]\nfix-rounds = 1",
            "limits.fix-rounds",
            "limits.fix_rounds",
        ),
        ("[limits]\nagent = 1", "limits.agent", "limits.agents"),
        (
            "[sandbox]\nwriteable = []",
            "sandbox.writeable",
            "sandbox.writable",
        ),
        (
            "\n[roles.spec_reviewer]",
            "roles.spec_reviewer",
            "roles.spec-reviewer",
        ),
        ("[roles.ops]\nknd = 'x'", "roles.ops.knd", "roles.ops.kind"),
        (
            "[agent]\nmodels = { smal = 'x' }",
            "agent.models.smal",
            "agent.models.small",
        ),
    ] {
        refuses_after_check(
            text,
            &format!("3: unknown key `{key}`; the nearest is `{nearest}`"),
        );
    }
}

#[test]
fn a_safeguard_that_would_not_hold_is_refused() {
    for (text, expected) in [
        (
            "[limits]\nstarts_per_minute = 0",
            "3: `limits.starts_per_minute` must be from 1",
        ),
        (
            "[prices.m]\ninput = 1",
            "2: the price of \"m\" lacks `output`",
        ),
        (
            "[prices.m]\ninput = -1",
            "3: `prices.m.input` must be from 0",
        ),
        ("[prices.m-1.5]\ninput = 1", "2: unknown key `prices.m-1.5`"),
        (
            "[agent.fallback]\nkind = 'claude'",
            "2: `agent.fallback` is the same agent",
        ),
        (
            "[agent]\nfallback = 'codex'",
            "3: `agent.fallback` must be a table",
        ),
        (
            "[agent.fallback.fallback]",
            "2: unknown key `agent.fallback.fallback`",
        ),
        (
            "[limits]\nspend_usd = 0",
            "3: `limits.spend_usd` must be above 0",
        ),
        (
            "[limits]\nspend_usd = -1.5",
            "3: `limits.spend_usd` must be above 0",
        ),
        (
            "[limits]\nspend_usd = nan",
            "3: `limits.spend_usd` must be above 0",
        ),
        (
            "[limits]\nspend_usd = '$20'",
            "3: `limits.spend_usd` must be a number",
        ),
        (
            "[gates]\nmigrations = ['db/']",
            "3: unknown key `gates.migrations`; the nearest is `gates.migration`",
        ),
        ("[gates]\nauth = 'login/'", "3: `gates.auth` must be a list"),
    ] {
        refuses_after_check(text, expected);
    }
    for pattern in [
        "a[",
        "/",
        "!login/",
        r"src\login",
        "../login",
        " login/",
        "~/login",
    ] {
        let text = format!("[gates]\nauth = [\n'fine/',\n'{pattern}',\n]");
        refuses_after_check(&text, "5: `gates.auth` cannot be used: the pattern");
    }
}

#[test]
fn a_bad_value_names_its_line_and_its_fault() {
    for (text, expected) in [
        (
            "check = 'again'",
            "2: this is not valid TOML: duplicate key",
        ),
        ("setup = “npm ci”", "2: this is not valid TOML"),
        (
            "agent = 'claude'",
            "2: `agent` must be a table, not a string",
        ),
        (
            "limits.agents = 0",
            "2: `limits.agents` must be from 1 to 1000000, not 0",
        ),
        (
            "limits.fix_rounds = -1",
            "2: `limits.fix_rounds` must be from 0",
        ),
        (
            "limits.agents = '4'",
            "2: `limits.agents` must be a whole number",
        ),
        ("limits.backoff = 5", "2: `limits.backoff` must be a string"),
        (
            "limits.backoff = 'soon'",
            "2: `limits.backoff` = \"soon\" is not a duration",
        ),
        (
            "limits.turn_timeout = '0s'",
            "2: `limits.turn_timeout` must be from 1ms",
        ),
        (
            "limits.check_timeout = '50d'",
            "2: `limits.check_timeout` must be from 1ms to 30 days",
        ),
        ("copy = '.env'", "2: `copy` must be a list"),
        (
            "copy = [\n'a',\n'/b']",
            "4: `copy` has \"/b\", which is absolute",
        ),
        (
            "copy = ['a/../../b']",
            "2: `copy` has \"a/../../b\", which leaves the repository",
        ),
        (
            "copy = ['./']",
            "2: `copy` has \"./\", which is the whole repository",
        ),
        (
            "copy = ['.git/config']",
            "2: `copy` has \".git/config\", which belongs to git",
        ),
        (
            "sandbox.writable = ['out']",
            "2: `sandbox.writable` has \"out\", which is relative",
        ),
        (
            "sandbox.network = ['localhost']",
            "2: `sandbox.network` has \"localhost\", which is this machine, and so needs a port",
        ),
        (
            "sandbox.network = ['open']",
            "2: `sandbox.network` has \"open\", which stands alone",
        ),
        (
            "sandbox.readable = ['..']",
            "2: `sandbox.readable` has \"..\", which holds the whole repository",
        ),
        (
            "env = ['KEY=value']",
            "2: `env` has an entry that is no variable's name",
        ),
        (
            "sandbox.mode = 'on'",
            "2: `sandbox.mode` cannot be \"on\" | use one of required, auto, off",
        ),
        (
            "agent.kind = 'command'",
            "2: `agent.kind` = \"command\" needs a `command`",
        ),
        (
            "agent.command = 'x'\nroles.ops.kind = 'command'",
            "3: `roles.ops.kind` = \"command\" needs",
        ),
        (
            "agent.kind = 'acp'",
            "2: `agent.kind` = \"acp\" needs a `command`",
        ),
        ("agent.web = true", "2: `agent.web` is only for researchers"),
        (
            "roles.implementer.web = true",
            "2: `roles.implementer.web` is only for researchers",
        ),
        (
            "roles.researcher.web = 'yes'",
            "2: `roles.researcher.web` must be true or false",
        ),
        ("agent.command = []", "2: `agent.command` is empty"),
        (
            "agent.command = 'sh a.sh'",
            "2: `agent.command` is a string with spaces",
        ),
        (
            "agent = { kind = 'command', command = 'x', model = 'y' }",
            "2: `agent.model` has no effect",
        ),
        ("prompts = 'missing'", "2: `prompts` leads to /"),
    ] {
        refuses_after_check(text, expected);
    }
}

#[test]
fn a_missing_file_points_to_init() {
    let error = load(&folder_with(&[]).path().join("subcrew.toml"), "").unwrap_err();
    assert_eq!(error.hint(), Some("`subcrew init` writes one"));
}
