//! Turns commands into events.
