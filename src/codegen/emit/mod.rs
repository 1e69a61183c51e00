//! Emits the instructions of each block and edge, once values have registers.

mod instructions;
mod moves;

use rustc_hash::FxHashMap;

use super::registers::assign::{Assignment, NONE};
use super::registers::coalesce::{Var, Webs};
use super::registers::liveness::Liveness;
use super::registers::pieces::Piece;
use crate::dex::code::{Insn, Operand};
use crate::ir::types::Types;
use crate::ir::{BlockId, Op, Value};
use crate::program::Program;
use moves::{Move, Source};

#[derive(Clone)]
pub struct Emission {
    pub insn: Insn,
    /// The instruction that it carries out. Moves and constants have none.
    pub origin: Option<Value>,
    /// Whether it would still verify if other types flowed into it, as they do when tails are merged.
    pub is_mergeable: bool,
}

pub struct Emitted {
    pub frame: u32,
    pub ins: u32,
    /// Where each of the method's arguments arrives.
    pub param_registers: Vec<u32>,
    /// Without their jumps. Branches name no targets yet.
    pub blocks: Vec<Vec<Emission>>,
    /// What runs on an edge, for the edges that need anything.
    pub edges: FxHashMap<(BlockId, BlockId), Vec<Emission>>,
}

impl Emitted {
    pub fn units(&self) -> u32 {
        let all = self.blocks.iter().chain(self.edges.values()).flatten();
        all.map(|emission| emission.insn.format().units()).sum::<u32>() + self.edges.len() as u32 / 2
    }
}

struct Emitter<'a> {
    program: &'a Program,
    live: &'a Liveness<'a>,
    webs: &'a Webs,
    types: &'a Types,
    assignment: &'a Assignment,
    /// The register of the piece that an instruction reads or writes for a value.
    stand_ins: FxHashMap<(Value, Value), u32>,
    out: Vec<Emission>,
}

/// `None` if a cycle of moves finds no spare register.
pub fn emit(
    program: &Program,
    live: &Liveness,
    webs: &Webs,
    types: &Types,
    assignment: &Assignment,
) -> Option<Emitted> {
    let body = live.body;
    let mut emitter =
        Emitter { program, live, webs, types, assignment, stand_ins: FxHashMap::default(), out: Vec::new() };
    // A value may have been split in one round and found a low register in the next.
    let is_needed =
        |piece: &&Piece| emitter.home(piece.value.index()).saturating_add(body[piece.value].kind.width()) > piece.limit;
    let mut pieces: Vec<&Piece> = assignment.pieces.iter().filter(is_needed).collect();
    for piece in &pieces {
        let users = piece.uses.iter().map(|each| each.inst).chain(piece.is_result().then_some(piece.value));
        emitter.stand_ins.extend(users.map(|user| ((user, piece.value), piece.register)));
    }
    pieces.retain(|piece| !piece.is_result());
    pieces.sort_by_key(|piece| piece.place);
    let (mut copies, mut pieces) = (webs.copies.iter().peekable(), pieces.into_iter().peekable());

    let param_registers = live.param_offsets.iter().map(|offset| assignment.frame - live.ins + offset).collect();
    let mut emitted = Emitted {
        frame: assignment.frame,
        ins: live.ins,
        param_registers,
        blocks: Vec::new(),
        edges: FxHashMap::default(),
    };
    for block in body.block_ids() {
        emitter.out.reserve(body[block].insts.len() + 4);
        if live.is_handler(block) {
            emitter.open_handler(block)?;
        }
        for &value in &body[block].insts {
            while let Some(copy) = copies.next_if(|copy| copy.before == value) {
                emitter.copy(emitter.home(copy.to), copy.from);
            }
            while let Some(piece) = pieces.next_if(|piece| piece.place == value) {
                emitter.copy(piece.register, piece.value);
            }
            if !matches!(body[value].op, Op::Phi | Op::Param(_) | Op::Caught | Op::Goto) {
                emitter.instruction(value);
            }
        }
        emitted.blocks.push(std::mem::take(&mut emitter.out));
        let has_moves = !live.is_handler(block) && body.phis(block).next().is_some();
        for (n, &pred) in body[block].preds.iter().enumerate().filter(|_| has_moves) {
            emitter.edge(pred, block, n)?;
            if !emitter.out.is_empty() {
                emitted.edges.insert((pred, block), std::mem::take(&mut emitter.out));
            }
        }
    }
    Some(emitted)
}

impl Emitter<'_> {
    fn home(&self, var: Var) -> u32 {
        self.assignment.registers[self.webs.root(var)]
    }

    /// The register in which `inst` reads `value`, or writes it.
    fn register(&self, inst: Value, value: Value) -> u32 {
        let value = self.live.canonical(value);
        self.stand_ins.get(&(inst, value)).copied().unwrap_or_else(|| self.home(value.index()))
    }

    fn push(&mut self, opcode: u8, registers: &[u32], operand: Operand) {
        let mut insn = Insn::new(opcode, &[], operand);
        registers.iter().zip(&mut insn.regs.list).for_each(|(&register, slot)| *slot = register as u16);
        insn.regs.count = registers.len() as u8;
        self.out.push(Emission { insn, origin: None, is_mergeable: true });
    }

    fn moving(&self, to: u32, value: Value) -> Move {
        let from =
            self.live.body.as_const(value).map_or_else(|| Source::Register(self.home(value.index())), Source::Constant);
        Move { to, from, kind: self.live.body[value].kind }
    }

    /// Does nothing for a constant that has no register of its own.
    fn copy(&mut self, to: u32, value: Value) {
        if to != NONE {
            self.single_move(self.moving(to, value));
        }
    }

    fn open_handler(&mut self, block: BlockId) -> Option<()> {
        let body = self.live.body;
        let caught = body[block].insts[body.phis(block).count()];
        if body[caught].op == Op::Caught && self.home(caught.index()) != NONE {
            self.instruction(caught);
        }
        let arrival = |phi: Value| Source::Register(self.home(self.webs.arrivals[&phi]));
        let moves =
            body.phis(block).map(|phi| Move { to: self.home(phi.index()), from: arrival(phi), kind: body[phi].kind });
        let start = self.live.start_of(block);
        self.parallel_move(moves.collect(), &[(start, start + 2)])
    }

    fn edge(&mut self, pred: BlockId, block: BlockId, n: usize) -> Option<()> {
        let (body, leaving) = (self.live.body, self.live.edge(pred, block));
        let moves = body.phis(block).filter_map(|phi| {
            let arg = body[phi].args[n];
            let is_there =
                self.webs.provides(phi.index(), self.live.canonical(arg), leaving.inst, body.as_const(arg).is_some());
            (!is_there).then(|| self.moving(self.home(phi.index()), arg))
        });
        let start = self.live.start_of(block);
        self.parallel_move(moves.collect(), &[(leaving.end - 1, leaving.end), (start, start + 1)])
    }
}
