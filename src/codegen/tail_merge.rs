//! Blocks that end alike and go to the same place share one copy of that ending.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::machine::{Block, Exit, Function, Label, Step};
use crate::dex::opcodes as op;

type Groups<K> = IndexMap<K, Vec<Label>, FxBuildHasher>;

/// The last instruction of a block, with the call before it if it takes a result.
fn ending(block: &Block, has_locks: bool) -> Option<&[Step]> {
    let takes_result = (op::MOVE_RESULT..=op::MOVE_RESULT_OBJECT).contains(&block.steps.last()?.insn.opcode);
    let ending = &block.steps[block.steps.len() - 1 - usize::from(takes_result)..];
    // Paths may hold different locks when they throw, and the verifier wants the same at a join.
    ending.iter().all(|step| step.is_mergeable && !(has_locks && step.insn.throws())).then_some(ending)
}

pub fn merge_tails(function: &mut Function) {
    if function.blocks.len() < 3 {
        return;
    }
    let has_locks =
        function.blocks.iter().flat_map(|block| &block.steps).any(|step| step.insn.opcode == op::MONITOR_ENTER);
    let mut by_exit = Groups::default();
    for (label, block) in (0..).zip(&function.blocks).filter(|(_, block)| !block.steps.is_empty()) {
        match block.exit {
            Exit::Stop => by_exit.entry(None).or_default().push(label),
            Exit::Goto(to) => by_exit.entry(Some(to)).or_default().push(label),
            _ => {}
        }
    }
    let mut pending: Vec<Vec<Label>> = by_exit.into_values().filter(|labels| labels.len() > 1).collect();
    let count = function.blocks.len();
    while let Some(labels) = pending.pop() {
        let mut by_ending = Groups::default();
        for label in labels {
            ending(&function.blocks[label as usize], has_locks)
                .into_iter()
                .for_each(|key| by_ending.entry(key).or_default().push(label));
        }
        let alike: Vec<_> =
            by_ending.into_iter().filter(|group| group.1.len() > 1).map(|(key, labels)| (key.len(), labels)).collect();
        for (length, labels) in alike {
            let (mut shared, label) = (Block::default(), function.blocks.len() as Label);
            for &member in &labels {
                let block = &mut function.blocks[member as usize];
                shared.steps = block.steps.split_off(block.steps.len() - length);
                shared.exit = std::mem::replace(&mut block.exit, Exit::Goto(label));
                shared.rank = shared.rank.max(block.rank);
            }
            function.blocks.push(shared);
            pending.push(labels);
        }
    }
    if function.blocks.len() > count {
        function.simplify();
    }
}
