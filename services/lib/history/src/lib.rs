//! A run's work as ordinary commits on another branch, and the proof of such commits by their trees.
//!
//! [`Work::line`] plans the commits that a branch lacks, and [`Work::trace`] finds those that it has. Both
//! get each commit's tree in the same way: by merging the run's branch, as it was after that task, into the
//! commit that the line stands on. The crate adds objects to a repository, but moves no ref and does not touch
//! the bus. Only [`Hooks`] needs a checkout, or runs anything but git.

mod hooks;
mod line;
mod message;
mod replay;
mod story;
mod trace;
mod work;

pub use hooks::{Hooks, Ran, Vetted};
pub use line::{Committer, Line, Planned, Unfit};
pub use story::Story;
pub use trace::{Finding, Trace, Traced};
pub use work::Work;
