//! Which form of bytecode each instruction takes, what that asks of its registers, and what it costs.

use crate::dex::opcodes as op;
use crate::ir::{BinaryOp, Body, Inst, Kind, Num, Op};

/// Registers that a 4-bit operand can name.
pub const NIBBLE: u32 = 16;
/// Registers that an 8-bit operand can name.
pub const BYTE: u32 = 256;
pub const ANY: u32 = 1 << 16;

/// How an argument reaches its instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// As a literal, or as a constant written just where it is wanted.
    Immediate,
    /// In a register below the limit.
    Register(u32),
}

pub fn is_call(op: Op) -> bool {
    matches!(op, Op::Invoke(..) | Op::InvokePolymorphic(..) | Op::InvokeCustom(_) | Op::FilledArray(_))
}

pub fn argument_words(body: &Body, inst: &Inst) -> u32 {
    inst.args.iter().map(|&arg| body[arg].kind.width()).sum()
}

/// Whether the call's arguments must stand in consecutive registers.
pub fn needs_range(body: &Body, inst: &Inst) -> bool {
    inst.args.len() > 2 && is_call(inst.op) && argument_words(body, inst) > 5
}

/// Which argument of an int operation becomes a literal, and its value.
pub fn literal(body: &Body, inst: &Inst) -> Option<(usize, i64)> {
    let Op::Binary(op, Num::Int) = inst.op else { return None };
    let n = usize::from(op != BinaryOp::Sub);
    let value = body.as_const(inst.args[n])?;
    (i8::try_from(value).is_ok() || !op.is_shift() && i16::try_from(value).is_ok()).then_some((n, value))
}

pub fn compares_with_zero(body: &Body, inst: &Inst) -> bool {
    matches!(inst.op, Op::If(_)) && body.as_const(inst.args[1]) == Some(0)
}

fn binary_limit(body: &Body, inst: &Inst) -> u32 {
    if literal(body, inst).is_some_and(|(_, value)| i8::try_from(value).is_err()) { NIBBLE } else { BYTE }
}

/// For an instruction other than a phi. `is_range` is what [`needs_range`] says.
pub fn need(body: &Body, inst: &Inst, n: usize, is_range: bool) -> Need {
    Need::Register(match inst.op {
        _ if is_range || matches!(inst.op, Op::Cast(_)) => match body.as_const(inst.args[n]) {
            Some(_) => return Need::Immediate,
            None => ANY,
        },
        // One argument is a range wherever it stands.
        op if is_call(op) || op == Op::NullCheck => {
            if inst.args.len() == 1 {
                ANY
            } else {
                NIBBLE
            }
        }
        Op::Binary(..) if literal(body, inst).is_some_and(|literal| literal.0 == n) => return Need::Immediate,
        Op::Binary(..) => binary_limit(body, inst),
        Op::If(_) if compares_with_zero(body, inst) => {
            return if n == 1 { Need::Immediate } else { Need::Register(BYTE) };
        }
        Op::If(_) | Op::Unary(_) | Op::InstanceOf(_) | Op::NewArray(_) | Op::ArrayLength | Op::Get(_) | Op::Put(_) => {
            NIBBLE
        }
        _ => BYTE,
    })
}

pub fn result_limit(body: &Body, inst: &Inst) -> u32 {
    match inst.op {
        Op::Phi | Op::Param(_) => ANY,
        Op::Binary(..) => binary_limit(body, inst),
        Op::Unary(_) | Op::InstanceOf(_) | Op::NewArray(_) | Op::ArrayLength | Op::Get(_) => NIBBLE,
        _ => BYTE,
    }
}

/// The shortest instruction that puts the constant in the register.
pub fn const_opcode(kind: Kind, bits: i64, register: u32) -> u8 {
    let fits = |width: u32| matches!(bits >> (width - 1), 0 | -1);
    match kind {
        Kind::Wide if fits(16) => op::CONST_WIDE_16,
        Kind::Wide if bits.trailing_zeros() >= 48 => op::CONST_WIDE_HIGH16,
        Kind::Wide if fits(32) => op::CONST_WIDE_32,
        Kind::Wide => op::CONST_WIDE,
        _ if fits(4) && register < NIBBLE => op::CONST_4,
        _ if fits(16) => op::CONST_16,
        _ if bits.trailing_zeros() >= 16 => op::CONST_HIGH16,
        _ => op::CONST,
    }
}

/// The shortest of the three moves that start with the opcode `family`.
pub fn move_opcode(family: u8, to: u32, from: u32) -> u8 {
    family + if to.max(from) < NIBBLE { 0 } else { 1 + u8::from(to >= BYTE) }
}

pub fn const_units(kind: Kind, bits: i64) -> u32 {
    op::info(const_opcode(kind, bits, 0)).format.units()
}

/// About how many code units an instruction takes, its constants aside.
pub fn estimate_inst(body: &Body, inst: &Inst, is_used: bool) -> u32 {
    match inst.op {
        Op::Removed | Op::Alias | Op::Const(_) | Op::Param(_) | Op::Goto => 0,
        Op::Phi => inst.args.len() as u32 / 2,
        Op::Caught | Op::Unary(_) | Op::ArrayLength | Op::MonitorEnter | Op::MonitorExit | Op::Return | Op::Throw => 1,
        Op::NullCheck => 3,
        Op::FillArray(data) => 7 + body.array_data(data).bytes.len().div_ceil(2) as u32,
        Op::Switch(keys) => 7 + 2 * body.keys(keys).len() as u32,
        op if is_call(op) => {
            3 + u32::from(is_used) + if needs_range(body, inst) { inst.args.len() as u32 / 2 } else { 0 }
        }
        _ => 2,
    }
}

/// About how many code units a body takes, counting each try block as the four that its entry does.
pub fn estimate(body: &Body) -> u32 {
    let uses = body.use_counts();
    let mut in_register = vec![false; body.insts.len()];
    let mut units = 0;
    for (value, inst) in body.iter() {
        units += estimate_inst(body, inst, uses[value.index()] > 0);
        for (n, &arg) in inst.args.iter().enumerate() {
            if let Op::Const(bits) = body[arg].op
                && (inst.op == Op::Phi || need(body, inst, n, false) != Need::Immediate)
                && !std::mem::replace(&mut in_register[arg.index()], true)
            {
                units += const_units(body[arg].kind, bits);
            }
        }
    }
    let mut catches: &[_] = &[];
    for block in body.blocks.iter().filter(|block| block.guard.is_some()) {
        units += if std::mem::replace(&mut catches, block.catches()) == block.catches() { 0 } else { 5 };
    }
    units + body.blocks.iter().filter(|block| block.preds.len() > 1).count() as u32 / 2
}
