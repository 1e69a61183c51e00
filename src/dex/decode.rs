//! Decodes a `code_item` into [`Code`].

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::bytes::{Cursor, TRUNCATED};
use super::code::{ArrayData, Code, Insn, Lines, Operand, Regs, Try};
use super::opcodes::{self as op, Format::*};
use super::{DexFile, Item, Malformed, Symbols, TypeId, at, debug_info};

pub(super) const PACKED_SWITCH_PAYLOAD: u16 = 0x100;
pub(super) const SPARSE_SWITCH_PAYLOAD: u16 = 0x200;
pub(super) const ARRAY_PAYLOAD: u16 = 0x300;

const NOT_AN_INSTRUCTION: u32 = u32::MAX;
const BAD_TARGET: Malformed = Malformed("a branch or handler does not lead to an instruction");
const BAD_PAYLOAD: Malformed = Malformed("a switch or array payload is damaged");
/// Instructions may share a payload, and each gets a copy. This bounds the copies, in times the method's size.
const MAX_PAYLOAD_SHARING: usize = 64;

impl DexFile {
    /// The size in code units of the instructions of the code item at `offset`.
    pub fn code_units(&self, offset: u32) -> u32 {
        self.cursor(offset.saturating_add(12)).and_then(|mut cursor| cursor.u32()).unwrap_or(0)
    }

    pub fn code(&self, offset: u32, symbols: &Symbols) -> Result<Code, Malformed> {
        let mut cursor = self.cursor(offset)?;
        let (registers, ins, _outs, try_count) = (cursor.u16()?, cursor.u16()?, cursor.u16()?, cursor.u16()?);
        let (debug_offset, unit_count) = (cursor.u32()?, cursor.u32()?);
        let unit_count = cursor.count(unit_count, 2)?;
        let bytes = cursor.take(unit_count * 2)?;

        let mut decoder = Decoder { bytes, symbols, payload_budget: bytes.len() * MAX_PAYLOAD_SHARING };
        let mut numbers = vec![NOT_AN_INSTRUCTION; unit_count];
        let mut insns = Vec::with_capacity(unit_count / 2 + 1);
        let mut pc = 0;
        while pc < unit_count {
            if let Some(size) = payload_units(Cursor::at(bytes, pc * 2)?)? {
                pc = pc.saturating_add(size);
                continue;
            }
            let insn = decoder.insn(pc as u32)?;
            numbers[pc] = insns.len() as u32;
            pc += insn.format().units() as usize;
            insns.push(insn);
        }
        let number = |pc: u32| numbers.get(pc as usize).copied().unwrap_or(NOT_AN_INSTRUCTION);
        let mut all_land = true;
        for insn in &mut insns {
            insn.map_targets(|pc| {
                all_land &= number(pc) != NOT_AN_INSTRUCTION;
                number(pc)
            });
        }
        if !all_land {
            return Err(BAD_TARGET);
        }

        let mut tries: Vec<Try> = Vec::new();
        if try_count > 0 {
            cursor.take(unit_count % 2 * 2)?;
            let mut entries = Cursor::at(cursor.take(usize::from(try_count) * 8)?, 0)?;
            let mut lists = FxHashMap::default();
            // Until the line table is applied, each instruction's line is its offset.
            let first_from = |pc: u32| insns.partition_point(|insn| insn.line < pc) as u32;
            for _ in 0..try_count {
                let (start, length, list) = (entries.u32()?, entries.u16()?, entries.u16()?);
                let range = first_from(start)..first_from(start.saturating_add(length.into()));
                if tries.last().is_some_and(|last| last.range.end > range.start) {
                    return Err(Malformed("try blocks overlap"));
                }
                let handlers = lists.entry(list).or_insert_with(|| {
                    Cursor::at(cursor.rest(), list.into()).and_then(|list| handlers(list, symbols, number))
                });
                tries.push(Try { range, handlers: handlers.clone()? });
            }
        }
        let lines = match debug_offset {
            0 => Lines::Absent,
            _ => debug_info::apply(self.cursor(debug_offset)?, &mut insns)?,
        };
        Ok(Code { registers, ins, insns, tries, lines })
    }
}

type Handlers = Arc<[(Option<TypeId>, u32)]>;

fn handlers(mut cursor: Cursor, symbols: &Symbols, number: impl Fn(u32) -> u32) -> Result<Handlers, Malformed> {
    let size = cursor.sleb()?;
    let typed = cursor.count(size.unsigned_abs(), 2)?;
    (0..typed + usize::from(size <= 0))
        .map(|n| {
            let ty = if n < typed { Some(at(&symbols.types, cursor.uleb()?)?) } else { None };
            match number(cursor.uleb()?) {
                NOT_AN_INSTRUCTION => Err(BAD_TARGET),
                target => Ok((ty, target)),
            }
        })
        .collect()
}

fn payload_units(mut cursor: Cursor) -> Result<Option<usize>, Malformed> {
    Ok(Some(match cursor.u16()? {
        PACKED_SWITCH_PAYLOAD => usize::from(cursor.u16()?) * 2 + 4,
        SPARSE_SWITCH_PAYLOAD => usize::from(cursor.u16()?) * 4 + 2,
        ARRAY_PAYLOAD => usize::from(cursor.u16()?).saturating_mul(cursor.u32()? as usize).div_ceil(2) + 4,
        _ => return Ok(None),
    }))
}

struct Decoder<'a> {
    bytes: &'a [u8],
    symbols: &'a Symbols,
    payload_budget: usize,
}

