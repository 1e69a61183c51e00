//! Resolution of references and virtual dispatch, as ART does them.

use smallvec::SmallVec;

use super::{FieldId, MethodId, Program, ProtoId, StringId, TypeId};

impl Program {
    pub fn declared_field(&self, owner: TypeId, name: StringId, ty: TypeId) -> Option<FieldId> {
        self.field_index.get(&(owner, name, ty)).copied()
    }

    pub fn declared_method(&self, owner: TypeId, name: StringId, proto: ProtoId) -> Option<MethodId> {
        self.method_index.get(&(owner, name, proto)).copied()
    }

    /// The method that a reference spelled like `("Ljava/lang/Object;", "hashCode", "()I")` resolves to.
    /// A library's method is found only if the input holds its name.
    pub fn find_method(&self, owner: &str, name: &str, descriptor: &str) -> Option<MethodId> {
        let proto = self.names.find_method_descriptor(descriptor.as_bytes())?;
        self.resolve_method(self.names.find_type(owner.as_bytes())?, self.names.find_string(name.as_bytes())?, proto)
    }

    /// As [`Program::find_method`].
    pub fn find_field(&self, owner: &str, name: &str, descriptor: &str) -> Option<FieldId> {
        let ty = self.names.find_type(descriptor.as_bytes())?;
        self.resolve_field(self.names.find_type(owner.as_bytes())?, self.names.find_string(name.as_bytes())?, ty)
    }

    /// Searches each class from `owner` up, and after each the interfaces that it declares.
    pub fn resolve_field(&self, owner: TypeId, name: StringId, ty: TypeId) -> Option<FieldId> {
        self.superclasses(owner).find_map(|class| {
            self.declared_field(class, name, ty).or_else(|| {
                let mut interfaces = self
                    .class(class)?
                    .interfaces
                    .iter()
                    .flat_map(|interface| std::iter::once(interface).chain(self.all_interfaces(*interface)));
                let first = interfaces.find_map(|&interface| self.declared_field(interface, name, ty))?;
                // An interface's field hides one of the interfaces that it extends.
                let others = interfaces.filter_map(|&interface| self.declared_field(interface, name, ty));
                Some(others.fold(first, |a, b| if self.is_subtype(self[b].owner, self[a].owner) { b } else { a }))
            })
        })
    }

    pub fn resolve_method(&self, owner: TypeId, name: StringId, proto: ProtoId) -> Option<MethodId> {
        if self.names.letter(owner) == b'[' {
            return self.declared_method(self.known.object, name, proto);
        }
        let declared = |class| self.declared_method(class, name, proto);
        if let Some(method) = declared(owner) {
            return Some(method);
        }
        if name == self.known.init || name == self.known.clinit {
            return None;
        }
        let from_interfaces = || {
            let candidates = self.interface_methods(owner, name, proto);
            candidates.iter().find(|&&method| !self[method].access.is_abstract()).or(candidates.first()).copied()
        };
        if self.is_interface(owner) {
            return from_interfaces().or_else(|| declared(self.known.object).filter(|&m| self[m].access.is_public()));
        }
        let inherited = self.superclasses_for(owner, name, proto).find_map(declared);
        match inherited {
            Some(method) if self[method].access.is_private() => from_interfaces().or(inherited),
            Some(_) => inherited,
            None => from_interfaces(),
        }
    }

    /// The maximally specific methods of this signature among the interfaces of `class`.
    pub fn interface_methods(&self, class: TypeId, name: StringId, proto: ProtoId) -> SmallVec<MethodId, 2> {
        let mut found = SmallVec::<MethodId, 2>::new();
        let declared =
            self.all_interfaces(class).iter().filter_map(|&interface| self.declared_method(interface, name, proto));
        for method in declared.filter(|&method| self[method].access.is_virtual()) {
            let owner = self[method].owner;
            if !found.iter().any(|&other| self.is_subtype(self[other].owner, owner)) {
                found.retain(|other| !self.is_subtype(owner, self[*other].owner));
                found.push(method);
            }
        }
        found
    }

    /// The method, perhaps abstract, that a virtual call of `method` selects on an instance of exactly `class`.
    /// `None` if defaults conflict or the search meets a class with no definition. A library method that
    /// this finds may be absent on older devices, where a default method would run instead.
    pub fn dispatch(&self, class: TypeId, method: MethodId) -> Option<MethodId> {
        let called = &self[method];
        if !called.access.is_virtual() {
            return Some(method);
        }
        let class = if self.names.letter(class) == b'[' { self.known.object } else { class };
        for ty in self.superclasses_for(class, called.name, called.proto) {
            self.class(ty)?;
            let candidate = self.declared_method(ty, called.name, called.proto);
            if let Some(candidate) = candidate.filter(|&candidate| self.overrides(candidate, method)) {
                return Some(candidate);
            }
        }
        let candidates = self.interface_methods(class, called.name, called.proto);
        let mut defaults = candidates.iter().copied().filter(|&method| !self[method].access.is_abstract());
        match (defaults.next(), defaults.next()) {
            (Some(only), None) => Some(only),
            (None, _) => candidates.first().copied(),
            _ => None,
        }
    }

    /// Whether `method` is or overrides `base`, given that it has the same signature and is declared in or below
    /// `base`'s class.
    pub fn overrides(&self, method: MethodId, base: MethodId) -> bool {
        let (lower, upper) = (&self[method], &self[base]);
        if !lower.access.is_virtual() || !upper.access.is_package_private() {
            return lower.access.is_virtual();
        }
        // From another package, it takes an override in between that widens the access.
        self.same_package(lower.owner, upper.owner)
            || self.superclasses(lower.owner).skip(1).take_while(|&ty| ty != upper.owner).any(|ty| {
                let between = self.declared_method(ty, upper.name, upper.proto).map(|method| self[method].access);
                between.is_some_and(|access| access.is_virtual() && !access.is_package_private())
                    && self.same_package(ty, upper.owner)
            })
    }

    /// What `invoke-super` of `target` runs when it stands in `caller`. `None` if there is none, or defaults conflict.
    pub fn super_target(&self, caller: TypeId, target: super::MethodRef) -> Option<MethodId> {
        if self.is_interface(target.owner) {
            let (def, is_default) = (&self[target.def], |method: &MethodId| !self[*method].access.is_abstract());
            let inherited = || self.interface_methods(target.owner, def.name, def.proto).into_iter();
            return (def.owner == target.owner || inherited().filter(is_default).count() < 2).then_some(target.def);
        }
        self.dispatch(self.class(caller)?.superclass?, target.def)
    }
}
