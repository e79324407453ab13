//! subcrew as users meet it: the real program, nats-server, git and SQLite. Agents are a scripted
//! shell program, or the real agent programs talking to a scripted model.
#![allow(clippy::unwrap_used)]

mod asks;
mod bad_input;
mod claude;
mod cluster;
mod crashes;
mod local_mode;
mod merges;
mod reviews;
mod runs;
