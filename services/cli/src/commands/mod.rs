//! One module a command, or a small family of them.

pub mod admin;
pub mod backup;
pub mod board;
pub mod completions;
pub mod demo;
pub mod doctor;
pub mod events;
pub mod finish;
pub mod gc;
pub mod hand_over;
pub mod init;
pub mod logs;
pub mod plan;
pub mod report;
pub mod run;
pub mod schedule;
pub mod settle;
pub mod show;
pub mod status;
pub mod steer;
pub mod up;
pub mod usage;
pub mod verify;
