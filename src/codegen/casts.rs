//! Adds the casts that only ART's verifier needs. None of them can fail.
//!
//! Passes reason about values, and may leave a reference with a type that the verifier finds too weak for its use.
//! So may code that relied on the verifier's narrowing after `instance-of`.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Refusal;
use crate::ir::types::{RefType, Types};
use crate::ir::{Block, BlockId, Body, Cond, Element, Inst, Kind, Op, PosId, Value};
use crate::program::{Access, FieldRef, Origin, Program, TypeId};

/// What the verifier makes of an argument.
enum Verdict {
    Passes,
    NeedsCast(TypeId),
    /// It fails, and nothing tells which type would do.
    Fails,
}

/// Leaves the body tidy, and returns its types.
pub fn repair_types(program: &Program, body: &mut Body) -> Result<Types, Refusal> {
    let mut types = Types::new(program, body);
    if cast_joined_arrays(program, body, &types) {
        body.tidy();
        types = Types::new(program, body);
    }
    // The element of an array has a type only once the array has.
    while cast_weak_arguments(program, body, &types)? {
        body.tidy();
        types = Types::new(program, body);
    }
    Ok(types)
}

/// `Cat[]` and `Dog[]` join as `Object[]`, but each joins `Pet[]` as `Pet[]`. What the verifier makes of all three
/// depends on the order in which it comes by them, so each becomes a `Pet[]` before it joins.
fn cast_joined_arrays(program: &Program, body: &mut Body, types: &Types) -> bool {
    let mut narrower = Vec::new();
    for block in body.block_ids() {
        for phi in body.phis(block) {
            let Some(ty) = castable_interface_array(program, body, types.of(phi)) else { continue };
            for (n, &arg) in body[phi].args.iter().enumerate() {
                let actual = types.of(arg);
                if ![RefType::Null, types.of(phi)].contains(&actual) && actual.is_subtype(program, ty) {
                    narrower.push((actual, block, phi, n, ty));
                }
            }
        }
    }
    // One narrower type gives the same join in any order.
    if narrower.iter().all(|each| each.0 == narrower[0].0) {
        return false;
    }
    for (_, block, phi, n, ty) in narrower {
        let (pred, cast) = (body[block].preds[n], cast_of(body, body[phi].args[n], ty, phi));
        body[phi].args[n] = match &body[pred].guard {
            Some(guard) if !body[pred].succs.contains(&block) => {
                let at = body.index_in(pred, guard.inst);
                body.insert(pred, at, cast)
            }
            _ => {
                let edge = body.split_edge(pred, block);
                body.insert(edge, 0, cast)
            }
        };
    }
    true
}

/// The type, if it is an array of interfaces that the body can cast to on every device.
fn castable_interface_array(program: &Program, body: &Body, ty: RefType) -> Option<TypeId> {
    let RefType::Of { base, dimensions: dimensions @ 1.. } = ty else { return None };
    let is_castable = || program.always_loads(base) && program.can_access_type(program[body.method].owner, base);
    (program.is_interface(base) && is_castable()).then(|| {
        program.names.find_type(&[&b"[".repeat(dimensions.into())[..], program.names.descriptor(base)].concat())
    })?
}

fn cast_weak_arguments(program: &Program, body: &mut Body, types: &Types) -> Result<bool, Refusal> {
    let (owner, returns) = (program[body.method].owner, program.proto_of(body.method).returns);
    let mut repaired = false;
    for block in body.block_ids().rev() {
        for at in (0..body[block].insts.len()).rev() {
            let (value, mut home, mut at) = (body[block].insts[at], block, at);
            for n in 0..body[value].args.len() {
                let (op, arg) = (body[value].op, body[value].args[n]);
                if body[arg].kind != Kind::Ref {
                    continue;
                }
                let may_be_narrowed = || body.iter().any(|(_, inst)| matches!(inst.op, Op::InstanceOf(_)));
                let wanted = match judge(program, op, n, types.of(arg), owner, returns) {
                    Verdict::Passes => continue,
                    Verdict::NeedsCast(ty)
                        if program.can_access_type(owner, ty) && (body.edited || may_be_narrowed()) =>
                    {
                        ty
                    }
                    _ if body.edited => {
                        return Err(Refusal::Fault(format!("argument {n} of {op:?} has a type that ART rejects")));
                    }
                    _ => return Err(Refusal::IllTyped),
                };
                let cast = cast_of(body, arg, wanted, value);
                body[value].args[n] = if body[home].guards(value) {
                    let (cast, rest) = body.insert_guarded(home, cast);
                    home = rest;
                    cast
                } else {
                    at += 1;
                    body.insert(home, at - 1, cast)
                };
                repaired = true;
            }
        }
    }
    Ok(repaired)
}

