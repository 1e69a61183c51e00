//! Builds the program from dex files.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::platform::Platform;
use super::{
    CallSiteId, Class, CodeSource, Field, FieldId, FieldRef, Handle, HandleId, Method, MethodId, MethodRef, Names,
    Origin, Program, Proto, ProtoId, Source, StringId, TypeId,
};
use crate::dex::reader::{ClassData, ClassDef, Directory, MemberId, NO_INDEX};
use crate::dex::{DexFile, Encoded, Malformed, Symbols, Table, at};
use crate::{Error, Result};

/// A dex file to load.
pub struct Input {
    /// For messages.
    pub name: String,
    pub bytes: Vec<u8>,
    pub module: u32,
    /// [`Origin::App`], [`Origin::User`] or [`Origin::Library`], in that order among the inputs.
    pub origin: Origin,
}

/// One file's tables, still by index.
struct Tables<'a> {
    strings: Vec<&'a [u8]>,
    fields: Vec<MemberId>,
    methods: Vec<MemberId>,
    classes: Vec<(ClassDef, ClassData)>,
}

/// What a class's definition refers to, once references have symbols.
struct Details {
    directory: Directory,
    static_values: Vec<Encoded>,
}

fn damaged(name: &str) -> impl Fn(Malformed) -> Error {
    move |cause| Error::input(format!("{name}: not a valid dex file: {cause}"))
}

/// The first error in the input's order, whichever thread met one first.
fn in_order<T>(results: Vec<Result<T>>) -> Result<Vec<T>> {
    results.into_iter().collect()
}

impl Program {
    /// Of two definitions of a class the first wins, as on a device.
    pub fn load(inputs: Vec<Input>, platform: &Platform, min_api: u32) -> Result<Program> {
        let parse = |Input { name, bytes, module, origin }| {
            let files = DexFile::parse(bytes).map_err(damaged(&name))?;
            let source = |file| Source { name: name.clone(), file, symbols: Symbols::default(), origin, module };
            Ok(files.into_iter().map(source).collect::<Vec<_>>())
        };
        let parsed = in_order(inputs.into_par_iter().map(parse).collect())?;
        let mut sources: Vec<Source> = parsed.into_iter().flatten().collect();
        let read = |source| Tables::read(source).map_err(damaged(&source.name));
        let mut tables = in_order(sources.par_iter().map(read).collect())?;

        let mut program = Program::new(min_api);
        program.reserve(&tables);
        let mut symbols = Vec::new();
        for (n, (source, tables)) in sources.iter().zip(&mut tables).enumerate() {
            let defined = program.intern_tables(&source.file, tables).and_then(|symbols| {
                program.define_classes(source, n as u32, tables, &symbols, platform)?;
                Ok(symbols)
            });
            symbols.push(defined.map_err(damaged(&source.name))?);
        }
        program.link(platform).map_err(|error| error.within(&sources[0].name))?;

        let mut missing = Missing::default();
        for ((source, tables), symbols) in sources.iter().zip(&tables).zip(&mut symbols) {
            program.resolve_tables(&source.file, tables, symbols, &mut missing).map_err(damaged(&source.name))?;
        }
        let read = |n: usize| read_details(&sources[n], &tables[n], &symbols[n]).map_err(damaged(&sources[n].name));
        let details = in_order((0..sources.len()).into_par_iter().map(read).collect())?;
        for (n, details) in details.into_iter().enumerate() {
            for (class, details) in tables[n].classes.iter().zip(details) {
                program.attach(class, details, &symbols[n]).map_err(damaged(&sources[n].name))?;
            }
        }
        drop(tables);
        sources.iter_mut().zip(symbols).for_each(|(source, symbols)| source.symbols = symbols);
        program.sources = sources;
        Ok(program)
    }

    fn reserve(&mut self, tables: &[Tables]) {
        let data = || tables.iter().flat_map(|tables| &tables.classes).map(|class| &class.1);
        let (fields, methods) =
            (data().map(|data| data.fields.len()).sum(), data().map(|data| data.methods.len()).sum());
        self.names.reserve_strings(tables.iter().map(|tables| tables.strings.len()).sum());
        self.fields.reserve(fields);
        self.field_index.reserve(fields);
        self.methods.reserve(methods);
        self.method_index.reserve(methods);
    }

