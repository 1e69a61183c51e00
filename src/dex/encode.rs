//! Encodes [`Code`]: picks the shortest branches, places payloads and writes the tries.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::bytes::Put;
use super::code::{Code, Insn, Operand};
use super::decode::{ARRAY_PAYLOAD, PACKED_SWITCH_PAYLOAD, SPARSE_SWITCH_PAYLOAD};
use super::opcodes::{self as op, Format::*};
use super::{Indexer, Item, Malformed};

/// A `code_item` that lacks only the offset of its debug info.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct EncodedCode {
    pub bytes: Vec<u8>,
    /// The oldest dex version that has all its opcodes.
    pub version: u32,
}

/// The code units that [`Code::encode`] writes, payloads included, if no string needs a jumbo index.
pub fn measure(code: &Code) -> u32 {
    let end = code.offsets(&|_| 0)[code.insns.len()];
    let payloads = code.insns.iter().map(|insn| match &insn.operand {
        Operand::Cases(cases) if is_packed(cases) => cases.len() * 2 + 4,
        Operand::Cases(cases) => cases.len() * 4 + 2,
        Operand::Array(data) => data.bytes.len().div_ceil(2) + 4,
        _ => 0,
    });
    payloads.filter(|&units| units > 0).fold(end, |end, units| end.next_multiple_of(2) + units as u32)
}

fn is_packed(cases: &[(i32, u32)]) -> bool {
    matches!(cases, [first, .., last] if i64::from(last.0) - i64::from(first.0) == cases.len() as i64 - 1)
}

fn is_goto(insn: &Insn) -> bool {
    matches!(insn.opcode, op::GOTO..=op::GOTO_32)
}

/// An `if` that cannot reach its target becomes the opposite `if` over a `goto/32`.
const FAR_IF_UNITS: u32 = 5;

impl Code {
    /// The offset of each instruction, and then of the end of the last.
    pub fn offsets(&self, index: Indexer) -> Vec<u32> {
        let mut sizes: Vec<u32> = (self.insns.iter())
            .map(|insn| match insn.operand {
                Operand::Item(item @ Item::String(_)) => 2 + u32::from(index(item) > 0xffff),
                _ if is_goto(insn) => 1,
                _ => insn.format().units(),
            })
            .collect();
        let mut offsets = vec![0; sizes.len() + 1];
        // Sizes only grow, so this settles; and it does so in a few rounds, as only two distances matter.
        loop {
            for (n, size) in sizes.iter().enumerate() {
                offsets[n + 1] = offsets[n] + size;
            }
            let mut grew = false;
            for (n, insn) in self.insns.iter().enumerate() {
                let Operand::Target(target) = insn.operand else { continue };
                let distance = offsets[target as usize].wrapping_sub(offsets[n]) as i32;
                let near = distance != 0 && i16::try_from(distance).is_ok();
                let size = match (is_goto(insn), near) {
                    (true, true) => 1 + u32::from(i8::try_from(distance).is_err()),
                    (true, false) => 3,
                    (false, true) => 2,
                    (false, false) => FAR_IF_UNITS,
                };
                if size > sizes[n] {
                    (sizes[n], grew) = (size, true);
                }
            }
            if !grew {
                return offsets;
            }
        }
    }

    /// `offsets` is what [`Code::offsets`] gave for the same `index`.
    pub fn encode(&self, offsets: &[u32], index: Indexer) -> Result<EncodedCode, Malformed> {
        let end = offsets[self.insns.len()];
        let mut units = Vec::with_capacity(end as usize);
        let mut payloads = Vec::new();
        let (mut outs, mut version) = (0, 35);
        for (n, insn) in self.insns.iter().enumerate() {
            let distance = |target: u32| offsets[target as usize].wrapping_sub(offsets[n]);
            let size = offsets[n + 1] - offsets[n];
            let mut opcode = insn.opcode;
            let number = match insn.operand {
                Operand::None => 0,
                Operand::Literal(value) => value as u64,
                Operand::Item(item) => {
                    match item {
                        Item::String(_) => opcode = op::CONST_STRING + size as u8 - 2,
                        Item::Method(_) | Item::CallSite(_) => outs = outs.max(insn.regs.count),
                        _ => {}
                    }
                    index(item).into()
                }
                Operand::Polymorphic(method, proto) => {
                    outs = outs.max(insn.regs.count);
                    u64::from(index(Item::Method(method))) | u64::from(index(Item::Proto(proto))) << 16
                }
                Operand::Target(target) if is_goto(insn) => {
                    opcode = op::GOTO + size as u8 - 1;
                    distance(target).into()
                }
                Operand::Target(target) if size == FAR_IF_UNITS => {
                    put_insn(&mut units, op::inverted(opcode), insn, FAR_IF_UNITS.into());
                    opcode = op::GOTO_32;
                    distance(target).wrapping_sub(2).into()
                }
                Operand::Target(target) => distance(target).into(),
                Operand::Cases(_) | Operand::Array(_) => {
                    if (end as usize + payloads.len()) % 2 == 1 {
                        payloads.push(op::NOP.into());
                    }
                    let start = end + payloads.len() as u32;
                    opcode = put_payload(&mut payloads, &insn.operand, distance);
                    (start - offsets[n]).into()
                }
            };
            version = version.max(op::dex_version(opcode));
            put_insn(&mut units, opcode, insn, number);
        }
        units.append(&mut payloads);

        let (entries, handlers) = self.encode_tries(offsets, index)?;
        let try_count = u16::try_from(entries.len() / 8).map_err(|_| TOO_MANY_TRIES)?;
        let mut bytes = Vec::with_capacity(16 + units.len() * 2);
        [self.registers, self.ins, outs.into(), try_count].into_iter().for_each(|field| bytes.put_u16(field));
        bytes.put_u32(0);
        bytes.put_u32(units.len() as u32);
        bytes.extend(units.iter().flat_map(|unit| unit.to_le_bytes()));
        if try_count > 0 {
            bytes.align4();
            bytes.extend(entries.into_iter().chain(handlers));
        }
        Ok(EncodedCode { bytes, version })
    }

