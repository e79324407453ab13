//! Files as they are saved and typed, and the limits on their size.

use std::fs;

use subcrew_plan::{MAX_BYTES, MAX_TASKS};

use super::*;

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let saved: [fn(&str) -> String; 3] = [
        |text| text.replace('\n', "\r\n"),
        |text| text.replace('\n', "\r"),
        |text| format!("\u{feff}{text}"),
    ];
    for (format, save) in Format::ALL
        .into_iter()
        .flat_map(|format| saved.map(|save| (format, save)))
    {
        let mut source = sample_source(format);
        source
            .documents
            .iter_mut()
            .for_each(|document| document.text = save(&document.text));
        let (plan, clean) = (read(&source, &Options::default()).unwrap(), sample(format));
        assert_eq!((plan.tasks, plan.warnings), (clean.tasks, clean.warnings));
    }
}

#[test]
fn the_way_a_file_is_typed_changes_nothing() {
    let typed: [fn(&str) -> String; 8] = [
        |text| format!("---\nauthor: someone\n# a comment\n---\n{text}"),
        |text| format!("\n\nDraft of Tuesday\n\n{text}"),
        |text| text.replace("- ", "* "),
        |text| text.replace("- [", "• ["),
        |text| text.replace("\n  ", "\n\t"),
        |text| text.replace('\n', "  \n"),
        |text| text.to_uppercase(),
        |text| text.to_lowercase(),
    ];
    for format in [
        Format::Markdown,
        Format::Phases,
        Format::Openspec,
        Format::Speckit,
        Format::Kiro,
        Format::Slices,
        Format::Checklist,
    ] {
        for (number, retype) in typed.iter().enumerate() {
            let mut source = sample_source(format);
            source
                .documents
                .iter_mut()
                .for_each(|document| document.text = retype(&document.text));
            let plan = read(&source, &Options::default()).unwrap();
            let facts = |plan: &Plan| (plan.format, shape(plan).to_lowercase());
            assert_eq!(facts(&plan), facts(&sample(format)), "way {number}");
        }
    }
}

#[test]
fn text_that_is_not_utf8_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("plan.md");
    let utf16: Vec<u8> = "## Task 1: a"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (bytes, line) in [(&b"## Task 1: a\ncaf\xe9\n"[..], 2), (&utf16, 1)] {
        fs::write(&path, bytes).unwrap();
        let error = load(&path)
            .and_then(|source| read(&source, &Options::default()))
            .unwrap_err();
        assert_holds(
            &error.to_string(),
            &[&format!("plan.md:{line}: the text is not UTF-8")],
            &[],
        );
    }
}

#[test]
fn only_a_plans_own_companions_are_read() {
    let folder = tempfile::tempdir().unwrap();
    assert_holds(
        &load(folder.path()).unwrap_err().to_string(),
        &["holds no plan"],
        &[],
    );
    let path = folder.path().join("001-plan.md");
    assert_holds(
        &load(&path).unwrap_err().to_string(),
        &["001-plan.md: cannot read"],
        &[],
    );
    fs::write(&path, "## Task 1: a\n").unwrap();
    fs::write(folder.path().join("design.md"), b"\xff").unwrap();
    assert_eq!(
        shape(&read(&load(&path).unwrap(), &Options::default()).unwrap()),
        "1"
    );
}

#[test]
fn a_plan_past_a_limit_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_BYTES as u64 + 1).unwrap();
    assert_holds(
        &load(file.path()).unwrap_err().to_string(),
        &["32 MiB"],
        &[],
    );
    assert_holds(
        &error(&"- [ ] a\n".repeat(MAX_TASKS + 1)).to_string(),
        &["limit of 50000 tasks"],
        &[],
    );
    let tasks: String = (1..=3000).map(|n| format!("## Task {n}: a\n")).collect();
    let dense = error(&format!("Tasks 1501-3000 depend on Tasks 1-1500.\n{tasks}"));
    assert_eq!(
        dense.to_string(),
        "p.md:1: the plan is over the limit of 2000000 dependencies"
    );
}

#[test]
fn a_long_chain_against_file_order_is_read() {
    let task = |n| format!("## Task {n}: a\n**Depends on:** Task {}\n", n + 1);
    let plan = plan(&((1..20_000).map(task).collect::<String>() + "## Task 20000: z\n"));
    assert!(
        plan.tasks
            .windows(2)
            .all(|pair| pair[0].blocked_by == [pair[1].key.clone()])
    );
}

#[test]
fn colour_codes_hide_no_task_in_silence() {
    assert_holds(
        &plan("- [ ] a\n\u{1b}[1m- [ ] b\n").warnings[0],
        &["p.md:2: terminal colour codes"],
        &[],
    );
}
