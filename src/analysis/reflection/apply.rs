//! Pins what the searches have found.

use super::calls::{Action, MemberKind};
use super::knowledge::{Knowledge, member_place};
use super::uses::Uses;
use crate::analysis::liveness::{Reason, State, Tracer, signature_classes};
use crate::analysis::pins::{Node, Pin};
use crate::analysis::roots::entry_points::{keep_constructible, keep_whole_api, takes_nothing};
use crate::analysis::spelling::simple_name;
use crate::program::{Access, FieldId, Item, MethodId, TypeId};
use crate::rules::{Member, class_name};

#[derive(Clone, Copy)]
pub enum Deed {
    Pin(Node, Pin),
    Expose(TypeId),
    /// With `constructs`, by any constructor.
    Load {
        class: TypeId,
        constructs: bool,
    },
    /// By the constructor that takes nothing.
    MakeByName(TypeId),
    /// Code can get the class's simple name.
    Spell(TypeId),
    Act(TypeId, Action),
    Reach(Member, Uses),
    Inspect(MemberKind, Uses),
    Serialize(TypeId),
    KeepApi,
}

pub struct Applier<'a, 't> {
    pub tracer: &'a mut Tracer<'t>,
    pub knowledge: &'a mut Knowledge,
    /// No rules speak for reflection, so more than constants are followed.
    pub finds_all: bool,
    pub reason: Reason,
}

impl Applier<'_, '_> {
    pub fn apply(&mut self, deed: Deed) {
        let program = self.tracer.program;
        match deed {
            Deed::Pin(node, pin) => self.pin(node, pin),
            Deed::Expose(class) => self.expose(class),
            Deed::Load { class, constructs } => keep_constructible(self.tracer, class, |_| constructs, self.reason),
            Deed::MakeByName(class) => keep_constructible(self.tracer, class, takes_nothing(program), self.reason),
            Deed::Spell(class) => self.knowledge.names.insert(simple_name(class_name(program, class))),
            Deed::Act(class, action) => self.act(class, action),
            Deed::Reach(member, uses) => self.reach(member, uses),
            Deed::Inspect(kind, uses) => self.inspect_escaped(kind, uses),
            Deed::Serialize(class) => self.keep_serial_form(class),
            Deed::KeepApi => keep_whole_api(self.tracer, self.reason),
        }
    }

    pub fn pin(&mut self, node: impl Into<Node>, pin: Pin) {
        self.tracer.pin(node, pin, self.reason);
    }

    fn expose(&mut self, ty: TypeId) {
        self.tracer.mark_type(ty, State::Exposed, self.reason);
        self.pin(self.tracer.program.names.base_type(ty), Pin::IDENTITY);
    }

    pub fn act(&mut self, class: TypeId, action: Action) {
        let (program, definition) = (self.tracer.program, &self.tracer.program[class]);
        if !self.knowledge.note_done(class, action) {
            return;
        }
        match action {
            Action::Inspect(pin) | Action::Navigate(pin) => {
                let inherits = pin.intersects(Pin::REFLECTED | Pin::ANNOTATIONS | Pin::MEMBER_CLASSES);
                for class in program.superclasses(class).take(if inherits { usize::MAX } else { 1 }) {
                    self.pin(class, if pin == Pin::PACKAGE { pin } else { pin | Pin::IDENTITY });
                    if action == Action::Navigate(pin) && program.app_class(class).is_some() {
                        self.expose_related(class.into(), pin);
                    }
                }
            }
            Action::Allocate if definition.access.is_abstract() => {}
            Action::Allocate => self.pin(class, Pin::INSTANTIATED | Pin::UNCONSTRUCTED | Pin::IDENTITY | Pin::SHAPE),
            Action::Initialize => self.pin(class, Pin::INITIALIZED | Pin::IDENTITY),
            Action::Proxy if definition.access.is_interface() => self.proxy(class),
            Action::Proxy => {}
            Action::EnumConstants => {
                // A constant with a body has a class of its own.
                for class in program.superclasses(class).filter_map(|ty| program.app_class(ty)) {
                    let is_values = |&&method: &&_| {
                        program.proto_of(method).parameters.is_empty()
                            && program.names.string(Member::Method(method).name(program)) == b"values"
                    };
                    for &values in
                        class.methods.iter().filter(is_values).filter(|_| class.access.contains(Access::ENUM))
                    {
                        self.pin(values, Pin::LIVE | Pin::NAME | Pin::SHAPE | Pin::CALLED);
                        self.pin(class.ty, Pin::SHAPE | Pin::IDENTITY);
                    }
                }
            }
        }
    }

