//! The uses that are legal, or illegal, only because of where a class stands: those of another class's
//! non-public parts.

use rayon::prelude::*;

use super::pins::Node;
use crate::ir::Bodies;
use crate::program::{Item, Origin, Program, TypeId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RestrictedUse {
    pub from: TypeId,
    /// Not public, or not defined.
    pub target: Node,
    pub is_allowed: bool,
}

pub fn restricted_uses(program: &Program, bodies: &Bodies) -> Vec<RestrictedUse> {
    let of_class = |&from: &TypeId| {
        let mut uses = Uses { program, from, found: Vec::new() };
        program[from].supertypes().for_each(|ty| uses.class(ty));
        for &method in &program[from].methods {
            bodies.for_each_item(program, method, &mut |item| uses.item(item));
        }
        uses.found
    };
    program.app_classes.par_iter().flat_map_iter(of_class).collect()
}

struct Uses<'a> {
    program: &'a Program,
    from: TypeId,
    found: Vec<RestrictedUse>,
}

impl Uses<'_> {
    fn item(&mut self, item: Item) {
        let (program, from) = (self.program, self.from);
        match item {
            Item::Type(ty) => self.class(ty),
            Item::Field(field) => {
                self.class(field.owner);
                let def = &program[field.def];
                if def.owner != from && (def.origin == Origin::Missing || !def.access.is_public()) {
                    self.add(Node::Field(field.def), program.can_access_field(from, field));
                }
            }
            Item::Method(method) => {
                self.class(method.owner);
                let def = &program[method.def];
                if def.owner != from && (def.origin == Origin::Missing || !def.access.is_public()) {
                    self.add(Node::Method(method.def), program.can_access_method(from, method));
                }
            }
            Item::Proto(proto) => {
                let proto = program.names.proto(proto);
                proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.class(ty));
            }
            Item::String(_) | Item::Handle(_) | Item::CallSite(_) => {}
        }
    }

    fn class(&mut self, ty: TypeId) {
        let (program, base) = (self.program, self.program.names.base_type(ty));
        let is_public = program.class(base).map_or(!program.names.is_reference(base), |class| class.access.is_public());
        if base != self.from && !is_public {
            self.add(Node::Class(base), program.can_access_type(self.from, base));
        }
    }

    fn add(&mut self, target: Node, is_allowed: bool) {
        self.found.push(RestrictedUse { from: self.from, target, is_allowed });
    }
}
