//! Bugs in shipped versions of Android, each as a named rule that applies when the app supports such a version.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dex::code::{Code, Insn, Operand, Regs, Try};
use crate::dex::opcodes::*;
use crate::ir::types::{RefType, Types};
use crate::ir::{BinaryOp, Body, Compare, Element, Num, Op, UnaryOp, Value};
use crate::program::{Item, MethodId, Program, TypeId};

const MUL_LONG: u8 = ADD_LONG + BinaryOp::Mul as u8;
const TO_2ADDR: u8 = ADD_INT_2ADDR - ADD_INT;

#[derive(Clone, Copy)]
pub struct Devices {
    pub min_api: u32,
}

impl Devices {
    fn has_dalvik(self) -> bool {
        self.min_api < 21
    }

    /// API 21 and 22 verify and compile as if the register of `this` always held it.
    pub fn needs_this_kept(self) -> bool {
        self.min_api <= 22
    }

    /// API 21 and 22 fuse `cmp` with its `if`, and lose a constant that is written in between.
    pub fn needs_compare_beside_if(self) -> bool {
        self.min_api <= 22
    }

    /// API 21 and 22 miscompile `mul/2addr`.
    pub fn allows_two_address(self, op: BinaryOp) -> bool {
        op != BinaryOp::Mul || self.min_api > 22
    }

    /// Whether the result may not share a register with the `n`th operand: `cmp-long` in Dalvik's JIT,
    /// `long-to-int` on arm64 up to API 22, and the array of `aget-wide` on arm32 up to API 27.
    pub fn result_must_avoid_operand(self, op: Op, n: usize) -> bool {
        match op {
            Op::Compare(Compare::Long) => self.has_dalvik(),
            Op::Unary(UnaryOp::LongToInt) => self.min_api <= 22,
            Op::ArrayGet(Element::Wide) => n == 0 && self.min_api <= 27,
            _ => false,
        }
    }

    /// Dalvik's JIT miscompiles `not-int` and `not-long`.
    pub fn allows_not(self) -> bool {
        !self.has_dalvik()
    }

    /// Up to API 32, the verifier rejects returning a class that the device lacks as one of its superclasses.
    pub fn needs_cast_to_return(self, program: &Program, actual: RefType, returns: TypeId) -> bool {
        let is_checked = || {
            let is_class = program.class(returns).is_some_and(|it| !it.access.is_interface());
            returns != program.known.object && (is_class || !program.always_loads(returns))
        };
        self.min_api <= 32
            && actual.class().is_some_and(|ty| ty != returns && !program.always_loads(ty))
            && is_checked()
    }

    /// Up to API 23, x86 writes half of the result of these before it has read the operands.
    pub fn forbids_half_overlap(self, op: Op) -> bool {
        use BinaryOp::*;
        self.min_api <= 23
            && matches!(op, Op::Binary(Add | Sub | And | Or | Xor, Num::Long) | Op::Unary(UnaryOp::NegLong))
    }

    /// Up to API 33, `invoke-interface` of a method of `Object` can throw.
    pub fn fails_object_methods_on_interfaces(self) -> bool {
        self.min_api <= 33
    }

    /// Up to API 23, `filled-new-array` of references works only for strings, and before 19 not even for those.
    /// Up to API 34, its elements must be null or of exactly the element type, unless that is `Object`.
    pub fn miscompiles_filled_array(self, program: &Program, ty: TypeId, elements: &[Value], types: &Types) -> bool {
        let Some(element) = program.names.element(ty).filter(|&element| program.names.is_reference(element)) else {
            return false;
        };
        let is_exact = |&value: &Value| [RefType::Null, RefType::of(program, element)].contains(&types.of(value));
        self.min_api < 19
            || self.min_api <= 23 && element != program.known.string
            || self.min_api <= 34 && element != program.known.object && !elements.iter().all(is_exact)
    }