impl Decoder<'_> {
    /// The instruction at `pc`, with offsets for targets and `pc` for its line.
    fn insn(&mut self, pc: u32) -> Result<Insn, Malformed> {
        let start = pc as usize * 2;
        let opcode = self.bytes[start];
        let info = op::info(opcode);
        let bytes = self.bytes.get(start..start + info.format.units() as usize * 2).ok_or(TRUNCATED)?;
        let unit = |n: usize| u16::from_le_bytes([bytes[n * 2], bytes[n * 2 + 1]]);
        let double = |n: usize| u32::from(unit(n)) | u32::from(unit(n + 1)) << 16;
        let aa = u16::from(bytes[1]);
        let (a, b) = (aa & 0xf, aa >> 4);
        let target = |offset: i32| Operand::Target(pc.wrapping_add_signed(offset));
        let short = |n: usize| i32::from(unit(n) as i16);
        let literal = |value: i32| Operand::Literal(value.into());
        let item = |index: u32| match info.table {
            Some(table) => self.symbols.item(table, index),
            None => unreachable!("every format with an index has a table"),
        };
        let (regs, operand) = match info.format {
            Unused => return Err(Malformed("an opcode is not in the dex format")),
            F10x => (Regs::default(), Operand::None),
            F12x => (Regs::of(&[a, b]), Operand::None),
            F11n => (Regs::of(&[a]), literal((bytes[1] as i8 >> 4).into())),
            F11x => (Regs::of(&[aa]), Operand::None),
            F10t => (Regs::default(), target((bytes[1] as i8).into())),
            F20t => (Regs::default(), target(short(1))),
            F30t => (Regs::default(), target(double(1) as i32)),
            F22x => (Regs::of(&[aa, unit(1)]), Operand::None),
            F32x => (Regs::of(&[unit(1), unit(2)]), Operand::None),
            F21t => (Regs::of(&[aa]), target(short(1))),
            F21s => (Regs::of(&[aa]), literal(short(1))),
            F21h => {
                let shift = if opcode == op::CONST_HIGH16 { 16 } else { 48 };
                (Regs::of(&[aa]), Operand::Literal(i64::from(short(1)) << shift))
            }
            F21c => (Regs::of(&[aa]), Operand::Item(item(unit(1).into())?)),
            F31c => (Regs::of(&[aa]), Operand::Item(item(double(1))?)),
            F23x => (Regs::of(&[aa, bytes[2].into(), bytes[3].into()]), Operand::None),
            F22b => (Regs::of(&[aa, bytes[2].into()]), literal((bytes[3] as i8).into())),
            F22t => (Regs::of(&[a, b]), target(short(1))),
            F22s => (Regs::of(&[a, b]), literal(short(1))),
            F22c => (Regs::of(&[a, b]), Operand::Item(item(unit(1).into())?)),
            F31i => (Regs::of(&[aa]), literal(double(1) as i32)),
            F51l => (Regs::of(&[aa]), Operand::Literal(i64::from(double(1)) | i64::from(double(3)) << 32)),
            F31t => (Regs::of(&[aa]), self.payload(opcode, pc, double(1))?),
            F35c | F45cc | F3rc | F4rcc => {
                let regs = if info.format.is_range() {
                    Regs::range(unit(2), bytes[1])
                } else {
                    let all = [unit(2) & 0xf, unit(2) >> 4 & 0xf, unit(2) >> 8 & 0xf, unit(2) >> 12, a];
                    Regs::of(all.get(..b.into()).ok_or(Malformed("a call lists more than five registers"))?)
                };
                match item(unit(1).into())? {
                    Item::Method(method) if info.format.units() == 4 => {
                        (regs, Operand::Polymorphic(method, at(&self.symbols.protos, unit(3).into())?))
                    }
                    item => (regs, Operand::Item(item)),
                }
            }
        };
        Ok(Insn { opcode, regs, operand, line: pc })
    }

    fn payload(&mut self, opcode: u8, pc: u32, offset: u32) -> Result<Operand, Malformed> {
        let mut cursor = Cursor::at(self.bytes, pc.wrapping_add(offset) as usize * 2)?;
        let units = payload_units(cursor.clone())?.ok_or(BAD_PAYLOAD)?;
        self.payload_budget = self.payload_budget.checked_sub(units).ok_or(BAD_PAYLOAD)?;
        let (kind, size) = (cursor.u16()?, cursor.u16()?);
        let keys: Vec<i32> = match (opcode, kind) {
            (op::FILL_ARRAY_DATA, ARRAY_PAYLOAD) if matches!(size, 1 | 2 | 4 | 8) => {
                let count = cursor.u32()?;
                let bytes = cursor.take(cursor.count(count, size.into())? * usize::from(size))?.to_vec();
                return Ok(Operand::Array(Box::new(ArrayData { width: size, bytes })));
            }
            (op::PACKED_SWITCH, PACKED_SWITCH_PAYLOAD) => {
                let first = cursor.u32()? as i32;
                (0..size).map(|n| first.wrapping_add(n.into())).collect()
            }
            (op::SPARSE_SWITCH, SPARSE_SWITCH_PAYLOAD) => {
                (0..size).map(|_| Ok(cursor.u32()? as i32)).collect::<Result<_, _>>()?
            }
            _ => return Err(BAD_PAYLOAD),
        };
        if !keys.is_sorted_by(|a, b| a < b) {
            return Err(BAD_PAYLOAD);
        }
        keys.into_iter()
            .map(|key| Ok((key, pc.wrapping_add(cursor.u32()?))))
            .collect::<Result<_, _>>()
            .map(Operand::Cases)
    }
}
