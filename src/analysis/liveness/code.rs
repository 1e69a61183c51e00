//! What live code needs.

use rayon::prelude::*;

use super::{Reason, State, Tracer};
use crate::analysis::pins::Pin;
use crate::dex::Encoded;
use crate::ir::{Bodies, Body, Call, Op, Slot};
use crate::program::{FieldRef, Item, MethodId, MethodRef, Origin, ProtoId, TypeId};

/// What a reference from code that we do not rewrite needs of a member.
const LINKED: Pin = Pin::LIVE.union(Pin::NAME).union(Pin::SHAPE);

const BATCH: usize = 1024;

impl Tracer<'_> {
    /// Bodies are read in parallel, a batch at a time, and leave only their references to be followed in order.
    pub(super) fn trace_code(&mut self, bodies: &Bodies, methods: &[(MethodId, Reason)]) {
        for batch in methods.chunks(BATCH) {
            let references: Vec<Vec<Op>> = batch.par_iter().map(|it| self.references(bodies.get(it.0))).collect();
            for (&(method, reason), references) in batch.iter().zip(references) {
                self.trace_method(method, bodies.slot(method), &references, reason);
            }
        }
    }

    /// The operations that name anything, less many that have been followed. A handler counts as a type test.
    fn references(&self, body: Option<&Body>) -> Vec<Op> {
        let Some(body) = body else { return Vec::new() };
        let is_ours = self.program[body.method].origin == Origin::App;
        let is_new = |op: &Op| match *op {
            Op::String(_) => !is_ours,
            Op::Cast(ty) | Op::InstanceOf(ty) if is_ours => !self.live.is_declared(ty),
            Op::Get(field) | Op::Put(field) if is_ours => {
                !self.live.is_declared(field.def) || !self.live.is_declared(field.owner)
            }
            Op::Invoke(call @ (Call::Virtual | Call::Interface | Call::Direct), method) if is_ours => {
                !self.live.is_declared(method.def)
                    || !self.live.is_declared(method.owner)
                    || !self.has_called(call, method)
            }
            _ => op.item().is_some(),
        };
        let caught = body.caught_types();
        body.iter().map(|(_, inst)| inst.op).chain(caught.map(Op::InstanceOf)).filter(is_new).collect()
    }

    fn has_called(&self, call: Call, method: MethodRef) -> bool {
        match call {
            _ if self.program[method.def].origin == Origin::Library => true,
            Call::Direct => self.live.is(method.def, State::Runs),
            _ => self.dispatch.has_call(method),
        }
    }

    fn trace_method(&mut self, method: MethodId, slot: &Slot, references: &[Op], reason: Reason) {
        let (program, caller) = (self.program, self.program[method].owner);
        match slot {
            Slot::Empty => {}
            Slot::Copied(code, _) => {
                self.pin(method, Pin::SHAPE | Pin::OPAQUE, reason);
                self.pin(caller, Pin::SHAPE | Pin::IDENTITY, reason);
                code.for_each_item(&mut |item| self.use_in_any_way(item, reason));
            }
            Slot::Lifted(_) => {
                let is_fixed = program[method].origin != Origin::App;
                for &op in references {
                    self.trace_op(caller, op, reason);
                    if let Some(item) = op.item().filter(|_| is_fixed) {
                        self.link_from_outside(op, item, reason);
                    }
                }
                if is_fixed {
                    self.name_proto(program[method].proto, reason);
                }
            }
        }
    }

    #[inline]
    fn trace_op(&mut self, caller: TypeId, op: Op, reason: Reason) {
        let program = self.program;
        match op {
            Op::New(ty) => self.mark(ty, State::Instantiated, reason),
            Op::Class(ty) => {
                self.mark_type(ty, State::Declared, reason);
                self.pin(program.names.base_type(ty), Pin::IDENTITY, reason);
            }
            Op::Cast(ty) | Op::InstanceOf(ty) | Op::NewArray(ty) | Op::FilledArray(ty) => {
                self.mark_type(ty, State::Declared, reason);
            }
            Op::Get(field) | Op::Put(field) => self.trace_field(field, reason),
            Op::GetStatic(field) | Op::PutStatic(field) => {
                self.trace_field(field, reason);
                self.mark_type(program[field.def].owner, State::Runs, reason);
            }
            Op::Invoke(call, method) => {
                self.trace_call(call, method, reason);
                if call == Call::Super {
                    self.trace_super(caller, method, reason);
                }
            }
            Op::InvokePolymorphic(_, proto) | Op::MethodType(proto) => self.expose_proto(proto, reason),
            Op::Handle(_) | Op::InvokeCustom(_) => op.item().into_iter().for_each(|item| self.trace_item(item, reason)),
            _ => {}
        }
    }

    fn trace_field(&mut self, field: FieldRef, reason: Reason) {
        self.mark(field.def, State::Declared, reason);
        self.mark_type(field.owner, State::Declared, reason);
    }

    fn trace_call(&mut self, call: Call, method: MethodRef, reason: Reason) {
        let def = &self.program[method.def];
        match (def.origin, call) {
            (Origin::Missing, Call::Virtual | Call::Interface) => self.call_missing(method, reason),
            (Origin::App, Call::Virtual | Call::Interface) if def.access.is_virtual() => {
                self.call_virtual(method, reason)
            }
            // Every override of a method that is not the app's own runs anyway.
            (Origin::App, _) => self.mark(method.def, State::Runs, reason),
            _ => {}
        }
        self.mark(method.def, State::Declared, reason);
        self.mark_type(method.owner, State::Declared, reason);
        if call == Call::Static {
            self.mark_type(def.owner, State::Runs, reason);
        }
    }

    fn trace_super(&mut self, caller: TypeId, method: MethodRef, reason: Reason) {
        let (program, def) = (self.program, &self.program[method.def]);
        if let Some(target) = program.super_target(caller, method) {
            return self.mark(target, State::Runs, reason);
        }
        // Defaults that conflict must go on doing so.
        for default in program.interface_methods(method.owner, def.name, def.proto) {
            self.mark(default, State::Runs, reason);
            self.pin(default, Pin::SHAPE, reason);
            self.pin(program[default].owner, Pin::SHAPE | Pin::IDENTITY, reason);
        }
    }

    pub(super) fn trace_proto(&mut self, proto: ProtoId, reason: Reason) {
        let proto = self.program.names.proto(proto);
        proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.mark_type(ty, State::Declared, reason));
    }

    fn expose_proto(&mut self, proto: ProtoId, reason: Reason) {
        let proto = self.program.names.proto(proto);
        proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.trace_item(Item::Type(ty), reason));
    }

    /// A static value, or an argument of a call site.
    pub(super) fn trace_value(&mut self, value: &Encoded, reason: Reason) {
        value.for_each_item(&mut |item| self.trace_item(item, reason));
    }

    /// Something that the runtime turns into an object.
    pub(super) fn trace_item(&mut self, item: Item, reason: Reason) {
        let program = self.program;
        match item {
            Item::String(string) => self.constants.push(string),
            Item::Type(ty) => {
                self.mark_type(ty, State::Exposed, reason);
                self.pin(program.names.base_type(ty), Pin::IDENTITY, reason);
            }
            Item::Proto(proto) => self.expose_proto(proto, reason),
            Item::Field(_) | Item::Method(_) => self.use_in_any_way(item, reason),
            Item::Handle(handle) => self.use_in_any_way(program.handles[handle.index()].member, reason),
            Item::CallSite(site) if self.traced_sites.insert(item) => {
                let values = &program.call_sites[site.index()];
                // A lambda's class, made at run time, implements what the site returns and the markers among its arguments.
                let returned = Op::InvokeCustom(site).signature(program).map(|(_, proto)| proto.returns);
                let markers = values
                    .iter()
                    .filter_map(|it| if let Encoded::Item(Item::Type(ty)) = it { Some(*ty) } else { None });
                for interface in returned.into_iter().chain(markers).filter(|&ty| program.is_interface(ty)) {
                    self.extend_outside(interface, reason);
                }
                values.iter().for_each(|value| self.trace_value(value, reason));
            }
            Item::CallSite(_) => {}
        }
    }

    fn use_in_any_way(&mut self, item: Item, reason: Reason) {
        let program = self.program;
        match item {
            Item::Type(ty) => {
                self.name_type(ty, reason);
                self.pin(program.names.base_type(ty), Pin::INSTANTIATED, reason);
            }
            Item::Field(field) => {
                self.trace_field(field, reason);
                self.link_from_outside(Op::Get(field), item, reason);
                self.link_from_outside(Op::Put(field), item, reason);
            }
            Item::Method(method) => {
                self.trace_call(Call::Virtual, method, reason);
                self.link_from_outside(Op::Invoke(Call::Super, method), item, reason);
            }
            _ => self.trace_item(item, reason),
        }
    }

    fn link_from_outside(&mut self, op: Op, item: Item, reason: Reason) {
        let program = self.program;
        match (op, item) {
            (Op::New(ty), _) => {
                self.name_type(ty, reason);
                self.pin(ty, Pin::INSTANTIATED, reason);
            }
            (_, Item::Type(ty)) => self.name_type(ty, reason),
            (_, Item::Field(field)) => {
                let access = if matches!(op, Op::Get(_) | Op::GetStatic(_)) { Pin::READ } else { Pin::WRITTEN };
                self.pin(field.def, LINKED | access, reason);
                let def = &program[field.def];
                [field.owner, def.owner, def.ty].into_iter().for_each(|ty| self.name_type(ty, reason));
            }
            (_, Item::Method(method)) => {
                self.pin(method.def, LINKED | Pin::CALLED, reason);
                [method.owner, program[method.def].owner].into_iter().for_each(|ty| self.name_type(ty, reason));
                self.name_proto(program[method.def].proto, reason);
                if matches!(op, Op::Invoke(Call::Super, _)) {
                    self.mark(method.def, State::Runs, reason);
                }
            }
            _ => {}
        }
    }

    /// Keeps a class that unseen code refers to by name.
    pub fn name_type(&mut self, ty: TypeId, reason: Reason) {
        self.mark_type(ty, State::Declared, reason);
        self.pin(self.program.names.base_type(ty), LINKED | Pin::IDENTITY, reason);
    }

    pub fn name_proto(&mut self, proto: ProtoId, reason: Reason) {
        let proto = self.program.names.proto(proto);
        proto.parameters.iter().chain([&proto.returns]).for_each(|&ty| self.name_type(ty, reason));
    }
}
