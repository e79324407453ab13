//! Forms that no tool's template has, and that real plans take.

use subcrew_plan::Format;

use crate::{assert_holds, brief, files, plan, shape, task};

#[test]
fn a_section_below_the_last_task_is_the_plans_unless_each_task_has_one() {
    let closing = plan("## Task 1: a\n## Task 2: b\n## Dependencies\n- Task 9 of the old plan\n");
    assert_eq!(shape(&closing), "1 2<1");
    assert_eq!(task(&closing, "2").text, "## Task 2: b");
    let each = plan("## Task 1: a\n## Files\n- `a.rs`\n## Task 2: b\n## Files\n- `b.rs`\n");
    assert_eq!(task(&each, "2").files, ["b.rs"]);
}

#[test]
fn a_phase_of_another_file_is_warned_of_and_frees_no_task() {
    let plan = plan("## Task 1: a\n## Task 2: b\n**Depends on:** Phase 1\n");
    assert_eq!(shape(&plan), "1 2<1");
    assert_holds(
        &plan.warnings.concat(),
        &["p.md:3: ", "unknown phase 1"],
        &[],
    );
}

#[test]
fn a_heading_stamped_as_done_counts_where_no_box_says_otherwise() {
    let plan = plan(
        "## Task 1: a ✅ COMPLETED\n## Task 2: b - **DONE**\n- [ ] c\n\
         ## Task 3: c - NOT DONE\n## Task 4: Add the state DONE\n",
    );
    assert_eq!(shape(&plan), "1x 2<1 3<2 4<3");
}

#[test]
fn a_t_number_may_be_short_or_have_a_dash() {
    for (text, expected) in [
        ("## T1 — a\n## T2: b\n## T3 storage tiers\n", "T1 T2<T1"),
        (
            "### T-001: a\n**Depends on:** T-002\n### T-002: b\n",
            "T-001<T-002 T-002",
        ),
        ("- [ ] T-001 [P] a\n- [ ] T-002 [P] b\n", "T-001 T-002"),
    ] {
        assert_eq!(shape(&plan(text)), expected, "{text}");
    }
}

#[test]
fn tests_numbered_t1_do_not_hide_the_other_tasks() {
    let plan = plan("- [ ] 1.1 a\n- [ ] 1.2 b\n- [ ] T1 c\n- [ ] T2 d\n");
    assert_eq!(plan.tasks.len(), 4);
}

#[test]
fn an_odd_box_is_no_detail_of_the_task_above() {
    let plan = plan("- [ ] T001 a\n- [v] T002 b\n");
    assert_eq!(task(&plan, "T001").text, "- [ ] T001 a");
    assert_holds(&plan.warnings.concat(), &["p.md:2: "], &[]);
}

#[test]
fn kiros_star_may_stand_apart_from_its_box() {
    let plan = plan("- [ ] 1.1 a\n- [ ] * 1.2 b\n");
    assert!(task(&plan, "1.2").optional && !task(&plan, "1.1").optional);
}

#[test]
fn a_task_with_a_path_on_its_writers_machine_declares_no_files() {
    let plan = plan("- [ ] T001 [P] Follow docs/a.md in `/home/me/shelf/src/a.py`\n");
    assert_eq!(task(&plan, "T001").files, [""; 0]);
}

#[test]
fn a_user_story_is_found_in_any_language() {
    let spec = "## Historias\n### Historia de usuario 1 - Prestar (Prioridad: P1)\nPresto.\n\
                ### 使用者故事 2 - 歸還 (優先順序: P2)\n我還書。\n";
    let tasks = "- [ ] T001 [US1] a\n## Fase 4: 使用者故事 2 - 歸還 (優先順序: P2)\n- [ ] T002 b\n";
    let plan = files(&[("tasks.md", tasks), ("spec.md", spec)]);
    assert_holds(&brief(&plan, "T001"), &["Presto."], &["我還書。"]);
    assert_holds(&brief(&plan, "T002"), &["我還書。"], &["Presto."]);
}