    /// Up to API 25, a dex file with more than 32,768 types crashes the compiler.
    pub fn max_types(self) -> usize {
        if self.min_api <= 25 { 1 << 15 } else { 1 << 16 }
    }

    /// Up to API 30, two methods may not point at one code item.
    pub fn can_share_code(self) -> bool {
        self.min_api > 30
    }

    /// Up to API 23, the compiler fails on a method that takes locks for two.
    pub fn can_mix_monitors(self) -> bool {
        self.min_api > 23
    }

    /// Whether `callee`'s code may be inlined into a method of `class`.
    ///
    /// API 21 and 22 miscompile inlined uses of `Unsafe`, and may reject a whole class if a test of `SDK_INT` moves
    /// into it with the newer call that it guards. API 24 to 35 deny an interface access to an array's `clone`.
    pub fn can_inline(self, program: &Program, callee: &Body, class: TypeId) -> bool {
        let is = |ty: TypeId, descriptor: &[u8]| program.names.descriptor(ty) == descriptor;
        let is_interface = program[class].access.is_interface();
        callee.iter().all(|(_, inst)| match inst.op {
            Op::Invoke(_, method) if program.names.element(method.owner).is_some() => {
                !is_interface || self.min_api > 35
            }
            Op::Invoke(_, method) => self.min_api > 22 || !is(method.owner, b"Lsun/misc/Unsafe;"),
            Op::GetStatic(field) => self.min_api > 22 || !is(field.owner, b"Landroid/os/Build$VERSION;"),
            _ => true,
        })
    }

    /// Methods above 10,000 code units are only ever interpreted, and API 21 fails above 32,768.
    pub fn max_units_after_inlining(self) -> u32 {
        5000
    }

    /// The rules that add or change instructions. They come last, since their padding looks like dead code.
    pub fn work_around(self, program: &Program, method: MethodId, code: &mut Code) {
        if self.min_api <= 22 {
            swap_multiplications(code);
            pad_forwarding_constructor(program, method, code);
        }
        if self.min_api <= 23 {
            catch_self_recursion(method, code);
        }
        if self.min_api <= 28 {
            split_handlers_by_type(code);
        }
        let mut padding: Vec<(usize, Insn)> = Vec::new();
        let nop = |at: usize| (at, Insn::new(NOP, &[], Operand::None));
        if self.min_api <= 22 {
            padding.extend(handlers_that_loop(code).map(nop));
        }
        if self.min_api <= 23 {
            padding.extend(signum_calls(program, code));
        }
        padding.extend(empty_loops(code).map(nop));
        if self.min_api <= 28 {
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
        code.registers += 1;
        code.insns[0].regs.list[0] += 1;
        code.insns.insert(0, Insn::new(CONST_4, &[0], Operand::Literal(0)));
    }
}

/// API 23 inlines a method into itself until memory runs out, unless it has a handler.
fn catch_self_recursion(method: MethodId, code: &mut Code) {
    let is_self_call =
        |insn: &Insn| matches!(insn.operand, Operand::Item(Item::Method(callee)) if callee.def == method);
    let mut calls = code.insns.iter().enumerate().filter(|(_, insn)| is_self_call(insn));
    let has_locks = || code.insns.iter().any(|insn| insn.opcode == MONITOR_ENTER);
    if let Some((at, call)) = calls.nth(4).filter(|_| code.tries.is_empty() && code.registers > 0 && !has_locks()) {
        let (at, line, handler) = (at as u32, call.line, code.insns.len() as u32);
        code.tries.push(Try { range: at..at + 1, handlers: [(None, handler)].into() });
        code.insns.extend([
            Insn::new(MOVE_EXCEPTION, &[0], Operand::None),
            Insn { line, ..Insn::new(THROW, &[0], Operand::None) },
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
    handlers.filter(leads_to_test).collect::<std::collections::BTreeSet<_>>().into_iter()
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
    let call = Insn::new(INVOKE_VIRTUAL_RANGE + 3, &[], Operand::Item(Item::Method(program.method_ref(signum))));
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
