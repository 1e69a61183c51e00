//! Bugs in shipped versions of Android, each as a named rule that applies when the app supports such a version.
//! These are the rules that others consult. Those that patch finished code are in `workarounds.rs`.

use crate::ir::types::{RefType, Types};
use crate::ir::{BinaryOp, Body, Compare, Element, Num, Op, UnaryOp, Value};
use crate::program::{Program, TypeId};

#[derive(Clone, Copy)]
pub struct Devices {
    pub min_api: u32,
}

impl Devices {
    pub fn has_dalvik(self) -> bool {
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

    /// Up to API 32, the verifier rejects returning a class that the device lacks as this type, unless it is that class.
    pub fn rejects_absent_class_as(self, program: &Program, returns: TypeId) -> bool {
        let takes_anything =
            returns == program.known.object || program.is_interface(returns) && program.always_loads(returns);
        self.min_api <= 32 && program.names.is_reference(returns) && !takes_anything
    }

    /// On the branch that follows `instance-of`, the verifier of every version gives its operand the tested class. This
    /// says whether that can leave the operand with a weaker type than its own, once the branch has joined others.
    ///
    /// A register that is null on the paths seen so far takes any class, and so one that is no subclass of its own.
    /// An array of interfaces takes arrays of classes, two of which join as `Object[]`.
    pub fn type_test_can_weaken(self, program: &Program, operand: Op, actual: RefType, tested: TypeId) -> bool {
        let RefType::Of { base, dimensions } = actual else { return false };
        if program.is_interface(tested) {
            false
        } else if program.is_interface(base) {
            dimensions > 0
        } else {
            matches!(operand, Op::Phi | Op::ArrayGet(_)) && actual.join(program, RefType::of(program, tested)) != actual
        }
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
}
