//! New objects that hold each other, so that each keeps the others from being sunk.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::allocation::{Allocation, Usage};
use crate::analysis::facts::Facts;
use crate::ir::{BlockId, Body, Op, Users, Value};

/// The most objects that hold each other.
const MAX_GROUP: usize = 6;

/// Moves the stores that link a group of objects down to the one block where any of them escapes.
pub fn link_late(
    facts: Facts,
    body: &mut Body,
    users: &Users,
    homes: &[BlockId],
    allocations: &[Allocation],
) -> Option<()> {
    let (links, escape) = allocations.iter().find_map(|&first| group(facts, body, users, homes, allocations, first))?;
    let block = homes[escape.index()];
    for link in links {
        body.insert(block, body.index_in(block, escape), body[link].clone());
        body.remove(link);
    }
    Some(())
}

/// The stores that link the object with others, and the first instruction that lets one of them escape.
fn group(
    facts: Facts,
    body: &Body,
    users: &Users,
    homes: &[BlockId],
    allocations: &[Allocation],
    first: Allocation,
) -> Option<(Vec<Value>, Value)> {
    let top = homes[first.object.index()];
    let member = |object: Value| {
        let index = allocations.binary_search_by(|each| object.cmp(&each.object)).ok()?;
        (homes[object.index()] == top && matches!(body[object].op, Op::New(_))).then_some(allocations[index])
    };
    let mut members = IndexSet::<Value, FxBuildHasher>::from_iter([first.object]);
    let (mut links, mut accesses, mut escapes, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while let Some(&object) = members.get_index(next) {
        let allocation = member(object).filter(|_| next < MAX_GROUP)?;
        for &user in users.of(object).iter().filter(|&&user| user != allocation.built) {
            let (inst, is_at_top) = (&body[user], homes[user.index()] == top);
            let holder = inst.args.first().and_then(|&holder| member(holder)).filter(|_| is_at_top);
            match (inst.op, holder) {
                (Op::Phi, _) => return None,
                (Op::Put(field), Some(_)) if member(inst.args[1]).is_some() && facts.field_always_links(field) => {
                    members.extend(inst.args.iter().copied());
                    links.push(user);
                }
                (_, Some(holder)) if holder.built == user => _ = members.insert(holder.object),
                _ if allocation.usage(facts, body, user) == Usage::Escape => escapes.push(user),
                _ => accesses.push(user),
            }
        }
        next += 1;
    }
    links.sort_unstable();
    links.dedup();
    let escape = *escapes.iter().min().filter(|_| !links.is_empty())?;
    let aside = homes[escape.index()];
    // A field that holds a member is left alone: a read of it could give any of them another name.
    let is_plain = |&access: &Value| match body[access].op {
        Op::Get(field) | Op::Put(field) => !facts.program.names.is_reference(facts.program[field.def].ty),
        _ => true,
    };
    let mut above =
        std::iter::successors(Some(aside), |&block| if let [only] = body[block].preds[..] { Some(only) } else { None });
    let is_reached_once = aside != top && above.by_ref().take(8).any(|block| block == top);
    (is_reached_once && escapes.iter().all(|each| homes[each.index()] == aside) && accesses.iter().all(is_plain))
        .then_some((links, escape))
}
