//! Delays the calls that fill a `StringBuilder` until what they add is all at hand, so that they stand together.
//!
//! Sound because those calls cannot throw and change nothing but the builder, which no other code has yet.

use smallvec::SmallVec;

use super::repeats::MAX_INPUT_WORDS;
use crate::analysis::facts::Facts;
use crate::analysis::library::Trait;
use crate::ir::{Body, Op, Value};

/// Says whether anything moved.
pub fn gather(facts: Facts, body: &mut Body) -> bool {
    let is_builder = |op: Op| op == Op::New(facts.program.known.string_builder);
    if !body.insts.iter().any(|inst| is_builder(inst.op)) {
        return false;
    }
    let (uses, mut has_moved) = (body.use_counts(), false);
    for block in body.block_ids() {
        let (mut order, mut builder) = (Vec::with_capacity(body[block].insts.len()), None);
        let (mut held, mut words) = (SmallVec::<Value, 8>::new(), 0);
        for &value in &body[block].insts {
            let inst = &body[value];
            let is_last = inst.op.is_terminator() || body[block].guards(value);
            let is_on_builder = builder.is_some() && inst.args.first().copied() == builder;
            let traits = if let Op::Invoke(_, method) = inst.op { facts.traits(method.def) } else { Trait::empty() };
            let starts_with_constant = inst.op.callee().is_some_and(|it| facts.program.is_constructor(it))
                && inst.args.iter().skip(1).all(|&arg| matches!(body[arg].op, Op::String(_)));
            let keeps_to_itself = is_on_builder
                && uses[value.index()] == 0
                && (traits.contains(Trait::RETURNS_RECEIVER) || starts_with_constant)
                && !inst.args[1..].contains(&inst.args[0]);
            let can_wait = keeps_to_itself && (traits.contains(Trait::LOCAL) || starts_with_constant) && !is_last;
            let added: u32 = inst.args.iter().skip(1).map(|&arg| body[arg].kind.width()).sum();
            let uses_builder = builder.is_some_and(|builder| inst.args.contains(&builder));
            if is_last || is_builder(inst.op) || uses_builder && (!can_wait || words + added > MAX_INPUT_WORDS) {
                order.append(&mut held.to_vec());
                (held, words) = (SmallVec::new(), 1);
            }
            if is_builder(inst.op) && !is_last {
                (builder, words) = (Some(value), 0);
                held.push(value);
            } else if can_wait {
                words += added;
                held.push(value);
            } else {
                builder = builder.filter(|_| keeps_to_itself || !uses_builder);
                order.push(value);
            }
        }
        has_moved |= order != body[block].insts;
        body[block].insts = order;
    }
    has_moved
}
