//! Composes our mapping with the one of the tool that made our input, so that one file leads from our
//! output to the source.
//!
//! Each of our frames names a method and line of the input, and is replaced by the frames that the
//! earlier mapping gives for it.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Class, Field, Frame, Mapping, Method, OutlineCall, REMOVED_CLASS, Range, Signature, type_descriptor};
use crate::Result;

/// Each frame of `later` must have a single line, and each member its residual signature.
pub fn compose<'a>(earlier: &'a Mapping, later: &[Class<'a>]) -> Result<Vec<Class<'a>>> {
    let classes = earlier.classes()?;
    let composer = Composer::new(earlier, &classes, later);
    let mut composed: Vec<Class> = later.par_iter().map(|class| composer.class(class)).collect();
    list_removed_classes(&mut composed, &classes);
    Ok(composed)
}

/// Retracing finds the source file of an inlined frame under that frame's class, even if the class is gone.
fn list_removed_classes<'a>(composed: &mut Vec<Class<'a>>, earlier: &[Class<'a>]) {
    let ranges = composed.iter().flat_map(|class| &class.methods).flat_map(|method| &method.ranges);
    let mut unlisted: FxHashSet<&str> = ranges.flat_map(|range| &range.frames).map(|it| &*it.method.class).collect();
    for class in composed.iter() {
        unlisted.remove(&*class.original);
    }
    let removed = earlier.iter().filter(|class| unlisted.remove(&*class.original));
    let removed: Vec<Class> = (removed.zip(composed.len()..))
        .map(|(class, number)| Class {
            original: class.original.clone(),
            renamed: format!("{REMOVED_CLASS}{number}").into(),
            source_file: class.source_file.clone(),
            ..Class::default()
        })
        .collect();
    composed.extend(removed);
}

struct Composer<'c, 'a> {
    earlier: &'a Mapping,
    /// All of the earlier mapping, by the names in our input.
    classes: FxHashMap<&'c str, &'c Class<'a>>,
    fields: FxHashMap<(&'c str, &'c str), Vec<&'c Field<'a>>>,
    methods: FxHashMap<(&'c str, &'c str), Vec<&'c Method<'a>>>,
    /// The earlier tool's outlines that are still methods, by their references in our input.
    outlines: FxHashMap<String, (&'c Class<'a>, &'c Method<'a>)>,
}

fn reference(class: &str, name: &str, descriptor: &str) -> String {
    format!("{}{name}{descriptor}", type_descriptor(class))
}

impl<'c, 'a> Composer<'c, 'a> {
    fn new(earlier: &'a Mapping, classes: &'c [Class<'a>], later: &'c [Class<'a>]) -> Self {
        let (by_name, fields, methods, outlines) = Default::default();
        let mut this = Self { earlier, classes: by_name, fields, methods, outlines };
        for class in classes {
            this.classes.entry(&class.renamed).or_insert(class);
            for field in &class.fields {
                this.fields.entry((&class.renamed, &field.renamed)).or_default().push(field);
            }
            for method in &class.methods {
                this.methods.entry((&class.renamed, &method.renamed)).or_default().push(method);
            }
        }
        for (class, method) in later.iter().flat_map(|class| class.methods.iter().map(move |method| (class, method))) {
            let input = &method.original;
            if !method.synthesized && this.earlier_method(input).is_some_and(|earlier| earlier.outline) {
                this.outlines.insert(reference(&input.class, &input.name, &input.descriptor()), (class, method));
            }
        }
        this
    }

    fn class(&self, later: &Class<'a>) -> Class<'a> {
        let earlier = self.classes.get(&*later.original);
        let ranges = later.methods.iter().flat_map(|method| &method.ranges);
        let mut unused_line = ranges.map(|range| range.lines.1).max().unwrap_or(0) + 1;
        Class {
            original: earlier.map_or(&later.original, |earlier| &earlier.original).clone(),
            renamed: later.renamed.clone(),
            source_file: earlier.map_or(&later.source_file, |earlier| &earlier.source_file).clone(),
            synthesized: later.synthesized || earlier.is_some_and(|earlier| earlier.synthesized),
            fields: later.fields.iter().map(|field| self.field(field)).collect(),
            methods: later.methods.iter().flat_map(|method| self.method_parts(method, &mut unused_line)).collect(),
        }
    }

    fn field(&self, later: &Field<'a>) -> Field<'a> {
        let candidates = self
            .fields
            .get(&(&*later.class, &*later.name))
            .filter(|_| !later.synthesized)
            .map_or(&[][..], Vec::as_slice);
        match only_or(candidates, |field| self.earlier.field_descriptor(field) == type_descriptor(&later.ty)) {
            Some(earlier) => {
                Field { renamed: later.renamed.clone(), residual: later.residual.clone(), ..earlier.clone() }
            }
            None => {
                let [class, ty] = [&later.class, &later.ty].map(|ty| self.earlier.original_type(ty));
                Field { class, ty, ..later.clone() }
            }
        }
    }

    fn earlier_method(&self, input: &Signature<'a>) -> Option<&'c Method<'a>> {
        let candidates = self.methods.get(&(&*input.class, &*input.name))?;
        only_or(candidates, |method| self.earlier.method_descriptor(method) == input.descriptor())
    }

    /// The part of an input method that holds `line`. Merging gives one method parts with several signatures.
    fn earlier_part(&self, input: &Signature<'a>, line: u32) -> Option<&'c Method<'a>> {
        let has_line = |method: &&Method| method.range_at(line).is_some();
        let own = self.earlier_method(input);
        let other = || self.methods.get(&(&*input.class, &*input.name))?.iter().copied().find(has_line);
        own.filter(|own| own.ranges.is_empty() || has_line(own)).or_else(other).or(own)
    }

    /// One for each run of ranges that have the same method of the source for their outermost frame.
    fn method_parts(&self, later: &Method<'a>, unused_line: &mut u32) -> Vec<Method<'a>> {
        let part = |earlier: Option<&Method<'a>>| {
            let earlier = earlier.filter(|_| !later.synthesized);
            Method {
                original: earlier
                    .map_or_else(|| self.earlier.original_signature(&later.original), |it| it.original.clone()),
                renamed: later.renamed.clone(),
                residual: later.residual.clone(),
                synthesized: earlier.map_or(later.synthesized, |earlier| earlier.synthesized),
                outline: later.outline || earlier.is_some_and(|earlier| earlier.outline),
                ranges: Vec::new(),
            }
        };
        let mut ranges = Vec::new();
        let mut call_targets = Vec::new();
        for range in &later.ranges {
            let earlier = range.frames.last().and_then(|own| self.earlier_part(&own.method, own.lines.0));
            let mut composed = self.range(range, later.synthesized, None);
            let mut targets = Vec::new();
            composed.outline_call = (composed.outline_call.take())
                .and_then(|call| self.outline_call(&call, range, later.synthesized, &mut targets, unused_line))
                .or_else(|| range.outline_call.clone());
            ranges.push((earlier, composed));
            call_targets.extend(targets.into_iter().map(|target| (earlier, target)));
        }
        let mut parts: Vec<Method> = Vec::new();
        for (earlier, range) in ranges.into_iter().chain(call_targets) {
            let next = part(earlier);
            match parts.last_mut().filter(|last| last.original == next.original).map(|last| &mut last.ranges) {
                Some(ranges) => match ranges.last_mut() {
                    Some(last) if continues(last, &range) => last.lines.1 = range.lines.1,
                    _ => ranges.push(range),
                },
                None => parts.push(Method { ranges: vec![range], ..next }),
            }
        }
        if parts.is_empty() { vec![part(self.earlier_method(&later.original))] } else { parts }
    }

    /// Expands a range. A method that `is_new` was not in the input. The outline call of the result is still the
    /// earlier one.
    fn range(&self, later: &Range<'a>, is_new: bool, mut outline_line: Option<u32>) -> Range<'a> {
        let mut range = Range { lines: later.lines, ..Range::default() };
        // How many frames each number of our inner frames became.
        let mut expanded = vec![0];
        for (depth, Frame { method: input, lines: (line, _) }) in later.frames.iter().enumerate() {
            let is_inlined = depth + 1 < later.frames.len();
            let part = |line| self.earlier_part(input, line).filter(|_| is_inlined || !is_new);
            let at = part(*line).and_then(|part| part.outlined_line(*line, outline_line)).unwrap_or(*line);
            let earlier = part(at);
            match earlier.and_then(|earlier| earlier.range_at(at)) {
                Some(found) => {
                    range.frames.extend(found.frames_at(at));
                    if depth == 0 && outline_line.is_none() {
                        (range.rewrites, range.outline_call) = (found.rewrites.clone(), found.outline_call.clone());
                    }
                }
                None => {
                    let method =
                        earlier.map_or_else(|| self.earlier.original_signature(input), |it| it.original.clone());
                    let line = if earlier.is_none_or(|earlier| earlier.ranges.is_empty()) { *line } else { 0 };
                    range.frames.push(Frame { method, lines: (line, line) });
                }
            }
            outline_line = earlier.is_some_and(|earlier| earlier.outline).then_some(*line);
            if is_inlined && earlier.is_some_and(|earlier| earlier.synthesized || earlier.outline) {
                range.frames.pop();
            }
            expanded.push(range.frames.len());
        }
        for mut rewrite in later.rewrites.iter().cloned() {
            rewrite.inner_frames = expanded[rewrite.inner_frames.min(later.frames.len())];
            range.rewrites.retain(|earlier| earlier.thrown != rewrite.thrown);
            range.rewrites.push(rewrite);
        }
        range
    }

    /// Both ends of a call to an outline have new lines. The frames for each line of the outline get
    /// a range of their own in `targets`, on lines that no code has.
    fn outline_call(
        &self,
        earlier: &OutlineCall,
        call: &Range<'a>,
        is_new: bool,
        targets: &mut Vec<Range<'a>>,
        unused_line: &mut u32,
    ) -> Option<OutlineCall> {
        let (class, outline) = self.outlines.get(earlier.outline.as_ref()?)?;
        let mut positions = BTreeMap::new();
        let mut lines_by_input: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
        for range in &outline.ranges {
            lines_by_input.entry(range.frames.last()?.lines.0).or_default().extend(range.lines.0..=range.lines.1);
        }
        for (input_line, lines) in lines_by_input {
            positions.extend(lines.into_iter().map(|line| (line, *unused_line)));
            targets.push(Range { lines: (*unused_line, *unused_line), ..self.range(call, is_new, Some(input_line)) });
            *unused_line += 1;
        }
        let outline = outline.residual.as_ref().map(|residual| reference(&class.renamed, &outline.renamed, residual));
        Some(OutlineCall { outline, positions })
    }
}

/// The only candidate, or else the one that `matches`.
fn only_or<'c, T>(candidates: &[&'c T], matches: impl Fn(&T) -> bool) -> Option<&'c T> {
    candidates.iter().copied().find(|candidate| candidates.len() == 1 || matches(candidate))
}

fn continues(last: &Range, next: &Range) -> bool {
    last.lines.1 + 1 == next.lines.0
        && (&last.frames, &last.rewrites, &last.outline_call) == (&next.frames, &next.rewrites, &next.outline_call)
}
