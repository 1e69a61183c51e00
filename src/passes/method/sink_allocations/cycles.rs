//! New objects that hold each other, so that each keeps the others from being sunk.
//!
//! ```text
//!     put v1, v2, Node.next
//!     put v2, v1, Node.next                 if.eq v0, 0, b1, b2
//!     if.eq v0, 0, b1, b2         =>    b1: put v1, v2, Node.next
//! b1: invoke.static keep(v1)                put v2, v1, Node.next
//!                                           invoke.static keep(v1)
//! ```
//!
//! Sound because the method touches no other field of theirs that holds a reference, and nothing else has them until
//! the block where the stores go. It declines unless one block makes them all, and one below it has every escape.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::allocation::{Allocation, Usage};
use super::survey::{Survey, hangs_from};
use crate::ir::{Body, Op, Value};

/// The most objects that hold each other.
const MAX_GROUP: usize = 6;

/// Moves the stores that link a group of objects down to the one block where any of them escapes.
pub fn link_late(survey: &Survey, body: &mut Body) -> Option<()> {
    let (links, escape) = survey.allocations.iter().find_map(|&first| group(survey, body, first))?;
    let block = survey.home(escape);
    for link in links {
        body.insert(block, body.index_in(block, escape), body[link].clone());
        body.remove(link);
    }
    Some(())
}

/// The stores that link the object with others, and the first instruction that lets one of them escape.
fn group(survey: &Survey, body: &Body, first: Allocation) -> Option<(Vec<Value>, Value)> {
    let (facts, top) = (survey.facts, survey.home(first.object));
    let member = |object: Value| {
        survey.allocation(object).filter(|_| survey.home(object) == top && matches!(body[object].op, Op::New(_)))
    };
    let mut members = IndexSet::<Value, FxBuildHasher>::from_iter([first.object]);
    let (mut links, mut accesses, mut escapes, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
    while let Some(&object) = members.get_index(next) {
        let allocation = member(object).filter(|_| next < MAX_GROUP)?;
        for &user in survey.users.of(object).iter().filter(|&&user| user != allocation.built) {
            let (inst, is_at_top) = (&body[user], survey.home(user) == top);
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
    let aside = survey.home(escape);
    // A read of a reference could give a member another name, and a store could undo a link.
    let is_plain = |&access: &Value| match body[access].op {
        Op::Get(field) | Op::Put(field) => !facts.program.names.is_reference(facts.program[field.def].ty),
        _ => true,
    };
    let is_reached_once = aside != top && hangs_from(body, aside, top);
    (is_reached_once && escapes.iter().all(|&each| survey.home(each) == aside) && accesses.iter().all(is_plain))
        .then_some((links, escape))
}
