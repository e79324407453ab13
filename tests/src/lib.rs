//! End-to-end tests and the scripted model.

pub mod model;
