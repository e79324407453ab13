//! The log, commands, job queues and blobs over NATS JetStream.
