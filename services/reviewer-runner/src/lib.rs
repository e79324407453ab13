//! Runs read-only agents and checks their evidence.
