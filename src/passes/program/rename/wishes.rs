//! `-applymapping`: the names that an earlier build gave. Each is granted unless it would change what code means.

use rustc_hash::FxHashMap;

use crate::dex::mutf8;
use crate::mapping::{Mapping, REMOVED_CLASS, type_descriptor};
use crate::program::{FieldId, MethodId, Origin, Program, StringId, TypeId};
use crate::{Error, Result};

#[derive(Default)]
pub struct Wishes {
    /// Names such as `a/b`.
    pub classes: FxHashMap<TypeId, Vec<u8>>,
    pub fields: FxHashMap<FieldId, StringId>,
    pub methods: FxHashMap<MethodId, StringId>,
}

impl Wishes {
    pub fn new(program: &mut Program, mapping: &Mapping) -> Result<Self> {
        let mut wishes = Self::default();
        let find_type = |program: &Program, name: &str| program.names.find_type(&mutf8::encode(&type_descriptor(name)));
        for class in mapping.classes()?.iter().filter(|class| !class.renamed.starts_with(REMOVED_CLASS)) {
            let Some(ty) = find_type(program, &class.original).filter(|&ty| program.class(ty).is_some()) else {
                continue;
            };
            if program[ty].origin == Origin::Library && class.original != class.renamed {
                let cause = "is not in the app and cannot be renamed; shrink the app that holds it, with --used-by";
                return Err(Error::in_file(mapping.path(), format_args!("{} {cause}", class.original)));
            }
            wishes.classes.insert(ty, mutf8::encode(&class.renamed.replace('.', "/")));
            for field in &class.fields {
                let name = program.names.find_string(&mutf8::encode(&field.name));
                let found =
                    name.zip(find_type(program, &field.ty)).and_then(|(name, of)| program.declared_field(ty, name, of));
                wishes.fields.extend(found.map(|id| (id, program.names.intern(&mutf8::encode(&field.renamed)))));
            }
            for method in &class.methods {
                let name = program.names.find_string(&mutf8::encode(&method.original.name));
                let proto = program.names.find_method_descriptor(&mutf8::encode(&method.original.descriptor()));
                let found = name.zip(proto).and_then(|(name, proto)| program.declared_method(ty, name, proto));
                wishes.methods.extend(found.map(|id| (id, program.names.intern(&mutf8::encode(&method.renamed)))));
            }
        }
        Ok(wishes)
    }
}
