//! The API against a real database and nats-server.
//! The rules write the log, through the domain's test kit. Each test runs on SQLite and on Postgres.
#![cfg(test)]
#![allow(clippy::duplicate_mod)]

#[allow(dead_code)]
#[path = "../../../lib/domain/tests/domain/by_hand.rs"]
mod by_hand;
#[allow(dead_code)]
#[path = "../../../lib/domain/tests/domain/kit/mod.rs"]
mod kit;
#[path = "suite.rs"]
mod on_postgres;
#[path = "suite.rs"]
mod on_sqlite;
