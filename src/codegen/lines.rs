//! Line tables for output that has no mapping, where a stack trace must stay useful as it is.

use super::Lowered;
use crate::dex::code::{Lines, NO_LINE};
use crate::dex::{Code, LineTable};
use crate::ir::Position;
use crate::program::{MethodId, Program};

impl Lowered {
    /// The input's bytecode, unchanged.
    pub fn copy(method: MethodId, mut code: Code) -> Self {
        let mut positions = Vec::new();
        for insn in code.insns.iter_mut().filter(|insn| insn.throws()) {
            positions.push(Position { line: insn.line, method, caller: None });
            insn.line = positions.len() as u32 - 1;
        }
        Self { code, positions }
    }

    /// The offset and position of each instruction that can throw.
    pub fn throwing(&self, offsets: &[u32]) -> impl Iterator<Item = (u32, Position)> + Clone {
        let throwing = self.code.insns.iter().zip(offsets).filter(|(insn, _)| insn.throws());
        throwing.map(|(insn, &offset)| (offset, self.positions[insn.line as usize]))
    }
}

/// Every instruction reports the line that it did in the input. Code from another file reports the line of its call.
pub fn input_lines(program: &Program, method: MethodId, lowered: &Lowered, offsets: &[u32]) -> LineTable {
    let file = |method: MethodId| program.class(program[method].owner).map(|class| class.source_file);
    let is_absent = lowered.code.lines == Lines::Absent && !program.has_mapped_offsets(method, Lines::Absent);
    let line = |mut position: Position| {
        while let Some(caller) =
            position.caller.filter(|_| file(position.method) != file(method) || position.line == NO_LINE)
        {
            position = lowered.positions[caller.index()];
        }
        if is_absent && position.caller.is_none() { NO_LINE } else { position.line }
    };
    let entries =
        lowered.throwing(offsets).map(|(offset, position)| (offset, line(position))).filter(|entry| entry.1 != NO_LINE);
    let counts_from = |first_line: u32| entries.clone().all(|(offset, line)| line == offset + first_line);
    match (lowered.code.lines, entries.clone().last()) {
        (_, None) => LineTable::None,
        (Lines::Absent, _) if counts_from(0) => LineTable::None,
        (Lines::SharedPcs, Some((last_pc, line @ 0..))) if line >= last_pc && counts_from(line - last_pc) => {
            LineTable::Pcs { first_line: line - last_pc, last_pc }
        }
        _ => {
            let mut entries: Vec<_> = entries.collect();
            entries.dedup_by_key(|entry| entry.1);
            // Methods that differ only in how they open then share a table.
            entries[0].0 = 0;
            LineTable::Entries(entries)
        }
    }
}
