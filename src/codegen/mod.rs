//! From SSA to dex files.
//!
//! [`lower`] turns one body into symbolic [`Code`]: it prepares the body for what bytecode and devices demand,
//! allocates registers, emits instructions, and merges and lays out blocks. [`assemble`] then deals classes to dex
//! files and gives everything its index.

mod arrays;
pub mod assemble;
mod casts;
mod check;
pub mod devices;
mod emit;
mod frame;
mod layout;
pub mod lines;
mod locks;
mod machine;
pub mod mapped_lines;
mod peephole;
mod prepare;
mod registers;
pub mod select;
mod switches;
mod tail_merge;
#[cfg(test)]
mod tests;
mod workarounds;

use crate::dex::Code;
use crate::ir::{Body, Position};
use crate::program::Program;
use devices::Devices;

/// A method's bytecode.
pub struct Lowered {
    /// The `line` of each instruction that can throw is an index into `positions`.
    pub code: Code,
    pub positions: Vec<Position>,
}

/// Why a body has no bytecode.
#[derive(Debug)]
pub enum Refusal {
    /// The body is as the input had it, and ART's verifier would reject it.
    IllTyped,
    /// A bug in a pass or here.
    Fault(String),
}

/// With `prove`, a checker follows every value through the allocated code.
pub fn lower(program: &Program, mut body: Body, prove: bool) -> Result<Lowered, Refusal> {
    let devices = Devices { min_api: program.min_api };
    let types = prepare::prepare(program, devices, &mut body)?;
    let emitted = registers::allocate(program, devices, &body, &types).map_err(Refusal::Fault)?;
    if prove {
        check::check(&body, &emitted)
            .map_err(|fault| Refusal::Fault(format!("its registers are misallocated: {fault}")))?;
    }
    let mut function = machine::Function::new(&body, emitted);
    peephole::remove_redundant_writes(&mut function);
    function.simplify();
    tail_merge::merge_tails(&mut function);
    let mut code = layout::lay_out(function);
    frame::drop_unused_registers(&mut code);
    workarounds::apply(program, body.method, &mut code);
    code.lines = body.lines;
    Ok(Lowered { code, positions: body.positions })
}
