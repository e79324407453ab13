//! Turns a plan into tasks and briefs.
