//! Finds where one object has escaped, and the edge of that region.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::allocation::{Allocation, Usage};
use super::survey::Survey;
use crate::ir::{BlockId, Body, Op, Value};
use crate::passes::method::queries::edges_bringing;

/// The most blocks that an object may live through, and the most uses that it may have.
pub const MAX_EXTENT: usize = 400;

/// Where the object is built.
#[derive(Clone, Copy)]
pub enum Site {
    Before(Value),
    OnEdge(BlockId, BlockId),
}

/// Which blocks the object is live in, and where it has escaped.
pub struct Region<'a> {
    body: &'a Body,
    /// Where it is built, and then the blocks that it is live into.
    blocks: IndexSet<BlockId, FxBuildHasher>,
    /// The edges on which it flows into a phi.
    phi_edges: FxHashSet<(BlockId, BlockId)>,
    /// The blocks that need the real object from their start.
    escaped_into: FxHashSet<BlockId>,
    first_escapes: FxHashMap<BlockId, Value>,
}

impl<'a> Region<'a> {
    /// `None` if it is too large, or some use does not come after the constructor.
    pub fn new(survey: &Survey, body: &'a Body, allocation: Allocation, uses: &[(Value, Usage)]) -> Option<Self> {
        let mut region = Self {
            body,
            blocks: IndexSet::from_iter([survey.home(allocation.built)]),
            phi_edges: FxHashSet::default(),
            escaped_into: FxHashSet::default(),
            first_escapes: FxHashMap::default(),
        };
        for &(user, usage) in uses {
            let home = survey.home(user);
            if body[user].op == Op::Phi {
                for pred in edges_bringing(body, home, user, allocation.object) {
                    region.blocks.insert(pred);
                    region.phi_edges.insert((pred, home));
                }
                continue;
            }
            region.blocks.insert(home);
            if usage == Usage::Escape {
                region.escape_at(home, user);
            }
        }
        let mut next = 1;
        while let Some(&block) = region.blocks.get_index(next) {
            region.blocks.extend(body[block].preds.iter().copied());
            next += 1;
            if next > MAX_EXTENT || block == BlockId::ENTRY {
                return None;
            }
        }
        region.settle(allocation.built);
        Some(region)
    }

    /// Where the object must be built, and whether some path leaves the region without it and without throwing.
    pub fn sites(&self) -> (Vec<Site>, bool) {
        let (body, mut sites, mut has_way_out) = (self.body, Vec::new(), false);
        let ends_in = |block: BlockId, op: Op| body[body[block].terminator()].op == op;
        for &block in self.blocks.iter().filter(|block| !self.escaped_into.contains(block)) {
            if let Some(&first) = self.first_escapes.get(&block) {
                sites.push(Site::Before(first));
                continue;
            }
            has_way_out |= ends_in(block, Op::Return);
            for to in body[block].succs.iter().copied().collect::<IndexSet<_, FxBuildHasher>>() {
                if self.needs_object(block, to) {
                    sites.push(Site::OnEdge(block, to));
                } else {
                    has_way_out |= !self.is_live_into(to) && !ends_in(to, Op::Throw);
                }
            }
        }
        (sites, has_way_out)
    }

    fn is_live_into(&self, block: BlockId) -> bool {
        self.blocks.get_index_of(&block).is_some_and(|index| index > 0)
    }

    pub fn has_escaped_at(&self, block: BlockId, inst: Value) -> bool {
        self.escaped_into.contains(&block) || self.first_escapes.get(&block).is_some_and(|&first| first <= inst)
    }

    fn needs_object(&self, from: BlockId, to: BlockId) -> bool {
        self.escaped_into.contains(&to) || self.phi_edges.contains(&(from, to))
    }

    fn escape_at(&mut self, block: BlockId, inst: Value) {
        let first = self.first_escapes.entry(block).or_insert(inst);
        *first = inst.min(*first);
    }

    /// Spreads escapes forwards. Nothing can run on the edge to a handler, so an object that is needed there escapes
    /// at the instruction that throws.
    fn settle(&mut self, built: Value) {
        let mut order: Vec<BlockId> = self.blocks.iter().copied().collect();
        order.sort_unstable();
        loop {
            let before = (self.escaped_into.len(), self.first_escapes.clone());
            for &block in &order {
                let body = self.body;
                let guarded = body[block].guard.as_ref().map(|guard| guard.inst).filter(|&inst| inst != built);
                let thrown = guarded
                    .into_iter()
                    .flat_map(|inst| body[block].catches().iter().map(move |catch| (inst, catch.handler, true)));
                for (from, to, is_thrown) in
                    body[block].succs.iter().map(|&to| (body[block].terminator(), to, false)).chain(thrown)
                {
                    if self.is_live_into(to)
                        && (self.has_escaped_at(block, from) || self.phi_edges.contains(&(block, to)))
                    {
                        self.escaped_into.insert(to);
                    }
                    if is_thrown && self.needs_object(block, to) {
                        self.escape_at(block, from);
                    }
                }
            }
            if before.0 == self.escaped_into.len() && before.1 == self.first_escapes {
                return;
            }
        }
    }
}
