//! What end-to-end tests are made of: a user's world with the real `subcrew` program, a scripted
//! model for the real agent programs to talk to, and the files of `deploy/` as processes. Other crates'
//! tests take their NATS and Postgres servers from here too.
//!
//! It depends on no subcrew crate, so tests see only what users see.
#![allow(clippy::unwrap_used)]

pub mod deployed;
pub mod forge;
pub mod lone_nats;
pub mod model;
pub mod postgres;
pub mod web;
pub mod world;
