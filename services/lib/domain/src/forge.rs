//! Runs on a forge: their issues, their pull requests, and the feedback that becomes revisions.

pub mod apply;
pub mod feedback;
pub mod issues;
pub mod pull_request;
pub mod report;
pub mod state;
pub mod work;
