//! A run's progress on stderr: live lines on a terminal, plain ones elsewhere.

use subcrew_proto as pb;

use super::{Narrator, ending::headline, status};
use crate::{
    clock::now_ms,
    terminal::{self, Page, live},
};

pub struct Progress {
    live: bool,
    narrator: Narrator,
    run: Option<pb::Run>,
}

impl Progress {
    pub fn new() -> Self {
        Self {
            live: live::is_possible(),
            narrator: Narrator::default(),
            run: None,
        }
    }

    pub fn update(&mut self, run: &pb::Run, events: &[pb::LoggedEvent]) {
        let mut page = Page::new();
        let joined = self.run.is_none() && events.is_empty();
        if !self.live && joined && run.state() == pb::RunState::Running {
            page.append(headline(run, now_ms()));
        }
        self.narrator.learn_names(&run.tasks);
        // The live lines show stages already.
        page.append(self.narrator.progress(events, !self.live));
        if !page.is_empty() {
            terminal::note(&page);
        }
        self.run = Some(run.clone());
        self.redraw();
    }

    pub fn redraw(&self) {
        if let Some(run) = self.run.as_ref().filter(|_| self.live) {
            live::show(|height, width| status::live(run, now_ms(), height, width));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        live::leave();
    }
}
