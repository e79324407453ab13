//! The gRPC API and the SQL projection.
