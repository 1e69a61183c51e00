//! The names that minified input had in its source, which is what rules are written in.

use rustc_hash::FxHashMap;

use super::{FieldId, MethodId, Program, StringId, TypeId};
use crate::Result;
use crate::dex::mutf8;
use crate::mapping::{Mapping, type_descriptor};

/// Holds only what differs.
#[derive(Default)]
pub struct SourceNames {
    descriptors: FxHashMap<TypeId, StringId>,
    types: FxHashMap<StringId, TypeId>,
    fields: FxHashMap<FieldId, StringId>,
    methods: FxHashMap<MethodId, StringId>,
}

impl Program {
    pub fn learn_source_names(&mut self, mapping: &Mapping) -> Result<()> {
        for class in mapping.classes()? {
            let find = |names: &super::Names, descriptor: &str| names.find_type(&mutf8::encode(descriptor));
            let Some(ty) = find(&self.names, &type_descriptor(&class.renamed)) else { continue };
            let descriptor = self.names.intern(&mutf8::encode(&type_descriptor(&class.original)));
            self.source_names.descriptors.insert(ty, descriptor);
            self.source_names.types.insert(descriptor, ty);
            for field in &class.fields {
                let name = self.names.find_string(&mutf8::encode(&field.renamed));
                let key = name.zip(find(&self.names, &mapping.field_descriptor(field)));
                if let Some(id) = key.and_then(|(name, of)| self.declared_field(ty, name, of)) {
                    self.source_names.fields.insert(id, self.names.intern(&mutf8::encode(&field.name)));
                }
            }
            for method in &class.methods {
                let name = self.names.find_string(&mutf8::encode(&method.renamed));
                let key =
                    name.zip(self.names.find_method_descriptor(&mutf8::encode(&mapping.method_descriptor(method))));
                if let Some(id) = key.and_then(|(name, proto)| self.declared_method(ty, name, proto)) {
                    self.source_names.methods.insert(id, self.names.intern(&mutf8::encode(&method.original.name)));
                }
            }
        }
        // An element type is interned before its array.
        for ty in (0..self.names.type_count()).map(TypeId::new) {
            if let Some(element) = self.names.element(ty).filter(|it| self.source_names.descriptors.contains_key(it)) {
                let descriptor = self.names.intern(&[b"[", self.source_descriptor(element)].concat());
                self.source_names.descriptors.insert(ty, descriptor);
            }
        }
        Ok(())
    }

    pub fn source_descriptor(&self, ty: TypeId) -> &[u8] {
        self.source_names.descriptors.get(&ty).map_or_else(|| self.names.descriptor(ty), |&it| self.names.string(it))
    }

    pub fn find_source_type(&self, descriptor: &[u8]) -> Option<TypeId> {
        let string = self.names.find_string(descriptor)?;
        let as_written =
            || self.names.type_of_string(string).filter(|ty| !self.source_names.descriptors.contains_key(ty));
        self.source_names.types.get(&string).copied().or_else(as_written)
    }

    pub fn source_field_name(&self, field: FieldId) -> StringId {
        self.source_names.fields.get(&field).copied().unwrap_or(self[field].name)
    }

    pub fn source_method_name(&self, method: MethodId) -> StringId {
        self.source_names.methods.get(&method).copied().unwrap_or(self[method].name)
    }
}
