//! The objects that can live in registers, and what each use does with one.

use crate::analysis::constructors::{Slot, Source};
use crate::analysis::effects::{Effect, own_effects};
use crate::analysis::facts::Facts;
use crate::analysis::library::{boxed_type, unboxed_type};
use crate::ir::{Body, Call, Cond, Element, Op, Step, Sunk, Users, Value};
use crate::passes::method::narrowing;
use crate::program::{Access, FieldId};

/// The longest array that lives in registers.
pub const MAX_LENGTH: i64 = 16;

#[derive(Clone, Copy)]
pub struct Allocation {
    pub object: Value,
    /// The constructor's call, or else `object`.
    pub built: Value,
}

/// A part of an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Part {
    Field(FieldId),
    Element(i64),
    Boxed,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Read(Part),
    Write(Part, Value),
    /// Compared with another reference.
    Compare,
    Lock,
    /// It needs the real object, as a phi does.
    Escape,
}

/// Whether the call gives back the primitive that `boxing` wrapped.
pub fn unboxes(facts: Facts, op: Op, boxing: Op) -> bool {
    unboxed_type(facts, op).is_some_and(|ty| boxed_type(facts, boxing) == Some(ty))
}

impl Allocation {
    /// A quick test, which the operation of every allocation passes.
    pub fn may_start(facts: Facts, op: Op) -> bool {
        match op {
            Op::New(class) => facts.program.app_class(class).is_some(),
            Op::Invoke(..) => boxed_type(facts, op).is_some(),
            _ => matches!(op, Op::NewArray(_) | Op::FilledArray(_)),
        }
    }

    /// Its entry in the report.
    pub fn record(&self, body: &Body) -> Option<Sunk> {
        let (inst, position) = (&body[self.object], body[body[self.object].pos]);
        let ty = match inst.op {
            Op::New(ty) | Op::NewArray(ty) | Op::FilledArray(ty) => ty,
            Op::Invoke(_, boxing) => boxing.owner,
            _ => return None,
        };
        Some(Sunk { method: position.method, line: position.line, ty })
    }

    /// `None` unless the value is a new object that could live in registers.
    pub fn at(facts: Facts, body: &Body, users: &Users, object: Value) -> Option<Self> {
        let (program, inst) = (facts.program, &body[object]);
        if !Self::may_start(facts, inst.op) || !own_effects(facts, body, object, true).is_removable() {
            return None;
        }
        let built = match inst.op {
            Op::New(_) => {
                let constructor = |user: &Value| match body[*user].op {
                    Op::Invoke(Call::Direct, method)
                        if program.is_constructor(method.def) && body[*user].args[0] == object =>
                    {
                        Some((*user, method.def))
                    }
                    _ => None,
                };
                let mut calls = users.of(object).iter().filter_map(constructor);
                let (call, constructor) = calls.next().filter(|_| calls.next().is_none())?;
                let is_plain = facts.knowledge.constructors.get(constructor)?.is_plain;
                (is_plain && users.of(object).iter().all(|&user| user >= call || body[user].op == Op::Phi))
                    .then_some(call)?
            }
            Op::NewArray(_) if body.as_const(inst.args[0])? > MAX_LENGTH => return None,
            Op::FilledArray(_) if inst.args.len() as i64 > MAX_LENGTH => return None,
            _ => object,
        };
        Some(Self { object, built })
    }

    /// What `user`, which is not the constructor's call, does with the object.
    pub fn usage(self, facts: Facts, body: &Body, user: Value) -> Usage {
        self.usage_as(facts, body, self.object, user)
    }

    /// As `usage`, where the user knows the object by another name.
    pub fn usage_as(self, facts: Facts, body: &Body, name: Value, user: Value) -> Usage {
        let (inst, made) = (&body[user], body[self.object].op);
        if inst.op == Op::Phi || inst.args[1..].contains(&name) && !matches!(inst.op, Op::If(_)) {
            return Usage::Escape;
        }
        let is_safe = || !own_effects(facts, body, user, true).flags.contains(Effect::THROWS);
        let is_object = matches!(made, Op::New(_));
        let (usage, element) = match inst.op {
            Op::Get(field) | Op::Put(field)
                if is_object
                    && facts.field_always_links(field)
                    && !facts.program[field.def].access.contains(Access::VOLATILE) =>
            {
                let part = Part::Field(field.def);
                (
                    inst.args.get(1).map_or(Usage::Read(part), |&stored| Usage::Write(part, stored)),
                    Element::of(facts.program, facts.program[field.def].ty),
                )
            }
            Op::ArrayGet(element) | Op::ArrayPut(element) if is_safe() => {
                let part = Part::Element(body.as_const(inst.args[1]).unwrap_or_default());
                (inst.args.get(2).map_or(Usage::Read(part), |&stored| Usage::Write(part, stored)), Some(element))
            }
            op if unboxes(facts, op, made) => (Usage::Read(Part::Boxed), None),
            // Boxes may be shared.
            _ if matches!(made, Op::Invoke(..)) => return Usage::Escape,
            Op::If(Cond::Eq | Cond::Ne) => return Usage::Compare,
            Op::MonitorEnter | Op::MonitorExit => return Usage::Lock,
            _ => return Usage::Escape,
        };
        let fits = |value: Value| element.is_none_or(|element| narrowing::fits(facts.program, body, value, element));
        match usage {
            Usage::Write(_, stored) if !fits(stored) => Usage::Escape,
            Usage::Read(part) if matches!(self.initial(facts, body, part), Step::Holds(value) if !fits(value)) => {
                Usage::Escape
            }
            _ => usage,
        }
    }

    /// What a part holds once the object is built.
    pub fn initial(self, facts: Facts, body: &Body, part: Part) -> Step {
        let inst = &body[self.built];
        match (part, inst.op) {
            (Part::Field(field), Op::Invoke(_, constructor)) => {
                let summary = facts.knowledge.constructors.get(constructor.def);
                match summary.and_then(|summary| summary.source(Slot::Field(field))) {
                    Some(Source::Argument(n)) => Step::Holds(inst.args[n]),
                    Some(Source::Constant(_, bits)) => Step::HoldsConstant(bits),
                    _ => Step::HoldsConstant(0),
                }
            }
            (Part::Element(index), Op::FilledArray(_)) => Step::Holds(inst.args[index as usize]),
            (Part::Boxed, _) => Step::Holds(inst.args[0]),
            _ => Step::HoldsConstant(0),
        }
    }
}
