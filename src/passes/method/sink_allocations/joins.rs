//! Objects that meet others in a phi, and paths that meet after an object has escaped on one.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::allocation::{Allocation, Part, Usage, unboxes};
use super::{unions, webs};
use crate::analysis::effects::field_place;
use crate::analysis::facts::Facts;
use crate::analysis::non_null::NonNull;
use crate::ir::{Args, BlockId, Body, Inst, Op, Users, Value};
use crate::passes::method::owed::{self, Debt};

/// The most phis that pass one variable's objects on, and the most fields that are read from them.
const MAX_WEB: usize = 8;
/// Larger phis are left alone, since each object that flows into one looks at all of it.
const MAX_JOIN: usize = 32;

/// Takes apart one phi that an allocation flows into.
pub fn open_join(facts: Facts, body: &mut Body, users: &Users, homes: &[BlockId], allocations: &[Allocation]) -> bool {
    let phis = allocations.iter().flat_map(|each| users.of(each.object).iter().map(move |&user| (user, *each)));
    let phis: Vec<_> =
        phis.filter(|&(user, _)| body[user].op == Op::Phi && body[user].args.len() <= MAX_JOIN).collect();
    phis.into_iter().any(|(phi, allocation)| {
        webs::dissolve(facts, body, users, homes, phi, allocations).is_some()
            || read_before_join(facts, body, users, homes, phi, allocation).is_some()
            || build_after_join(facts, body, users, homes, phi, allocations).is_some()
            || unions::split(facts, body, users, homes, phi, body[allocation.object].op).is_some()
    })
}

/// If all that is done with the phi is to read what never changes, reads that on each edge instead.
fn read_before_join(
    facts: Facts,
    body: &mut Body,
    users: &Users,
    homes: &[BlockId],
    phi: Value,
    allocation: Allocation,
) -> Option<()> {
    let mut web = IndexSet::<Value, FxBuildHasher>::from_iter([phi]);
    let (mut reads, mut next) = (Vec::new(), 0);
    let is_plain_use =
        |user: Value| user == allocation.built || !matches!(allocation.usage(facts, body, user), Usage::Escape);
    users.of(allocation.object).iter().all(|&user| body[user].op == Op::Phi || is_plain_use(user)).then_some(())?;
    while let Some(&phi) = web.get_index(next).filter(|_| next < MAX_WEB) {
        for &user in users.of(phi) {
            match body[user].op {
                Op::Phi => _ = web.insert(user),
                Op::Get(field) if facts.is_immutable(field.def) && facts.field_always_links(field) => reads.push(user),
                op if unboxes(facts, op, body[allocation.object].op) => reads.push(user),
                _ => return None,
            }
        }
        next += 1;
    }
    let non_null = NonNull::new(facts, body);
    let can_read = |&phi: &Value| {
        let is_there = |(n, arg): (usize, &Value)| {
            web.contains(arg) || non_null.argument(phi, n) || body[*arg].op == body[allocation.object].op
        };
        let is_built = |arg: &Value| body[*arg].op != Op::Param(0) || !facts.program.is_constructor(body.method);
        !body.is_handler(homes[phi.index()])
            && body[phi].args.iter().enumerate().all(is_there)
            && body[phi].args.iter().all(is_built)
    };
    let kinds: IndexSet<Op, FxBuildHasher> = reads.iter().map(|&read| body[read].op).collect();
    // Another class's `intValue` could do anything.
    let all_boxes = web
        .iter()
        .flat_map(|&phi| &body[phi].args)
        .all(|arg| web.contains(arg) || body[*arg].op == body[allocation.object].op);
    let is_read_plainly =
        |op: &Op| !matches!(op, Op::Invoke(_, method) if !all_boxes && !facts.program[method.owner].access.is_final());
    if next < web.len()
        || reads.is_empty()
        || kinds.len() > MAX_WEB
        || !web.iter().all(can_read)
        || !kinds.iter().all(is_read_plainly)
    {
        return None;
    }
    for block in web.iter().map(|phi| homes[phi.index()]) {
        body[block].preds.clone().into_iter().for_each(|pred| _ = body.split_edge(pred, block));
    }
    for op in kinds {
        let alike: Vec<Value> = reads.iter().copied().filter(|&read| body[read].op == op).collect();
        let Inst { kind, pos, .. } = body[alike[0]];
        let parts: Vec<Value> = web.iter().map(|phi| body.add_phi(homes[phi.index()], kind, &[])).collect();
        let part_of = |value: Value| web.get_index_of(&value).map(|index| parts[index]);
        for (&phi, &part) in web.iter().zip(&parts) {
            let edges: Vec<_> = body[phi].args.iter().copied().zip(body[homes[phi.index()]].preds.clone()).collect();
            let read = |(arg, pred): (Value, BlockId)| {
                part_of(arg)
                    .unwrap_or_else(|| body.insert(pred, body[pred].insts.len() - 1, Inst::new(op, &[arg], kind, pos)))
            };
            body[part].args = edges.into_iter().map(read).collect();
        }
        alike
            .into_iter()
            .for_each(|read| body.replace(read, part_of(body[read].args[0]).expect("it reads a phi of the web")));
    }
    web.into_iter().for_each(|phi| body.remove(phi));
    Some(())
}

