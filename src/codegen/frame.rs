//! Changes the number of registers in finished code. The arguments stay the last.

use super::select::move_opcode;
use crate::dex::Code;
use crate::dex::opcodes as op;

/// Closes the gap between the highest local and the arguments.
pub fn drop_unused_registers(code: &mut Code) {
    let first_argument = u32::from(code.registers - code.ins);
    let mut locals = 0;
    for insn in &code.insns {
        for n in (0..usize::from(insn.regs.count)).filter(|&n| insn.reg(n) < first_argument) {
            let is_wide_result = n == 0 && op::result_width(insn.opcode) == 2;
            locals = locals.max(insn.reg(n) + 1 + u32::from(is_wide_result));
        }
    }
    let gap = first_argument.saturating_sub(locals) as u16;
    code.registers -= gap;
    for insn in &mut code.insns {
        let arguments = insn.regs_mut().iter_mut().filter(|register| u32::from(**register) >= first_argument);
        arguments.for_each(|register| *register -= gap);
        // A move from an argument may fit a shorter form now.
        if let op::MOVE..=op::MOVE_OBJECT_16 = insn.opcode {
            let family = insn.opcode - (insn.opcode - op::MOVE) % 3;
            insn.opcode = move_opcode(family, insn.reg(0), insn.reg(1));
        }
    }
}

/// Frees `v0` by moving every register up, for which each operand must have room.
pub fn add_local(code: &mut Code) {
    code.registers += 1;
    code.insns.iter_mut().flat_map(|insn| insn.regs_mut()).for_each(|register| *register += 1);
}
