//! Encodes the classes of one dex file.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::distribute::File;
use super::tables::Tables;
use super::{Assembled, ChooseLines, Codes};
use crate::codegen::devices::Devices;
use crate::dex::writer::{ClassImage, Image, MemberImage};
use crate::dex::{Encoded, LineTable};
use crate::program::{Field, Item, Program, TypeId};
use crate::{Error, Result};

/// A device's compiler expands a table once for each method that uses it. Where that comes to more than
/// `MAX_EXPANSION` entries, methods up to this length share a short table.
const SHORT_PC_TABLE: u32 = 255;
const MAX_EXPANSION: u64 = 2_000_000;

/// A class, and the line table and parameter count of each of its methods.
type Draft<'a> = (ClassImage<'a>, Vec<(LineTable, usize)>);

pub fn write(program: &Program, codes: &Codes, file: File, lines: ChooseLines) -> Result<Assembled> {
    let mut image = Image { share_code: Devices { min_api: program.min_api }.can_share_code(), ..Image::default() };
    let tables = Tables::new(program, &file, &mut image);
    let classes = supertypes_first(program, &tables, file.classes);
    let drafts: Vec<_> = classes.par_iter().map(|&ty| draft(program, codes, &tables, ty, lines)).collect();
    let mut drafts = drafts.into_iter().collect::<Result<Vec<Draft>>>()?;

    encode_line_tables(&mut drafts);
    image.classes = drafts.into_iter().map(|draft| draft.0).collect();

    // The input's version covers its default methods and its names. 041 differs only in its container.
    let written =
        program.sources.iter().filter(|source| source.origin.is_written()).map(|source| source.file.version.min(40));
    let needed =
        image.classes.iter().flat_map(|class| &class.methods).filter_map(|method| Some(method.code.as_ref()?.version));
    image.version = written.chain(needed).fold(35, u32::max);
    let bytes = image.write(&|item| tables.index(item));
    Ok(Assembled { module: file.module, bytes, types: tables.types, methods: tables.methods, classes })
}

/// Gives each method its debug info. A table of offsets is as long as its longest user needs.
fn encode_line_tables(drafts: &mut [Draft]) {
    let pc_tables = || {
        drafts.iter().flat_map(|draft| &draft.1).filter_map(|(table, parameters)| match *table {
            LineTable::Pcs { first_line, last_pc } => Some((first_line, *parameters, last_pc)),
            _ => None,
        })
    };
    let expansion = pc_tables().count() as u64 * u64::from(pc_tables().map(|it| it.2).max().unwrap_or(0));
    let is_short = |last_pc: u32| expansion > MAX_EXPANSION && last_pc <= SHORT_PC_TABLE;
    let mut longest = FxHashMap::default();
    for (first_line, parameters, last_pc) in pc_tables() {
        let longest = longest.entry((first_line, parameters, is_short(last_pc))).or_insert(0);
        *longest = last_pc.max(*longest);
    }
    let encode = |(&(first_line, parameters, _), &last_pc)| LineTable::Pcs { first_line, last_pc }.encode(parameters);
    let shared: FxHashMap<_, _> = longest.iter().map(|entry| (*entry.0, encode(entry))).collect();
    drafts.par_iter_mut().for_each(|(class, tables)| {
        for (method, &(ref table, parameters)) in class.methods.iter_mut().zip(&*tables) {
            method.debug_info = match *table {
                LineTable::Pcs { first_line, last_pc } => shared[&(first_line, parameters, is_short(last_pc))].clone(),
                _ => table.encode(parameters),
            };
        }
    });
}

/// Where that leaves a choice, start-up classes come first, so that starting reads few pages, and then
/// the order is by name, so that indices ascend, which deflates well.
fn supertypes_first(program: &Program, tables: &Tables, mut classes: Vec<TypeId>) -> Vec<TypeId> {
    classes.sort_by_cached_key(|&ty| {
        (program.profile.startup_classes.contains(&ty), std::cmp::Reverse(tables.type_index(ty)))
    });
    let mut waiting: FxHashSet<TypeId> = classes.iter().copied().collect();
    let mut order = Vec::with_capacity(classes.len());
    while let Some(&ty) = classes.last() {
        match program[ty].supertypes().find(|supertype| waiting.contains(supertype)) {
            Some(supertype) => classes.push(supertype),
            None => order.extend(classes.pop().filter(|ty| waiting.remove(ty))),
        }
    }
    order
}

fn draft<'a>(
    program: &'a Program,
    codes: &Codes,
    tables: &Tables,
    ty: TypeId,
    lines: ChooseLines,
) -> Result<Draft<'a>> {
    let class = &program[ty];
    let index = |item| tables.index(item);
    let written = class.fields.iter().filter(|&&field| program[field].origin.is_written());
    let mut fields: Vec<_> =
        written.map(|&field| (index(Item::Field(program.field_ref(field))), &program[field])).collect();
    fields.sort_by_key(|field| field.0);
    let mut statics: Vec<_> = fields.iter().map(|field| field.1).filter(|field| field.access.is_static()).collect();
    statics.truncate(statics.iter().rposition(|field| field.value.is_some()).map_or(0, |last| last + 1));
    let value = |field: &Field| field.value.clone().unwrap_or(Encoded::from_bits(program.names.letter(field.ty), 0));

    let written = class.methods.iter().filter(|&&method| program[method].origin.is_written());
    let mut methods: Vec<_> =
        written.map(|&method| (index(Item::Method(program.method_ref(method))), method)).collect();
    methods.sort_unstable();
    if fields.windows(2).any(|pair| pair[0].0 == pair[1].0) || methods.windows(2).any(|pair| pair[0].0 == pair[1].0) {
        return Err(Error::internal(format!("two members of {} have one signature", program.type_name(ty))));
    }
    let (mut method_images, mut line_tables) = (Vec::with_capacity(methods.len()), Vec::with_capacity(methods.len()));
    for (number, id) in methods {
        let method = &program[id];
        let (mut code, mut table) = (None, LineTable::None);
        if let Some(lowered) = &codes[id.index()] {
            let offsets = lowered.code.offsets(&index);
            let encoded = lowered.code.encode(&offsets, &index);
            code = Some(encoded.map_err(|cause| Error::input(cause).within(program.method_name(id)))?);
            table = lines(id, lowered, &offsets);
        }
        line_tables.push((table, program.proto_of(id).parameters.len()));
        let (annotations, parameter_annotations) = (&method.annotations[..], &method.parameter_annotations[..]);
        method_images.push(MemberImage {
            index: number,
            access: method.access,
            annotations,
            parameter_annotations,
            code,
            debug_info: Vec::new(),
        });
    }
    let field_image = |&(index, field): &(u32, &'a Field)| MemberImage {
        index,
        access: field.access,
        annotations: &field.annotations,
        ..MemberImage::default()
    };
    let image = ClassImage {
        ty: tables.type_index(ty),
        access: class.access,
        superclass: class.superclass.map(|ty| tables.type_index(ty)),
        interfaces: class.interfaces.iter().map(|&ty| tables.type_index(ty) as u16).collect(),
        source_file: class.source_file.map(|file| index(Item::String(file))),
        annotations: &class.annotations,
        fields: fields.iter().map(field_image).collect(),
        methods: method_images,
        static_values: statics.into_iter().map(value).collect(),
    };
    Ok((image, line_tables))
}
