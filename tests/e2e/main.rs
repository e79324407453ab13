//! subcrew as users meet it: the real program, nats-server, git and SQLite. Agents are a scripted
//! shell program, or the real agent programs talking to a scripted model.
#![allow(clippy::unwrap_used)]

mod acp;
mod agents;
mod asks;
mod bad_input;
mod board;
mod claude;
mod cluster;
mod containment;
mod crashes;
mod damage;
mod eval;
mod evidence;
mod faults;
mod field_cases;
mod forge;
mod formats;
mod gateway;
mod goals;
mod history;
mod limits;
mod local_mode;
mod mcp;
mod merges;
mod operations;
mod protocol;
mod providers;
mod reviews;
mod runs;
mod scripts;
mod steering;
mod stored;
mod terminal;
mod unattended;
