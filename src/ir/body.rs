//! A method's blocks and instructions, and the edits that passes make to them.

use smallvec::SmallVec;

use super::{Inst, Kind, Op};
use crate::dex::code::{ArrayData, Lines, NO_LINE};
use crate::program::{MethodId, TypeId};
use crate::{ids, index_by};

ids! {
    /// An instruction, and its result.
    Value,
    BlockId,
    /// The default is the method itself, with no line.
    PosId,
    DataId,
}

/// Where an instruction came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    /// As the input's stack traces show it, or [`NO_LINE`].
    pub line: u32,
    pub method: MethodId,
    /// The call that `method` was inlined at.
    pub caller: Option<PosId>,
}

/// An allocation that no longer happens where the input had it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Sunk {
    pub method: MethodId,
    pub line: u32,
    pub ty: TypeId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Data {
    /// A switch's keys, ascending.
    Keys(Vec<i32>),
    Array(ArrayData),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Catch {
    /// `None` catches everything, and comes last.
    pub ty: Option<TypeId>,
    pub handler: BlockId,
}

/// The handlers of one instruction. The others in its block have none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Guard {
    pub inst: Value,
    pub catches: SmallVec<Catch, 2>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub insts: Vec<Value>,
    /// A pass may remove edges without telling `preds`, but must add a new edge here, and to the phis.
    pub preds: SmallVec<BlockId, 4>,
    /// The terminator's targets, which may repeat.
    pub succs: SmallVec<BlockId, 4>,
    pub guard: Option<Box<Guard>>,
    /// Tidying orders blocks by this where it is free to, which keeps the input's layout.
    pub rank: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Body {
    pub method: MethodId,
    pub insts: Vec<Inst>,
    pub blocks: Vec<Block>,
    pub positions: Vec<Position>,
    pub data: Vec<Data>,
    /// For the report. It stands here so that a trial which is thrown away takes its entries along.
    pub sunk: Vec<Sunk>,
    /// What the lines of the input meant.
    pub lines: Lines,
    /// Whether a pass has changed it, so that the input's bytecode no longer stands for it.
    pub edited: bool,
    /// For the message of an internal error.
    pub last_pass: Option<&'static str>,
    /// Whether the method passes have yet to see it as it is.
    pub is_dirty: bool,
    /// No pass may change it.
    pub is_frozen: bool,
}

index_by!(Body, Value, insts, Inst);
index_by!(Body, BlockId, blocks, Block);
index_by!(Body, PosId, positions, Position);
index_by!(Body, DataId, data, Data);

impl BlockId {
    pub const ENTRY: Self = Self(0);
}

impl Block {
    pub fn catches(&self) -> &[Catch] {
        self.guard.as_ref().map_or(&[], |guard| &guard.catches)
    }

    /// Normal successors and then handlers, which may repeat.
    pub fn edges(&self) -> impl DoubleEndedIterator<Item = BlockId> + Clone {
        self.succs.iter().copied().chain(self.catches().iter().map(|catch| catch.handler))
    }

    pub fn edges_mut(&mut self) -> impl Iterator<Item = &mut BlockId> {
        let catches = self.guard.iter_mut().flat_map(|guard| &mut guard.catches);
        self.succs.iter_mut().chain(catches.map(|catch| &mut catch.handler))
    }

    pub fn terminator(&self) -> Value {
        *self.insts.last().expect("a block ends in a terminator")
    }

    pub fn guards(&self, inst: Value) -> bool {
        self.guard.as_ref().is_some_and(|guard| guard.inst == inst)
    }

    /// Which argument of this block's phis comes from `pred`.
    pub fn pred_index(&self, pred: BlockId) -> usize {
        let sorted = self.preds.binary_search(&pred).ok();
        sorted.or_else(|| self.preds.iter().position(|&each| each == pred)).expect("the block is a predecessor")
    }
}

impl Body {
    /// What each of its plain calls resolves to.
    pub fn callees(&self) -> impl Iterator<Item = MethodId> {
        self.insts.iter().filter_map(|inst| inst.op.callee())
    }

    /// The types that its handlers name.
    pub fn caught_types(&self) -> impl Iterator<Item = TypeId> {
        self.blocks.iter().flat_map(|block| block.catches()).filter_map(|catch| catch.ty)
    }

    /// A body whose entry block is empty.
    pub fn new(method: MethodId) -> Self {
        Self {
            method,
            insts: Vec::new(),
            blocks: vec![Block::default()],
            positions: vec![Position { line: NO_LINE, method, caller: None }],
            data: Vec::new(),
            sunk: Vec::new(),
            lines: Lines::Table,
            edited: false,
            last_pass: None,
            is_dirty: true,
            is_frozen: false,
        }
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }

    /// Every instruction that stands in a block, in the order of the blocks.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (Value, &Inst)> {
        self.blocks.iter().flat_map(|block| &block.insts).map(|&value| (value, &self[value]))
    }

    /// The block's phis, among which may be some that were replaced since the body was tidied.
    pub fn phis(&self, block: BlockId) -> impl Iterator<Item = Value> {
        let leading =
            self[block].insts.iter().take_while(|&&value| matches!(self[value].op, Op::Phi | Op::Alias | Op::Removed));
        leading.copied().filter(|&value| self[value].op == Op::Phi)
    }

    pub fn is_handler(&self, block: BlockId) -> bool {
        self[block].preds.iter().any(|&pred| self[pred].catches().iter().any(|catch| catch.handler == block))
    }

    /// The `n`th argument of the method, unless it is unused.
    pub fn param(&self, n: u32) -> Option<Value> {
        self[BlockId::ENTRY].insts.iter().copied().find(|&value| self[value].op == Op::Param(n))
    }

    pub fn keys(&self, id: DataId) -> &[i32] {
        match &self[id] {
            Data::Keys(keys) => keys,
            Data::Array(_) => unreachable!("a switch has keys"),
        }
    }

    pub fn array_data(&self, id: DataId) -> &ArrayData {
        match &self[id] {
            Data::Array(data) => data,
            Data::Keys(_) => unreachable!("an array is filled from array data"),
        }
    }

    pub fn as_const(&self, value: Value) -> Option<i64> {
        if let Op::Const(bits) = self[self.resolve(value)].op { Some(bits) } else { None }
    }

    /// Whether the two are one value, or equal constants.
    pub fn same(&self, a: Value, b: Value) -> bool {
        let (a, b) = (self.resolve(a), self.resolve(b));
        a == b || matches!(self[a].op, Op::Const(_)) && self[a].op == self[b].op && self[a].kind == self[b].kind
    }

    /// What stands for the value after any [replacements](Body::replace).
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].args[0];
        }
        value
    }

    /// The object behind any casts.
    pub fn uncast(&self, mut value: Value) -> Value {
        while matches!(self[value].op, Op::Alias | Op::Cast(_)) {
            value = self[value].args[0];
        }
        value
    }

    /// How many arguments name each value.
    pub fn use_counts(&self) -> Vec<u32> {
        let mut counts = vec![0; self.insts.len()];
        let real = self.iter().filter(|(_, inst)| inst.op != Op::Alias);
        real.flat_map(|(_, inst)| &inst.args).for_each(|&arg| counts[self.resolve(arg).index()] += 1);
        counts
    }

    /// The block of each instruction. Constants count as the entry's.
    pub fn homes(&self) -> Vec<BlockId> {
        let mut homes = vec![BlockId::ENTRY; self.insts.len()];
        for block in self.block_ids() {
            self[block].insts.iter().for_each(|value| homes[value.index()] = block);
        }
        homes
    }

    /// Makes an instruction that stands in no block yet.
    pub fn add(&mut self, inst: Inst) -> Value {
        self.insts.push(inst);
        Value::new(self.insts.len() - 1)
    }

    /// Appends an instruction to a block.
    pub fn push(&mut self, block: BlockId, inst: Inst) -> Value {
        let value = self.add(inst);
        self[block].insts.push(value);
        value
    }

    pub fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        self.add(Inst::new(Op::Const(bits), &[], kind, PosId::default()))
    }

    pub fn add_phi(&mut self, block: BlockId, kind: Kind, args: &[Value]) -> Value {
        let phi = self.add(Inst::new(Op::Phi, args, kind, PosId::default()));
        self[block].insts.insert(0, phi);
        phi
    }

    pub fn add_block(&mut self, rank: u32) -> BlockId {
        self.blocks.push(Block { rank, ..Block::default() });
        BlockId::new(self.blocks.len() - 1)
    }

    pub fn add_data(&mut self, data: Data) -> DataId {
        self.data.push(data);
        DataId::new(self.data.len() - 1)
    }

    pub fn add_position(&mut self, position: Position) -> PosId {
        if self.positions.last() != Some(&position) {
            self.positions.push(position);
        }
        PosId::new(self.positions.len() - 1)
    }

    /// Ends a block that has no terminator with a jump to one that has no phis, or whose phis the caller extends.
    pub fn push_goto(&mut self, from: BlockId, to: BlockId) {
        self.push(from, Inst::new(Op::Goto, &[], Kind::Void, PosId::default()));
        self[from].succs = SmallVec::from([to]);
        self[to].preds.push(from);
    }

    /// Removes `old`, and lets `new` stand for it.
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        debug_assert_ne!(old, new);
        self.rewrite(old, Op::Alias, &[new]);
    }

    pub fn replace_with_constant(&mut self, old: Value, bits: i64) {
        let constant = self.constant(self[old].kind, bits);
        self.replace(old, constant);
    }

    /// Lets `new` stand for the result of the block's `at`th instruction, which stays, under the name returned.
    pub fn replace_result(&mut self, block: BlockId, at: usize, new: Value) -> Value {
        let old = self[block].insts[at];
        let kept = self.add(self[old].clone());
        self[block].insts[at] = kept;
        self[block].guard.iter_mut().filter(|guard| guard.inst == old).for_each(|guard| guard.inst = kept);
        self.replace(old, new);
        kept
    }

    /// Ends the block with `throw null` in the place of its `at`th instruction, under the same handlers.
    pub fn throw_null(&mut self, block: BlockId, at: usize) {
        let (value, null) = (self[block].insts[at], self.constant(Kind::Ref, 0));
        self.rewrite(value, Op::Throw, &[null]);
        self[value].kind = Kind::Void;
        self[block].insts.truncate(at + 1);
        self[block].succs.clear();
    }

    /// Where the instruction stands in its block.
    pub fn index_in(&self, block: BlockId, value: Value) -> usize {
        self[block].insts.iter().rposition(|&each| each == value).expect("the instruction is in the block")
    }

    /// Whether some edge leads back to the block.
    pub fn is_loop_header(&self, block: BlockId) -> bool {
        self[block].preds.last().is_some_and(|&pred| pred >= block)
    }

    /// For each block, whether it lies between the header and the end of some loop.
    pub fn loop_blocks(&self) -> Vec<bool> {
        let mut end = None;
        let in_loop = |block: BlockId| {
            end = end.max(self[block].preds.last().copied());
            end >= Some(block)
        };
        self.block_ids().map(in_loop).collect()
    }

    /// Removes an instruction whose result is unused.
    pub fn remove(&mut self, value: Value) {
        self.rewrite(value, Op::Removed, &[]);
    }

    /// Changes an instruction in place, keeping its kind, position and handlers.
    pub fn rewrite(&mut self, value: Value, op: Op, args: &[Value]) {
        let inst = &mut self[value];
        (inst.op, inst.args) = (op, SmallVec::from(args));
    }

    pub fn resolve_args(&mut self, value: Value) {
        for n in 0..self[value].args.len() {
            self[value].args[n] = self.resolve(self[value].args[n]);
        }
    }

    /// Turns the block's terminator into a jump to one of its successors.
    pub fn jump(&mut self, block: BlockId, to: BlockId) {
        self.rewrite(self[block].terminator(), Op::Goto, &[]);
        self[block].succs = SmallVec::from([to]);
    }

    /// Records a new edge to `to`, whose phis get from `from` what they get from `like`.
    pub fn add_pred_like(&mut self, to: BlockId, from: BlockId, like: BlockId) {
        let phis: SmallVec<Value, 8> = self.phis(to).collect();
        if !phis.is_empty() {
            let index = self[to].pred_index(like);
            for phi in phis {
                let arg = self[phi].args[index];
                self[phi].args.push(arg);
            }
        }
        self[to].preds.push(from);
    }

    /// Tells `to` that its edge from `old` now comes from `new`.
    pub fn rename_pred(&mut self, to: BlockId, old: BlockId, new: BlockId) {
        let preds = &mut self[to].preds;
        if let Some(index) = preds.binary_search(&old).ok().or_else(|| preds.iter().rposition(|&pred| pred == old)) {
            preds[index] = new;
        }
    }

    /// Moves the block's instructions from the `at`th on, with their edges, to a new block. The old one is left
    /// without a terminator, and keeps its guard only if it keeps the guarded instruction.
    pub fn split_block(&mut self, block: BlockId, at: usize) -> BlockId {
        let tail = self.add_block(self[block].rank);
        let insts = self[block].insts.split_off(at);
        self[tail].guard =
            self[block].guard.take_if(|guard| insts.iter().rev().take(2).any(|&inst| inst == guard.inst));
        (self[tail].insts, self[tail].succs) = (insts, std::mem::take(&mut self[block].succs));
        for to in self[tail].edges().collect::<SmallVec<_, 4>>() {
            self.rename_pred(to, block, tail);
        }
        tail
    }

    /// Puts an empty block on the normal edges from `from` to `to`.
    pub fn split_edge(&mut self, from: BlockId, to: BlockId) -> BlockId {
        let middle = self.add_block(self[from].rank);
        self.push(middle, Inst::new(Op::Goto, &[], Kind::Void, PosId::default()));
        (self[middle].preds, self[middle].succs) = (SmallVec::from([from]), SmallVec::from([to]));
        self[from].succs.iter_mut().filter(|succ| **succ == to).for_each(|succ| *succ = middle);
        self.rename_pred(to, from, middle);
        middle
    }

    /// Puts an instruction that cannot throw before the block's `at`th.
    pub fn insert(&mut self, block: BlockId, at: usize, inst: Inst) -> Value {
        let value = self.add(inst);
        self[block].insts.insert(at, value);
        value
    }

    /// Puts an instruction before the guarded one of `block`, under the same handlers. Returns it, and the block
    /// that now holds the instruction that was guarded.
    pub fn insert_guarded(&mut self, block: BlockId, inst: Inst) -> (Value, BlockId) {
        let guarded = self[block].guard.as_ref().expect("the block has a guard").inst;
        let tail = self.split_block(block, self.index_in(block, guarded));
        let value = self.push(block, inst);
        self.push_goto(block, tail);
        self.guard_like(block, value, tail);
        (value, tail)
    }

    /// Gives `inst`, which only a jump follows in `block`, the handlers of the block `like`.
    pub fn guard_like(&mut self, block: BlockId, inst: Value, like: BlockId) {
        let catches: SmallVec<Catch, 2> = self[like].catches().into();
        for (n, catch) in catches.iter().enumerate() {
            if catches[..n].iter().all(|earlier| earlier.handler != catch.handler) {
                self.add_pred_like(catch.handler, block, like);
            }
        }
        self[block].guard = Some(Box::new(Guard { inst, catches }));
    }

    /// A body that only throws.
    pub fn throwing(method: MethodId) -> Self {
        let mut body = Self { edited: true, ..Self::new(method) };
        let null = body.constant(Kind::Ref, 0);
        body.push(BlockId::ENTRY, Inst::new(Op::Throw, &[null], Kind::Void, PosId::default()));
        body.tidy();
        body
    }

    /// Puts an instruction before the block's `at`th, under the handlers of that.
    pub fn insert_before(&mut self, block: BlockId, at: usize, inst: Inst) -> Value {
        if self[block].guards(self[block].insts[at]) {
            self.insert_guarded(block, inst).0
        } else {
            self.insert(block, at, inst)
        }
    }

    /// Removes each instruction that neither `is_needed` nor feeds one that is, and says how many went.
    pub fn remove_unneeded(&mut self, mut is_needed: impl FnMut(&Body, Value) -> bool) -> usize {
        let mut needed = vec![false; self.insts.len()];
        let stays = |(value, inst): &(Value, &Inst)| {
            inst.op.is_terminator() || !matches!(inst.op, Op::Alias | Op::Removed) && is_needed(self, *value)
        };
        let mut pending: Vec<Value> = self.iter().filter(stays).map(|(value, _)| value).collect();
        pending.iter().for_each(|value| needed[value.index()] = true);
        while let Some(value) = pending.pop() {
            pending.extend(self[value].args.iter().filter(|arg| !std::mem::replace(&mut needed[arg.index()], true)));
        }
        let mut removed = 0;
        for value in self.blocks.iter().flat_map(|block| &block.insts).filter(|value| !needed[value.index()]) {
            let inst = &mut self.insts[value.index()];
            removed += usize::from(!matches!(inst.op, Op::Alias | Op::Removed));
            (inst.op, inst.args) = (Op::Removed, SmallVec::new());
        }
        removed
    }
}
