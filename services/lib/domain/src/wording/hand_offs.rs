//! A task's hand-off note, and a hand-over's note and commit message. Each note gives whoever goes on
//! the scope and owner, the acceptance criteria, the evidence expected, and the next step.

use subcrew_analysis::{
    packet::QUOTE_BYTES,
    reply,
    text::{one_line, shorten},
};
use subcrew_proto::{self as pb, Word};
use subcrew_view::text::capital;

use super::name;
use crate::board::{Node, Run, Task};

const TEXT_BYTES: usize = 32_000;
const EVIDENCE: &str = "## Evidence expected\n\nCommits on which the project's check passes, and a report of what was \
    done and how it was tested. A spec review and then a quality review must approve the same commit.\n";

pub fn task_note(node: &Node, run: &Run, task: &Task) -> String {
    let (title, round) = (one_line(&node.spec.title), node.round);
    let files = match node.spec.files.join(", ") {
        files if files.is_empty() => "none declared, so it runs alone".into(),
        files => files,
    };
    let owner = task.conversation.as_ref().map_or(String::new(), |held| {
        format!(", in conversation {} on the host {}", held.id, held.host)
    });
    let mut note = format!(
        "# {}: {title}\n\n## Scope and owner\n\n- Run: {}\n- Node: {}\n- Files: {files}\n- Base: {}\n\
         - Owner: its implementer{owner}, in round {round}\n\n## The task and its acceptance criteria\n\n{}\n\n{EVIDENCE}",
        capital(&name(node)),
        run.id,
        node.id,
        task.base,
        shorten(&node.spec.body, TEXT_BYTES),
    );
    if let Some(replied) = &task.reply {
        let said = shorten(reply::words(&replied.reply), QUOTE_BYTES);
        note += &format!("\n## The report of the turn before\n\n{said}\n");
    }
    note += "\n## Next step\n\nGo on from the work so far, which is the parent of this note's commit once the \
             note is saved. When the task is complete, that work goes to its check and reviews.\n";
    if let Some(fix) = &task.fix {
        let (cause, review) = (fix.cause().word(), &fix.review);
        note += &format!("\nThis round is to fix: {cause}.\n\n{review}");
    }
    note.trim_end().to_owned() + "\n"
}

pub fn run_note(
    over: &pb::HandOver,
    cut_off: &[pb::hand_over_job::CutOff],
    branch: &str,
) -> String {
    let mut note = format!(
        "# Hand-over: {}\n\n## Scope and owner\n\nRun {} has brought {} to {}. It belongs to whoever picks it up.\n\n",
        one_line(&over.title),
        over.run,
        over.base,
        over.head
    );
    for task in &over.tasks {
        let progress = task.progress.clone().unwrap_or_default();
        let state = match () {
            () if !progress.merge.is_empty() => format!("merged as {}", progress.merge),
            () if task.finished => "needs no more work".into(),
            () if cut_off.iter().any(|turn| turn.key == task.key) => {
                "its turn was cut off; the JSON file names the commit, if it left work".into()
            }
            () if !progress.saved.is_empty() => format!("begun in {}", progress.saved),
            () => "not begun".into(),
        };
        let mark = if task.finished { 'x' } else { ' ' };
        note += &format!(
            "- [{mark}] {} {}: {state}",
            one_line(&task.key),
            one_line(&task.title)
        );
        if !task.finished && !task.risks.is_empty() {
            note += &format!("; a person decides on {}", task.risks.join(", "));
        }
        note.push('\n');
    }
    format!(
        "{note}\n## Acceptance criteria\n\nEach task's are in its text, in the JSON file beside this one. \
         A final review then reads the whole change.\n\n{EVIDENCE}\n## Next step\n\n\
         In a clone that has a subcrew.toml, run `subcrew pickup {branch}`.\n"
    )
}

pub fn hand_over_message(over: &pb::HandOver) -> String {
    let done = over.tasks.iter().filter(|task| task.finished).count();
    let mut message = format!(
        "Hand over: {}\n\nSubcrew-Run: {}\nSubcrew-Base: {}\nSubcrew-Head: {}\nSubcrew-Finished: {done} of {}\n",
        one_line(&over.title),
        over.run,
        over.base,
        over.head,
        over.tasks.len()
    );
    for task in over.tasks.iter().filter(|task| !task.finished) {
        for class in &task.risks {
            message += &format!("Subcrew-Gate: {class} {}\n", one_line(&task.key));
        }
    }
    message
}

/// A goal and what was said while it was planned, for an installation that gets only text.
pub fn goal_as_text(goal: pb::Goal) -> String {
    let later = goal.feedback.iter();
    let later = later.map(|it| format!("\n\nAdded later, on \"{}\": {}", it.question, it.answer));
    goal.text + &String::from_iter(later)
}