    /// Exposes the classes that the attributes of `node` lead to.
    fn expose_related(&mut self, node: Node, pin: Pin) {
        let program = self.tracer.program;
        let mut related = Vec::new();
        if let (Node::Class(class), true) = (node, pin.contains(Pin::INTERFACES)) {
            related.extend(&program[class].interfaces);
        }
        if pin.contains(Pin::SIGNATURE) {
            related.extend(signature_classes(program, &self.tracer.retention().signature(program, node)).0);
        }
        for annotation in node.annotations(program) {
            let needed = match class_name(program, annotation.ty) {
                b"dalvik/annotation/EnclosingClass" => Pin::NESTING,
                b"dalvik/annotation/EnclosingMethod" => Pin::ENCLOSING,
                b"dalvik/annotation/Throws" => Pin::THROWS,
                name if name.starts_with(b"dalvik/") => Pin::MEMBER_CLASSES,
                _ => Pin::ANNOTATIONS,
            };
            let tracer = &self.tracer;
            if pin.contains(needed) && tracer.retention().keeps(program, &tracer.pins, &tracer.live, node, annotation) {
                annotation.for_each_item(&mut |item| match item {
                    Item::Type(class) => related.push(class),
                    Item::Method(method) => related.push(method.owner),
                    _ => {}
                });
            }
        }
        related.into_iter().for_each(|class| self.expose(class));
    }

    /// The handler is given each method that is called, and may look at all of it.
    fn proxy(&mut self, interface: TypeId) {
        let program = self.tracer.program;
        self.tracer.extend_outside(interface, self.reason);
        for class in program.ancestors(interface).filter_map(|ty| program.app_class(ty)) {
            for &method in class.methods.iter().filter(|&&method| program[method].access.is_virtual()) {
                if self.finds_all && self.tracer.live.is_declared(method) {
                    // Undeclared checked exceptions are wrapped.
                    self.reach(Member::Method(method), Uses::ESCAPES | Uses::THROWS);
                }
            }
        }
    }

    /// Notes what live code does with the member objects that have escaped, and does it to those so far.
    fn inspect_escaped(&mut self, kind: MemberKind, uses: Uses) {
        let table = usize::from(kind != MemberKind::Field);
        if self.knowledge.inspections[table].contains(uses) {
            return;
        }
        self.knowledge.inspections[table] |= uses;
        for index in 0..self.knowledge.reached[table].len() {
            if self.knowledge.reached[table][index].is_some_and(|uses| uses.contains(Uses::ESCAPES)) {
                let members = [Member::Field(FieldId::new(index)), Member::Method(MethodId::new(index))];
                self.reach(members[table], Uses::ESCAPES);
            }
        }
    }

    fn reach(&mut self, member: Member, uses: Uses) {
        let program = self.tracer.program;
        let is_field = matches!(member, Member::Field(_));
        let Some(uses) = self.knowledge.adds_uses(member, uses) else { return };
        let (table, index) = member_place(member);
        self.knowledge.reached[table][index] = Some(uses);
        if uses.contains(Uses::NAME) {
            // Code may make `setSize` of `getSize`.
            let name = program.names.string(member.name(program));
            let stems = [&b""[..], b"get", b"set", b"is"].into_iter().filter_map(|prefix| name.strip_prefix(prefix));
            stems.for_each(|word| self.knowledge.names.insert(word));
        }
        let needs = [
            (Uses::READ, if is_field { Pin::READ } else { Pin::empty() }),
            (Uses::WRITE, if is_field { Pin::WRITTEN } else { Pin::empty() }),
            (Uses::CALL, if is_field { Pin::empty() } else { Pin::CALLED }),
            (Uses::GENERIC, Pin::SIGNATURE),
            (Uses::ANNOTATIONS, Pin::ANNOTATIONS),
            (Uses::THROWS, Pin::THROWS),
            (Uses::PARAMETERS, Pin::PARAMETERS),
        ];
        let mut pin: Pin = needs.into_iter().filter(|(usage, _)| uses.contains(*usage)).map(|(_, pin)| pin).collect();
        pin.set(Pin::REFLECTED, self.finds_all);
        if member.access(program).is_static() && member.access(program).is_final() {
            pin -= Pin::WRITTEN;
        }
        self.pin(member, pin | Pin::LIVE | Pin::NAME | Pin::SHAPE);
        // The runtime goes by a class's nesting to skip the parameters that the compiler added.
        if let Member::Method(method) = member
            && program.is_constructor(method)
            && !program[method].parameter_annotations.is_empty()
        {
            self.pin(member.owner(program), Pin::NESTING | Pin::ENCLOSING);
        }
        if uses.contains(Uses::TEXT) {
            self.pin(member.owner(program), Pin::NAME | Pin::NESTING);
        }
        if uses.contains(Uses::OWNER) {
            self.expose(member.owner(program));
        }
        if uses.contains(Uses::TYPES) {
            match member {
                Member::Field(field) => self.expose(program[field].ty),
                Member::Method(method) => {
                    let proto = program.proto_of(method);
                    proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.expose(ty));
                }
            }
            self.expose_related(member.into(), pin & (Pin::SIGNATURE | Pin::THROWS));
        }
    }
}
