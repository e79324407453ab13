//! What a brief and the overview hold, and what they leave out.

use super::*;

#[test]
fn every_brief_holds_its_own_task_and_nothing_of_the_others() {
    for format in Format::ALL {
        let plan = sample(format);
        let name = &sample_source(format).documents[0].path;
        for task in &plan.tasks {
            let others = plan.tasks.iter().filter(|other| other.key != task.key);
            let mut absent: Vec<&str> = others
                .map(|other| other.text.trim())
                .filter(|text| text.len() > 10)
                .collect();
            absent.extend((format != Format::Slices).then_some(name.as_str()));
            assert_holds(
                &plan.brief(task),
                &[&task.text, "## Acceptance criteria", "## Evidence"],
                &absent,
            );
        }
    }
}

#[test]
fn a_brief_has_the_context_and_its_phase_but_no_word_for_a_controller() {
    assert_holds(
        &brief(&sample(Format::Markdown), "3"),
        &[
            "Track who has borrowed",
            "One SQLite file",
            "No dependency beyond",
            "Each command is one function.",
            "- `shelf/lend.py`\n- `tests/test_lend.py`",
            "## Acceptance criteria\n\n- Lending twice fails.\n- Status: 1 on failure.\n\n## Evidence",
        ],
        &["superpowers", "Everything else reads", "Pick a way"],
    );
}

#[test]
fn what_follows_the_last_task_for_a_controller_is_not_its_text() {
    let plan = plan("## Task 1: a\nDo it.\n\n---\n\nPlan complete. Two execution options:\n");
    assert_holds(&brief(&plan, "1"), &["Do it."], &["execution options"]);
}

#[test]
fn a_table_of_the_tasks_stays_out() {
    let plan = plan(
        "## Task 1: a\n## Task 2: Paint\n## Summary\nBe brief.\n\n| Task | What |\n|-|-|\n| 2 | Paint |\n",
    );
    assert_holds(&brief(&plan, "1"), &["Be brief."], &["Paint"]);
}

#[test]
fn speckit_briefs_get_their_story_and_their_part_of_the_plan() {
    let plan = sample(Format::Speckit);
    assert_holds(
        &brief(&plan, "T003"),
        &[
            "shows a card",
            "more than five books",
            "Python 3.12",
            "takes a book home",
        ],
        &[
            "late book",
            "expire yearly",
            "local relay",
            "All gates",
            "Can run in parallel",
            "/specs/",
            "T900",
        ],
    );
    assert_holds(
        &brief(&plan, "T007"),
        &["late book", "local relay"],
        &["shows a card", "40 columns"],
    );
}

#[test]
fn kiro_briefs_get_the_criteria_that_they_cite() {
    let plan = sample(Format::Kiro);
    assert_holds(
        &brief(&plan, "1.2"),
        &[
            "I want to find a book",
            "SHALL list it",
            "SHALL say so",
            "folds letter case",
            "pure functions",
            "in memory",
        ],
        &["malformed", "貸出中", "CSV"],
    );
    assert_holds(
        &brief(&plan, "2.1"),
        &["貸出中の本を表示する"],
        &["SHALL", "in memory"],
    );
}

#[test]
fn other_formats_bring_subtasks_epics_and_stories() {
    assert_holds(
        &brief(&sample(Format::Taskmaster), "2"),
        &[
            "{\"braces\": 1.50}",
            "Lend twice.",
            "Check the card (already done)",
            "Store the loan\n",
        ],
        &["master context"],
    );
    assert_holds(
        &brief(&sample(Format::Beads), "SH-e1.1"),
        &["Books leave and come back."],
        &[],
    );
    assert_holds(
        &brief(&sample(Format::Slices), "002"),
        &["ledger gets lost", "borrow a book"],
        &["yearly report"],
    );
}

#[test]
fn template_syntax_in_a_plan_stays_text() {
    let text = "## Task 1: {{ 1 + 1 }}\n{% if x %} <b> & \"";
    assert_holds(
        &brief(&plan(text), "1"),
        &["# Task 1: {{ 1 + 1 }}\n", text],
        &[],
    );
}

