//! The projection against a database, and the API against that and nats-server. The log's entries and
//! the schedulers' answers are written by the tests. The suite is compiled twice: for SQLite, and for
//! Postgres.

mod access;
mod database;
mod issues;
mod projection;
mod reads;
mod references;
mod rig;
mod speed;
mod story;
mod transcripts;
mod unattended;
mod writes;
