//! The identities that stand in for a dex file's indices. They say nothing about order.

use super::Malformed;

/// Declares dense `u32` identities that index side tables.
#[macro_export]
#[doc(hidden)]
macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            #[inline]
            pub fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}

ids! {
    StringId,
    /// A primitive, array or class type. A class is known by its type.
    TypeId,
    ProtoId,
    /// The definition of a field.
    FieldId,
    /// The definition of a method.
    MethodId,
    HandleId,
    CallSiteId,
}

/// A field as code names it: the definition that it resolves to, seen through `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldRef {
    pub owner: TypeId,
    pub def: FieldId,
}

/// A method as code names it: the definition that it resolves to, seen through `owner`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct MethodRef {
    pub owner: TypeId,
    pub def: MethodId,
}

/// Anything that has an index in a dex file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    String(StringId),
    Type(TypeId),
    Proto(ProtoId),
    Field(FieldRef),
    Method(MethodRef),
    Handle(HandleId),
    CallSite(CallSiteId),
}

/// Which table an index points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    String,
    Type,
    Proto,
    Field,
    Method,
    Handle,
    CallSite,
}

/// What each index of one dex file stands for.
#[derive(Default)]
pub struct Symbols {
    pub strings: Vec<StringId>,
    pub types: Vec<TypeId>,
    pub protos: Vec<ProtoId>,
    pub fields: Vec<FieldRef>,
    pub methods: Vec<MethodRef>,
    pub handles: Vec<HandleId>,
    pub call_sites: Vec<CallSiteId>,
}

/// The entry of `table` at an index that came from the input.
pub fn at<T: Copy>(table: &[T], index: u32) -> Result<T, Malformed> {
    table.get(index as usize).copied().ok_or(Malformed("an index is out of range"))
}

impl Symbols {
    pub fn item(&self, table: Table, index: u32) -> Result<Item, Malformed> {
        Ok(match table {
            Table::String => Item::String(at(&self.strings, index)?),
            Table::Type => Item::Type(at(&self.types, index)?),
            Table::Proto => Item::Proto(at(&self.protos, index)?),
            Table::Field => Item::Field(at(&self.fields, index)?),
            Table::Method => Item::Method(at(&self.methods, index)?),
            Table::Handle => Item::Handle(at(&self.handles, index)?),
            Table::CallSite => Item::CallSite(at(&self.call_sites, index)?),
        })
    }
}

/// Gives each item its index in the dex file being written.
pub type Indexer<'a> = &'a (dyn Fn(Item) -> u32 + Sync);
