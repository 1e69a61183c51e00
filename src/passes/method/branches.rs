//! Sends an edge past a test that it settles, and turns a choice between 0 and 1 into the condition itself.
//!
//! ```text
//! b3: v2 = phi b1: 0, b2: v1          b1: goto b4
//!     if.eq v2, 0, b4, b5       =>    b2: if.eq v1, 0, b4, b5
//! ```
//!
//! Sound because the block holds nothing but phis and its test, and none of its phis is used where the new edge
//! leads. Loop headers are left alone, so that loops keep one entry.

use smallvec::SmallVec;

use super::narrowing;
use super::queries::edges_bringing;
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::ir::{BinaryOp, BlockId, Body, Cond, Dominators, Element, Inst, Kind, Num, Op, PosId, Users, Value};

/// Larger joins are left alone, since each new edge searches them.
const MAX_JOIN: usize = 200;

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let joins: SmallVec<BlockId, 8> =
        body.block_ids().filter(|&block| body.phis(block).next().is_some() && !body.is_loop_header(block)).collect();
    let threaded = thread(body, facts, &joins);
    if threaded > 0 {
        threaded
    } else {
        joins.into_iter().filter(|&join| select_boolean(facts, body, join).is_some()).count()
    }
}

/// Sends each edge that brings a join a known value straight to where the join's test leads.
fn thread(body: &mut Body, facts: Facts, joins: &[BlockId]) -> usize {
    let is_candidate = |&&block: &&BlockId| {
        let branch = &body[body[block].terminator()];
        let tests_own_phi = || {
            body.phis(block).any(|phi| phi == branch.args[0])
                && branch.args[1..].iter().all(|&arg| body.as_const(arg).is_some())
        };
        let is_bare = body.phis(block).count() + 1 == body[block].insts.len() && body[block].preds.len() <= MAX_JOIN;
        matches!(branch.op, Op::If(_) | Op::Switch(_)) && is_bare && tests_own_phi() && !body.is_handler(block)
    };
    let candidates: SmallVec<BlockId, 4> = joins.iter().filter(is_candidate).copied().collect();
    if candidates.is_empty() {
        return 0;
    }
    let (dominators, users, homes, non_null) =
        (Dominators::new(body), Users::new(body), body.homes(), NonNull::new(facts, body));
    // Edges that were added or moved leave the tables above stale for their blocks.
    let mut is_touched = vec![false; body.blocks.len()];
    let mut rewrites = 0;
    for block in candidates {
        if is_touched[block.index()] || body[block].succs.iter().any(|to| is_touched[to.index()]) {
            continue;
        }
        let (branch, phis): (_, SmallVec<Value, 4>) = (body[block].terminator(), body.phis(block).collect());
        // The blocks in which a phi is used, a use by a later phi counting for the block that its edge leaves.
        let mut places = SmallVec::<BlockId, 8>::new();
        for (&phi, &user) in phis.iter().flat_map(|phi| users.of(*phi).iter().map(move |user| (phi, user))) {
            let home = homes[user.index()];
            if body[user].op == Op::Phi {
                places.extend(edges_bringing(body, home, user, phi))
            } else {
                places.push(home)
            }
        }
        places.retain(|place| *place != block);
        for n in 0..body[block].preds.len() {
            let (pred, tested) = (body[block].preds[n], body[branch].args[0]);
            // A reference that is not null counts as 1.
            let bits = body.as_const(body[tested].args[n]).or(non_null.argument(tested, n).then_some(1));
            let Some(target) = bits.map(|bits| outcome(body, block, bits)) else { continue };
            let is_behind_other_edge = |&place: &BlockId| {
                let leads_there =
                    |&to: &BlockId| to != target && body[to].preds[..] == [block] && dominators.dominates(to, place);
                place.index() < is_touched.len() && body[block].succs.iter().any(leads_there)
            };
            if body[target].preds.len() > MAX_JOIN
                || body.is_loop_header(target) && target > block
                || !places.iter().all(is_behind_other_edge)
            {
                continue;
            }
            let detour = body.add_block(body[pred].rank);
            let index = body[target].pred_index(block);
            for phi in body.phis(target).collect::<SmallVec<Value, 4>>() {
                let arg = body[phi].args[index];
                let arg = if phis.contains(&arg) { body[arg].args[n] } else { arg };
                body[phi].args.push(arg);
            }
            body.push_goto(detour, target);
            body[detour].preds.push(pred);
            body[pred].succs.iter_mut().filter(|to| **to == block).for_each(|to| *to = detour);
            is_touched[target.index()] = true;
            rewrites += 1;
        }
    }
    rewrites
}

/// Where the block's test leads for a constant.
fn outcome(body: &Body, block: BlockId, bits: i64) -> BlockId {
    let (branch, succs) = (&body[body[block].terminator()], &body[block].succs);
    match branch.op {
        Op::If(cond) => succs[usize::from(!cond.holds(bits, body.as_const(branch.args[1]).unwrap_or_default()))],
        Op::Switch(keys) => succs[body.keys(keys).binary_search(&(bits as i32)).unwrap_or(succs.len() - 1)],
        _ => unreachable!("the block ends in a test"),
    }
}

/// `flag ? 1 : 0` is `flag`, and `flag ? 0 : 1` is `flag ^ 1`.
fn select_boolean(facts: Facts, body: &mut Body, join: BlockId) -> Option<()> {
    let [a, b] = body[join].preds[..] else { return None };
    let is_empty_arm =
        |arm: BlockId| body[arm].insts.len() == 1 && body[arm].preds.len() == 1 && body[arm].succs.len() == 1;
    let fork_of = |arm: BlockId| if is_empty_arm(arm) { body[arm].preds[0] } else { arm };
    let (fork, phi) = (fork_of(a), body.phis(join).next().filter(|_| body.phis(join).count() == 1)?);
    let branch = &body[body[fork].terminator()];
    let Op::If(cond @ (Cond::Eq | Cond::Ne)) = branch.op else { return None };
    let flag = branch.args[0];
    let is_boolean = body[flag].kind == Kind::Narrow && narrowing::fits(facts.program, body, flag, Element::Boolean);
    if fork != fork_of(b) || body[phi].kind != Kind::Narrow || body.as_const(branch.args[1]) != Some(0) || !is_boolean {
        return None;
    }
    let when_set = body[fork].succs[usize::from(cond == Cond::Eq)];
    let set_index = body[join].pred_index(if when_set == join { fork } else { when_set });
    let result = match [set_index, 1 - set_index].map(|n| body.as_const(body[phi].args[n])) {
        [Some(1), Some(0)] => flag,
        [Some(0), Some(1)] => {
            let one = body.constant(Kind::Narrow, 1);
            let at = body[fork].insts.len() - 1;
            body.insert(
                fork,
                at,
                Inst::new(Op::Binary(BinaryOp::Xor, Num::Int), &[flag, one], Kind::Narrow, PosId::default()),
            )
        }
        _ => return None,
    };
    body.replace(phi, result);
    Some(())
}
