//! Lines at the foot of the terminal that are redrawn in place, below whatever else is noted.

use std::sync::{Mutex, MutexGuard, PoisonError};

use console::Term;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::Page;

const MOST_LINES: usize = 24;

/// The lines on the screen. There is one screen, and a note from anywhere must not run into them.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

fn shown() -> MutexGuard<'static, Option<ProgressBar>> {
    SHOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// False where stderr is no terminal, or a dumb one.
pub fn is_possible() -> bool {
    !ProgressDrawTarget::stderr().is_hidden()
}

/// Replaces the lines with a page that is made for the height and width that there is room for.
pub fn show(page: impl FnOnce(usize, usize) -> Page) {
    let (rows, columns) = Term::stderr().size();
    let height = usize::from(rows).saturating_sub(1).min(MOST_LINES);
    let page = page(height, usize::from(columns).saturating_sub(1));
    let text = page.render(console::colors_enabled_stderr());
    let bar = || {
        let style = ProgressStyle::with_template("{msg}");
        ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_spinner()))
    };
    let text = text.trim_end().to_owned();
    shown().get_or_insert_with(bar).set_message(text);
}

pub fn clear() {
    if let Some(bar) = shown().take() {
        bar.finish_and_clear();
    }
}

/// Leaves the lines as they are. After Ctrl-C its echo has moved the cursor, so clearing would miss.
pub fn leave() {
    if let Some(bar) = shown().take() {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
}

pub(super) fn above(write: impl FnOnce()) {
    match &*shown() {
        Some(bar) => bar.suspend(write),
        None => write(),
    }
}
