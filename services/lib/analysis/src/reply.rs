//! Reading an agent's reply: its last line, its findings, its risks and its citations.
//!
//! A finding that is missed lets an approval stand, so a doubtful line counts. What is read is only
//! ever a decision about a piece of the reply: the piece itself is kept as it was written.

mod citations;
mod findings;
mod fixes;
mod items;
mod last_line;
mod lines;
mod nothing;
mod passages;
mod risks;
mod severity;
mod tokens;

pub use citations::citations;
pub use findings::{findings, prose, serious_findings, unmet};
pub use items::item_answer;
pub use last_line::{said_status, status, verdict, words};
pub use risks::{Author, raised_risks};
