//! Propagates constants, ranges, nullness and types through fields, arguments and results.
//!
//! ```text
//! field static debug: boolean            ; only ever stored under its own test
//! v0 = get-static debug
//! if.eq v0, 0, b1, b2             =>     goto b1
//! ```
//!
//! Sound because the [fixed point](crate::analysis::values::solve) starts from all that the pins let outside code do.
//! Each body is then rewritten as `constants` does, with those facts. A method that the fixed point never calls
//! loses its body, so that shaking can take what only it needed.

use crate::Result;
use crate::ir::BlockId;
use crate::passes::App;
use crate::passes::method::constants;

pub fn run(app: &mut App) -> Result<usize> {
    app.analyse(true)?;
    // A stub is right only if every caller is rewritten too, so bisecting takes the pass as one step.
    if !app.driver.allows(|| "member-values: all of one round".into()) {
        app.forget();
        return Ok(0);
    }
    Ok(app.rewrite_bodies(|body, facts, driver| {
        let is_initialiser = facts.program[body.method].name == facts.program.known.clinit;
        let rewrites = match facts.values.is_some_and(|values| values.is_called(body.method)) {
            true => constants::run(body, facts),
            false
                if is_initialiser
                    || body[body[BlockId::ENTRY].insts[0]].op.is_terminator() && body.blocks.len() == 1 =>
            {
                return 0;
            }
            false => {
                body.throw_null(BlockId::ENTRY, 0);
                body[BlockId::ENTRY].guard = None;
                1
            }
        };
        if rewrites > 0 {
            driver.finish_edit("member-values", body, facts.program);
        }
        driver.revisit(body, facts);
        rewrites
    }))
}
