//! A run's progress on stderr: live lines on a terminal, plain ones elsewhere.

use std::time::SystemTime;

use console::Term;
use indicatif::{ProgressBar, ProgressStyle};
use subcrew_proto::{self as pb, event::Kind};

use super::{Narrator, ending::headline, status::live};
use crate::terminal::{self, Page};

const MOST_LINES: usize = 24;

pub struct Progress {
    /// Hidden where stderr is no terminal, or a dumb one.
    bar: ProgressBar,
    narrator: Narrator,
    run: Option<pb::Run>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            bar: bar(),
            narrator: Narrator::default(),
            run: None,
        }
    }

    pub fn update(&mut self, run: &pb::Run, events: &[pb::LoggedEvent]) {
        let plain = self.bar.is_hidden();
        let mut page = Page::new();
        if plain && self.run.is_none() && events.is_empty() && run.state() == pb::RunState::Running
        {
            page.append(headline(run, now_ms()));
        }
        self.narrator.learn_names(&run.tasks);
        for logged in events {
            let event = logged.event.as_ref();
            // The live lines show stages already.
            if plain
                || !matches!(
                    event.and_then(|e| e.kind.as_ref()),
                    Some(Kind::StageEntered(_))
                )
            {
                page.append(self.narrator.progress(logged));
            }
        }
        if !page.is_empty() {
            self.bar.suspend(|| terminal::note(&page));
        }
        self.run = Some(run.clone());
        self.redraw();
    }

    pub fn redraw(&self) {
        if let Some(run) = self.run.as_ref().filter(|_| !self.bar.is_hidden()) {
            let (rows, columns) = Term::stderr().size();
            let height = usize::from(rows).saturating_sub(1).min(MOST_LINES);
            // The last column stays free for the cursor.
            let page = live(
                run,
                now_ms(),
                height,
                usize::from(columns).saturating_sub(1),
            );
            let text = page.render(console::colors_enabled_stderr());
            self.bar.set_message(text.trim_end().to_owned());
        }
    }

    /// Takes the live lines off the screen until the next update.
    pub fn clear(&mut self) {
        self.bar.finish_and_clear();
        self.bar = bar();
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{msg}");
    ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
}

fn now_ms() -> i64 {
    subcrew_bus::unix_ms(SystemTime::now())
}