/// If the object escapes in one block, and after the join behind that is only read, reads it on each edge instead.
pub fn read_before_rejoining(
    facts: Facts,
    body: &mut Body,
    users: &Users,
    homes: &[BlockId],
    allocation: Allocation,
) -> Option<()> {
    let (uses, home) = (users.of(allocation.object), |value: Value| homes[value.index()]);
    let join = home(*uses.last()?);
    if body[join].preds.len() != 2 || body.is_loop_header(join) || body.is_handler(join) || uses.len() > MAX_JOIN {
        return None;
    }
    let usage =
        |user: Value| if body[user].op == Op::Phi { Usage::Escape } else { allocation.usage(facts, body, user) };
    let mut escapes =
        uses.iter().filter(|&&user| user != allocation.built && usage(user) == Usage::Escape).map(|&user| home(user));
    escapes
        .next()
        .filter(|&first| home(allocation.built) < first && first < join && escapes.all(|block| block == first))?;
    let can_move = |&read: &Value| {
        let Usage::Read(Part::Field(field)) = usage(read) else { return false };
        let mut earlier = body[join].insts.iter().take_while(|&&inst| inst != read);
        earlier.all(|&inst| facts.effects(body, inst, true).writes & field_place(facts.program, field) == 0)
    };
    let reads: Vec<Value> = uses.iter().copied().filter(|&user| home(user) == join).collect();
    reads.iter().all(can_move).then_some(())?;
    let edges: Vec<BlockId> = body[join].preds.clone().into_iter().map(|pred| body.split_edge(pred, join)).collect();
    for read in reads {
        let load = |&edge: &BlockId| body.insert(edge, body[edge].insts.len() - 1, body[read].clone());
        let loads: Args = edges.iter().map(load).collect();
        let phi = body.add_phi(join, body[read].kind, &loads);
        body.replace(read, phi);
    }
    Some(())
}

/// If each edge brings a new object that is built alike and used for nothing else, builds one after the join.
fn build_after_join(
    facts: Facts,
    body: &mut Body,
    users: &Users,
    homes: &[BlockId],
    phi: Value,
    allocations: &[Allocation],
) -> Option<()> {
    let block = homes[phi.index()];
    let input = |(&arg, &pred): (&Value, &BlockId)| {
        let allocation = allocations.iter().find(|each| each.object == arg)?;
        // It must be made anew each time that its edge is taken.
        let mut above =
            std::iter::successors(
                Some(pred),
                |&block| if let [only] = body[block].preds[..] { Some(only) } else { None },
            )
            .take(8);
        let is_fresh = above.any(|block| block == homes[arg.index()])
            && users.of(arg).len() == 1 + usize::from(allocation.built != arg);
        (is_fresh && owed::debt(facts, body, arg, true) == Some(Debt::Nothing)).then_some(*allocation)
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
    let first = usize::from(inputs[0].built != inputs[0].object);
    let merge = |n: usize| {
        let args: Args = inputs.iter().map(|each| body[each.built].args[n]).collect();
        body.add_phi(block, body[args[0]].kind, &args)
    };
    let mut args: Args = (first..built.args.len()).map(merge).collect();
    let at = body.phis(block).count();
    let object = body.insert(block, at, if first == 0 { Inst { args: args.clone(), ..made } } else { made });
    if first == 1 {
        args.insert(0, object);
        body.insert(block, at + 1, Inst { args, ..built });
    }
    inputs.iter().flat_map(|each| [each.object, each.built]).for_each(|value| body.remove(value));
    body.replace(phi, object);
    Some(())
}
