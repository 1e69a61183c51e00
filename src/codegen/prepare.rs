//! Last rewrites of a body, into the shapes that bytecode can say shortest and that verifiers accept.

use smallvec::SmallVec;

use super::Refusal;
use super::arrays::fill_at_creation;
use super::devices::Devices;
use super::locks::remove_reentry;
use super::select::const_units;
use crate::ir::types::{RefType, Types};
use crate::ir::{BinaryOp, BlockId, Body, Call, Cond, Data, Element, Inst, Kind, Num, Op, PosId, UnaryOp, Value};
use crate::program::{Access, Origin, Program, TypeId};

/// Leaves the body tidy, and returns its types.
pub fn prepare(program: &Program, devices: Devices, body: &mut Body) -> Result<Types, Refusal> {
    if remove_reentry(body) | fill_at_creation(program, body) {
        body.tidy();
    }
    let mut changed = false;
    let mut types = Types::new(program, body);
    if repair_types(program, body, &types)? {
        body.tidy();
        types = Types::new(program, body);
    }
    let (count, returns) = (body.insts.len(), program.proto_of(body.method).returns);
    let in_loop = body.loop_blocks();
    // Backwards, so that what is added to a block or split off it has been seen already.
    for block in body.block_ids().rev() {
        for at in (0..body[block].insts.len()).rev() {
            let value = body[block].insts[at];
            match body[value].op {
                Op::Binary(op, num) => put_constant_last(body, value, op, num),
                Op::If(cond) if body.as_const(body[value].args[0]).is_some() => {
                    body[value].args.swap(0, 1);
                    body[value].op = Op::If(cond.swapped());
                }
                Op::Unary(op @ (UnaryOp::NotInt | UnaryOp::NotLong)) if !devices.allows_not() => {
                    let (num, operand) = (op.signature().0, body[value].args[0]);
                    let ones = body.constant(num.kind(), -1);
                    body.rewrite(value, Op::Binary(BinaryOp::Xor, num), &[operand, ones]);
                }
                // Code that no pass has touched has the casts that it needs.
                Op::Return
                    if body.edited
                        && body[value].args.first().is_some_and(|&result| {
                            devices.needs_cast_to_return(program, types.of(result), returns)
                        }) =>
                {
                    let cast = Inst::new(Op::Cast(returns), &body[value].args, Kind::Ref, body[value].pos);
                    body[value].args[0] = body.insert(block, at, cast);
                }
                Op::Switch(_) => {
                    changed |= shrink_switch(body, block, if in_loop[block.index()] { 1 } else { MAX_TESTS })
                }
                Op::InstanceOf(ty) if is_never_instance(program, types.of(body[value].args[0]), ty, body) => {
                    body.replace_with_constant(value, 0);
                    changed = true;
                }
                Op::Invoke(Call::Interface, method)
                    if program[method.def].owner == program.known.object
                        && devices.fails_object_methods_on_interfaces() =>
                {
                    body[value].op = Op::Invoke(Call::Virtual, program.method_ref(method.def));
                }
                Op::FilledArray(ty) if devices.miscompiles_filled_array(program, ty, &body[value].args, &types) => {
                    fill_by_stores(body, block, at, ty);
                    changed = true;
                }
                _ => {}
            }
        }
    }
    if changed || body.insts.len() != count {
        body.tidy();
        types = Types::new(program, body);
    }
    Ok(types)
}

/// Literal forms take their constant last, and have no subtraction.
fn put_constant_last(body: &mut Body, value: Value, op: BinaryOp, num: Num) {
    let (a, b) = (body[value].args[0], body[value].args[1]);
    match (body.as_const(a), body.as_const(b)) {
        (Some(_), None) if op.commutes(num) => body[value].args.swap(0, 1),
        (_, Some(bits @ -0x7fff..=0x8000)) if (op, num) == (BinaryOp::Sub, Num::Int) => {
            let negated = body.constant(Kind::Narrow, -bits);
            body.rewrite(value, Op::Binary(BinaryOp::Add, num), &[a, negated]);
        }
        _ => {}
    }
}

