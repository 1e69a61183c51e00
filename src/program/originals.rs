//! The input's names, noted before any pass changes them.

use super::{FieldId, MethodId, Program, ProtoId, StringId, TypeId, weight};

/// What passes add later has only the names that it has now.
pub struct Originals {
    descriptors: Vec<StringId>,
    /// The app's classes and their source files.
    pub classes: Vec<(TypeId, Option<StringId>)>,
    fields: Vec<(TypeId, StringId, TypeId)>,
    methods: Vec<(TypeId, StringId, ProtoId)>,
    /// Of each method that had code.
    code_units: Vec<(MethodId, u32)>,
}

impl Originals {
    pub fn new(program: &Program) -> Self {
        let with_code = program.app_methods().filter(|&method| program[method].code.is_some());
        Self {
            code_units: with_code.map(|method| (method, program.input_code_units(method))).collect(),
            descriptors: (0..program.names.type_count()).map(|n| program.names.descriptor_id(TypeId::new(n))).collect(),
            classes: program.app_classes.iter().map(|&ty| (ty, program[ty].source_file)).collect(),
            fields: program.fields.iter().map(|field| (field.owner, field.name, field.ty)).collect(),
            methods: program.methods.iter().map(|method| (method.owner, method.name, method.proto)).collect(),
        }
    }

    pub fn descriptor<'a>(&self, program: &'a Program, ty: TypeId) -> &'a [u8] {
        self.descriptors.get(ty.index()).map_or(program.names.descriptor(ty), |&old| program.names.string(old))
    }

    /// Its class, name and type.
    pub fn field(&self, field: FieldId) -> Option<(TypeId, StringId, TypeId)> {
        self.fields.get(field.index()).copied()
    }

    pub fn method(&self, method: MethodId) -> Option<(TypeId, StringId, ProtoId)> {
        self.methods.get(method.index()).copied()
    }

    /// The estimated bytes of each part of the input, with its class.
    pub fn weights(&self, program: &Program) -> impl Iterator<Item = (TypeId, u64)> {
        let fields = self.fields.iter().zip(&program.fields).filter(|(_, now)| now.origin.is_written());
        let methods = self.methods.iter().zip(&program.methods).filter(|(_, now)| now.origin.is_written());
        (self.classes.iter().map(|class| (class.0, weight::CLASS)))
            .chain(fields.map(|(field, _)| (field.0, weight::FIELD)))
            .chain(methods.map(|(method, _)| (method.0, weight::METHOD)))
            .chain(self.code_units.iter().map(|&(id, units)| (self.methods[id.index()].0, weight::code(units))))
    }

    /// The classes that remain under another name.
    pub fn renamed_classes(&self, program: &Program) -> impl Iterator<Item = TypeId> {
        let is_renamed = move |&ty: &TypeId| self.descriptor(program, ty) != program.names.descriptor(ty);
        program.app_classes.iter().copied().filter(is_renamed)
    }

    /// How many classes, fields and methods have new names, and how many have names. Constructors have none.
    pub fn count_renamed(&self, program: &Program) -> [(usize, usize); 3] {
        let count = |renamed: &mut dyn Iterator<Item = bool>| {
            renamed.fold((0, 0), |(n, all), it| (n + usize::from(it), all + 1))
        };
        let named = |&method: &MethodId| ![program.known.init, program.known.clinit].contains(&program[method].name);
        let mut methods =
            program.app_methods().filter(named).map(|id| self.method(id).is_none_or(|old| old.1 != program[id].name));
        let mut fields = program.app_fields().map(|id| self.field(id).is_none_or(|old| old.1 != program[id].name));
        let classes = program.app_classes.len();
        [(self.renamed_classes(program).count(), classes), count(&mut fields), count(&mut methods)]
    }
}
