//! Markdown as a tree of a few harmless elements. Links, images and HTML stay as they were written.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag};
use serde::Serialize;

/// What is nested deeper is shown as it was written.
const DEEPEST: usize = 24;

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Tree {
    Text(String),
    Element {
        tag: &'static str,
        /// A list's first number.
        #[serde(skip_serializing_if = "Option::is_none")]
        start: Option<u64>,
        children: Vec<Tree>,
    },
}

fn element(tag: &'static str, children: Vec<Tree>) -> Tree {
    let start = None;
    Tree::Element {
        tag,
        start,
        children,
    }
}

pub fn verbatim(text: &str) -> Vec<Tree> {
    vec![element("pre", vec![Tree::Text(text.into())])]
}

/// For people's and agents' text, in which a backslash or an `&amp;` is most likely meant as it stands.
pub fn as_written(source: &str) -> Vec<Tree> {
    read(&subcrew_plan::to_commonmark(source), true)
}

/// For what subcrew wrote, and has escaped.
pub fn escaped(source: &str) -> Vec<Tree> {
    read(source, false)
}

fn read(source: &str, keeps_escapes: bool) -> Vec<Tree> {
    let parser = Parser::new_ext(source, Options::ENABLE_TABLES);
    let definitions = parser.reference_definitions().iter();
    let mut definitions = Vec::from_iter(definitions.map(|(_, it)| it.span.clone()));
    definitions.sort_by_key(|span| span.start);
    let mut reader = Reader {
        source,
        events: parser.into_offset_iter(),
        keeps_escapes,
        in_code: false,
        in_table: false,
        read_to: 0,
    };
    let mut trees = reader.children(0);
    let definition = |span: Range<usize>| element("p", vec![Tree::Text(source[span].into())]);
    trees.extend(definitions.into_iter().map(definition));
    trees
}

struct Reader<'a> {
    source: &'a str,
    events: pulldown_cmark::OffsetIter<'a>,
    keeps_escapes: bool,
    in_code: bool,
    in_table: bool,
    /// Where the last thing that was read ends.
    read_to: usize,
}

