//! Small questions about instructions that several passes ask.

use crate::analysis::facts::Facts;
use crate::ir::{BlockId, Body, Op, Value};

/// Whether the result is an object or array that did not exist before.
pub fn allocates(op: Op) -> bool {
    matches!(op, Op::New(_) | Op::NewArray(_) | Op::FilledArray(_))
}

/// Whether the member that the operation names, if any, is on every device. If it is not, that error comes before
/// the one for a null receiver.
pub fn member_always_links(facts: Facts, op: Op) -> bool {
    match op {
        Op::Get(field) | Op::Put(field) => facts.field_always_links(field),
        Op::Invoke(_, method) => facts.method_always_links(method),
        _ => true,
    }
}

/// The predecessors of `home` from which `value` flows into its `phi`.
pub fn edges_bringing(body: &Body, home: BlockId, phi: Value, value: Value) -> impl Iterator<Item = BlockId> {
    body[phi].args.iter().zip(&body[home].preds).filter(move |edge| *edge.0 == value).map(|edge| *edge.1)
}