/// The verifier gives the operand of `instance-of` the tested type, even when no value of its own type has that.
fn is_never_instance(program: &Program, operand: RefType, tested: TypeId, body: &Body) -> bool {
    let resolves = program.always_loads(tested) && program.can_access_type(program[body.method].owner, tested);
    let is_class = |ty| program.is_complete(ty) && program.class(ty).is_some_and(|class| !class.access.is_interface());
    let unrelated =
        |ty| is_class(ty) && is_class(tested) && !program.is_subtype(ty, tested) && !program.is_subtype(tested, ty);
    operand == RefType::Null || resolves && operand.class().is_some_and(unrelated)
}

/// Casts each reference whose type the verifier would find too weak for its use. Passes reason about values,
/// and may leave that behind; so may code that relied on the verifier's narrowing after `instance-of`.
fn repair_types(program: &Program, body: &mut Body, types: &Types) -> Result<bool, Refusal> {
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
                let Some(wanted) = wanted_type(program, op, n, types.of(arg), owner, returns) else { continue };
                if !body.edited && !body.iter().any(|(_, inst)| matches!(inst.op, Op::InstanceOf(_))) {
                    return Err(Refusal::IllTyped);
                }
                let Some(wanted) = wanted.filter(|&ty| program.can_access_type(owner, ty)) else {
                    let fault = Refusal::Fault(format!("argument {n} of {op:?} has a type that ART rejects"));
                    return Err(if body.edited { fault } else { Refusal::IllTyped });
                };
                let cast = Inst::new(Op::Cast(wanted), &[arg], Kind::Ref, body[value].pos);
                body[value].args[n] = if body[home].guards(value) {
                    let cast = body.insert_guarded(home, cast);
                    home = cast.1;
                    cast.0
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

/// `None` if `actual` will do for the `n`th argument; otherwise a type that would, if there is one.
fn wanted_type(
    program: &Program,
    op: Op,
    n: usize,
    actual: RefType,
    owner: TypeId,
    returns: TypeId,
) -> Option<Option<TypeId>> {
    let is_no_array = matches!(actual, RefType::Of { dimensions: 0, base } if program.is_complete(base));
    let is_protected_from_afar = |access: Access, declarer| {
        n == 0
            && access.contains(Access::PROTECTED)
            && !program.same_package(owner, declarer)
            && program.is_subtype(owner, declarer)
    };
    let wanted = match op {
        Op::ArrayGet(element) | Op::ArrayPut(element) if n == 0 && is_no_array => {
            let descriptor = [&b""[..], b"", b"[Ljava/lang/Object;", b"[Z", b"[B", b"[C", b"[S"][element as usize];
            return Some(program.names.find_type(descriptor));
        }
        Op::ArrayLength | Op::FillArray(_) if is_no_array => return Some(None),
        Op::Get(field) | Op::Put(field)
            if is_protected_from_afar(program[field.def].access, program[field.def].owner) =>
        {
            owner
        }
        Op::Get(field) | Op::Put(field) if n == 0 && program[field.def].origin != Origin::Missing => {
            program[field.def].owner
        }
        Op::Get(_) | Op::Put(_) if n == 0 => return None,
        _ => op.argument_type(program, n, returns)?,
    };
    (!actual.passes_as(program, wanted)).then_some(Some(wanted))
}

/// `filled-new-array` as `new-array` and stores.
fn fill_by_stores(body: &mut Body, block: BlockId, at: usize, ty: TypeId) {
    let array = body[block].insts[at];
    let Inst { args: elements, pos, .. } = body[array].clone();
    let length = body.constant(Kind::Narrow, elements.len() as i64);
    body.rewrite(array, Op::NewArray(ty), &[length]);
    // The stores cannot throw, so they need no handlers.
    let (block, at) =
        if body[block].guards(array) { (body.split_edge(block, body[block].succs[0]), 0) } else { (block, at + 1) };
    for (n, element) in elements.into_iter().enumerate() {
        let index = body.constant(Kind::Narrow, n as i64);
        body.insert(block, at + n, Inst::new(Op::ArrayPut(Element::Ref), &[array, index, element], Kind::Void, pos));
    }
}

/// The most keys that become `if`s or that stay out of a packed table, outside loops. A test takes two
/// instructions, where a table takes one for all.
const MAX_TESTS: usize = 3;

/// Picks the shortest of a chain of tests, a packed table with the gaps filled, and a sparse table.
fn shrink_switch(body: &mut Body, block: BlockId, max_tests: usize) -> bool {
    let switch = body[block].terminator();
    let Op::Switch(keys) = body[switch].op else { return false };
    let (operand, default) = (body[switch].args[0], body[block].succs[body[block].succs.len() - 1]);
    let all = body.keys(keys).iter().copied().zip(body[block].succs.iter().copied());
    let cases: Vec<(i32, BlockId)> = all.filter(|case| case.1 != default).collect();

    let test_units = |cases: &[(i32, BlockId)]| -> u64 {
        cases
            .iter()
            .map(|case| 2 + u64::from(if case.0 == 0 { 0 } else { const_units(Kind::Narrow, case.0.into()) }))
            .sum()
    };
    let span = |cases: &[(i32, BlockId)]| u64::from(cases[cases.len() - 1].0.abs_diff(cases[0].0)) + 1;
    let table_units = |cases: &[(i32, BlockId)]| match cases.len() as u64 {
        0 => 0,
        count => 3 + (2 + 4 * count).min(if span(cases) > 0xffff { u64::MAX } else { 4 + 2 * span(cases) }),
    };
    // The table holds a run of the keys, and tests take those on either side.
    let most = max_tests.min(cases.len());
    let runs = (0..=most).flat_map(|low| (0..=most - low).map(move |high| (low, high)));
    let cost = |&(low, high): &(usize, usize)| {
        let end = cases.len() - high;
        test_units(&cases[..low]) + table_units(&cases[low..end]) + test_units(&cases[end..])
    };
    let (low, high) = runs.min_by_key(cost).unwrap_or_default();
    let mut table = cases[low..cases.len() - high].to_vec();
    if !table.is_empty() && table_units(&table) == 7 + 2 * span(&table) {
        let mut given = std::mem::take(&mut table).into_iter().peekable();
        let keys = cases[low].0..=cases[cases.len() - high - 1].0;
        table = keys.map(|key| given.next_if(|case| case.0 == key).unwrap_or((key, default))).collect();
    }
    if low + high == 0
        && table.len() == body.keys(keys).len()
        && body.keys(keys).first() == table.first().map(|case| &case.0)
    {
        return false;
    }

    body[block].insts.pop();
    let mut current = block;
    let end = |body: &mut Body, from: BlockId, op: Op, args: &[Value], targets: &[BlockId]| {
        body.push(from, Inst::new(op, args, Kind::Void, PosId::default()));
        body[from].succs = targets.into();
        let mut targets = targets.to_vec();
        targets.sort();
        targets.dedup();
        targets.into_iter().filter(|_| from != block).for_each(|to| body.add_pred_like(to, from, block));
    };
    let mut follow = |body: &mut Body, op: Op, args: &[Value], mut targets: Vec<BlockId>| {
        let next = body.add_block(body[block].rank);
        targets.push(next);
        end(body, current, op, args, &targets);
        body[next].preds = SmallVec::from([current]);
        current = next;
    };
    // The table comes first, as it has most of the cases.
    if !table.is_empty() {
        body[keys] = Data::Keys(table.iter().map(|case| case.0).collect());
        follow(body, Op::Switch(keys), &[operand], table.iter().map(|case| case.1).collect());
    }
    for &(key, target) in cases[..low].iter().chain(&cases[cases.len() - high..]) {
        let key = body.constant(Kind::Narrow, key.into());
        follow(body, Op::If(Cond::Eq), &[operand, key], vec![target]);
    }
    end(body, current, Op::Goto, &[], &[default]);
    true
}
