//! Lifts bytecode to SSA: blocks first, then each instruction, then phis on demand, then kinds.

mod blocks;
mod kinds;
mod translate;

use rustc_hash::FxHashMap;

use super::{BlockId, Body, Inst, Kind, Op, PosId, Value};
use crate::dex::{Code, Malformed};
use crate::program::{MethodId, Program};

/// The most blocks times registers: 1 GB of zero pages, nearly all untouched.
const MAX_REGISTER_SLOTS: usize = 1 << 28;

/// A register that holds nothing usable: it was never written, or is half of a wide pair.
const UNDEFINED: Value = Value(1);
/// In the table of registers: the block has not written or read this one.
const UNSEEN: u32 = 0;

/// Fails only for code that ART's verifier rejects too.
pub fn lift(program: &Program, method: MethodId, code: &Code) -> Result<Body, Malformed> {
    let mut body = Body::new(method);
    body.lines = code.lines;
    body.insts.reserve(code.insns.len() + usize::from(code.ins) + 8);
    for _ in 0..=UNDEFINED.0 {
        body.add(Inst::new(Op::Removed, &[], Kind::Void, PosId::default()));
    }
    let spans = blocks::build(&mut body, code)?;
    let registers = usize::from(code.registers);
    if body.blocks.len() * registers > MAX_REGISTER_SLOTS {
        return Err(Malformed("a method has too many blocks and registers"));
    }
    let order = if body.blocks.len() == 1 { vec![BlockId::ENTRY] } else { body.topological_order() };
    blocks::link(&mut body, &order);
    let slots = vec![UNSEEN; body.blocks.len() * registers];
    let mut lifter =
        Lifter { program, code, body, registers, slots, phis: Vec::new(), constants: FxHashMap::default() };
    lifter.receive_arguments()?;
    for &block in &order {
        lifter.translate(block, spans[block.index()].clone())?;
    }
    lifter.fill_phis();
    let mut body = lifter.body;
    kinds::settle(program, &mut body)?;
    body.tidy();
    Ok(body)
}

struct Lifter<'a> {
    program: &'a Program,
    code: &'a Code,
    body: Body,
    registers: usize,
    /// What each register holds at the end of each block, or so far in the current one.
    slots: Vec<u32>,
    /// Phis that lack their arguments, with their block and register.
    phis: Vec<(Value, BlockId, usize)>,
    constants: FxHashMap<(Kind, i64), Value>,
}

const BAD_REGISTER: Malformed = Malformed("a register is out of range");

impl Lifter<'_> {
    fn receive_arguments(&mut self) -> Result<(), Malformed> {
        let mut register = u32::from(self.code.registers.checked_sub(self.code.ins).ok_or(BAD_REGISTER)?);
        for (n, ty) in self.program.argument_types(self.body.method).enumerate() {
            let kind = Kind::of(self.program, ty);
            let param = self.body.push(BlockId::ENTRY, Inst::new(Op::Param(n as u32), &[], kind, PosId::default()));
            self.write(BlockId::ENTRY, register, param, kind)?;
            register += kind.width();
        }
        if register == u32::from(self.code.registers) {
            Ok(())
        } else {
            Err(Malformed("the arguments do not match the proto"))
        }
    }

    fn write(&mut self, block: BlockId, register: u32, value: Value, kind: Kind) -> Result<(), Malformed> {
        let slots = &mut self.slots[block.index() * self.registers..][..self.registers];
        let register = register as usize;
        match slots.get_mut(register..register + kind.width() as usize).ok_or(BAD_REGISTER)? {
            [low, high] => (*low, *high) = (value.0, UNDEFINED.0),
            slot => slot.fill(value.0),
        }
        Ok(())
    }

    fn read(&mut self, block: BlockId, register: u32) -> Result<Value, Malformed> {
        if register as usize >= self.registers { Err(BAD_REGISTER) } else { Ok(self.look_up(block, register as usize)) }
    }

    /// Climbs through only predecessors, which are translated already, and makes a phi at the first join.
    fn look_up(&mut self, start: BlockId, register: usize) -> Value {
        let registers = self.registers;
        let slot = |block: BlockId| block.index() * registers + register;
        let mut top = start;
        let value = loop {
            match (self.slots[slot(top)], &self.body[top].preds[..]) {
                (UNSEEN, []) => break UNDEFINED,
                (UNSEEN, &[only]) => top = only,
                (UNSEEN, _) => {
                    let phi = self.body.add(Inst::new(Op::Phi, &[], Kind::Void, PosId::default()));
                    self.phis.push((phi, top, register));
                    break phi;
                }
                (value, _) => break Value(value),
            }
        };
        let mut block = start;
        self.slots[slot(top)] = value.0;
        while block != top {
            self.slots[slot(block)] = value.0;
            block = self.body[block].preds[0];
        }
        value
    }

    fn fill_phis(&mut self) {
        let mut next = 0;
        while let Some(&(phi, block, register)) = self.phis.get(next) {
            let count = self.body[block].preds.len();
            self.body[phi].args = (0..count).map(|n| self.look_up(self.body[block].preds[n], register)).collect();
            next += 1;
        }
        self.phis.sort_unstable_by_key(|&(_, block, register)| (block, register));
        for phis in self.phis.chunk_by(|a, b| a.1 == b.1) {
            self.body[phis[0].1].insts.splice(..0, phis.iter().map(|phi| phi.0));
        }
    }

    fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        *self.constants.entry((kind, bits)).or_insert_with(|| self.body.constant(kind, bits))
    }
}
