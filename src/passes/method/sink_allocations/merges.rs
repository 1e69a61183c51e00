//! Builds one object after a join, where each edge brought one of its own.
//!
//! ```text
//! b1: v1 = new Cell(1)
//! b2: v2 = new Cell(v0)           =>    b3: v4 = phi b1: 1, b2: v0
//! b3: v3 = phi b1: v1, b2: v2               v3 = new Cell(v4)
//! ```
//!
//! Sound because each object is made anew whenever its edge is taken, by the same plain constructor, and nothing but
//! the phi uses it. It declines for handlers, and if making one could initialise a class that shows.

use super::allocation::Allocation;
use super::survey::{Survey, hangs_from};
use crate::ir::{Args, BlockId, Body, Inst, Op, Value};
use crate::passes::method::owed::{self, Debt};

pub fn build_after_join(survey: &Survey, body: &mut Body, phi: Value) -> Option<()> {
    let block = survey.home(phi);
    let input = |(&arg, &pred): (&Value, &BlockId)| {
        let allocation = survey.allocation(arg)?;
        let has_no_other_use = survey.users.of(arg).len() == 1 + usize::from(allocation.built != arg);
        let is_fresh = has_no_other_use && hangs_from(body, pred, survey.home(arg));
        (is_fresh && owed::debt(survey.facts, body, arg, true) == Some(Debt::Nothing)).then_some(allocation)
    };
    let inputs: Vec<Allocation> = body[phi].args.iter().zip(&body[block].preds).map(input).collect::<Option<_>>()?;
    let (made, built) = (body[inputs[0].object].clone(), body[inputs[0].built].clone());
    let is_alike = |each: &Allocation| {
        (body[each.object].op, body[each.built].op, body[each.built].args.len())
            == (made.op, built.op, built.args.len())
    };
    if body.is_handler(block) || matches!(made.op, Op::NewArray(_)) || !inputs.iter().all(is_alike) {
        return None;
    }
    let has_constructor = inputs[0].built != inputs[0].object;
    let merge = |n: usize| {
        let args: Args = inputs.iter().map(|each| body[each.built].args[n]).collect();
        body.add_phi(block, body[args[0]].kind, &args)
    };
    let mut args: Args = (usize::from(has_constructor)..built.args.len()).map(merge).collect();
    let at = body.phis(block).count();
    let object = if has_constructor {
        let object = body.insert(block, at, made);
        args.insert(0, object);
        body.insert(block, at + 1, Inst { args, ..built });
        object
    } else {
        body.insert(block, at, Inst { args, ..made })
    };
    inputs.iter().flat_map(|each| [each.object, each.built]).for_each(|value| body.remove(value));
    body.replace(phi, object);
    Some(())
}
