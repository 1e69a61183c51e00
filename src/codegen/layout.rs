//! Orders blocks so that the most edges fall through, and flattens them into [`Code`].

use std::sync::Arc;

use super::machine::{Exit, Function, Label, Step};
use crate::dex::Code;
use crate::dex::code::{Insn, Operand, Try};
use crate::dex::opcodes as op;

/// Runs of blocks that fall into each other.
struct Chains {
    next: Vec<Option<Label>>,
    is_follower: Vec<bool>,
    /// For the first and last block of a chain, the block at its other end.
    other_end: Vec<Label>,
}

impl Chains {
    fn link(&mut self, from: Label, to: Label) {
        let (first, last) = (self.other_end[from as usize], self.other_end[to as usize]);
        if self.next[from as usize].is_none() && !self.is_follower[to as usize] && first != to {
            (self.next[from as usize], self.is_follower[to as usize]) = (Some(to), true);
            (self.other_end[first as usize], self.other_end[last as usize]) = (last, first);
        }
    }
}

fn order(function: &Function) -> Vec<Label> {
    let (count, degrees) = (function.blocks.len(), function.in_degrees());
    let block = |label: Label| &function.blocks[label as usize];
    let mut labels: Vec<Label> = (0..count as Label).filter(|&label| degrees[label as usize] > 0).collect();
    labels.sort_by_key(|&label| block(label).rank);
    // The successors that each block can fall into, the earlier first.
    let choices = |label: Label| match block(label).exit {
        Exit::Stop => [None, None],
        Exit::If([a, b]) if block(a).rank < block(b).rank => [Some(a), Some(b)],
        Exit::If([a, b]) => [Some(b), Some(a)],
        ref exit => [exit.labels().last().copied(), None],
    };
    let mut suitors = vec![0; count];
    labels.iter().flat_map(|&label| choices(label)).flatten().for_each(|to| suitors[to as usize] += 1);

    let mut chains =
        Chains { next: vec![None; count], is_follower: vec![false; count], other_end: (0..count as Label).collect() };
    chains.is_follower[0] = true;
    // An edge that is the only hope of its target or of its source takes nothing from a better choice.
    for &label in &labels {
        choices(label)
            .into_iter()
            .flatten()
            .filter(|&to| suitors[to as usize] == 1)
            .for_each(|to| chains.link(label, to));
    }
    for (has_choice, is_forward) in [(false, true), (true, true), (false, false), (true, false)] {
        for &label in labels.iter().rev().filter(|&&label| choices(label)[1].is_some() == has_choice) {
            let wanted =
                choices(label).into_iter().flatten().filter(|&to| (block(to).rank >= block(label).rank) == is_forward);
            wanted.for_each(|to| chains.link(label, to));
        }
    }
    let firsts = labels.iter().copied().filter(|&label| label == 0 || !chains.is_follower[label as usize]);
    firsts.flat_map(|first| std::iter::successors(Some(first), |&label| chains.next[label as usize])).collect()
}

pub fn lay_out(mut function: Function) -> Code {
    let order = if function.blocks.len() == 1 { vec![0] } else { order(&function) };
    // A jump to a lone return becomes that return.
    let lone_return = |steps: &[Step]| match steps {
        [only] if (op::RETURN_VOID..=op::RETURN_OBJECT).contains(&only.insn.opcode) => Some(only.insn.clone()),
        _ => None,
    };
    let returns: Vec<Option<Insn>> = function.blocks.iter().map(|block| lone_return(&block.steps)).collect();
    let mut insns: Vec<Insn> = Vec::with_capacity(function.blocks.iter().map(|block| block.steps.len() + 1).sum());
    let mut starts = vec![0; function.blocks.len()];
    // Runs of instructions in which all that throw have one list of handlers, and the list of the last that threw.
    let mut covered: Vec<(std::ops::Range<u32>, u32)> = Vec::new();
    let mut open = None;
    for (n, &label) in order.iter().enumerate() {
        let block = std::mem::take(&mut function.blocks[label as usize]);
        starts[label as usize] = insns.len() as u32;
        for Step { insn, handlers, .. } in block.steps {
            let at = insns.len() as u32;
            if insn.throws() {
                match (std::mem::replace(&mut open, handlers) == handlers, handlers, covered.last_mut()) {
                    (true, Some(_), Some(last)) => last.0.end = at + 1,
                    (_, Some(list), _) => covered.push((at..at + 1, list)),
                    _ => {}
                }
            }
            insns.push(insn);
        }
        let next = order.get(n + 1).copied();
        let otherwise = match (block.exit, insns.last_mut()) {
            (Exit::Goto(to), _) => Some(to),
            (Exit::If([mut taken, mut otherwise]), Some(branch)) => {
                if Some(taken) == next || Some(otherwise) != next && returns[taken as usize].is_some() {
                    (taken, otherwise, branch.opcode) = (otherwise, taken, op::inverted(branch.opcode));
                }
                branch.operand = Operand::Target(taken);
                Some(otherwise)
            }
            (Exit::Switch(keys, labels), Some(switch)) => {
                switch.operand = Operand::Cases(keys.into_iter().zip(labels.iter().copied()).collect());
                labels.last().copied()
            }
            _ => None,
        };
        let jump = |to: Label| returns[to as usize].clone().unwrap_or(Insn::new(op::GOTO, &[], Operand::Target(to)));
        insns.extend(otherwise.filter(|&to| Some(to) != next).map(jump));
    }
    insns.iter_mut().for_each(|insn| insn.map_targets(|label| starts[label as usize]));
    let resolve = |list: &Vec<(_, Label)>| list.iter().map(|&(ty, label)| (ty, starts[label as usize])).collect();
    let lists: Vec<Arc<[_]>> = function.handlers.iter().map(resolve).collect();
    let tries =
        covered.into_iter().map(|(range, list)| Try { range, handlers: lists[list as usize].clone() }).collect();
    Code { registers: function.frame as u16, ins: function.ins as u16, insns, tries, ..Code::default() }
}
