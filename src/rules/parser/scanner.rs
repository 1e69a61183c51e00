//! The characters of one rule file, and errors that point into it.

use std::fmt::Display;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

use crate::rules::Origin;
use crate::{Error, Result};

pub(super) struct Scanner<'a> {
    file: Arc<str>,
    text: &'a str,
    at: usize,
    /// Where the last token ended, and where it began.
    token_end: usize,
    token_start: usize,
    /// An offset whose line is known, so that counting lines stays linear.
    counted: (usize, u32),
}

impl<'a> Scanner<'a> {
    pub fn new(file: &str, text: &'a str) -> Self {
        let mut scanner = Scanner { file: file.into(), text, at: 0, token_end: 0, token_start: 0, counted: (0, 1) };
        scanner.skip_space();
        scanner
    }

    /// Skips byte order marks too: concatenating files leaves them anywhere.
    fn skip_space(&mut self) {
        loop {
            let rest = self.rest().trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let comment = if rest.starts_with('#') { rest.find(['\n', '\r']).unwrap_or(rest.len()) } else { 0 };
            self.at = self.text.len() - rest.len() + comment;
            if comment == 0 {
                return;
            }
        }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn offset(&self) -> usize {
        self.at
    }

    /// The text from `start` to the end of the last token.
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.token_end]
    }

    fn advance(&mut self, length: usize) -> &'a str {
        (self.token_start, self.token_end) = (self.at, self.at + length);
        self.at += length;
        self.skip_space();
        self.since(self.token_start)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        self.rest().starts_with(symbol) && !self.advance(symbol.len()).is_empty()
    }

    pub fn expect(&mut self, symbol: &str, help: &str) -> Result<()> {
        if self.eat(symbol) {
            return Ok(());
        }
        Err(self.error_at(self.token_end, format_args!("expected `{symbol}`"), help))
    }

    /// The name, type, keyword or number that comes next, which is empty if none does.
    pub fn peek_word(&self) -> &'a str {
        let is_part = |c: char| {
            "_$.*?%<>[]-".contains(c)
                || c.is_ascii_alphanumeric()
                || !(c.is_ascii() || c.is_whitespace() || c == '\u{feff}')
        };
        let rest = self.rest();
        &rest[..rest.find(|c| !is_part(c)).unwrap_or(rest.len())]
    }

    pub fn word(&mut self) -> &'a str {
        match self.peek_word().len() {
            0 => "",
            length => self.advance(length),
        }
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.peek_word() == word && self.eat(word)
    }

    /// Whether the next option, or the end, comes next.
    pub fn at_option(&self) -> bool {
        self.rest().is_empty() || self.rest().starts_with(['-', '@'])
    }

    /// A quoted text, or one that runs to white space or to one of `stops`.
    pub fn argument(&mut self, stops: &[char]) -> Result<&'a str> {
        let rest = self.rest();
        let Some(quote) = rest.chars().next().filter(|c| ['"', '\''].contains(c)) else {
            let length = rest.find(|c: char| c.is_whitespace() || stops.contains(&c)).unwrap_or(rest.len());
            return if length == 0 { Err(self.error("an argument is missing", "")) } else { Ok(self.advance(length)) };
        };
        match rest[1..].find([quote, '\n']) {
            Some(length) if rest[1 + length..].starts_with(quote) => Ok(&self.advance(length + 2)[1..=length]),
            _ => Err(self.error("this quote is never closed", &format!("add {quote} before the end of the line"))),
        }
    }

    pub fn origin(&mut self, offset: usize) -> Origin {
        let (from, line) = if self.counted.0 <= offset { self.counted } else { (0, 1) };
        self.counted = (offset, line + count_lines(&self.text[from..offset]));
        Origin { file: self.file.clone(), line: self.counted.1 }
    }

    /// An error at what comes next.
    pub fn error(&self, message: impl Display, help: &str) -> Error {
        self.error_at(if self.rest().is_empty() { self.token_end } else { self.at }, message, help)
    }

    /// An error at the last token.
    pub fn error_behind(&self, message: impl Display, help: &str) -> Error {
        self.error_at(self.token_start, message, help)
    }

    pub fn error_at(&self, offset: usize, message: impl Display, help: &str) -> Error {
        let (before, after) = self.text.split_at(offset);
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let end = offset + after.find(['\n', '\r']).unwrap_or(after.len());
        let line = 1 + count_lines(before);
        let column = 1 + before[start..].chars().filter(|&c| c != '\u{feff}').count();
        let snippet = Snippet::source(&self.text[start..end])
            .line_start(line as usize)
            .annotation(AnnotationKind::Primary.span(offset - start..offset - start));
        let title = Level::ERROR.no_name().primary_title(format!("{}:{line}:{column}: {message}", self.file));
        let report = title.element(snippet).elements((!help.is_empty()).then(|| Level::HELP.message(help)));
        Error::input(Renderer::plain().render(&[report]))
    }
}

fn count_lines(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}

/// "did you mean ...?" for the candidate nearest to `word`, or else `otherwise`.
pub(super) fn suggest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>, otherwise: &str) -> String {
    let word: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    let nearest = candidates.into_iter().map(|c| (strsim::damerau_levenshtein(&word, c), c)).min();
    match nearest {
        Some((distance, candidate)) if distance <= 1 + candidate.len() / 4 => format!("did you mean `{candidate}`?"),
        _ => otherwise.into(),
    }
}
