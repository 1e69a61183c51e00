//! The text form of programs and bodies, for `shrinker ir` and golden files.
//!
//! ```text
//! class Cat extends Animal implements Pet
//! field final Cat.lives: int
//!
//! fn Cat.spend(v0, v1: int) -> int {
//!     v2 = get v0, Cat.lives: int
//!     v3 = div.int v2, v1 catch ArithmeticException b2
//!     goto b1
//! b1:
//!     return v3
//! b2:
//!     return 0
//! }
//! ```
//!
//! Everything is public unless it says `private`, `protected` or `package`. A method is static unless its first
//! argument, the receiver, has no type. A member with no class belongs to `Main`, and `java.lang.` is left out.

mod parse;
mod print;

pub use parse::parse;
pub use print::{print_body, print_class, print_field, print_signature};

use super::{BinaryOp, Compare, Cond, Element, Num, Op, UnaryOp};
use crate::program::Access;

const DEFAULT_CLASS: &str = "Main";

const MODIFIERS: [(&str, Access); 10] = [
    ("private", Access::PRIVATE),
    ("protected", Access::PROTECTED),
    ("static", Access::STATIC),
    ("final", Access::FINAL),
    ("volatile", Access::VOLATILE),
    ("abstract", Access::ABSTRACT),
    ("native", Access::NATIVE),
    ("synchronized", Access::DECLARED_SYNCHRONIZED),
    ("synthetic", Access::SYNTHETIC),
    ("enum", Access::ENUM),
];

/// The first word of an instruction.
fn mnemonic(op: Op) -> String {
    let name = match op {
        Op::Binary(op, num) => return format!("{}.{}", op.name(), num.name()),
        Op::ArrayGet(element) => return format!("aget.{}", element.name()),
        Op::ArrayPut(element) => return format!("aput.{}", element.name()),
        Op::If(cond) => return format!("if.{}", cond.name()),
        Op::Invoke(call, _) => return format!("invoke.{}", call.name()),
        Op::Unary(op) => op.name(),
        Op::Compare(compare) => compare.name(),
        Op::Removed => "removed",
        Op::Alias => "alias",
        Op::Const(_) => "const",
        Op::Param(_) => "param",
        Op::Phi => "phi",
        Op::Caught => "caught",
        Op::String(_) => "string",
        Op::Class(_) => "class",
        Op::Handle(_) => "handle",
        Op::MethodType(_) => "method-type",
        Op::Cast(_) => "cast",
        Op::InstanceOf(_) => "instance-of",
        Op::NullCheck => "null-check",
        Op::New(_) => "new",
        Op::NewArray(_) => "new-array",
        Op::FilledArray(_) => "filled-array",
        Op::FillArray(_) => "fill-array",
        Op::ArrayLength => "length",
        Op::Get(_) => "get",
        Op::Put(_) => "put",
        Op::GetStatic(_) => "get-static",
        Op::PutStatic(_) => "put-static",
        Op::InvokePolymorphic(..) => "invoke.polymorphic",
        Op::InvokeCustom(_) => "invoke.custom",
        Op::MonitorEnter => "monitor-enter",
        Op::MonitorExit => "monitor-exit",
        Op::Goto => "goto",
        Op::Switch(_) => "switch",
        Op::Return => "return",
        Op::Throw => "throw",
    };
    name.to_owned()
}

/// The operations that their mnemonic says all about.
fn plain_ops() -> impl Iterator<Item = Op> {
    let single = [Op::Phi, Op::Caught, Op::NullCheck, Op::ArrayLength, Op::MonitorEnter, Op::MonitorExit];
    (single.into_iter().chain([Op::Goto, Op::Return, Op::Throw]))
        .chain(UnaryOp::ALL.iter().copied().map(Op::Unary))
        .chain(Compare::ALL.iter().copied().map(Op::Compare))
        .chain(Cond::ALL.iter().copied().map(Op::If))
        .chain(Element::ALL.iter().flat_map(|&element| [Op::ArrayGet(element), Op::ArrayPut(element)]))
        .chain(BinaryOp::ALL.iter().flat_map(|&op| Num::ALL.iter().map(move |&num| Op::Binary(op, num))))
}
