//! The rules for [bugs of devices](super::devices) that add or change instructions in finished code. They come last,
//! since their padding looks like dead code.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use super::frame;
use crate::dex::code::{Code, Insn, Operand, Regs, Try};
use crate::dex::opcodes::*;
use crate::ir::{BinaryOp, Call};
use crate::program::{Item, MethodId, Program, TypeId};

const INVOKE_STATIC_RANGE: u8 = INVOKE_VIRTUAL_RANGE + Call::Static as u8;
const MUL_LONG: u8 = ADD_LONG + BinaryOp::Mul as u8;
const TO_2ADDR: u8 = ADD_INT_2ADDR - ADD_INT;

pub fn apply(program: &Program, method: MethodId, code: &mut Code) {
    if program.min_api <= 22 {
        swap_multiplications(code);
        pad_forwarding_constructor(program, method, code);
    }
    if program.min_api <= 23 {
        catch_self_recursion(method, code);
    }
    if program.min_api <= 28 {
        split_handlers_by_type(code);
    }
    let mut padding: Vec<(usize, Insn)> = Vec::new();
    let nop = |at: usize| (at, Insn::new(NOP, &[], Operand::None));
    if program.min_api <= 22 {
        padding.extend(handlers_that_loop(code).map(nop));
    }
    if program.min_api <= 23 {
        padding.extend(signum_calls(program, code));
    }
    padding.extend(empty_loops(code).map(nop));
    if program.min_api <= 28 {
        padding.extend(moves_before_instance_of(code).map(nop));
    }
    if !padding.is_empty() {
        padding.sort_by_key(|pad| pad.0);
        let mut padding = padding.into_iter().peekable();
        code.splice(|at, insn, out| {
            out.extend(std::iter::from_fn(|| padding.next_if(|pad| pad.0 == at)).map(|pad| pad.1));
            out.push(insn);
        });
    }
}

/// On x86, API 21 and 22 miscompile `mul vA, vB, vA`.
fn swap_multiplications(code: &mut Code) {
    let products = [ADD_INT, ADD_LONG, ADD_FLOAT, ADD_DOUBLE].map(|family| family + BinaryOp::Mul as u8);
    for insn in
        code.insns.iter_mut().filter(|insn| products.contains(&insn.opcode) && insn.regs.list[0] == insn.regs.list[2])
    {
        insn.regs.list.swap(1, 2);
    }
}

/// On MediaTek's API 21 and 22, a constructor that only forwards two doubles and a reference loses an argument,
/// unless it has a register of its own.
fn pad_forwarding_constructor(program: &Program, method: MethodId, code: &mut Code) {
    let letters = program.proto_of(method).parameters.iter().map(|&ty| program.names.letter(ty).min(b'L'));
    let forwards = matches!(&code.insns[..], [call, end] if call.format().is_range() && end.opcode == RETURN_VOID);
    if forwards && program.is_constructor(method) && letters.eq(*b"DDL") && code.registers == code.ins {
        frame::add_local(code);
        code.insns.insert(0, Insn::new(CONST_4, &[0], Operand::Literal(0)));
    }
}

/// API 23 inlines a method into itself until memory runs out, unless it has a handler.
fn catch_self_recursion(method: MethodId, code: &mut Code) {
    let is_self_call =
        |insn: &Insn| matches!(insn.operand, Operand::Item(Item::Method(callee)) if callee.def == method);
    let mut calls = code.insns.iter().enumerate().filter(|(_, insn)| is_self_call(insn));
    let has_locks = || code.insns.iter().any(|insn| insn.opcode == MONITOR_ENTER);
    if let Some((at, call)) = calls.nth(4).filter(|_| code.tries.is_empty() && !has_locks()) {
        let (at, line, handler) = (at as u32, call.line, code.insns.len() as u32);
        // The exception may not take the register of `this`, which is the first argument's.
        if code.registers == code.ins && code.ins < 2 {
            frame::add_local(code);
        }
        let exception = [u16::from(code.registers == code.ins)];
        code.tries.push(Try { range: at..at + 1, handlers: [(None, handler)].into() });
        code.insns.extend([
            Insn::new(MOVE_EXCEPTION, &exception, Operand::None),
            Insn { line, ..Insn::new(THROW, &exception, Operand::None) },
        ]);
    }
}

