//! A mapping file, indexed by class. A class's members are parsed when it is first asked for, so that
//! retracing a crash reads little of a large file.

use std::borrow::Cow;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::parse::{self, BadLine};
use super::{Class, Field, Method, Name, Signature, type_descriptor};
use crate::{Error, Result};

const MAX_SIZE: u64 = 4 << 30;

#[derive(Debug)]
pub struct Mapping {
    path: PathBuf,
    text: String,
    classes: Vec<Span>,
    /// Indices into `classes`, sorted by each name.
    by_original: Vec<usize>,
    by_renamed: Vec<usize>,
}

/// Where a class stands in the text.
#[derive(Debug)]
struct Span {
    original: Range<usize>,
    renamed: Range<usize>,
    end: usize,
}

impl Mapping {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |cause| Error::in_file(path, cause);
        if fs::metadata(path).map_err(unreadable)?.len() > MAX_SIZE {
            return Err(Error::in_file(path, "larger than the limit of 4 GiB"));
        }
        Self::from_bytes(path, fs::read(path).map_err(unreadable)?)
    }

    /// `path` names it in messages.
    pub fn from_bytes(path: &Path, mut bytes: Vec<u8>) -> Result<Self> {
        if memchr::memchr(b'\n', &bytes).is_none() {
            bytes.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        let text = String::from_utf8(bytes).map_err(|_| Error::in_file(path, "not a mapping: it is not UTF-8 text"))?;
        let (classes, by_original, by_renamed) = Default::default();
        let mut mapping = Self { path: path.to_owned(), text, classes, by_original, by_renamed };
        mapping.classes = find_classes(&mapping.text).map_err(|bad| mapping.error(&bad))?;
        let sorted_by = |name: fn(&Span) -> &Range<usize>| {
            let mut order: Vec<usize> = (0..mapping.classes.len()).collect();
            order.par_sort_by_key(|&index| &mapping.text[name(&mapping.classes[index]).clone()]);
            order
        };
        (mapping.by_original, mapping.by_renamed) = (sorted_by(|span| &span.original), sorted_by(|span| &span.renamed));
        Ok(mapping)
    }

    /// As [`Self::open`], for a mapping that must explain a build. Even one that renames nothing has a header.
    pub fn open_filled(path: &Path) -> Result<Self> {
        let mapping = Self::open(path)?;
        if mapping.text.trim().is_empty() {
            Err(Error::in_file(path, "not a mapping: it is empty"))
        } else {
            Ok(mapping)
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its `pg_map_id`, which the dex that it describes carries too.
    pub fn id(&self) -> Option<&str> {
        let header = &self.text[..self.classes.first().map_or(self.text.len(), |first| first.original.start)];
        header.lines().find_map(|line| line.strip_prefix("# pg_map_id:")).map(str::trim)
    }

    /// Parses every class.
    pub fn classes(&self) -> Result<Vec<Class<'_>>> {
        let classes: Vec<_> = self.classes.par_iter().map(|span| self.parse(span)).collect();
        classes.into_iter().collect()
    }

    pub fn class_by_renamed(&self, name: &str) -> Result<Option<Class<'_>>> {
        self.span_by_renamed(name).map(|span| self.parse(span)).transpose()
    }

    pub fn class_by_original(&self, name: &str) -> Result<Option<Class<'_>>> {
        self.span_by_original(name).map(|span| self.parse(span)).transpose()
    }

    /// A type of the output, such as `a.b[]`, as the source calls it.
    pub fn original_type<'a>(&'a self, ty: &Name<'a>) -> Name<'a> {
        let original = |class: &str| Some(&self.text[self.span_by_renamed(class)?.original.clone()]);
        replace_base(ty, original).unwrap_or_else(|| ty.clone())
    }

    /// A type of the source as the output calls it.
    pub fn renamed_type<'a>(&'a self, ty: &Name<'a>) -> Name<'a> {
        let renamed = |class: &str| Some(&self.text[self.span_by_original(class)?.renamed.clone()]);
        replace_base(ty, renamed).unwrap_or_else(|| ty.clone())
    }

    /// A signature in the output's types, with the source's instead.
    pub(super) fn original_signature<'a>(&'a self, signature: &Signature<'a>) -> Signature<'a> {
        signature.map_types(|ty| self.original_type(ty))
    }

    /// The descriptor of a field's type in the output.
    pub fn field_descriptor<'a>(&'a self, field: &Field<'a>) -> Name<'a> {
        field.residual.clone().unwrap_or_else(|| type_descriptor(&self.renamed_type(&field.ty)).into())
    }

    /// The descriptor of a method in the output.
    pub fn method_descriptor<'a>(&'a self, method: &Method<'a>) -> Name<'a> {
        let implied = || method.original.map_types(|ty| self.renamed_type(ty)).descriptor().into();
        method.residual.clone().unwrap_or_else(implied)
    }

    fn span_by_renamed(&self, name: &str) -> Option<&Span> {
        self.search(&self.by_renamed, name, |span| &span.renamed)
    }

    fn span_by_original(&self, name: &str) -> Option<&Span> {
        self.search(&self.by_original, name, |span| &span.original)
    }

    fn search(&self, order: &[usize], name: &str, key: fn(&Span) -> &Range<usize>) -> Option<&Span> {
        let name_of = |index: usize| &self.text[key(&self.classes[index]).clone()];
        let index = *order.get(order.partition_point(|&index| name_of(index) < name))?;
        (name_of(index) == name).then(|| &self.classes[index])
    }

    fn parse(&self, span: &Span) -> Result<Class<'_>> {
        let members = self.text[span.renamed.end..span.end].lines().skip(1);
        parse::class(&self.text[span.original.clone()], &self.text[span.renamed.clone()], members)
            .map_err(|bad| self.error(&bad))
    }

    fn error(&self, bad: &BadLine) -> Error {
        let number = self.text[..span_in(&self.text, bad.line).start].matches('\n').count() + 1;
        Error::input(format_args!("{}:{number}: not a mapping line; expected `{}`", self.path.display(), bad.expected))
    }
}

