//! Algebraic identities.
//!
//! ```text
//! v1 = add.int v0, 3
//! v2 = add.int v1, 4    =>    v2 = add.int v0, 7
//! ```
//!
//! Sound in two's complement. Floating-point arithmetic is left alone, since few identities hold for NaN and -0.0.

use super::narrowing;
use crate::analysis::facts::Facts;
use crate::analysis::values::{Fact, arithmetic};
use crate::ir::{BinaryOp, Body, Element, Kind, Num, Op, UnaryOp, Value};

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let mut rewrites = 0;
    for value in (0..body.insts.len()).map(Value::new) {
        let op = body[value].op;
        if matches!(op, Op::Binary(..) | Op::Unary(_) | Op::If(_) | Op::ArrayLength) {
            body.resolve_args(value);
        }
        let same_as = match op {
            Op::Binary(op, num) if num.is_integral() => binary(body, value, op, num, &mut rewrites),
            Op::Unary(op) => unary(facts, body, body[value].args[0], op),
            Op::ArrayLength => {
                let array = &body[body[value].args[0]];
                matches!(array.op, Op::NewArray(_)).then(|| array.args[0])
            }
            // Other passes look for a constant on the right.
            Op::If(cond) if body.as_const(body[value].args[0]).is_some() => {
                body[value].args.swap(0, 1);
                body[value].op = Op::If(cond.swapped());
                None
            }
            _ => None,
        };
        if let Some(other) = same_as {
            body.replace(value, other);
            rewrites += 1;
        }
    }
    rewrites
}

/// The value that gives the same result, if there is one. Joining two constants counts in `rewrites` instead.
fn binary(body: &mut Body, value: Value, op: BinaryOp, num: Num, rewrites: &mut usize) -> Option<Value> {
    use BinaryOp::*;
    if op.commutes(num) && body.as_const(body[value].args[0]).is_some() {
        body[value].args.swap(0, 1);
    }
    let (a, b) = (body[value].args[0], body[value].args[1]);
    let distance_mask = if num == Num::Int { 31 } else { 63 };
    match (op, body.as_const(b)) {
        (Add | Sub | Or | Xor, Some(0)) | (Mul | Div, Some(1)) | (And, Some(-1)) => Some(a),
        (Shl | Shr | Ushr, Some(distance)) if distance & distance_mask == 0 => Some(a),
        (And | Or, None) if a == b => Some(a),
        (Sub | Xor, None) if a == b => Some(body.constant(num.kind(), 0)),
        (Add | Mul | And | Or | Xor, Some(outer)) if body[a].op == body[value].op => {
            let (source, inner) = (body[a].args[0], body.as_const(body[a].args[1])?);
            let both = arithmetic::binary(op, num, Fact::Range(inner, inner), Fact::Range(outer, outer)).bits()?;
            // A larger literal, or a longer life for the operand, could cost more than this saves.
            let is_small = num == Num::Int
                && i8::try_from(both).is_ok()
                && (op != Add || both == 0 || a.0 + 1 == value.0 && body[source].op != Op::Phi);
            if is_small {
                let both = body.constant(Kind::Narrow, both);
                body[value].args = [source, both].as_slice().into();
                *rewrites += 1;
            }
            None
        }
        _ => None,
    }
}

fn unary(facts: Facts, body: &Body, operand: Value, op: UnaryOp) -> Option<Value> {
    use UnaryOp::*;
    let is_idle = |element: &Element| {
        narrowing::conversion(*element) == Some(op) && narrowing::fits(facts.program, body, operand, *element)
    };
    match (op, body[operand].op) {
        (LongToInt, Op::Unary(IntToLong)) => Some(body[operand].args[0]),
        (NegInt | NegLong | NotInt | NotLong, Op::Unary(inner)) if inner == op => Some(body[operand].args[0]),
        _ => Element::ALL.iter().any(is_idle).then_some(operand),
    }
}
