//! What an instruction still owes once its work is not wanted: a null check, or the initialisation of a class.

use crate::analysis::facts::Facts;
use crate::ir::{Body, Op, Value};

#[derive(Clone, Copy, PartialEq)]
pub enum Debt {
    Nothing,
    /// This operation, on the same receiver if it takes one.
    Instead(Op),
}

/// `has_receiver` says that the first argument is not null. `None` if only the instruction itself can pay the debt.
pub fn debt(facts: Facts, body: &Body, value: Value, has_receiver: bool) -> Option<Debt> {
    let (op, context) = (body[value].op, facts.program[body.method].owner);
    match facts.owed_initialisation(context, op) {
        Some(class) => facts.initialiser_of(context, class).map(Debt::Instead),
        None if op.dereferences() && !has_receiver => Some(Debt::Instead(Op::NullCheck)),
        None => Some(Debt::Nothing),
    }
}

/// Turns an instruction whose result is unused into its debt.
pub fn pay(facts: Facts, body: &mut Body, value: Value, debt: Debt) {
    let Debt::Instead(op) = debt else { return body.remove(value) };
    let inst = &mut body[value];
    inst.args.truncate(usize::from(op == Op::NullCheck));
    (inst.op, inst.kind) = (op, op.result_kind(facts.program).expect("a debt is an ordinary operation"));
}
