//! Removes locking of an object whose lock the method holds already.
//!
//! It changes nothing, since locks are reentrant. But both locks would share a register, and ART's verifier then
//! loses track of the object's other copies, which leaves the method to the interpreter for good.

use smallvec::SmallVec;

use crate::ir::{Body, Op, Value};

/// As many as ART's verifier follows.
const MAX_NESTING: usize = 32;

/// Returns whether anything went. Code whose locks do not nest is left alone.
pub fn remove_reentry(body: &mut Body) -> bool {
    if body.insts.iter().filter(|inst| inst.op == Op::MonitorEnter).count() < 2 {
        return false;
    }
    let inner = reentrant_operations(body).unwrap_or_default();
    inner.iter().for_each(|&value| body.remove(value));
    !inner.is_empty()
}

fn reentrant_operations(body: &Body) -> Option<Vec<Value>> {
    let mut entries: Vec<Option<SmallVec<Value, 4>>> = vec![None; body.blocks.len()];
    entries[0] = Some(SmallVec::new());
    let (mut pending, mut inner) = (vec![0], Vec::new());
    while let Some(index) = pending.pop() {
        let (block, mut held) = (&body.blocks[index], entries[index].clone()?);
        let mut edges = Vec::new();
        for &value in &block.insts {
            let op = body[value].op;
            // To the verifier, `monitor-exit` never throws.
            if block.guards(value) && op != Op::MonitorExit {
                edges.extend(block.catches().iter().map(|catch| (catch.handler, held.clone())));
            }
            if matches!(op, Op::MonitorEnter | Op::MonitorExit) {
                let object = body.uncast(body[value].args[0]);
                if op == Op::MonitorExit && held.pop() != Some(object) || held.len() == MAX_NESTING {
                    return None;
                }
                inner.extend(held.contains(&object).then_some(value));
                held.extend((op == Op::MonitorEnter).then_some(object));
            }
        }
        edges.extend(block.succs.iter().map(|&to| (to, held.clone())));
        for (to, held) in edges {
            match entries[to.index()].replace(held.clone()) {
                None => pending.push(to.index()),
                Some(known) if known != held => return None,
                Some(_) => {}
            }
        }
    }
    Some(inner)
}