impl<'a> Signature<'a> {
    fn map_types(&self, map: impl Fn(&Name<'a>) -> Name<'a>) -> Self {
        let parameters: Vec<_> = self.parameter_types().map(|ty| map(&ty.to_owned().into())).collect();
        let (class, returns) = (map(&self.class), map(&self.returns));
        Self { class, returns, name: self.name.clone(), parameters: parameters.join(",").into() }
    }
}

fn replace_base<'a>(ty: &str, replace: impl Fn(&str) -> Option<&'a str>) -> Option<Name<'a>> {
    let (base, dimensions) = ty.split_at(ty.trim_end_matches("[]").len());
    replace(base)
        .map(|base| if dimensions.is_empty() { Cow::Borrowed(base) } else { [base, dimensions].concat().into() })
}

/// Where `part`, a slice of `text`, stands in it.
fn span_in(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn find_classes(text: &str) -> Result<Vec<Span>, BadLine<'_>> {
    let mut classes: Vec<Span> = Vec::new();
    let mut start = text.len() - text.trim_start_matches('\u{feff}').len();
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = &text[std::mem::replace(&mut start, end + 1)..end];
        let is_member = line.starts_with([' ', '\t']) && !classes.is_empty();
        if is_member || line.trim().is_empty() || line.trim_start().starts_with('#') {
            continue;
        }
        let (original, renamed) = parse::class_line(line)?;
        let (original, renamed) = (span_in(text, original), span_in(text, renamed));
        if let Some(previous) = classes.last_mut() {
            previous.end = original.start;
        }
        classes.push(Span { original, renamed, end: text.len() });
    }
    Ok(classes)
}