#[test]
fn long_context_is_cut_to_what_concerns_the_task() {
    let filler = "Some words on it. ".repeat(100);
    let parts: String = (0..40)
        .map(|n| format!("## About Gadget{n}x\n\n{filler}\n\n"))
        .collect();
    let plan = plan(&format!(
        "# P\n\n{parts}## Constraints\n\nNo unsafe.\n\n## Task 1: Build Gadget7x\n"
    ));
    assert_holds(
        &brief(&plan, "1"),
        &["No unsafe.", "About Gadget7x"],
        &["About Gadget8x"],
    );
    assert_holds(&plan.warnings[0], &["over 32 KB"], &[]);
}

#[test]
fn the_overview_has_the_whole_text_of_open_tasks_and_is_bounded() {
    assert_holds(
        &sample(Format::Markdown).overview(),
        &[
            "Track who has borrowed",
            "Task 3: Lend a book",
            "Lending twice fails.",
            "Clear the borrower.",
            "Refuse a book",
        ],
        &["Create the schema", "superpowers"],
    );
    let long = "word ".repeat(12_000) + "The end.";
    let uneven = plan(&format!(
        "## Task 1: Long\n{long}\n## Task 2: b\nb\n## Task 3: c\nc\n"
    ))
    .overview();
    assert!(uneven.contains(&long) && uneven.matches("Task 1: Long").count() == 1);
    let many: String = (1..=2000)
        .map(|n| format!("## Task {n}: a\n{}\n", "word ".repeat(100)))
        .collect();
    let overview = plan(&many).overview();
    assert!(overview.len() < 140_000 && overview.contains("more tasks"));
}

#[test]
fn requirements_are_found_however_they_are_numbered() {
    for (cited, requirements) in [
        ("2", "## Criteria\n1. Other\n2. Wanted\n"),
        ("REQ-1", "## 1. Terms\nOther\n## Requirement 1\nWanted\n"),
        ("2.1", "## Defect\n1.1 Other\n## Expected\n2.1 Wanted\n"),
    ] {
        let mut source = source(&format!("- [ ] 1. a\n  - _Requirements: {cited}_\n"));
        source.documents.push(Document {
            path: "requirements.md".to_owned(),
            text: requirements.to_owned(),
        });
        assert_holds(
            &brief(&read(&source, &Options::default()).unwrap(), "1"),
            &["Wanted"],
            &["Other"],
        );
    }
}

#[test]
fn a_brief_has_the_headings_that_say_what_its_task_is_about() {
    let plan = plan(
        "## Phase 1: Core\n### Loans\n- [ ] T001 Add tests\n### Fines\n- [ ] T002 Add tests\n",
    );
    assert_holds(&brief(&plan, "T002"), &["Fines"], &["Loans"]);
}

#[test]
fn a_beads_issue_gets_the_text_of_a_parent_that_is_no_epic() {
    let plan = plan(
        "{\"id\":\"s-1\",\"title\":\"Loans\",\"description\":\"Two weeks each.\",\"issue_type\":\"feature\"}\n\
         {\"id\":\"s-1.1\",\"title\":\"Add the table\"}\n",
    );
    assert_holds(&brief(&plan, "s-1.1"), &["Two weeks each."], &[]);
}

#[test]
fn only_a_ticked_box_is_called_done() {
    let plan = plan("## Task 1: a\nReturn `row[x]`.\n## Task 2: b\n- [X] c\n- [ ] d\n");
    assert_holds(&brief(&plan, "1"), &[], &["ticked"]);
    assert_holds(&brief(&plan, "2"), &["ticked"], &[]);
}

#[test]
fn a_kiro_plan_that_cites_nothing_gets_the_requirements_that_concern_a_task() {
    let mut source = source("- [ ] 1.1 Write `lateFee`\n");
    source.documents.push(Document {
        path: "requirements.md".to_owned(),
        text: "## Requirement 1\nIt lists books.\n## Requirement 2\nThe lateFee is a coin.\n"
            .into(),
    });
    let plan = read(&source, &Options::default()).unwrap();
    assert_holds(&brief(&plan, "1.1"), &["is a coin"], &["lists books"]);
}