impl Reader<'_> {
    /// Up to the end of the element that has just begun.
    fn children(&mut self, depth: usize) -> Vec<Tree> {
        let mut trees = Vec::new();
        while let Some((event, range)) = self.events.next() {
            let written = &self.source[range.clone()];
            match event {
                Event::End(_) => break,
                Event::Start(tag) => trees.extend(self.element(tag, range.clone(), depth)),
                Event::Text(_) if self.keeps_escapes && !self.in_code => {
                    let gap = self
                        .source
                        .get(self.read_to..range.start)
                        .unwrap_or_default();
                    let is_escaped =
                        gap.ends_with('\\') && !(self.in_table && written.starts_with('|'));
                    trees.push(Tree::Text(format!(
                        "{}{written}",
                        if is_escaped { "\\" } else { "" }
                    )));
                }
                Event::Text(text) => trees.push(Tree::Text(text.into_string())),
                Event::Code(code) => {
                    trees.push(element("code", vec![Tree::Text(code.into_string())]))
                }
                Event::SoftBreak => trees.push(Tree::Text("\n".into())),
                Event::Rule => trees.push(element("hr", Vec::new())),
                _ => trees.push(Tree::Text(written.into())),
            }
            self.read_to = self.read_to.max(range.end);
        }
        trees
    }

    fn element(&mut self, tag: Tag, range: Range<usize>, depth: usize) -> Vec<Tree> {
        let written = &self.source[range.clone()];
        let name = match &tag {
            _ if depth >= DEEPEST => "",
            Tag::Paragraph | Tag::HtmlBlock => "p",
            Tag::Heading {
                level: HeadingLevel::H1 | HeadingLevel::H2,
                ..
            } => "h3",
            Tag::Heading { .. } => "h4",
            Tag::BlockQuote(_) => "blockquote",
            Tag::CodeBlock(_) => "pre",
            Tag::List(Some(_)) => "ol",
            Tag::List(None) => "ul",
            Tag::Item => "li",
            Tag::Table(_) => "table",
            Tag::TableHead => "tr.head",
            Tag::TableRow => "tr",
            Tag::TableCell => "td",
            Tag::Emphasis if self.is_emphasis(&range) => "em",
            Tag::Strong if self.is_emphasis(&range) => "strong",
            _ => "",
        };
        if name.is_empty() {
            self.pass_over();
            return vec![Tree::Text(written.into())];
        }
        let was_in_table = self.in_table;
        (self.in_code, self.in_table) = (name == "pre", was_in_table || name == "table");
        let mut children = self.children(depth + 1);
        (self.in_code, self.in_table) = (false, was_in_table);
        // A table drops the cells that its head has no column for, as after a `|` in code.
        let rest = self
            .source
            .get(self.read_to..range.end)
            .filter(|_| name == "tr");
        let rest = rest.unwrap_or_default().trim().trim_end_matches('|');
        if !rest.is_empty()
            && let Some(Tree::Element { children: cell, .. }) = children.last_mut()
        {
            cell.push(Tree::Text(rest.into()));
        }
        let start = match tag {
            Tag::List(start) => start,
            _ => None,
        };
        vec![Tree::Element {
            tag: name,
            start,
            children,
        }]
    }

    fn pass_over(&mut self) {
        let mut open = 1;
        while open > 0 {
            match self.events.next() {
                Some((Event::Start(_), _)) => open += 1,
                Some((Event::End(_), _)) | None => open -= 1,
                Some(_) => {}
            }
        }
    }

    /// Its marks stand around words, and are not those of `src/**/*.ts`, `2*3*4` or `__init__.py`.
    fn is_emphasis(&self, range: &Range<usize>) -> bool {
        let (before, after) = (&self.source[..range.start], &self.source[range.end..]);
        let written = &self.source[range.clone()];
        let in_name = |c: char| c.is_alphanumeric() || c == '/';
        let is_identifier = written.starts_with("__") && !written.contains(' ');
        let is_glob = written.trim_start_matches('*').starts_with(['/', '.']);
        !(is_identifier
            || is_glob
            || before.ends_with(|c| in_name(c) || c == '.')
            || after
                .strip_prefix('.')
                .unwrap_or(after)
                .starts_with(in_name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(trees: &[Tree]) -> String {
        let tree = |tree: &Tree| match tree {
            Tree::Text(text) => text.clone(),
            Tree::Element { tag, children, .. } => format!("{tag}[{}]", shown(children)),
        };
        trees.iter().map(tree).collect()
    }

    #[test]
    fn no_character_of_a_name_a_pattern_or_a_link_is_lost() {
        for text in [
            "src/**/*.ts and lib/**/*.ts",
            "**/*.py, **/*.pyi or *.c,*.h",
            "__init__.py and __main__ and 2*3*4",
            r"match \d+\.\d+ in C:\\tmp\*, &amp; more",
            "see [the page](https://example.com/a) ![x](y.png) <b>and</b> Vec<T>",
            "a line \\\nthat goes on",
        ] {
            assert_eq!(shown(&as_written(text)), format!("p[{text}]"));
        }
        assert_eq!(shown(&as_written("[a]: /b")), "p[[a]: /b]");
        assert_eq!(shown(&escaped(r"a\*b")), "p[a*b]");
    }

    #[test]
    fn a_tag_swallows_nothing_and_fences_of_one_length_nest() {
        for (text, expected) in [
            ("<task>\n| a |\n|---|\n</task>", "table[tr.head[td[a]]]"),
            (
                "<task>\nDo:\n```\nx\n\n# *a*\n```\nb",
                "pre[x\n\n# *a*\n]p[b]",
            ),
            (
                "```md\n# A\n```sh\nls\n```\n```\nb",
                "pre[# A\n```sh\nls\n```\n]p[b]",
            ),
            ("```html\n<p>\nx\n```", "pre[<p>\nx\n]"),
        ] {
            let found = shown(&as_written(text));
            assert!(found.contains(expected), "{found}");
        }
    }

    #[test]
    fn tables_fences_and_emphasis_are_read() {
        assert_eq!(
            shown(&as_written("**Files:** *all*.")),
            "p[strong[Files:] em[all].]"
        );
        let nested = "````md\n```sh\nls\n```\n````\nProse";
        assert_eq!(shown(&as_written(nested)), "pre[```sh\nls\n```\n]p[Prose]");
        assert_eq!(
            shown(&as_written(
                "| a | b |\n|---|---|\n| 1 | x|y |\n| 2 | x\\|y |\n"
            )),
            "table[tr.head[td[a]td[b]]tr[td[1]td[x|y ]]tr[td[2]td[x|y]]]"
        );
        assert!(shown(&as_written(&format!("{}deep", ">".repeat(5000)))).contains("deep"));
    }
}
