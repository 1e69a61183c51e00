//! Chooses between `filled-new-array` and `new-array` with stores.

use crate::ir::{BlockId, Body, Element, Inst, Kind, Op, Value};
use crate::program::{Program, TypeId};

/// More would need registers in a row.
const MAX_LENGTH: i64 = 5;

/// Turns a `new-array` of ints that is filled at once into `filled-new-array`, and says whether any was.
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

/// Turns the block's `at`th instruction, a `filled-new-array` of references, into `new-array` and stores.
pub fn fill_by_stores(body: &mut Body, block: BlockId, at: usize, ty: TypeId) {
    let array = body[block].insts[at];
    let Inst { args: elements, pos, .. } = body[array].clone();
    let length = body.constant(Kind::Narrow, elements.len() as i64);
    body.rewrite(array, Op::NewArray(ty), &[length]);
    // The stores cannot throw, so they need no handlers.
    let (block, at) =
        if body[block].guards(array) { (body.split_edge(block, body[block].succs[0]), 0) } else { (block, at + 1) };
    for (n, element) in elements.into_iter().enumerate() {
        let index = body.constant(Kind::Narrow, n as i64);
        body.insert(block, at + n, Inst::new(Op::ArrayPut(Element::Ref), &[array, index, element], Kind::Void, pos));
    }
}