#[test]
fn each_slice_gets_the_prd_that_it_names() {
    let prd = |what| format!("# P\n## Solution\nAll {what}.\n## User Stories\n1. I want {what}.\n");
    let slice = |prd| format!("## Parent\n`issues/{prd}`\n## User stories addressed\n- 1\n");
    let plan = files(&[
        ("001-a.md", &slice("prd.md")),
        ("002-b.md", &slice("prd-fines.md")),
        ("prd-fines.md", &prd("fines")),
        ("prd.md", &prd("loans")),
    ]);
    let (loans, fines) = (["All loans", "want loans"], ["All fines", "want fines"]);
    assert_holds(&brief(&plan, "001"), &loans, &fines);
    assert_holds(&brief(&plan, "002"), &fines, &loans);
}

#[test]
fn a_slices_status_and_blockers_may_be_in_a_quote() {
    let plan = files(&[
        ("001-a.md", "> **Status: CLOSED — last May.**\n"),
        ("002-b.md", "> **Blocked by:** 003\n"),
        ("003-c.md", "## Blocked by\nNone\n"),
    ]);
    assert_eq!(shape(&plan), "001x 002<003 003");
}

#[test]
fn of_two_versions_of_a_bead_the_newer_counts() {
    let plan = plan(
        r#"{"id":"a","title":"A","status":"closed","updated_at":"2025-02-01T00:00:00Z"}
{"id":"a","title":"A","status":"open","updated_at":"2025-01-01T00:00:00Z"}"#,
    );
    assert_eq!((plan.format, &*shape(&plan)), (Format::Beads, "ax"));
    assert_holds(&plan.warnings.concat(), &["p.md:1: ", "repeated"], &[]);
}

#[test]
fn a_beads_blocker_that_is_no_task_is_warned_of() {
    let plan = plan(
        r#"{"id":"g","title":"G","status":"open","issue_type":"gate"}
{"id":"a","title":"A","dependencies":[{"depends_on_id":"g","type":"blocks"}]}
{"id":"e","title":"E","issue_type":"epic","dependencies":[{"depends_on_id":"z","type":"blocks"}]}"#,
    );
    let said = ["p.md:2: the blocker g", "p.md:3: the blocker z"];
    assert_holds(&plan.warnings.concat(), &said, &[]);
}

#[test]
fn a_designs_stack_reaches_every_brief_from_any_depth() {
    let design = "# Design\n## Architecture\n### Technology Stack\nSQLite.\n### Fines\nDaily.\n";
    let plan = files(&[("tasks.md", "- [ ] 1.1 Lend\n"), ("design.md", design)]);
    assert_holds(&brief(&plan, "1.1"), &["SQLite."], &["Daily."]);
}

#[test]
fn a_plain_number_is_a_task_beside_a_verb_of_dependence() {
    for (text, expected) in [
        ("- [ ] 1.1 a (depends on 1.2)\n- [ ] 1.2 b\n", "1.1<1.2 1.2"),
        ("- [ ] a, blocked by #2\n- [ ] b\n", "1<2 2"),
        ("- [ ] a (after 2-3)\n- [ ] b\n- [ ] c\n", "1<3 2 3<2"),
        (
            "- [ ] 1.1 a\n- [ ] 1.2 b\n# Order\n- 1.1 depends on 1.2\n",
            "1.1<1.2 1.2",
        ),
        ("- [ ] a depends on 2 services\n- [ ] b\n", "1 2<1"),
        (
            "- [ ] a\n- [ ] b\n# Order\nStep 1 depends on Task 2\n",
            "1 2<1",
        ),
    ] {
        assert_eq!(shape(&plan(text)), expected, "{text}");
    }
    let unknown = plan("- [ ] a (depends on 9)\n").warnings.concat();
    assert_holds(&unknown, &["p.md:1: ", "unknown task 9"], &[]);
}

#[test]
fn a_table_of_tasks_may_state_their_dependencies() {
    let table = |of| {
        format!(
            "| {of} | Title | Depends on |\n|-|-|-|\n| 1 | a | 2 |\n| 2 | b | — |\n\n\
             ## Task 1: a\n## Task 2: b\n"
        )
    };
    assert_eq!(shape(&plan(&table("Task"))), "1<2 2");
    assert_eq!(shape(&plan(&table("Phase"))), "1 2<1");
}
