//! Plan formats, read into one [`Plan`], and the briefs compiled from it.
//!
//! [`load`] and [`load_document`] alone touch the file system, and they only read. Nothing here may
//! use git, the bus or an agent, so that `plan check` works anywhere. Whether two tasks' files
//! overlap is for `domain` to say.

/// A regular expression that is compiled on first use. `\b` and `\d` are ASCII here: numbers in
/// plans are, and a Unicode `\b` takes the engine off its fast path on any other text.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            let source = $source.replace(r"\b", r"(?-u:\b)").replace(r"\d", "[0-9]");
            regex::Regex::new(&source).expect("the pattern is a constant")
        });
        &*PATTERN
    }};
}

mod brief;
pub mod conversion;
mod convert;
mod doubts;
mod draft;
mod error;
mod formats;
mod limits;
mod load;
mod manual;
mod messages;
mod order;
mod plan;
mod select;
mod source;
mod status;
mod tests_first;
mod text;

pub use error::PlanError;
pub use limits::{MAX_BYTES, MAX_TASKS};
pub use load::{load, load_document};
pub use messages::{HAND_OVER_FORMAT, decode, encode, tasks};
pub use plan::{Plan, Task, TaskState};
pub use source::{Document, Format, Options, Source};
pub use text::strict::to_commonmark;

/// Reads a plan of any format. The same source and options always give the same plan.
pub fn read(source: &Source, options: &Options) -> Result<Plan, PlanError> {
    let texts = text::normalize_all(source)?;
    let pages: Vec<_> = (source.documents.iter().zip(&texts))
        .map(|(document, text)| text::Page::new(&document.path, text))
        .collect();
    let (format, draft) = formats::read(&pages, options)?;
    let mut plan = draft.finish(format, &options.only)?;
    // A part of a plan finishes no issue.
    if options.only.is_empty() {
        plan.closes = subcrew_analysis::purpose::closes(pages.first().map_or("", |page| page.text));
    }
    // A copy of a plan that names its own file would let that name into the briefs.
    // Nor would a copy find its spec.
    if format == Format::Markdown
        && pages
            .iter()
            .all(|page| !page.path.starts_with(formats::spec::PREFIX))
        && options.only.is_empty()
        && !pages[0].text.contains(pages[0].name())
    {
        plan.markdown = Some(pages[0].text.to_owned());
    }
    Ok(plan)
}
