//! Removes what nothing needs: unused results, objects that are only ever written, and handlers that cannot run.
//!
//! ```text
//! v1 = new StringBuilder
//! invoke.direct StringBuilder.<init>(v1)         =>    return
//! invoke.virtual StringBuilder.append(v1, v0)
//! return
//! ```
//!
//! Sound because an instruction goes only if it can neither throw nor change anything that existed before, but for
//! an object that goes too. A null check or class initialisation that it implied stays. Objects with finalizers,
//! volatile accesses and calls that may not end are left alone.

use smallvec::SmallVec;

use super::owed::{self, Debt};
use super::queries::allocates;
use crate::analysis::effects::{Effect, own_effects};
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::analysis::targets::Callees;
use crate::ir::{Body, Op, Value};

enum Role {
    Needed,
    /// Needed for its result alone. Without that, it comes down to this debt.
    Optional(Debt),
    /// Needed if this new object is.
    Fills(Value),
}

fn role(facts: Facts, body: &Body, value: Value, has_receiver: bool) -> Role {
    let inst = &body[value];
    if inst.op.is_terminator() {
        return Role::Needed;
    }
    if !inst.op.can_be_guarded() {
        return Role::Optional(Debt::Nothing);
    }
    let mut effects = own_effects(facts, body, value, true);
    if let Op::Invoke(_, method) = inst.op {
        let callees = facts.callees_in(body, value);
        let mut called = facts.called_effects(body, value, callees);
        let rule = if let Callees::One(target) = callees { facts.assumptions.methods.get(&target) } else { None };
        match rule.or(facts.assumptions.methods.get(&method.def)) {
            Some(rule) if rule.no_side_effects => called.flags = Effect::empty(),
            Some(rule) if rule.no_external_side_effects => called.flags = Effect::WRITES_RECEIVER,
            _ => {}
        }
        // An object that stays must still be constructed.
        if facts.program.is_constructor(method.def) {
            called.flags |= Effect::WRITES_RECEIVER;
        }
        effects.add(called);
    }
    let object = inst.args.first().filter(|_| inst.op.dereferences()).copied();
    match object.filter(|&object| allocates(body[object].op)) {
        _ if effects.is_removable() => {
            owed::debt(facts, body, value, has_receiver).map_or(Role::Needed, Role::Optional)
        }
        Some(object) if !effects.flags.intersects(Effect::THROWS | Effect::WRITES) => Role::Fills(object),
        _ => Role::Needed,
    }
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let non_null = NonNull::new(facts, body);
    let mut is_needed = vec![false; body.insts.len()];
    let (mut pending, mut fillers, mut debts) = (Vec::new(), Vec::new(), Vec::new());
    for (value, inst) in body.iter() {
        match role(facts, body, value, non_null.argument(value, 0)) {
            Role::Needed => pending.push(value),
            // It is its own debt already.
            Role::Optional(Debt::Instead(op)) if op == inst.op => pending.push(value),
            Role::Optional(Debt::Nothing) => {}
            Role::Optional(debt) => {
                pending.extend(inst.args.first().filter(|_| debt == Debt::Instead(Op::NullCheck)));
                debts.push((value, debt));
            }
            Role::Fills(object) => fillers.push((object, value)),
        }
    }
    fillers.sort_unstable();
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_needed[value.index()], true) {
            let own = fillers[fillers.partition_point(|filler| filler.0 < value)..]
                .iter()
                .take_while(|filler| filler.0 == value);
            pending.extend(body[value].args.iter().copied().chain(own.map(|filler| filler.1)));
        }
    }
    let mut rewrites = drop_idle_handlers(facts, body, &non_null);
    for (value, debt) in debts {
        if !std::mem::replace(&mut is_needed[value.index()], true) {
            owed::pay(facts, body, value, debt);
            rewrites += 1;
        }
    }
    for value in (0..body.insts.len()).map(Value::new).filter(|value| !is_needed[value.index()]) {
        // The verifier follows `this` through a constructor, and an unused argument costs nothing.
        if !matches!(body[value].op, Op::Const(_) | Op::Param(_) | Op::Caught) {
            body.remove(value);
            rewrites += 1;
        }
    }
    rewrites
}

/// A guard goes only with all others of its handlers: leaving one instruction out of a try block splits the block.
fn drop_idle_handlers(facts: Facts, body: &mut Body, non_null: &NonNull) -> usize {
    let guarded: SmallVec<_, 8> =
        body.block_ids().filter_map(|block| Some((block, body[block].guard.as_ref()?.inst))).collect();
    if guarded.is_empty() {
        return 0;
    }
    let mut is_busy = vec![false; body.blocks.len()];
    for &(block, value) in &guarded {
        // Code that catches running out of memory or stack means to.
        let takes_room = allocates(body[value].op) || matches!(body[value].op, Op::Invoke(..));
        if takes_room || facts.effects(body, value, non_null.argument(value, 0)).flags.contains(Effect::THROWS) {
            body[block].catches().iter().for_each(|catch| is_busy[catch.handler.index()] = true);
        }
    }
    let idle = guarded.into_iter().filter_map(|(block, _)| {
        body[block].guard.take_if(|guard| guard.catches.iter().all(|catch| !is_busy[catch.handler.index()]))
    });
    idle.count()
}
