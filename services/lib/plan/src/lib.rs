//! Plan formats, read into one Plan.
#![allow(dead_code)]

mod error;
mod source;

pub use error::PlanError;
pub use source::{Document, Format, Options, Source};

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Plan {
    pub format: Format,
    pub title: String,
    pub tasks: Vec<Task>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Task {
    pub key: String,
    pub title: String,
    pub state: TaskState,
    pub phase: Option<String>,
    pub files: Vec<String>,
    pub blocked_by: Vec<String>,
    pub risks: Vec<String>,
    pub research: bool,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Open,
    Done,
    Skipped,
}

pub fn load(path: &std::path::Path) -> Result<Source, PlanError> {
    let name = path.display().to_string();
    let text = std::fs::read_to_string(path).map_err(|e| PlanError::new(&name, e.to_string()))?;
    Ok(Source {
        documents: vec![Document { path: name, text }],
    })
}

pub fn read(_source: &Source, _options: &Options) -> Result<Plan, PlanError> {
    Err(PlanError::new("plan", "no format has a reader yet"))
}

impl Plan {
    pub fn brief(&self, task: &Task) -> String {
        task.text.clone()
    }

    pub fn overview(&self) -> String {
        self.title.clone()
    }

    pub fn to_markdown(&self) -> String {
        self.title.clone()
    }
}
