//! Parses the lines of one class.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{Class, Field, Frame, Lines, Method, Name, OutlineCall, Range, Rewrite, Signature};

pub(super) struct BadLine<'a> {
    pub line: &'a str,
    pub expected: &'static str,
}

/// A comment in JSON, which says more about the line before it.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Note<'a> {
    #[serde(borrow)]
    id: Name<'a>,
    #[serde(borrow)]
    file_name: Name<'a>,
    #[serde(borrow)]
    signature: Name<'a>,
    conditions: Vec<String>,
    actions: Vec<String>,
    positions: BTreeMap<u32, u32>,
    outline: Option<String>,
}

impl Note<'_> {
    fn kind(&self) -> &str {
        self.id.strip_prefix("com.android.tools.r8.").unwrap_or(&self.id)
    }

    fn rewrite(&self) -> Option<Rewrite> {
        let ([condition], [action]) = (&self.conditions[..], &self.actions[..]) else { return None };
        let thrown = condition.strip_prefix("throws(")?.strip_suffix(')')?.to_owned();
        let inner_frames = action.strip_prefix("removeInnerFrames(")?.strip_suffix(')')?.parse().ok()?;
        Some(Rewrite { thrown, inner_frames })
    }
}

/// A member's line, `1:2:int a.B.name(int):3:4 -> renamed`, in which most parts are optional.
struct Member<'a> {
    lines: Option<Lines>,
    ty: &'a str,
    class: Option<&'a str>,
    name: &'a str,
    parameters: Option<&'a str>,
    original_lines: Option<Lines>,
    renamed: &'a str,
}

pub(super) fn class_line(line: &str) -> Result<(&str, &str), BadLine<'_>> {
    let names = line.split_once("->").and_then(|(original, rest)| {
        let (original, renamed) = (original.trim(), rest.trim_end().strip_suffix(':')?.trim());
        (!original.is_empty() && !renamed.is_empty()).then_some((original, renamed))
    });
    names.ok_or(BadLine { line, expected: "original.Class -> renamed:" })
}

fn member(line: &str) -> Option<Member<'_>> {
    let (mut rest, renamed) = line.rsplit_once("->").map(|(left, right)| (left.trim(), right.trim()))?;
    let mut lines = None;
    if rest.starts_with(|first: char| first.is_ascii_digit()) {
        let (first, last, after) = rest.split_once(':').and_then(|(a, b)| b.split_once(':').map(|(b, c)| (a, b, c)))?;
        let (first, last): Lines = (first.trim().parse().ok()?, last.trim().parse().ok()?);
        (lines, rest) = (Some((first.min(last), last.max(first))), after.trim_start());
    }
    let (ty, mut name) = rest.split_once(' ')?;
    let (mut parameters, mut original_lines) = (None, None);
    if let Some((before, after)) = name.split_once('(') {
        let (inside, after) = after.split_once(')')?;
        (name, parameters) = (before, Some(inside));
        if !after.is_empty() {
            let numbers = after.trim_start().strip_prefix(':')?;
            let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
            original_lines = Some((first.trim().parse().ok()?, last.trim().parse().ok()?));
        }
    }
    let (class, name) = name.trim().rsplit_once('.').map_or((None, name.trim()), |(class, name)| (Some(class), name));
    (!renamed.is_empty()).then_some(Member { lines, ty, class, name, parameters, original_lines, renamed })
}

pub(super) fn class<'a>(
    original: &'a str,
    renamed: &'a str,
    lines: impl Iterator<Item = &'a str>,
) -> Result<Class<'a>, BadLine<'a>> {
    let mut class = Class { original: original.into(), renamed: renamed.into(), ..Class::default() };
    // The method of the last line. It joins the class once we know that it was not an inlined frame.
    let mut open: Option<Method> = None;
    for line in lines.map(str::trim).filter(|line| !line.is_empty()) {
        if let Some(comment) = line.strip_prefix('#') {
            if let Ok(note) = serde_json::from_str(comment) {
                apply(note, &mut class, open.as_mut());
            }
            continue;
        }
        let member = member(line).ok_or(BadLine { line, expected: "type member(parameters) -> renamed" })?;
        let (owner, ty, name) = (member.class.unwrap_or(original).into(), member.ty.into(), member.name.into());
        let renamed = Name::from(member.renamed);
        let Some(parameters) = member.parameters else {
            close(&mut class, open.take());
            class.fields.push(Field { class: owner, ty, name, renamed, ..Field::default() });
            continue;
        };
        let signature = Signature { class: owner, returns: ty, name, parameters: parameters.into() };
        let is_caller = |method: &mut Method| {
            method.renamed == renamed && method.ranges.first().is_some_and(|range| Some(range.lines) == member.lines)
        };
        let mut ranges = open.take_if(is_caller).map(|inlined| inlined.ranges).unwrap_or_default();
        if let Some(lines) = member.lines.or(member.original_lines.map(|_| (0, u16::MAX.into()))) {
            ranges.resize_with(1, || Range { lines, ..Range::default() });
            ranges[0].frames.push(Frame { method: signature.clone(), lines: member.original_lines.unwrap_or(lines) });
        }
        close(&mut class, open.replace(Method { original: signature, renamed, ranges, ..Method::default() }));
    }
    close(&mut class, open);
    Ok(class)
}

/// Adds one stack of frames to the class, as part of the last method if it is in the same one.
fn close<'a>(class: &mut Class<'a>, method: Option<Method<'a>>) {
    let Some(method) = method else { return };
    match class.methods.last_mut() {
        Some(last)
            if (&last.original, &last.renamed) == (&method.original, &method.renamed)
                && (method.residual.is_none() || last.residual.is_none() || method.residual == last.residual) =>
        {
            last.residual = last.residual.take().or(method.residual);
            last.synthesized |= method.synthesized;
            last.outline |= method.outline;
            last.ranges.extend(method.ranges);
        }
        _ => class.methods.push(method),
    }
}

fn apply<'a>(note: Note<'a>, class: &mut Class<'a>, method: Option<&mut Method<'a>>) {
    match (note.kind(), method, class.fields.last_mut()) {
        ("sourceFile", ..) => class.source_file = Some(note.file_name),
        ("synthesized", Some(method), _) => method.synthesized = true,
        ("synthesized", None, Some(field)) => field.synthesized = true,
        ("synthesized", None, None) => class.synthesized = true,
        ("residualsignature", Some(method), _) => method.residual = Some(note.signature),
        ("residualsignature", None, Some(field)) => field.residual = Some(note.signature),
        ("outline", Some(method), _) => method.outline = true,
        ("rewriteFrame", Some(Method { ranges, .. }), _) if !ranges.is_empty() => {
            ranges[0].rewrites.extend(note.rewrite());
        }
        ("outlineCallsite", Some(Method { ranges, .. }), _) if !ranges.is_empty() => {
            ranges[0].outline_call = Some(OutlineCall { outline: note.outline, positions: note.positions });
        }
        _ => {}
    }
}
