//! The Markdown plan: its headings, fences and fields.

use super::*;

#[test]
fn reads_tasks_phases_and_fields() {
    let plan = sample(Format::Markdown);
    assert_eq!(plan.title, "Shelf: a lending library");
    assert_eq!(shape(&plan), "1x 2<1 3<1 4 5<2,3,4");
    assert_eq!(task(&plan, "1").risks, ["migration"]);
    assert_eq!(task(&plan, "2").phase.as_deref(), Some("Chunk 1: Storage"));
    assert_eq!(
        task(&plan, "3").files,
        ["shelf/lend.py", "tests/test_lend.py"]
    );
    assert!(task(&plan, "4").research && !task(&plan, "3").research);
    assert!(plan.warnings.is_empty());
}

#[test]
fn a_task_keeps_its_nested_fences_byte_for_byte() {
    let text = &sample_source(Format::Markdown).documents[0].text;
    let own = &text[text.find("### Task 2").unwrap()..text.find("\n\n---\n\n## Chunk 2").unwrap()];
    assert_eq!(task(&sample(Format::Markdown), "2").text, own);
}

#[test]
fn code_and_comments_hold_no_tasks() {
    for hidden in [
        "```\n## Task 9: x\n```",
        "~~~\n```\n## Task 9: x\n~~~",
        "````md\n```\n## Task 9: x\n````",
        "```markdown\n## Task 9: x\n```sh\nls\n```",
        "- ```sh\n  ## Task 9: x\n  ```",
        "<!--\n## Task 9: x\n-->",
        "    ## Task 9: x",
        "```md\ntext\n\n```\nmore",
    ] {
        let plan = plan(&format!(
            "## Task 1: a\n\n{hidden}\n\n## Task 2: b\n\n```\nls\n```\n"
        ));
        assert_eq!(shape(&plan), "1 2<1", "{hidden}");
    }
}

#[test]
fn a_fence_that_is_never_closed_swallows_no_task() {
    for rest in ["", "```py\ny\n```\n"] {
        let plan = plan(&format!("## Task 1: a\n```py\nx\n## Task 2: b\n{rest}"));
        assert_eq!(shape(&plan), "1 2<1");
        assert_holds(&plan.warnings[0], &["p.md:2: nothing closes"], &[]);
    }
}

#[test]
fn headings_as_people_write_them() {
    for (heading, key) in [
        ("# Task 1: Go", "1"),
        ("###### TASK 4.10 — Go", "4.10"),
        ("## task 2b. Go ##", "2b"),
        ("### **Task 3: Go**", "3"),
        ("###Task #7 - Go", "7"),
        ("### Task AUTH-1: Go", "AUTH-1"),
        ("### Task B: Go", "B"),
        ("### 任务 1：Go", "1"),
        ("Task 1: Go\n---", "1"),
    ] {
        let plan = plan(&format!("{heading}\n\nText.\n\n## Task Summary\n"));
        assert_eq!(
            (shape(&plan).as_str(), plan.tasks[0].title.as_str()),
            (key, "Go"),
            "{heading}"
        );
    }
}

#[test]
fn a_heading_that_only_groups_tasks_is_none() {
    let plan = plan(
        "## Task 1: a\n### Task 1.1: b\n### Task 1.2: c\nDepends on: none\n\
         ## Task 2: d\nDepends on: Task 1\n### Task 2.1: e\nDepends on: none\n",
    );
    assert_eq!(shape(&plan), "1.1 1.2 2.1<1.1,1.2");
}

