//! Which code may name which classes and members.

use super::{Access, FieldRef, MethodRef, Origin, Program, TypeId};

impl Program {
    pub fn same_package(&self, a: TypeId, b: TypeId) -> bool {
        a == b || self.names.package(a) == self.names.package(b)
    }

    /// The platform's packages belong to another class loader, whatever their names.
    fn same_runtime_package(&self, from: TypeId, to: TypeId) -> bool {
        from == to || self.same_package(from, to) && self.app_class(from).is_some() == self.app_class(to).is_some()
    }

    /// Whether code in `from` may name the type. A class with no definition is not accessible.
    pub fn can_access_type(&self, from: TypeId, ty: TypeId) -> bool {
        let base = self.names.base_type(ty);
        match self.class(base) {
            Some(class) => class.access.is_public() || self.same_runtime_package(from, base),
            None => self.names.letter(base) != b'L',
        }
    }

    /// For a protected instance member of another package, the receiver must also be of `from`'s class.
    fn can_access_member(&self, from: TypeId, declarer: TypeId, access: Access) -> bool {
        match access & Access::VISIBILITY {
            Access::PUBLIC => true,
            Access::PRIVATE => from == declarer,
            visibility => {
                self.same_runtime_package(from, declarer)
                    || visibility == Access::PROTECTED && self.is_subtype(from, declarer)
            }
        }
    }

    fn always_links(&self, owner: TypeId, origin: Origin, since: u8) -> bool {
        matches!(origin, Origin::App | Origin::Library)
            && u32::from(since) <= self.min_api.max(1)
            && self.always_loads(owner)
    }

    /// Whether the reference resolves on every device.
    pub fn field_always_links(&self, field: FieldRef) -> bool {
        self.always_links(field.owner, self[field.def].origin, self[field.def].since)
    }

    pub fn method_always_links(&self, method: MethodRef) -> bool {
        self.always_links(method.owner, self[method.def].origin, self[method.def].since)
    }

    pub fn can_access_field(&self, from: TypeId, field: FieldRef) -> bool {
        let def = &self[field.def];
        def.origin != Origin::Missing
            && self.can_access_type(from, field.owner)
            && self.can_access_member(from, def.owner, def.access)
    }

    pub fn can_access_method(&self, from: TypeId, method: MethodRef) -> bool {
        let def = &self[method.def];
        // Arrays make `clone` public.
        def.origin != Origin::Missing
            && self.can_access_type(from, method.owner)
            && (self.names.letter(method.owner) == b'[' || self.can_access_member(from, def.owner, def.access))
    }
}
