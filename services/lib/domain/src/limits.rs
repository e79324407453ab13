//! How large a command and a board may be. `apply` knows none of this, so what is stored opens
//! whatever the limits have become.

use prost::Message;
use subcrew_proto::{self as pb, command::Kind};

use crate::{
    Board,
    draft::{Decided, invalid, wrong_state},
};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

const TITLE_BYTES: usize = 4 * KIB;
/// Of a node, or of a forum message.
const BODY_BYTES: usize = 4 * MIB;
/// Of a tag, a topic or an author.
const NAME_BYTES: usize = KIB;
/// Of a goal, a task, a spec, or what settles an ask.
const TEXT_BYTES: usize = MIB;
/// Of a ruling that is given unasked, which may go into every prompt of a run.
pub(crate) const RULING_BYTES: usize = 64 * KIB;
/// Of all in a command that has no limit of its own, such as a run's configuration.
const REST_BYTES: usize = 4 * MIB;
const MOST_TAGS: usize = 1000;
const MOST_NODES: usize = 1_000_000;

/// Refuses a command that is too large for any board. A sender can ask before it sends, and so
/// before a large command is stored as a blob.
pub fn check_size(command: &Kind) -> Result<(), pb::Refusal> {
    match command {
        Kind::CreateNode(create) => fields(&create.title, &create.body, &[&create.tags]),
        Kind::EditNode(edit) => {
            let all = edit.tags.as_ref().map_or(&[][..], |all| &all.tags);
            let lists = [all, &edit.add_tags, &edit.remove_tags];
            fields(edit.title(), edit.body(), &lists)
        }
        Kind::PostMessage(post) => {
            within("the topic", post.topic.trim().len(), NAME_BYTES)?;
            within("the author", post.author.len(), NAME_BYTES)?;
            within("the message", post.body.len(), BODY_BYTES)
        }
        Kind::SettleAsk(settle) => within("the text", settle.text.trim().len(), TEXT_BYTES),
        Kind::TellNode(tell) => within("the text", tell.text.len(), RULING_BYTES),
        Kind::ReviseRun(revise) => {
            within("the title", revise.title.len(), TITLE_BYTES)?;
            within("the text", revise.text.len(), TEXT_BYTES)
        }
        // Its plan is bounded where it is read.
        Kind::AmendRun(amend) => {
            let config = amend.config.as_ref().map_or(0, Message::encoded_len);
            within("the run's configuration", config, REST_BYTES)
        }
        Kind::StartRun(start)
        | Kind::AddSchedule(pb::AddSchedule {
            start: Some(start), ..
        }) => {
            let goal = start.goal.trim().len();
            within("the title", start.title.len(), TITLE_BYTES)?;
            within("the goal", goal, TEXT_BYTES)?;
            within("the task", start.task.len(), TEXT_BYTES)?;
            let spec = start.review.as_ref().map_or(0, |review| review.spec.len());
            within("the spec", spec, TEXT_BYTES)?;
            let rest = command.encoded_len() - goal;
            within("the run's configuration", rest, REST_BYTES)
        }
        // It may carry a whole plan. What goes into it is bounded where it is read.
        Kind::ReportJob(_) => Ok(()),
        _ => within("the command", command.encoded_len(), REST_BYTES),
    }
}

fn fields(title: &str, body: &str, lists: &[&[String]]) -> Decided {
    within("the title", title.len(), TITLE_BYTES)?;
    within("the body", body.len(), BODY_BYTES)?;
    lists.iter().try_for_each(|tags| check_tags(tags))
}

pub(crate) fn check_tags(tags: &[String]) -> Decided {
    if tags.len() > MOST_TAGS {
        return invalid(format!("a node has at most {MOST_TAGS} tags"));
    }
    let mut lengths = tags.iter().map(|tag| tag.trim().len());
    lengths.try_for_each(|bytes| within("a tag", bytes, NAME_BYTES))
}

fn within(what: &str, bytes: usize, limit: usize) -> Decided {
    match limit {
        _ if bytes <= limit => Ok(()),
        ..MIB => invalid(format!("{what} is over {} KiB", limit / KIB)),
        _ => invalid(format!("{what} is over {} MiB", limit / MIB)),
    }
}

/// For a new issue or run. A run that is under way gets the nodes that it needs to end.
pub(crate) fn check_room(board: &Board) -> Decided {
    match board.nodes.len() < MOST_NODES {
        true => Ok(()),
        false => wrong_state(format!(
            "the board is at its limit of {MOST_NODES} nodes; go on in a fresh clone or \
             under another remote, which is another project"
        )),
    }
}