/// API 24 to 28 may take the exception of a `move-exception` that serves several types for one of the others.
fn split_handlers_by_type(code: &mut Code) {
    let (mut first_types, mut copies) = (FxHashMap::default(), FxHashMap::default());
    let insns = &mut code.insns;
    for block in &mut code.tries {
        let mut own = |&(ty, at): &(Option<TypeId>, u32)| {
            if insns[at as usize].opcode != MOVE_EXCEPTION || *first_types.entry(at).or_insert(ty) == ty {
                return (ty, at);
            }
            let copy = copies.entry((ty, at)).or_insert_with(|| {
                insns.extend([insns[at as usize].clone(), Insn::new(GOTO, &[], Operand::Target(at + 1))]);
                insns.len() as u32 - 2
            });
            (ty, *copy)
        };
        block.handlers = block.handlers.iter().map(&mut own).collect();
    }
}

/// On x86_64, API 21 and 22 miscompile a handler that leads straight to the test of a loop.
fn handlers_that_loop(code: &Code) -> impl Iterator<Item = usize> {
    let handlers = code.tries.iter().flat_map(|block| block.handlers.iter()).map(|handler| handler.1 as usize);
    let leads_to_test = |&at: &usize| {
        let insn = &code.insns[at];
        let first = if let (GOTO, Operand::Target(to)) = (insn.opcode, &insn.operand) { *to as usize } else { at };
        (IF_EQ..AGET).contains(&code.insns[first].opcode)
    };
    handlers.filter(leads_to_test).collect::<BTreeSet<_>>().into_iter()
}

/// API 23 hangs compiling a branch target that opens with a long product which the next instruction adds or subtracts.
fn signum_calls(program: &Program, code: &Code) -> Vec<(usize, Insn)> {
    let is = |insn: &Insn, opcode: u8| insn.opcode == opcode || insn.opcode == opcode + TO_2ADDR;
    let is_sum = |insn: &Insn| is(insn, ADD_LONG) || is(insn, ADD_LONG + BinaryOp::Sub as u8);
    let pairs = code.insns.windows(2).enumerate();
    let products: Vec<usize> = pairs.filter(|(_, it)| is(&it[0], MUL_LONG) && is_sum(&it[1])).map(|it| it.0).collect();
    if products.is_empty() {
        return Vec::new();
    }
    let mut targets = FxHashSet::default();
    code.insns.iter().for_each(|insn| insn.for_each_target(|target| _ = targets.insert(target as usize)));
    // Inside a try block, the call would give the verifier an edge to a handler that expects other registers.
    code.tries.iter().flat_map(|block| block.range.clone()).for_each(|at| _ = targets.remove(&(at as usize)));
    let signum = program.find_method("Ljava/lang/Long;", "signum", "(J)I").expect("the platform has Long.signum");
    let call = Insn::new(INVOKE_STATIC_RANGE, &[], Operand::Item(Item::Method(program.method_ref(signum))));
    let call_at = |at: usize| (at, Insn { regs: Regs::range(code.insns[at].regs.list[1], 2), line: 0, ..call.clone() });
    products.into_iter().filter(|at| targets.contains(at)).map(call_at).collect()
}

/// A jump to itself never lets the garbage collector stop its thread, and MediaTek's compiler fails on it up to API 24.
fn empty_loops(code: &Code) -> impl Iterator<Item = usize> {
    (0..code.insns.len())
        .filter(|&at| code.insns[at].opcode == GOTO && code.insns[at].operand == Operand::Target(at as u32))
}

/// Up to API 28, after `move vA, vB; instance-of vB, vA` the verifier takes vB for the object again.
fn moves_before_instance_of(code: &Code) -> impl Iterator<Item = usize> {
    (1..code.insns.len()).filter(|&at| {
        let (copy, test) = (&code.insns[at - 1], &code.insns[at]);
        test.opcode == INSTANCE_OF
            && (MOVE_OBJECT..=MOVE_OBJECT_16).contains(&copy.opcode)
            && copy.regs.list[..2] == [test.regs.list[1], test.regs.list[0]]
    })
}
