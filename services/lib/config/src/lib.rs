//! subcrew.toml.
