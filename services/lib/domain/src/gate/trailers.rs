//! The gates and risks that travel with a hand-over, in the trailers of its commit's message.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use subcrew_analysis::{risks::RiskClass, text::one_line};
use subcrew_proto as pb;

const RISK: &str = "Subcrew-Risk: ";

/// A risk that an agent raised and nobody has lifted. As JSON, its words fit on one line unchanged.
#[derive(Serialize, Deserialize)]
pub struct Carried {
    /// The key of the open task that it holds. Empty: it concerns the whole change.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub task: String,
    pub class: RiskClass,
    pub why: String,
}

impl Carried {
    pub fn trailer(&self) -> String {
        let json = serde_json::to_string(self).expect("strings always make JSON");
        format!("{RISK}{json}\n")
    }
}

pub fn carried(message: &str) -> Result<Vec<Carried>, String> {
    let risks = trailers(message, RISK).map(serde_json::from_str);
    let risks = risks.collect::<Result<_, _>>();
    risks.map_err(|error| format!("a risk that was handed over cannot be read: {error}"))
}

/// Git shows no gate that the plan or a reviewer raised, so a hand-over's commit names each gate in a
/// `Subcrew-Gate` trailer. Puts those back that its file's tasks lack, given the message of that commit.
pub fn keep_gates(tasks: &mut [pb::plan_report::Task], message: &str) -> Result<(), String> {
    let open = tasks.iter_mut().filter(|task| !task.finished);
    // Keys that differ may read the same in a trailer, and the gate then holds for each.
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    for task in open {
        by_key.entry(one_line(&task.key)).or_default().push(task);
    }
    for (class, key) in trailers(message, "Subcrew-Gate: ").filter_map(|gate| gate.split_once(' '))
    {
        RiskClass::parse(class)?;
        let Some(named) = by_key.get_mut(key) else {
            return Err(format!(
                "task {key} was handed over with a gate on {class}, but the file has no such open task"
            ));
        };
        for task in named {
            if !task.risks.iter().any(|risk| risk == class) {
                task.risks.push(class.into());
            }
        }
    }
    Ok(())
}

/// Whether this is the message of a commit that hands `head` over. Another's would name no gate.
pub fn hands_over(message: &str, head: &str) -> bool {
    trailers(message, "Subcrew-Head: ").any(|named| named == head)
}

fn trailers<'a>(message: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    message
        .lines()
        .filter_map(move |line| line.strip_prefix(label))
}
