//! All git: worktrees, checks, merges and publishing.