#[test]
fn files_are_clean_paths() {
    for (entry, files) in [
        (
            "Modify: `./src/a.py:14-15` (near `b.py`)",
            &["src/a.py"][..],
        ),
        ("Move: `a/x.ts` → `b/x.ts`", &["a/x.ts", "b/x.ts"]),
        (
            "Create: `/app/(shop)/[id]/page.tsx` — uses `c.ts`",
            &["app/(shop)/[id]/page.tsx"],
        ),
        (
            "Create: src\\win.cs, docs/, src/**/*.rs",
            &["src/win.cs", "docs/", "src/**/*.rs"],
        ),
        ("Create: `docs/My Notes.md`", &["docs/My Notes.md"]),
        ("Test: `tests/t.py::test_a`", &["tests/t.py"]),
        ("Test: `node --test tests/a.mjs`", &[]),
        ("Read: `src/a.py`", &[]),
        ("None (verification only)", &[]),
    ] {
        let plan = plan(&format!(
            "### Task 1: a\n**Files:**\n- {entry}\n\n- [ ] Edit `z.py`\n"
        ));
        assert_eq!(plan.tasks[0].files, files, "{entry}");
        assert_eq!(plan.warnings, [""; 0], "{entry}");
    }
    for entry in ["`../up.py`", "`/etc/hosts`", "`~/x`", "the sync service"] {
        let plan = plan(&format!("### Task 1: a\n**Files:**\n- Modify: {entry}\n"));
        assert!(plan.tasks[0].files.is_empty());
        assert_holds(
            &plan.warnings[0],
            &["p.md:3: this entry names no path"],
            &[],
        );
    }
}

#[test]
fn a_bad_plan_is_refused_with_its_line() {
    for (text, message) in [
        (
            "# Notes\n\nNothing to do.\n",
            "p.md:1: the plan has no tasks",
        ),
        ("", "p.md:1: the plan has no tasks"),
        (
            "## Task 1: a\n## Task 2: b\nDepends on: Task 1, Task one\n",
            "p.md:3: a dependency names the unknown task one",
        ),
        (
            "## Task 1: a\n## Task 1: b\n",
            "p.md:2: task 1 is repeated; the first is at p.md:1",
        ),
        (
            "## Task 4.1: a\n**Depends on:** Task 4.10\n",
            "p.md:2: a dependency names the unknown task 4.10",
        ),
        (
            "## Task 1: a\n**Depends on:** Task 1\n",
            "p.md:2: the dependencies form a cycle: task 1 -> task 1",
        ),
        (
            "## Task 1: a\n**Depends on:** Task 2\n## Task 2: b\n**Depends on:** Task 1\n",
            "p.md:2: the dependencies form a cycle: task 1 -> task 2 -> task 1",
        ),
        (
            "## Task 1: a\n\n**Risk:** auth, high\n",
            "p.md:3: \"high\" is not a risk class",
        ),
    ] {
        let error = error(text);
        assert_eq!(error.to_string(), message);
        assert!(error.hint().is_some());
    }
}

#[test]
fn a_plan_wrapped_in_a_fence_is_still_a_plan() {
    let text = &sample_source(Format::Markdown).documents[0].text;
    assert_eq!(
        shape(&plan(&format!("````markdown\n{text}````\n"))),
        shape(&plan(text))
    );
    let task = "## Task 1: a\n```sh\nls\n```";
    assert_eq!(plan(&format!("```md\n{task}\n```")).tasks[0].text, task);
    assert_eq!(
        shape(&plan(&format!("```md\n## Task 9: x\n```\n{task}"))),
        "1"
    );
}

#[test]
fn a_status_counts_with_a_remark_and_is_never_passed_over() {
    for (line, expected, warned) in [
        ("**Status:** ✅ Done (last week)", "1x", false),
        ("**Status:** Deferred — no budget", "1-", false),
        ("**Status:** Not started", "1", false),
        ("**Status:** done when it builds", "1-", true),
        ("- Status: complete", "1", true),
    ] {
        let plan = plan(&format!("## Task 1: a\n{line}\n"));
        let read = (shape(&plan), !plan.warnings.is_empty());
        assert_eq!(read, (expected.to_owned(), warned), "{line}");
    }
}

#[test]
fn a_list_of_files_may_take_other_shapes() {
    for list in [
        "**Files:** `a.py`\n- Test: `b.py`\n- Do not touch `c.py`",
        "**Files to create/modify:**\n- `a.py`\n- `b.py`",
        "**Files:**\n| File | Change |\n|---|---|\n| `a.py` | new |\n| `b.py` | new |",
    ] {
        let plan = plan(&format!("## Task 1: a\n{list}\n"));
        assert_eq!(plan.tasks[0].files, ["a.py", "b.py"], "{list}");
    }
}
