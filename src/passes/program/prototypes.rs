//! Reorders parameters so that fewer protos differ, and drops flags that nothing reads.
//!
//! ```text
//! fn a(v0: int, v1: String)          fn a(v0: int, v1: String)
//! fn b(v0: String, v1: int)    =>    fn b(v0: int, v1: String)
//! ```
//!
//! Sound because arguments are evaluated before the call, and every call and override changes with the method. It
//! declines for methods that are pinned, and for those whose arguments must stand in a row of registers.

use indexmap::IndexMap;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::freedom::{is_free, is_free_family, may_meet_platform};
use super::rewiring::{Argument, Redirect, Rewiring};
use crate::Result;
use crate::analysis::families::method_families;
use crate::analysis::pins::Pin;
use crate::ir::{Body, Kind, Op};
use crate::passes::App;
use crate::program::{Access, MethodId, Proto, ProtoId, TypeId};

/// Only reflection tells these, and each makes the flags a byte longer or less alike.
const IDLE_FLAGS: Access = Access::SYNTHETIC.union(Access::BRIDGE).union(Access::VARARGS).union(Access::STRICT);

pub fn run(app: &mut App) -> Result<usize> {
    app.lift_and_freeze()?;
    let (program, families) = (&app.program, method_families(&app.program));
    let is_short =
        |method: MethodId| program.argument_types(method).map(|ty| Kind::of(program, ty).width()).sum::<u32>() <= 5;
    let has_rival = |method: MethodId| {
        let arity = |method: MethodId| program.proto_of(method).parameters.len();
        let others = program[program[method].owner].methods.iter().filter(|&&other| other != method);
        others.copied().any(|other| program.is_constructor(other) && arity(other) == arity(method))
    };
    let constructors: Vec<[MethodId; 1]> =
        program.app_methods().filter(|&it| program.is_constructor(it) && !has_rival(it)).map(|it| [it]).collect();
    let all = families.iter().map(|family| &family.members[..]).chain(constructors.iter().map(|it| &it[..]));
    // Two methods that come to look alike are parted by name.
    let may_change = |&method: &MethodId| {
        (program.is_constructor(method) || !app.pins.method(method).contains(Pin::NAME))
            && !(program[method].access.is_virtual() && may_meet_platform(app, &[method], program.proto_of(method)))
    };
    let free: Vec<&[MethodId]> = all
        .filter(|members| is_short(members[0]) && is_free_family(app, members) && members.iter().all(may_change))
        .collect();
    let movable: FxHashSet<MethodId> = free.iter().copied().flatten().copied().collect();

    let called = |body: &Body| {
        let fixed = body.callees().chain([body.method]).filter(|method| !movable.contains(method));
        fixed.map(|method| program[method].proto).collect::<Vec<_>>()
    };
    let fixed: FxHashSet<ProtoId> = app.bodies.par_iter().flat_map_iter(called).collect();
    let mut fixed: Vec<ProtoId> = fixed.into_iter().collect();
    fixed.sort_unstable();
    // The first order of each set of types wins, and one that also has the result comes before one that has not.
    let mut orders = IndexMap::<(Option<TypeId>, Vec<TypeId>), ProtoId, FxBuildHasher>::default();
    let key = |proto: ProtoId| {
        let mut parameters = program.names.proto(proto).parameters.to_vec();
        parameters.sort_unstable();
        (Some(program.names.proto(proto).returns), parameters)
    };
    for proto in fixed {
        orders.entry((None, key(proto).1)).or_insert(proto);
        orders.entry(key(proto)).or_insert(proto);
    }
    let mut changes = Vec::new();
    for members in free.into_iter().filter(|members| program.proto_of(members[0]).parameters.len() > 1) {
        let (old, key) = (program[members[0]].proto, key(program[members[0]].proto));
        let model = orders.get(&key).copied().unwrap_or_else(|| *orders.entry((None, key.1)).or_insert(old));
        let parameters = program.names.proto(model).parameters.clone();
        if parameters != program.names.proto(old).parameters
            && app.driver.allows(|| format!("reorder {}", program.method_name(members[0])))
        {
            changes.push((members.to_vec(), Proto { returns: program.names.proto(old).returns, parameters }));
        }
    }
    let (mut rewiring, count) = (Rewiring::new(program, &families), changes.len());
    let mut places = FxHashMap::default();
    for (members, proto) in changes {
        let proto = app.program.names.intern_proto(proto);
        for method in members {
            let order = order(app, method, proto);
            app.program[method].proto = proto;
            let arguments = Some(order.iter().copied().map(Argument::Old).collect());
            rewiring.methods.insert(method, Redirect { to: method, arguments });
            places.insert(method, order);
        }
    }
    app.bodies.par_iter_mut().for_each(|body| {
        let Some(order) = places.get(&body.method) else { return };
        for inst in &mut body.insts {
            if let Op::Param(n) = &mut inst.op {
                *n = order.iter().position(|old| old == n).expect("every argument has a place") as u32;
            }
        }
        body.edited = true;
    });
    if app.driver.allows(|| "prototypes: drop idle flags".into()) {
        drop_idle_flags(app);
    }
    rewiring.apply(app, "prototypes");
    Ok(count)
}

/// For each new argument, which old one it is.
fn order(app: &App, method: MethodId, proto: ProtoId) -> Vec<u32> {
    let mut old: Vec<(u32, TypeId)> = (0..).zip(app.program.argument_types(method)).collect();
    let receiver = (!app.program[method].access.is_static()).then(|| old.remove(0).0);
    let take = |&ty: &TypeId| old.remove(old.iter().position(|it| it.1 == ty).expect("the types are the same")).0;
    receiver.into_iter().chain(app.program.names.proto(proto).parameters.iter().map(take)).collect()
}

fn drop_idle_flags(app: &mut App) {
    for method in app.program.app_methods().filter(|&method| is_free(app, method)).collect::<Vec<_>>() {
        app.program[method].access -= IDLE_FLAGS;
    }
    let is_free = |owner: TypeId, pins: Pin| {
        app.program.app_class(owner).is_some() && pins.is_empty() && !app.pins.class(owner).contains(Pin::FROZEN)
    };
    let fields = app.program.app_fields().filter(|&field| is_free(app.program[field].owner, app.pins.field(field)));
    for field in fields.collect::<Vec<_>>() {
        app.program[field].access -= Access::SYNTHETIC;
    }
}
