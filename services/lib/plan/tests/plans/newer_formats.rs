//! Plans of phases, and those of OpenSpec, GSD, Cursor, ralph and Backlog.md.

use std::fs;

use super::*;

#[test]
fn each_sample_gives_its_tasks_order_and_states() {
    for (format, title, expected) in [
        (Format::Phases, "Shelf: loans", "1x 2<1 3<2"),
        (
            Format::Openspec,
            "Lend books",
            "1.1x 1.2<1.1 2.1<1.2 2.2<2.1",
        ),
        (
            Format::Gsd,
            "Phase 02: loans",
            "02-01x 02-02 02-03<02-01 02-04<02-02,02-03",
        ),
        (
            Format::Cursor,
            "Lend books",
            "schemax lend<schema fines-<lend docs<lend",
        ),
        (
            Format::Ralph,
            "Shelf",
            "US-001x US-002<US-001 US-003<US-002",
        ),
        (
            Format::Backlog,
            "Shelf",
            "SH-1x SH-2<SH-2.1 SH-2.1<SH-1 SH-3x SH-10<SH-2",
        ),
    ] {
        let plan = sample(format);
        assert_eq!(
            (plan.format, &*plan.title, &*shape(&plan)),
            (format, title, expected)
        );
        assert_eq!(plan.warnings, [""; 0]);
    }
}

#[test]
fn a_plan_without_a_title_of_its_own_takes_one_from_what_lies_beside_it() {
    let tasks = ("tasks.md", "## 1. Loans\n- [ ] 1.1 Add the table\n");
    for proposal in [
        "## Change: Lend books\n\n## Why\nMembers ask.\n",
        "## Why\nMembers ask.\n\n## What Changes\n\n- Lend books\n- Charge fines\n",
    ] {
        assert_eq!(
            files(&[tasks, ("proposal.md", proposal)]).title,
            "Lend books"
        );
    }
    let plan = "<objective>\nDo it.\n</objective>\n<tasks>\n</tasks>\n";
    let phases = [
        ("01-books/01-01-PLAN.md", plan),
        ("02-loans/02-01-PLAN.md", plan),
        ("PROJECT.md", "# Shelf\n"),
    ];
    assert_eq!(files(&phases).title, "Shelf");
}

#[test]
fn each_brief_has_its_own_part_of_the_plan() {
    let cases: [(_, _, &[_], &[_]); 8] = [
        (
            Format::Phases,
            "2",
            &[
                "Reservations",
                "- `src/lend.py`",
                "criteria\n\n#### Automated",
                "are for a person",
            ],
            &["give_back"],
        ),
        (
            Format::Openspec,
            "1.2",
            &[
                "keep asking",
                "No reservations",
                "row lock",
                "time (ADDED)",
                "who has it",
            ],
            &["ten cents", "UTC"],
        ),
        (
            Format::Openspec,
            "2.1",
            &["fines (MODIFIED)", "on the receipt", "UTC"],
            &["one borrower"],
        ),
        (
            Format::Gsd,
            "02-03",
            &[
                "03: Write the lend module\n",
                "21 days",
                "- `src/lend.py`",
                "db\\.lend",
                "criteria\n\n- The lend tests",
            ],
            &["execute-plan", "SUMMARY", "fines"],
        ),
        (
            Format::Cursor,
            "lend",
            &["Loans: lend books", "21 days", "that is out, as in #12"],
            &["Charge fines"],
        ),
        (
            Format::Cursor,
            "docs",
            &["Describe it\nnote: in two lines"],
            &[],
        ),
        (
            Format::Ralph,
            "US-002",
            &[
                "Let members",
                "**Technical notes:**\nTake a row lock.",
                "criteria\n\n- A lent book",
            ],
            &["ralph/", "Fines"],
        ),
        (
            Format::Backlog,
            "SH-2.1",
            &[
                "Part of: Loans",
                "About Lend.",
                "criteria\n\n- [ ] #1 Lend works",
            ],
            &["<!--", "@someone", "Fines"],
        ),
    ];
    for (format, key, present, absent) in cases {
        assert_holds(&brief(&sample(format), key), present, absent);
    }
}

#[test]
fn headings_of_phases_and_steps_are_tasks_unless_checkboxes_are_the_work() {
    for (text, format, expected) in [
        (
            "## Step 1: Mark it as DONE\n## Step 2: Show a ✅ on rows\n## Step 3: Width (fixed)\n## Step 4: A — Done\n",
            Format::Phases,
            "1 2<1 3<2 4x<3",
        ),
        (
            "## Context\nx\n### Step 1: A\na\n### Step 2 — B\nb\n## Verification\n### Step 1: Run it\n",
            Format::Phases,
            "1 2<1",
        ),
        (
            "## Phase 1: A ✅\na\n## Phase 2: B (deferred)\nb\n## Phase 3: Review\nc\n",
            Format::Phases,
            "1x 2-<1 3<2",
        ),
        (
            "- [x] Phase 1: A\n- [ ] Phase 2: B\n\n## Phase 1: A\na\n## Phase 2: B\nb\n",
            Format::Phases,
            "1x 2<1",
        ),
        (
            "## Phase 1: A\n### Step 1: a\na\n### Step 2: b\nb\n## Phase 2: B\nc\n",
            Format::Phases,
            "1.1 1.2<1.1 2<1.2",
        ),
        (
            "## Phase 1: A\n### Step 1: a\na\n### Success criteria\n- [ ] ok\n## Phase 2: B\nc\n",
            Format::Phases,
            "1 2<1",
        ),
        (
            "# Phase 4: Search\n## Steps\n### 1. A\na\n### 2. B\nb\n",
            Format::Phases,
            "1 2<1",
        ),
        (
            "## Phase 1: A\n- [ ] a\n- [ ] b\n## Phase 2: B\n- [ ] c\n",
            Format::Checklist,
            "1 2<1 3<2",
        ),
    ] {
        let plan = plan(text);
        assert_eq!((plan.format, &*shape(&plan)), (format, expected), "{text}");
        assert_eq!(plan.doubts, [""; 0], "{text}");
    }
}

