//! What a person should know while a call goes on. The program decides how it is shown.

use std::sync::OnceLock;

pub enum Notice {
    Heading,
    Info,
    Warning,
}

static SHOW: OnceLock<fn(Notice, &str)> = OnceLock::new();

/// Only the first call counts. Until then, notices are not shown.
pub fn show_with(show: fn(Notice, &str)) {
    SHOW.get_or_init(|| show);
}

pub(crate) fn give(notice: Notice, text: impl AsRef<str>) {
    if let Some(show) = SHOW.get() {
        show(notice, text.as_ref());
    }
}

pub(crate) fn say(text: impl AsRef<str>) {
    give(Notice::Info, text);
}

pub fn warn(text: impl AsRef<str>) {
    give(Notice::Warning, text);
}
