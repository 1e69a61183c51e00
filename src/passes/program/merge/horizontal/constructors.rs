//! Merges the constructors of a group. Each call passes the number of its class, if anything needs it.

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::dispatch::{self, Case, Selector};
use crate::analysis::effects::Effect;
use crate::analysis::targets::Callees;
use crate::dex::code::NO_LINE;
use crate::ir::{Body, Call, Kind, Op, Value};
use crate::passes::App;
use crate::passes::program::rewiring::{Argument, Redirect, Rewiring};
use crate::program::{Access, FieldId, Method, MethodId, Origin, Program, Proto, TypeId};

pub fn that_cannot_throw(app: &App, groups: &[Vec<TypeId>]) -> FxHashSet<MethodId> {
    let summaries = &app.facts().knowledge.summaries;
    let methods = groups.iter().flatten().flat_map(|&ty| &app.program[ty].methods).copied();
    methods.filter(|&method| !summaries.of_callees(Callees::One(method)).flags.contains(Effect::THROWS)).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Source {
    Parameter(u32),
    Constant(Kind, i64),
}

/// All that a constructor does, if it only stores and passes on its parameters and constants.
#[derive(PartialEq, Eq, Hash)]
struct Summary {
    /// Each with whether it comes after the call.
    stores: Vec<(bool, FieldId, Source)>,
    call: (MethodId, Vec<Source>),
}

struct Old {
    method: MethodId,
    class_number: i32,
    /// For each new argument, which old one it is.
    order: Vec<u32>,
    summary: Option<Summary>,
}

/// `members` are the methods of each class, and `quiet` those that cannot throw.
pub fn merge(
    app: &mut App,
    rewiring: &mut Rewiring,
    target: TypeId,
    members: &[Vec<MethodId>],
    id: Option<FieldId>,
    quiet: &FxHashSet<MethodId>,
) {
    let program = &mut app.program;
    let mut by_parameters = IndexMap::<(Vec<TypeId>, usize), Vec<Old>, FxBuildHasher>::default();
    for (class_number, methods) in (0..).zip(members) {
        for &method in methods.iter().filter(|&&method| program.is_constructor(method)) {
            let body = app.bodies.get(method).expect("a constructor has code");
            let (order, parameters) = general_parameters(program, rewiring, body);
            let has_no_lines = body.positions.iter().all(|position| position.line == NO_LINE || position.line == 0);
            let summary =
                summarise(program, rewiring, body, &order).filter(|_| has_no_lines || quiet.contains(&method));
            let is_free = |rival: &usize| {
                let olds = by_parameters.get(&(parameters.clone(), *rival));
                olds.is_none_or(|olds| olds.iter().all(|old| old.class_number != class_number))
            };
            let rival = (0..).find(is_free).unwrap_or_default();
            by_parameters.entry((parameters, rival)).or_default().push(Old { method, class_number, order, summary });
        }
    }
    for ((mut parameters, _), olds) in by_parameters {
        let mut alike = IndexMap::<Result<&Summary, MethodId>, Vec<&Old>, FxBuildHasher>::default();
        olds.iter().for_each(|old| alike.entry(old.summary.as_ref().ok_or(old.method)).or_default().push(old));
        let is_numbered = id.is_some() || alike.len() > 1;
        parameters.extend(is_numbered.then_some(program.known.int));
        let selector = Selector::Argument { n: parameters.len() as u32, stored_in: id };
        let proto = program.names.intern_proto(Proto { returns: program.known.void, parameters: parameters.into() });
        let access = Access::PUBLIC | Access::CONSTRUCTOR;
        let method = program.add_method(Method::new(target, program.known.init, proto, Origin::App, access));
        let case = |olds: &Vec<&Old>| Case {
            keys: olds.iter().map(|old| old.class_number).collect(),
            call: Op::Invoke(Call::Direct, program.method_ref(olds[0].method)),
            arguments: (0..olds[0].order.len() as u32).map(|old| place(&olds[0].order, old)).collect(),
            is_spliced: true,
            is_anonymous: olds.len() > 1,
        };
        let mut cases: Vec<Case> = alike.values().map(case).collect();
        cases.sort_by_key(|case| case.keys.len());
        let body = dispatch::switch(program, &app.bodies, method, selector, &cases, app.has_mapping);
        app.bodies.insert(Box::new(body));
        for old in &olds {
            let number = is_numbered.then_some(Argument::Int(old.class_number));
            let arguments = Some(old.order.iter().copied().map(Argument::Old).chain(number).collect());
            rewiring.methods.insert(old.method, Redirect { to: method, arguments });
            app.bodies.take(old.method);
        }
    }
}

fn place(order: &[u32], old: u32) -> u32 {
    order.iter().position(|&each| each == old).expect("every argument has a place") as u32
}

/// Orders the parameters by the fields that they go to, and gives them those fields' types, so that more
/// constructors look alike.
fn general_parameters(program: &Program, rewiring: &Rewiring, body: &Body) -> (Vec<u32>, Vec<TypeId>) {
    let uses = body.use_counts();
    let mut parameters: Vec<(Option<FieldId>, TypeId, u32)> =
        (0..).zip(program.argument_types(body.method)).map(|(n, ty)| (None, ty, n)).collect();
    for (_, inst) in body.iter() {
        if let (Op::Put(field), Some(&stored)) = (inst.op, inst.args.get(1))
            && let (Op::Param(n @ 1..), Some(&slot)) = (body[stored].op, rewiring.fields.get(&field.def))
        {
            let ty = if uses[stored.index()] == 1 { program[slot].ty } else { parameters[n as usize].1 };
            parameters[n as usize] = (Some(slot), ty, n);
        }
    }
    parameters[1..].sort_by_key(|&(slot, ..)| (slot.is_none(), slot));
    (parameters.iter().map(|it| it.2).collect(), parameters[1..].iter().map(|it| it.1).collect())
}

fn summarise(program: &Program, rewiring: &Rewiring, body: &Body, order: &[u32]) -> Option<Summary> {
    let source = |value: &Value| match body[*value].op {
        Op::Param(n) => Some(Source::Parameter(place(order, n))),
        Op::Const(bits) => Some(Source::Constant(body[*value].kind, bits)),
        _ => None,
    };
    let (mut stores, mut call) = (Vec::new(), None);
    for (_, inst) in body.iter() {
        let is_on_this = inst.args.first().is_some_and(|&object| body[object].op == Op::Param(0));
        match inst.op {
            Op::Param(_) | Op::Return => {}
            Op::Put(field) if is_on_this && !program[field.def].access.contains(Access::VOLATILE) => {
                let slot = rewiring.fields.get(&field.def).copied().unwrap_or(field.def);
                stores.push((call.is_some(), slot, source(&inst.args[1])?));
            }
            Op::Invoke(Call::Direct, callee) if is_on_this && call.is_none() && program.is_constructor(callee.def) => {
                call = Some((callee.def, inst.args.iter().map(source).collect::<Option<_>>()?));
            }
            _ => return None,
        }
    }
    let call = call?;
    // `Object`'s constructor sees no field.
    let is_blind = program[call.0].owner == program.known.object;
    stores.iter_mut().for_each(|store| store.0 |= is_blind);
    stores.sort_by_key(|store| (store.0, store.1));
    Some(Summary { stores, call })
}
