//! Mapping files in R8's format, version 2.2: reading, writing, composing and retracing.
//!
//! Types are spelled as in Java (`int[]`, `a.B$C`), except in residual signatures, which are descriptors.
//! "Residual" and "renamed" describe the output; "original" describes the source.

mod compose;
mod file;
mod parse;
mod retrace;
#[cfg(test)]
mod tests;
mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;

pub use compose::compose;
pub use file::Mapping;
pub use retrace::Retracer;
pub use write::{MappingText, write};

pub type Name<'a> = Cow<'a, str>;

/// The start of the name of a class that is gone, and listed only for the sake of its source file.
pub const REMOVED_CLASS: &str = "R8$$REMOVED$$CLASS$$";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Class<'a> {
    pub original: Name<'a>,
    pub renamed: Name<'a>,
    pub source_file: Option<Name<'a>>,
    pub synthesized: bool,
    pub fields: Vec<Field<'a>>,
    pub methods: Vec<Method<'a>>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Field<'a> {
    /// The class that first declared it.
    pub class: Name<'a>,
    pub ty: Name<'a>,
    pub name: Name<'a>,
    pub renamed: Name<'a>,
    /// The descriptor of its type in the output, if the original type does not imply it.
    pub residual: Option<Name<'a>>,
    pub synthesized: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Signature<'a> {
    pub class: Name<'a>,
    pub returns: Name<'a>,
    pub name: Name<'a>,
    /// Separated by commas.
    pub parameters: Name<'a>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Method<'a> {
    pub original: Signature<'a>,
    pub renamed: Name<'a>,
    /// Its descriptor in the output, if the original types do not imply it.
    pub residual: Option<Name<'a>>,
    /// Retracing leaves out its own frame.
    pub synthesized: bool,
    /// It holds code that was taken out of its callers, whose ranges say where each line came from.
    pub outline: bool,
    pub ranges: Vec<Range<'a>>,
}

/// From the first line to the last, both included.
pub type Lines = (u32, u32);

/// Lines of the output that stand for one stack of source frames.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Range<'a> {
    pub lines: Lines,
    /// Innermost first; the last is in the method itself.
    pub frames: Vec<Frame<'a>>,
    pub rewrites: Vec<Rewrite>,
    pub outline_call: Option<OutlineCall>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Frame<'a> {
    pub method: Signature<'a>,
    /// As many as the range has, or one for all of it. Line 0 is unknown.
    pub lines: Lines,
}

/// Says that an exception thrown right here came before some inlined frames were entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    /// The exception's descriptor.
    pub thrown: String,
    pub inner_frames: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutlineCall {
    /// The outline in the output, as `La/B;m(I)V`.
    pub outline: Option<String>,
    /// For each line of the outline, the line of the caller whose range has its frames.
    pub positions: BTreeMap<u32, u32>,
}

impl<'a> Method<'a> {
    fn range_at(&self, line: u32) -> Option<&Range<'a>> {
        self.ranges.iter().find(|range| (range.lines.0..=range.lines.1).contains(&line))
    }

    /// If `line` calls an outline that stood at `outline_line`, the line whose range has the frames. That may be
    /// listed under another signature.
    fn outlined_line(&self, line: u32, outline_line: Option<u32>) -> Option<u32> {
        let (call, at) = self.range_at(line)?.outline_call.as_ref().zip(outline_line)?;
        call.positions.range(..=at).next_back().map(|(_, &line)| line)
    }
}

impl<'a> Range<'a> {
    /// The frames of one line of the range.
    fn frames_at(&self, line: u32) -> impl Iterator<Item = Frame<'a>> {
        self.frames.iter().map(move |frame| {
            let (first, last) = frame.lines;
            let line = first.saturating_add(line - self.lines.0).min(last.max(first));
            Frame { method: frame.method.clone(), lines: (line, line) }
        })
    }
}

/// `a.B[]` as `[La/B;`.
pub fn type_descriptor(java: &str) -> String {
    let base = java.trim_end_matches("[]");
    let dimensions = "[".repeat((java.len() - base.len()) / 2);
    let letter = match base {
        "void" => "V",
        "boolean" => "Z",
        "byte" => "B",
        "short" => "S",
        "char" => "C",
        "int" => "I",
        "long" => "J",
        "float" => "F",
        "double" => "D",
        class => return format!("{dimensions}L{};", class.replace('.', "/")),
    };
    dimensions + letter
}

impl Signature<'_> {
    fn parameter_types(&self) -> impl Iterator<Item = &str> {
        self.parameters.split(',').filter(|ty| !ty.is_empty())
    }

    /// Such as `(I[J)V`.
    pub fn descriptor(&self) -> String {
        let parameters: String = self.parameter_types().map(type_descriptor).collect();
        format!("({parameters}){}", type_descriptor(&self.returns))
    }
}