/// Of the `n`th argument of an operation, in a method of `owner` that `returns` a type.
fn judge(program: &Program, op: Op, n: usize, actual: RefType, owner: TypeId, returns: TypeId) -> Verdict {
    let is_no_array = matches!(actual, RefType::Of { dimensions: 0, base } if program.is_complete(base));
    let wanted = match op {
        Op::ArrayGet(element) | Op::ArrayPut(element) if n == 0 && is_no_array => {
            return array_of(program, element).map_or(Verdict::Fails, Verdict::NeedsCast);
        }
        Op::ArrayLength | Op::FillArray(_) if is_no_array => return Verdict::Fails,
        Op::Get(field) | Op::Put(field) if n == 0 => holder_of(program, field, owner),
        _ => op.argument_type(program, n, returns),
    };
    wanted.filter(|&ty| !actual.passes_as(program, ty)).map_or(Verdict::Passes, Verdict::NeedsCast)
}

/// A type for every array of such elements. Those of ints and floats have none, nor those of longs and doubles.
fn array_of(program: &Program, element: Element) -> Option<TypeId> {
    program.names.find_type(match element {
        Element::Narrow | Element::Wide => return None,
        Element::Ref => b"[Ljava/lang/Object;",
        Element::Boolean => b"[Z",
        Element::Byte => b"[B",
        Element::Char => b"[C",
        Element::Short => b"[S",
    })
}

/// The type that an object needs for code of `user` to reach its field, if the field has a definition.
fn holder_of(program: &Program, field: FieldRef, user: TypeId) -> Option<TypeId> {
    let field = &program[field.def];
    let is_protected_from_afar = field.access.contains(Access::PROTECTED)
        && !program.same_package(user, field.owner)
        && program.is_subtype(user, field.owner);
    if is_protected_from_afar { Some(user) } else { (field.origin != Origin::Missing).then_some(field.owner) }
}

/// Casts what the block returns to the method's return type, if the device may lack a class that the verifier has
/// seen it as.
pub fn cast_absent_result(program: &Program, body: &mut Body, types: &Types, mut block: BlockId) {
    let (end, returns) = (body[block].terminator(), program.proto_of(body.method).returns);
    let result = body[end].args[0];
    let may_be_absent = |ty: RefType| match ty {
        RefType::Null => false,
        RefType::Of { base, .. } => !program.always_loads(base) && ty != RefType::of(program, returns),
        RefType::Unresolved => true,
    };
    if !any_joined_type(program, body, types, result, may_be_absent) {
        return;
    }
    // A cast loads its class even for null. Any other object shows that the device has the class.
    let is_loaded = program.always_loads(returns) || program.is_subtype(program[body.method].owner, returns);
    if !is_loaded && !matches!(body[result].op, Op::New(_)) {
        block = return_null_early(body, block);
    }
    let cast = cast_of(body, result, returns, end);
    body[end].args[0] = body.insert(block, body[block].insts.len() - 1, cast);
}

/// Whether `test` holds for any of the types that the verifier joins into the value's. A join with a class that the
/// device lacks is unresolved there, whatever it is on the newest platform.
fn any_joined_type(
    program: &Program,
    body: &Body,
    types: &Types,
    value: Value,
    test: impl Fn(RefType) -> bool,
) -> bool {
    let (mut pending, mut seen) = (SmallVec::<Value, 8>::from([value]), FxHashSet::default());
    while let Some(value) = pending.pop() {
        match body[value].op {
            Op::Phi => pending.extend(body[value].args.iter().copied().filter(|&arg| seen.insert(arg))),
            Op::Caught => {
                let catches = body.blocks.iter().flat_map(Block::catches);
                let own = catches.filter(|catch| body[catch.handler].insts.contains(&value));
                if own.filter_map(|catch| catch.ty).any(|ty| test(RefType::of(program, ty))) {
                    return true;
                }
            }
            Op::Const(_) => {}
            _ if test(types.of(value)) => return true,
            _ => {}
        }
    }
    false
}

/// Gives null a `return` of its own. Returns the new block that has the old `return`.
fn return_null_early(body: &mut Body, block: BlockId) -> BlockId {
    let (result, null) = (body[body[block].terminator()].args[0], body.constant(Kind::Ref, 0));
    let (if_null, otherwise) = (body.add_block(body[block].rank), body.split_block(block, body[block].insts.len() - 1));
    body.push(block, Inst::new(Op::If(Cond::Eq), &[result, null], Kind::Void, PosId::default()));
    body.push(if_null, Inst::new(Op::Return, &[null], Kind::Void, PosId::default()));
    for to in [if_null, otherwise] {
        body[block].succs.push(to);
        body[to].preds.push(block);
    }
    otherwise
}

/// A cast with the position of its `user`.
fn cast_of(body: &Body, value: Value, ty: TypeId, user: Value) -> Inst {
    Inst::new(Op::Cast(ty), &[value], Kind::Ref, body[user].pos)
}
