//! Defines the platform classes that the input mentions.

use super::platform::{ApiClass, Platform};
use super::{Access, Class, Field, Method, Names, Origin, Program, TypeId};
use crate::{Error, Result};

/// Renaming picks names this short, and must see the library's to avoid them.
const SHORT_NAME: usize = 3;

impl Program {
    /// Adds the platform's side of every type so far, and builds the hierarchy.
    pub fn link(&mut self, platform: &Platform) -> Result<()> {
        let mentioned = self.names.type_count();
        for ty in (0..mentioned).map(TypeId::new) {
            if self.names.letter(ty) == b'L' {
                self.link_class(ty, platform, true);
            }
        }
        // The members above bring in more types. Code cannot name the members of those, but it needs
        // their place in the hierarchy.
        let mut next = mentioned;
        while next < self.names.type_count() {
            let ty = TypeId::new(next);
            if self.names.letter(ty) == b'L' {
                self.link_class(ty, platform, false);
            }
            next += 1;
        }
        self.rebuild_hierarchy();
        match self.class_in_cycle() {
            Some(ty) => {
                Err(Error::input(format!("{} inherits from itself, or from a class that does", self.type_name(ty))))
            }
            None => {
                self.mark_unlinkable();
                Ok(())
            }
        }
    }

    /// Links a class and, if it is new, its library supertypes.
    fn link_class(&mut self, ty: TypeId, platform: &Platform, with_members: bool) {
        let mut pending = vec![ty];
        while let Some(ty) = pending.pop() {
            let defined = self.class(ty).map(|class| class.origin);
            if matches!(defined, Some(Origin::Library | Origin::User)) {
                continue;
            }
            let Some(api) = platform.class(self.names.descriptor(ty)) else { continue };
            let superclass = api.superclass.as_ref().map(|superclass| self.names.intern_type(superclass));
            let interfaces: Vec<_> = api.interfaces.iter().map(|interface| self.names.intern_type(interface)).collect();
            pending.extend(superclass.iter().chain(&interfaces).filter(|&&ty| self.class(ty).is_none()));
            if defined.is_none() {
                let class = Class::new(ty, Origin::Library, Access::from_bits_retain(api.flags), superclass);
                self.add_class(Class { interfaces, ..class });
            }
            self[ty].since = api.since;
            if with_members {
                self.link_members(ty, &api);
            }
        }
    }

    fn link_members(&mut self, owner: TypeId, api: &ApiClass) {
        let name_of = |names: &mut Names, name: &[u8]| {
            if name.len() <= SHORT_NAME { Some(names.intern(name)) } else { names.find_string(name) }
        };
        for member in api.fields.iter().filter(|member| Names::is_descriptor(&member.descriptor)) {
            let Some(name) = name_of(&mut self.names, &member.name) else { continue };
            let ty = self.names.intern_type(&member.descriptor);
            if self.declared_field(owner, name, ty).is_none() {
                let field = Field::new(owner, name, ty, Origin::Library, Access::from_bits_retain(member.flags));
                self.add_field(Field { since: member.since, ..field });
            }
        }
        for member in &api.methods {
            let Some(name) = name_of(&mut self.names, &member.name) else { continue };
            let Some(proto) = self.names.intern_method_descriptor(&member.descriptor) else { continue };
            if self.declared_method(owner, name, proto).is_none() {
                let mut access = Access::from_bits_retain(member.flags);
                access.set(Access::CONSTRUCTOR, member.name.starts_with(b"<"));
                self.add_method(Method {
                    since: member.since,
                    ..Method::new(owner, name, proto, Origin::Library, access)
                });
            }
        }
    }
}