    fn intern_tables(&mut self, file: &DexFile, tables: &Tables) -> Result<Symbols, Malformed> {
        let mut symbols = Symbols {
            strings: tables.strings.iter().map(|text| self.names.intern(text)).collect(),
            ..Symbols::default()
        };
        for descriptor in file.types()? {
            if !Names::is_descriptor(at(&tables.strings, descriptor)?) {
                return Err(Malformed("a type descriptor is invalid"));
            }
            symbols.types.push(self.names.intern_type_of_string(symbols.strings[descriptor as usize]));
        }
        for (returns, parameters) in file.protos()? {
            let parameters = file.type_list(parameters)?;
            if parameters.len() > 255 {
                return Err(Malformed("a method has more than 255 parameters"));
            }
            let parameters: Box<[_]> = parameters.map(|ty| at(&symbols.types, ty)).collect::<Result<_, _>>()?;
            if parameters.contains(&self.known.void) {
                return Err(Malformed("a parameter is void"));
            }
            symbols.protos.push(self.names.intern_proto(Proto { returns: at(&symbols.types, returns)?, parameters }));
        }
        Ok(symbols)
    }

    /// Also drops from `tables` the classes that were defined before.
    fn define_classes(
        &mut self,
        source: &Source,
        number: u32,
        tables: &mut Tables,
        symbols: &Symbols,
        platform: &Platform,
    ) -> Result<(), Malformed> {
        const FOREIGN: Malformed = Malformed("a class defines a member of another class");
        const TWICE: Malformed = Malformed("a class defines a member twice");
        for (def, data) in std::mem::take(&mut tables.classes) {
            let class_type = |index: u32| match at(&symbols.types, index)? {
                ty if self.names.letter(ty) == b'L' => Ok(ty),
                _ => Err(Malformed("a class or supertype is an array or a primitive")),
            };
            let ty = class_type(def.ty)?;
            let origin = match (source.origin, platform.holds(self.names.descriptor(ty))) {
                _ if self.class(ty).is_some() => continue,
                (Origin::App, true) => Origin::Shadowed,
                (_, true) if platform.class(self.names.descriptor(ty)).is_some() => continue,
                (origin, _) => origin,
            };
            let optional = |index: u32| (index != NO_INDEX).then_some(index);
            self.add_class(Class {
                interfaces: source.file.type_list(def.interfaces)?.map(class_type).collect::<Result<_, _>>()?,
                source_file: optional(def.source_file).map(|index| at(&symbols.strings, index)).transpose()?,
                fields: Vec::with_capacity(data.fields.len()),
                methods: Vec::with_capacity(data.methods.len()),
                module: source.module,
                source: Some(number),
                ..Class::new(ty, origin, def.access, optional(def.superclass).map(class_type).transpose()?)
            });
            let entries = self.field_index.len() + self.method_index.len();
            for member in &data.fields {
                let (owner, name, signature) = field_key(symbols, at(&tables.fields, member.index)?)?;
                (owner == ty)
                    .then(|| self.add_field(Field::new(owner, name, signature, origin, member.access)))
                    .ok_or(FOREIGN)?;
            }
            for member in &data.methods {
                let (owner, name, proto) = method_key(symbols, at(&tables.methods, member.index)?)?;
                let mut method = Method::new(owner, name, proto, origin, member.access);
                // Old compilers leave the flag out, and ART goes by the name.
                if name == self.known.init || name == self.known.clinit {
                    method.access |= super::Access::CONSTRUCTOR;
                }
                if method.has_body() {
                    if member.code == 0 {
                        return Err(Malformed("a method that is neither abstract nor native has no code"));
                    }
                    method.code = Some(CodeSource { source: number, offset: member.code });
                }
                (owner == ty).then(|| self.add_method(method)).ok_or(FOREIGN)?;
            }
            if self.field_index.len() + self.method_index.len() != entries + data.fields.len() + data.methods.len() {
                return Err(TWICE);
            }
            tables.classes.push((def, data));
        }
        Ok(())
    }

