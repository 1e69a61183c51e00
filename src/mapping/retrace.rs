//! Turns a stack trace of the output into one of the source, a line at a time.

use std::fmt::Write;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::{Class, Frame, Mapping, Method, type_descriptor};
use crate::Result;

pub struct Retracer<'a> {
    mapping: &'a Mapping,
    classes: FxHashMap<String, Option<Rc<Class<'a>>>>,
    source_files: FxHashMap<String, String>,
    /// The descriptor of the exception whose first frame comes next.
    thrown: Option<String>,
    /// The line of the last frame, if that was in an outline.
    outline_line: Option<u32>,
}

/// `prefix at loader/class.method(file:line) suffix`
struct TraceFrame<'t> {
    prefix: &'t str,
    loader: &'t str,
    class: &'t str,
    method: &'t str,
    file: &'t str,
    line: Option<u32>,
    suffix: &'t str,
}

impl<'t> TraceFrame<'t> {
    fn parse(text: &'t str) -> Option<Self> {
        let starts_word = |at: usize| !text[..at].ends_with(char::is_alphanumeric);
        let (at, _) = text.rmatch_indices("at ").find(|&(at, _)| starts_word(at))?;
        let (name, rest) = text[at + 3..].trim_start().split_once('(')?;
        let (place, suffix) = rest.split_once(')')?;
        let (loader, name) = name.split_at(name.rfind('/').map_or(0, |slash| slash + 1));
        let (class, method) = name.trim_end().rsplit_once('.')?;
        let numbered = place.rsplit_once(':').and_then(|(file, line)| Some((file, Some(line.parse().ok()?))));
        let (file, line) = numbered.unwrap_or((place, None));
        Some(Self { prefix: &text[..at], loader, class, method, file, line, suffix })
    }
}

impl<'a> Retracer<'a> {
    pub fn new(mapping: &'a Mapping) -> Self {
        let (classes, source_files) = Default::default();
        Self { mapping, classes, source_files, thrown: None, outline_line: None }
    }

    /// Retraces one line, given without its line end. The result has any number of lines, each ended.
    /// Whatever stands around a frame, such as logcat's prefix, is repeated on each.
    pub fn line(&mut self, text: &str) -> Result<String> {
        match TraceFrame::parse(text) {
            Some(frame) => Ok(self.frame(&frame)?.unwrap_or_else(|| format!("{text}\n"))),
            None => Ok(self.exception(text) + "\n"),
        }
    }

    /// Restores the exception's name in a line such as `Caused by: a.b: message`.
    fn exception(&mut self, text: &str) -> String {
        let starts = [": ", ":\t", "\" ", "  "].into_iter().flat_map(|before| text.match_indices(before));
        let mut starts: Vec<usize> = starts.map(|(at, before)| at + before.len()).chain([0]).collect();
        starts.sort_unstable();
        for start in starts {
            let rest = text[start..].strip_prefix('\t').unwrap_or(&text[start..]);
            let is_in_name = |it: char| it.is_alphanumeric() || matches!(it, '.' | '$' | '_' | '-');
            let (name, after) = rest.split_at(rest.find(|it| !is_in_name(it)).unwrap_or(rest.len()));
            if !name.starts_with(|first: char| !first.is_ascii_digit()) || !(after.is_empty() || after.starts_with(':'))
            {
                continue;
            }
            let original = self.mapping.original_type(&name.to_owned().into());
            if original != name || name.contains('.') {
                (self.thrown, self.outline_line) = (Some(type_descriptor(&original)), None);
                return format!("{}{original}{after}", &text[..text.len() - rest.len()]);
            }
        }
        text.to_owned()
    }

