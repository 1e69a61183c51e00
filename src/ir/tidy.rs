//! Restores a body's invariants after edits, and drops what they left behind: unreachable blocks, stale
//! edges and guards, trivial phis, needless jumps, and instructions that were removed or replaced.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Block, BlockId, Body, Inst, Kind, Op, PosId, Value};

/// Threading an empty block searches its target's predecessors, so larger joins are left alone.
const MAX_THREADED_JOIN: usize = 64;
const NONE: u32 = u32::MAX;

impl Body {
    /// Renumbers blocks and values.
    pub fn tidy(&mut self) {
        self.drop_stale_guards();
        if self.blocks.len() > 1 {
            self.order_blocks();
            self.remove_trivial_phis();
            self.drop_gone_instructions();
            while self.bypass_empty_blocks() | self.merge_blocks() {
                self.order_blocks();
                if !self.remove_trivial_phis() {
                    break;
                }
                self.drop_gone_instructions();
            }
        }
        self.compact_values();
    }

    fn drop_stale_guards(&mut self) {
        for block in &mut self.blocks {
            let insts = &block.insts;
            block.guard.take_if(|guard| {
                guard.catches.is_empty()
                    || !self.insts[guard.inst.index()].op.can_be_guarded()
                    || !insts.iter().rev().any(|&inst| inst == guard.inst)
            });
        }
    }

    fn drop_gone_instructions(&mut self) {
        for block in &mut self.blocks {
            block.insts.retain(|value| !matches!(self.insts[value.index()].op, Op::Alias | Op::Removed));
        }
    }

    /// The reachable blocks, each after all its predecessors but those that close a loop, and otherwise by rank.
    pub(super) fn topological_order(&self) -> Vec<BlockId> {
        let count = self.blocks.len();
        // In a depth-first search, exactly the edges that close a loop lead to a block that finishes no sooner.
        let (mut finish, mut finished) = (vec![NONE; count], 0);
        let mut seen = vec![false; count];
        let mut stack = vec![(BlockId::ENTRY, self[BlockId::ENTRY].edges())];
        seen[0] = true;
        while let Some((block, edges)) = stack.last_mut() {
            match edges.find(|to| !seen[to.index()]) {
                Some(to) => {
                    seen[to.index()] = true;
                    stack.push((to, self[to].edges()));
                }
                None => {
                    finish[block.index()] = finished;
                    finished += 1;
                    stack.pop();
                }
            }
        }
        let finish = &finish;
        let forward = |from: BlockId| self[from].edges().filter(move |to| finish[to.index()] < finish[from.index()]);
        let mut waiting = vec![0u32; count];
        self.block_ids().filter(|block| seen[block.index()]).flat_map(forward).for_each(|to| waiting[to.index()] += 1);
        let mut ready = BinaryHeap::from([Reverse((0, BlockId::ENTRY))]);
        let mut order = Vec::with_capacity(finished as usize);
        while let Some(Reverse((_, block))) = ready.pop() {
            order.push(block);
            for to in forward(block) {
                waiting[to.index()] -= 1;
                ready.extend((waiting[to.index()] == 0).then_some(Reverse((self[to].rank, to))));
            }
        }
        order
    }

    /// Renumbers the reachable blocks, and makes `preds` the sorted list of true predecessors.
    fn order_blocks(&mut self) {
        let order = self.topological_order();
        let mut numbers = vec![NONE; self.blocks.len()];
        order.iter().enumerate().for_each(|(number, block)| numbers[block.index()] = number as u32);
        let mut old = std::mem::take(&mut self.blocks);
        self.blocks = order.iter().map(|block| std::mem::take(&mut old[block.index()])).collect();
        let mut preds = vec![SmallVec::<BlockId, 4>::new(); order.len()];
        for (number, block) in self.blocks.iter_mut().enumerate() {
            block.rank = number as u32;
            for to in block.edges_mut() {
                *to = BlockId(numbers[to.index()]);
                let preds = &mut preds[to.index()];
                preds.extend((preds.last() != Some(&BlockId::new(number))).then_some(BlockId::new(number)));
            }
        }
        let mut argument_from = vec![0; order.len()];
        for (block, preds) in self.block_ids().zip(preds) {
            let old_preds = std::mem::replace(&mut self[block].preds, preds);
            let phis: SmallVec<Value, 8> = self.phis(block).collect();
            let renumbered = old_preds.iter().map(|pred| numbers[pred.index()]);
            if phis.is_empty() || renumbered.clone().eq(self[block].preds.iter().map(|pred| pred.0)) {
                continue;
            }
            renumbered
                .enumerate()
                .filter(|entry| entry.1 != NONE)
                .for_each(|(n, pred)| argument_from[pred as usize] = n);
            for phi in phis {
                self[phi].args =
                    self[block].preds.iter().map(|pred| self[phi].args[argument_from[pred.index()]]).collect();
            }
        }
    }

    /// Replaces each phi that has one argument besides itself.
    pub(super) fn remove_trivial_phis(&mut self) -> bool {
        let mut phis: Vec<Value> = self.block_ids().flat_map(|block| self.phis(block)).collect();
        let total = phis.len();
        loop {
            let before = phis.len();
            phis.retain(|&phi| {
                self.resolve_args(phi);
                let mut others = self[phi].args.iter().copied().filter(|&arg| arg != phi);
                let only = others.next().filter(|&first| others.all(|other| self.same(first, other)));
                only.inspect(|&only| self.replace(phi, only)).is_none()
            });
            if phis.len() == before {
                return before < total;
            }
            // Alternating the direction settles nested loops in a few rounds.
            phis.reverse();
        }
    }

