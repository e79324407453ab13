//! A Rust file's code, and the tests that stand in it.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

patterns! {
    /// An attribute, without white space.
    FOR_TESTS = r"^\[(cfg\((all\()?test[,)]|(\w+::)*(test|rstest)[\](])";
    TEST = r"(?m)^\s*#\[(\w+::)*(test|rstest)\b";
}

#[derive(Debug, Default, PartialEq)]
pub struct Halves {
    pub code: String,
    /// The file's own items that exist only for tests, each with the white space before it.
    pub tests: String,
}

impl Halves {
    /// A file with this code, and the tests of `other`.
    pub fn with_tests_of(&self, other: &Self) -> String {
        format!("{}{}\n", self.code, other.tests)
    }

    /// Tests lie deeper in the code, as in a macro or an inner module.
    pub fn has_tests_in_code(&self) -> bool {
        TEST.is_match(&self.code)
    }
}

/// A text that is no Rust counts as code.
pub fn divide(text: &str) -> Halves {
    let mut halves = Halves::default();
    let (mut start, mut is_test) = (0, false);
    let tokens = text.parse::<TokenStream>().unwrap_or_default();
    let mut tokens = tokens.into_iter().peekable();
    let is = |token: Option<&TokenTree>, mark| matches!(token, Some(TokenTree::Punct(it)) if it.as_char() == mark);
    while let Some(token) = tokens.next() {
        let is_inner = is(Some(&token), '#') && tokens.next_if(|it| is(Some(it), '!')).is_some();
        let attribute = tokens.next_if(|_| is(Some(&token), '#'));
        if let Some(attribute) = &attribute {
            is_test |= !is_inner && FOR_TESTS.is_match(&attribute.to_string().replace(' ', ""));
        }
        let is_block = matches!(&token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
        if is_inner || is(Some(&token), ';') || is_block && !is(tokens.peek(), ';') {
            let end = attribute.unwrap_or(token).span().byte_range().end;
            let Some(item) = text.get(start..end) else {
                break;
            };
            match std::mem::take(&mut is_test) {
                true => halves.tests += item,
                false => halves.code += item,
            }
            start = end;
        }
    }
    // The library keeps each text that it has read until it is told this.
    proc_macro2::extra::invalidate_current_thread_spans();
    halves.code += text[start..].trim_end();
    halves
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_taken_out_whatever_their_strings_hold() {
        let code = "//! Größe.\n#![deny(unused)]\nuse a::{b, c};\n\nfn one() -> char {\n    '}'\n}";
        let import = "\n#[cfg(test)]\nuse d::{e};";
        let tests = "\n\n/// Tests.\n#[cfg(all(test, unix))]\nmod tests {\n    const A: &str = r#\"\n}\n\"#;\n}";
        let halves = divide(&format!("{code}{import}{tests}\n"));
        assert_eq!(
            (&*halves.code, &*halves.tests),
            (code, &*format!("{import}{tests}"))
        );
        assert!(!halves.has_tests_in_code());
        assert_eq!(
            divide("fn two() {}\n").with_tests_of(&halves),
            format!("fn two() {{}}{import}{tests}\n")
        );
    }

    #[test]
    fn what_cannot_be_divided_stays_with_the_code() {
        for text in ["mod a {\n#[test]\nfn b() {}\n}", "#[test]\nfn open() {"] {
            let halves = divide(text);
            assert!(
                halves.tests.is_empty() && halves.has_tests_in_code(),
                "{text}"
            );
        }
        assert!(divide("#[cfg(not(test))]\nfn real() {}").tests.is_empty());
    }
}
