//! Gives phis their kinds, tells null from zero, and checks that each use gets the kind that it needs.

use smallvec::SmallVec;

use crate::dex::Malformed;
use crate::ir::{Body, Kind, Op, Value};
use crate::program::Program;

const CONFLICT: Malformed = Malformed("a register is undefined or of the wrong kind");

pub(super) fn settle(program: &Program, body: &mut Body) -> Result<(), Malformed> {
    if body.blocks.len() > 1 {
        body.remove_trivial_phis();
        // A `move` may copy a register that holds nothing usable, so long as the copy is never used.
        body.remove_unneeded(|body, value| body[value].op != Op::Phi);
        infer_phi_kinds(body);
    }
    let returns = program.proto_of(body.method).returns;
    let mut null = None;
    for value in (0..body.insts.len()).map(Value::new) {
        let op = body[value].op;
        if op == Op::Alias {
            continue;
        }
        body.resolve_args(value);
        for n in 0..body[value].args.len() {
            let inst = &body[value];
            let kind = op.argument_kind(program, n, returns).unwrap_or_else(|| match op {
                Op::Phi => inst.kind,
                _ if inst.args.iter().any(|&arg| body[arg].kind == Kind::Ref) => Kind::Ref,
                _ => Kind::Narrow,
            });
            let arg = inst.args[n];
            if kind == Kind::Ref && is_zero(body, arg) {
                body[value].args[n] = *null.get_or_insert_with(|| body.constant(Kind::Ref, 0));
            } else if body[arg].kind != kind || kind == Kind::Void {
                return Err(CONFLICT);
            }
        }
    }
    Ok(())
}

fn is_zero(body: &Body, value: Value) -> bool {
    body[value].op == Op::Const(0) && body[value].kind == Kind::Narrow
}

fn infer_phi_kinds(body: &mut Body) {
    let mut open: SmallVec<Value, 16> = body.block_ids().flat_map(|block| body.phis(block)).collect();
    loop {
        let before = open.len();
        open.retain(|&phi| {
            body.resolve_args(phi);
            let telling = body[phi].args.iter().filter(|&&arg| !is_zero(body, arg)).map(|&arg| body[arg].kind);
            body[phi].kind = telling.max().unwrap_or(Kind::Void);
            body[phi].kind == Kind::Void
        });
        if open.len() == before {
            break;
        }
        open.reverse();
    }
    // What is left merges only zeros, or registers that hold nothing, which the caller refuses.
    if open.iter().flat_map(|&phi| &body[phi].args).all(|&arg| body[arg].op == Op::Phi || is_zero(body, arg)) {
        for phi in open {
            body[phi].kind = Kind::Narrow;
            body.replace_with_constant(phi, 0);
        }
    }
}
