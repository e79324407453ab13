//! Reads a generated plan of each format, at 2,000 and 20,000 tasks, and compiles every brief.
//!
//! `cargo run --release -p subcrew-plan --example bench`
//!
//! Each measurement is a process of its own, and the best of three. It reports processor time,
//! which a busy machine distorts least, and peak resident memory, both from Linux's `/proc`.

use std::{env, error::Error, fs, process::Command};

use subcrew_plan::{Document, Format, Options, Source, read};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Task `n`: every fifth is done, and each waits for the two at `n - 3` and `n / 2`, where the
/// format says so.
fn task(format: Format, n: usize) -> String {
    let body = format!("Make Widget{n} keep its promise, and test it. ").repeat(16);
    let on = [n.saturating_sub(3), n / 2]
        .into_iter()
        .filter(|&on| on > 0);
    let list = |item: fn(usize) -> String| on.clone().map(item).collect::<Vec<_>>().join(", ");
    let (tick, status) = if n.is_multiple_of(5) {
        ('x', "closed")
    } else {
        (' ', "open")
    };
    let (group, first) = ((n - 1) / 10 + 1, n % 10 == 1);
    let phase = if first {
        format!("\n## Phase {group}\n\nPart {group}.\n\n")
    } else {
        String::new()
    };
    let or_none = |list: String| {
        if list.is_empty() {
            "none".to_owned()
        } else {
            list
        }
    };
    match format {
        Format::Markdown => format!(
            "{phase}### Task {n}: Widget\n**Files:**\n- Create: `src/w{n}.rs`\n\n**Depends on:** {}\n\n- [{tick}] {body}\n\n```sh\nmake\n```\n\n",
            or_none(list(|on| format!("Task {on}")))
        ),
        Format::Speckit => {
            format!("{phase}- [{tick}] T{n:03} [P] [US{group}] Write src/w{n}.rs\n  - {body}\n")
        }
        Format::Kiro => format!(
            "{}  - [{tick}] {group}.{n} Widget\n    - {body}\n    - _Requirements: {group}.1_\n",
            if first {
                format!("- [ ] {group}. Part\n")
            } else {
                String::new()
            }
        ),
        Format::Taskmaster => format!(
            "{}{{\"id\":{n},\"title\":\"Widget\",\"details\":\"{body}\",\"status\":\"{status}\",\"dependencies\":[{}]}}\n",
            if n > 1 { "," } else { "" },
            list(|on| on.to_string())
        ),
        Format::Beads => format!(
            "{{\"id\":\"w-{n}\",\"title\":\"Widget\",\"description\":\"{body}\",\"status\":\"{status}\",\"dependencies\":[{}]}}\n",
            list(|on| format!("{{\"depends_on_id\":\"w-{on}\",\"type\":\"blocks\"}}"))
        ),
        Format::Slices => format!(
            "# Widget\n\n## What to build\n\n{body}\n\n## Blocked by\n\n- {}\n",
            or_none(list(|on| format!("`issues/{on:03}-widget.md`")))
        ),
        Format::Phases => format!(
            "## Phase {n}: Widget\n\n{body}\n\n### Success Criteria\n\n- [{tick}] It works\n\n"
        ),
        Format::Openspec => format!("{phase}- [{tick}] {group}.{n} Widget\n  - {body}\n"),
        Format::Gsd => format!(
            "---\ndepends_on: [{}]\nfiles_modified: [src/w{n}.rs]\n---\n<objective>\nWidget. {body}\n</objective>\n",
            list(|on| format!("01-{on:02}"))
        ),
        Format::Cursor => format!(
            "  - id: w-{n}\n    content: {body}\n    status: {status}\n    dependencies: [{}]\n",
            list(|on| format!("w-{on}"))
        ),
        Format::Ralph => format!(
            "{}{{\"id\":\"US-{n}\",\"title\":\"Widget\",\"description\":\"{body}\",\"priority\":{n},\"passes\":{}}}\n",
            if n > 1 { "," } else { "" },
            tick == 'x'
        ),
        Format::Backlog => format!(
            "---\nid: task-{n}\ntitle: Widget\nstatus: {status}\ndependencies: [{}]\n---\n## Description\n\n{body}\n",
            list(|on| format!("task-{on}"))
        ),
        Format::Checklist => format!("{phase}- [{tick}] Widget {n}\n  - {body}\n"),
    }
}