    fn encode_tries(&self, offsets: &[u32], index: Indexer) -> Result<(Vec<u8>, Vec<u8>), Malformed> {
        let (mut entries, mut handlers) = (Vec::new(), Vec::new());
        if self.tries.is_empty() {
            return Ok((entries, handlers));
        }
        let mut lists: IndexMap<_, u16, FxBuildHasher> = self.tries.iter().map(|block| (&block.handlers, 0)).collect();
        handlers.put_uleb(lists.len() as u32);
        for (list, offset) in &mut lists {
            *offset = u16::try_from(handlers.len()).map_err(|_| TOO_MANY_TRIES)?;
            let typed = list.iter().filter(|handler| handler.0.is_some()).count() as i32;
            handlers.put_sleb(if typed as usize == list.len() { typed } else { -typed });
            for &(ty, target) in list.iter() {
                ty.into_iter().for_each(|ty| handlers.put_uleb(index(Item::Type(ty))));
                handlers.put_uleb(offsets[target as usize]);
            }
        }
        for block in &self.tries {
            // An entry spans at most 65,535 units, and ends between instructions.
            let mut rest = &offsets[block.range.start as usize..=block.range.end as usize];
            while let [start, _, ..] = *rest {
                rest = &rest[rest.partition_point(|&offset| offset - start <= 0xffff) - 1..];
                entries.put_u32(start);
                entries.put_u16((rest[0] - start) as u16);
                entries.put_u16(lists[&block.handlers]);
            }
        }
        Ok((entries, handlers))
    }
}

const TOO_MANY_TRIES: Malformed = Malformed("a method has more try blocks than the dex format holds");

/// Returns the opcode that goes with the payload.
fn put_payload(out: &mut Vec<u16>, operand: &Operand, distance: impl Fn(u32) -> u32) -> u8 {
    let halves = |value: u32| [value as u16, (value >> 16) as u16];
    match operand {
        Operand::Array(data) => {
            out.extend([ARRAY_PAYLOAD, data.width].into_iter().chain(halves(data.count() as u32)));
            out.extend(data.bytes.chunks(2).map(|pair| u16::from_le_bytes([pair[0], *pair.get(1).unwrap_or(&0)])));
            op::FILL_ARRAY_DATA
        }
        Operand::Cases(cases) => {
            let packed = is_packed(cases);
            out.extend([if packed { PACKED_SWITCH_PAYLOAD } else { SPARSE_SWITCH_PAYLOAD }, cases.len() as u16]);
            out.extend(cases.iter().take(if packed { 1 } else { cases.len() }).flat_map(|case| halves(case.0 as u32)));
            out.extend(cases.iter().flat_map(|case| halves(distance(case.1))));
            if packed { op::PACKED_SWITCH } else { op::SPARSE_SWITCH }
        }
        _ => unreachable!("no other operand has a payload"),
    }
}

/// `number` is the instruction's literal, index or branch distance.
fn put_insn(out: &mut Vec<u16>, opcode: u8, insn: &Insn, number: u64) {
    let [a, b, c, d, e] = insn.regs.list;
    let first = |high: u16| u16::from(opcode) | high << 8;
    let part = |n: u32| (number >> (16 * n)) as u16;
    let count = u16::from(insn.regs.count);
    let format = op::info(opcode).format;
    let units = match format {
        Unused | F10x => [first(0), 0, 0, 0, 0],
        F12x | F22t | F22s | F22c => [first(a | b << 4), part(0), 0, 0, 0],
        F11n => [first(a | (part(0) & 0xf) << 4), 0, 0, 0, 0],
        F10t => [first(part(0) & 0xff), 0, 0, 0, 0],
        F20t | F30t => [first(0), part(0), part(1), 0, 0],
        F11x | F21t | F21s | F21c | F31i | F31t | F31c | F51l => [first(a), part(0), part(1), part(2), part(3)],
        F21h => [first(a), part(if opcode == op::CONST_HIGH16 { 1 } else { 3 }), 0, 0, 0],
        F22x => [first(a), b, 0, 0, 0],
        F32x => [first(0), a, b, 0, 0],
        F23x => [first(a), b | c << 8, 0, 0, 0],
        F22b => [first(a), b | (part(0) & 0xff) << 8, 0, 0, 0],
        F35c | F45cc => [first(e | count << 4), part(0), a | b << 4 | c << 8 | d << 12, part(1), 0],
        F3rc | F4rcc => [first(count), part(0), a, part(1), 0],
    };
    out.extend_from_slice(&units[..format.units() as usize]);
}
