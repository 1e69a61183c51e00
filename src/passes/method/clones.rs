//! The part of `copies` that removes clones of objects, and of constant arrays such as an enum's `values()`.
//!
//! ```text
//! v1 = invoke.static Tone.values()    =>    v1 = get-static Tone.$VALUES
//! v2 = aget.ref v1, v0                      v2 = aget.ref v1, v0
//! ```
//!
//! An array's clone goes if it is only read, and nothing can write to the original. A new object that the method only
//! reads and writes is cloned by its own constructor and the stores that it has had since, so that it can go itself.
//! Sound because no other code has seen it. It declines for a class that is not `Cloneable`.

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::sink_allocations::Allocation;
use crate::analysis::facts::Facts;
use crate::analysis::shapes::{Shape, is_clone};
use crate::analysis::targets::Callees;
use crate::ir::{BlockId, Body, Inst, Kind, Op, Users, Value};
use crate::program::FieldId;

#[derive(Clone, Copy)]
enum Original {
    /// What a static field holds.
    Array(FieldId),
    /// An object that the method makes.
    Object(Value),
}

/// What the call clones, if it does.
fn original(facts: Facts, body: &Body, call: Value) -> Option<Original> {
    let Op::Invoke(_, method) = body[call].op else { return None };
    let source = body[call].args.first().map(|&source| (source, body[source].op));
    if body[call].kind != Kind::Ref || body[call].args.len() > 1 || facts.assumptions.methods.contains_key(&method.def)
    {
        return None;
    }
    match source {
        None => match facts.knowledge.summaries.shape(method.def) {
            Shape::ClonesArray(field) => Some(Original::Array(field)),
            _ => None,
        },
        Some((_, Op::GetStatic(field))) => is_clone(facts.program, method.def).then_some(Original::Array(field.def)),
        Some((object, Op::New(_))) => {
            let Callees::One(target) = facts.callees_in(body, call) else { return None };
            let clones =
                is_clone(facts.program, target) || facts.knowledge.summaries.shape(target) == Shape::ClonesReceiver;
            clones.then_some(Original::Object(object))
        }
        _ => None,
    }
}

pub fn run(body: &mut Body, facts: Facts) -> usize {
    let clones: Vec<(Value, Original)> =
        body.iter().filter_map(|(call, _)| Some((call, original(facts, body, call)?))).collect();
    if clones.is_empty() {
        return 0;
    }
    let (users, homes) = (Users::new(body), body.homes());
    let rewrite = |&&(call, original): &&(Value, Original)| {
        match original {
            Original::Array(field) => share(facts, body, &users, call, field),
            Original::Object(object) => rebuild(facts, body, &users, (homes[call.index()], call), object),
        }
        .is_some()
    };
    clones.iter().filter(rewrite).count()
}

/// Lets the constant array in `field` stand for its clone.
fn share(facts: Facts, body: &mut Body, users: &Users, call: Value, field: FieldId) -> Option<()> {
    let (program, def) = (facts.program, &facts.program[field]);
    let reads = |&user: &Value| matches!(body[user].op, Op::ArrayGet(_) | Op::ArrayLength | Op::NullCheck);
    let only_reads =
        |user: &Value| reads(user) || body[*user].op == Op::Cast(def.ty) && users.of(*user).iter().all(reads);
    let is_shared = program.names.element(def.ty).is_some()
        && facts.is_constant_array(field)
        && !facts.field(field).may_be_null()
        && program.class_initializer(def.owner) != Some(body.method)
        && program.can_access_field(program[body.method].owner, program.field_ref(field))
        && users.of(call).iter().all(only_reads);
    is_shared.then(|| match body[call].args[..] {
        [array] => body.replace(call, array),
        _ => body.rewrite(call, Op::GetStatic(program.field_ref(field)), &[]),
    })
}

/// Builds the clone as `object` was built, and copies the fields that may have changed since.
fn rebuild(facts: Facts, body: &mut Body, users: &Users, (block, call): (BlockId, Value), object: Value) -> Option<()> {
    let (program, Op::New(class)) = (facts.program, body[object].op) else { return None };
    let built = Allocation::at(facts, body, users, object)
        .filter(|_| program.is_subtype(class, program.known.cloneable))?
        .built;
    let mut changed = IndexSet::<_, FxBuildHasher>::default();
    for &user in users.of(object).iter().filter(|&&user| user != built && user != call) {
        match body[user].op {
            Op::Get(_) => {}
            Op::Put(field) if body[user].args[1] != object && facts.field_always_links(field) => {
                _ = changed.insert(field)
            }
            _ => return None,
        }
    }
    let pos = body[call].pos;
    let emit = |body: &mut Body, op: Op, args: &[Value]| {
        let inst = Inst::new(op, args, op.result_kind(program).unwrap_or(Kind::Void), pos);
        body.insert(block, body.index_in(block, call), inst)
    };
    let (copy, Inst { op, mut args, .. }) = (emit(body, Op::New(class), &[]), body[built].clone());
    args[0] = copy;
    emit(body, op, &args);
    for field in changed {
        let held = emit(body, Op::Get(field), &[object]);
        emit(body, Op::Put(field), &[copy, held]);
    }
    body.replace(call, copy);
    Some(())
}