    /// Sends edges past blocks that only jump, and turns a branch with one target into a jump.
    fn bypass_empty_blocks(&mut self) -> bool {
        let mut changed = false;
        let mut bypassed = FxHashMap::default();
        for block in self.block_ids().skip(1).rev() {
            let Block { insts, succs, .. } = &self[block];
            if insts.len() != 1 || self[insts[0]].op != Op::Goto || self.is_handler(block) {
                continue;
            }
            let target = bypassed.get(&succs[0]).copied().unwrap_or(succs[0]);
            if target == block {
                continue;
            }
            if self.phis(target).next().is_none() {
                // A jump back could lead into a cycle of empty blocks.
                if target > block || self[target].insts.len() > 1 {
                    bypassed.insert(block, target);
                }
            } else if target == succs[0] && self[target].preds.len() <= MAX_THREADED_JOIN {
                changed |= self.thread_into_join(block, target);
            }
        }
        changed |= !bypassed.is_empty();
        for block in self.block_ids() {
            for n in 0..if bypassed.is_empty() { 0 } else { self[block].succs.len() } {
                if let Some(&target) = bypassed.get(&self[block].succs[n]) {
                    self[block].succs[n] = target;
                    self[target].preds.push(block);
                }
            }
            if let [first, rest @ ..] = &self[block].succs[..]
                && !rest.is_empty()
                && rest.iter().all(|succ| succ == first)
            {
                self.jump(block, *first);
                changed = true;
            }
        }
        if changed {
            self.order_blocks();
        }
        changed
    }

    fn thread_into_join(&mut self, block: BlockId, join: BlockId) -> bool {
        let mut changed = false;
        for pred in self[block].preds.clone() {
            if self[pred].succs.len() > MAX_THREADED_JOIN || !self[pred].succs.contains(&block) {
                continue;
            }
            // One block cannot bring a phi two values.
            if let Some(direct) = self[join].preds.iter().position(|&each| each == pred) {
                let through = self[join].pred_index(block);
                if !self.phis(join).all(|phi| self.same(self[phi].args[direct], self[phi].args[through])) {
                    continue;
                }
            } else {
                self.add_pred_like(join, pred, block);
            }
            self[pred].succs.iter_mut().filter(|succ| **succ == block).for_each(|succ| *succ = join);
            changed = true;
        }
        changed
    }

    /// Appends each block to its only predecessor, if that just jumps to it.
    fn merge_blocks(&mut self) -> bool {
        let mut changed = false;
        let mut moved = FxHashSet::default();
        for block in self.block_ids() {
            while let ([next], None) = (&self[block].succs[..], &self[block].guard)
                && let next = *next
                && self[next].preds.len() == 1
                && next != block
                && self[self[block].terminator()].op == Op::Goto
            {
                for phi in self.phis(next).collect::<SmallVec<Value, 4>>() {
                    self.replace(phi, self[phi].args[0]);
                }
                let Block { mut insts, succs, guard, .. } = std::mem::take(&mut self[next]);
                let merged = &mut self[block];
                merged.insts.pop();
                merged.insts.append(&mut insts);
                (merged.succs, merged.guard) = (succs, guard);
                moved.insert((next, block));
                changed = true;
            }
        }
        if changed {
            let moved: FxHashMap<_, _> = moved.into_iter().collect();
            for pred in self.blocks.iter_mut().flat_map(|block| &mut block.preds) {
                while let Some(&into) = moved.get(pred) {
                    *pred = into;
                }
            }
        }
        changed
    }

    /// Renumbers the instructions in the order of the blocks, followed by one of each constant.
    fn compact_values(&mut self) {
        self.drop_gone_instructions();
        let mut numbers = vec![NONE; self.insts.len()];
        let mut insts = Vec::with_capacity(self.blocks.iter().map(|block| block.insts.len()).sum::<usize>() + 4);
        for block in &mut self.blocks {
            for value in &mut block.insts {
                numbers[value.index()] = insts.len() as u32;
                let gone = Inst::new(Op::Removed, &[], Kind::Void, PosId::default());
                insts.push(std::mem::replace(&mut self.insts[value.index()], gone));
                *value = Value(numbers[value.index()]);
            }
            block.guard.iter_mut().for_each(|guard| guard.inst = Value(numbers[guard.inst.index()]));
        }
        let mut constants = FxHashMap::default();
        for user in 0..insts.len() {
            for n in 0..insts[user].args.len() {
                let arg = self.resolve(insts[user].args[n]);
                if numbers[arg.index()] == NONE {
                    let Op::Const(bits) = self[arg].op else {
                        panic!("{:?} uses a value that is gone", insts[user].op)
                    };
                    numbers[arg.index()] = *constants.entry((self[arg].kind, bits)).or_insert_with(|| {
                        insts.push(self[arg].clone());
                        insts.len() as u32 - 1
                    });
                }
                insts[user].args[n] = Value(numbers[arg.index()]);
            }
        }
        insts.shrink_to_fit();
        self.insts = insts;
    }
}
