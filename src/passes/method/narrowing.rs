//! Whether an int needs narrowing before it can stand for a boolean, byte, char or short.

use crate::analysis::values::Fact;
use crate::ir::types::declared_type;
use crate::ir::{BinaryOp, Body, Element, Op, UnaryOp, Value};
use crate::program::Program;

/// The conversion that a store of this sort implies, where there is an instruction for it.
pub fn conversion(element: Element) -> Option<UnaryOp> {
    match element {
        Element::Byte => Some(UnaryOp::IntToByte),
        Element::Char => Some(UnaryOp::IntToChar),
        Element::Short => Some(UnaryOp::IntToShort),
        _ => None,
    }
}

/// Whether the value is of the sort already, also in the eyes of the verifier.
pub fn fits(program: &Program, body: &Body, value: Value, element: Element) -> bool {
    fits_within(program, body, value, element, 3)
}

fn fits_within(program: &Program, body: &Body, value: Value, element: Element, depth: u32) -> bool {
    let value = body.resolve(value);
    let all_fit = || {
        depth > 0
            && body[value].args.len() <= 8
            && body[value].args.iter().all(|&arg| arg == value || fits_within(program, body, arg, element, depth - 1))
    };
    match body[value].op {
        _ if matches!(element, Element::Narrow | Element::Wide | Element::Ref) => true,
        Op::Const(bits) => Fact::Range(bits, bits).is_within(Fact::any_element(program, element)),
        Op::Unary(op) => conversion(element) == Some(op),
        Op::ArrayGet(loaded) => loaded == element,
        Op::InstanceOf(_) => true,
        Op::Phi => all_fit(),
        Op::Binary(BinaryOp::And | BinaryOp::Or | BinaryOp::Xor, _) => element == Element::Boolean && all_fit(),
        _ => declared_type(program, body, value).is_some_and(|ty| Element::of(program, ty) == Some(element)),
    }
}
