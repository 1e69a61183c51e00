//! Cuts bytecode into blocks and draws the edges between them.

use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::dex::code::{Insn, Operand};
use crate::dex::opcodes as op;
use crate::dex::{Code, Malformed};
use crate::ir::{BlockId, Body, Catch, Guard, Value};

/// Gives the body its empty blocks, and returns the instructions of each. A block that falls off the end of
/// the code gets no successor.
pub(super) fn build(body: &mut Body, code: &Code) -> Result<Vec<Range<usize>>, Malformed> {
    let insns = &code.insns;
    if insns.is_empty() {
        return Err(Malformed("a method has no instructions"));
    }
    // Whether each instruction is reached other than from the one before.
    let mut is_target = vec![false; insns.len() + 1];
    insns.iter().for_each(|insn| insn.for_each_target(|target| is_target[target as usize] = true));
    let mut try_of = vec![None; if code.tries.is_empty() { 0 } else { insns.len() }];
    for block in &code.tries {
        block.handlers.iter().for_each(|handler| is_target[handler.1 as usize] = true);
        let covered = block.range.start as usize..block.range.end as usize;
        covered.filter(|&n| insns[n].throws()).for_each(|n| try_of[n] = Some(block));
    }
    let guarded = |n: usize| try_of.get(n).copied().flatten();
    let ends_block = |n: usize| {
        let branches = matches!(insns[n].operand, Operand::Target(_) | Operand::Cases(_));
        branches || !op::continues(insns[n].opcode) || guarded(n).is_some() || is_target[n + 1] || n + 1 == insns.len()
    };

    let mut spans = Vec::from([0..0; 1]);
    let mut block_at = vec![BlockId::ENTRY; insns.len()];
    let mut start = 0;
    for n in (0..insns.len()).filter(|&n| ends_block(n)) {
        if start > 0 || is_target[0] {
            block_at[start] = body.add_block(start as u32);
            spans.push(0..0);
        }
        spans[block_at[start].index()] = start..n + 1;
        start = n + 1;
    }
    if is_target[0] {
        body[BlockId::ENTRY].succs = SmallVec::from([block_at[0]]);
    }

    // An empty block before the one at `to`.
    let mut pad = |body: &mut Body, to: usize| {
        let pad = body.add_block(to as u32);
        body[pad].succs = SmallVec::from([block_at[to]]);
        spans.push(to..to);
        pad
    };
    let mut landings = FxHashMap::default();
    let mut start = 0;
    for n in (0..insns.len()).filter(|&n| ends_block(n)) {
        let block = block_at[std::mem::replace(&mut start, n + 1)];
        insns[n].for_each_target(|target| body[block].succs.push(block_at[target as usize]));
        if op::continues(insns[n].opcode) && n + 1 < insns.len() {
            // The result of a guarded instruction is written in a block that only it leads to.
            let next = if guarded(n).is_some() && is_target[n + 1] { pad(body, n + 1) } else { block_at[n + 1] };
            body[block].succs.push(next);
        }
        if let Some(covering) = guarded(n) {
            let catch = |&(ty, target): &(_, u32)| {
                let target = target as usize;
                let handler = match insns[target].opcode {
                    op::MOVE_EXCEPTION => block_at[target],
                    _ => *landings.entry(target).or_insert_with(|| pad(body, target)),
                };
                Catch { ty, handler }
            };
            let catches = covering.handlers.iter().map(catch).collect();
            body[block].guard = Some(Box::new(Guard { inst: Value::default(), catches }));
        }
    }
    let opens_with = |block: &BlockId| insns[spans[block.index()].clone()].first().map(|insn: &Insn| insn.opcode);
    let entered = body.blocks.iter().flat_map(|block| &block.succs).chain([&BlockId::ENTRY]);
    let is_reachable_wrongly = entered.filter_map(opens_with).any(|opcode| opcode == op::MOVE_EXCEPTION);
    if is_reachable_wrongly && falls_into_handler(body, |block| opens_with(&block) == Some(op::MOVE_EXCEPTION)) {
        return Err(Malformed("move-exception is reached without an exception"));
    }
    Ok(spans)
}

/// Dead code may do so, such as the `nop` that pads a payload.
fn falls_into_handler(body: &Body, is_handler: impl Fn(BlockId) -> bool) -> bool {
    is_handler(BlockId::ENTRY)
        || body.topological_order().iter().any(|&block| body[block].succs.iter().any(|&to| is_handler(to)))
}

/// Records the edges from the reachable blocks, given in `order`, at their targets.
pub(super) fn link(body: &mut Body, order: &[BlockId]) {
    for &block in order {
        for to in body[block].edges().collect::<SmallVec<_, 4>>() {
            if body[to].preds.last() != Some(&block) {
                body[to].preds.push(block);
            }
        }
    }
}
