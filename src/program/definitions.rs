//! Classes, fields and methods.

use super::{Access, Item, ProtoId, StringId, TypeId};
use crate::dex::{Annotation, Encoded};

/// Where a definition comes from, which says what may be concluded from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// The app's own.
    App,
    /// In the app, but the platform defines the class too and its copy wins. Written out for older
    /// devices, and never renamed, removed or reasoned from. Such a class also lists the platform's members.
    Shadowed,
    /// In a test APK or split that runs with the app. Its code is read, and never changed or written.
    User,
    /// The platform's or a library's. Only members whose name the input holds are defined.
    Library,
    /// A member that code refers to and nothing defines. Its flags mean nothing.
    Missing,
}

impl Origin {
    pub fn is_written(self) -> bool {
        matches!(self, Self::App | Self::Shadowed)
    }
}

#[derive(Clone, Debug)]
pub struct Class {
    pub ty: TypeId,
    pub origin: Origin,
    pub access: Access,
    pub superclass: Option<TypeId>,
    pub interfaces: Vec<TypeId>,
    pub source_file: Option<StringId>,
    pub annotations: Vec<Annotation>,
    pub fields: Vec<super::FieldId>,
    pub methods: Vec<super::MethodId>,
    /// The API level that added it; 0 in the app.
    pub since: u8,
    /// The bundle module that holds it; 0 is the base.
    pub module: u32,
    /// The index of the [source](super::Source) that defined it.
    pub source: Option<u32>,
    /// It extends or overrides what it may not, so loading it throws.
    pub fails_to_link: bool,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub owner: TypeId,
    pub name: StringId,
    pub ty: TypeId,
    pub origin: Origin,
    pub access: Access,
    pub since: u8,
    /// What a static field holds before its class's initialiser runs, unless that is zero.
    pub value: Option<Encoded>,
    pub annotations: Vec<Annotation>,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub owner: TypeId,
    pub name: StringId,
    pub proto: ProtoId,
    pub origin: Origin,
    pub access: Access,
    pub since: u8,
    pub code: Option<CodeSource>,
    pub annotations: Vec<Annotation>,
    pub parameter_annotations: Vec<Vec<Annotation>>,
}

/// Where a method's bytecode stands in the input.
#[derive(Clone, Copy, Debug)]
pub struct CodeSource {
    pub source: u32,
    pub offset: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Handle {
    /// The format's `method_handle_type`: 0 to 3 write and read fields, 4 to 8 call.
    pub kind: u16,
    /// A field or a method.
    pub member: Item,
}

impl Class {
    pub fn new(ty: TypeId, origin: Origin, access: Access, superclass: Option<TypeId>) -> Self {
        Self {
            ty,
            origin,
            access,
            superclass,
            interfaces: Vec::new(),
            source_file: None,
            annotations: Vec::new(),
            fields: Vec::new(),
            methods: Vec::new(),
            since: 0,
            module: 0,
            source: None,
            fails_to_link: false,
        }
    }

    /// The superclass, then the interfaces.
    pub fn supertypes(&self) -> impl DoubleEndedIterator<Item = TypeId> {
        self.superclass.into_iter().chain(self.interfaces.iter().copied())
    }
}

impl Field {
    pub fn new(owner: TypeId, name: StringId, ty: TypeId, origin: Origin, access: Access) -> Self {
        Self { owner, name, ty, origin, access, since: 0, value: None, annotations: Vec::new() }
    }
}

impl Method {
    pub fn new(owner: TypeId, name: StringId, proto: ProtoId, origin: Origin, access: Access) -> Self {
        let (annotations, parameter_annotations) = (Vec::new(), Vec::new());
        Self { owner, name, proto, origin, access, since: 0, code: None, annotations, parameter_annotations }
    }

    /// Whether the output needs code for it.
    pub fn has_body(&self) -> bool {
        matches!(self.origin, Origin::App | Origin::Shadowed | Origin::User)
            && !self.access.intersects(Access::ABSTRACT | Access::NATIVE)
    }
}
