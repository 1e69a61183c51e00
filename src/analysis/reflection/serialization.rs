//! Java serialization, which reflects on each class that it writes or reads.

use super::apply::{Applier, Deed};
use super::calls::Action;
use super::classes::Classes;
use super::knowledge::Knowledge;
use super::search::Search;
use crate::analysis::liveness::{State, Tracer};
use crate::analysis::pins::{Node, Pin};
use crate::program::{Access, Class, MethodId, Program, TypeId};
use crate::rules::{Member, class_name};

const HOOKS: [&[u8]; 5] = [b"writeObject", b"readObject", b"readObjectNoData", b"writeReplace", b"readResolve"];
const BY_NAME: Pin = Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE);

/// Strings, numbers, the framework's final classes that are not serializable, and arrays of these.
pub(super) fn holds_nothing_of_ours(program: &Program, ty: TypeId) -> bool {
    let base = program.names.base_type(ty);
    let is_value = |class: &Class| {
        let name = class_name(program, base);
        let is_parcelled = name.starts_with(b"android/") && !program.is_subtype(base, program.known.serializable);
        class.access.is_final()
            && program.app_class(base).is_none()
            && (name.starts_with(b"java/lang/") || is_parcelled)
    };
    !program.names.is_reference(base) || program.class(base).is_some_and(is_value)
}

/// The constructor that runs when an instance of the class is read from a stream.
pub fn serial_constructor(program: &Program, class: TypeId) -> Option<MethodId> {
    let is_external =
        program.all_interfaces(class).iter().any(|&ty| class_name(program, ty) == b"java/io/Externalizable");
    let owner =
        program.superclasses(class).find(|&ty| is_external || !program.is_subtype(ty, program.known.serializable));
    program.declared_method(owner?, program.known.init, program.known.void_proto)
}

impl Search<'_, '_> {
    fn serializable(&self) -> Classes {
        Classes { instances: vec![self.tracer.program.known.serializable], ..Classes::default() }
    }

    /// An object can hold any other, unless it is a string or a number.
    pub(super) fn serialize(&mut self, classes: &Classes) {
        let program = self.tracer.program;
        let is_leaf = |&ty: &TypeId| holds_nothing_of_ours(program, ty);
        if !classes.exact.iter().chain(&classes.instances).chain(&classes.exposed).all(is_leaf) {
            let mut all = self.serializable();
            all.exact
                .extend(classes.exact.iter().filter(|&&class| program.is_subtype(class, program.known.serializable)));
            self.expand(&all).into_iter().for_each(|class| self.deeds.push(Deed::Serialize(class)));
        }
    }

    /// A stream from elsewhere can hold a class that the app never constructs, but only one that it knows of.
    pub(super) fn deserialize(&mut self, casts: &[TypeId]) {
        let (program, serializable) = (self.tracer.program, self.tracer.program.known.serializable);
        let expected = casts.iter().filter(|&&ty| program.app_class(ty).is_some()).flat_map(|&ty| program.subtypes(ty));
        let known = self.knowledge.serializable.iter().copied();
        let spelled = self.spelled.into_iter().flat_map(|spelled| spelled.classes.iter().copied());
        let exact =
            known.chain(expected).chain(spelled).filter(|&class| program.is_subtype(class, serializable)).collect();
        self.expand(&self.serializable()).into_iter().for_each(|class| self.deeds.push(Deed::Serialize(class)));
        for class in self.expand(&Classes { exact, ..Classes::default() }.tidied(program)) {
            let is_made = self.tracer.live.is(class, State::Instantiated);
            if !program[class].access.is_abstract() && !is_code(self.tracer, self.knowledge, class) {
                self.deeds.push(Deed::Serialize(class));
                self.deeds.extend((!is_made).then_some(Deed::Pin(class.into(), Pin::LIVE | Pin::INSTANTIATED)));
            }
        }
    }
}

/// Lambdas and anonymous classes have no form that lasts from one build to the next.
fn is_code(tracer: &Tracer, knowledge: &Knowledge, class: TypeId) -> bool {
    !tracer.program[class].access.contains(Access::ENUM)
        && (knowledge.is_incidental(tracer, class) || tracer.retention().is_anonymous(tracer.program, class))
}

impl Applier<'_, '_> {
    pub(super) fn keep_serial_form(&mut self, class: TypeId) {
        let program = self.tracer.program;
        if !self.knowledge.serialized.insert(class) {
            return;
        }
        if program.is_subtype(class, program.known.enumeration) {
            program.superclasses(class).take(2).for_each(|class| self.pin(class, Pin::NAME));
            return self.act(class, Action::EnumConstants);
        }
        let is_serializable = |ty| program.is_subtype(ty, program.known.serializable);
        if let Some(constructor) = serial_constructor(program, class) {
            self.pin(constructor, BY_NAME | Pin::CALLED);
        }
        let is_lasting = !is_code(self.tracer, self.knowledge, class);
        for owner in program.superclasses(class).filter_map(|ty| program.app_class(ty)) {
            for &hook in
                owner.methods.iter().filter(|&&method| HOOKS.contains(&program.names.string(program[method].name)))
            {
                self.pin(hook, BY_NAME | Pin::CALLED);
            }
            if is_lasting && is_serializable(owner.ty) {
                self.keep_layout(owner.ty);
            }
        }
    }

    fn keep_layout(&mut self, class: TypeId) {
        let program = self.tracer.program;
        let named = |member: Member, name: &[u8]| program.names.string(member.name(program)) == name;
        let declares = |name: &[u8]| Member::declared_by(program, class).any(|it| named(it, name));
        let has_version = declares(b"serialVersionUID");
        // The list may name a transient field.
        let unwritten =
            if declares(b"serialPersistentFields") { Access::STATIC } else { Access::STATIC | Access::TRANSIENT };
        self.pin(class, Pin::NAME | Pin::SHAPE | Pin::IDENTITY | Pin::UNCONSTRUCTED);
        for member in Member::declared_by(program, class) {
            let access = member.access(program);
            let pin = match member {
                Member::Field(_) if named(member, b"serialVersionUID") || named(member, b"serialPersistentFields") => {
                    Pin::READ
                }
                Member::Field(_) if !access.intersects(unwritten) => Pin::READ | Pin::WRITTEN,
                // The default version is a hash of all but the private methods, static fields and transient fields.
                _ if has_version || access.is_private() => continue,
                _ if named(member, b"<clinit>") => Pin::CALLED,
                _ => Pin::empty(),
            };
            self.pin(member, BY_NAME | pin);
            let types = match member {
                Member::Field(field) => vec![program[field].ty],
                Member::Method(method) => {
                    program.argument_types(method).chain([program.proto_of(method).returns]).collect()
                }
            };
            types
                .into_iter()
                .for_each(|ty| self.pin(Node::Class(program.names.base_type(ty)), Pin::NAME | Pin::IDENTITY));
        }
        if !has_version {
            self.pin(class, Pin::FROZEN | Pin::INTERFACES | Pin::NESTING);
            program[class].interfaces.iter().for_each(|&interface| self.pin(interface, Pin::NAME | Pin::IDENTITY));
        }
    }
}
