//! Removes moves and constants that write what their register holds already, as the arguments of
//! successive range calls and the phis of loops often do.

use smallvec::SmallVec;

use super::machine::Function;
use crate::dex::code::{Insn, Operand};
use crate::dex::opcodes::*;

/// The most facts that are tracked at once.
const MAX_FACTS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Constant(i64),
    SameAs(u16),
}

#[derive(Clone, Copy, PartialEq)]
struct Fact {
    register: u16,
    is_wide: bool,
    content: Content,
}

type Facts = SmallVec<Fact, 4>;

/// What the instruction makes true, if it is a move or a constant.
fn fact_of(insn: &Insn) -> Option<Fact> {
    let [register, source, ..] = insn.regs.list;
    match (insn.opcode, &insn.operand) {
        (MOVE..=MOVE_OBJECT_16, _) => Some(Fact {
            register,
            is_wide: (MOVE_WIDE..MOVE_OBJECT).contains(&insn.opcode),
            content: Content::SameAs(source),
        }),
        (CONST_4..=CONST_WIDE_HIGH16, &Operand::Literal(bits)) => {
            Some(Fact { register, is_wide: insn.opcode >= CONST_WIDE_16, content: Content::Constant(bits) })
        }
        _ => None,
    }
}

/// Whether the instruction is redundant. Otherwise `facts` become those after it.
fn step(facts: &mut Facts, insn: &Insn) -> bool {
    let fact = fact_of(insn);
    if fact.is_some_and(|fact| facts.contains(&fact)) {
        return true;
    }
    // A cast or a lock changes what the verifier knows of the register, so it counts as a write.
    let width = if matches!(insn.opcode, CHECK_CAST | MONITOR_ENTER) { 1 } else { result_width(insn.opcode) };
    let first = u32::from(insn.regs.list[0]);
    let is_hit = |register: u16, is_wide: bool| {
        width > 0 && u32::from(register) < first + width && first <= u32::from(register) + u32::from(is_wide)
    };
    let source_is_hit = |fact: &Fact| matches!(fact.content, Content::SameAs(source) if is_hit(source, fact.is_wide));
    facts.retain(|fact| !is_hit(fact.register, fact.is_wide) && !source_is_hit(fact));
    facts.extend(fact.filter(|fact| !source_is_hit(fact) && facts.len() < MAX_FACTS));
    false
}

pub fn remove_redundant_writes(function: &mut Function) {
    // What holds on entry to each block, once an edge has reached it. Nothing is known in a handler.
    let mut entries: Vec<Option<Facts>> = vec![None; function.blocks.len()];
    let starts = function.handlers.iter().flatten().map(|handler| handler.1 as usize).chain([0]);
    starts.for_each(|label| entries[label] = Some(Facts::new()));
    let mut order: Vec<usize> = (0..function.blocks.len()).collect();
    order.sort_by_key(|&label| function.blocks[label].rank);
    let mut is_due = vec![true; function.blocks.len()];
    let mut changed = function.blocks.len() > 1;
    while std::mem::take(&mut changed) {
        for &label in &order {
            let Some(mut facts) = entries[label].clone().filter(|_| std::mem::take(&mut is_due[label])) else {
                continue;
            };
            let block = &function.blocks[label];
            block.steps.iter().for_each(|each| _ = step(&mut facts, &each.insn));
            for &to in block.exit.labels() {
                let known = entries[to as usize].as_ref().map(Facts::len);
                let entry = entries[to as usize].get_or_insert_with(|| facts.clone());
                entry.retain(|fact| facts.contains(fact));
                if known != Some(entry.len()) {
                    (is_due[to as usize], changed) = (true, true);
                }
            }
        }
    }
    for (block, facts) in function.blocks.iter_mut().zip(entries) {
        let mut facts = facts.unwrap_or_default();
        block.steps.retain(|each| !step(&mut facts, &each.insn));
    }
}
