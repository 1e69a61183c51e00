//! Line tables. Names of locals and parameters are read past and never written.

use super::Malformed;
use super::bytes::{Cursor, Put};
use super::code::{Insn, Lines, NO_LINE};

const END_SEQUENCE: u8 = 0;
const ADVANCE_PC: u8 = 1;
const ADVANCE_LINE: u8 = 2;
const FIRST_SPECIAL: u8 = 10;
const LINE_BASE: i32 = -4;
const LINE_RANGE: i32 = 15;

/// Sets the line of each instruction, which holds its offset on entry.
pub(super) fn apply(mut cursor: Cursor, insns: &mut [Insn]) -> Result<Lines, Malformed> {
    let mut line = cursor.uleb()?;
    let skip = |cursor: &mut Cursor, count: u32| (0..count).try_for_each(|_| cursor.uleb().map(drop));
    let parameters = cursor.uleb()?;
    skip(&mut cursor, parameters)?;
    let first_line = line;
    let (mut pc, mut entries, mut counts_pcs) = (0u32, 0, true);
    let (mut current, mut current_pc) = (NO_LINE, None);
    let mut rest = insns.iter_mut().peekable();
    while rest.peek().is_some() {
        match cursor.u8()? {
            END_SEQUENCE => break,
            ADVANCE_PC => pc = pc.saturating_add(cursor.uleb()?),
            ADVANCE_LINE => line = line.wrapping_add_signed(cursor.sleb()?),
            code @ 3..FIRST_SPECIAL => skip(&mut cursor, [3, 4, 1, 1, 0, 0, 1][usize::from(code) - 3])?,
            special => {
                let special = i32::from(special - FIRST_SPECIAL);
                pc = pc.saturating_add((special / LINE_RANGE) as u32);
                line = line.wrapping_add_signed(LINE_BASE + special % LINE_RANGE);
                counts_pcs &= pc == entries && line == first_line.wrapping_add(entries);
                entries += 1;
                while let Some(insn) = rest.next_if(|insn| insn.line < pc) {
                    insn.line = current;
                }
                // As in ART: the first entry at an offset is that instruction's, and the last one holds after it.
                if current_pc != Some(pc)
                    && let Some(insn) = rest.next_if(|insn| insn.line == pc)
                {
                    insn.line = line;
                }
                (current, current_pc) = (line, Some(pc));
            }
        }
    }
    rest.for_each(|insn| insn.line = current);
    Ok(if counts_pcs && entries > 0 && first_line <= 1 { Lines::SharedPcs } else { Lines::Table })
}

/// The lines to write for a method.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum LineTable {
    #[default]
    None,
    /// Offsets, ascending, each with the line that holds from there on.
    Entries(Vec<(u32, u32)>),
    /// The line of each offset up to `last_pc` is the offset plus `first_line`. Methods share such tables.
    Pcs { first_line: u32, last_pc: u32 },
}

impl LineTable {
    /// The `debug_info_item`, which is empty if none is needed.
    pub fn encode(&self, parameters: usize) -> Vec<u8> {
        match *self {
            Self::None => Vec::new(),
            Self::Entries(ref entries) => encode(entries.iter().copied(), parameters),
            Self::Pcs { first_line, last_pc } => encode((0..=last_pc).map(|pc| (pc, pc + first_line)), parameters),
        }
    }
}

fn encode(entries: impl Iterator<Item = (u32, u32)>, parameters: usize) -> Vec<u8> {
    let mut entries = entries.peekable();
    let Some(&(_, mut line)) = entries.peek() else { return Vec::new() };
    let mut out = Vec::new();
    out.put_uleb(line);
    out.put_uleb(parameters as u32);
    out.resize(out.len() + parameters, 0);
    let mut pc = 0;
    for (next_pc, next_line) in entries {
        let (mut pc_step, mut line_step) = (next_pc - pc, next_line.wrapping_sub(line) as i32);
        if !(LINE_BASE..LINE_BASE + LINE_RANGE).contains(&line_step) {
            out.push(ADVANCE_LINE);
            out.put_sleb(std::mem::take(&mut line_step));
        }
        let base = u32::from(FIRST_SPECIAL) + (line_step - LINE_BASE) as u32;
        if pc_step > (255 - base) / LINE_RANGE as u32 {
            out.push(ADVANCE_PC);
            out.put_uleb(std::mem::take(&mut pc_step));
        }
        out.push((base + pc_step * LINE_RANGE as u32) as u8);
        (pc, line) = (next_pc, next_line);
    }
    out.push(END_SEQUENCE);
    out
}

#[cfg(test)]
mod tests {
    use super::super::code::Operand;
    use super::*;

    fn read_back(table: &LineTable, pcs: &[u32]) -> (Lines, Vec<u32>) {
        let mut insns: Vec<_> = pcs.iter().map(|&line| Insn { line, ..Insn::new(0, &[], Operand::None) }).collect();
        let lines = apply(Cursor::at(&table.encode(2), 0).unwrap(), &mut insns).unwrap();
        (lines, insns.iter().map(|insn| insn.line).collect())
    }

    #[test]
    fn tables_read_back() {
        let table = LineTable::Entries(vec![(2, 70), (4, 3), (400, 13), (417, 9)]);
        assert_eq!(read_back(&table, &[0, 2, 3, 4, 400, 417, 500]), (Lines::Table, vec![NO_LINE, 70, 70, 3, 13, 9, 9]));
        let table = LineTable::Pcs { first_line: 1, last_pc: 9 };
        assert_eq!(read_back(&table, &[0, 3, 9]), (Lines::SharedPcs, vec![1, 4, 10]));
    }
}
