//! A method's bytecode in symbolic form: symbols for indices, instruction numbers for offsets.

use super::opcodes::{self, Format};
use super::{Item, MethodRef, ProtoId, TypeId};

/// The line of an instruction that no line table covers.
pub const NO_LINE: u32 = u32::MAX;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Code {
    pub registers: u16,
    /// How many of the last registers hold the arguments.
    pub ins: u16,
    pub insns: Vec<Insn>,
    /// In order, and disjoint.
    pub tries: Vec<Try>,
    pub lines: Lines,
}

/// What the `line` of each instruction means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Lines {
    /// It comes from a line table.
    #[default]
    Table,
    /// It is the instruction's offset in the input plus a constant, from a table that R8 shares among methods.
    SharedPcs,
    /// It is the instruction's offset in the input, which had no table. API 26 and later report that as the line.
    Absent,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Insn {
    /// For `goto`, `const-string` and switches, any form: the encoder picks the shortest that fits.
    pub opcode: u8,
    pub regs: Regs,
    pub operand: Operand,
    pub line: u32,
}

/// The registers of an instruction in the order that the format lists them. A range stores only its first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Regs {
    pub list: [u16; 5],
    pub count: u8,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    None,
    Literal(i64),
    /// The number of an instruction.
    Target(u32),
    /// Keys, ascending, with their targets.
    Cases(Box<[(i32, u32)]>),
    Array(Box<ArrayData>),
    Item(Item),
    Polymorphic(MethodRef, ProtoId),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ArrayData {
    pub width: u16,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Try {
    /// Instruction numbers.
    pub range: std::ops::Range<u32>,
    /// A catch-all, which has no type, can only come last.
    pub handlers: std::sync::Arc<[(Option<TypeId>, u32)]>,
}

impl Regs {
    pub fn of(regs: &[u16]) -> Self {
        let mut list = [0; 5];
        list[..regs.len()].copy_from_slice(regs);
        Self { list, count: regs.len() as u8 }
    }

    pub fn range(first: u16, count: u8) -> Self {
        Self { list: [first, 0, 0, 0, 0], count }
    }
}

impl Insn {
    pub fn new(opcode: u8, regs: &[u16], operand: Operand) -> Self {
        Self { opcode, regs: Regs::of(regs), operand, line: NO_LINE }
    }

    pub fn format(&self) -> Format {
        opcodes::info(self.opcode).format
    }

    pub fn throws(&self) -> bool {
        opcodes::info(self.opcode).throws
    }

    /// The `n`th register, in a list or a range.
    pub fn reg(&self, n: usize) -> u32 {
        if self.format().is_range() { u32::from(self.regs.list[0]) + n as u32 } else { self.regs.list[n].into() }
    }

    /// The registers that are stored: all of a list, and the first of a range.
    pub fn regs_mut(&mut self) -> &mut [u16] {
        let stored = if self.format().is_range() { 1 } else { self.regs.count.into() };
        &mut self.regs.list[..stored]
    }

    pub fn for_each_target(&self, mut visit: impl FnMut(u32)) {
        match &self.operand {
            Operand::Target(target) => visit(*target),
            Operand::Cases(cases) => cases.iter().for_each(|case| visit(case.1)),
            _ => {}
        }
    }

    pub fn map_targets(&mut self, mut map: impl FnMut(u32) -> u32) {
        match &mut self.operand {
            Operand::Target(target) => *target = map(*target),
            Operand::Cases(cases) => cases.iter_mut().for_each(|case| case.1 = map(case.1)),
            _ => {}
        }
    }
}

impl ArrayData {
    pub fn count(&self) -> usize {
        self.bytes.len() / usize::from(self.width)
    }
}

impl Code {
    pub fn for_each_item(&self, visit: &mut impl FnMut(Item)) {
        for insn in &self.insns {
            match insn.operand {
                Operand::Item(item) => visit(item),
                Operand::Polymorphic(method, proto) => {
                    visit(Item::Method(method));
                    visit(Item::Proto(proto));
                }
                _ => {}
            }
        }
        for (ty, _) in self.tries.iter().flat_map(|block| block.handlers.iter()) {
            ty.map(Item::Type).into_iter().for_each(&mut *visit);
        }
    }

    /// Rebuilds the instruction list, keeping targets and tries right. `edit` appends what stands for each
    /// instruction, with its targets as they were; a branch to the instruction lands on the first of those.
    pub fn splice(&mut self, mut edit: impl FnMut(usize, Insn, &mut Vec<Insn>)) {
        let old = std::mem::take(&mut self.insns);
        let mut moved = Vec::with_capacity(old.len() + 1);
        self.insns.reserve(old.len());
        for (index, insn) in old.into_iter().enumerate() {
            moved.push(self.insns.len() as u32);
            edit(index, insn, &mut self.insns);
        }
        moved.push(self.insns.len() as u32);
        let moved = |index: u32| moved[index as usize];
        self.insns.iter_mut().for_each(|insn| insn.map_targets(moved));
        for block in &mut self.tries {
            block.range = moved(block.range.start)..moved(block.range.end);
            block.handlers = block.handlers.iter().map(|&(ty, target)| (ty, moved(target))).collect();
        }
        self.tries.retain(|block| !block.range.is_empty());
    }
}
