//! Moves reads from behind a join onto its edges, where it is known which object they read.
//!
//! ```text
//! b1: v1 = new Cell ...                   b1: v1 = new Cell ...
//!                                             v4 = get v1, Cell.value
//! b2: ...                           =>    b2: v5 = get v0, Cell.value
//! b3: v2 = phi b1: v1, b2: v0             b3: v3 = phi b1: v4, b2: v5
//!     v3 = get v2, Cell.value
//! ```
//!
//! Sound because the object is not null on any edge, and nothing between the edge and the read can change what is
//! read. It declines for handlers, on whose edges nothing can run.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::MAX_JOIN;
use super::allocation::{Allocation, Part, Usage, unboxes};
use super::survey::{Phis, Survey};
use crate::analysis::effects::field_place;
use crate::analysis::non_null::NonNull;
use crate::ir::{Args, BlockId, Body, Inst, Op, Value};

/// The most different reads that move out of one variable.
const MAX_READS: usize = 8;

/// For a phi that `allocation` flows into, if all that is done with it is to read what never changes.
pub fn before_phi(survey: &Survey, body: &mut Body, phi: Value, allocation: Allocation) -> Option<()> {
    let (facts, users, made) = (survey.facts, &survey.users, body[allocation.object].op);
    let keeps_it = |&user: &Value| {
        body[user].op == Op::Phi || user == allocation.built || allocation.usage(facts, body, user) != Usage::Escape
    };
    users.of(allocation.object).iter().all(keeps_it).then_some(())?;
    let phis = survey.phis_from(body, phi)?;
    let reads: Vec<Value> =
        phis.iter().flat_map(|&phi| users.of(phi)).copied().filter(|user| !phis.contains(user)).collect();
    let is_alike = |arg: &Value| phis.contains(arg) || body[*arg].op == made;
    let is_constant = |&read: &Value| match body[read].op {
        Op::Get(field) => facts.is_immutable(field.def) && facts.field_always_links(field),
        // Another class's `intValue` could do anything.
        op @ Op::Invoke(_, method) if unboxes(facts, op, made) => {
            facts.program[method.owner].access.is_final() || phis.iter().flat_map(|&phi| &body[phi].args).all(is_alike)
        }
        _ => false,
    };
    if reads.is_empty() || !reads.iter().all(is_constant) {
        return None;
    }
    let non_null = NonNull::new(facts, body);
    let is_half_built = |arg: &Value| body[*arg].op == Op::Param(0) && facts.program.is_constructor(body.method);
    let can_read = |&phi: &Value| {
        let is_ready = |(n, arg): (usize, &Value)| (is_alike(arg) || non_null.argument(phi, n)) && !is_half_built(arg);
        !body.is_handler(survey.home(phi)) && body[phi].args.iter().enumerate().all(is_ready)
    };
    let ops: IndexSet<Op, FxBuildHasher> = reads.iter().map(|&read| body[read].op).collect();
    if ops.len() > MAX_READS || !phis.iter().all(can_read) {
        return None;
    }
    for block in phis.iter().map(|&phi| survey.home(phi)) {
        split_edges(body, block);
    }
    for op in ops {
        let alike: Vec<Value> = reads.iter().copied().filter(|&read| body[read].op == op).collect();
        move_reads(survey, body, &feeding(body, &phis, &alike), &alike);
    }
    phis.into_iter().for_each(|phi| body.remove(phi));
    Some(())
}

/// Those of the phis whose objects can reach the reads. The others may hold objects that lack what is read.
fn feeding(body: &Body, phis: &Phis, reads: &[Value]) -> Phis {
    let (mut found, mut next): (Phis, _) = (reads.iter().map(|&read| body[read].args[0]).collect(), 0);
    while let Some(&phi) = found.get_index(next) {
        found.extend(body[phi].args.iter().filter(|&arg| phis.contains(arg)));
        next += 1;
    }
    phis.intersection(&found).copied().collect()
}

/// Replaces reads that are alike, each of one of the phis, with phis of what is read.
fn move_reads(survey: &Survey, body: &mut Body, phis: &Phis, reads: &[Value]) {
    let Inst { op, kind, pos, .. } = body[reads[0]];
    let parts: Vec<Value> = phis.iter().map(|&phi| body.add_phi(survey.home(phi), kind, &[])).collect();
    let part_of = |value: Value| phis.get_index_of(&value).map(|index| parts[index]);
    for (&phi, &part) in phis.iter().zip(&parts) {
        let edges = body[phi].args.clone().into_iter().zip(body[survey.home(phi)].preds.clone());
        let read =
            |(arg, edge)| part_of(arg).unwrap_or_else(|| put_on_edge(body, edge, Inst::new(op, &[arg], kind, pos)));
        body[part].args = edges.map(read).collect();
    }
    for &read in reads {
        body.replace(read, part_of(body[read].args[0]).expect("it reads one of the phis"));
    }
}

/// For an object that escapes in one block, and is only read in the join behind that.
pub fn before_rejoining(survey: &Survey, body: &mut Body, allocation: Allocation) -> Option<()> {
    let (facts, uses) = (survey.facts, survey.users.of(allocation.object));
    let join = survey.home(*uses.last()?);
    if body[join].preds.len() != 2 || body.is_loop_header(join) || body.is_handler(join) || uses.len() > MAX_JOIN {
        return None;
    }
    let usage = |user: Value| allocation.usage(facts, body, user);
    let escapes = uses.iter().filter(|&&user| user != allocation.built && usage(user) == Usage::Escape);
    let mut blocks = escapes.map(|&user| survey.home(user));
    let aside = blocks.next()?;
    if aside <= survey.home(allocation.built) || aside >= join || blocks.any(|block| block != aside) {
        return None;
    }
    let can_move = |&read: &Value| {
        let Usage::Read(Part::Field(field)) = usage(read) else { return false };
        let mut earlier = body[join].insts.iter().take_while(|&&inst| inst != read);
        earlier.all(|&inst| facts.effects(body, inst, true).writes & field_place(facts.program, field) == 0)
    };
    let reads: Vec<Value> = uses.iter().copied().filter(|&user| survey.home(user) == join).collect();
    reads.iter().all(can_move).then_some(())?;
    split_edges(body, join);
    for read in reads {
        let load = body[read].clone();
        let loads: Args =
            body[join].preds.clone().into_iter().map(|edge| put_on_edge(body, edge, load.clone())).collect();
        let phi = body.add_phi(join, body[read].kind, &loads);
        body.replace(read, phi);
    }
    Some(())
}

/// Gives each edge into the join a block of its own.
fn split_edges(body: &mut Body, join: BlockId) {
    for pred in body[join].preds.clone() {
        body.split_edge(pred, join);
    }
}

fn put_on_edge(body: &mut Body, edge: BlockId, inst: Inst) -> Value {
    body.insert(edge, body[edge].insts.len() - 1, inst)
}
