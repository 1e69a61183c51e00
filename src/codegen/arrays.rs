//! Picks the shortest way to make a small array of ints.

use crate::ir::{Body, Element, Op, Value};
use crate::program::Program;

/// More would need registers in a row.
const MAX_LENGTH: i64 = 5;

/// Turns a `new-array` that is filled at once into `filled-new-array`, and says whether any was.
pub fn fill_at_creation(program: &Program, body: &mut Body) -> bool {
    let mut changed = false;
    for block in body.block_ids() {
        for at in 0..body[block].insts.len() {
            let array = body[block].insts[at];
            let Op::NewArray(ty) = body[array].op else { continue };
            let Some(length @ 1..=MAX_LENGTH) = body.as_const(body[array].args[0]) else { continue };
            let next = &body[block].insts[at + 1..];
            let stores = &next[..next.len().min(length as usize)];
            let element = |(index, &store): (i64, &Value)| {
                let inst = &body[store];
                let is_next =
                    inst.op == Op::ArrayPut(Element::Narrow) && inst.args[0] == array && !body[block].guards(store);
                (is_next && body.as_const(inst.args[1]) == Some(index)).then(|| inst.args[2])
            };
            let elements: Vec<Value> = (0..).zip(stores).map_while(element).collect();
            if elements.len() as i64 == length && program.names.element(ty) == Some(program.known.int) {
                let stores = stores.to_vec();
                stores.iter().for_each(|&store| body.remove(store));
                body.rewrite(array, Op::FilledArray(ty), &elements);
                changed = true;
            }
        }
    }
    changed
}
