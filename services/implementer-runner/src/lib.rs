//! Runs the agent that writes.
