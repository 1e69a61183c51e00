//! Blocks of real instructions, between register allocation and layout.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::emit::{Emission, Emitted};
use crate::dex::code::Insn;
use crate::ir::{Body, Op};
use crate::program::TypeId;

pub type Label = u32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Step {
    pub insn: Insn,
    /// An index into the function's `handlers`.
    pub handlers: Option<u32>,
    pub is_mergeable: bool,
}

#[derive(Clone, Default)]
pub enum Exit {
    /// The last step returns or throws, or the block is gone.
    #[default]
    Stop,
    Goto(Label),
    /// The last step is an `if`. The first label is taken if it holds.
    If([Label; 2]),
    /// The last step is a switch. The last label is the default.
    Switch(Vec<i32>, Vec<Label>),
}

#[derive(Clone, Default)]
pub struct Block {
    pub steps: Vec<Step>,
    pub exit: Exit,
    /// Layout keeps to this order where nothing else decides.
    pub rank: u32,
}

pub struct Function {
    pub frame: u32,
    pub ins: u32,
    /// The first is the entry.
    pub blocks: Vec<Block>,
    pub handlers: Vec<Vec<(Option<TypeId>, Label)>>,
}

impl Exit {
    pub fn labels(&self) -> &[Label] {
        match self {
            Self::Stop => &[],
            Self::Goto(label) => std::slice::from_ref(label),
            Self::If(labels) => labels,
            Self::Switch(_, labels) => labels,
        }
    }

    fn labels_mut(&mut self) -> &mut [Label] {
        match self {
            Self::Stop => &mut [],
            Self::Goto(label) => std::slice::from_mut(label),
            Self::If(labels) => labels,
            Self::Switch(_, labels) => labels,
        }
    }
}

impl Function {
    pub fn new(body: &Body, Emitted { frame, ins, blocks: emitted, mut edges, .. }: Emitted) -> Self {
        let mut handlers = IndexSet::<Vec<_>, FxBuildHasher>::default();
        // Lines that are alike count as one, so that their instructions can merge.
        let mut firsts = FxHashMap::default();
        let mut steps = |emissions: Vec<Emission>, guard: Option<&crate::ir::Guard>| -> Vec<Step> {
            let step = |Emission { mut insn, origin, is_mergeable }| {
                let guard = guard.filter(|guard| Some(guard.inst) == origin);
                let catches =
                    guard.map(|guard| guard.catches.iter().map(|catch| (catch.ty, catch.handler.0)).collect());
                if body.blocks.len() > 1 && insn.throws() {
                    insn.line = *firsts.entry(body.positions[insn.line as usize]).or_insert(insn.line);
                }
                Step { insn, handlers: catches.map(|catches| handlers.insert_full(catches).0 as u32), is_mergeable }
            };
            emissions.into_iter().map(step).collect()
        };
        let (mut blocks, mut on_edges) = (Vec::with_capacity(emitted.len()), Vec::new());
        for (id, emissions) in body.block_ids().zip(emitted) {
            let block = &body[id];
            let mut detours = FxHashMap::default();
            let mut label = |to: &crate::ir::BlockId| {
                if let Some(moves) = edges.remove(&(id, *to)) {
                    detours.insert(*to, (body.blocks.len() + on_edges.len()) as Label);
                    on_edges.push(Block { steps: steps(moves, None), exit: Exit::Goto(to.0), rank: id.0 });
                }
                detours.get(to).copied().unwrap_or(to.0)
            };
            let exit = match body[block.terminator()].op {
                Op::Goto => Exit::Goto(label(&block.succs[0])),
                Op::If(_) => Exit::If([label(&block.succs[0]), label(&block.succs[1])]),
                Op::Switch(keys) => Exit::Switch(body.keys(keys).to_vec(), block.succs.iter().map(label).collect()),
                _ => Exit::Stop,
            };
            blocks.push(Block { steps: steps(emissions, block.guard.as_deref()), exit, rank: id.0 });
        }
        blocks.append(&mut on_edges);
        Self { frame, ins, blocks, handlers: handlers.into_iter().collect() }
    }

    /// How many edges lead to each block. The entry and handlers count two more; unreachable blocks have none.
    pub fn in_degrees(&self) -> Vec<u32> {
        let mut degrees = vec![0; self.blocks.len()];
        let mut pending = vec![0];
        degrees[0] = 2;
        while let Some(label) = pending.pop() {
            let block = &self.blocks[label as usize];
            let handlers =
                block.steps.iter().filter_map(|step| step.handlers).flat_map(|list| &self.handlers[list as usize]);
            for (to, weight) in
                block.exit.labels().iter().map(|&to| (to, 1)).chain(handlers.map(|handler| (handler.1, 2)))
            {
                pending.extend((degrees[to as usize] == 0).then_some(to));
                degrees[to as usize] += weight;
            }
        }
        degrees
    }

    /// Sends edges past empty blocks, empties unreachable ones, and appends each block to its only predecessor.
    pub fn simplify(&mut self) {
        if self.blocks.len() == 1 {
            return;
        }
        let mut targets: Vec<Label> = (0..self.blocks.len() as Label).collect();
        let find = |targets: &mut [Label], mut label: Label| {
            while targets[label as usize] != label {
                targets[label as usize] = targets[targets[label as usize] as usize];
                label = targets[label as usize];
            }
            label
        };
        for (label, block) in self.blocks.iter().enumerate().skip(1) {
            if let (&Exit::Goto(to), []) = (&block.exit, &block.steps[..]) {
                targets[label] = find(&mut targets, to);
            }
        }
        let exits = self.blocks.iter_mut().flat_map(|block| block.exit.labels_mut());
        exits
            .chain(self.handlers.iter_mut().flatten().map(|handler| &mut handler.1))
            .for_each(|to| *to = find(&mut targets, *to));
        for block in &mut self.blocks {
            if let Exit::If([a, b]) = block.exit
                && a == b
            {
                block.steps.pop();
                block.exit = Exit::Goto(a);
            }
        }
        let degrees = self.in_degrees();
        self.blocks
            .iter_mut()
            .zip(&degrees)
            .filter(|(_, degree)| **degree == 0)
            .for_each(|(block, _)| *block = Block::default());
        for label in 0..self.blocks.len() {
            while let Exit::Goto(next) = self.blocks[label].exit
                && degrees[next as usize] == 1
            {
                let Block { mut steps, exit, .. } = std::mem::take(&mut self.blocks[next as usize]);
                self.blocks[label].steps.append(&mut steps);
                self.blocks[label].exit = exit;
            }
        }
    }
}
