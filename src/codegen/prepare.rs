//! Last rewrites of a body, into the shapes that bytecode can say shortest and that verifiers accept.

use super::devices::Devices;
use super::{Refusal, arrays, casts, locks, switches};
use crate::ir::types::{RefType, Types};
use crate::ir::{BinaryOp, Body, Call, Kind, Num, Op, UnaryOp, Value};
use crate::program::{Program, TypeId};

/// Leaves the body tidy, and returns its types.
pub fn prepare(program: &Program, devices: Devices, body: &mut Body) -> Result<Types, Refusal> {
    if locks::remove_reentry(body) | arrays::fill_at_creation(program, body) {
        body.tidy();
    }
    let mut changed = false;
    let mut types = casts::repair_types(program, body)?;
    let (count, returns) = (body.insts.len(), program.proto_of(body.method).returns);
    let in_loop = body.loop_blocks();
    // Backwards, so that what is added to a block or split off it has been seen already.
    for block in body.block_ids().rev() {
        for at in (0..body[block].insts.len()).rev() {
            let value = body[block].insts[at];
            match body[value].op {
                Op::Binary(op, num) => put_constant_last(body, value, op, num),
                Op::If(cond) if body.as_const(body[value].args[0]).is_some() => {
                    body[value].args.swap(0, 1);
                    body[value].op = Op::If(cond.swapped());
                }
                Op::Unary(op @ (UnaryOp::NotInt | UnaryOp::NotLong)) if !devices.allows_not() => {
                    let (num, operand) = (op.signature().0, body[value].args[0]);
                    let ones = body.constant(num.kind(), -1);
                    body.rewrite(value, Op::Binary(BinaryOp::Xor, num), &[operand, ones]);
                }
                // Code that no pass has touched has the casts that it needs.
                Op::Return if body.edited && devices.rejects_absent_class_as(program, returns) => {
                    casts::cast_absent_result(program, body, &types, block)
                }
                Op::Switch(_) => changed |= switches::shrink(body, block, in_loop[block.index()]),
                Op::InstanceOf(ty) if is_never_instance(program, types.of(body[value].args[0]), ty, body) => {
                    body.replace_with_constant(value, 0);
                    changed = true;
                }
                Op::Invoke(Call::Interface, method)
                    if program[method.def].owner == program.known.object
                        && devices.fails_object_methods_on_interfaces() =>
                {
                    body[value].op = Op::Invoke(Call::Virtual, program.method_ref(method.def));
                }
                Op::FilledArray(ty) if devices.miscompiles_filled_array(program, ty, &body[value].args, &types) => {
                    arrays::fill_by_stores(body, block, at, ty);
                    changed = true;
                }
                _ => {}
            }
        }
    }
    if changed || body.insts.len() != count {
        body.tidy();
        types = Types::new(program, body);
    }
    Ok(types)
}

/// Literal forms take their constant last, and have no subtraction.
fn put_constant_last(body: &mut Body, value: Value, op: BinaryOp, num: Num) {
    let (a, b) = (body[value].args[0], body[value].args[1]);
    match (body.as_const(a), body.as_const(b)) {
        (Some(_), None) if op.commutes(num) => body[value].args.swap(0, 1),
        (_, Some(bits @ -0x7fff..=0x8000)) if (op, num) == (BinaryOp::Sub, Num::Int) => {
            let negated = body.constant(Kind::Narrow, -bits);
            body.rewrite(value, Op::Binary(BinaryOp::Add, num), &[a, negated]);
        }
        _ => {}
    }
}

/// The verifier gives the operand of `instance-of` the tested type, even when no value of its own type has that.
fn is_never_instance(program: &Program, operand: RefType, tested: TypeId, body: &Body) -> bool {
    let resolves = program.always_loads(tested) && program.can_access_type(program[body.method].owner, tested);
    let is_class = |ty| program.is_complete(ty) && program.class(ty).is_some_and(|class| !class.access.is_interface());
    let unrelated =
        |ty| is_class(ty) && is_class(tested) && !program.is_subtype(ty, tested) && !program.is_subtype(tested, ty);
    operand == RefType::Null || resolves && operand.class().is_some_and(unrelated)
}
