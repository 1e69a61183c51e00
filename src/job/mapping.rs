//! Assembles the dex together with the mapping that explains its names and lines.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Result;
use crate::codegen::assemble::{Assembled, Codes, assemble};
use crate::codegen::mapped_lines::{LineRange, MappedLines};
use crate::dex::code::NO_LINE;
use crate::dex::mutf8;
use crate::ir::Position;
use crate::mapping::{
    self, Class, Field, Frame, Lines, Mapping, MappingText, Method, Name, OutlineCall, REMOVED_CLASS, Range, Signature,
};
use crate::program::{FieldId, Item, MethodId, Origin, Originals, Program, StringId, TypeId, java_type};

/// The first API level that shows the offset as the line of a method with no table.
const OFFSETS_API: u32 = 26;
/// Older devices show no line unless the class names some file.
const PLAIN_FILE: &str = "SourceFile";
/// Crash reporters find the mapping by what follows this in the file's name.
const MAP_ID_FILE: &str = "r8-map-id-";

/// `source_file` is what the rules want every class to name.
pub fn assemble_with_mapping(
    program: &mut Program,
    codes: &Codes,
    originals: &Originals,
    earlier: Option<&Mapping>,
    source_file: Option<&str>,
    complete_rules: bool,
) -> Result<(Vec<Assembled>, MappingText)> {
    let mut files = originals.classes.iter().filter_map(|class| class.1).map(|file| program.names.string(file));
    let shows_id = files.any(|file| file.starts_with(MAP_ID_FILE.as_bytes()));
    let file = source_file.filter(|&file| !file.is_empty() && file != PLAIN_FILE).or(shows_id.then_some(MAP_ID_FILE));
    let file = file
        .or((program.min_api < OFFSETS_API || !complete_rules && reads_file_names(program, codes))
            .then_some(PLAIN_FILE));
    set_source_files(program, file);

    let lines = MappedLines::new(program, codes, file.is_none());
    let choose = |method, code: &_, offsets: &_| lines.choose(method, code, offsets);
    let files = assemble(program, codes, &choose)?;
    let describer = Describer::new(program, codes, originals, &lines);
    let ours = describer.classes();
    let composed = earlier.map(|earlier| mapping::compose(earlier, &ours)).transpose()?;
    let text = mapping::write(composed.as_ref().unwrap_or(&ours), program.min_api);
    if file != Some(MAP_ID_FILE) {
        return Ok((files, text));
    }
    // The longer name sorts where the short one did, so no offset changes.
    set_source_files(program, Some(&format!("{MAP_ID_FILE}{}", text.id)));
    Ok((assemble(program, codes, &choose)?, text))
}

fn set_source_files(program: &mut Program, file: Option<&str>) {
    let file = file.map(|file| program.names.intern(&mutf8::encode(file)));
    program.app_classes.clone().into_iter().for_each(|ty| program[ty].source_file = file);
}

/// Such code may not expect the null that a frame with no table has for its file. After R8 it has had to.
fn reads_file_names(program: &Program, codes: &Codes) -> bool {
    let getter = program.find_method("Ljava/lang/StackTraceElement;", "getFileName", "()Ljava/lang/String;");
    getter.is_some_and(|getter| {
        codes.par_iter().flatten().any(|lowered| {
            let mut is_called = false;
            lowered.code.for_each_item(&mut |item| is_called |= matches!(item, Item::Method(it) if it.def == getter));
            is_called
        })
    })
}

struct Describer<'a> {
    program: &'a Program,
    codes: &'a Codes,
    originals: &'a Originals,
    lines: &'a MappedLines,
    /// What the input called each type, and the parameters of each proto.
    types: Vec<String>,
    parameters: Vec<String>,
    source_files: FxHashMap<TypeId, Option<StringId>>,
}

impl<'a> Describer<'a> {
    fn new(program: &'a Program, codes: &'a Codes, originals: &'a Originals, lines: &'a MappedLines) -> Self {
        let name = |n| java_type(originals.descriptor(program, TypeId::new(n)));
        let types: Vec<String> = (0..program.names.type_count()).into_par_iter().map(name).collect();
        let list = |n| {
            let parameters = &program.names.proto(crate::program::ProtoId::new(n)).parameters;
            parameters.iter().map(|ty| &*types[ty.index()]).collect::<Vec<_>>().join(",")
        };
        let parameters = (0..program.names.proto_count()).into_par_iter().map(list).collect();
        let source_files = originals.classes.iter().copied().collect();
        Self { program, codes, originals, lines, types, parameters, source_files }
    }

