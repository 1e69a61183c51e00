//! Classes that the runtime refuses to link. Like one with a missing supertype, such a class is not
//! [complete](Program::is_complete), so passes take any use of it to throw.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Class, MethodId, Origin, Program, ProtoId, StringId, TypeId};

impl Program {
    pub(super) fn mark_unlinkable(&mut self) {
        let is_inherited_final = |method: &&super::Method| {
            method.access.is_virtual() && method.access.is_final() && !self.direct_subtypes(method.owner).is_empty()
        };
        let finals = self.methods.iter().filter(is_inherited_final).map(|it| (it.name, it.proto)).collect();
        let fails = |&ty: &TypeId| self[ty].origin == Origin::App && self.breaks_link_rules(&self[ty], &finals);
        let failing: Vec<TypeId> = self.app_classes.par_iter().copied().filter(fails).collect();
        failing.iter().for_each(|&ty| self[ty].fails_to_link = true);
        if !failing.is_empty() {
            self.rebuild_hierarchy();
        }
    }

    fn breaks_link_rules(&self, class: &Class, finals: &FxHashSet<(StringId, ProtoId)>) -> bool {
        let is_wrong = |ty: TypeId, as_interface: bool| {
            self.class(ty).is_some_and(|above| {
                above.access.is_interface() != as_interface
                    || above.access.is_final()
                    || above.origin != Origin::User && !self.can_access_type(class.ty, ty)
            })
        };
        let clashes = |&id: &MethodId| {
            let method = &self[id];
            let namesake = |ty| self.declared_method(ty, method.name, method.proto);
            let is_open = |&above: &MethodId| self[above].access.is_virtual();
            let overrides_final = || {
                let mut above = self.superclasses(class.ty).skip(1).filter_map(namesake).filter(is_open);
                above.any(|above| self[above].access.is_final() && self.overrides(id, above))
            };
            let implements =
                || self.all_interfaces(class.ty).iter().filter_map(|&ty| namesake(ty)).any(|it| is_open(&it));
            method.access.is_virtual()
                && (finals.contains(&(method.name, method.proto)) && overrides_final()
                    || !method.access.is_public() && implements())
        };
        class.superclass.is_some_and(|ty| is_wrong(ty, false))
            || class.interfaces.iter().any(|&ty| is_wrong(ty, true))
            || !class.access.is_interface() && class.methods.iter().any(clashes)
    }
}