#[test]
fn a_phase_with_only_manual_checks_left_goes_to_a_person() {
    let plan = plan(
        "## Phase 1: A\n#### Automated Verification:\n- [x] a\n#### Manual Verification:\n- [ ] b\n",
    );
    assert!(plan.tasks[0].manual && plan.tasks[0].is_open());
}

#[test]
fn a_cursor_plan_without_todos_in_front_matter_is_read_too() {
    assert_eq!(
        shape(&plan(
            "---\nname: A\ntodos: []\n---\n# A\n\n## Approach\nBuild it.\n"
        )),
        "1"
    );
    let mut older = source("# A\n\n- [ ] not this\n\n### To-dos\n\n- [x] a\n- [ ] b\n");
    older.documents[0].path = "a-1f.plan.md".into();
    assert_eq!(shape(&read(&older, &Options::default()).unwrap()), "1x 2<1");
}

#[test]
fn broken_front_matter_is_refused_with_its_line() {
    let broken = error("---\nname: A\ntodos:\n  - id: a\n   content: [b\n---\n");
    assert_holds(
        &broken.to_string(),
        &["p.md:5: the front matter is not valid YAML"],
        &[],
    );
    for (text, cause) in [
        ("", "is empty"),
        (
            "Notes\n\n---\nid: task-1\nstatus: Done\n---\n",
            "does not start the file",
        ),
    ] {
        let mut backlog = sample_source(Format::Backlog);
        backlog.documents[1].text = text.into();
        assert_holds(
            &read(&backlog, &Options::default()).unwrap_err().to_string(),
            &[cause],
            &[],
        );
    }
    let deep = error(&format!("---\ntodos: {}\n---\n", "[".repeat(100_000)));
    assert_holds(&deep.to_string(), &["nest too deeply"], &[]);
}

#[test]
fn a_part_of_a_folder_is_read_with_what_lies_around_it() {
    let at = |path: &str| read(&load(&samples().join(path)).unwrap(), &Options::default()).unwrap();
    let tasks = at("backlog/tasks");
    assert_eq!(
        (&*shape(&tasks), tasks.warnings.len()),
        ("SH-2<SH-2.1 SH-2.1 SH-3x SH-10<SH-2", 0)
    );
    let one = at("backlog/tasks/sh-10 - Fines.md");
    assert_eq!(shape(&one), "SH-10");
    assert_holds(&one.warnings[0], &["unknown task SH-2"], &[]);
    assert_eq!(shape(&at("gsd/02-01-PLAN.md")), "02-01x");
    assert_eq!(at("gsd/02-03-PLAN.md").warnings, [""; 0]);
}

#[test]
fn a_companion_that_is_not_utf8_is_read_with_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("tasks.md"), "- [ ] T001 [US1] Lend\n").unwrap();
    fs::write(
        folder.path().join("spec.md"),
        b"## User Story 1\n\nA caf\xe9 lends books.\n",
    )
    .unwrap();
    let plan = read(&load(folder.path()).unwrap(), &Options::default()).unwrap();
    assert_holds(&plan.warnings.concat(), &["spec.md:3: some bytes"], &[]);
    assert_holds(&brief(&plan, "T001"), &["lends books"], &[]);
}

#[test]
fn a_named_spec_is_followed_but_not_out_of_the_repository() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("project");
    for inner in [".git", "docs/plans", "docs/specs"] {
        fs::create_dir_all(root.join(inner)).unwrap();
    }
    let spec =
        "# Loans\n## Goals\nOne ledger.\n## Locking\n`lend_book` locks.\n## Fines\nTen cents.\n";
    fs::write(root.join("docs/specs/001-loans.md"), spec).unwrap();
    fs::write(folder.path().join("private.md"), "## Goals\nPrivate.\n").unwrap();
    std::os::unix::fs::symlink(folder.path().join("private.md"), root.join("link.md")).unwrap();
    let path = root.join("docs/plans/001-plan.md");
    let with = |named: &str| {
        fs::write(
            &path,
            format!("# P\n**Spec:** {named}\n\n### Task 1: Write lend_book\n"),
        )
        .unwrap();
        read(&load(&path).unwrap(), &Options::default()).unwrap()
    };
    for named in [
        "`docs/specs/001-loans.md` first",
        "[it](../specs/001-loans.md)",
        "001-loans.md",
    ] {
        let plan = with(named);
        assert_holds(
            &brief(&plan, "1"),
            &["One ledger.", "`lend_book` locks."],
            &["Ten cents"],
        );
        round_trip::assert_reads_back(&plan);
    }
    for named in ["../private.md", "link.md", "missing.md"] {
        let plan = with(named);
        assert_holds(&plan.warnings.concat(), &["is not found"], &[]);
        assert_holds(&brief(&plan, "1"), &[], &["Private"]);
    }
}