    fn classes(&self) -> Vec<Class<'_>> {
        let mut classes: Vec<Class> = self.program.app_classes.par_iter().map(|&ty| self.class(ty)).collect();
        let frames =
            classes.iter().flat_map(|class| &class.methods).flat_map(|it| &it.ranges).flat_map(|it| &it.frames);
        let mentioned: FxHashSet<&str> = frames.map(|frame| &*frame.method.class).collect();
        let is_gone = |&ty: &TypeId| self.program.class(ty).is_none() && mentioned.contains(&*self.ty(ty));
        let gone: Vec<TypeId> = self.originals.classes.iter().map(|class| class.0).filter(is_gone).collect();
        let removed = |(number, ty)| Class { renamed: format!("{REMOVED_CLASS}{number}").into(), ..self.header(ty) };
        classes.extend(gone.into_iter().enumerate().map(removed));
        classes
    }

    fn header(&self, ty: TypeId) -> Class<'_> {
        let file = self.source_files.get(&ty);
        let source_file = file.copied().flatten().map(|file| self.text(file));
        Class { original: self.ty(ty), source_file, synthesized: file.is_none(), ..Class::default() }
    }

    fn class(&self, ty: TypeId) -> Class<'_> {
        let (program, is_written) = (self.program, Origin::is_written);
        let fields = program[ty].fields.iter().filter(|&&field| is_written(program[field].origin));
        let methods = program[ty].methods.iter().filter(|&&method| is_written(program[method].origin));
        let ranges = methods.clone().flat_map(|&method| self.lines.ranges(method));
        let mut unused_line = ranges.map(|&((_, last), _)| last).max().unwrap_or(0) + 1;
        let mut methods: Vec<Method> = methods.map(|&method| self.method(method, &mut unused_line)).collect();
        // R8's reader expects the methods of one name together.
        methods.sort_by(|a, b| a.renamed.cmp(&b.renamed));
        let fields = fields.map(|&field| self.field(field)).collect();
        Class { renamed: program.type_name(ty).into(), fields, methods, ..self.header(ty) }
    }

    fn field(&self, id: FieldId) -> Field<'_> {
        let (field, original) = (&self.program[id], self.originals.field(id));
        let (class, name, ty) = original.unwrap_or((field.owner, field.name, field.ty));
        Field {
            class: self.ty(class),
            ty: self.ty(ty),
            name: self.text(name),
            renamed: self.text(field.name),
            residual: Some(self.text(self.program.names.descriptor_id(field.ty))),
            synthesized: original.is_none(),
        }
    }

    fn method(&self, id: MethodId, unused_line: &mut u32) -> Method<'_> {
        let (method, own_ranges) = (&self.program[id], self.lines.ranges(id));
        let mut outlined = Vec::new();
        let range = |&(lines, position): &LineRange| Range {
            outline_call: self.outline_call(id, position, &mut outlined, unused_line),
            ..self.range(id, lines, position)
        };
        let mut ranges: Vec<Range> = own_ranges.iter().map(range).collect();
        ranges.append(&mut outlined);
        Method {
            original: self.signature(id),
            renamed: self.text(method.name),
            residual: Some(mutf8::decode_lossy(&self.program.names.method_descriptor(method.proto)).into()),
            synthesized: self.originals.method(id).is_none(),
            outline: own_ranges.iter().any(|(_, position)| position.method == id && self.is_in_outline(position)),
            ranges,
        }
    }

    fn range(&self, id: MethodId, lines: Lines, position: Position) -> Range<'_> {
        Range { lines, frames: self.frames(id, position), ..Range::default() }
    }

    /// Of the methods that passes make, only outlines have lines. They number their instructions that can throw.
    fn is_in_outline(&self, position: &Position) -> bool {
        position.line != NO_LINE && self.originals.method(position.method).is_none()
    }

    /// The position of a call to an outline has for its `caller` the first of those that the outline's lines stand
    /// for. Each gets a range in `outlined`, on a line that no code has.
    fn outline_call<'s>(
        &'s self,
        id: MethodId,
        call: Position,
        outlined: &mut Vec<Range<'s>>,
        unused_line: &mut u32,
    ) -> Option<OutlineCall> {
        let first = call.caller.filter(|_| self.is_in_outline(&call))?;
        let origins = &self.codes[id.index()].as_ref()?.positions[first.index()..];
        let mut positions = BTreeMap::new();
        for &((from, to), inside) in self.lines.ranges(call.method) {
            let origin = *inside.line.checked_sub(1).and_then(|n| origins.get(n as usize)).unwrap_or(&origins[0]);
            positions.extend((from..=to).map(|line| (line, *unused_line)));
            outlined.push(self.range(id, (*unused_line, *unused_line), origin));
            *unused_line += 1;
        }
        let (outline, names) = (&self.program[call.method], &self.program.names);
        let reference =
            [names.descriptor(outline.owner), names.string(outline.name), &names.method_descriptor(outline.proto)];
        Some(OutlineCall { outline: Some(mutf8::decode_lossy(&reference.concat())), positions })
    }

    /// They end in the method itself, and leave out any other that the input did not have.
    fn frames(&self, id: MethodId, innermost: Position) -> Vec<Frame<'_>> {
        let positions = self.codes[id.index()].as_ref().map_or(&[][..], |code| &code.positions);
        let stack = std::iter::successors(Some(innermost), |position| Some(positions[position.caller?.index()]));
        let is_shown =
            |it: &Position| self.originals.method(it.method).is_some() || it.method == id && it.caller.is_none();
        let mut stack: Vec<Position> = stack.filter(is_shown).collect();
        if stack.last().is_none_or(|outermost| outermost.method != id) {
            stack.push(Position { line: NO_LINE, method: id, caller: None });
        }
        let frame = |Position { line, method, .. }| {
            let line = if line == NO_LINE { 0 } else { line };
            Frame { method: self.signature(method), lines: (line, line) }
        };
        stack.into_iter().map(frame).collect()
    }

    fn signature(&self, id: MethodId) -> Signature<'_> {
        let method = &self.program[id];
        let (class, name, proto) = self.originals.method(id).unwrap_or((method.owner, method.name, method.proto));
        let (returns, parameters) = (self.ty(self.program.names.proto(proto).returns), &self.parameters[proto.index()]);
        Signature { class: self.ty(class), returns, name: self.text(name), parameters: parameters.into() }
    }

    fn ty(&self, ty: TypeId) -> Name<'_> {
        Name::Borrowed(&self.types[ty.index()])
    }

    fn text(&self, string: StringId) -> Name<'_> {
        let bytes = self.program.names.string(string);
        str::from_utf8(bytes).map_or_else(|_| mutf8::decode_lossy(bytes).into(), Name::Borrowed)
    }
}
