//! A variable that holds a box that the method makes, or else any other reference.
//!
//! ```text
//! b1: v1 = Integer.valueOf(v0)              b3: v4 = phi b1: 1, b2: 0
//! b3: v2 = phi b1: v1, b2: v9         =>        v5 = phi b1: v0, b2: 0
//!     v3 = Number.intValue(v2)                  v2 = phi b1: null, b2: v9
//!                                               v3 = v4 ? v5 : Number.intValue(v2)
//! ```
//!
//! It becomes three: a flag, the primitive, and the other reference, which is null while the flag is set. Sound
//! because it declines for any use but unboxing and type tests, except where a test has ruled the box out.

use smallvec::SmallVec;

use super::survey::Survey;
use crate::analysis::library::{boxed_type, unboxed_type};
use crate::analysis::values::Object;
use crate::ir::{Args, BinaryOp, BlockId, Body, Cond, Dominators, Inst, Kind, Num, Op, UnaryOp, Value};
use crate::passes::method::library_calls::conversion;

/// The most uses that must look at the flag.
const MAX_CHOICES: usize = 8;

/// A use that must look at the flag.
#[derive(Clone, Copy)]
enum Choice {
    /// With the conversion to the type that is asked for.
    Unbox(Option<UnaryOp>),
    /// A type test that the box passes.
    Test,
}

/// Splits the variable that the phi is part of, for the boxes that `boxing` makes.
pub fn split(survey: &Survey, body: &mut Body, phi: Value, boxing: Op) -> Option<()> {
    let (facts, users, homes) = (survey.facts, &survey.users, &survey.homes);
    let (ty, Op::Invoke(_, method)) = (boxed_type(facts, boxing)?, boxing) else { return None };
    let passes = |test: Op| match test {
        Op::InstanceOf(tested) => facts.is_instance(Object::Exact(facts.program.proto_of(method.def).returns), tested),
        _ => None,
    };
    let phis = survey.phis_from(body, phi)?;
    let is_spared = |arg: Value| body[arg].op == boxing && users.of(arg).iter().all(|user| phis.contains(user));
    let boxes: Args = phis.iter().flat_map(|&phi| &body[phi].args).copied().filter(|&arg| is_spared(arg)).collect();
    let kind = body[body[*boxes.first()?].args[0]].kind;

    let (dominators, mut choices) = (std::cell::LazyCell::new(|| Dominators::new(body)), Vec::new());
    for &phi in &phis {
        // Where a test that no box passes has held, the variable is the other reference.
        let is_other_in = |block: BlockId| {
            let tests = users.of(phi).iter().filter(|&&test| passes(body[test].op) == Some(false));
            tests.flat_map(|&test| users.of(test)).any(|&branch| {
                let (from, Op::If(cond @ (Cond::Eq | Cond::Ne))) = (homes[branch.index()], body[branch].op) else {
                    return false;
                };
                let edge = (from, body[from].succs[usize::from(cond == Cond::Eq)]);
                body.as_const(body[branch].args[1]) == Some(0) && dominators.edge_dominates(body, edge, block)
            })
        };
        for &user in users.of(phi).iter().filter(|user| !phis.contains(*user)) {
            let op = body[user].op;
            match (passes(op), unboxed_type(facts, op)) {
                (Some(false), _) => {}
                (Some(true), _) => choices.push((user, Choice::Test)),
                _ if is_other_in(homes[user.index()]) => {}
                (_, Some(wanted)) => choices.push((user, Choice::Unbox(conversion(facts.program, ty, wanted)?))),
                _ => return None,
            }
        }
    }
    (choices.len() <= MAX_CHOICES).then_some(())?;
    drop(dominators);

    let mut add_phis =
        |kind: Kind| -> Args { phis.iter().map(|phi| body.add_phi(homes[phi.index()], kind, &[])).collect() };
    let (flags, primitives) = (add_phis(Kind::Narrow), add_phis(kind));
    let [unset, set, zero, null] =
        [(Kind::Narrow, 0), (Kind::Narrow, 1), (kind, 0), (Kind::Ref, 0)].map(|(kind, bits)| body.constant(kind, bits));
    for (n, &phi) in phis.iter().enumerate() {
        for arg in std::mem::take(&mut body[phi].args) {
            let (flag, primitive, other) = match phis.get_index_of(&arg) {
                Some(index) => (flags[index], primitives[index], arg),
                None if boxes.contains(&arg) => (set, body[arg].args[0], null),
                None => (unset, zero, arg),
            };
            for (phi, arg) in [(flags[n], flag), (primitives[n], primitive), (phi, other)] {
                body[phi].args.push(arg);
            }
        }
    }
    // The last first, so that each is still in its block when its turn comes.
    choices.sort_by_key(|choice| std::cmp::Reverse(choice.0));
    for (user, choice) in choices {
        let index = phis.get_index_of(&body[user].args[0]).expect("it uses one of the phis");
        choose(body, (homes[user.index()], user), choice, flags[index], primitives[index]);
    }
    boxes.into_iter().for_each(|boxed| body.remove(boxed));
    Some(())
}

/// Makes `user` answer for the box if the flag is set, and for the other reference if not.
fn choose(body: &mut Body, (block, user): (BlockId, Value), choice: Choice, flag: Value, primitive: Value) {
    let (at, Inst { kind, pos, .. }) = (body.index_in(block, user), body[user].clone());
    let Choice::Unbox(conversion) = choice else {
        // The test cannot throw, since the class loads.
        body[block].guard.take_if(|guard| guard.inst == user);
        let test = body.insert(block, at, body[user].clone());
        return body.rewrite(user, Op::Binary(BinaryOp::Or, Num::Int), &[test, flag]);
    };
    let slow = body.split_block(block, at);
    let after = if body[slow].guards(user) {
        body.split_edge(slow, body[slow].succs[0])
    } else {
        let after = body.split_block(slow, 1);
        body.push_goto(slow, after);
        after
    };
    let converted =
        conversion.map_or(primitive, |op| body.push(block, Inst::new(Op::Unary(op), &[primitive], kind, pos)));
    let unset = body.constant(Kind::Narrow, 0);
    body.push(block, Inst::new(Op::If(Cond::Ne), &[flag, unset], Kind::Void, pos));
    (body[block].succs, body[slow].preds) = (SmallVec::from([after, slow]), SmallVec::from([block]));
    body[after].preds.push(block);
    let result = body.add_phi(after, kind, &[]);
    let call = body.replace_result(slow, 0, result);
    body[result].args.extend([call, converted]);
}
