//! The program model: interned names, classes and members, the hierarchy and resolution.
//!
//! Code refers to *definitions*, resolved once when the input is loaded. Names, owners and protos are
//! attributes of those definitions, so renaming touches no code. A reference that resolves to nothing
//! gets a definition too, of [`Origin::Missing`].

mod access;
mod definitions;
mod depths;
mod display;
mod hierarchy;
mod known;
mod library;
mod load;
mod names;
mod originals;
pub mod platform;
mod profile;
mod resolve;
pub mod signature;
mod source_names;
mod unlinkable;
pub mod weight;

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

pub use crate::dex::access::Access;
use crate::dex::code::Lines;
pub use crate::dex::symbols::{
    CallSiteId, FieldId, FieldRef, HandleId, Item, MethodId, MethodRef, ProtoId, StringId, TypeId,
};
use crate::dex::{Code, DexFile, Encoded, Malformed, Symbols};
pub use definitions::{Class, CodeSource, Field, Handle, Method, Origin};
pub use display::java_type;
pub use known::Known;
pub use load::Input;
pub use names::{Names, Proto};
pub use originals::Originals;

pub struct Program {
    pub names: Names,
    pub known: Known,
    /// The oldest API level that the output must run on.
    pub min_api: u32,
    /// The classes that the output will hold, in the input's order.
    pub app_classes: Vec<TypeId>,
    /// Every field that was ever defined. Those that are still in the program are listed by their class.
    pub fields: Vec<Field>,
    /// As `fields`.
    pub methods: Vec<Method>,
    pub handles: Vec<Handle>,
    /// The bootstrap handle, name, method type and further arguments of each call site.
    pub call_sites: Vec<Vec<Encoded>>,
    pub sources: Vec<Source>,
    pub profile: profile::Profile,
    /// By type.
    classes: Vec<Option<Class>>,
    hierarchy: hierarchy::Hierarchy,
    depths: depths::Depths,
    source_names: source_names::SourceNames,
    field_index: FxHashMap<(TypeId, StringId, TypeId), FieldId>,
    method_index: FxHashMap<(TypeId, StringId, ProtoId), MethodId>,
}

/// A dex file of the input.
pub struct Source {
    /// For messages.
    pub name: String,
    pub file: DexFile,
    pub symbols: Symbols,
    pub origin: Origin,
    pub module: u32,
}

impl Program {
    /// A program with no classes. Define some, then [link](Program::link).
    pub fn new(min_api: u32) -> Self {
        let mut names = Names::default();
        Self {
            known: Known::new(&mut names),
            names,
            min_api,
            app_classes: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            handles: Vec::new(),
            call_sites: Vec::new(),
            sources: Vec::new(),
            profile: profile::Profile::default(),
            classes: Vec::new(),
            hierarchy: hierarchy::Hierarchy::default(),
            depths: depths::Depths::default(),
            source_names: Default::default(),
            field_index: FxHashMap::default(),
            method_index: FxHashMap::default(),
        }
    }

    /// `None` for primitives, arrays and classes that nothing defines.
    #[inline]
    pub fn class(&self, ty: TypeId) -> Option<&Class> {
        self.classes.get(ty.index())?.as_ref()
    }

    /// The class, if it is the app's own: neither the platform's nor shadowed by it.
    pub fn app_class(&self, ty: TypeId) -> Option<&Class> {
        self.class(ty).filter(|class| class.origin == Origin::App)
    }

    /// Every class of every origin.
    pub fn classes(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().flatten()
    }

    /// The methods that the output will hold.
    pub fn app_methods(&self) -> impl Iterator<Item = MethodId> {
        let all = self.app_classes.iter().flat_map(|&ty| &self[ty].methods);
        all.copied().filter(|&method| self[method].origin.is_written())
    }

    /// The fields that the output will hold.
    pub fn app_fields(&self) -> impl Iterator<Item = FieldId> {
        let all = self.app_classes.iter().flat_map(|&ty| &self[ty].fields);
        all.copied().filter(|&field| self[field].origin.is_written())
    }

    /// Defines a class that has no definition yet. Call [`Program::reindex`] before asking about the hierarchy.
    pub fn add_class(&mut self, class: Class) {
        let index = class.ty.index();
        if self.classes.len() <= index {
            self.classes.resize_with(self.names.type_count(), || None);
        }
        if class.origin.is_written() {
            self.app_classes.push(class.ty);
        }
        self.classes[index] = Some(class);
    }

    /// Adds an empty class for the static methods that a pass makes.
    pub fn add_helper_class(&mut self, stem: &str) -> TypeId {
        let mut descriptors = (0..).map(|number| format!("Lshrinker/{stem}{number};"));
        let descriptor = descriptors.find(|it| self.names.find_type(it.as_bytes()).is_none()).unwrap_or_default();
        let ty = self.names.intern_type(descriptor.as_bytes());
        let access = Access::PUBLIC | Access::ABSTRACT | Access::SYNTHETIC;
        self.add_class(Class::new(ty, Origin::App, access, Some(self.known.object)));
        ty
    }

    /// Adds a field to its owner, unless it is missing.
    pub fn add_field(&mut self, field: Field) -> FieldId {
        let id = FieldId::new(self.fields.len());
        if field.origin != Origin::Missing {
            self[field.owner].fields.push(id);
            self.field_index.insert((field.owner, field.name, field.ty), id);
        }
        self.fields.push(field);
        id
    }

    /// Adds a method to its owner, unless it is missing.
    pub fn add_method(&mut self, method: Method) -> MethodId {
        let id = MethodId::new(self.methods.len());
        if method.origin != Origin::Missing {
            self[method.owner].methods.push(id);
            self.method_index.insert((method.owner, method.name, method.proto), id);
            if self.trunk(method.owner).is_some() {
                self.depths = depths::Depths::default();
            }
        }
        self.methods.push(method);
        id
    }

