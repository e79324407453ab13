//! A plan that is written as Markdown reads back the same.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::json;

use super::*;

#[track_caller]
pub fn assert_reads_back(before: &Plan) {
    let after = plan(&before.to_markdown());
    assert_eq!(
        (after.format, &after.title, shape(&after)),
        (Format::Markdown, &before.title, shape(before))
    );
    for (old, new) in before.tasks.iter().zip(&after.tasks) {
        assert_eq!(
            (&old.text, &old.phase, old.optional),
            (&new.text, &new.phase, new.optional)
        );
        assert_eq!(before.brief(old), after.brief(new));
    }
    assert_eq!(before.overview(), after.overview());
}

#[test]
fn every_sample_reads_back_the_same() {
    for format in Format::ALL {
        assert_reads_back(&sample(format));
        let only = vec![sample(format).tasks[2].key.clone()];
        assert_reads_back(
            &read(
                &sample_source(format),
                &Options {
                    only,
                    ..Options::default()
                },
            )
            .unwrap(),
        );
    }
}

#[test]
fn words_added_to_a_converted_task_reach_its_brief() {
    let converted = sample(Format::Checklist).to_markdown();
    assert_holds(
        &brief(&plan(&format!("{converted}\nUse mdoc.\n")), "4"),
        &["Write a manual page\nUse mdoc."],
        &[],
    );
}

/// Text that is full of what the Markdown plan would take for its own.
fn words() -> impl Strategy<Value = String> {
    let pieces = vec![
        "plain",
        "名前",
        " ",
        "\n",
        "\n\n",
        "```",
        "```sh",
        "#",
        "### Task 9: x",
        "## Phase 3",
        "**",
        "`",
        "---",
        "**Depends on:** Task 9",
        "**Risk:** odd",
        "Files: a/b.py",
        "- [x] step",
        "<!--",
        "-->",
        "\n<!-- end text -->\n",
        "depends on Task 2",
        "(P)",
    ];
    vec(select(pieces), 0..8).prop_map(|pieces| pieces.concat())
}

/// A task of any format. It may wait for the task that `pick` chooses among those before it.
fn write(
    format: Format,
    at: usize,
    (title, body, done, pick): &(String, String, bool, usize),
) -> String {
    let (n, on) = (at + 1, pick.checked_rem(at).map(|on| on + 1));
    let (tick, status) = if *done {
        ('x', "closed")
    } else {
        (' ', "open")
    };
    let (line, details) = (title.replace('\n', " "), body.replace('\n', "\n    "));
    let phase = if pick % 3 == 0 {
        format!("## {line}\n\nAbout part {n}.\n\n")
    } else {
        String::new()
    };
    match format {
        Format::Markdown => format!("{phase}### Task {n}: {line}\n- [{tick}] a\n{body}\n"),
        Format::Speckit => {
            format!("{phase}- [{tick}] T00{n} [P] a{pick}.py {line}\n    {details}\n")
        }
        Format::Phases => format!("## Step {n}: {line}\n- [{tick}] a\n{body}\n"),
 Format::Gsd => format!("---\ndepends_on: {}\n---\n<objective>\n{title}\n</objective>\n{body}", json!(on)),
 Format::Backlog => format!("---\ntitle: {}\nstatus: {status}\ndependencies: {}\n---\n{body}", json!(title), json!(on)),
 Format::Cursor => format!("- {}", json!({"id": n, "content": format!("a {title}"), "status": status, "dependencies": on})),
 Format::Ralph => json!({"id": n, "title": format!("a {title}"), "notes": body, "passes": done, "dependsOn": on}).to_string(),
 Format::Kiro | Format::Openspec => format!("{phase}- [{tick}] 1.{n} a {line}\n    {details}\n"),
        Format::Checklist => format!("{phase}- [{tick}] a {line}\n    {details}\n"),
        Format::Slices => format!(
            "# {line}\n{body}\n## Blocked by\n{}\n",
            on.map_or("None".to_owned(), |on| format!("#{on}"))
        ),
        Format::Taskmaster => {
            json!({"id": n, "title": title, "details": body, "status": status, "dependencies": on})
                .to_string()
        }
        Format::Beads => {
            let on = on.map(|on| json!({"depends_on_id": format!("b-{on}"), "type": "blocks"}));
            json!({"id": format!("b-{n}"), "title": title, "acceptance_criteria": body, "status": status, "dependencies": on}).to_string()
        }
    }
}

/// Plans that random words spoil are drawn again, so each format gets all its cases.
#[test]
fn any_plan_reads_back_the_same() {
    for format in Format::ALL {
        let config = Config {
            cases: 60,
            max_global_rejects: 60,
            rng_seed: RngSeed::Fixed(11),
            failure_persistence: None,
            ..Config::default()
        };
        let tasks = vec((words(), words(), any::<bool>(), 0..6usize), 1..7);
        proptest!(config, |(tasks in tasks, narrow in any::<bool>())| {
            let texts = tasks.iter().enumerate().map(|(at, task)| write(format, at, task));
            let source = assemble(format, texts.collect());
            let mut options = Options { format: Some(format), ..Options::default() };
            let whole = read(&source, &options);
            prop_assume!(whole.is_ok());
            options.only.extend(whole.unwrap().tasks.pop().filter(|_| narrow).map(|task| task.key));
            assert_reads_back(&read(&source, &options).unwrap());
        });
    }
}

fn assemble(format: Format, tasks: Vec<String>) -> Source {
    let slice = |(n, text)| Document {
        path: match format {
            Format::Gsd => format!("01-0{n}-PLAN.md"),
            Format::Backlog => format!("task-{n} - a.md"),
            _ => format!("00{n}-a.md"),
        },
        text,
    };
    match format {
        Format::Slices | Format::Gsd | Format::Backlog => Source {
            documents: (1..).zip(tasks).map(slice).collect(),
        },
        Format::Cursor => source(&format!("---\ntodos:\n{}\n---\n", tasks.join("\n"))),
        Format::Taskmaster | Format::Ralph => {
            source(&format!("{{\"tasks\": [{}]}}", tasks.join(",")))
        }
        _ => source(&tasks.join("\n")),
    }
}

#[test]
fn a_title_that_is_cut_at_emphasis_reads_back_the_same() {
    for padding in 0..7 {
        let title = "w".repeat(padding + 1) + &"**abc**".repeat(300);
        let first = crate::plan(&format!(r#"{{"tasks":[{{"id":1,"title":"{title}"}}]}}"#));
        let again = crate::plan(&first.to_markdown());
        assert_eq!(first.tasks[0].title, again.tasks[0].title);
    }
}
