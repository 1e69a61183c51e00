//! Passes over enums.

mod constants;
pub mod switch_maps;
pub mod unbox;

use crate::analysis::facts::Facts;
use crate::ir::{Inst, Op};
use crate::program::Origin;

/// The name of the method of `Enum` or `Object` that the instruction calls.
fn inherited_call<'a>(facts: Facts<'a>, inst: &Inst) -> Option<&'a [u8]> {
    let (program, Op::Invoke(_, callee)) = (facts.program, inst.op) else { return None };
    let def = &program[callee.def];
    let is_inherited = [program.known.enumeration, program.known.object].contains(&def.owner);
    (def.origin == Origin::Library && is_inherited && !def.access.is_static()).then(|| program.names.string(def.name))
}