    fn frame(&mut self, frame: &TraceFrame) -> Result<Option<String>> {
        let (thrown, outline_line) = (self.thrown.take(), self.outline_line.take());
        let Some(class) = self.class(frame.class)? else { return Ok(None) };
        let overloads: Vec<&Method> = class.methods.iter().filter(|method| method.renamed == frame.method).collect();
        let line = overloads.iter().find_map(|method| method.outlined_line(frame.line?, outline_line)).or(frame.line);
        let located = |method: &Method<'a>| {
            let (range, line) = (method.range_at(line?)?, line?);
            let rewrite = range.rewrites.iter().find(|rewrite| Some(&rewrite.thrown) == thrown.as_ref());
            Some(range.frames_at(line).skip(rewrite.map_or(0, |rewrite| rewrite.inner_frames)).collect())
        };
        let mut stacks: Vec<(&Method, Vec<Frame>)> =
            overloads.iter().filter_map(|&method| Some((method, located(method)?))).collect();
        if stacks.is_empty() {
            stacks = guesses(&overloads, frame.line);
        }
        self.outline_line = frame.line.filter(|_| stacks.iter().any(|(method, _)| method.outline));

        let mut alternatives: Vec<Vec<String>> = Vec::new();
        for (method, mut stack) in stacks {
            stack.pop_if(|_| method.synthesized || method.outline);
            let calls = stack.iter().map(|it| self.call(&it.method.class, &it.method.name, it.lines.0, frame));
            let calls = calls.collect::<Result<_>>()?;
            if !alternatives.contains(&calls) {
                alternatives.push(calls);
            }
        }
        if overloads.is_empty() {
            alternatives.push(vec![self.call(&class.original, frame.method, frame.line.unwrap_or(0), frame)?]);
        }
        let mut out = String::new();
        for calls in alternatives {
            for (depth, call) in calls.iter().enumerate() {
                let or = if depth == 0 && !out.is_empty() { "<OR> " } else { "" };
                let _ = writeln!(out, "{}{or}at {}{call}{}", frame.prefix, frame.loader, frame.suffix);
            }
        }
        Ok(Some(out))
    }

    fn call(&mut self, class: &str, method: &str, line: u32, frame: &TraceFrame) -> Result<String> {
        Ok(match (frame.file, line) {
            ("Native Method", _) => format!("{class}.{method}(Native Method)"),
            (_, 0) => format!("{class}.{method}({})", self.source_file(class)?),
            _ => format!("{class}.{method}({}:{line})", self.source_file(class)?),
        })
    }

    fn class(&mut self, renamed: &str) -> Result<Option<Rc<Class<'a>>>> {
        if !self.classes.contains_key(renamed) {
            self.classes.insert(renamed.to_owned(), self.mapping.class_by_renamed(renamed)?.map(Rc::new));
        }
        Ok(self.classes[renamed].clone())
    }

    fn source_file(&mut self, class: &str) -> Result<&str> {
        if !self.source_files.contains_key(class) {
            let recorded = self.mapping.class_by_original(class)?.and_then(|class| class.source_file);
            self.source_files.insert(class.to_owned(), recorded.map_or_else(|| usual_source_file(class), Into::into));
        }
        Ok(&self.source_files[class])
    }
}

/// When no range has the line: the methods whose lines were left alone, or else all, with no line.
fn guesses<'m, 'a>(overloads: &[&'m Method<'a>], line: Option<u32>) -> Vec<(&'m Method<'a>, Vec<Frame<'a>>)> {
    let line = line.filter(|_| overloads.iter().any(|method| method.ranges.is_empty()));
    let guess = |method: &'m Method<'a>| {
        let stack = match &method.ranges[..] {
            [only] if only.lines == (0, u16::MAX.into()) => only.frames_at(0).collect(),
            _ => vec![Frame { method: method.original.clone(), lines: line.map_or((0, 0), |line| (line, line)) }],
        };
        (method, stack)
    };
    overloads.iter().copied().filter(|method| line.is_none() || method.ranges.is_empty()).map(guess).collect()
}

fn usual_source_file(class: &str) -> String {
    let simple = class.rsplit('.').next().unwrap_or(class);
    let outermost = simple.split('$').find(|part| !part.is_empty()).unwrap_or(simple);
    outermost.strip_suffix("Kt").map_or_else(|| format!("{outermost}.java"), |file| format!("{file}.kt"))
}
