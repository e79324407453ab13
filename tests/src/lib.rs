//! End-to-end tests and the scripted model.
