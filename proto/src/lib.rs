//! The messages of subcrew's log, queues and gRPC API.