    pub fn remove_method(&mut self, id: MethodId) {
        let key = (self[id].owner, self[id].name, self[id].proto);
        self[key.0].methods.retain(|&method| method != id);
        self.method_index.remove(&key);
    }

    /// Drops the written classes that `keep` refuses. Call [`Program::reindex`] afterwards.
    pub fn retain_classes(&mut self, mut keep: impl FnMut(&Class) -> bool) {
        self.depths = depths::Depths::default();
        let classes = &mut self.classes;
        self.app_classes.retain(|ty| {
            let slot = &mut classes[ty.index()];
            slot.take_if(|class| !keep(class));
            slot.is_some()
        });
    }

    /// Brings look-ups up to date after classes, supertypes, member lists, names or signatures have changed.
    pub fn reindex(&mut self) {
        let classes = || self.classes.iter().flatten();
        let fields = classes().flat_map(|class| &class.fields);
        let methods = classes().flat_map(|class| &class.methods);
        let (field_index, (method_index, hierarchy)) = rayon::join(
            || fields.map(|&id| ((self[id].owner, self[id].name, self[id].ty), id)).collect(),
            || {
                rayon::join(
                    || methods.map(|&id| ((self[id].owner, self[id].name, self[id].proto), id)).collect(),
                    || hierarchy::Hierarchy::new(self),
                )
            },
        );
        (self.field_index, self.method_index, self.hierarchy) = (field_index, method_index, hierarchy);
        self.depths = depths::Depths::new(self);
    }

    /// The input's bytecode for a method, if it had any.
    pub fn input_code(&self, method: MethodId) -> Option<Result<Code, Malformed>> {
        let code = self[method].code?;
        let source = &self.sources[code.source as usize];
        Some(source.file.code(code.offset, &source.symbols))
    }

    /// The size of the input's bytecode for a method, in code units.
    pub fn input_code_units(&self, method: MethodId) -> u32 {
        self[method].code.map_or(0, |code| self.sources[code.source as usize].file.code_units(code.offset))
    }

    /// Whether the method's lines are offsets that an earlier mapping gives a meaning to. Other code that has no line
    /// table, such as a compiler's own helper methods, names a real source file.
    pub fn has_mapped_offsets(&self, method: MethodId, lines: Lines) -> bool {
        let file =
            self.class(self[method].owner).and_then(|class| class.source_file).map(|file| self.names.string(file));
        match lines {
            Lines::Table => false,
            Lines::SharedPcs => !file.is_some_and(|file| file.contains(&b'.')),
            Lines::Absent => file.is_some_and(|file| file == b"SourceFile" || file.starts_with(b"r8-map-id")),
        }
    }

    /// Whether code of the two classes may end up in one. They must ship together, and before API 21 a device
    /// starts the app with its first dex file alone.
    pub fn may_share_code(&self, a: TypeId, b: TypeId) -> bool {
        self[a].module == self[b].module && self.needs_first_file(a) == self.needs_first_file(b)
    }

    /// Whether the class must be in the first dex file, of what may be several.
    pub fn needs_first_file(&self, class: TypeId) -> bool {
        self.min_api < 21 && self.method_index.len() > 50_000 && self[class].source == Some(0)
    }

    pub fn proto_of(&self, method: MethodId) -> &Proto {
        self.names.proto(self[method].proto)
    }

    /// The types of the values that a call passes: the receiver's, if there is one, and the parameters'.
    pub fn argument_types(&self, method: MethodId) -> impl Iterator<Item = TypeId> + Clone {
        let receiver = (!self[method].access.is_static()).then_some(self[method].owner);
        receiver.into_iter().chain(self.proto_of(method).parameters.iter().copied())
    }

    pub fn is_constructor(&self, method: MethodId) -> bool {
        self[method].name == self.known.init
    }

    pub fn class_initializer(&self, class: TypeId) -> Option<MethodId> {
        self.declared_method(class, self.known.clinit, self.known.void_proto)
    }

    /// A reference to a method through the class that declares it.
    pub fn method_ref(&self, def: MethodId) -> MethodRef {
        MethodRef { owner: self[def].owner, def }
    }

    /// A reference to a field through the class that declares it.
    pub fn field_ref(&self, def: FieldId) -> FieldRef {
        FieldRef { owner: self[def].owner, def }
    }
}

/// Panics if the type has no class.
impl Index<TypeId> for Program {
    type Output = Class;

    fn index(&self, ty: TypeId) -> &Class {
        self.class(ty).unwrap_or_else(|| panic!("{} has no definition", self.type_name(ty)))
    }
}

impl IndexMut<TypeId> for Program {
    fn index_mut(&mut self, ty: TypeId) -> &mut Class {
        self.classes[ty.index()].as_mut().expect("the type has a definition")
    }
}

/// Lets `$owner[$id]` stand for an entry of the vector `$owner.$table`.
#[macro_export]
#[doc(hidden)]
macro_rules! index_by {
    ($owner:ty, $id:ty, $table:ident, $entry:ty) => {
        impl std::ops::Index<$id> for $owner {
            type Output = $entry;

            #[inline]
            fn index(&self, id: $id) -> &$entry {
                &self.$table[id.index()]
            }
        }

        impl std::ops::IndexMut<$id> for $owner {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $entry {
                &mut self.$table[id.index()]
            }
        }
    };
}

index_by!(Program, FieldId, fields, Field);
index_by!(Program, MethodId, methods, Method);