fn source(format: Format, count: usize) -> Source {
    let document = |path: &str, text| Document {
        path: path.to_owned(),
        text,
    };
    let tasks = || (1..=count).map(|n| task(format, n)).collect::<String>();
    let sections = |heading: &str| {
        let section = |n| format!("### {heading} {n}\n\nAbout Widget{n}0.\n\n1. It works.\n\n");
        (1..=count / 10).map(section).collect()
    };
    let files = |name: fn(usize) -> String| {
        (1..=count)
            .map(|n| document(&name(n), task(format, n)))
            .collect()
    };
    let documents = match format {
        Format::Markdown | Format::Phases | Format::Checklist => vec![document("plan.md", tasks())],
        Format::Speckit => vec![
            document("tasks.md", tasks()),
            document("spec.md", sections("User Story")),
            document("plan.md", sections("Part")),
        ],
        Format::Kiro => vec![
            document("tasks.md", tasks()),
            document("requirements.md", sections("Requirement")),
            document("design.md", sections("Part")),
        ],
        Format::Taskmaster => vec![document(
            "tasks.json",
            format!("{{\"tasks\":[{}]}}", tasks()),
        )],
        Format::Beads => vec![document("issues.jsonl", tasks())],
        Format::Openspec => vec![
            document("tasks.md", tasks()),
            document("proposal.md", sections("Part")),
            document("specs/widgets/spec.md", sections("Requirement:")),
        ],
        Format::Cursor => vec![document(
            "w.plan.md",
            format!("---\ntodos:\n{}---\n", tasks()),
        )],
        Format::Ralph => vec![document(
            "prd.json",
            format!("{{\"userStories\":[{}]}}", tasks()),
        )],
        Format::Gsd => files(|n| format!("01-{n:02}-PLAN.md")),
        Format::Backlog => files(|n| format!("task-{n} - Widget.md")),
        Format::Slices => files(|n| format!("{n:03}-widget.md")),
    };
    Source { documents }
}

fn processor_milliseconds() -> Outcome<u64> {
    // The counter is brought up to date when the thread gives way.
    std::thread::yield_now();
    let stat = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(stat.split(' ').next().unwrap_or("").parse::<u64>()? / 1_000_000)
}

/// Prints the plan's bytes, the milliseconds to read it and to compile its briefs, and peak KiB.
fn measure(format: Format, count: usize) -> Outcome<()> {
    let source = source(format, count);
    let start = processor_milliseconds()?;
    let plan = read(&source, &Options::default())?;
    let was_read = processor_milliseconds()?;
    let briefs: usize = plan.tasks.iter().map(|task| plan.brief(task).len()).sum();
    let compiled = processor_milliseconds()?;
    let bytes: usize = source
        .documents
        .iter()
        .map(|document| document.text.len())
        .sum();
    assert_eq!(
        (plan.format, plan.tasks.len(), plan.warnings.first()),
        (format, count, None)
    );
    assert!(briefs > bytes);
    let status = fs::read_to_string("/proc/self/status")?;
    let peak = status
        .split_whitespace()
        .skip_while(|word| *word != "VmHWM:")
        .nth(1);
    println!(
        "{bytes} {} {} {}",
        was_read - start,
        compiled - was_read,
        peak.ok_or("no VmHWM")?
    );
    Ok(())
}

fn main() -> Outcome<()> {
    if let [_, format, count] = &env::args().collect::<Vec<_>>()[..] {
        return measure(format.parse()?, count.parse()?);
    }
    println!("| format | tasks | size, MB | read, ms | briefs, ms | peak memory, MiB |");
    println!("|---|--:|--:|--:|--:|--:|");
    for format in Format::ALL {
        for count in [2_000, 20_000] {
            let mut best = [u64::MAX; 4];
            for _ in 0..3 {
                let child = Command::new(env::current_exe()?)
                    .args([format.to_string(), count.to_string()])
                    .output()?;
                if !child.status.success() {
                    return Err(String::from_utf8_lossy(&child.stderr).into());
                }
                for (best, figure) in best
                    .iter_mut()
                    .zip(String::from_utf8(child.stdout)?.split_whitespace())
                {
                    *best = figure.parse::<u64>()?.min(*best);
                }
            }
            let [bytes, read, briefs, peak] = best;
            println!(
                "| {format} | {count} | {:.1} | {read} | {briefs} | {} |",
                bytes as f64 / 1e6,
                peak / 1024
            );
        }
    }
    Ok(())
}
