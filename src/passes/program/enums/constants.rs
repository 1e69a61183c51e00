//! The constants of an enum, as its initialiser makes them.

use rustc_hash::FxHashMap;

use crate::analysis::constructors::Slot;
use crate::analysis::facts::Facts;
use crate::analysis::fields::chains;
use crate::ir::{Bodies, Body, Call, Element, Op, Value};
use crate::passes::method::narrowing;
use crate::program::{FieldId, MethodId, TypeId};

/// How many constructors may call each other in a row.
const MAX_CHAIN: usize = 8;

pub struct Constant {
    /// In the initialiser.
    pub object: Value,
    /// The static fields that nothing else is stored in.
    pub holders: Vec<FieldId>,
    /// The constant or string that each slot holds for good, where that is known.
    pub slots: FxHashMap<Slot, Op>,
}

/// By ordinal. `None` unless every ordinal is known.
pub fn constants(facts: Facts, bodies: &Bodies, enumeration: TypeId) -> Option<Vec<Constant>> {
    let (program, mut found) = (facts.program, Vec::<Constant>::new());
    let body = bodies.get(program.class_initializer(enumeration)?)?;
    let first_loop = body.block_ids().find(|&block| body.is_loop_header(block)).map(|block| body[block].insts[0]);
    for (value, inst) in body.iter() {
        match (inst.op, inst.args.first().map(|&object| (object, body[object].op))) {
            (Op::Invoke(Call::Direct, callee), Some((object, Op::New(class))))
                if program.is_constructor(callee.def) && program.is_subtype(class, enumeration) =>
            {
                let slots = slots(facts, bodies, callee.def, known(body, &inst.args, &[]))?;
                let is_next = slots.get(&Slot::EnumOrdinal) == Some(&Op::Const(found.len() as i64));
                (is_next && first_loop.is_none_or(|first| value < first)).then_some(())?;
                found.push(Constant { object, holders: Vec::new(), slots });
            }
            (Op::PutStatic(field), Some((object, _))) if facts.knowledge.fields.has_one_store(field.def) => {
                if let Some(last) = found.last_mut().filter(|last| last.object == object) {
                    last.holders.push(field.def);
                }
            }
            _ => {}
        }
    }
    Some(found)
}

/// The constants and strings among the values, given those among the body's own arguments.
fn known(body: &Body, values: &[Value], arguments: &[Option<Op>]) -> Vec<Option<Op>> {
    let known = |&value: &Value| match body[value].op {
        Op::Param(n) => arguments.get(n as usize).copied().flatten(),
        op => matches!(op, Op::Const(_) | Op::String(_)).then_some(op),
    };
    values.iter().map(known).collect()
}

/// What the constructor `method` and those that it calls store for good, given what is known of its arguments.
fn slots(
    facts: Facts,
    bodies: &Bodies,
    mut method: MethodId,
    mut arguments: Vec<Option<Op>>,
) -> Option<FxHashMap<Slot, Op>> {
    let (program, fields, mut slots) = (facts.program, &facts.knowledge.fields, FxHashMap::default());
    for _ in 0..MAX_CHAIN {
        if program[method].owner == program.known.enumeration {
            let own = [Slot::EnumName, Slot::EnumOrdinal].into_iter().zip(&arguments[1..]);
            slots.extend(own.filter_map(|(slot, op)| Some((slot, (*op)?))));
            return Some(slots);
        }
        let body = bodies.get(method)?;
        for (_, inst) in body.iter().filter(|_| body.blocks.len() == 1) {
            if let Op::Put(field) = inst.op
                && facts.is_immutable(field.def)
                && fields.has_one_store(field.def)
                && Element::of(program, program[field.def].ty)
                    .is_some_and(|it| narrowing::fits(program, body, inst.args[1], it))
            {
                slots.extend(known(body, &inst.args, &arguments)[1].map(|op| (Slot::Field(field.def), op)));
            }
        }
        let mut calls = body.iter().filter_map(|(value, inst)| Some((chains(program, body, value)?, &inst.args)));
        let (callee, passed) = calls.next().filter(|_| calls.next().is_none())?;
        (method, arguments) = (callee, known(body, passed, &arguments));
    }
    None
}
