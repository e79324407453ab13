//! The projection against SQLite, and the API against SQLite and nats-server. The log's entries and
//! the schedulers' answers are written by the tests.

mod issues;
mod projection;
mod reads;
mod references;
mod rig;
mod story;
mod transcripts;
mod unattended;
mod writes;
