//! Interned strings, types and protos.

use std::hash::BuildHasher;
use std::sync::Mutex;

use hashbrown::HashTable;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{ProtoId, StringId, TypeId};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Proto {
    pub returns: TypeId,
    pub parameters: Box<[TypeId]>,
}

#[derive(Clone, Copy)]
struct Type {
    descriptor: StringId,
    /// The descriptor's first byte.
    letter: u8,
    element: Option<TypeId>,
}

/// Strings that parallel passes make have ids from here on, in no fixed order.
const FIRST_LATE: u32 = 1 << 31;

#[derive(Default)]
pub struct Names {
    text: Vec<u8>,
    spans: Vec<(usize, u32)>,
    string_index: HashTable<StringId>,
    late: boxcar::Vec<Box<[u8]>>,
    late_index: Mutex<FxHashMap<Box<[u8]>, StringId>>,
    types: Vec<Type>,
    type_index: FxHashMap<StringId, TypeId>,
    protos: IndexSet<Proto, FxBuildHasher>,
}

impl Names {
    /// The string in MUTF-8.
    #[inline]
    pub fn string(&self, id: StringId) -> &[u8] {
        match self.spans.get(id.index()) {
            Some(&(start, length)) => &self.text[start..start + length as usize],
            None => &self.late[(id.0 - FIRST_LATE) as usize],
        }
    }

    /// The strings that were interned with exclusive access, whose ids are dense.
    pub fn string_count(&self) -> usize {
        self.spans.len()
    }

    fn find_early(&self, hash: u64, text: &[u8]) -> Option<StringId> {
        self.string_index.find(hash, |&id| self.string(id) == text).copied()
    }

    pub fn find_string(&self, text: &[u8]) -> Option<StringId> {
        let late = || self.late_index.lock().expect("interning does not panic").get(text).copied();
        self.find_early(FxBuildHasher.hash_one(text), text).or_else(|| if self.late.is_empty() { None } else { late() })
    }

    pub fn reserve_strings(&mut self, count: usize) {
        let Self { text, spans, string_index, .. } = self;
        string_index.reserve(count, |id| hash_span(text, spans[id.index()]));
    }

    pub fn intern(&mut self, bytes: &[u8]) -> StringId {
        let hash = FxBuildHasher.hash_one(bytes);
        let late_index = self.late_index.get_mut().expect("interning does not panic");
        if let Some(id) = late_index.get(bytes).copied().or_else(|| self.find_early(hash, bytes)) {
            return id;
        }
        let Self { text, spans, string_index, .. } = self;
        let id = StringId::new(spans.len());
        spans.push((text.len(), bytes.len() as u32));
        text.extend_from_slice(bytes);
        string_index.insert_unique(hash, id, |id| hash_span(text, spans[id.index()]));
        id
    }

    /// Interns from any thread. The id of a new string depends on timing, so nothing may be ordered by it.
    pub fn intern_shared(&self, text: &[u8]) -> StringId {
        self.find_early(FxBuildHasher.hash_one(text), text).unwrap_or_else(|| {
            let mut index = self.late_index.lock().expect("interning does not panic");
            *index.entry(text.into()).or_insert_with(|| StringId(FIRST_LATE + self.late.push(text.into()) as u32))
        })
    }

    pub fn type_count(&self) -> usize {
        self.types.len()
    }

    /// Such as `I`, `[I` or `Ljava/lang/String;`.
    pub fn descriptor(&self, ty: TypeId) -> &[u8] {
        self.string(self.descriptor_id(ty))
    }

    pub fn descriptor_id(&self, ty: TypeId) -> StringId {
        self.types[ty.index()].descriptor
    }

    /// The first byte of the descriptor.
    #[inline]
    pub fn letter(&self, ty: TypeId) -> u8 {
        self.types[ty.index()].letter
    }

    pub fn is_reference(&self, ty: TypeId) -> bool {
        matches!(self.letter(ty), b'L' | b'[')
    }

    /// The type of an array's elements.
    pub fn element(&self, ty: TypeId) -> Option<TypeId> {
        self.types[ty.index()].element
    }

    /// The type without any array dimensions.
    pub fn base_type(&self, mut ty: TypeId) -> TypeId {
        while let Some(element) = self.element(ty) {
            ty = element;
        }
        ty
    }

    /// Such as `java/lang`; empty for the default package.
    pub fn package(&self, ty: TypeId) -> &[u8] {
        let descriptor = self.descriptor(self.base_type(ty));
        memchr::memrchr(b'/', descriptor).map_or(&[], |end| &descriptor[1..end])
    }

