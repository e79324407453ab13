//! What the web board shows, ready to draw: its page works out nothing of its own.
//!
//! `tests/board/answers.d.ts` has these types as the page sees them.

pub mod home;
pub mod inbox;
pub mod offer;
pub mod run;
pub mod story;

use subcrew_proto::Tone;

/// As the page's styles name it.
fn tone(tone: Tone) -> &'static str {
    match tone {
        Tone::Unspecified | Tone::Idle => "idle",
        Tone::Busy => "busy",
        Tone::Good => "good",
        Tone::Warn => "warn",
        Tone::Bad => "bad",
    }
}
