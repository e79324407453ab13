//! Telling the formats apart, and reading those of other tools.

use super::*;

#[test]
fn each_format_is_known_by_its_content_and_its_name() {
    for format in Format::ALL {
        let mut source = sample_source(format);
        if format != Format::Slices {
            source.documents.truncate(1);
            source.documents[0].path = "anything".to_owned();
        }
        assert_eq!(read(&source, &Options::default()).unwrap().format, format);
        assert_eq!(format.to_string().parse(), Ok(format));
    }
    assert_eq!("superpowers".parse(), Ok(Format::Markdown));
    assert!("jira".parse::<Format>().is_err());
}

#[test]
fn the_format_can_be_overridden() {
    let options = Options {
        format: Some(Format::Checklist),
        ..Options::default()
    };
    let text = "- [ ] 1. a\n  - [ ] 1.1 b\n- [ ] 2. c\n";
    assert_eq!(shape(&plan(text)), "1.1 2<1.1");
    assert_eq!(shape(&read(&source(text), &options).unwrap()), "1 2<1");
}

#[test]
fn speckit_runs_marked_tasks_together_unless_they_share_a_file() {
    let plan = sample(Format::Speckit);
    assert_eq!(
        shape(&plan),
        "T001x T002-<T001 T003<T002 T004<T003 T004a<T002 T005<T004a T006<T004,T005 T007<T008 T008<T006"
    );
    assert_eq!(task(&plan, "T004a").files, ["shelf/member.py"]);
    assert_eq!(task(&plan, "T006").files, ["member.py", "shelf/member.py"]);
    assert_eq!(
        task(&plan, "T006").title,
        "Wire the command, and cover it in member.py"
    );
}

#[test]
fn kiro_tasks_are_the_leaves_by_indentation_or_number() {
    let plan = sample(Format::Kiro);
    assert_eq!(
        shape(&plan),
        "1.1x 1.2<1.1 1.10<1.2 2.1<1.10 2.2<1.10 3<2.1,2.2"
    );
    let optional: Vec<_> = plan
        .tasks
        .iter()
        .filter(|task| task.optional)
        .map(|task| &task.key)
        .collect();
    assert_eq!(optional, ["1.10"]);
    assert_eq!(task(&plan, "2.1").title, "貸出の一覧を作る");
    assert_eq!(task(&plan, "2.2").depends_on, ["1.1"]);
    assert_holds(
        &plan.warnings.join("\n"),
        &["tasks.md:8:", "requirement 9.9"],
        &[],
    );
}

#[test]
fn kiro_waves_set_the_order() {
    let plan = plan(
        "- [ ] 1. Set up\n- [ ] 2. a\n  - [ ] 2.1 b\n  - [ ] 2.2 c\n- [ ] 3. Checkpoint\n- [ ] 4. d\n  - [ ] 4.1 e\n\n\
         ## Task Dependency Graph\n\n```json\n{\"waves\": [{\"tasks\": [\"2.1\", \"4.1\"]}, {\"tasks\": [\"2.2\"]}]}\n```\n",
    );
    assert_eq!(shape(&plan), "1 2.1<1 2.2<2.1,4.1 3<2.2 4.1<1");
}

#[test]
fn taskmaster_ids_stay_as_written() {
    let plan = sample(Format::Taskmaster);
    assert_eq!(shape(&plan), "1x 2<1,4.10 4.1-<1 4.10");
    assert_eq!(task(&plan, "2").files, ["shelf/lend.py", "shelf/cli.py"]);
    assert_holds(
        &plan.warnings.join("\n"),
        &[
            "tasks.json:19: a dependency names the unknown task 77",
            "mobile",
        ],
        &[],
    );
}

#[test]
fn taskmaster_tags_are_asked_for_or_in_use() {
    let mut source = sample_source(Format::Taskmaster);
    let tagged = |tag: &str| Options {
        tag: Some(tag.to_owned()),
        ..Options::default()
    };
    assert_eq!(shape(&read(&source, &tagged("mobile")).unwrap()), "1 2<1");
    assert_eq!(
        read(&source, &tagged("web")).unwrap_err().hint(),
        Some("choose one with --tag: master, mobile")
    );
    assert!(read(&sample_source(Format::Beads), &tagged("mobile")).is_err());
    let text = r#"{"currentTag": "mobile"}"#.to_owned();
    source.documents.push(Document {
        path: "../state.json".to_owned(),
        text,
    });
    assert_eq!(shape(&read(&source, &Options::default()).unwrap()), "1 2<1");
}

