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
//! new array in memory.

use super::clones;
use crate::analysis::facts::Facts;
use crate::ir::types::declared_type;
use crate::ir::{Body, Element, Inst, Kind, Op, Users, Value};
use crate::program::{Origin, TypeId};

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
struct Copy {
    ty: TypeId,
    from: i64,
    count: i64,
    /// An array and the first index in it, or else the length of a new one.
    to: Result<(Value, i64), i64>,
}

fn recognise(facts: Facts, body: &Body, call: Value) -> Option<Copy> {
    let (program, inst) = (facts.program, &body[call]);
    let Op::Invoke(_, method) = inst.op else { return None };
    let def = &program[method.def];
    if def.origin != Origin::Library {
        return None;
    }
    let is_arraycopy = inst.args.len() == 5 && program.names.string(def.name) == b"arraycopy";
    // An array of numbers that the method did not make is taken to be long enough, and its access checks that.
    let side = |n: usize| {
        let ty = || {
            declared_type(program, body, inst.args[n])
                .filter(|&ty| program.names.element(ty).is_some_and(|element| !program.names.is_reference(element)))
        };
        new_array(body, *inst.args.get(n)?).or_else(|| is_arraycopy.then(ty)?.map(|ty| (ty, i32::MAX.into())))
    };
    let (ty, length) = side(0)?;
    let number = |n: usize| body.as_const(inst.args[n]).filter(|&number| number >= 0);
    let (from, count, to) = match (program.names.descriptor(def.owner), program.names.string(def.name), inst.args.len())
    {
        _ if !program.always_loads(ty) => return None,
        (b"Ljava/lang/Object;", b"clone", 1) => (0, length, Err(length)),
        (b"Ljava/util/Arrays;", b"copyOf", 2) => (0, length.min(number(1)?), Err(number(1)?)),
        (b"Ljava/util/Arrays;", b"copyOfRange", 3) => {
            (number(1)?, length.min(number(2)?) - number(1)?, Err(number(2)? - number(1)?))
        }
        (b"Ljava/lang/System;", b"arraycopy", 5) => {
            let (other, room) = side(2)?;
            (other == ty && number(3)? + number(4)? <= room).then_some((
                number(1)?,
                number(4)?,
                Ok((inst.args[2], number(3)?)),
            ))?
        }
        _ => return None,
    };
    ((i64::from(is_arraycopy)..=MAX_COPIED).contains(&count) && from + count <= length).then_some(Copy {
        ty,
        from,
        count,
        to,
    })
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    Some(clones::run(body, facts)).filter(|&rewrites| rewrites > 0).unwrap_or_else(|| copy_arrays(body, facts))
}

fn copy_arrays(body: &mut Body, facts: Facts) -> usize {
    let copies: Vec<(Value, Copy)> =
        body.iter().filter_map(|(value, _)| Some((value, recognise(facts, body, value)?))).collect();
    if copies.is_empty() {
        return 0;
    }
    let (users, homes, mut rewrites) = (Users::new(body), body.homes(), 0);
    let is_local = |array: Value, user: Value| {
        let inst = &body[user];
        let is_indexed = matches!(inst.op, Op::ArrayGet(_) | Op::ArrayPut(_))
            && body.as_const(inst.args[1]).is_some()
            && inst.args.get(2) != Some(&array);
        is_indexed || copies.binary_search_by_key(&user, |copy| copy.0).is_ok()
    };
    let is_freed =
        |array: Value| new_array(body, array).is_some() && users.of(array).iter().all(|&user| is_local(array, user));
    let pays = |(call, copy): &(Value, Copy)| is_freed(body[*call].args[0]) || copy.to.is_ok_and(|to| is_freed(to.0));
    let chosen: Vec<bool> = copies.iter().map(pays).collect();
    for ((call, Copy { ty, from, count, to }), _) in copies.into_iter().zip(chosen).filter(|each| each.1) {
        let Some(element) = facts.program.names.element(ty).and_then(|element| Element::of(facts.program, element))
        else {
            continue;
        };
        let (mut block, source, pos) = (homes[call.index()], body[call].args[0], body[call].pos);
        let mut emit = |body: &mut Body, op: Op, array: Option<Value>, number: i64, stored: Option<Value>| {
            let args: Vec<Value> =
                array.into_iter().chain([body.constant(Kind::Narrow, number)]).chain(stored).collect();
            let kind = op.result_kind(facts.program).unwrap_or(Kind::Void);
            let inst = Inst::new(op, &args, kind, pos);
            if !body[block].guards(call) {
                return body.insert(block, body.index_in(block, call), inst);
            }
            let (value, rest) = body.insert_guarded(block, inst);
            block = rest;
            value
        };
        let loads: Vec<Value> = (from..from + count)
            .rev()
            .map(|index| emit(body, Op::ArrayGet(element), Some(source), index, None))
            .collect();
        let (array, first) = to.unwrap_or_else(|length| (emit(body, Op::NewArray(ty), None, length, None), 0));
        (first..first + count)
            .rev()
            .zip(loads)
            .for_each(|(index, value)| _ = emit(body, Op::ArrayPut(element), Some(array), index, Some(value)));
        if to.is_ok() {
            body.remove(call)
        } else {
            body.replace(call, array)
        }
        rewrites += 1;
    }
    rewrites
}
