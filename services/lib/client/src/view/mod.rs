//! What the command line and the MCP server both show.

pub mod json;
pub mod records;
pub mod review;