#[test]
fn a_cycle_in_another_tools_graph_matters_while_it_is_open() {
    let legacy = |status: &str| {
        format!(
            r#"{{"tasks": [{{"id": 1, "status": "{status}", "dependencies": [2]}}, {{"id": 2, "dependencies": [1]}}]}}"#
        )
    };
    assert_holds(
        &error(&legacy("pending")).to_string(),
        &["p.md:1:", "cycle"],
        &[],
    );
    assert_holds(
        &plan(&legacy("done")).warnings.concat(),
        &["p.md:1:", "cycle"],
        &[],
    );
}

#[test]
fn broken_json_is_refused_with_its_line() {
    for text in ["{\n\"tasks\": [}\n", "{\"id\":\"a\"}\n<<<<<<< HEAD\n"] {
        assert_holds(
            &error(text).to_string(),
            &["p.md:2: this is not valid JSON"],
            &[],
        );
    }
    assert_holds(
        &error("{\"tasks\": [\n{\"title\": \"a\"}]}").to_string(),
        &["p.md:2:", "\"id\""],
        &[],
    );
}

#[test]
fn beads_epics_pass_their_order_on_to_their_tasks() {
    let plan = sample(Format::Beads);
    assert_eq!(
        shape(&plan),
        "SH-e1.1<SH-cards SH-out<SH-cards SH-rep<SH-e1.1,SH-out SH-typox SH-cards"
    );
    assert_eq!(plan.stated_dependencies, 3);
}

#[test]
fn beads_without_dependencies_run_in_written_order() {
    assert_eq!(
        shape(&plan(
            "{\"id\":\"b\",\"title\":\"B\"}\n{\"id\":\"a\",\"title\":\"A\"}\n"
        )),
        "b a<b"
    );
}

#[test]
fn slices_are_blocked_by_paths_numbers_and_ranges() {
    let plan = sample(Format::Slices);
    assert_eq!(shape(&plan), "001x 002<001 003 010<002,003");
    assert_eq!(task(&plan, "010").depends_on, ["001", "002", "003"]);
    assert_eq!(task(&plan, "001").title, "Schema");
    for (blocker, expected, warned) in [
        ("#2", "010<002", false),
        ("[Lend](./002-lend.md)", "010<002", false),
        ("Issues 2 and 3", "010<002,003", false),
        ("All other issues", "010<002,003", false),
        ("`issues/009-gone.md`", "010", true),
        ("The design review", "010<002,003", true),
    ] {
        let mut source = sample_source(Format::Slices);
        let release = source
            .documents
            .iter_mut()
            .find(|document| document.path.starts_with("010"))
            .unwrap();
        release.text = format!("## Blocked by\n\n- {blocker}\n");
        let plan = read(&source, &Options::default()).unwrap();
        assert_eq!(
            shape(&plan),
            format!("001x 002<001 003 {expected}"),
            "{blocker}"
        );
        assert_eq!(
            plan.warnings
                .iter()
                .any(|text| text.starts_with("010-release.md:3: ")),
            warned,
            "{blocker}"
        );
    }
}

#[test]
fn a_checklist_has_its_outermost_boxes_in_order() {
    let plan = sample(Format::Checklist);
    assert_eq!(shape(&plan), "1x 2<1 3-<2 4<2,3");
    assert_eq!(task(&plan, "2").title, "Split the parser");
    assert_eq!(task(&plan, "2").files, ["shelf/parse.py", "shelf/lex.py"]);
}

#[test]
fn beads_issues_may_come_as_one_list() {
    let lines = sample_source(Format::Beads).documents.remove(0).text;
    let list = plan(&format!("[\n{}\n]", lines.trim_end().replace('\n', ",\n")));
    assert_eq!(list.tasks, sample(Format::Beads).tasks);
}

