//! Where a code fence ends, when fences of its own length may be nested in it.

use super::{Page, bullet, indent};

/// How many later fences are tried to balance one.
const LOOKAHEAD: usize = 100;

struct Fence {
    line: usize,
    mark: char,
    width: usize,
    indent: usize,
    /// Nothing else is on its line, so it can close a fence.
    bare: bool,
    markdown: bool,
}

impl Fence {
    fn parse(line: usize, text: &str) -> Option<Self> {
        let item = bullet(text);
        let run = item.unwrap_or(text.trim_start());
        let mark = run.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let info = run.trim_start_matches(mark);
        let width = run.len() - info.len();
        let language = info.split_whitespace().next().unwrap_or("");
        (width >= 3 && !info.contains(mark)).then(|| Self {
            line,
            mark,
            width,
            indent: indent(text) + text.trim_start().len() - run.len(),
            bare: language.is_empty() && item.is_none(),
            markdown: ["markdown", "md", "mdx"]
                .iter()
                .any(|md| language.eq_ignore_ascii_case(md)),
        })
    }

    /// Whether `other` is a fence from inside this one, and not just its content.
    fn sees(&self, other: &Self) -> bool {
        other.mark == self.mark && other.width >= self.width && other.indent < self.indent + 4
    }

    /// An opening fence follows a gap or an announcement and has its code right below.
    fn reads_as_opening(&self, page: &Page) -> bool {
        let before = page.line(self.line.saturating_sub(1)).trim_end();
        (before.is_empty() || before.trim_end_matches('*').ends_with(':'))
            && !page.is_blank(self.line + 1)
            && !page.looks_like_task(self.line + 1)
    }
}

pub struct Fences(Vec<Fence>);

impl Fences {
    pub fn new(page: &Page) -> Self {
        Self(
            page.all()
                .filter_map(|at| Fence::parse(at, page.line(at)))
                .collect(),
        )
    }

    fn position(&self, line: usize) -> Option<usize> {
        self.0.binary_search_by_key(&line, |fence| fence.line).ok()
    }

    pub fn is_at(&self, line: usize) -> bool {
        self.position(line).is_some()
    }

    /// The line that closes the fence that opens at `line`: the one that balances it, or else the
    /// one that CommonMark takes.
    pub fn end(&self, page: &Page, line: usize) -> Option<usize> {
        let (open, later) = self.0[self.position(line)?..].split_first()?;
        if let Some(end) = balanced_end(page, open, later) {
            return Some(end);
        }
        let mut seen = later.iter().filter(|fence| open.sees(fence)).peekable();
        // Code that runs over a task and into the next opening fence has lost its own end.
        let next = seen.peek()?;
        if !open.markdown && !next.bare && (line..next.line).any(|at| page.looks_like_task(at)) {
            return None;
        }
        seen.find(|fence| fence.bare).map(|fence| fence.line)
    }
}

fn balanced_end(page: &Page, open: &Fence, later: &[Fence]) -> Option<usize> {
    let mut depth = 1;
    let mut nests = open.markdown;
    let mut guess = None;
    for fence in later
        .iter()
        .take(LOOKAHEAD)
        .filter(|fence| open.sees(fence))
    {
        if !fence.bare {
            depth += 1;
            nests = true;
        } else if nests && fence.reads_as_opening(page) {
            depth += 1;
            guess.get_or_insert(fence.line);
        } else if depth > 1 {
            depth -= 1;
        } else {
            // A guess is not enough to hide a task.
            let mut guessed = guess.unwrap_or(fence.line)..fence.line;
            return (!guessed.any(|at| page.looks_like_task_heading(at))).then_some(fence.line);
        }
    }
    None
}
