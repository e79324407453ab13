//! A hand-over's file, read as a plan whose tasks have made progress.

use anyhow::Result;
use subcrew_analysis::{sha::Sha, text::shorten};
use subcrew_bus::Bus;
use subcrew_domain::check_runnable;
use subcrew_proto::{self as pb, MAX_HAND_OVER_BYTES, plan_report::Task};

/// The hand-over, or what is wrong with its file.
pub fn read(text: &str) -> Result<pb::HandOver, String> {
    let read = || {
        if text.len() > MAX_HAND_OVER_BYTES {
            return Err(format!(
                "it is larger than {} MiB",
                MAX_HAND_OVER_BYTES >> 20
            ));
        }
        let over = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        let over: pb::HandOver = over.map_err(|error| error.to_string())?;
        for (field, commit) in [("base", &over.base), ("head", &over.head)] {
            if Sha::parse(commit).is_err() {
                return Err(format!("its `{field}` is not a commit's whole SHA"));
            }
        }
        check_runnable(&tasks(&over))?;
        let is_blank = |task: &&pb::hand_over::Task| {
            !task.finished
                && [&task.title, &task.text, &task.brief]
                    .iter()
                    .all(|text| text.trim().is_empty())
        };
        match over.tasks.iter().find(is_blank) {
            Some(task) => Err(format!("task {} does not say what to do", task.key)),
            None => Ok(over),
        }
    };
    read().map_err(|fault| {
        format!(
            "{} cannot be used: {}",
            pb::HAND_OVER_FILE,
            shorten(&fault, 1000)
        )
    })
}

pub(crate) async fn report(bus: &Bus, source: &pb::PlanSource) -> Result<pb::PlanReport> {
    let over = match &source.documents[..] {
        [document] => read(&document.text),
        _ => Err("a hand-over is one file".into()),
    };
    let over = match over {
        Ok(over) => over,
        Err(fault) => return Ok(crate::compile::refused(fault)),
    };
    let mut tasks = Vec::new();
    for given in &over.tasks {
        let brief_blob = bus.put_blob(given.brief.as_bytes()).await?;
        tasks.push(Task {
            brief_blob,
            ..task(given)
        });
    }
    Ok(pb::PlanReport {
        title: over.title,
        goal: over.goal,
        tasks,
        overview_blob: bus.put_blob(over.overview.as_bytes()).await?,
        ..Default::default()
    })
}

/// Its tasks as the board takes them, without their briefs.
pub fn tasks(over: &pb::HandOver) -> Vec<Task> {
    over.tasks.iter().map(task).collect()
}

fn task(given: &pb::hand_over::Task) -> Task {
    Task {
        key: given.key.clone(),
        title: given.title.clone(),
        text: given.text.clone(),
        brief_blob: String::new(),
        phase: given.phase.clone(),
        files: given.files.clone(),
        blocked_by: given.blocked_by.clone(),
        risks: given.risks.clone(),
        finished: given.finished,
        research: given.research,
        manual: given.manual,
        priority: given.priority,
        // By this the board knows a hand-over, which an ordinary run refuses.
        progress: Some(given.progress.clone().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn file() -> Value {
        let sha = "a".repeat(40);
        json!({"base": sha, "head": sha, "tasks": [
            {"key": "1", "finished": true, "progress": {"merge": sha, "rulings": [{"answer": "Yes."}]}},
            {"key": "2", "text": "Do it.", "blocked_by": ["1"], "risks": ["auth"], "progress": {"saved": sha}},
        ]})
    }

    #[test]
    fn later_fields_and_an_editors_marks_change_nothing() {
        let mut later = file();
        for place in [
            "",
            "/tasks/0",
            "/tasks/0/progress",
            "/tasks/0/progress/rulings/0",
        ] {
            later.pointer_mut(place).unwrap()["later"] = json!({"a": [1]});
        }
        let saved = format!("\u{feff}{later:#}\n").replace('\n', "\r\n");
        let over = read(&saved).unwrap();
        assert_eq!(over, read(&file().to_string()).unwrap());
        let second = task(&over.tasks[1]);
        assert_eq!(
            (second.progress.unwrap().saved, second.risks),
            (over.head, vec!["auth".into()])
        );
    }

    #[test]
    fn a_wrong_file_is_refused_with_its_cause() {
        for (place, value, cause) in [
            ("", json!([]), "expected struct"),
            ("/head", json!("main"), "`head` is not a commit's whole SHA"),
            ("/tasks", json!([]), "no tasks"),
            (
                "/tasks/0/finished",
                json!("yes"),
                "expected a boolean at line",
            ),
            ("/tasks/1/key", json!("1"), "empty or repeated"),
            (
                "/tasks/1/text",
                json!(" "),
                "task 2 does not say what to do",
            ),
            ("/tasks/1/blocked_by", json!(["2"]), "cycle"),
            ("/tasks/1/blocked_by", json!(["9"]), "unknown task 9"),
            ("/tasks/1/risks", json!(["none"]), "no risk class"),
            ("/tasks/1/progress/saved", json!("--all"), "whole SHA"),
        ] {
            let mut file = file();
            *file.pointer_mut(place).unwrap() = value;
            let fault = read(&file.to_string()).unwrap_err();
            assert!(fault.contains(cause), "{fault}");
        }
        assert!(read("{\"base\": ").unwrap_err().contains("line 1"));
    }
}