#[test]
fn early_speckit_tasks_have_no_checkbox() {
    let plan = plan(
        "## Tasks\nT001. Set up [X]\n\n2. **T002 [P]** – Write a.py\n\nMore on it.\n- [ ] it runs\n\nT003 - Write b.py [P]\n## Order\nT002 is easy.\n",
    );
    assert_eq!(
        (plan.format, shape(&plan).as_str()),
        (Format::Speckit, "T001x T002<T001 T003<T001")
    );
    assert_holds(&task(&plan, "T002").text, &["More on it."], &[]);
    assert_eq!(plan.warnings, [""; 0]);
}

#[test]
fn speckit_numbers_may_have_one_digit() {
    let plan = plan("- [x] **T8**: a\n- [ ] **T9**: [P] b\n- [ ] **T10**: [P] c (after T9)\n");
    assert_eq!(shape(&plan), "T8x T9<T8 T10<T9");
}

#[test]
fn a_number_that_another_tool_repeats_gets_a_key_of_its_own() {
    for (text, expected) in [
        ("- [x] T001 a\n- [ ] T001 b\n", "T001x T001-2<T001"),
        ("- [ ] 1.1 a\n- [ ] 1.1 b\n", "1.1 1.1-2<1.1"),
    ] {
        let plan = plan(text);
        assert_eq!(shape(&plan), expected);
        assert_holds(&plan.warnings[0], &["p.md:2:", "repeated"], &[]);
    }
}

#[test]
fn what_looks_like_a_task_and_is_none_is_warned_of() {
    for text in [
        "- [ ] a\n- [v] b\n",
        "- [ ] a\n> - [ ] b\n",
        "- [ ] a\n- ☐ b\n",
        "# To do\n- [ ] a\n## Task 3 notes\n",
    ] {
        assert_holds(&plan(text).warnings.concat(), &["p.md:2: "], &[]);
    }
}

/// Reads the folder `issues` among these files.
fn slices(files: &[(&str, &str)]) -> Plan {
    let root = tempfile::tempdir().expect("the folder is made and read");
    for (name, text) in files {
        let path = root.path().join("issues").join(name);
        std::fs::create_dir_all(path.parent().expect("the folder is made and read"))
            .expect("the folder is made and read");
        std::fs::write(path, text).expect("the folder is made and read");
    }
    let source = load(&root.path().join("issues")).expect("the folder is made and read");
    read(&source, &Options::default()).expect("the folder is made and read")
}

#[test]
fn a_slices_front_matter_may_list_its_blockers() {
    let plan = slices(&[
        (
            "1-a.md",
            "---\nblocked_by:\n  - \"3-c.md\"\ntags:\n  - 2\n---\n",
        ),
        ("2-b.md", "---\nblocked_by:\ntype: AFK\n---\n"),
        ("3-c.md", "---\ndependencies: []\n---\n"),
    ]);
    assert_eq!((shape(&plan), plan.warnings), ("1<3 2 3".into(), vec![]));
}

#[test]
fn slices_may_be_numbered_afresh_once_the_old_ones_are_done() {
    let none = "## Blocked by\nNone\n";
    let plan = slices(&[
        ("done/001-old.md", none),
        ("001-new.md", none),
        ("002-next.md", "## Blocked by\n- `001-new.md`\n"),
    ]);
    assert_eq!(shape(&plan), "001 001-2x 002<001");
}

#[test]
fn a_prd_is_context_by_any_usual_name() {
    for name in ["PRD.md", "000-prd.md", "prd-loans.md", "../PRD.md"] {
        let prd = "# Shelf\n\n## Solution\n\nA ledger.\n";
        let plan = slices(&[("001-a.md", "Lend."), (name, prd)]);
        assert_eq!(shape(&plan), "001", "{name}");
        assert_holds(&brief(&plan, "001"), &["A ledger."], &[]);
    }
}

#[test]
fn a_line_that_kiro_wrote_twice_is_one_task() {
    let plan = plan(
        "- [x] 1. a\n\n- [ ] 1. a\n  - More.\n- [-] 2. b\n- [ ] 2. b\n  - [ ] 2.1 c\n  - [ ] 2.2 c\n",
    );
    assert_eq!(shape(&plan), "1x 2.1<1 2.2<2.1");
    assert_holds(&plan.warnings.concat(), &["p.md:1: ", "p.md:5: "], &[]);
}