    fn resolve_tables(
        &mut self,
        file: &DexFile,
        tables: &Tables,
        symbols: &mut Symbols,
        missing: &mut Missing,
    ) -> Result<(), Malformed> {
        let field = |&id| field_key(symbols, id).map(|key| (key, self.resolve_field(key.0, key.1, key.2)));
        let fields: Vec<_> = tables.fields.par_iter().map(field).collect();
        let method = |&id| method_key(symbols, id).map(|key| (key, self.resolve_method(key.0, key.1, key.2)));
        let methods: Vec<_> = tables.methods.par_iter().map(method).collect();
        for field in fields {
            let (key @ (owner, name, ty), def) = field?;
            if ty == self.known.void {
                return Err(Malformed("a field is void"));
            }
            let define = || self.add_field(Field::new(owner, name, ty, Origin::Missing, Default::default()));
            symbols.fields.push(FieldRef {
                owner,
                def: def.unwrap_or_else(|| *missing.fields.entry(key).or_insert_with(define)),
            });
        }
        for method in methods {
            let (key @ (owner, name, proto), def) = method?;
            let define = || self.add_method(Method::new(owner, name, proto, Origin::Missing, Default::default()));
            symbols.methods.push(MethodRef {
                owner,
                def: def.unwrap_or_else(|| *missing.methods.entry(key).or_insert_with(define)),
            });
        }
        for (kind, member) in file.handles()? {
            let table = match kind {
                0..=3 => Table::Field,
                4..=8 => Table::Method,
                _ => return Err(Malformed("a method handle has an unknown type")),
            };
            let handle = Handle { kind, member: symbols.item(table, member)? };
            let id = *missing.handles.entry(handle).or_insert_with(|| {
                self.handles.push(handle);
                HandleId::new(self.handles.len() - 1)
            });
            symbols.handles.push(id);
        }
        let first = self.call_sites.len();
        let mut reader = file.value_reader(symbols);
        for offset in file.call_sites()? {
            self.call_sites.push(file.array(offset, &mut reader)?);
        }
        symbols.call_sites = (first..self.call_sites.len()).map(CallSiteId::new).collect();
        let well_formed = |site: &Vec<Encoded>| matches!(site.get(2), Some(Encoded::Item(super::Item::Proto(_))));
        if self.call_sites[first..].iter().all(well_formed) {
            Ok(())
        } else {
            Err(Malformed("a call site has no method type"))
        }
    }

    fn attach(
        &mut self,
        (def, data): &(ClassDef, ClassData),
        details: Details,
        symbols: &Symbols,
    ) -> Result<(), Malformed> {
        let Details { directory, static_values } = details;
        self[symbols.types[def.ty as usize]].annotations = directory.class;
        for (member, value) in data.fields.iter().zip(static_values) {
            self[symbols.fields[member.index as usize].def].value = Some(value).filter(|value| value.bits() != Some(0));
        }
        for (index, annotations) in directory.fields {
            self[at(&symbols.fields, index)?.def].annotations = annotations;
        }
        for (index, annotations) in directory.methods {
            self[at(&symbols.methods, index)?.def].annotations = annotations;
        }
        for (index, annotations) in directory.parameters {
            self[at(&symbols.methods, index)?.def].parameter_annotations = annotations;
        }
        Ok(())
    }
}

type FieldKey = (TypeId, StringId, TypeId);
type MethodKey = (TypeId, StringId, ProtoId);

/// The definitions made so far for things that no class declares.
#[derive(Default)]
struct Missing {
    fields: FxHashMap<FieldKey, FieldId>,
    methods: FxHashMap<MethodKey, MethodId>,
    handles: FxHashMap<Handle, HandleId>,
}

fn field_key(symbols: &Symbols, id: MemberId) -> Result<FieldKey, Malformed> {
    Ok((at(&symbols.types, id.owner)?, at(&symbols.strings, id.name)?, at(&symbols.types, id.signature)?))
}

fn method_key(symbols: &Symbols, id: MemberId) -> Result<MethodKey, Malformed> {
    Ok((at(&symbols.types, id.owner)?, at(&symbols.strings, id.name)?, at(&symbols.protos, id.signature)?))
}

impl<'a> Tables<'a> {
    fn read(source: &'a Source) -> Result<Self, Malformed> {
        let file = &source.file;
        let (fields, methods) = (file.fields()?, file.methods()?);
        // Classes could share one long member list, which no compiler writes.
        let mut budget = fields.len() + methods.len();
        let class = |def: ClassDef| {
            let data = file.class_data(def.data)?;
            let left = budget.checked_sub(data.fields.len() + data.methods.len());
            budget = left.ok_or(Malformed("its classes define more members than it names"))?;
            Ok((def, data))
        };
        let classes = file.classes()?.into_iter().map(class).collect::<Result<_, _>>()?;
        Ok(Self { strings: file.strings()?, fields, methods, classes })
    }
}

fn read_details(source: &Source, tables: &Tables, symbols: &Symbols) -> Result<Vec<Details>, Malformed> {
    let mut reader = source.file.value_reader(symbols);
    let read = |(def, _): &(ClassDef, _)| {
        let directory = source.file.directory(def.annotations, &mut reader)?;
        Ok(Details { directory, static_values: source.file.array(def.static_values, &mut reader)? })
    };
    tables.classes.iter().map(read).collect()
}
