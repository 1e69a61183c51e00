//! The calls to the platform that passes put into code.

use crate::ir::{Call, Op};
use crate::program::{Program, TypeId};

pub const STRING: &str = "Ljava/lang/String;";
pub const BUILDER: &str = "Ljava/lang/StringBuilder;";

/// A call of a method that every platform has.
pub fn call(program: &Program, kind: Call, owner: &str, name: &str, descriptor: &str) -> Op {
    let method = program.find_method(owner, name, descriptor).expect("every platform has the method");
    Op::Invoke(kind, program.method_ref(method))
}

/// `String.valueOf` for a value of this type.
pub fn value_of(program: &Program, ty: TypeId) -> Op {
    call(program, Call::Static, STRING, "valueOf", &format!("({}){STRING}", printed_as(program, ty)))
}

/// The overload of `StringBuilder.append` with this parameter.
pub fn append(program: &Program, parameter: &str) -> Op {
    call(program, Call::Virtual, BUILDER, "append", &format!("({parameter}){BUILDER}"))
}

/// The parameter of the overload that prints a value of this type.
pub fn printed_as(program: &Program, ty: TypeId) -> &'static str {
    match program.names.letter(ty) {
        b'Z' => "Z",
        b'C' => "C",
        b'J' => "J",
        b'F' => "F",
        b'D' => "D",
        b'B' | b'S' | b'I' => "I",
        _ => "Ljava/lang/Object;",
    }
}