    pub fn find_type(&self, descriptor: &[u8]) -> Option<TypeId> {
        self.type_of_string(self.find_string(descriptor)?)
    }

    pub fn type_of_string(&self, descriptor: StringId) -> Option<TypeId> {
        self.type_index.get(&descriptor).copied()
    }

    /// The descriptor must be [valid](Names::is_descriptor).
    pub fn intern_type(&mut self, descriptor: &[u8]) -> TypeId {
        let descriptor = self.intern(descriptor);
        self.intern_type_of_string(descriptor)
    }

    pub fn intern_type_of_string(&mut self, descriptor: StringId) -> TypeId {
        if let Some(ty) = self.type_of_string(descriptor) {
            return ty;
        }
        let letter = self.string(descriptor)[0];
        let element = self.string(descriptor).strip_prefix(b"[").map(<[u8]>::to_vec);
        let element = element.map(|element| self.intern_type(&element));
        let ty = TypeId::new(self.types.len());
        self.types.push(Type { descriptor, letter, element });
        self.type_index.insert(descriptor, ty);
        ty
    }

    pub fn is_descriptor(text: &[u8]) -> bool {
        let dimensions = text.iter().take_while(|&&byte| byte == b'[').count();
        match text[dimensions..] {
            [b'V'] => dimensions == 0,
            [b'Z' | b'B' | b'S' | b'C' | b'I' | b'J' | b'F' | b'D'] | [b'L', _, .., b';'] => dimensions < 256,
            _ => false,
        }
    }

    /// Gives classes new descriptors, all at once, and their array types with them.
    pub fn rename_types(&mut self, renamed: impl IntoIterator<Item = (TypeId, StringId)>) {
        for (ty, descriptor) in renamed {
            self.types[ty.index()].descriptor = descriptor;
        }
        // An element type is interned before its array.
        for index in 0..self.types.len() {
            if let Some(element) = self.types[index].element {
                self.types[index].descriptor = self.intern(&[b"[", self.descriptor(element)].concat());
            }
        }
        self.type_index = (self.types.iter().enumerate()).map(|(n, ty)| (ty.descriptor, TypeId::new(n))).collect();
    }

    pub fn proto(&self, id: ProtoId) -> &Proto {
        &self.protos[id.index()]
    }

    pub fn proto_count(&self) -> usize {
        self.protos.len()
    }

    pub fn find_proto(&self, proto: &Proto) -> Option<ProtoId> {
        self.protos.get_index_of(proto).map(ProtoId::new)
    }

    pub fn intern_proto(&mut self, proto: Proto) -> ProtoId {
        ProtoId::new(self.protos.insert_full(proto).0)
    }

    /// Interns a method descriptor, such as `(I[J)V`, and its types.
    pub fn intern_method_descriptor(&mut self, descriptor: &[u8]) -> Option<ProtoId> {
        let proto = parse_proto(descriptor, |ty| Names::is_descriptor(ty).then(|| self.intern_type(ty)))?;
        Some(self.intern_proto(proto))
    }

    pub fn find_method_descriptor(&self, descriptor: &[u8]) -> Option<ProtoId> {
        self.find_proto(&parse_proto(descriptor, |ty| self.find_type(ty))?)
    }

    pub fn method_descriptor(&self, proto: ProtoId) -> Vec<u8> {
        let proto = self.proto(proto);
        let parameters = proto.parameters.iter().map(|&ty| self.descriptor(ty));
        [&b"("[..]]
            .into_iter()
            .chain(parameters)
            .chain([b")", self.descriptor(proto.returns)])
            .flatten()
            .copied()
            .collect()
    }
}

fn hash_span(text: &[u8], (start, length): (usize, u32)) -> u64 {
    FxBuildHasher.hash_one(&text[start..start + length as usize])
}

fn parse_proto(descriptor: &[u8], mut ty: impl FnMut(&[u8]) -> Option<TypeId>) -> Option<Proto> {
    let mut rest = descriptor.strip_prefix(b"(")?;
    let mut parameters = Vec::new();
    while *rest.first()? != b')' {
        let base = rest.iter().position(|&byte| byte != b'[')?;
        let end = if rest[base] == b'L' { memchr::memchr(b';', rest)? } else { base };
        parameters.push(ty(rest.split_off(..=end)?)?);
    }
    Some(Proto { returns: ty(&rest[1..])?, parameters: parameters.into() })
}
