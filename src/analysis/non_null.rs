//! Which uses of a reference come after something that proves it is not null: a dereference, a test or its creation.

use super::facts::Facts;
use crate::ir::{BlockId, Body, Cond, Dominators, Kind, Op, Value};

pub struct NonNull {
    /// For each instruction, a bit for each of its first arguments.
    masks: Vec<u16>,
}

/// What taking the edge proves to be non-null, if that is the only way from `from` to `to`.
fn proven_by_edge(facts: Facts, body: &Body, from: BlockId, to: BlockId) -> Option<Value> {
    let (block, branch) = (&body[from], &body[body[from].terminator()]);
    let Op::If(cond @ (Cond::Eq | Cond::Ne)) = branch.op else {
        return proven_by(facts, body, block.guard.as_ref().filter(|_| block.succs.first() == Some(&to))?.inst);
    };
    let tested = match (body.as_const(branch.args[0]), body.as_const(branch.args[1])) {
        (_, Some(0)) => branch.args[0],
        (Some(0), _) => branch.args[1],
        _ => return None,
    };
    let differs = block.succs[usize::from(cond == Cond::Eq)] == to && block.succs[0] != block.succs[1];
    match body[tested].op {
        Op::InstanceOf(_) => Some(body[tested].args[0]),
        _ => Some(tested).filter(|&tested| body[tested].kind == Kind::Ref),
    }
    .filter(|_| differs)
}

/// What the instruction proves by completing.
fn proven_by(facts: Facts, body: &Body, value: Value) -> Option<Value> {
    let inst = &body[value];
    let checks = matches!(inst.op, Op::Invoke(call, method) if facts.is_null_check(call, method));
    (checks || inst.op.dereferences()).then(|| inst.args[0])
}

impl NonNull {
    pub fn new(facts: Facts, body: &Body) -> Self {
        const NOWHERE: BlockId = BlockId(u32::MAX);
        let dominators = Dominators::new(body);
        let mut masks = vec![0; body.insts.len()];
        // For each value, a block in and below which it is proven. A walk in preorder never returns to one it has left.
        let mut proofs = vec![NOWHERE; body.insts.len()];
        let is_static = facts.program[body.method].access.is_static();
        let is_proven = |proofs: &[BlockId], value: Value, block: BlockId| {
            let value = body.uncast(value);
            match body[value].op {
                Op::New(_) | Op::NewArray(_) | Op::FilledArray(_) | Op::String(_) | Op::Class(_) | Op::Caught => true,
                Op::Param(0) if !is_static => true,
                Op::Const(_) => false,
                _ => proofs[value.index()] != NOWHERE && dominators.dominates(proofs[value.index()], block),
            }
        };
        let prove = |proofs: &mut [BlockId], value: Option<Value>, block: BlockId| {
            if let Some(value) = value.filter(|&value| !is_proven(proofs, value, block)) {
                proofs[body.uncast(value).index()] = block;
            }
        };
        for block in dominators.preorder() {
            if let [pred] = body[block].preds[..] {
                prove(&mut proofs, proven_by_edge(facts, body, pred, block), block);
            }
            // Handlers are dominated by their instruction's block too, so only its successor learns from it.
            for &value in body[block].insts.iter().filter(|&&value| body[value].op != Op::Phi) {
                for (n, &arg) in body[value].args.iter().enumerate().take(u16::BITS as usize) {
                    masks[value.index()] |=
                        u16::from(body[arg].kind == Kind::Ref && is_proven(&proofs, arg, block)) << n;
                }
                prove(&mut proofs, proven_by(facts, body, value).filter(|_| !body[block].guards(value)), block);
            }
            for to in body[block].edges().filter(|&to| body[to].preds.len() <= u16::BITS as usize) {
                for phi in body.phis(to).filter(|&phi| body[phi].kind == Kind::Ref) {
                    let n = body[to].pred_index(block);
                    let arg = body[phi].args[n];
                    let by_edge = proven_by_edge(facts, body, block, to)
                        .is_some_and(|proven| body.uncast(proven) == body.uncast(arg));
                    masks[phi.index()] |=
                        u16::from(by_edge && body.as_const(arg).is_none() || is_proven(&proofs, arg, block)) << n;
                }
            }
        }
        Self { masks }
    }

    pub fn argument(&self, user: Value, n: usize) -> bool {
        n < u16::BITS as usize && self.masks.get(user.index()).is_some_and(|mask| mask >> n & 1 == 1)
    }
}
