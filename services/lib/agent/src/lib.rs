//! Agent adapters, process supervision and the sandbox.
