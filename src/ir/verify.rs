//! Checks the invariants of a tidy body, recomputing all that it needs.

use super::{BlockId, Body, Call, Dominators, Kind, Op, Value};
use crate::program::Program;

macro_rules! ensure {
    ($condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!($($message)*));
        }
    };
}

pub fn verify(program: &Program, body: &Body) -> Result<(), String> {
    ensure!(body[BlockId::ENTRY].preds.is_empty(), "the entry has predecessors");
    let mut preds = vec![Vec::new(); body.blocks.len()];
    for block in body.block_ids() {
        shape(body, block).map_err(|fault| format!("b{}: {fault}", block.0))?;
        body[block].edges().for_each(|to| preds[to.index()].push(block));
    }
    for (block, mut preds) in body.block_ids().zip(preds) {
        preds.dedup();
        ensure!(body[block].preds[..] == preds, "b{}: its predecessors are not {preds:?}", block.0);
        ensure!(
            block == BlockId::ENTRY || preds.first().is_some_and(|&pred| pred < block),
            "b{} is out of order",
            block.0
        );
        let is_handler = body.is_handler(block);
        ensure!(
            !is_handler || preds.iter().all(|&pred| !body[pred].succs.contains(&block)),
            "b{} is a handler and a target",
            block.0
        );
        let caught = body[block].insts.iter().position(|&value| body[value].op == Op::Caught);
        ensure!(
            caught.is_none_or(|at| is_handler && at == body.phis(block).count()),
            "b{}: `caught` is misplaced",
            block.0
        );
    }
    arguments(program, body)?;
    initialisation(program, body)
}

fn shape(body: &Body, block: BlockId) -> Result<(), String> {
    let insts = &body[block].insts;
    let phis = body.phis(block).count();
    ensure!(!insts.is_empty(), "it is empty");
    for (n, &value) in insts.iter().enumerate() {
        let op = body[value].op;
        ensure!(!matches!(op, Op::Alias | Op::Removed | Op::Const(_)), "it holds {op:?}");
        ensure!(op.is_terminator() == (n + 1 == insts.len()) && (op == Op::Phi) == (n < phis), "{op:?} is misplaced");
        ensure!(!matches!(op, Op::Param(_)) || block == BlockId::ENTRY, "it holds a parameter");
        ensure!(op != Op::Phi || body[value].args.len() == body[block].preds.len(), "a phi does not match the edges");
    }
    let last = body[body[block].terminator()].op;
    let successors = match last {
        Op::Goto => 1,
        Op::If(_) => 2,
        Op::Switch(keys) => body.keys(keys).len() + 1,
        _ => 0,
    };
    ensure!(body[block].succs.len() == successors, "{last:?} has the wrong number of successors");
    if let Some(guard) = &body[block].guard {
        let at = insts.len().checked_sub(if last == Op::Goto { 2 } else { 1 });
        ensure!(
            at.is_some_and(|at| insts[at] == guard.inst) && body[guard.inst].op.can_be_guarded(),
            "its guard is misplaced"
        );
        ensure!(guard.catches.iter().rev().skip(1).all(|catch| catch.ty.is_some()), "a catch-all is not last");
    }
    Ok(())
}

fn arguments(program: &Program, body: &Body) -> Result<(), String> {
    let (dominators, homes) = (Dominators::new(body), body.homes());
    let returns = program.proto_of(body.method).returns;
    // Tidying numbers values in order, so within a block the order of values is that of instructions.
    let available = |value: Value, block: BlockId, user: Option<Value>| {
        let home = homes[value.index()];
        match body[value].op {
            Op::Const(_) => true,
            _ if home == block => user.is_none_or(|user| value < user),
            _ if body[home].guards(value) => dominators.edge_dominates(body, (home, body[home].succs[0]), block),
            _ => dominators.dominates(home, block),
        }
    };
    for (value, inst) in body.iter() {
        let (block, op) = (homes[value.index()], inst.op);
        ensure!(op.result_kind(program).is_none_or(|kind| kind == inst.kind), "{op:?} has the wrong kind");
        if let Some((receiver, proto)) = op.signature(program) {
            ensure!(
                inst.args.len() == usize::from(receiver.is_some()) + proto.parameters.len(),
                "{op:?} lacks arguments"
            );
        }
        ensure!(op != Op::Return || inst.args.is_empty() == (returns == program.known.void), "a return does not match");
        for (n, &arg) in inst.args.iter().enumerate() {
            let like = if op == Op::Phi { inst.kind } else { body[inst.args[0]].kind };
            let kind = op.argument_kind(program, n, returns).unwrap_or(like);
            ensure!(
                body[arg].kind == kind && kind != Kind::Void,
                "argument {n} of {op:?} in b{} is not {kind:?}",
                block.0
            );
            let is_available = if op == Op::Phi {
                let pred = body[block].preds[n];
                let is_thrown_past = body[pred].guards(arg) && !body[pred].succs.contains(&block);
                !is_thrown_past && available(arg, pred, None)
            } else {
                available(arg, block, Some(value))
            };
            ensure!(is_available, "argument {n} of {op:?} in b{} is not defined on every path", block.0);
        }
    }
    Ok(())
}

/// No object is used before its constructor has run, and a constructor returns only after calling another.
fn initialisation(program: &Program, body: &Body) -> Result<(), String> {
    let this = body
        .param(0)
        .filter(|_| program.is_constructor(body.method) && program[body.method].owner != program.known.object);
    let mut raw_on_entry: Vec<Vec<Value>> = vec![Vec::new(); body.blocks.len()];
    raw_on_entry[0].extend(this);
    for block in body.block_ids() {
        let mut raw = std::mem::take(&mut raw_on_entry[block.index()]);
        let mut flow = |raw: &[Value], to: BlockId| {
            let known = &mut raw_on_entry[to.index()];
            known.extend(raw.iter().filter(|value| !known.contains(value)).collect::<Vec<_>>());
        };
        for &value in &body[block].insts {
            if body[block].guards(value) {
                body[block].catches().iter().for_each(|catch| flow(&raw, catch.handler));
            }
            let inst = &body[value];
            let constructs = matches!(inst.op, Op::Invoke(Call::Direct, method) if program.is_constructor(method.def));
            let allowed = match inst.op {
                Op::Phi | Op::If(_) | Op::MonitorEnter | Op::MonitorExit => inst.args.len(),
                Op::Put(_) | Op::Get(_) => usize::from(Some(inst.args[0]) == this),
                _ => usize::from(constructs),
            };
            let early = inst.args[allowed..].iter().any(|arg| raw.contains(arg));
            ensure!(!early, "{:?} in b{} uses an uninitialised object", inst.op, block.0);
            ensure!(
                inst.op != Op::Return || this.is_none_or(|this| !raw.contains(&this)),
                "the constructor calls no other"
            );
            if constructs {
                raw.retain(|&object| object != inst.args[0]);
            }
            raw.extend(matches!(inst.op, Op::New(_)).then_some(value));
        }
        body[block].succs.iter().for_each(|&to| flow(&raw, to));
    }
    Ok(())
}
