//! Readings that are in doubt, and documents that an agent converts.

use subcrew_plan::conversion::complete;

use super::*;

#[test]
fn a_doubtful_reading_says_why_until_its_format_is_given() {
    let essay = format!(
        "# Design\n\n{}\n\n- [ ] Ask legal\n",
        "Some thoughts. ".repeat(60)
    );
    for (text, why) in [
        (
            "- [ ] a\n\n## Also\n- b\n- c\n",
            "p.md:4: this list has no checkboxes",
        ),
        (&*essay, "p.md:5: 98% of the text lies outside"),
        (
            "Build it.\n\n## Acceptance criteria\n- [ ] It compiles\n",
            "p.md:4: checkboxes under a heading of criteria",
        ),
        (
            "## Steps\n1. Add a\n2. Add b\n\n## More\n- [ ] Add c\n",
            "p.md:2: this list has no checkboxes",
        ),
        (
            "## Task 1: a\n\n## Cleanup\n- [ ] b\n- [ ] c\n",
            "p.md:4: this list of checkboxes is in no task",
        ),
        (
            "## Phase 1: A\n### Task 1: a\n## Phase 2: B\nDo b.\n",
            "p.md:3: this heading has work under it",
        ),
        (
            "## Step 1: a\n**Step 2: b**\n## Step 3: c\n",
            "p.md:3: the number before this one",
        ),
        (
            "## Part 1: History\na\n## Part 2: Outlook\nb\n",
            "p.md:1: headings such as this one",
        ),
        (
            "**Status:** shipped\n## Step 1: a\n## Step 2: b\n",
            "p.md:1: the plan's status says",
        ),
        (
            r#"{"tasks": [{"id": 1, "what": "Lend"}]}"#,
            "may not be Task Master's",
        ),
    ] {
        let plan = plan(text);
        assert_holds(
            &plan.doubt().expect(text),
            &[why, &format!("--format {}", plan.format)],
            &[],
        );
        assert!(plan.warnings.starts_with(&plan.doubts));
        let format = Some(plan.format);
        let confirmed = read(
            &source(text),
            &Options {
                format,
                ..Options::default()
            },
        )
        .unwrap();
        assert_eq!((confirmed.doubt(), shape(&confirmed)), (None, shape(&plan)));
    }
    for format in Format::ALL {
        assert_eq!(sample(format).doubt(), None);
    }
}

#[test]
fn the_refusal_of_an_unknown_format_points_to_the_planner() {
    for text in ["Dear all, we need loans.", r#"{"work": []}"#] {
        assert_holds(
            error(text).hint().unwrap(),
            &["plan convert --with-agent"],
            &[],
        );
    }
}

#[test]
fn a_conversion_copies_lines_and_may_lose_none() {
    let document =
        "We need loans.\r\n\r\n## First\r\n1. Do not lend a book twice\r\n借书要登记\r\n";
    let text = complete(
        document,
        "# Loans\n{{line 1}}\n### Task 1: Lend\n{{lines 3-5}}",
    )
    .unwrap();
    let converted = plan(&text);
    assert_holds(
        &converted.tasks[0].text,
        &["**First**", "not lend a book twice"],
        &["<!--"],
    );
    assert_holds(
        &converted.doubt().unwrap(),
        &["no person has approved"],
        &[],
    );
    assert_eq!(plan(text.split_once('\n').unwrap().1).doubt(), None);

    let typed = "We need\nloans.\n### Task 1: First\n- Do **not** lend a book twice. 借书要登记";
    complete(document, typed).unwrap();
    for (careless, fault) in [
        (typed.replace("**not** ", ""), "4| 1. Do not lend"),
        (typed.replace("登记", ""), "5| 借书"),
        ("{{lines 3-99}}".into(), "has no {{lines 3-99}}"),
    ] {
        assert_holds(&complete(document, &careless).unwrap_err(), &[fault], &[]);
    }
}

#[test]
fn a_conversion_may_lose_no_tick_and_turn_no_comparison() {
    let document = "- [x] Add the schema\n- [ ] Refuse if count != 0\n";
    let with = |first: &str, second: &str| {
        complete(
            document,
            &format!("## Task 1: {first}\n## Task 2: {second}"),
        )
    };
    let second = "Refuse if count != 0";
    with("Schema\n{{line 1}}", second).unwrap();
    with("Add the schema\n**Status:** done", second).unwrap();
    assert_holds(
        &with("Add the schema", second).unwrap_err(),
        &["1| - [x]"],
        &[],
    );
    let turned = with("Schema\n{{line 1}}", "Refuse if count == 0");
    assert_holds(&turned.unwrap_err(), &["2| - [ ]"], &[]);
}

#[test]
fn commonmark_says_what_is_code_and_what_is_a_heading() {
    let text = "## Task 1: a\n\nIt prints:\n\n    depends on Task 9\n\n> ```\n> Status: done\n> ```\n\n\
                <details>\n## Task 2: b\n</details>\n\nTask 3: c\n---\n";
    let plan = plan(text);
    assert_eq!((&*shape(&plan), plan.warnings.len()), ("1 2<1 3<2", 0));
}
