//! Turns short copies of a new array into loads and stores, which lets `sink-allocations` free the array.
//!
//! ```text
//! v2 = filled-array v0, v1, int[]
//! v3 = invoke.virtual int[].clone(v2)    =>    v3 = new-array 2, int[]
//!                                              aput v3, 0, (aget v2, 0) ...
//! ```
//!
//! This covers `System.arraycopy`, `clone`, `Arrays.copyOf` and `copyOfRange`. Sound because both arrays have one type
//! and constant lengths, so no bound or store check can fail, and because all loads come before all stores, which is
//! right under overlap. One side of an `arraycopy` of numbers may be unknown: its highest index comes first, so that it
//! throws what the call would before anything is stored. It declines unless the copy is the last thing that keeps a
//! new array in memory. `clones` has the rest of the pass.

use super::clones;
use crate::analysis::facts::Facts;
use crate::ir::types::declared_type;
use crate::ir::{Args, BlockId, Body, Element, Inst, Kind, Op, Users, Value};
use crate::program::{Origin, Program, TypeId};

/// In elements.
const MAX_COPIED: i64 = 6;

/// The type and length of an array that the method makes.
fn new_array(body: &Body, array: Value) -> Option<(TypeId, i64)> {
    match body[array].op {
        Op::NewArray(ty) => Some((ty, body.as_const(body[array].args[0])?)),
        Op::FilledArray(ty) => Some((ty, body[array].args.len() as i64)),
        _ => None,
    }
}

/// What a call copies from its first argument.
struct ArrayCopy {
    call: Value,
    /// Of both arrays.
    ty: TypeId,
    from: i64,
    count: i64,
    to: Target,
}

#[derive(Clone, Copy)]
enum Target {
    /// The call makes it and returns it.
    New {
        length: i64,
    },
    Given {
        array: Value,
        first: i64,
    },
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    match clones::run(body, facts) {
        0 => copy_arrays(body, facts),
        rewrites => rewrites,
    }
}

fn copy_arrays(body: &mut Body, facts: Facts) -> usize {
    let copies: Vec<ArrayCopy> = body.iter().filter_map(|(value, _)| ArrayCopy::at(facts, body, value)).collect();
    if copies.is_empty() {
        return 0;
    }
    let (users, homes) = (Users::new(body), body.homes());
    let is_local = |array: Value, user: Value| {
        let inst = &body[user];
        let is_indexed = matches!(inst.op, Op::ArrayGet(_) | Op::ArrayPut(_))
            && body.as_const(inst.args[1]).is_some()
            && inst.args.get(2) != Some(&array);
        is_indexed || copies.binary_search_by_key(&user, |copy| copy.call).is_ok()
    };
    let is_freed =
        |array: Value| new_array(body, array).is_some() && users.of(array).iter().all(|&user| is_local(array, user));
    let frees_an_array = |copy: &&ArrayCopy| {
        is_freed(body[copy.call].args[0]) || matches!(copy.to, Target::Given { array, .. } if is_freed(array))
    };
    let chosen: Vec<&ArrayCopy> = copies.iter().filter(frees_an_array).collect();
    chosen.into_iter().filter_map(|copy| copy.unroll(facts.program, body, homes[copy.call.index()])).count()
}

impl ArrayCopy {
    fn at(facts: Facts, body: &Body, call: Value) -> Option<Self> {
        let (program, inst) = (facts.program, &body[call]);
        let Op::Invoke(_, method) = inst.op else { return None };
        let def = &program[method.def];
        if def.origin != Origin::Library {
            return None;
        }
        let is_arraycopy = inst.args.len() == 5 && program.names.string(def.name) == b"arraycopy";
        let holds_numbers = |&ty: &TypeId| program.names.element(ty).is_some_and(|it| !program.names.is_reference(it));
        // An array of numbers that the method did not make is taken to be long enough, and its access checks that.
        let side = |n: usize| match new_array(body, *inst.args.get(n)?) {
            None if is_arraycopy => {
                Some((declared_type(program, body, inst.args[n]).filter(holds_numbers)?, i32::MAX.into()))
            }
            made => made,
        };
        let (ty, length) = side(0).filter(|side| program.always_loads(side.0))?;
        let number = |n: usize| body.as_const(inst.args[n]).filter(|&number| number >= 0);
        let (from, count, to) =
            match (program.names.descriptor(def.owner), program.names.string(def.name), inst.args.len()) {
                (b"Ljava/lang/Object;", b"clone", 1) => (0, length, Target::New { length }),
                (b"Ljava/util/Arrays;", b"copyOf", 2) => {
                    (0, length.min(number(1)?), Target::New { length: number(1)? })
                }
                (b"Ljava/util/Arrays;", b"copyOfRange", 3) => {
                    let (from, end) = (number(1)?, number(2)?);
                    (from, length.min(end) - from, Target::New { length: end - from })
                }
                (b"Ljava/lang/System;", b"arraycopy", 5) => {
                    let ((other, room), first, count) = (side(2)?, number(3)?, number(4)?);
                    // With no access, nothing would check an unknown array.
                    if other != ty || first + count > room || count == 0 {
                        return None;
                    }
                    (number(1)?, count, Target::Given { array: inst.args[2], first })
                }
                _ => return None,
            };
        ((0..=MAX_COPIED).contains(&count) && from + count <= length).then_some(Self { call, ty, from, count, to })
    }

    /// Replaces the call, which stands in `block`, with loads and stores under its handlers.
    fn unroll(&self, program: &Program, body: &mut Body, mut block: BlockId) -> Option<()> {
        let &Self { call, ty, from, count, to } = self;
        let element = Element::of(program, program.names.element(ty)?)?;
        let (source, pos) = (body[call].args[0], body[call].pos);
        let mut emit = |body: &mut Body, op: Op, array: Option<Value>, number: i64, stored: Option<Value>| {
            let args: Args = array.into_iter().chain([body.constant(Kind::Narrow, number)]).chain(stored).collect();
            let inst = Inst::new(op, &args, op.result_kind(program).unwrap_or(Kind::Void), pos);
            if !body[block].guards(call) {
                return body.insert(block, body.index_in(block, call), inst);
            }
            let (value, rest) = body.insert_guarded(block, inst);
            block = rest;
            value
        };
        let load = |index| emit(body, Op::ArrayGet(element), Some(source), index, None);
        let loads: Vec<Value> = (from..from + count).rev().map(load).collect();
        let (array, first) = match to {
            Target::New { length } => (emit(body, Op::NewArray(ty), None, length, None), 0),
            Target::Given { array, first } => (array, first),
        };
        for (index, value) in (first..first + count).rev().zip(loads) {
            emit(body, Op::ArrayPut(element), Some(array), index, Some(value));
        }
        match to {
            Target::New { .. } => body.replace(call, array),
            Target::Given { .. } => body.remove(call),
        }
        Some(())
    }
}
