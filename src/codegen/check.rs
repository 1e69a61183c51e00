//! Proves a register allocation, knowing nothing of how it was made.
//!
//! It runs the emitted code over symbols: each register holds a set of values, of which only those on every path
//! survive a join. Every instruction must find its arguments in the registers that it names.

use std::collections::BTreeSet;

use super::emit::{Emission, Emitted};
use crate::dex::code::{Insn, Operand};
use crate::dex::opcodes::{self as op, Format};
use crate::ir::{BinaryOp, BlockId, Body, Kind, Op, Value};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symbol {
    Value(Value),
    Constant(i64),
}

/// A register, whether it starts a pair, and something that it holds.
type State = BTreeSet<(u32, bool, Symbol)>;

fn symbol(body: &Body, value: Value) -> Symbol {
    body.as_const(value).map_or(Symbol::Value(value), Symbol::Constant)
}

fn write(state: &mut State, register: u32, is_wide: bool, symbols: impl IntoIterator<Item = Symbol>) {
    state.retain(|&(held, is_pair, _)| held + u32::from(is_pair) < register || register + u32::from(is_wide) < held);
    state.extend(symbols.into_iter().map(|symbol| (register, is_wide, symbol)));
}

pub(super) fn check(body: &Body, emitted: &Emitted) -> Result<(), String> {
    let mut entries: Vec<Option<State>> = vec![None; body.blocks.len()];
    let params =
        body.iter().filter_map(|(value, inst)| if let Op::Param(n) = inst.op { Some((value, n)) } else { None });
    let arrival = |(value, n): (Value, u32)| {
        (emitted.param_registers[n as usize], body[value].kind == Kind::Wide, Symbol::Value(value))
    };
    entries[0] = Some(params.map(arrival).collect());
    let mut pending = BTreeSet::from([BlockId::ENTRY]);
    while let Some(block) = pending.pop_first() {
        let mut state = entries[block.index()].clone().unwrap_or_default();
        let mut flow = |mut state: State, to: BlockId| {
            enter(body, &mut state, block, to);
            let merged = entries[to.index()].as_ref().map_or(state.clone(), |known| known & &state);
            pending.extend((entries[to.index()].replace(merged.clone()) != Some(merged)).then_some(to));
        };
        for (n, emission) in emitted.blocks[block.index()].iter().enumerate() {
            if emission.origin.is_some_and(|origin| body[block].guards(origin)) {
                body[block].catches().iter().for_each(|catch| flow(state.clone(), catch.handler));
            }
            let previous = n.checked_sub(1).and_then(|n| emitted.blocks[block.index()][n].origin);
            run(body, &mut state, emission, previous, emitted.frame)
                .map_err(|fault| format!("b{}: {fault}", block.0))?;
        }
        for &to in &body[block].succs {
            let mut state = state.clone();
            for emission in emitted.edges.get(&(block, to)).into_iter().flatten() {
                run(body, &mut state, emission, None, emitted.frame)?;
            }
            flow(state, to);
        }
    }
    Ok(())
}

/// A register that holds a phi's argument now holds the phi, and none holds the phi's earlier value.
fn enter(body: &Body, state: &mut State, from: BlockId, to: BlockId) {
    let mut gained = Vec::new();
    for phi in body.phis(to) {
        let (arg, is_wide) = (symbol(body, body[phi].args[body[to].pred_index(from)]), body[phi].kind == Kind::Wide);
        gained.extend(
            state
                .iter()
                .filter(|held| (held.1, held.2) == (is_wide, arg))
                .map(|held| (held.0, held.1, Symbol::Value(phi))),
        );
    }
    state.retain(|held| body.phis(to).all(|phi| held.2 != Symbol::Value(phi)));
    state.extend(gained);
}

fn run(body: &Body, state: &mut State, emission: &Emission, previous: Option<Value>, frame: u32) -> Result<(), String> {
    let Emission { insn, origin, .. } = emission;
    let (first, width) = (insn.reg(0), op::result_width(insn.opcode));
    if !fits_format(insn) || (0..insn.regs.count.into()).any(|n| insn.reg(n) >= frame) || first + width > frame {
        return Err(format!("{insn:?} cannot be encoded"));
    }
    if let Some(value) = *origin
        && !reads_arguments(body, state, insn, value)
    {
        return Err(format!("{insn:?} does not read the arguments of {:?}", body[value].op));
    }
    let held = |register: u32| -> Vec<Symbol> {
        state.iter().filter(|held| (held.0, held.1) == (register, width == 2)).map(|held| held.2).collect()
    };
    let (defined, mut symbols) = match (insn.opcode, &insn.operand) {
        (op::MOVE..=op::MOVE_OBJECT_16, _) => (None, held(insn.reg(1))),
        (op::CONST_4..=op::CONST_WIDE_HIGH16, &Operand::Literal(bits)) => (None, vec![Symbol::Constant(bits)]),
        (op::MOVE_RESULT..=op::MOVE_RESULT_OBJECT, _) => (previous, Vec::new()),
        (op::CHECK_CAST, _) => (*origin, held(first)),
        _ if width == 0 => return Ok(()),
        _ => (*origin, Vec::new()),
    };
    if let Some(value) = defined {
        state.retain(|held| held.2 != Symbol::Value(value));
        symbols.push(Symbol::Value(value));
    }
    write(state, first, width == 2, symbols);
    Ok(())
}

fn fits_format(insn: &Insn) -> bool {
    use Format::*;
    let limits = match insn.format() {
        F12x | F11n | F22t | F22s | F22c | F35c | F45cc => [16; 5],
        F22x => [256, 1 << 16, 0, 0, 0],
        F32x | F3rc | F4rcc => return true,
        _ => [256; 5],
    };
    (0..insn.regs.count.into()).all(|n| insn.reg(n) < limits[n])
}

fn reads_arguments(body: &Body, state: &State, insn: &Insn, value: Value) -> bool {
    let inst = &body[value];
    let holds = |n: usize, arg: Value| state.contains(&(insn.reg(n), body[arg].kind == Kind::Wide, symbol(body, arg)));
    let count = usize::from(insn.regs.count);
    if insn.format().is_call() {
        let mut word = 0;
        for &arg in &inst.args {
            if !holds(word, arg) {
                return false;
            }
            word += body[arg].kind.width() as usize;
        }
        return word == count;
    }
    match (inst.op, &inst.args[..], &insn.operand) {
        (Op::Binary(op, _), &[a, b], &Operand::Literal(bits)) => {
            let (variable, constant) = if op == BinaryOp::Sub { (b, a) } else { (a, b) };
            holds(1, variable) && body.as_const(constant) == Some(bits)
        }
        (Op::Binary(op, num), &[a, b], _) => {
            holds(count - 2, a) && holds(count - 1, b) || op.commutes(num) && holds(count - 2, b) && holds(count - 1, a)
        }
        (Op::If(_), &[a, b], _) if count == 1 => holds(0, a) && body.as_const(b) == Some(0),
        (Op::Put(_) | Op::ArrayPut(_), [rest @ .., stored], _) => {
            holds(0, *stored) && (1..).zip(rest).all(|(n, &arg)| holds(n, arg))
        }
        (_, args, _) => (count - args.len()..).zip(args).all(|(n, &arg)| holds(n, arg)),
    }
}
