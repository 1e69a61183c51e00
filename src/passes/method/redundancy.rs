//! Value numbering: removes computations, tests and null checks that an earlier one settles.
//!
//! ```text
//! v2 = add.int v0, v1
//! v3 = add.int v1, v0    =>    v2 = add.int v0, v1
//! ```
//!
//! Sound because the earlier instruction dominates the later and has completed, and because only operations whose
//! result depends on their arguments alone are numbered. Loads are left to `load-store`. A null check also goes when
//! the next thing that can be noticed dereferences the same value under the same handlers.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::queries::member_always_links;
use crate::analysis::facts::Facts;
use crate::analysis::library::Trait;
use crate::analysis::targets::Callees;
use crate::analysis::values::{Fact, arithmetic};
use crate::ir::{Args, BlockId, Body, Cond, Dominators, Kind, Op, Value};

/// How many of the tests above are consulted for each value.
const MAX_TESTS: usize = 8;

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let dominators = Dominators::new(body);
    // A walk in preorder never returns to a block that it has left, so a stale entry can be overwritten.
    let mut seen: FxHashMap<(Op, Args), (Value, BlockId)> = FxHashMap::default();
    // For each value, the tests that held on the way into a block: the block, the condition and the other operand.
    let mut tests: FxHashMap<Value, Vec<(BlockId, Cond, Value)>> = FxHashMap::default();
    let (mut rewrites, mut jumps) = (0, Vec::new());
    for block in dominators.preorder() {
        if let [pred] = body[block].preds[..]
            && let (Op::If(cond), &[a, b]) = (body[body[pred].terminator()].op, &body[body[pred].terminator()].args[..])
        {
            let cond = if body[pred].succs[0] == block { cond } else { cond.negated() };
            for (value, test) in [(a, (block, cond, b)), (b, (block, cond.swapped(), a))] {
                tests.entry(value).or_default().extend(body.as_const(value).is_none().then_some(test));
            }
        }
        for at in 0..body[block].insts.len() {
            let value = body[block].insts[at];
            body.resolve_args(value);
            let Some(key) = key(facts, body, value) else { continue };
            let counts_here = |&&(_, home): &&(Value, BlockId)| {
                if key.0 == Op::Phi { home == block } else { dominators.dominates(home, block) }
            };
            if let Some(&(earlier, _)) = seen.get(&key).filter(counts_here) {
                body.replace(value, earlier);
                rewrites += 1;
            } else if !body[block].guards(value) {
                seen.insert(key, (value, block));
            } else if body[body[block].succs[0]].preds.len() == 1 {
                seen.insert(key, (value, body[block].succs[0]));
            }
        }
        let branch = &body[body[block].terminator()];
        if let (Op::If(cond), Some(known)) = (branch.op, branch.args.first().and_then(|tested| tests.get_mut(tested))) {
            while known.pop_if(|test| !dominators.dominates(test.0, block)).is_some() {}
            let known = known.iter().rev().take(MAX_TESTS).filter(|test| dominators.dominates(test.0, block));
            let outcome = settle(facts, body, cond, branch.args[1], known.map(|test| (test.1, test.2)));
            jumps.extend(outcome.map(|holds| (block, body[block].succs[usize::from(!holds)])));
        }
    }
    rewrites += jumps.len() + body.block_ids().map(|block| drop_early_null_checks(facts, body, block)).sum::<usize>();
    jumps.into_iter().for_each(|(block, to)| body.jump(block, to));
    rewrites
}

/// What two instructions share if they give the same result. `None` if that depends on more.
fn key(facts: Facts, body: &Body, value: Value) -> Option<(Op, Args)> {
    let inst = &body[value];
    let mut args = inst.args.clone();
    match inst.op {
        Op::Binary(op, num) if op.commutes(num) => args.sort_unstable(),
        Op::Phi | Op::Binary(..) | Op::Unary(_) | Op::Compare(_) | Op::Cast(_) | Op::InstanceOf(_) => {}
        Op::ArrayLength | Op::String(_) | Op::Class(_) => {}
        Op::Invoke(_, method)
            if facts.traits(method.def).contains(Trait::STABLE)
                && facts.callees_in(body, value) == Callees::One(method.def) => {}
        _ => return None,
    }
    Some((inst.op, args))
}

/// Whether `x cond right` holds, given tests of `x` that did.
fn settle(
    facts: Facts,
    body: &Body,
    cond: Cond,
    right: Value,
    known: impl Iterator<Item = (Cond, Value)>,
) -> Option<bool> {
    // The orders of two operands, as -1, 0 and 1, that are still possible.
    let mut orders: SmallVec<i64, 3> = SmallVec::from([-1, 0, 1]);
    let mut range = Fact::INT;
    for (held, other) in known {
        if other == right {
            orders.retain(|order| held.holds(*order, 0));
        }
        range = match (held, body.as_const(other)) {
            (Cond::Eq, Some(bits)) => range.narrowed_to(bits, bits),
            (Cond::Lt | Cond::Le, Some(bits)) => range.narrowed_to(i64::MIN, bits - i64::from(held == Cond::Lt)),
            (Cond::Gt | Cond::Ge, Some(bits)) => range.narrowed_to(bits + i64::from(held == Cond::Gt), i64::MAX),
            _ => range,
        };
    }
    let first = cond.holds(*orders.first()?, 0);
    let by_range =
        || arithmetic::decide(facts.program, cond, range, Fact::constant(Kind::Narrow, body.as_const(right)?));
    orders.iter().all(|&order| cond.holds(order, 0) == first).then_some(first).or_else(by_range)
}

/// Removes the block's null checks that a later instruction would make before anything could be noticed.
fn drop_early_null_checks(facts: Facts, body: &mut Body, block: BlockId) -> usize {
    let mut dropped = 0;
    for at in 0..body[block].insts.len() {
        let check = body[block].insts[at];
        if body[check].op != Op::NullCheck {
            continue;
        }
        let is_guarded = body[block].guards(check);
        let (home, rest) = if is_guarded { (body[block].succs[0], 0) } else { (block, at + 1) };
        let object = body.uncast(body[check].args[0]);
        let takes_over = |next: Value| body[next].op.dereferences() && body.uncast(body[next].args[0]) == object;
        let mut following = body[home].insts[rest..].iter().copied().take(16);
        let next = following.find(|&next| takes_over(next) || !facts.effects(body, next, false).is_removable());
        let Some(next) = next.filter(|&next| takes_over(next) && body[home].guards(next) == is_guarded) else {
            continue;
        };
        let brings_the_same = |handler: BlockId| {
            body.phis(handler).all(|phi| {
                body.same(
                    body[phi].args[body[handler].pred_index(block)],
                    body[phi].args[body[handler].pred_index(home)],
                )
            })
        };
        let catches = body[block].catches();
        let is_caught_alike = !is_guarded
            || catches == body[home].catches() && catches.iter().all(|catch| brings_the_same(catch.handler));
        let links = member_always_links(facts, body[next].op);
        if is_caught_alike && links && (!is_guarded || body[home].preds.len() == 1) {
            // What can fail in no other way reports the line of the check.
            if matches!(body[next].op, Op::Get(_) | Op::Put(_) | Op::ArrayLength | Op::NullCheck) {
                body[next].pos = body[check].pos;
            }
            body.remove(check);
            dropped += 1;
        }
    }
    dropped
}
