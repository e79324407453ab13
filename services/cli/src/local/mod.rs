//! Local mode: one background process a home, with a private NATS server and every service.

mod background;
mod control;
mod home;
mod nats;
mod room;
mod stack;

pub use background::{detach, serve};
pub use control::{ensure, stop};
pub use home::{Contact, Home};
pub use nats::NatsServer;
pub use room::RoomWatch;
pub use stack::Stack;

/// 122 random bits.
fn secret() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}
