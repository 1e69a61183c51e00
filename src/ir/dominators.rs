//! The dominator tree of a tidy body.

use super::{BlockId, Body};

pub struct Dominators {
    /// The entry is its own.
    parents: Vec<BlockId>,
    /// The preorder numbers of each block and of those that it dominates.
    spans: Vec<(u32, u32)>,
}

impl Dominators {
    /// Cooper, Harvey and Kennedy's iteration, which the order of blocks lets settle at once in reducible code.
    pub fn new(body: &Body) -> Self {
        let count = body.blocks.len();
        let mut tree = Self { parents: vec![BlockId::ENTRY; count], spans: vec![(0, 1); count] };
        let has_loops = body.block_ids().any(|block| body[block].preds.iter().any(|&pred| pred >= block));
        for round in 0.. {
            let mut changed = false;
            for block in body.block_ids().skip(1) {
                // Latest first, so that the many predecessors of a handler cost one walk up the tree in all.
                let preds = body[block].preds.iter().rev().copied().filter(|&pred| round > 0 || pred < block);
                let parent = preds.reduce(|a, b| tree.walk_to_common(a, b)).unwrap_or(BlockId::ENTRY);
                changed |= std::mem::replace(&mut tree.parents[block.index()], parent) != parent;
            }
            if !has_loops || round > 0 && !changed {
                break;
            }
        }
        for block in (1..count).rev() {
            tree.spans[tree.parents[block].index()].1 += tree.spans[block].1;
        }
        let mut next = vec![1; count];
        for block in 1..count {
            let (parent, size) = (tree.parents[block].index(), tree.spans[block].1);
            tree.spans[block] = (next[parent], next[parent] + size);
            next[block] = next[parent] + 1;
            next[parent] += size;
        }
        tree
    }

    fn walk_to_common(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            if a > b { a = self.parent(a) } else { b = self.parent(b) }
        }
        a
    }

    pub fn parent(&self, block: BlockId) -> BlockId {
        self.parents[block.index()]
    }

    /// A block dominates itself.
    #[inline]
    pub fn dominates(&self, above: BlockId, below: BlockId) -> bool {
        let (start, end) = self.spans[above.index()];
        (start..end).contains(&self.spans[below.index()].0)
    }

    /// The lowest block that dominates both. Costs the distance from `a` up to it.
    pub fn common(&self, mut a: BlockId, b: BlockId) -> BlockId {
        while !self.dominates(a, b) {
            a = self.parent(a);
        }
        a
    }

    /// Every block, each followed at once by those that it dominates.
    pub fn preorder(&self) -> Vec<BlockId> {
        let mut order = vec![BlockId::ENTRY; self.spans.len()];
        self.spans.iter().enumerate().for_each(|(block, span)| order[span.0 as usize] = BlockId::new(block));
        order
    }

    /// Whether every path to `below` has taken the edge from `from` to `to`, which are different blocks.
    pub fn edge_dominates(&self, body: &Body, (from, to): (BlockId, BlockId), below: BlockId) -> bool {
        self.dominates(to, below) && body[to].preds.iter().all(|&pred| pred == from || self.dominates(to, pred))
    }
}
