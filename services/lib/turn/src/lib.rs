//! One agent turn in a leased worktree.
