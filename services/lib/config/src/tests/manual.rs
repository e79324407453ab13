//! The manual against the code.

use super::read;

const MANUAL: &str = include_str!("../../../../../docs/configuration.md");

/// As the refusal of an unknown key lists them.
fn keys_of(table: &str) -> Vec<String> {
    let refusal = read(&format!("check = false\n{table}\nzzzzzz = 1")).unwrap_err();
    let hint = refusal.hint().unwrap();
    let keys = hint.strip_prefix("the keys here are ").unwrap();
    keys.split(", ").map(Into::into).collect()
}

#[test]
fn it_has_every_key_and_no_other() {
    let tables = [
        "",
        "[agent]",
        "[roles]",
        "[limits]",
        "[sandbox]",
        "[finish]",
        "[forge]",
    ];
    let keys: Vec<_> = tables.into_iter().flat_map(keys_of).collect();
    for key in &keys {
        let forms = [format!("`{key}`"), format!("`[{key}")];
        assert!(
            forms.iter().any(|form| MANUAL.contains(form)),
            "it lacks {key}"
        );
    }
    let tables = MANUAL.split("| key |").skip(1);
    let rows = tables.flat_map(|table| {
        table
            .lines()
            .skip(2)
            .map_while(|row| row.strip_prefix("| `"))
    });
    let listed: Vec<_> = rows.map(|row| row.split('`').next().unwrap()).collect();
    assert!(listed.len() > 15, "{listed:?}");
    for key in listed {
        assert!(
            keys.iter().any(|known| known == key),
            "there is no key {key}"
        );
    }
}

#[test]
fn its_examples_are_read() {
    for block in MANUAL.split("```toml\n").skip(1) {
        let example = block.split("```").next().unwrap();
        let check = if example.starts_with("check") {
            ""
        } else {
            "check = false\n"
        };
        read(&format!("{check}{example}")).expect(example);
    }
}
